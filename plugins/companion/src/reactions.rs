//! The file that says how to react, as someone who does not program writes it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use attune_sdk::protocol::EmotionLabel;
use serde::Deserialize;

const BUILT_IN: &str = include_str!("../reactions.toml");
const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_PHRASE_BYTES: usize = 1000;
const OTHER_ACTION: &str = "action.other";

#[derive(Clone, Debug, PartialEq)]
pub enum Line {
    Say(String),
    Play(PathBuf),
}

pub struct Reaction {
    pub lines: Vec<Line>,
    pub cooldown_s: f32,
}

pub struct Reactions {
    pub voice: String,
    pub pause_s: f32,
    /// By heading, such as `emotion.happy`.
    by_trigger: BTreeMap<String, Reaction>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: Option<u32>,
    voice: Option<String>,
    pause_s: Option<f32>,
    welcome: Option<Section>,
    arrived: Option<Section>,
    recognized: Option<Section>,
    #[serde(default)]
    emotion: BTreeMap<EmotionLabel, Section>,
    #[serde(default)]
    action: BTreeMap<String, Section>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Section {
    say: Option<Texts>,
    play: Option<Texts>,
    cooldown_s: Option<f32>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected \"a text\", or [\"several\", \"texts\"]")]
enum Texts {
    One(String),
    Several(Vec<String>),
}

impl Reactions {
    pub fn built_in() -> Result<Self> {
        Self::parse(BUILT_IN, Path::new(""))
    }

    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            ensure!(path.metadata()?.len() <= MAX_FILE_BYTES, "it is over 1 MiB");
            let text = String::from_utf8(fs::read(path)?).context("save it as UTF-8")?;
            Self::parse(&text, std::path::absolute(path)?.parent().unwrap_or(path))
        };
        read().with_context(|| format!("cannot use {}", path.display()))
    }

    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        let file: File = toml::from_str(text)?;
        ensure!(file.version.is_none_or(|it| it == VERSION), "`version` must be {VERSION}");
        let plain =
            [("welcome", file.welcome), ("arrived", file.arrived), ("recognized", file.recognized)];
        let plain = plain.into_iter().filter_map(|(name, section)| Some((name.into(), section?)));
        let emotions = file.emotion.into_iter().map(|(label, it)| (format!("emotion.{label}"), it));
        let actions = file.action.into_iter().map(|(label, it)| (format!("action.{label}"), it));
        let reactions = plain.chain(emotions).chain(actions).map(|(trigger, section)| {
            let reaction = section.resolve(folder).with_context(|| format!("[{trigger}]"))?;
            anyhow::Ok((trigger, reaction))
        });
        Ok(Self {
            voice: file.voice.unwrap_or("en".into()),
            pause_s: seconds("pause_s", file.pause_s.unwrap_or(0.5))?,
            by_trigger: reactions.collect::<Result<_>>()?,
        })
    }

    /// With the heading that it is under.
    pub fn to(&self, trigger: &str) -> Option<(&String, &Reaction)> {
        let other = || self.by_trigger.get_key_value(OTHER_ACTION);
        let own = self.by_trigger.get_key_value(trigger);
        own.or_else(|| other().filter(|_| trigger.starts_with("action.")))
    }
}

impl Section {
    fn resolve(self, folder: &Path) -> Result<Reaction> {
        let mut lines = Vec::new();
        for phrase in texts(self.say) {
            ensure!(phrase.len() <= MAX_PHRASE_BYTES, "a phrase is over {MAX_PHRASE_BYTES} bytes");
            ensure!(!phrase.trim().is_empty(), "a phrase is empty");
            let is_plain = !phrase.replace("{name}", "").replace("{action}", "").contains('{');
            ensure!(is_plain, "in \"{phrase}\", only {{name}} and {{action}} can be filled in");
            lines.push(Line::Say(phrase));
        }
        for file in texts(self.play).iter().map(|name| folder.join(name.replace('\\', "/"))) {
            ensure!(file.is_file(), "there is no sound file {}", file.display());
            lines.push(Line::Play(file));
        }
        Ok(Reaction { lines, cooldown_s: seconds("cooldown_s", self.cooldown_s.unwrap_or(10.0))? })
    }
}

fn texts(written: Option<Texts>) -> Vec<String> {
    match written {
        Some(Texts::One(text)) => vec![text],
        Some(Texts::Several(texts)) => texts,
        None => Vec::new(),
    }
}

fn seconds(key: &str, value: f32) -> Result<f32> {
    ensure!((0.0..=86_400.0).contains(&value), "`{key}` must be from 0 to 86400 seconds");
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mistake_is_named() {
        for (text, cause) in [
            ("[emotion.hapy]\nsay = 'a'", "unknown variant `hapy`"),
            ("[arrived]\nsays = 'a'", "unknown field `says`"),
            ("[arrived]\nsay = 3", "expected \"a text\""),
            ("[arrived]\nsay = 'Hi {nam}'", "only {name} and {action}"),
            ("[action.wave]\nplay = 'no.wav'", "[action.wave]: there is no sound file"),
            ("[welcome]\ncooldown_s = -1", "`cooldown_s` must be"),
            ("version = 2", "`version` must be 1"),
        ] {
            let error = format!("{:#}", Reactions::parse(text, Path::new("")).err().unwrap());
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn the_built_in_phrases_cover_every_emotion_with_a_choice() {
        let reactions = Reactions::built_in().unwrap();
        for (label, ()) in enum_map::EnumMap::<EmotionLabel, ()>::default() {
            assert!(reactions.to(&format!("emotion.{label}")).unwrap().1.lines.len() > 1);
        }
        assert_eq!(reactions.to("action.clap").unwrap().0, OTHER_ACTION);
        assert!(reactions.to("left").is_none());
    }
}
