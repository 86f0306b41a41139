//! The playing half of the companion: from events to sound, and to `events/reaction`.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use attune_sdk::protocol::Event;
use serde::Serialize;

use crate::conversation::{Conversation, Utterance};
use crate::reactions::{Line, Reactions};
use crate::speaker::Speaker;

/// The message of `events/reaction`.
#[derive(Serialize)]
pub struct Reacted {
    #[serde(flatten)]
    pub event: Event,
    pub say: Option<String>,
    pub sound: Option<String>,
}

pub struct Voice {
    pub conversation: Conversation,
    speaker: Option<Speaker>,
    /// The user's own reactions, and when they had been written as they were last read.
    file: Option<(PathBuf, Option<SystemTime>)>,
    file_trouble: Option<String>,
    sound_trouble: Option<String>,
}

impl Voice {
    /// The built-in reactions stand in for a file that has a mistake.
    pub fn new(file: Option<PathBuf>, speaker: Option<Speaker>, seed: u64) -> Result<Self> {
        let written = file.as_deref().and_then(written);
        let own = file.as_deref().map(Reactions::read).transpose();
        let file_trouble = own.as_ref().err().map(|error| format!("{error:#}"));
        let reactions = own.unwrap_or_default().map_or_else(Reactions::built_in, Ok)?;
        Ok(Self {
            conversation: Conversation::new(reactions, seed),
            speaker,
            file: file.map(|file| (file, written)),
            file_trouble,
            sound_trouble: None,
        })
    }

    /// A file that was saved with a mistake leaves the reactions as they were.
    pub fn follow_file(&mut self) {
        if let Some((file, known)) = &mut self.file
            && std::mem::replace(known, written(file)) != *known
        {
            let read = Reactions::read(file).map(|new| self.conversation.reactions = new);
            self.file_trouble = read.err().map(|error| format!("{error:#}"));
        }
    }

    /// Starts the next reaction, if one is due and the last has ended.
    pub fn react(&mut self, source: &str, now_ns: i64) -> Option<Reacted> {
        if let Some(speaker) = self.speaker.as_mut().filter(|speaker| speaker.is_playing()) {
            self.conversation.hold(now_ns);
            self.sound_trouble = speaker.finish(now_ns)?.err().map(|error| format!("{error:#}"));
        }
        let Utterance { trigger, person, line } = self.conversation.next(now_ns)?;
        if let Some(speaker) = &mut self.speaker
            && let Err(error) = speaker.start(&line, &self.conversation.reactions.voice, now_ns)
        {
            self.sound_trouble = Some(format!("{error:#}"));
        }
        let (source, kind, label) = (source.into(), "reaction".into(), Some(trigger));
        let event = Event { source, captured_ns: now_ns, kind, person, label, ..Event::default() };
        Some(match line {
            Line::Say(phrase) => Reacted { event, say: Some(phrase), sound: None },
            Line::Play(file) => {
                Reacted { event, say: None, sound: Some(file.display().to_string()) }
            }
        })
    }

    pub fn fall_silent(&mut self) {
        self.speaker.iter_mut().for_each(Speaker::stop);
    }

    pub fn troubles(&self) -> [Option<&str>; 2] {
        [self.file_trouble.as_deref(), self.sound_trouble.as_deref()]
    }
}

fn written(file: &Path) -> Option<SystemTime> {
    file.metadata().and_then(|metadata| metadata.modified()).ok()
}
