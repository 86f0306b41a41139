//! One person's joints over time.

use attune_sdk::protocol::{Body, FrameInfo, Joint};
use glam::Vec2;
use serde::{Deserialize, Serialize};

pub const JOINTS: usize = 13;

/// Indices into [`Pose::joints`]. Each pair is the person's own left, then right.
pub const HEAD: usize = 0;
pub const SHOULDERS: [usize; 2] = [1, 2];
pub const ELBOWS: [usize; 2] = [3, 4];
pub const WRISTS: [usize; 2] = [5, 6];
pub const HIPS: [usize; 2] = [7, 8];
pub const KNEES: [usize; 2] = [9, 10];
pub const ANKLES: [usize; 2] = [11, 12];

/// Below this confidence a joint's place is a guess.
const SEEN: f32 = 0.3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pose {
    /// From any origin.
    pub time_s: f32,
    /// `[x, y, confidence]`, with y down. The origin and the unit are arbitrary, but the unit is
    /// the same on both axes. A joint that is out of view keeps an estimated place.
    pub joints: [[f32; 3]; JOINTS],
}

impl Pose {
    pub fn of(body: &Body, frame: FrameInfo, time_s: f32) -> Self {
        let aspect = frame.width as f32 / frame.height.max(1) as f32;
        let from_shoulders = body.keypoints.values().skip(Joint::LeftShoulder as usize);
        let keypoints = [&body.keypoints[Joint::Nose]].into_iter().chain(from_shoulders);
        let mut joints = [[0.; 3]; JOINTS];
        for (joint, [x, y, confidence]) in joints.iter_mut().zip(keypoints) {
            *joint = [x * aspect, *y, *confidence];
        }
        Self { time_s, joints }
    }

    pub fn at(&self, joint: usize) -> Vec2 {
        Vec2::from_slice(&self.joints[joint])
    }

    pub fn sees(&self, joint: usize) -> bool {
        self.joints[joint][2] >= SEEN
    }

    /// Some tools write a frame with nobody in it as zeros.
    pub fn shows_somebody(&self) -> bool {
        (0..JOINTS).any(|joint| self.sees(joint))
    }

    pub fn middle(&self, [left, right]: [usize; 2]) -> Vec2 {
        self.at(left).midpoint(self.at(right))
    }

    fn towards(&self, next: &Self, time_s: f32) -> Self {
        let share = ((time_s - self.time_s) / (next.time_s - self.time_s).max(1e-6)).clamp(0., 1.);
        let mut joints = self.joints;
        for (value, next) in joints.as_flattened_mut().iter_mut().zip(next.joints.as_flattened()) {
            *value += (next - *value) * share;
        }
        Self { time_s, joints }
    }
}

/// Poses in order of time, at any rate.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sequence(pub Vec<Pose>);

impl Sequence {
    pub fn shows_somebody(&self) -> bool {
        self.0.iter().any(Pose::shows_somebody)
    }

    pub fn duration_s(&self) -> f32 {
        self.0.first().zip(self.0.last()).map_or(0., |(first, last)| last.time_s - first.time_s)
    }

    /// `count` poses, evenly spaced in time from the first to the last. None if there are none.
    pub fn resampled(&self, count: usize) -> Vec<Pose> {
        let Some(first) = self.0.first() else { return Vec::new() };
        let step_s = self.duration_s() / (count.max(2) - 1) as f32;
        (0..count).filter_map(|step| self.at(first.time_s + step as f32 * step_s)).collect()
    }

    /// The part that lies within these times, cut exactly there.
    pub fn between(&self, from_s: f32, to_s: f32) -> Self {
        let Some((first, last)) = self.0.first().zip(self.0.last()) else { return Self::default() };
        let (from_s, to_s) = (from_s.max(first.time_s), to_s.min(last.time_s));
        let inside =
            self.0.iter().copied().filter(|pose| from_s < pose.time_s && pose.time_s < to_s);
        Self(self.at(from_s).into_iter().chain(inside).chain(self.at(to_s)).collect())
    }

    fn at(&self, time_s: f32) -> Option<Pose> {
        let last = self.0.len().checked_sub(1)?;
        let next = self.0.partition_point(|pose| pose.time_s < time_s).min(last);
        Some(self.0[next.saturating_sub(1)].towards(&self.0[next], time_s))
    }
}
