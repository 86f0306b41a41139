//! Which plugin to run, and the command that runs it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use attune_protocol::Value;

use super::code::{Code, Snapshot};
use super::driver::Driver;
use super::process::{Audience, Process};
use super::registry::Folders;
use super::settings::PluginSettings;
use crate::bus::Ports;

/// What `{source}` stands for where there is no source to ask.
pub const DEFAULT_SOURCE: &str = "camera";
pub const OWN_FILES: &str = "files";
pub const PYTHON_MODULE: &str = include_str!("../../../plugins/sdk/python/attune_plugin.py");
const PYTHON_RUNNER: &str = include_str!("../../../plugins/sdk/python/attune_runner.py");

#[derive(Clone)]
pub struct Spec {
    /// Of its node.
    pub name: String,
    pub source: String,
    pub options: PluginSettings,
    /// Gives it the terminal, and lifts its limits. The words, if any, go before its command.
    pub debugger: Option<Vec<String>>,
}

impl Spec {
    pub fn new(name: &str, source: &str, options: PluginSettings) -> Self {
        Self { name: name.into(), source: source.into(), options, debugger: None }
    }

    /// `plugin` is a path or a bundled name.
    pub fn offline(
        plugin: impl AsRef<Path>,
        name: &str,
        source: &str,
        settings: Option<Value>,
    ) -> Result<Self> {
        let plugin = Code::find(plugin.as_ref(), None)?.path().into();
        let options = PluginSettings { plugin: Some(plugin), settings, ..Default::default() };
        Ok(Self::new(name, source, options))
    }

    /// Loads it offline, from where a host with this state folder would, and gives its ports.
    pub fn try_out(mut self, state: &Path) -> Result<Ports> {
        let code = Code::find(self.plugin(), Some(&Folders::new(state).plugins()))?;
        self.options.plugin = Some(code.path().into());
        Ok(Driver::start(&self)?.ports())
    }

    pub(super) fn plugin(&self) -> &Path {
        self.options.plugin.as_deref().unwrap_or(self.name.as_ref())
    }
}

/// Where one plugin runs.
#[derive(Clone)]
pub struct Site {
    /// Holds the copies of its code, and nothing that need outlast it.
    pub scratch: PathBuf,
    /// The plugin's own.
    pub files: PathBuf,
    pub audience: Audience,
}

impl Site {
    pub fn prepare(folder: &Path, audience: Audience) -> Result<Self> {
        let folder = std::path::absolute(folder)?;
        let (scratch, files) = (folder.join("scratch"), folder.join(OWN_FILES));
        if scratch.exists() {
            fs::remove_dir_all(&scratch)?;
        }
        fs::create_dir_all(&scratch)?;
        fs::create_dir_all(&files)?;
        fs::write(scratch.join("attune_plugin.py"), PYTHON_MODULE)?;
        fs::write(scratch.join("attune_runner.py"), PYTHON_RUNNER)?;
        Ok(Self { scratch, files, audience })
    }

    pub fn is_live(&self) -> bool {
        matches!(self.audience, Audience::Log(_))
    }

    /// A process that waits to be told what to load. For native code, any such process will do.
    pub fn spawn(&self, spec: &Spec, snapshot: &Snapshot) -> Result<Process> {
        let debugger = spec.debugger.iter().flatten().map(PathBuf::from);
        let mut words: Vec<_> = debugger.collect();
        if let Some(file) = snapshot.python_file() {
            words.push(interpreter(spec, file, &snapshot.origin)?);
            words.extend(["-uB".into(), self.scratch.join("attune_runner.py")]);
        } else {
            // That link still leads to this very program after an upgrade has replaced its file.
            let own =
                if words.is_empty() { "/proc/self/exe".into() } else { std::env::current_exe()? };
            words.extend([own, "plugin".into(), "child".into()]);
        }
        let mut command = Command::new(&words[0]);
        if words[0].starts_with("/proc") {
            command.arg0("attune");
        }
        // The order of a Python set must not differ from one replay to the next.
        command.args(&words[1..]).env("PYTHONHASHSEED", "0");
        Process::spawn(command, &self.audience)
    }
}

/// The `python` setting, the file's `#!` line, a `.venv` beside the file, or `python3`.
fn interpreter(spec: &Spec, file: &Path, origin: &Path) -> Result<PathBuf> {
    let mut first_line = Vec::new();
    BufReader::new(File::open(file)?).read_until(b'\n', &mut first_line)?;
    let first_line = String::from_utf8_lossy(&first_line);
    let named = first_line.strip_prefix("#!").map(str::trim);
    let named = named.map(|line| line.strip_prefix("/usr/bin/env ").unwrap_or(line).into());
    let beside = Some(origin.with_file_name(".venv/bin/python")).filter(|python| python.exists());
    Ok(spec.options.python.clone().or(named).or(beside).unwrap_or("python3".into()))
}
