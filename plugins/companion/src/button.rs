//! The mode button, on Linux's evdev.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};

/// An event is a time, whose size depends on the processor, then a type, a code and a value.
const EVENT_BYTES: usize = size_of::<libc::input_event>();
const EV_KEY: u16 = 1;
/// A release is 0, and a key that is held repeats as 2.
const PRESS: i32 = 1;

pub struct Button {
    path: PathBuf,
    /// Without one, any key of the device will do.
    key: Option<u16>,
    device: Option<File>,
}

impl Button {
    pub fn new(path: PathBuf, key: Option<u16>) -> Self {
        Self { path, key, device: None }
    }

    /// Since the last call. A device that failed is opened again at the next.
    pub fn presses(&mut self) -> Result<usize> {
        let events = self.read().with_context(|| format!("cannot read {}", self.path.display()))?;
        Ok(events.chunks_exact(EVENT_BYTES).filter(|event| self.is_press(event)).count())
    }

    fn read(&mut self) -> io::Result<Vec<u8>> {
        let open = || File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&self.path);
        let mut device = self.device.take().map_or_else(open, Ok)?;
        let mut events = [0; 64 * EVENT_BYTES];
        let bytes = match device.read(&mut events) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
            bytes => bytes?,
        };
        self.device = Some(device);
        Ok(events[..bytes].into())
    }

    fn is_press(&self, event: &[u8]) -> bool {
        let fields = &event[EVENT_BYTES - 8..];
        fields[..2] == EV_KEY.to_ne_bytes()
            && self.key.is_none_or(|key| fields[2..4] == key.to_ne_bytes())
            && fields[4..] == PRESS.to_ne_bytes()
    }
}
