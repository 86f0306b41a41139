//! One face from frame to frame.

use attune_protocol::TrackId;
use glam::Vec2;

use super::mesh::{Mesh, ROOM, Reading};
use crate::camera::Step;
use crate::geometry::Region;
use crate::smoothing::{Cutoff, Smoothed};

const SMOOTHING: Cutoff = Cutoff { at_rest_hz: 0.5, per_speed_hz: 30.0 };
const LOST_FOR_S: f32 = 1.5;

pub struct Track {
    pub id: TrackId,
    pub presence: f32,
    pub region: Region,
    /// Against the background, in pixels a second.
    velocity: Vec2,
    points: Smoothed,
}

impl Track {
    pub fn new(id: TrackId, reading: &Reading) -> Self {
        Self {
            id,
            presence: reading.presence,
            region: Mesh(&reading.points).region(),
            velocity: Vec2::ZERO,
            points: Smoothed::new(SMOOTHING, &reading.points),
        }
    }

    pub fn mesh(&self) -> Mesh<'_> {
        Mesh(self.points.points())
    }

    /// Where the face is after `step` if it keeps going. It may have stopped, so the region never
    /// runs so far ahead that it would miss it.
    pub fn expected(&self, step: Step) -> Region {
        let ahead = (self.velocity * step.elapsed_s).clamp_length_max(0.2 * self.region.side);
        Region { centre: self.region.centre + step.shift_px + ahead, ..self.region }
    }

    pub fn update(&mut self, reading: &Reading, step: Step) {
        let region = Mesh(&reading.points).region();
        let moved = region.centre - self.region.centre - step.shift_px;
        self.velocity = self.velocity.midpoint(moved / step.elapsed_s.max(1e-3));
        self.points.update(&reading.points, region.side / ROOM, step);
        (self.presence, self.region) = (reading.presence, region);
    }
}

/// Where a face was when its mesh failed.
pub struct Lost {
    pub region: Region,
    for_s: f32,
    until_look_s: f32,
}

impl Lost {
    pub fn new(region: Region) -> Self {
        Self { region, for_s: 0.0, until_look_s: 0.0 }
    }

    /// Whether it is still worth remembering.
    pub fn pass_time(&mut self, step: Step) -> bool {
        self.region.centre += step.shift_px;
        self.for_s += step.elapsed_s;
        self.until_look_s -= step.elapsed_s;
        self.for_s < LOST_FOR_S
    }

    /// Its place, if another look is due. Looks grow rarer.
    pub fn take_look(&mut self) -> Option<Region> {
        (self.until_look_s <= 0.0).then(|| {
            self.until_look_s = 0.1 + 0.3 * self.for_s;
            self.region
        })
    }
}
