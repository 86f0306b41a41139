//! The mode's light, on Linux's LED class.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::mode::Colour;

/// Each is a folder such as `/sys/class/leds/red:status`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Leds {
    green: Option<PathBuf>,
    red: Option<PathBuf>,
    blue: Option<PathBuf>,
}

impl Leds {
    fn each(&self) -> impl Iterator<Item = (Colour, &Path)> {
        [(Colour::Green, &self.green), (Colour::Red, &self.red), (Colour::Blue, &self.blue)]
            .into_iter()
            .filter_map(|(colour, led)| Some((colour, led.as_deref()?)))
    }

    pub fn check(&self) -> Result<()> {
        ensure!(
            *self == Self::default() || (self.red.is_some() && self.blue.is_some()),
            "`leds` needs `red` and `blue`, which show that it records; they may be the same LED"
        );
        Ok(())
    }

    /// Tries every LED, and fails if any did.
    pub fn show(&self, colour: Colour) -> Result<()> {
        let lit = self.each().find(|(own, _)| *own == colour).map(|(_, led)| led);
        let set = |(_, led): (Colour, &Path)| {
            set(led, Some(led) == lit)
                .with_context(|| format!("cannot set the LED {}", led.display()))
        };
        self.each().map(set).collect::<Vec<_>>().into_iter().collect()
    }
}

fn set(led: &Path, is_lit: bool) -> std::io::Result<()> {
    let level = if is_lit { fs::read(led.join("max_brightness"))? } else { b"0\n".into() };
    File::options().write(true).truncate(true).open(led.join("brightness"))?.write_all(&level)
}
