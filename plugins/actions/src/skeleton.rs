//! One person's joints over time.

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
    pub fn at(&self, joint: usize) -> Vec2 {
        Vec2::from_slice(&self.joints[joint])
    }

    pub fn sees(&self, joint: usize) -> bool {
        self.joints[joint][2] >= SEEN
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
    pub fn duration_s(&self) -> f32 {
        self.0.first().zip(self.0.last()).map_or(0., |(first, last)| last.time_s - first.time_s)
    }

    /// `count` poses, evenly spaced in time from the first to the last. None if there are none.
    pub fn resampled(&self, count: usize) -> Vec<Pose> {
        let Some(first) = self.0.first() else { return Vec::new() };
        let step_s = self.duration_s() / (count.max(2) - 1) as f32;
        (0..count)
            .map(|step| {
                let time_s = first.time_s + step as f32 * step_s;
                let next =
                    self.0.partition_point(|pose| pose.time_s < time_s).min(self.0.len() - 1);
                self.0[next.saturating_sub(1)].towards(&self.0[next], time_s)
            })
            .collect()
    }
}
