//! One face from frame to frame.

use attune_protocol::{Face, SeenFace, TrackId};
use glam::Vec2;

use super::cover::{Cover, CoverNetwork};
use super::mesh::{Mesh, ROOM, Reading};
use super::movement::Movement;
use crate::camera::Step;
use crate::geometry::{Rect, Region};
use crate::repose::Repose;
use crate::smoothing::{Cutoff, Smoothed};
use crate::{Picture, Result};

const SMOOTHING: Cutoff = Cutoff { at_rest_hz: 0.5, per_speed_hz: 30.0 };
/// A hand takes longer than this to cover a face.
const COVER_EVERY_S: f32 = 0.12;
const LOST_FOR_S: f32 = 1.5;

pub struct Track {
    pub id: TrackId,
    presence: f32,
    pub region: Region,
    /// Against the background, in pixels a second.
    velocity: Vec2,
    points: Smoothed,
    pub repose: Option<Repose<Reading>>,
    pub cover: Cover,
    until_cover_s: f32,
    movement: Movement,
}

impl Track {
    pub fn new(id: TrackId, reading: &Reading) -> Self {
        Self {
            id,
            presence: reading.presence,
            region: Mesh(&reading.points).region(),
            velocity: Vec2::ZERO,
            points: Smoothed::new(SMOOTHING, &reading.points),
            repose: None,
            cover: Cover::default(),
            until_cover_s: 0.0,
            movement: Movement::default(),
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

    /// Notes what hides the face in `picture`, and how it has moved.
    pub fn study(
        &mut self,
        picture: &Picture,
        network: &mut CoverNetwork,
        elapsed_s: f32,
    ) -> Result<()> {
        self.until_cover_s -= elapsed_s;
        if self.until_cover_s <= 0.0 {
            (self.cover, self.until_cover_s) = (network.read(picture, self.mesh())?, COVER_EVERY_S);
        }
        let mouth_in_view = Rect::of_size(picture.size()).contains(self.mesh().mouth());
        self.movement.follow(self.mesh().posture(mouth_in_view && !self.cover.mouth), elapsed_s);
        Ok(())
    }

    pub fn seen(&self, picture_px: Vec2) -> SeenFace {
        let mesh = self.mesh();
        SeenFace {
            face: Face {
                bounds: mesh.bounds().to_box(picture_px),
                score: self.presence,
                head: Some(mesh.head_pose()),
                emotion: None,
            },
            size: mesh.fer_square().side / picture_px.x,
            speaking: self.movement.speaking,
            gesture: self.movement.gesture.clone(),
        }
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
