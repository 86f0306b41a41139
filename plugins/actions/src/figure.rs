//! A pose in the body's own terms, so that place, distance and a turning camera make no difference.

use glam::{Vec2, vec2};

use crate::skeleton::{ANKLES, ELBOWS, HEAD, HIPS, JOINTS, KNEES, Pose, SHOULDERS, WRISTS};

pub const ARMS: [usize; 4] = [ELBOWS[0], ELBOWS[1], WRISTS[0], WRISTS[1]];
pub const LEGS: [usize; 4] = [KNEES[0], KNEES[1], ANKLES[0], ANKLES[1]];

/// The left side of someone who stands at ease: x in half shoulder widths, y in torso lengths.
const AT_EASE: [([usize; 2], Vec2); 6] = [
    (SHOULDERS, vec2(1., 0.)),
    (ELBOWS, vec2(1.25, 0.52)),
    (WRISTS, vec2(1.3, 0.98)),
    (HIPS, vec2(0.55, 1.)),
    (KNEES, vec2(0.55, 1.7)),
    (ANKLES, vec2(0.55, 2.35)),
];
/// From this confidence on, a joint is taken to be just where it was seen.
const SURE: f32 = 0.5;
/// A wrist is a guess if its best confidence is this far below the other's: not at all, and wholly.
const DOUBTED: [f32; 2] = [0.02, 0.15];

/// Joints in torso lengths from between the shoulders, with y down.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Figure(pub [Vec2; JOINTS]);

impl Figure {
    /// A joint below the shoulders that cannot be seen is taken to be at ease.
    pub fn of(pose: &Pose, torso: f32) -> Self {
        let neck = pose.middle(SHOULDERS);
        let mut figure = Self(std::array::from_fn(|joint| (pose.at(joint) - neck) / torso));
        let at_ease = figure.at_ease();
        for joint in ELBOWS[0]..JOINTS {
            if joint >= HIPS[0] || figure.0[joint].y > 0. {
                let trust = (pose.joints[joint][2] / SURE).clamp(0., 1.);
                figure.0[joint] = at_ease.0[joint].lerp(figure.0[joint], trust);
            }
        }
        figure
    }

    /// All on one scale, so that a torso may shorten as it bends.
    pub fn all(poses: &[Pose]) -> Vec<Self> {
        let torso = median(poses.iter().map(torso_length).collect());
        let mut figures: Vec<_> = poses.iter().map(|pose| Self::of(pose, torso)).collect();
        if !shows_legs(poses) {
            calm_guessed_arm(poses, &mut figures);
        }
        figures
    }

    /// The same person, turned the same way, standing with their arms down.
    pub fn at_ease(&self) -> Self {
        let across = vec2(self.0[SHOULDERS[0]].x, 1.);
        let mut figure = *self;
        for ([left, right], place) in AT_EASE {
            (figure.0[left], figure.0[right]) = (place * across, place * across * vec2(-1., 1.));
        }
        figure
    }

    pub fn effort(&self) -> f32 {
        self.distance(&self.at_ease())
    }

    pub fn is_at_ease(&self) -> bool {
        self.effort() < 0.3
    }

    pub fn mirrored(&self) -> Self {
        let twin = |joint: usize| if joint == HEAD { HEAD } else { ((joint - 1) ^ 1) + 1 };
        Self(std::array::from_fn(|joint| self.0[twin(joint)] * vec2(-1., 1.)))
    }

    /// How far the joint is that differs most. Legs are far from the origin, so they count less.
    pub fn distance(&self, other: &Self) -> f32 {
        let weight = |joint| if joint >= KNEES[0] { 0.6 } else { 1. };
        (0..JOINTS)
            .map(|joint| self.0[joint].distance(other.0[joint]) * weight(joint))
            .fold(0., f32::max)
    }
}

pub fn shows_legs(poses: &[Pose]) -> bool {
    poses.iter().filter(|pose| LEGS.iter().all(|joint| pose.sees(*joint))).count() * 2 > poses.len()
}

/// When an idle hand hangs below the picture, the pose network makes it mimic the one that moves.
/// It is fairly sure of that, but never as sure as of the real one.
fn calm_guessed_arm(poses: &[Pose], figures: &mut [Figure]) {
    let best =
        WRISTS.map(|it| quantile(poses.iter().map(|pose| pose.joints[it][2]).collect(), 0.75));
    let side = usize::from(best[1] < best[0]);
    let (guessed, real) = (WRISTS[side], WRISTS[1 - side]);
    let is_low = median(figures.iter().map(|it| it.0[guessed].y).collect()) > 0.;
    // A hand that is merely blurred goes further than the one that is sure.
    if is_low && reach(figures, real) > (0.7 * reach(figures, guessed)).max(0.3) {
        let doubt = (best[1 - side] - best[side] - DOUBTED[0]) / (DOUBTED[1] - DOUBTED[0]);
        for figure in figures {
            let at_ease = figure.at_ease();
            for joint in [ELBOWS[side], guessed] {
                figure.0[joint] = figure.0[joint].lerp(at_ease.0[joint], doubt.clamp(0., 1.));
            }
        }
    }
}

/// How far a joint gets from where it starts.
pub fn reach(figures: &[Figure], joint: usize) -> f32 {
    figures.iter().map(|it| it.0[joint].distance(figures[0].0[joint])).fold(0., f32::max)
}

/// Judged from the shoulders and the head when the hips are out of view.
pub fn torso_length(pose: &Pose) -> f32 {
    let neck = pose.middle(SHOULDERS);
    let width = pose.at(SHOULDERS[0]).distance(pose.at(SHOULDERS[1]));
    let length = match HIPS.iter().any(|hip| pose.sees(*hip)) {
        true => neck.distance(pose.middle(HIPS)).max(width),
        false => (1.5 * width).max(2.2 * neck.distance(pose.at(HEAD))),
    };
    length.max(1e-4)
}

pub fn median(values: Vec<f32>) -> f32 {
    quantile(values, 0.5)
}

fn quantile(mut values: Vec<f32>, share: f32) -> f32 {
    values.sort_by(f32::total_cmp);
    values.get((values.len() as f32 * share) as usize).copied().unwrap_or_default()
}
