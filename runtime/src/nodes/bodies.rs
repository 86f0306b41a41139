//! Frames in, with their faces as seeds; skeletons out.

use anyhow::Result;
use attune_models::{BodySettings, BodyTracker, Library};
use attune_protocol::topic::{self, Topic};
use attune_protocol::{Image, PerFrame};

use super::join::{Join, Joined};
use super::picture_in;
use crate::bus::Packet;
use crate::clock::MILLISECOND_NS;
use crate::node::{Condition, Node, Turn};

/// How long a frame waits for its own faces before older ones have to do.
const WAIT_NS: i64 = 30 * MILLISECOND_NS;

pub struct Bodies {
    tracker: BodyTracker,
    join: Join,
    /// A frame whose result is out, and which is still to be searched for newcomers.
    unsearched: Option<Joined>,
    frames: Topic,
    faces: Topic,
    output: Topic,
}

impl Bodies {
    pub fn new(
        source: &str,
        inputs: &[String],
        library: &Library,
        settings: BodySettings,
    ) -> Result<Self> {
        let frames = topic::frames(source);
        Ok(Self {
            tracker: BodyTracker::new(library, settings)?,
            join: Join::new(inputs, WAIT_NS).led_by(&frames),
            frames,
            unsearched: None,
            faces: topic::faces(source),
            output: topic::bodies(source),
        })
    }
}

impl Node for Bodies {
    fn receive(&mut self, packet: Packet, turn: &mut Turn) -> Result<()> {
        self.join.offer(packet, turn.now_ns)
    }

    fn next_tick_ns(&self) -> Option<i64> {
        self.unsearched.as_ref().map_or_else(|| self.join.next_due_ns(), |_| Some(i64::MIN))
    }

    fn tick(&mut self, turn: &mut Turn) -> Result<()> {
        if let Some(last) = self.unsearched.take()
            && let Some(frame) = last.value(&self.frames)?
        {
            self.tracker.look_around(&picture_in(&frame)?.value)?;
        }
        let Some(joined) = self.join.take_due(turn.now_ns).pop() else { return Ok(()) };
        let frame: Option<PerFrame<Image>> = joined.value(&self.frames)?;
        let Some(frame) = frame else { return Ok(()) };
        let faces = joined.value(&self.faces)?;
        let bodies = self.tracker.track(&picture_in(&frame)?, faces.as_ref())?;
        turn.publish(&self.output, &frame.with(bodies))?;
        // Not waiting lets faces and bodies run side by side.
        self.join.wait_ns = if self.tracker.needs_fresh_faces() { WAIT_NS } else { 0 };
        self.unsearched = self.tracker.has_put_off_a_search().then_some(joined);
        Ok(())
    }

    fn condition(&self) -> Condition {
        Condition::running_on(self.tracker.device())
    }
}
