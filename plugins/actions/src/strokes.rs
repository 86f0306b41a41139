//! What an arm does, whoever does it. A network that was trained on invented gestures describes
//! each arm's movement so that style hardly shows: its size, place and tempo, and the way up to it.

use std::sync::LazyLock;

use fastrand::Rng;
use glam::{Vec2, vec2};

use crate::features::unit;
use crate::figure::{Figure, reach};
use crate::neural::{Chain, Shape, Signal};
use crate::skeleton::{ANKLES, ELBOWS, HEAD, KNEES, SHOULDERS, Sequence, WRISTS};

pub const STEPS: usize = 32;
pub const FEATURES: usize = 96;
/// The place, step and heading of the elbow and of the wrist.
const CHANNELS: usize = 12;
const LAYERS: [Shape; 5] = [
    Shape::new(3, 48, 2, 0.),
    Shape::new(3, 48, 1, 0.),
    Shape::new(3, 48, 2, 0.),
    Shape::new(3, FEATURES, 1, 0.),
    Shape::new(3, FEATURES, STEPS / 4, 0.),
];
/// Little-endian `f32`, in the order of [`Chain::numbers`]. Written by the example `train_strokes`.
const WEIGHTS: &[u8] = include_bytes!("../weights/strokes.bin");
/// In torso lengths. The direction of a shorter step is mostly noise.
const JITTER: f32 = 0.03;
/// In torso lengths. A wrist that is further from its shoulder is a fault of the pose network.
const REACH: f32 = 3.;

static NETWORK: LazyLock<Chain> = LazyLock::new(|| {
    let mut network = untrained(&mut Rng::with_seed(0));
    let weights = network.numbers().zip(WEIGHTS.as_chunks().0);
    weights.for_each(|(number, bytes)| *number = f32::from_le_bytes(*bytes));
    network
});

/// The elbow and the wrist at even times, in torso lengths from the shoulder: x outwards, y down.
pub type Arm = [[Vec2; 2]; STEPS];

pub fn untrained(random: &mut Rng) -> Chain {
    Chain::new(CHANNELS, &LAYERS, random)
}

pub fn input(arms: &[Arm]) -> Signal {
    let mut signal = Signal::zeros(arms.len(), STEPS, CHANNELS);
    let moments = arms.iter().flat_map(|arm| arm.iter().zip([&arm[0]].into_iter().chain(arm)));
    for (row, (now, before)) in signal.rows_mut().zip(moments) {
        let joints = [0, 1].map(|joint| {
            let step = now[joint] - before[joint];
            [now[joint], step * 8., step / (step.length() + JITTER)].map(Into::<[f32; 2]>::into)
        });
        row.copy_from_slice(joints.as_flattened().as_flattened());
    }
    signal
}

/// The left arm's features and then the right's, each as long as that arm's share in the movement.
pub struct Strokes(pub Vec<f32>);

impl Strokes {
    pub fn of(sequence: &Sequence) -> Self {
        let figures = Figure::all(&sequence.resampled(STEPS));
        let arms = [0, 1].map(|side| {
            let outwards = vec2([1., -1.][side], 1.);
            std::array::from_fn(|step| {
                let Figure(at) = figures.get(step).copied().unwrap_or_default();
                let from_shoulder = |pair: [usize; 2]| at[pair[side]] - at[SHOULDERS[side]];
                [ELBOWS, WRISTS]
                    .map(|pair| (from_shoulder(pair) * outwards).clamp_length_max(REACH))
            })
        });
        let ends = [&WRISTS[..], &KNEES, &ANKLES, &[HEAD]].concat();
        let shares = unit(&ends.iter().map(|joint| reach(&figures, *joint)).collect::<Vec<_>>());
        let mut features = NETWORK.infer(input(&arms));
        let by_share = features.rows_mut().zip(shares).flat_map(|(features, share)| {
            unit(features).into_iter().map(move |feature| feature * share)
        });
        Self(by_share.collect())
    }

    /// Of the whole movement, from 0 to 1.
    pub fn arms_share(&self) -> f32 {
        self.0.iter().map(|feature| feature * feature).sum()
    }

    pub fn mirrored(&self) -> Self {
        let (left, right) = self.0.split_at(FEATURES);
        Self([right, left].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::features::squared_distance;
    use crate::icarl::tests::performance;

    #[test]
    fn the_weights_fill_the_layers_exactly() {
        assert_eq!(untrained(&mut Rng::with_seed(0)).numbers().count() * 4, WEIGHTS.len());
    }

    #[test]
    fn mirroring_the_strokes_equals_mirroring_the_person() {
        let random = &mut Rng::with_seed(2);
        for kind in 0..8 {
            let mut skeleton = performance(kind, random).skeleton;
            let strokes = Strokes::of(&skeleton);
            for pose in &mut skeleton.0 {
                pose.joints[HEAD + 1..].chunks_mut(2).for_each(<[_]>::reverse);
                pose.joints.iter_mut().for_each(|joint| joint[0] *= -1.);
            }
            assert!(squared_distance(&strokes.mirrored().0, &Strokes::of(&skeleton).0) < 1e-6);
        }
    }
}
