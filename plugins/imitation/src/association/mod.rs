//! Ties categories to the robot's internal state, and to whether anybody was there.

mod rehearsal;
mod ridge;
mod votes;

use serde::{Deserialize, Serialize};

pub use self::rehearsal::Rehearsal;
pub use self::votes::Votes;
use crate::categories::{Categories, Changes};
use crate::{Result, Signatures};

/// What the robot knew when it saw something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lesson {
    /// The rhythm said that nobody was taking part.
    Nobody,
    /// It was showing the expression with this number to a partner.
    Expression(usize),
}

/// What one frame looks like.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    /// By number, each about 1 for a perfect example and 0 for another expression.
    pub expressions: Vec<Option<f32>>,
    /// About 1 for a face and 0 for none. Unknown until there has been a lesson of each kind.
    pub face: Option<f32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Association {
    Votes(Votes),
    Rehearsal(Rehearsal),
}

impl Association {
    /// `changes` are those that the categories have just made for these signatures.
    pub fn learn(
        &mut self,
        categories: &Categories,
        changes: &Changes,
        signatures: &Signatures,
        lesson: Lesson,
    ) -> Result<()> {
        match self {
            Self::Votes(votes) => votes.learn(&categories.winners(signatures)?, changes, lesson),
            Self::Rehearsal(rehearsal) => rehearsal.learn(changes, signatures, lesson),
        }
        Ok(())
    }

    pub fn recall(&mut self, categories: &Categories, signatures: &Signatures) -> Result<Evidence> {
        match self {
            Self::Votes(votes) => Ok(votes.recall(&categories.winners(signatures)?)),
            Self::Rehearsal(rehearsal) => rehearsal.recall(categories, signatures),
        }
    }
}
