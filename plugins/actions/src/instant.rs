//! The instant learner: kernel ridge regression on fixed features. The answer has a closed form
//! that depends only on the set of demonstrations, so nothing is forgotten and order is immaterial.

use std::collections::BTreeMap;

use anyhow::Result;
use attune_sdk::protocol::Action;
use attune_sdk::{decode, encode};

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
    /// The rows of the Cholesky factor of the examples' kernel matrix plus the ridge. A new example
    /// adds a row and changes no other.
    factor: Vec<Vec<f64>>,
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
        Self { weights, taught: Lesson::new(), examples: Vec::new(), factor: Vec::new() }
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

    /// Solves `factor * x = kernel(examples, features)`.
    fn project(&self, features: &Features) -> Vec<f64> {
        let mut solved: Vec<f64> = Vec::with_capacity(self.factor.len() + 1);
        for ((_, example), row) in self.examples.iter().zip(&self.factor) {
            let known: f64 = row.iter().zip(&solved).map(|(entry, value)| entry * value).sum();
            solved.push((self.kernel(features, example) - known) / row[solved.len()]);
        }
        solved
    }

    fn add(&mut self, label: String, features: Features) {
        let mut row = self.project(&features);
        let explained: f64 = row.iter().map(|entry| entry * entry).sum();
        row.push(((self.kernel(&features, &features) - explained).max(0.) + RIDGE).sqrt());
        self.factor.push(row);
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
        let Some(first) = self.examples.iter().position(|(known, _)| known == label) else {
            return;
        };
        self.taught.remove(label);
        self.factor.truncate(first);
        for (known, features) in self.examples.split_off(first) {
            if known != label {
                self.add(known, features);
            }
        }
    }

    fn classify(&self, performance: &Demonstration) -> Vec<Action> {
        // Back substitution leaves each example's share in the answer.
        let mut shares = self.project(&Features::of(performance));
        let mut scores = BTreeMap::<&str, f64>::new();
        for (index, row) in self.factor.iter().enumerate().rev() {
            let share = shares[index] / row[index];
            shares.iter_mut().zip(row).for_each(|(value, entry)| *value -= entry * share);
            *scores.entry(&self.examples[index].0).or_default() += share;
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
