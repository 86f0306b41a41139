//! What is remembered of one person from frame to frame.

use glam::Vec2;

use super::demeanour::Demeanour;
use super::sighting::{Sighting, TrackKey};
use crate::geometry::Rect;
use crate::head::Head;
use crate::smoothing::follow_share;

/// A one-second occlusion, and the time that it takes to be found again.
const MISSED_UNTIL_GONE_S: f32 = 1.8;
/// How long someone is kept while nothing could have seen them: the camera was turned away or
/// stalled, or their perceiver was down.
const UNSEEN_UNTIL_GONE_S: f32 = 6.0;
/// One frame proves no longer an absence than this.
const LONGEST_FRAME_S: f32 = 0.5;
/// How far from where they were expected someone may turn up, in face sizes, and how that grows.
const REACH: f32 = 1.5;
const REACH_PER_S: f32 = 2.5;

pub struct Member {
    /// Given when they arrive.
    pub id: Option<String>,
    pub face: Option<TrackKey>,
    pub body: Option<TrackKey>,
    pub demeanour: Demeanour,
    /// At the last sighting, in picture widths.
    head: Head,
    /// How far the background has slid since then.
    camera_shift: Vec2,
    /// Against the background.
    velocity: Vec2,
    pub known_s: f32,
    unseen_s: f32,
    missed_s: f32,
}

/// Which perceivers reported on this frame.
#[derive(Clone, Copy)]
pub struct Watching {
    pub faces: bool,
    pub bodies: bool,
}

impl Member {
    pub fn new(head: Head) -> Self {
        Self {
            id: None,
            face: None,
            body: None,
            demeanour: Demeanour::default(),
            head,
            camera_shift: Vec2::ZERO,
            velocity: Vec2::ZERO,
            known_s: 0.0,
            unseen_s: 0.0,
            missed_s: 0.0,
        }
    }

    pub fn pass_time(&mut self, elapsed_s: f32, camera_shift: Vec2) {
        self.known_s += elapsed_s;
        self.unseen_s += elapsed_s;
        self.camera_shift += camera_shift;
    }

    /// How unlikely it is that `sighting` is this person. Any shared track beats any guess by
    /// place, and a face track beats a body track, which can slip from one person to another.
    pub fn mismatch(&self, sighting: &Sighting) -> Option<f32> {
        let distance = self.distance(sighting.head);
        let mismatch = if sighting.face.as_ref().is_some_and(|face| Some(face.key) == self.face) {
            Some(-2.0)
        } else if sighting.body.as_ref().is_some_and(|body| Some(body.key) == self.body) {
            Some(-1.0)
        } else {
            let reach = REACH + REACH_PER_S * self.unseen_s.min(MISSED_UNTIL_GONE_S);
            let alike = (self.head.size / sighting.head.size).ln().abs() < 0.8;
            (alike && distance < reach).then_some(distance)
        };
        // Someone who has not arrived yet may still turn out to be someone who has.
        mismatch.map(|mismatch| if self.id.is_some() { mismatch } else { f32::MAX })
    }

    /// From the nearest place where they may be: they stopped, or they walked on. Or the camera
    /// never turned, and what slid was something large that passed in front of it.
    fn distance(&self, head: Head) -> f32 {
        let stopped = self.head.shifted(self.camera_shift);
        let walk = self.velocity * self.unseen_s.min(MISSED_UNTIL_GONE_S);
        let walked =
            (head.centre - stopped.centre).dot(walk) / walk.length_squared().max(f32::MIN_POSITIVE);
        let on_the_way = stopped.shifted(walk * walked.clamp(0.0, 1.0));
        on_the_way.distance(head).min(self.head.distance(head) + REACH * 0.75)
    }

    pub fn seen(&mut self, sighting: &Sighting, picture: Vec2) {
        let head =
            Head { centre: Rect::of_size(picture).nearest(sighting.head.centre), ..sighting.head };
        if self.unseen_s > 0.0 {
            let velocity = (head.centre - self.head.centre - self.camera_shift) / self.unseen_s;
            self.velocity = self.velocity.lerp(velocity, follow_share(1.0, self.unseen_s));
        }
        self.face = sighting.face.as_ref().map(|face| face.key);
        self.body = sighting.body.as_ref().map(|body| body.key);
        (self.head, self.camera_shift, self.unseen_s, self.missed_s) = (head, Vec2::ZERO, 0.0, 0.0);
    }

    pub fn not_seen(&mut self, elapsed_s: f32, watching: Watching, picture: Vec2) {
        let in_view = Rect::of_size(picture)
            .padded(0.5 * self.head.size)
            .contains(self.head.centre + self.camera_shift);
        let watched =
            (watching.faces && self.face.is_some()) || (watching.bodies && self.body.is_some());
        if in_view && watched {
            self.missed_s += elapsed_s.min(LONGEST_FRAME_S);
        }
    }

    pub fn is_gone(&self) -> bool {
        let patience_s = if self.id.is_some() { MISSED_UNTIL_GONE_S } else { 0.0 };
        self.missed_s > patience_s || self.unseen_s > UNSEEN_UNTIL_GONE_S
    }
}
