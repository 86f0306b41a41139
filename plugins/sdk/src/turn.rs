//! All that a plugin can do to the world.

use std::time::Duration;

use anyhow::Result;
use attune_protocol::{Attachment, Event, Fields};
use serde::Serialize;

use crate::abi::{self, Bytes};
use crate::descriptor::FIELDS;
use crate::encode;

/// One call of a plugin. Topics are named as the descriptor names them, or in full.
pub struct Turn<'a>(pub(crate) &'a abi::Turn);

impl Turn<'_> {
    /// On the clock of the messages' `captured_ns`. It never goes back.
    pub fn now_ns(&self) -> i64 {
        self.0.now_ns
    }

    /// `message` must be a struct or a map. The host numbers events.
    pub fn publish(&mut self, topic: &str, message: &impl Serialize) -> Result<()> {
        let payload = encode(message)?;
        // SAFETY: the turn is that of the call in progress, and the bytes outlive this call.
        unsafe { (self.0.publish)(self.0, Bytes::of(topic), Bytes::of(&payload)) };
        Ok(())
    }

    /// Publishes on `events/<kind>`.
    pub fn event(&mut self, event: &Event) -> Result<()> {
        self.publish(&format!("events/{}", event.kind), event)
    }

    /// Puts fields on people in `people`, until the next call of this or for half a second after
    /// `captured_ns`. It needs [`Descriptor::attaches_fields`](crate::Descriptor::attaches_fields).
    pub fn attach(
        &mut self,
        source: &str,
        captured_ns: i64,
        people: Vec<Attachment>,
    ) -> Result<()> {
        self.publish(FIELDS, &Fields { source: source.into(), captured_ns, people })
    }

    /// Whether anything subscribes to this output. If not, it need not be made.
    pub fn wants(&self, topic: &str) -> bool {
        // SAFETY: as in `publish`.
        unsafe { (self.0.wants)(self.0, Bytes::of(topic)) }
    }

    /// Asks for one `tick`, in place of any that was asked for before.
    pub fn wake_at(&mut self, time_ns: i64) {
        // SAFETY: as in `publish`.
        unsafe { (self.0.wake_at)(self.0, time_ns) }
    }

    pub fn wake_in(&mut self, delay: Duration) {
        let delay_ns = delay.as_nanos().try_into().unwrap_or(i64::MAX);
        self.wake_at(self.now_ns().saturating_add(delay_ns));
    }

    /// Has the state saved as soon as this call returns.
    pub fn checkpoint(&mut self) {
        // SAFETY: as in `publish`.
        unsafe { (self.0.checkpoint)(self.0) }
    }

    /// Shows the plugin in `attune status` as waiting, for this reason, until it is given `None`.
    pub fn trouble(&mut self, reason: Option<&str>) {
        // SAFETY: as in `publish`.
        unsafe { (self.0.trouble)(self.0, Bytes::of(reason.unwrap_or_default())) }
    }
}
