//! What the companion is asked to do, and the colour that tells the room.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Play,
    Record,
    PlayAndRecord,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Colour {
    Off,
    Green,
    Red,
    Blue,
}

/// A mode that records is kept as an empty file. So leaving it needs no room on the disk, and a
/// full one cannot bring a recording back that was switched off.
const MARKERS: [(Mode, &str); 2] =
    [(Mode::Record, "mode.record"), (Mode::PlayAndRecord, "mode.play_and_record")];

impl Mode {
    pub fn kept_in(folder: &Path) -> Self {
        let marked = MARKERS.into_iter().find(|(_, name)| folder.join(name).exists());
        marked.map_or(Self::Play, |(mode, _)| mode)
    }

    /// Returns once it would survive a power cut.
    pub fn keep_in(self, folder: &Path) -> io::Result<()> {
        if let Some((_, name)) = MARKERS.into_iter().find(|(mode, _)| *mode == self) {
            File::create(folder.join(name))?;
        }
        for (_, name) in MARKERS.into_iter().filter(|(mode, _)| *mode != self) {
            match fs::remove_file(folder.join(name)) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                removed => removed?,
            }
        }
        File::open(folder)?.sync_all()
    }

    pub fn plays(self) -> bool {
        self != Self::Record
    }

    pub fn records(self) -> bool {
        self != Self::Play
    }

    /// Where the button leads.
    pub fn next(self) -> Self {
        match self {
            Self::Play => Self::Record,
            Self::Record => Self::PlayAndRecord,
            Self::PlayAndRecord => Self::Play,
        }
    }

    /// It shows what really happens, which may be less than the mode asks for.
    pub fn colour(self, is_recording: bool) -> Colour {
        match (self.plays(), is_recording) {
            (true, false) => Colour::Green,
            (false, true) => Colour::Red,
            (true, true) => Colour::Blue,
            (false, false) => Colour::Off,
        }
    }
}
