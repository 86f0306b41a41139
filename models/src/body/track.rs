//! One body from frame to frame.

use attune_protocol::{Body, TrackId};
use glam::Vec2;

use super::SAME_HEAD;
use super::skeleton::{LEAST_PRESENCE, Skeleton, neck};
use crate::camera::Step;
use crate::detector::logit;
use crate::geometry::{Rect, Region};
use crate::head::Head;
use crate::repose::Repose;
use crate::smoothing::{Cutoff, Smoothed};

const SMOOTHING: Cutoff = Cutoff { at_rest_hz: 0.3, per_speed_hz: 80.0 };
/// For a body with no face: the detector's log odds plus the landmark network's. Each alone is
/// fooled by furniture and lettering: the detector up to 0.90, and the network up to 0.99.
pub const EVIDENCE_TO_START: f32 = 6.5;
/// The same for a face that the mesh refused in a still picture, which gives no second chance.
pub const EVIDENCE_AT_ONE_GLANCE: f32 = 4.5;

pub struct Track {
    pub id: TrackId,
    pub body: Body,
    pub region: Region,
    pub head: Head,
    pub points: Smoothed,
    pub repose: Option<Repose<Skeleton>>,
}

impl Track {
    pub fn new(id: TrackId, skeleton: &Skeleton, picture_px: Vec2) -> Self {
        let body = skeleton.body(&skeleton.points, picture_px);
        let (head, points) =
            (Head::of_body(&body, picture_px), Smoothed::new(SMOOTHING, &skeleton.points));
        Self { id, body, region: skeleton.region, head, points, repose: None }
    }

    pub fn update(&mut self, skeleton: &Skeleton, picture_px: Vec2, step: Step) {
        let half_height_px = skeleton.region.side / 2.5;
        self.points.update(&skeleton.points, half_height_px, step);
        self.body = skeleton.body(self.points.points(), picture_px);
        (self.head, self.region) = (Head::of_body(&self.body, picture_px), skeleton.region);
    }

    pub fn is_seen(&self) -> bool {
        let seen = self.body.keypoints.values().filter(|[_, _, confidence]| *confidence > 0.5);
        self.body.score >= LEAST_PRESENCE && seen.count() >= 3
    }

    pub fn evidence_with(&self, detector_score: f32) -> f32 {
        logit(detector_score) + logit(self.body.score)
    }

    /// The part of the picture in which this person accounts for any change.
    pub fn reach(&self) -> Rect {
        let limbs = Rect::around(self.points.points().iter().map(|point| point.truncate()));
        limbs.union(self.head.bounds()).padded(0.75 * self.head.size)
    }

    /// Whether the two share a head or shoulders.
    pub fn is_same_person(&self, other: &Self) -> bool {
        let necks_apart_px = neck(self.points.points()).distance(neck(other.points.points()));
        self.head.distance(other.head) < SAME_HEAD
            || necks_apart_px < self.head.size.min(other.head.size)
    }
}
