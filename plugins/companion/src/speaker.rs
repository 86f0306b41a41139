//! Sound, by the programs espeak-ng and SoX. The device is open only while something plays.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use crate::SECOND_NS;
use crate::reactions::Line;

/// A device that hangs must not silence the companion for good.
const LONGEST_NS: i64 = 300 * SECOND_NS;

pub struct Speaker {
    /// An ALSA name.
    device: String,
    /// Each pipes into the next.
    programs: Vec<Child>,
    started_ns: i64,
}

impl Speaker {
    pub fn new(device: String) -> Self {
        Self { device, programs: Vec::new(), started_ns: 0 }
    }

    pub fn is_playing(&self) -> bool {
        !self.programs.is_empty()
    }

    pub fn start(&mut self, line: &Line, voice: &str, now_ns: i64) -> Result<()> {
        self.started_ns = now_ns;
        let started = match line {
            Line::Say(phrase) => self.speak(phrase, voice),
            Line::Play(file) => self.play(&[file], Stdio::null()),
        };
        started.inspect_err(|_| self.stop())
    }

    /// How it went, once it has ended.
    pub fn finish(&mut self, now_ns: i64) -> Option<Result<()>> {
        let is_over = !matches!(self.programs.last_mut()?.try_wait(), Ok(None));
        if !is_over && now_ns - self.started_ns < LONGEST_NS {
            return None;
        }
        let outcome = self.outcome(is_over);
        self.stop();
        Some(outcome)
    }

    pub fn stop(&mut self) {
        for mut program in self.programs.drain(..) {
            program.kill().and_then(|()| program.wait()).ok();
        }
    }

    fn outcome(&mut self, is_over: bool) -> Result<()> {
        ensure!(is_over, "the sound device `{}` hangs", self.device);
        for program in &mut self.programs {
            // One that died of a signal only lost the program that it was piping into.
            if program.wait()?.code().is_some_and(|code| code != 0) {
                let said = program.stderr.take().map(io::read_to_string).transpose()?;
                let cause = said.as_deref().and_then(|said| said.lines().last());
                bail!("no sound on `{}`: {}", self.device, cause.unwrap_or_default());
            }
        }
        Ok(())
    }

    fn speak(&mut self, phrase: &str, voice: &str) -> Result<()> {
        let mut espeak = Command::new("espeak-ng");
        espeak
            .args(["--stdin", "--stdout", "-v", voice])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let espeak = self.spawn(&mut espeak)?;
        let (mut text, speech) =
            espeak.stdin.take().zip(espeak.stdout.take()).context("no pipe")?;
        // Between double brackets, espeak-ng would read a name as phonemes.
        text.write_all(phrase.replace(['[', ']'], " ").as_bytes()).ok();
        drop(text);
        self.play(&["-t", "wav", "-"].map(Path::new), speech.into())
    }

    fn play(&mut self, what: &[&Path], input: Stdio) -> Result<()> {
        let mut sox = Command::new("sox");
        sox.args(["-q", "-V1", "--no-glob"]).args(what).args(["-t", "alsa", &self.device]);
        self.spawn(sox.stdin(input)).map(drop)
    }

    fn spawn(&mut self, command: &mut Command) -> Result<&mut Child> {
        let child = command.stderr(Stdio::piped()).spawn();
        let name = command.get_program().display();
        self.programs.push(child.with_context(|| format!("no sound: cannot run {name}"))?);
        self.programs.last_mut().context("no program")
    }
}
