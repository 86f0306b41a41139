//! Plays any [`Address`] as one run of frames.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use attune_protocol::Footage;
use opencv::core::Mat;

use super::capture::Capture;
use super::{Address, MediaFile, SourceSettings, list_files};
use crate::clock::nanoseconds;

pub struct Player {
    settings: SourceSettings,
    files: Vec<PathBuf>,
    /// Which of `files` is playing.
    position: usize,
    current: MediaFile,
    frames_played: u64,
    scene: Option<u64>,
}

impl Player {
    pub fn open(settings: &SourceSettings) -> Result<Self> {
        let address = &settings.source;
        let (files, position, current) = match address {
            Address::Files(path) => {
                let files = list_files(path).into_iter().collect::<Result<Vec<_>>>()?;
                let (position, current) = open_first_good(&files, 0)?;
                (files, position, current)
            }
            _ => {
                let capture = Capture::open_live(settings)
                    .with_context(|| format!("cannot open {address}"))?;
                (Vec::new(), 0, MediaFile::Video(capture))
            }
        };
        Ok(Self {
            settings: settings.clone(),
            files,
            position,
            current,
            frames_played: 0,
            scene: None,
        })
    }

    /// Moves to the next frame, and says how long after the last one it is due. `None` at the end.
    pub fn advance(&mut self) -> Result<Option<i64>> {
        if let Some(interval_ns) = self.advance_within_file()? {
            return Ok(Some(interval_ns));
        }
        let last_frame_ns = match &self.current {
            MediaFile::Picture(_) => nanoseconds(self.settings.picture_s.0),
            MediaFile::Video(capture) => capture.period_ns(),
        };
        match open_first_good(&self.files, self.position + 1) {
            Ok(next) => {
                (self.position, self.current, self.frames_played, self.scene) =
                    (next.0, next.1, 0, None)
            }
            Err(_) if self.settings.looped => *self = Self::open(&self.settings)?,
            Err(_) => return Ok(None),
        }
        Ok(self.advance_within_file()?.and(Some(last_frame_ns)))
    }

    fn advance_within_file(&mut self) -> Result<Option<i64>> {
        let interval_ns = match &mut self.current {
            MediaFile::Picture(_) => (self.frames_played == 0).then_some(0),
            MediaFile::Video(capture) => {
                let before_ns = capture.position_ns;
                let moved =
                    capture.advance().with_context(|| format!("lost {}", self.settings.source))?;
                ensure!(
                    moved || !self.files.is_empty() || !capture.ended_early(),
                    "{} broke off",
                    self.settings.source
                );
                moved.then(|| {
                    capture.position_ns.zip(before_ns).map_or(0, |(now, before)| now - before)
                })
            }
        };
        ensure!(
            interval_ns.is_some() || self.frames_played > 0,
            "{} has no frames",
            self.settings.source
        );
        self.frames_played += 1;
        Ok(interval_ns)
    }

    pub fn picture(&mut self) -> Result<&Mat> {
        match &mut self.current {
            MediaFile::Picture(picture) => Ok(picture),
            MediaFile::Video(capture) => capture.picture(),
        }
    }

    /// Each file of a folder is a scene, numbered by its start so that a restart cannot go back.
    /// Anything else is one scene for ever, and people keep their ids across a reconnection.
    pub fn footage(&mut self, now_ns: i64) -> Footage {
        let scene =
            *self.scene.get_or_insert(if self.files.len() > 1 { now_ns.unsigned_abs() } else { 0 });
        Footage { scene, still: matches!(self.current, MediaFile::Picture(_)), lens: None }
    }
}

/// One bad file in a folder is reported and passed over.
fn open_first_good(files: &[PathBuf], from: usize) -> Result<(usize, MediaFile)> {
    for (position, path) in files.iter().enumerate().skip(from) {
        let whole = MediaFile::open(path).and_then(|file| match &file {
            MediaFile::Video(capture) => {
                capture.check_whole()?;
                ensure!(Capture::open_file(path)?.advance()?, "it has no frames");
                Ok(file)
            }
            MediaFile::Picture(_) => Ok(file),
        });
        match whole.with_context(|| format!("cannot play {}", path.display())) {
            Ok(file) => return Ok((position, file)),
            Err(error) if files.len() == 1 => return Err(error),
            Err(error) => tracing::warn!("{error:#}"),
        }
    }
    anyhow::bail!("none of its files can be played")
}
