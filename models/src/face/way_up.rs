//! Finds which way up a camera is being held, from the faces that it sees.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_2};

use glam::Vec2;

use super::DETECTOR;
use super::mesh::{Mesh, MeshNetwork};
use super::search::framing;
use crate::detector::Detector;
use crate::geometry::{Rect, Region};
use crate::smoothing::seconds_between;
use crate::{Device, Library, Picture, Result};

/// The detector's score for a face that is surely upright, and for one that is worth turning to.
/// It takes some faces that are upside down for upright ones, but with less conviction.
const SURE: f32 = 0.8;
const LIKELY: f32 = 0.65;
const LEAST_LEAD: f32 = 0.1;
const LEAST_PRESENCE: f32 = 0.9;
const LOOK_INTERVAL_S: f32 = 0.3;
/// After a face has been seen the right way up, nothing needs looking at for this long.
const CONTENT_S: f32 = 0.9;

pub struct WayUp {
    detector: Detector,
    mesh: MeshNetwork,
    /// The time of the last look, and how long it lasts.
    last_look: Option<(i64, f32)>,
    is_proven: bool,
}

impl WayUp {
    pub const MODELS: [&str; 2] = ["face-detector", "face-mesh"];

    pub fn new(library: &Library) -> Result<Self> {
        Ok(Self {
            detector: Detector::new(library, Device::Cpu, DETECTOR)?,
            mesh: MeshNetwork::new(library, Device::Cpu)?,
            last_look: None,
            is_proven: false,
        })
    }

    /// The next picture has nothing to do with the last.
    pub fn forget(&mut self) {
        (self.last_look, self.is_proven) = (None, false);
    }

    /// The clockwise quarter turns that make `picture` upright: `current`, unless a face says otherwise.
    pub fn quarter_turns(&mut self, picture: &Picture, current: u8, now_ns: i64) -> Result<u8> {
        if self.last_look.is_some_and(|(ns, lasts_s)| seconds_between(ns, now_ns) < lasts_s) {
            return Ok(current);
        }
        let own = self.uprightness(picture, current)?;
        let mut best = (current, own);
        if own < SURE || !self.is_proven {
            for turns in (1..4).map(|more| (current + more) % 4) {
                let score = self.uprightness(picture, turns)?;
                if score >= LIKELY.max(own + LEAST_LEAD).max(best.1) {
                    best = (turns, score);
                }
            }
        }
        self.is_proven = best.1 >= LIKELY;
        self.last_look = Some((now_ns, if self.is_proven { CONTENT_S } else { LOOK_INTERVAL_S }));
        Ok(best.0)
    }

    /// The detector's score for the best face that the mesh finds upright after these turns.
    fn uprightness(&mut self, picture: &Picture, quarter_turns: u8) -> Result<f32> {
        let right = Vec2::from_angle(-FRAC_PI_2 * f32::from(quarter_turns)).round();
        let view = Region { right, ..Region::covering(Rect::of_size(picture.size())) };
        for detection in self.detector.detect(picture, view, &[])?.into_iter().take(2) {
            let reading = self.mesh.read(picture, framing(detection))?;
            let is_level = Mesh(&reading.points).region().right.dot(right) > FRAC_1_SQRT_2;
            if reading.presence >= LEAST_PRESENCE && is_level {
                return Ok(detection.score);
            }
        }
        Ok(0.0)
    }
}
