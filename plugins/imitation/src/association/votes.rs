//! The paper's association: each focus point's winner votes, with weights learned by the delta rule.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Evidence, Lesson};
use crate::categories::Changes;

const LEARNING_RATE: f32 = 0.1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Votes {
    taught: BTreeSet<Lesson>,
    ballots: Vec<Ballot>,
}

/// The weights of one category.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Ballot {
    expressions: Vec<f32>,
    face: f32,
}

impl Votes {
    pub fn learn(&mut self, winners: &[usize], changes: &Changes, lesson: Lesson) {
        self.taught.insert(lesson);
        for &category in &changes.recruited {
            self.ballots.resize_with(self.ballots.len().max(category + 1), Ballot::default);
            self.ballots[category] = Ballot { expressions: Vec::new(), face: 1.0 };
        }
        let pull =
            |weight: &mut f32, on: bool| *weight += LEARNING_RATE * (f32::from(on) - *weight);
        for &winner in winners {
            let Ballot { expressions, face } = &mut self.ballots[winner];
            pull(face, lesson != Lesson::Nobody);
            if let Lesson::Expression(shown) = lesson {
                expressions.resize(expressions.len().max(shown + 1), 0.0);
                for (number, weight) in expressions.iter_mut().enumerate() {
                    pull(weight, number == shown);
                }
            }
        }
    }

    pub fn recall(&self, winners: &[usize]) -> Evidence {
        let Some(&Lesson::Expression(last)) = self.taught.last() else {
            return Evidence::default();
        };
        let tally = |vote: &dyn Fn(&Ballot) -> f32| {
            let total: f32 = winners.iter().map(|&winner| vote(&self.ballots[winner])).sum();
            total / winners.len().max(1) as f32
        };
        let expression = |number: usize| {
            let is_known = !winners.is_empty() && self.taught.contains(&Lesson::Expression(number));
            is_known.then(|| tally(&|ballot| ballot.expressions.get(number).map_or(0.0, |it| *it)))
        };
        Evidence {
            expressions: (0..=last).map(expression).collect(),
            face: self.taught.contains(&Lesson::Nobody).then(|| tally(&|ballot| ballot.face)),
        }
    }
}
