//! Pixels cross between hosts as JPEG: a raw 640x480 camera alone would take 221 Mbit/s.
//!
//! The two ends are ordinary nodes, so they are supervised, work only on demand, and keep their
//! milliseconds off the thread that routes everyone's messages.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use attune_models::Picture;
use attune_protocol::topic::{self, Topic};
use attune_protocol::{Crops, Image, PerFrame, PixelFormat};
use opencv::core::Vector;
use opencv::imgcodecs::{IMWRITE_JPEG_QUALITY, imencode};

use crate::bus::{Packet, Ports, Role};
use crate::node::{BadInput, Blueprint, Node, Turn};

#[derive(Clone, Copy)]
pub enum Direction {
    Encode { quality: u8 },
    Decode,
}

#[derive(Clone)]
struct Codec {
    direction: Direction,
    is_for_crops: bool,
    output: Topic,
}

/// `None` for a topic that holds no pictures.
pub fn blueprint(raw: &Topic, direction: Direction) -> Option<Blueprint> {
    let (family @ ("frames" | "crops"), source) = raw.name.split_once('/')? else { return None };
    let jpeg = topic::jpeg(&raw.name);
    let (kind, role, input, output) = match direction {
        Direction::Encode { .. } => ("encoder", Role::Encoder, raw.clone(), jpeg),
        Direction::Decode => ("decoder", Role::Decoder, jpeg, raw.clone()),
    };
    let codec = Codec { direction, is_for_crops: family == "crops", output: output.clone() };
    Some(Blueprint {
        name: format!("{source}.{family}.{kind}"),
        kind,
        ports: Ports { inputs: vec![input.name], outputs: vec![output], role },
        models: Vec::new(),
        blocks_for: Duration::ZERO,
        build: Arc::new(move |_| Ok(Box::new(codec.clone()))),
    })
}

impl Codec {
    fn convert(&self, image: &Image) -> Result<Image<'static>> {
        let picture = Picture::new(image)?;
        let (format, pixels) = match self.direction {
            Direction::Encode { quality } => {
                let (mut jpeg, options) =
                    (Vector::new(), Vector::from_slice(&[IMWRITE_JPEG_QUALITY, quality.into()]));
                ensure!(
                    imencode(".jpg", picture.mat(), &mut jpeg, &options)?,
                    "cannot encode JPEG"
                );
                (PixelFormat::Jpeg, jpeg.into())
            }
            Direction::Decode => (PixelFormat::Bgr, picture.image()?.pixels.into_owned()),
        };
        Ok(Image { width: image.width, height: image.height, format, pixels: pixels.into() })
    }
}

impl Node for Codec {
    fn receive(&mut self, packet: Packet, turn: &mut Turn) -> Result<()> {
        if self.is_for_crops {
            let mut crops: PerFrame<Crops> = packet.decode()?;
            for crop in &mut crops.value {
                crop.value.image = self.convert(&crop.value.image).context(BadInput)?;
            }
            return turn.publish(&self.output, &crops);
        }
        let frame: PerFrame<Image> = packet.decode()?;
        turn.publish(&self.output, &frame.with(self.convert(&frame.value).context(BadInput)?))
    }
}
