//! Frames in, with their bodies; each person's temporal segment features out.

use anyhow::Result;
use attune_models::{Library, SegmentReader, SegmentSettings};
use attune_protocol::topic::{self, Topic};
use attune_protocol::{Image, PerFrame};

use super::join::Join;
use super::picture_in;
use crate::bus::Packet;
use crate::clock::MILLISECOND_NS;
use crate::node::{Condition, Node, Turn};

/// How long a frame waits for its own bodies before older ones have to do.
const WAIT_NS: i64 = 60 * MILLISECOND_NS;

pub struct Segments {
    reader: SegmentReader,
    join: Join,
    frames: Topic,
    bodies: Topic,
    output: Topic,
}

impl Segments {
    pub fn new(source: &str, library: &Library, settings: &SegmentSettings) -> Result<Self> {
        let (frames, bodies) = (topic::frames(source), topic::bodies(source));
        Ok(Self {
            reader: SegmentReader::new(library, settings)?,
            join: Join::new(&[frames.name.clone(), bodies.name.clone()], WAIT_NS).led_by(&frames),
            frames,
            bodies,
            output: topic::segments(source),
        })
    }
}

impl Node for Segments {
    fn receive(&mut self, packet: Packet, turn: &mut Turn) -> Result<()> {
        self.join.offer(packet, turn.now_ns)
    }

    fn next_tick_ns(&self) -> Option<i64> {
        self.join.next_due_ns()
    }

    fn tick(&mut self, turn: &mut Turn) -> Result<()> {
        let Some(joined) = self.join.take_due(turn.now_ns).pop() else { return Ok(()) };
        let frame: Option<PerFrame<Image>> = joined.value(&self.frames)?;
        let Some((frame, bodies)) = frame.zip(joined.value(&self.bodies)?) else { return Ok(()) };
        match self.reader.see(&picture_in(&frame)?, &bodies.value)? {
            Some(features) => turn.publish(&self.output, &frame.with(features)),
            None => Ok(()),
        }
    }

    fn condition(&self) -> Condition {
        Condition::running_on(self.reader.device())
    }
}
