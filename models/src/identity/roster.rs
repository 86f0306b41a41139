//! The enrolled people, and which of them a face is most like.

use std::collections::BTreeMap;

use super::Embedding;

/// How far the best name must lead the next.
const MARGIN: f32 = 0.05;
/// The threshold is for a gallery of this many. The more people, the likelier a chance likeness.
const USUAL_SIZE: f32 = 100.0;
const STRICTER_BY_DECADE: f32 = 0.05;

#[derive(Default)]
pub struct Roster(pub BTreeMap<String, Vec<Embedding>>);

pub struct Match<'a> {
    pub name: &'a str,
    pub score: f32,
    pub runner_up: f32,
}

impl Roster {
    /// A person is as like the face as the likest of their views.
    pub fn likest(&self, face: &Embedding) -> Option<Match<'_>> {
        let mut best: Option<Match> = None;
        for (name, views) in &self.0 {
            let score = views.iter().map(|view| view.likeness(face)).fold(-1.0, f32::max);
            match &mut best {
                Some(best) if score <= best.score => best.runner_up = best.runner_up.max(score),
                _ => {
                    best =
                        Some(Match { name, score, runner_up: best.map_or(-1.0, |best| best.score) })
                }
            }
        }
        best
    }

    /// The likest person, if the likeness is both strong and unrivalled.
    pub fn identify(&self, face: &Embedding, threshold: f32) -> Option<Match<'_>> {
        let decades = (self.0.len() as f32 / USUAL_SIZE).log10().max(0.0);
        let threshold = threshold + decades * STRICTER_BY_DECADE;
        self.likest(face)
            .filter(|best| best.score >= threshold && best.score - best.runner_up >= MARGIN)
    }
}
