//! One record that is being written.
//!
//! An age file cannot be appended to, and one that is cut short does not decrypt. So the record is
//! kept in memory, and each save replaces its file with a whole new one.

use std::time::SystemTime;

use age::x25519::Recipient;
use anyhow::{Context, Result};

use super::{Row, Shelf, write_rows};

/// Bounds what one save writes. It is about 50 minutes of one person.
const FULL_BYTES: usize = 256 << 10;

pub struct Recorder {
    pub id: String,
    shelf: Shelf,
    therapist: Recipient,
    text: Vec<u8>,
    saved_bytes: usize,
}

impl Recorder {
    pub fn start(shelf: Shelf, therapist: Recipient, time: SystemTime) -> Result<Self> {
        let id = Shelf::new_id(time);
        let mut recorder = Self { id, shelf, therapist, text: Vec::new(), saved_bytes: 0 };
        recorder.add(&[Row::opening(time)])?;
        recorder.save().map(|()| recorder)
    }

    pub fn add(&mut self, rows: &[Row]) -> Result<()> {
        write_rows(&mut self.text, rows)
    }

    pub fn is_full(&self) -> bool {
        self.text.len() >= FULL_BYTES
    }

    pub fn save(&mut self) -> Result<()> {
        if self.saved_bytes < self.text.len() {
            let sealed = age::encrypt(&self.therapist, &self.text)?;
            self.shelf.write(&self.id, &sealed).context("cannot write the record")?;
            self.saved_bytes = self.text.len();
        }
        Ok(())
    }
}
