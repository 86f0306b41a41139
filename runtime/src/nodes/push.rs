//! A source whose frames come from a program that already owns the camera.

use std::borrow::Cow;

use anyhow::{Context, Result};
use attune_protocol::topic::{self, Topic};
use attune_protocol::{Footage, Image, NodeState, PixelFormat, Version};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::bus::Packet;
use crate::clock::{Clock, SECOND_NS};
use crate::config::LocalEndpoint;
use crate::media::{Calibration, FieldOfView, Framer, Rotation, View};
use crate::node::{BadInput, Condition, Node, Turn, Workshop};

const SILENCE_NS: i64 = 2 * SECOND_NS;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PushSettings {
    pub listen: Option<LocalEndpoint>,
    rotate: Rotation,
    mirror: bool,
    fov_deg: Option<FieldOfView>,
    calibration: Option<Calibration>,
}

#[derive(Deserialize)]
struct Pushed<'a> {
    #[serde(rename = "v")]
    _v: Version,
    /// On the wall clock. Without it, the frame counts as captured when it came.
    captured_ns: Option<i64>,
    width: u32,
    height: u32,
    format: PixelFormat,
    #[serde(borrow, with = "serde_bytes")]
    pixels: Cow<'a, [u8]>,
}

pub struct Push {
    clock: Clock,
    framer: Framer,
    output: Topic,
    silent_from_ns: Option<i64>,
    trouble: Option<String>,
}

impl Push {
    pub fn new(name: &str, settings: &PushSettings, workshop: &Workshop) -> Result<Self> {
        let PushSettings { rotate, mirror, fov_deg, calibration, .. } = *settings;
        Ok(Self {
            clock: workshop.live.as_ref().map_or_else(Clock::start, |live| live.clock),
            framer: Framer::new(name, View { rotate, mirror, fov_deg, calibration }),
            output: topic::frames(name),
            silent_from_ns: None,
            trouble: None,
        })
    }

    fn frame(&self, packet: &Packet, now_ns: i64) -> Result<Packet> {
        let Pushed { captured_ns, width, height, format, pixels, .. } = packet.decode()?;
        let captured_ns =
            captured_ns.map_or(now_ns, |wall_ns| wall_ns.saturating_sub(self.clock.wall_step_ns()));
        let is_plausible = now_ns.abs_diff(captured_ns) < SILENCE_NS.unsigned_abs();
        anyhow::ensure!(
            is_plausible,
            "`captured_ns` is not within 2 s of now, in nanoseconds since 1970"
        );
        let image = Image { width, height, format, pixels };
        self.framer.frame(&image, Footage::default(), captured_ns.min(now_ns))
    }
}

impl Node for Push {
    fn receive(&mut self, packet: Packet, turn: &mut Turn) -> Result<()> {
        let frame = self.frame(&packet, turn.now_ns);
        self.trouble =
            frame.as_ref().err().map(|error| format!("a pushed frame was dropped: {error}"));
        turn.published.extend(Some(frame.context(BadInput)?).filter(|_| turn.wants(&self.output)));
        self.framer.next_index += 1;
        self.silent_from_ns = Some(turn.now_ns + SILENCE_NS);
        Ok(())
    }

    fn next_tick_ns(&self) -> Option<i64> {
        self.silent_from_ns
    }

    fn tick(&mut self, _: &mut Turn) -> Result<()> {
        self.silent_from_ns = None;
        Ok(())
    }

    fn condition(&self) -> Condition {
        let state =
            if self.silent_from_ns.is_some() { NodeState::Running } else { NodeState::Waiting };
        Condition { state, trouble: self.trouble.clone(), device: None }
    }
}
