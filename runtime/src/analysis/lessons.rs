//! A plugin offline, knowing what its node has been taught. Nothing is saved.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::bus::Packet;
use crate::config::Seconds;
use crate::node::{Node, Turn};
use crate::plugin::{Driver, Spec, Vault};
use crate::store::Store;

/// Offline, a call waits for any training.
const CALL_TIMEOUT: Duration = Duration::from_secs(3600);

pub fn start_with_lessons(mut spec: Spec, state: &Path) -> Result<Driver> {
    spec.options.call_timeout_s = Some(Seconds(CALL_TIMEOUT));
    let saved = Vault::new(Store::at(state), &spec.name).load()?;
    let mut driver = Driver::start(&spec)?;
    saved.iter().try_for_each(|saved| driver.restore(saved))?;
    Ok(driver)
}

impl Node for Driver {
    fn receive(&mut self, packet: Packet, turn: &mut Turn) -> Result<()> {
        turn.published.extend(self.feed(&packet, turn.now_ns)?);
        Ok(())
    }
}
