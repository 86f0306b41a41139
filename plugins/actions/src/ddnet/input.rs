//! DD-Net's three views of a performance: joint distances, slow motion and fast motion.

use std::array;

use fastrand::Rng;
use glam::{Mat2, Vec2};

use crate::neural::Signal;
use crate::skeleton::{ANKLES, HIPS, JOINTS, KNEES, Pose, SHOULDERS, Sequence};

pub const FRAMES: usize = 32;
pub const DISTANCES: usize = JOINTS * (JOINTS - 1) / 2;
pub const COORDINATES: usize = 2 * JOINTS;
/// In torso lengths. A joint that is further from the body is a fault of the pose network.
const REACH: f32 = 8.0;

/// Poses that are evenly spaced in time, in torso lengths from the middle of the shoulders. So
/// position, distance, frame rate and a turning camera leave no trace.
#[derive(Clone)]
pub struct Movement([[Vec2; JOINTS]; FRAMES]);

impl Movement {
    pub fn of(skeleton: &Sequence) -> Self {
        let poses = skeleton.resampled(FRAMES);
        let size = |pose: &Pose| {
            // Someone who bows shows a short torso, and someone side-on narrow shoulders.
            let shoulders = pose.at(SHOULDERS[0]).distance(pose.at(SHOULDERS[1]));
            pose.middle(SHOULDERS).distance(pose.middle(HIPS)).max(shoulders)
        };
        let unit = poses.iter().map(size).sum::<f32>() / FRAMES as f32;
        let mut movement = Self([[Vec2::ZERO; JOINTS]; FRAMES]);
        for (joints, pose) in movement.0.iter_mut().zip(&poses) {
            let place = |joint| (pose.at(joint) - pose.middle(SHOULDERS)) / unit;
            *joints = array::from_fn(|joint| match place(joint) {
                place if place.is_finite() => place.clamp(Vec2::splat(-REACH), Vec2::splat(REACH)),
                _ => Vec2::ZERO,
            });
        }
        let shows_legs = |pose: &&Pose| KNEES.iter().any(|&knee| pose.sees(knee));
        if poses.iter().filter(shows_legs).count() < FRAMES / 2 {
            movement.straighten_legs();
        }
        movement
    }

    /// As someone else might do it: cut a little differently, leaning, and of another build.
    pub fn varied(&self, random: &mut Rng) -> Self {
        let mut within = |reach: f32| (2.0 * random.f32() - 1.0) * reach;
        let (start, end) = (within(0.15).abs(), 1.0 - within(0.15).abs());
        let stretch = Vec2::new(1.0 + within(0.25), 1.0 + within(0.12));
        let build = Mat2::from_scale_angle(stretch, within(0.15));
        let offsets: [Vec2; JOINTS] = array::from_fn(|_| Vec2::new(within(0.08), within(0.08)));
        let last = (FRAMES - 1) as f32;
        let mut varied = Self(array::from_fn(|frame| {
            let at = start * last + (end - start) * frame as f32;
            let before = (at as usize).min(FRAMES - 2);
            let [from, to] = [&self.0[before], &self.0[before + 1]];
            array::from_fn(|j| build * from[j].lerp(to[j], at - before as f32) + offsets[j])
        }));
        if random.f32() < 0.15 {
            varied.straighten_legs();
        }
        varied
    }

    /// Legs that are out of view are taken to stand, whatever the pose network guessed.
    fn straighten_legs(&mut self) {
        for joints in &mut self.0 {
            for side in 0..2 {
                joints[KNEES[side]] = joints[HIPS[side]] + 0.75 * Vec2::Y;
                joints[ANKLES[side]] = joints[HIPS[side]] + 1.5 * Vec2::Y;
            }
        }
    }
}

pub fn views(batch: &[Movement]) -> [Signal; 3] {
    let mut distances = Signal::zeros(batch.len(), FRAMES, DISTANCES);
    let poses = batch.iter().flat_map(|movement| &movement.0);
    for (row, joints) in distances.rows_mut().zip(poses) {
        let pairs = (0..JOINTS).flat_map(|a| (0..a).map(move |b| joints[a].distance(joints[b])));
        row.iter_mut().zip(pairs).for_each(|(slot, distance)| *slot = distance);
    }
    [distances, motion(batch, 1), motion(batch, 2)]
}

/// How each joint moves from every `stride`th pose to the next. The last such pose stays put.
fn motion(batch: &[Movement], stride: usize) -> Signal {
    let mut motion = Signal::zeros(batch.len(), FRAMES / stride, COORDINATES);
    let steps = batch.iter().flat_map(|Movement(poses)| {
        let step = move |at: usize| (&poses[at], poses.get(at + stride).unwrap_or(&poses[at]));
        (0..FRAMES).step_by(stride).map(step)
    });
    for (row, (from, to)) in motion.rows_mut().zip(steps) {
        for (joint, slot) in row.chunks_exact_mut(2).enumerate() {
            (to[joint] - from[joint]).write_to_slice(slot);
        }
    }
    motion
}
