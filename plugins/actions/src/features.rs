//! Fixed descriptions of a movement. None depends on how long it took.

use glam::Vec2;

use crate::figure::{ARMS, Figure};
use crate::skeleton::{ANKLES, ELBOWS, HEAD, HIPS, JOINTS, KNEES, SHOULDERS, Sequence, WRISTS};

const STEPS: usize = 25;
pub const BLOCKS: usize = 10;

pub fn figures(sequence: &Sequence) -> Vec<Figure> {
    Figure::all(&sequence.resampled(STEPS))
}

/// How much each block counts. Posture says most in a wide set of actions, but it also differs most
/// between people, whom the shape of a movement carries across.
pub const BLOCK_WEIGHTS: [f32; BLOCKS] = [1., 2., 1., 1., 1., 1., 2., 1., 1., 1.];

/// Each block is scaled so that two unrelated movements are about 1 apart. The divisors are the
/// median mean squared differences between JHMDB training clips.
pub fn blocks(figures: &[Figure]) -> [Vec<f32>; BLOCKS] {
    let joints = places(figures, 0..JOINTS);
    let bones = Signals::of(figures, bone_directions);
    let distances = Signals::of(figures, joint_distances);
    let blocks = [
        (bones.extent(), 0.272),
        (distances.extent(), 0.181),
        ([&joints, &bones, &distances].map(Signals::spread).concat(), 0.0415),
        (swept_areas(figures), 0.166),
        (unit(&joints.course()), 0.0154),
        (unit(&bones.travel(1)), 0.0061),
        (unit(&places(figures, ARMS).travel(3)), 0.0111),
        (unit(&joints.travel(3)), 0.0037),
        (unit(&distances.travel(1)), 0.00135),
        (joints.extent(), 0.21),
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

fn bone_directions(Figure(at): &Figure) -> Vec<f32> {
    let limbs = [
        [SHOULDERS, ELBOWS],
        [ELBOWS, WRISTS],
        [HIPS, KNEES],
        [KNEES, ANKLES],
        [SHOULDERS, HIPS],
        [[HEAD; 2], SHOULDERS],
    ];
    let limbs = limbs.into_iter().flat_map(|[from, to]| [[from[0], to[0]], [from[1], to[1]]]);
    let bones = limbs.chain([SHOULDERS, HIPS]).map(|[from, to]| at[to] - at[from]);
    // A bone that points at the camera has no direction to speak of.
    bones.flat_map(|bone| (bone / (bone.length() + 0.1)).to_array()).collect()
}

fn joint_distances(Figure(at): &Figure) -> Vec<f32> {
    (0..JOINTS).flat_map(|one| (0..one).map(move |other| at[one].distance(at[other]))).collect()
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

    fn spread(&self) -> Vec<f32> {
        let deviation = |signal: &Vec<f32>| {
            let centre = mean(signal);
            (signal.iter().map(|value| (value - centre).powi(2)).sum::<f32>() / STEPS as f32).sqrt()
        };
        self.0.iter().map(|signal| deviation(signal).sqrt()).collect()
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

pub fn squared_distance(one: &[f32], other: &[f32]) -> f32 {
    one.iter().zip(other).map(|(one, other)| (one - other) * (one - other)).sum()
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
