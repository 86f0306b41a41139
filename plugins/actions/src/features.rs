//! Fixed descriptions of a movement. None depends on how long it took.

use std::f32::consts::FRAC_PI_4;

use glam::Vec2;

use crate::figure::{ARMS, Figure};
use crate::skeleton::{HIPS, JOINTS, Sequence};
use crate::strokes::Strokes;

const STEPS: usize = 25;
pub const BLOCKS: usize = 12;
/// In torso lengths. Joints this close together have no distance or direction to speak of.
const TOUCHING: f32 = 0.1;

pub fn figures(sequence: &Sequence) -> Vec<Figure> {
    Figure::all(&sequence.resampled(STEPS))
}

/// How much each block counts. Posture says most in a wide set of actions, but it also differs most
/// between people, whom the shape of a movement carries across, and its strokes best of all.
pub const BLOCK_WEIGHTS: [f32; BLOCKS] = [2., 2., 2., 2., 2., 1., 1., 1., 1., 1., 1., 6.];

/// Each block is scaled so that two unrelated movements are about 1 apart. The divisors are the
/// median mean squared differences between JHMDB training clips. Strokes keep their own scale.
pub fn blocks(figures: &[Figure], strokes: Strokes) -> [Vec<f32>; BLOCKS] {
    let distances = Signals::of(figures, |figure| links(figure).map(Vec2::length).collect());
    let nearness = Signals::of(figures, |figure| {
        links(figure).map(|link| (link.length() + TOUCHING).ln()).collect()
    });
    let directions = Signals::of(figures, |figure| {
        links(figure).flat_map(|link| (link / (link.length() + TOUCHING)).to_array()).collect()
    });
    let from_hips = Signals::of(figures, |Figure(at)| {
        let hips = at[HIPS[0]].midpoint(at[HIPS[1]]);
        at.iter().flat_map(|joint| (joint - hips).to_array()).collect()
    });
    let blocks = [
        (nearness.extent(), 0.189),
        (directions.extent(), 0.246),
        (unit(&directions.travel(1)), 0.00105),
        (headings(figures, 0..JOINTS, 1), 0.00435),
        (headings(figures, 0..JOINTS, 3), 0.0026),
        (distances.travel(1), 0.179),
        (from_hips.travel(1), 0.157),
        (swept_areas(figures), 0.14),
        (reversals(figures), 0.0115),
        (unit(&places(figures, 0..JOINTS).course()), 0.0154),
        (unit(&places(figures, ARMS).travel(3)), 0.0108),
        (strokes.0, 0.0052),
    ];
    blocks.map(|(block, typical): (Vec<f32>, f32)| {
        let scale = (typical * block.len() as f32).sqrt();
        block.into_iter().map(|value| value / scale).collect()
    })
}

pub fn places(figures: &[Figure], joints: impl IntoIterator<Item = usize> + Clone) -> Signals {
    Signals::of(figures, |figure| {
        joints.clone().into_iter().flat_map(|joint| figure.0[joint].to_array()).collect()
    })
}

/// From each joint to each other.
fn links(Figure(at): &Figure) -> impl Iterator<Item = Vec2> {
    (0..JOINTS).flat_map(move |one| (0..one).map(move |other| at[one] - at[other]))
}

/// How long each joint heads each way, in each part of the time. Speed hardly counts, so the small
/// swings of a wave weigh as much as the large one that raised the hand.
pub fn headings(
    figures: &[Figure],
    joints: impl IntoIterator<Item = usize>,
    parts: usize,
) -> Vec<f32> {
    let compass: [_; 8] = std::array::from_fn(|at| Vec2::from_angle(at as f32 * FRAC_PI_4));
    let mut headings = Vec::new();
    for joint in joints {
        let (steps, pace) = levelled_steps(figures, joint, 0.3);
        for part in steps.chunks(steps.len() / parts) {
            headings.extend(compass.map(|way| {
                let along = part.iter().map(|step| step.dot(way).max(0.).powi(3));
                // A joint counts by how far it goes, or the jitter of still ones would fill this.
                along.sum::<f32>().sqrt() * pace
            }));
        }
    }
    unit(&headings)
}

/// How much each arm joint changes its heading, sideways and up and down.
pub fn reversals(figures: &[Figure]) -> Vec<f32> {
    let arms = ARMS.map(|joint| levelled_steps(figures, joint, 0.15));
    let shares = unit(&arms.each_ref().map(|(_, pace)| *pace));
    let turning = arms.iter().zip(shares).flat_map(|((steps, _), share)| {
        let turns = steps.windows(2).map(|pair| (pair[1] - pair[0]).abs());
        (turns.sum::<Vec2>() * share / (steps.len() - 1) as f32).to_array()
    });
    turning.collect()
}

/// A joint's steps and their mean length. All that are well over `slow` times that get a length of 1.
fn levelled_steps(figures: &[Figure], joint: usize, slow: f32) -> (Vec<Vec2>, f32) {
    let steps = figures.windows(2).map(|pair| pair[1].0[joint] - pair[0].0[joint]);
    let pace = steps.clone().map(Vec2::length).sum::<f32>() / steps.len() as f32;
    (steps.map(|step| step / (step.length() + slow * pace + 1e-4)).collect(), pace)
}

/// Tells a clockwise loop of each joint from an anticlockwise one.
fn swept_areas(figures: &[Figure]) -> Vec<f32> {
    let area = |joint: usize| {
        let centre = figures.iter().map(|it| it.0[joint]).sum::<Vec2>() / figures.len() as f32;
        let step =
            |pair: &[Figure]| (pair[0].0[joint] - centre).perp_dot(pair[1].0[joint] - centre);
        signed_root(figures.windows(2).map(step).sum())
    };
    (0..JOINTS).map(area).collect()
}

/// Quantities over time, one list each. Roots keep a large movement from drowning a small one.
pub struct Signals(Vec<Vec<f32>>);

impl Signals {
    fn of(figures: &[Figure], measure: impl Fn(&Figure) -> Vec<f32>) -> Self {
        let rows: Vec<_> = figures.iter().map(measure).collect();
        let count = rows.first().map_or(0, Vec::len);
        Self((0..count).map(|column| rows.iter().map(|row| row[column]).collect()).collect())
    }

    pub fn means(&self) -> Vec<f32> {
        self.0.iter().map(|signal| mean(signal)).collect()
    }

    fn extent(&self) -> Vec<f32> {
        let extreme =
            |signal: &[f32], pick: fn(f32, f32) -> f32| signal.iter().copied().fold(f32::NAN, pick);
        self.0
            .iter()
            .flat_map(|it| [mean(it), extreme(it, f32::min), extreme(it, f32::max)])
            .collect()
    }

    /// Where each is in each fifth of the time, from its own mean.
    pub fn course(&self) -> Vec<f32> {
        let course = self.0.iter().flat_map(|signal| {
            let centre = mean(signal);
            signal.chunks(STEPS / 5).map(move |part| signed_root(mean(part) - centre))
        });
        course.collect()
    }

    /// How far each rises, and how far it falls, in each part of the time.
    pub fn travel(&self, parts: usize) -> Vec<f32> {
        let mut travel = Vec::new();
        for signal in &self.0 {
            let steps: Vec<_> = signal.windows(2).map(|pair| pair[1] - pair[0]).collect();
            for part in steps.chunks(steps.len() / parts) {
                let along = |sign: f32| part.iter().map(|step| (step * sign).max(0.)).sum::<f32>();
                travel.extend([1., -1.].map(|sign| (along(sign) * parts as f32).sqrt()));
            }
        }
        travel
    }
}

/// In eight sums side by side, since the compiler may not reorder one to vectorise it.
pub fn squared_distance(one: &[f32], other: &[f32]) -> f32 {
    let mut sums = [0.; 8];
    let mut add = |one: &[f32], other: &[f32]| {
        for ((sum, one), other) in sums.iter_mut().zip(one).zip(other) {
            *sum += (one - other) * (one - other);
        }
    };
    let ((ones, one_rest), (others, other_rest)) = (one.as_chunks::<8>(), other.as_chunks::<8>());
    ones.iter().zip(others).for_each(|(one, other)| add(one, other));
    add(one_rest, other_rest);
    sums.iter().sum()
}

/// Keeps the shape of a movement and drops its size.
pub fn unit(vector: &[f32]) -> Vec<f32> {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::EPSILON);
    vector.iter().map(|value| value / length).collect()
}

fn mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}

fn signed_root(value: f32) -> f32 {
    value.abs().sqrt().copysign(value)
}
