//! The recording half of the companion. It alone sets the light, so the two cannot disagree.

use std::time::SystemTime;

use age::x25519::Recipient;
use anyhow::{Context, Result, anyhow, ensure};

use crate::indicator::Leds;
use crate::mode::Mode;
use crate::record::{Recorder, Row, Shelf};

const NO_KEY: &str = "recording needs the therapist's key: on their computer run \
    `attune sessions key therapist.key`, and give the companion's `therapist` setting what it prints";

pub struct Scribe {
    pub shelf: Shelf,
    therapist: Option<Recipient>,
    leds: Leds,
    recorder: Option<Recorder>,
    /// A disk that has failed is left alone until someone has seen to it.
    disk_failure: Option<String>,
    trouble: Option<String>,
}

impl Scribe {
    pub fn new(shelf: Shelf, therapist: Option<&str>, leds: Leds) -> Result<Self> {
        let parse = |key: &str| {
            // The error must not repeat the text, which may be a private key.
            key.trim()
                .parse()
                .map_err(|_| anyhow!("`therapist` is not a public key, which starts with age1"))
        };
        let therapist = therapist.map(parse).transpose()?;
        Ok(Self { shelf, therapist, leds, recorder: None, disk_failure: None, trouble: None })
    }

    pub fn check_can_record(&self) -> Result<()> {
        ensure!(self.therapist.is_some(), NO_KEY);
        Ok(())
    }

    pub fn session(&self) -> Option<&str> {
        self.recorder.as_ref().map(|recorder| &*recorder.id)
    }

    pub fn trouble(&self) -> Option<&str> {
        self.disk_failure.as_deref().or(self.trouble.as_deref())
    }

    pub fn try_the_disk_again(&mut self) {
        self.disk_failure = None;
    }

    pub fn note(&mut self, rows: &[Row]) -> Result<()> {
        self.recorder.iter_mut().try_for_each(|recorder| recorder.add(rows))
    }

    /// Saves the record, and brings it and the light into line with the mode. The light goes on
    /// before a record opens, and off after it has closed.
    pub fn keep_up(&mut self, mode: Mode, now: SystemTime) {
        let saved = self.recorder.iter_mut().try_for_each(Recorder::save);
        self.note_disk(saved);
        let may_record = mode.records() && self.disk_failure.is_none();
        let recorder = self.recorder.take().filter(|recorder| may_record && !recorder.is_full());
        let mut outcome = Ok(());
        if may_record {
            outcome = self.record(recorder, mode, now).context("it is not recording");
        }
        if self.recorder.is_none() {
            outcome = outcome.and(self.leds.show(mode.colour(false)));
        }
        self.trouble = outcome.err().map(|error| format!("{error:#}"));
    }

    fn record(&mut self, open: Option<Recorder>, mode: Mode, now: SystemTime) -> Result<()> {
        let therapist = self.therapist.clone().context(NO_KEY)?;
        self.leds.show(mode.colour(true))?;
        let recorder = open.map_or_else(|| Recorder::start(self.shelf.clone(), therapist, now), Ok);
        self.recorder = self.note_disk(recorder);
        Ok(())
    }

    fn note_disk<T>(&mut self, outcome: Result<T>) -> Option<T> {
        let stop = |error| self.disk_failure = Some(format!("recording has stopped: {error:#}"));
        outcome.map_err(stop).ok()
    }
}

impl Drop for Scribe {
    fn drop(&mut self) {
        // With nothing asked for, this saves, closes the record and puts the light out.
        self.therapist = None;
        self.keep_up(Mode::Record, SystemTime::UNIX_EPOCH);
    }
}
