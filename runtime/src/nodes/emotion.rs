//! Face crops in, emotions out.

use anyhow::Result;
use attune_models::{EmotionReader, EmotionSettings, Library};
use attune_protocol::topic::{self, Topic};
use attune_protocol::{Crops, PerFrame};

use crate::bus::Packet;
use crate::node::{Condition, Node, Turn};

pub struct Emotion {
    reader: EmotionReader,
    output: Topic,
}

impl Emotion {
    pub fn new(source: &str, library: &Library, settings: EmotionSettings) -> Result<Self> {
        Ok(Self { reader: EmotionReader::new(library, settings)?, output: topic::emotions(source) })
    }
}

impl Node for Emotion {
    fn receive(&mut self, packet: Packet, turn: &mut Turn) -> Result<()> {
        let crops: PerFrame<Crops> = packet.decode()?;
        turn.publish(&self.output, &crops.with(self.reader.read(&crops)?))
    }

    fn condition(&self) -> Condition {
        Condition::running_on(self.reader.device())
    }
}
