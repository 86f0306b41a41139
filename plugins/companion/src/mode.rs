//! What the companion is asked to do, and the colour that tells the room.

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

impl Mode {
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
