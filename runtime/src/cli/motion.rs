//! `attune motion`: what the `motion` and `segments` nodes say of a whole clip.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use attune_models::{
    KeyFrames, Library, Metric, MotionSettings, Picture, SegmentReader, SegmentSettings, image_of,
};
use attune_protocol::{Bodies, Footage, Image, PerFrame, SegmentFeatures, Tracked};
use clap::Args;
use opencv::core::Mat;
use serde::Serialize;

use super::Folders;
use super::output::print_json;
use crate::analysis::Pipeline;
use crate::config::{Config, Overrides};
use crate::media::{Framer, MediaFile, View, list_files};

#[derive(Args)]
pub struct Motion {
    /// Videos or folders
    #[arg(required = true)]
    clips: Vec<PathBuf>,
    /// The most key frames of a clip
    #[arg(long, value_name = "N", default_value_t = MotionSettings::default().key_frames)]
    key_frames: usize,
    /// Sum the flow with its sign, so that opposite movements cancel
    #[arg(long)]
    signed: bool,
    /// Also print each person's temporal segment features
    #[arg(long)]
    segments: bool,
}

#[derive(Serialize)]
struct Summary {
    file: String,
    frames: u64,
    key_frames: Vec<u64>,
    /// By person.
    segments: Option<BTreeMap<String, SegmentFeatures>>,
}

impl Motion {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let mut describer = self.segments.then(|| Describer::new(folders)).transpose()?;
        for path in self.clips.iter().flat_map(|path| list_files(path)) {
            let path = path?;
            let summary = self.summarise(&path, describer.as_mut());
            print_json(&summary.with_context(|| format!("cannot read {}", path.display()))?)?;
        }
        Ok(())
    }

    fn summarise(&self, path: &Path, describer: Option<&mut Describer>) -> Result<Summary> {
        let mut finder = KeyFrames::new(&MotionSettings {
            metric: if self.signed { Metric::Signed } else { Metric::Magnitude },
            key_frames: self.key_frames,
            window: Duration::MAX,
        })?;
        let (mut framer, mut key_frames) = (Framer::new("clip", View::default()), Vec::new());
        let length = play(path, |picture, captured_ns| {
            let packet = framer.frame(&image_of(picture)?, Footage::default(), captured_ns)?;
            framer.next_index += 1;
            let frame: PerFrame<Image> = packet.decode()?;
            key_frames = finder.see(&frame.with(Picture::new(&frame.value)?))?.key_frames;
            Ok(())
        })?;
        Ok(Summary {
            file: path.display().to_string(),
            frames: framer.next_index,
            key_frames,
            segments: describer.map(|describer| describer.describe(path, length)).transpose()?,
        })
    }
}

struct Describer {
    pipeline: Pipeline,
    reader: SegmentReader,
}

impl Describer {
    fn new(folders: &Folders) -> Result<Self> {
        let config = Config::load(None, &Overrides::default())?;
        let library = Library::open(folders.cache(), config.hosts[0].engine.clone())?;
        let reader = SegmentReader::new(&library, &SegmentSettings::default())?;
        Ok(Self { pipeline: Pipeline::new(&config, &folders.state(), folders.cache())?, reader })
    }

    fn describe(
        &mut self,
        path: &Path,
        length: Duration,
    ) -> Result<BTreeMap<String, SegmentFeatures>> {
        self.reader.restart(length);
        let (mut tracks, mut latest) = (BTreeMap::new(), BTreeMap::new());
        play(path, |picture, captured_ns| {
            let seen = self.pipeline.see(picture, captured_ns, false)?;
            let bodies = seen.people.people.into_iter().filter_map(|person| {
                let next_track = tracks.len() as u64;
                Some(Tracked {
                    value: person.body?,
                    track: *tracks.entry(person.id).or_insert(next_track),
                })
            });
            let bodies = Bodies { bodies: bodies.collect(), ..Bodies::default() };
            let frame: PerFrame<Image> = seen.frame.decode()?;
            let described = self.reader.see(&frame.with(Picture::new(&frame.value)?), &bodies)?;
            latest.extend(described.into_iter().flatten().map(|one| (one.track, one.value)));
            Ok(())
        })?;
        self.pipeline.cut()?;
        Ok(tracks
            .into_iter()
            .filter_map(|(id, track)| Some((id, latest.remove(&track)?)))
            .collect())
    }
}

/// Shows each picture with its time, and returns the time from the first to the last.
fn play(path: &Path, mut see: impl FnMut(&Mat, i64) -> Result<()>) -> Result<Duration> {
    let MediaFile::Video(mut video) = MediaFile::open(path)? else {
        bail!("a picture has no motion; give a video");
    };
    let mut span_ns = None;
    while video.advance()? {
        let captured_ns = video.position_ns.unwrap_or(0);
        span_ns.get_or_insert((captured_ns, captured_ns)).1 = captured_ns;
        see(video.picture()?, captured_ns)?;
    }
    video.check_whole()?;
    let (first_ns, last_ns) = span_ns.context("it has no frames")?;
    Ok(Duration::from_nanos(last_ns.abs_diff(first_ns)))
}
