//! The short-term memory, which makes one steady decision of many frames.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::memory::Impression;

/// How long a frame takes to fade to a third of its weight.
const FADING_S: f64 = 0.5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recognition {
    /// Null when there is no face, and until two expressions have been learned.
    pub expression: Option<String>,
    pub scores: BTreeMap<String, f32>,
    /// Null until the robot has played both with a partner and without one.
    pub face: Option<bool>,
    pub face_score: Option<f32>,
}

#[derive(Debug, Default)]
pub struct ShortTermMemory {
    average: Impression,
    weight: f32,
    last_s: f64,
}

impl ShortTermMemory {
    pub fn decide(&mut self, now_s: f64, mut seen: Impression) -> Recognition {
        let fading = (-(now_s - self.last_s).abs() / FADING_S).exp() as f32;
        (self.weight, self.last_s) = (self.weight * fading + 1.0, now_s);
        let blend =
            |new: f32, old: Option<f32>| old.map_or(new, |old| old + (new - old) / self.weight);
        for (name, score) in &mut seen.scores {
            *score = blend(*score, self.average.scores.get(name).copied());
        }
        seen.face_score = seen.face_score.map(|score| blend(score, self.average.face_score));
        self.average = seen.clone();

        let Impression { scores, face_score } = seen;
        let face = face_score.map(|score| score > 0.5);
        let best = scores.iter().max_by(|a, b| a.1.total_cmp(b.1)).map(|(name, _)| name.clone());
        let expression = best.filter(|_| face != Some(false) && scores.len() > 1);
        Recognition { expression, scores, face, face_score }
    }
}
