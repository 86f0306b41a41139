//! Frames in; faces, their crops and their landmarks out.

use anyhow::Result;
use attune_models::{FaceSettings, FaceTracker, Library};
use attune_protocol::topic::{self, Topic};
use attune_protocol::{Image, PerFrame};

use super::picture_in;
use crate::bus::Packet;
use crate::node::{Condition, Node, Turn};

pub enum Framing {
    Scene,
    OneFace,
}

pub struct Faces {
    tracker: FaceTracker,
    framing: Framing,
    /// A frame whose result is out, and which is still to be searched for newcomers.
    unsearched: Option<Packet>,
    faces: Topic,
    crops: Topic,
    landmarks: Topic,
}

impl Faces {
    pub fn new(
        source: &str,
        library: &Library,
        settings: FaceSettings,
        framing: Framing,
    ) -> Result<Self> {
        Ok(Self {
            tracker: FaceTracker::new(library, settings)?,
            framing,
            unsearched: None,
            faces: topic::faces(source),
            crops: topic::crops(source),
            landmarks: topic::landmarks(source),
        })
    }
}

impl Node for Faces {
    fn receive(&mut self, packet: Packet, turn: &mut Turn) -> Result<()> {
        self.tick(turn)?;
        let frame: PerFrame<Image> = packet.decode()?;
        let picture = picture_in(&frame)?;
        let (faces, crops) = match self.framing {
            Framing::Scene => {
                let faces = self.tracker.track(&picture)?;
                (
                    faces,
                    turn.wants(&self.crops)
                        .then(|| self.tracker.crops(&picture.value))
                        .transpose()?,
                )
            }
            Framing::OneFace => {
                let (faces, crops) = self.tracker.whole_picture(&picture)?;
                (faces, Some(crops))
            }
        };
        turn.publish(&self.faces, &frame.with(faces))?;
        if let Some(crops) = crops {
            turn.publish(&self.crops, &frame.with(crops))?;
        }
        if turn.wants(&self.landmarks) {
            turn.publish(&self.landmarks, &frame.with(self.tracker.landmarks()))?;
        }
        self.unsearched = self.tracker.has_put_off_a_search().then(|| packet.clone());
        Ok(())
    }

    fn next_tick_ns(&self) -> Option<i64> {
        self.unsearched.as_ref().map(|_| i64::MIN)
    }

    fn tick(&mut self, _: &mut Turn) -> Result<()> {
        let Some(packet) = self.unsearched.take() else { return Ok(()) };
        Ok(self.tracker.look_around(&picture_in(&packet.decode()?)?.value)?)
    }

    fn condition(&self) -> Condition {
        Condition::running_on(self.tracker.device())
    }
}
