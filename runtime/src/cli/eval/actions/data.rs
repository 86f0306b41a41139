//! Labelled performances, from clips or from skeletons.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use attune_actions::label;
use attune_actions::learner::{Demonstration, Lesson};
use attune_actions::spotter::Highlights;
use serde::Deserialize;

use crate::cli::Folders;
use crate::cli::actions::Skeletons;
use crate::config::{Config, Overrides, Settings};
use crate::media::list_files;

#[derive(Default)]
pub struct Splits {
    pub train: Lesson,
    pub test: Lesson,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Split {
    Train,
    Test,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a label is text or a whole number")]
enum Label {
    Text(String),
    Number(i64),
}

#[derive(Deserialize)]
struct Line {
    label: Label,
    split: Split,
    /// The skeleton has rest before and after the action, as a clip does.
    #[serde(default)]
    trim: bool,
    #[serde(flatten)]
    shown: Demonstration,
}

pub fn read(path: &Path, with_segments: bool, folders: &Folders) -> Result<Splits> {
    if path.is_dir() {
        let set = Vec::from_iter(with_segments.then(|| "nodes.segments.kind=segments".into()));
        let overrides = Overrides { settings: Settings { set }, ..Overrides::default() };
        let mut skeletons = Skeletons::new(Config::load(None, &overrides)?, folders)?;
        let mut read = |name| {
            read_clips(&path.join(name), &mut skeletons).with_context(|| format!("in {name}/"))
        };
        return Ok(Splits { train: read("train")?, test: read("test")? });
    }
    let mut splits = Splits::default();
    for (text, number) in BufReader::new(File::open(path)?).lines().zip(1..) {
        let add = |text: String| {
            let text = text.trim_start_matches('\u{feff}').trim();
            if text.is_empty() {
                return Ok(());
            }
            let Line { label, split, trim, shown } = serde_json::from_str(text)?;
            let label = match label {
                Label::Text(text) => label::tidy(&text),
                Label::Number(number) => number.to_string(),
            };
            shown.check()?;
            let lesson = match split {
                Split::Train => &mut splits.train,
                Split::Test => &mut splits.test,
            };
            lesson.entry(label).or_default().push(if trim { trimmed(shown) } else { shown });
            anyhow::Ok(())
        };
        text.context("save it as UTF-8").and_then(add).with_context(|| format!("line {number}"))?;
    }
    Ok(splits)
}

fn read_clips(folder: &Path, skeletons: &mut Skeletons) -> Result<Lesson> {
    let mut lesson = Lesson::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let label = label::tidy(&entry.file_name().to_string_lossy());
        if label.starts_with('.') || !entry.path().is_dir() {
            continue;
        }
        for file in list_files(&entry.path()) {
            let file = file?;
            let shown = skeletons.in_file(&file)?;
            ensure!(shown.skeleton.shows_somebody(), "{} shows nobody", file.display());
            lesson.entry(label.clone()).or_default().push(trimmed(shown));
        }
    }
    Ok(lesson)
}

fn trimmed(clip: Demonstration) -> Demonstration {
    let Highlights { movement, pose } = Highlights::of(&clip.skeleton);
    Demonstration { skeleton: movement.or(pose).unwrap_or(clip.skeleton), ..clip }
}
