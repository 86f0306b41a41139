//! Frames in, with their faces as seeds; skeletons out.

use anyhow::Result;
use attune_models::{BodySettings, BodyTracker, Library};
use attune_protocol::topic::{self, Topic};
use attune_protocol::{Image, PerFrame};

use super::join::Join;
use super::picture_in;
use crate::bus::Packet;
use crate::clock::MILLISECOND_NS;
use crate::node::{Condition, Node, Turn};

/// How long a frame waits for its own faces before older ones have to do.
const WAIT_NS: i64 = 30 * MILLISECOND_NS;

pub struct Bodies {
    tracker: BodyTracker,
    join: Join,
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
        self.join.next_due_ns()
    }

    fn tick(&mut self, turn: &mut Turn) -> Result<()> {
        let Some(joined) = self.join.take_due(turn.now_ns).pop() else { return Ok(()) };
        let frame: Option<PerFrame<Image>> = joined.value(&self.frames)?;
        let Some(frame) = frame else { return Ok(()) };
        let faces = joined.value(&self.faces)?;
        let bodies = self.tracker.track(&picture_in(&frame)?, faces.as_ref())?;
        turn.publish(&self.output, &frame.with(bodies))
    }

    fn condition(&self) -> Condition {
        Condition::running_on(self.tracker.device())
    }
}
