//! `attune analyze`.

use std::fs::File;
use std::io::{self, Stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use attune_protocol::Event;
use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::Folders;
use super::output::json_line;
use crate::analysis::{Annotated, Pipeline, Seen, Table};
use crate::config::{Config, Overrides, Settings};
use crate::media::{MediaFile, list_files};
use crate::nodes::Kind;

#[derive(Args)]
pub struct Analyze {
    /// Videos, pictures or folders
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    #[arg(long, value_enum, default_value = "jsonl")]
    format: Format,
    /// Also draw the people: into this video or picture or, for several files, this folder
    #[arg(long, value_name = "PATH")]
    annotate: Option<PathBuf>,
    /// Also write the events to this file, as JSON lines
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
    #[command(flatten)]
    pipeline: PipelineOptions,
}

/// Which pipeline the files go through.
#[derive(Args)]
pub struct PipelineOptions {
    /// Take each picture as one cropped face
    #[arg(long)]
    face_crops: bool,
    /// Use the pipeline of this configuration's first source
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// One `people` message a frame
    Jsonl,
    /// One row a person a frame
    Csv,
}

#[derive(Serialize)]
struct OfFile<'a, T> {
    file: &'a str,
    #[serde(flatten)]
    message: &'a T,
}

/// Marks an error as one file's own, after which the others are still analysed.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {0}")]
struct BadFile(String);

impl Analyze {
    pub fn run(self, folders: &Folders, show_progress: bool) -> Result<()> {
        let (files, unlisted): (Vec<_>, Vec<_>) =
            self.paths.iter().flat_map(|path| list_files(path)).partition(Result::is_ok);
        let files: Vec<_> = files.into_iter().flatten().collect();
        let mut failures: Vec<_> = unlisted.into_iter().filter_map(Result::err).collect();
        failures.iter().for_each(|error| tracing::error!("{error:#}"));
        for output in
            self.annotate.iter().chain(&self.events).filter_map(|path| path.canonicalize().ok())
        {
            let is_input = |file: &PathBuf| file.canonicalize().is_ok_and(|file| file == output);
            ensure!(
                !files.iter().any(is_input),
                "{} is an input: write somewhere else",
                output.display()
            );
        }

        let mut job = Job::new(&self, folders, files.len(), show_progress)?;
        for (number, path) in files.iter().enumerate() {
            match job.analyze(path, number) {
                Err(error) if error.is::<BadFile>() && files.len() > 1 => {
                    job.progress.suspend(|| tracing::error!("{error:#}"));
                    failures.push(error);
                }
                outcome => outcome?,
            }
        }
        ensure!(failures.is_empty(), "{} of the inputs could not be analysed", failures.len());
        Ok(())
    }
}

impl PipelineOptions {
    pub fn load(&self) -> Result<Config> {
        let overrides = Overrides { settings: self.settings.clone(), ..Overrides::default() };
        let mut config = Config::load(self.config.as_deref(), &overrides)?;
        if self.face_crops {
            config.nodes.retain(|node| !matches!(node.kind, Kind::Bodies(_) | Kind::Plugin(_)));
            for node in &mut config.nodes {
                if let Kind::Faces(settings) = &node.kind {
                    node.kind = Kind::CroppedFaces(settings.clone());
                }
            }
        }
        Ok(config)
    }
}

/// The progress bar counts each file as this many steps.
const STEPS_A_FILE: u64 = 1000;

struct Job<'a> {
    options: &'a Analyze,
    is_one_file: bool,
    pipeline: Pipeline,
    table: Option<Table<Stdout>>,
    events: Option<File>,
    progress: ProgressBar,
}

impl<'a> Job<'a> {
    fn new(
        options: &'a Analyze,
        folders: &Folders,
        files: usize,
        show_progress: bool,
    ) -> Result<Self> {
        let config = options.pipeline.load()?;
        ensure!(
            !(config.is_locked() && options.annotate.is_some()),
            "the privacy lock of that configuration lets no picture be written"
        );
        let pipeline = Pipeline::new(&config, &folders.state(), folders.cache())?;
        let create = |path: &PathBuf| {
            File::create(path).with_context(|| format!("cannot write {}", path.display()))
        };
        let progress = if show_progress {
            ProgressBar::new(files as u64 * STEPS_A_FILE)
        } else {
            ProgressBar::hidden()
        };
        progress
            .set_style(ProgressStyle::with_template("{bar:30} {percent:>3}% {eta:>4} {wide_msg}")?);
        Ok(Self {
            options,
            is_one_file: matches!(&options.paths[..], [only] if !only.is_dir()),
            pipeline,
            table: matches!(options.format, Format::Csv)
                .then(|| Table::new(io::stdout()))
                .transpose()?,
            events: options.events.as_ref().map(create).transpose()?,
            progress,
        })
    }

    fn analyze(&mut self, path: &Path, number: usize) -> Result<()> {
        let name = path.display().to_string();
        self.progress.set_message(name.clone());
        self.progress.set_position(number as u64 * STEPS_A_FILE);
        let outcome = self.play(path, &name, number);
        let farewells = self.pipeline.cut()?;
        self.write_events(&name, &farewells).and(outcome)
    }

    fn play(&mut self, path: &Path, name: &str, number: usize) -> Result<()> {
        let bad_file = || BadFile(name.into());
        let mut video = match MediaFile::open(path).with_context(bad_file)? {
            MediaFile::Video(video) => video,
            MediaFile::Picture(picture) => {
                let seen = self.pipeline.see(&picture, 0, true)?;
                let mut annotated = self.annotated(path, number, None)?;
                return self.write(name, &seen, &mut annotated);
            }
        };
        let mut annotated = self.annotated(path, number, Some(video.fps))?;
        let declared_frames = video.declared_frames.unwrap_or(0).max(1);
        while video.advance().with_context(bad_file)? {
            let captured_ns = video.position_ns.unwrap_or(0);
            let seen =
                self.pipeline.see(video.picture().with_context(bad_file)?, captured_ns, false)?;
            self.write(name, &seen, &mut annotated)?;
            let steps =
                seen.people.frame.index.min(declared_frames) * STEPS_A_FILE / declared_frames;
            self.progress.set_position(number as u64 * STEPS_A_FILE + steps);
        }
        video.check_whole().with_context(bad_file)?;
        video.position_ns.context("it has no frames").with_context(bad_file)?;
        if video.ended_early() {
            self.progress.suspend(|| {
                tracing::warn!("{name} ends well before its stated length, and may be damaged")
            });
        }
        Ok(())
    }

    fn annotated(
        &self,
        input: &Path,
        number: usize,
        fps: Option<f64>,
    ) -> Result<Option<Annotated>> {
        let Some(target) = &self.options.annotate else { return Ok(None) };
        if self.is_one_file && !target.is_dir() {
            return Ok(Some(Annotated::new(target, fps)));
        }
        std::fs::create_dir_all(target)
            .with_context(|| format!("cannot make {}", target.display()))?;
        // Numbered, since files of different folders may share a name.
        let (stem, extension) =
            (input.file_stem().unwrap_or_default(), fps.map_or("jpg", |_| "mp4"));
        let name = format!("{:04}-{}.{extension}", number + 1, stem.display());
        Ok(Some(Annotated::new(&target.join(name), fps)))
    }

    fn write(&mut self, file: &str, seen: &Seen, annotated: &mut Option<Annotated>) -> Result<()> {
        match &mut self.table {
            Some(table) => table.write(file, &seen.people)?,
            None => json_line(&mut io::stdout(), &OfFile { file, message: &seen.people })?,
        }
        annotated.iter_mut().try_for_each(|annotated| annotated.add(seen))?;
        self.write_events(file, &seen.events)
    }

    fn write_events(&mut self, file: &str, events: &[Event]) -> Result<()> {
        let Some(output) = &mut self.events else { return Ok(()) };
        events.iter().try_for_each(|message| json_line(output, &OfFile { file, message }))
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        self.progress.finish_and_clear();
    }
}
