//! The instant learner: kernel ridge regression on fixed features. The answer has a closed form
//! that depends only on the set of demonstrations, so nothing is forgotten and order is immaterial.

use std::collections::BTreeMap;

use anyhow::Result;
use attune_sdk::protocol::Action;
use attune_sdk::{decode, encode};

use crate::cholesky::Cholesky;
use crate::features::{self, BLOCK_WEIGHTS, BLOCKS, squared_distance, unit};
use crate::figure::Figure;
use crate::learner::{Demonstration, Learner, Lesson};
use crate::strokes::Strokes;

/// How much each kind of feature counts: [`SKELETON`], or a name in [`Demonstration::extra`].
pub type Weights = BTreeMap<String, f32>;
pub const SKELETON: &str = "skeleton";

const SHARPNESS: f32 = 0.8;
const RIDGE: f64 = 0.03;
/// A mirror image counts for less than the real thing, so left and right can still be told apart.
const MIRROR: f32 = 0.7;

pub struct Instant {
    weights: Weights,
    taught: Lesson,
    examples: Vec<(String, Features)>,
    /// Of the examples' kernel matrix plus the ridge.
    factor: Cholesky,
}

struct Features {
    blocks: [Vec<f32>; BLOCKS],
    mirrored: [Vec<f32>; BLOCKS],
    /// Each of length 1.
    extra: BTreeMap<String, Vec<f32>>,
}

impl Features {
    fn of(demonstration: &Demonstration) -> Self {
        let figures = features::figures(&demonstration.skeleton);
        let mirrored: Vec<_> = figures.iter().map(Figure::mirrored).collect();
        let strokes = Strokes::of(&demonstration.skeleton);
        let extra = demonstration.extra.iter().map(|(name, vector)| (name.clone(), unit(vector)));
        Self {
            mirrored: features::blocks(&mirrored, strokes.mirrored()),
            blocks: features::blocks(&figures, strokes),
            extra: extra.collect(),
        }
    }
}

impl Instant {
    pub fn new(weights: Weights) -> Self {
        Self { weights, taught: Lesson::new(), examples: Vec::new(), factor: Cholesky::default() }
    }

    fn kernel(&self, one: &Features, other: &Features) -> f64 {
        let near =
            |one: &Vec<f32>, other: &Vec<f32>| (-SHARPNESS * squared_distance(one, other)).exp();
        let alike = |blocks: &[Vec<f32>]| {
            let pairs = blocks.iter().zip(&other.blocks).zip(BLOCK_WEIGHTS);
            pairs.map(|((one, other), weight)| weight * near(one, other)).sum::<f32>()
                / BLOCK_WEIGHTS.iter().sum::<f32>()
        };
        let by_kind = self.weights.iter().map(|(kind, weight)| {
            weight
                * match (one.extra.get(kind), other.extra.get(kind)) {
                    _ if kind == SKELETON => alike(&one.blocks) + MIRROR * alike(&one.mirrored),
                    (Some(one), Some(other)) if one.len() == other.len() => near(one, other),
                    _ => 0.,
                }
        });
        by_kind.sum::<f32>().into()
    }

    fn kernels(&self, features: &Features) -> Vec<f64> {
        self.examples.iter().map(|(_, example)| self.kernel(features, example)).collect()
    }

    fn add(&mut self, label: String, features: Features) {
        self.factor.push(&self.kernels(&features), self.kernel(&features, &features), RIDGE);
        self.examples.push((label, features));
    }
}

impl Learner for Instant {
    fn teach(&mut self, lesson: &Lesson) -> Result<()> {
        for (label, demonstrations) in lesson {
            demonstrations.iter().for_each(|it| self.add(label.clone(), Features::of(it)));
            self.taught.entry(label.clone()).or_default().extend_from_slice(demonstrations);
        }
        Ok(())
    }

    fn forget(&mut self, label: &str) {
        self.taught.remove(label);
        while let Some(index) = self.examples.iter().rposition(|(known, _)| known == label) {
            self.examples.remove(index);
            self.factor.remove(index);
        }
    }

    fn classify(&self, performance: &Demonstration) -> Vec<Action> {
        let shares = self.factor.solve(&self.kernels(&Features::of(performance)));
        let mut scores = BTreeMap::<&str, f64>::new();
        for ((label, _), share) in self.examples.iter().zip(shares) {
            *scores.entry(label).or_default() += share;
        }
        let mut scores = Vec::from_iter(scores);
        scores.sort_by(|one, other| other.1.total_cmp(&one.1));
        let action = |(label, score): (&str, f64)| Action {
            label: label.into(),
            score: score.clamp(0., 1.) as f32,
        };
        scores.into_iter().map(action).collect()
    }

    fn save(&self) -> Result<Vec<u8>> {
        encode(&self.taught)
    }

    fn restore(&mut self, state: &[u8]) -> Result<()> {
        let taught = decode(state)?;
        *self = Self::new(self.weights.clone());
        self.teach(&taught)
    }
}
