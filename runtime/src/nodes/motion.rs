//! Frames in; total motion and key frames out.

use anyhow::Result;
use attune_models::{KeyFrames, MotionSettings};
use attune_protocol::topic::{self, Topic};
use attune_protocol::{Image, PerFrame};

use super::picture_in;
use crate::bus::Packet;
use crate::node::{Node, Turn};

pub struct Motion {
    key_frames: KeyFrames,
    output: Topic,
}

impl Motion {
    pub fn new(source: &str, settings: &MotionSettings) -> Result<Self> {
        Ok(Self { key_frames: KeyFrames::new(settings)?, output: topic::motion(source) })
    }
}

impl Node for Motion {
    fn receive(&mut self, packet: Packet, turn: &mut Turn) -> Result<()> {
        let frame: PerFrame<Image> = packet.decode()?;
        turn.publish(&self.output, &frame.with(self.key_frames.see(&picture_in(&frame)?)?))
    }
}
