//! All that the robot has learned.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::association::{Association, Lesson};
use crate::categories::{Categories, Changes};
use crate::{Error, Result, Signatures};

pub const MAX_EXPRESSIONS: usize = 64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Memory {
    pub categories: Categories,
    pub association: Association,
    /// By number: each expression's name, and how many lessons it has had.
    expressions: Vec<(String, u64)>,
    nobody_lessons: u64,
}

/// What a frame, or a short run of them, looks like.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Impression {
    pub scores: BTreeMap<String, f32>,
    pub face_score: Option<f32>,
}

#[derive(Debug, Serialize)]
pub struct Summary {
    pub categories: usize,
    /// Null under the paper's preset, which keeps none.
    pub episodes: Option<usize>,
    pub lessons: BTreeMap<String, u64>,
    pub nobody_lessons: u64,
}

impl Memory {
    pub fn new(categories: Categories, association: Association) -> Self {
        Self { categories, association, expressions: Vec::new(), nobody_lessons: 0 }
    }

    /// Makes room for all of these expressions, or for none.
    pub fn admit(&mut self, expressions: &[String]) -> Result<()> {
        let new: Vec<_> = expressions.iter().filter(|name| self.number(name).is_none()).collect();
        if self.expressions.len() + new.len() > MAX_EXPRESSIONS {
            let rule = format!("at most {MAX_EXPRESSIONS}, with those of earlier games");
            return Err(Error::Setting { name: "expressions", rule });
        }
        self.expressions.extend(new.into_iter().map(|name| (name.clone(), 0)));
        Ok(())
    }

    fn number(&self, expression: &str) -> Option<usize> {
        self.expressions.iter().position(|(name, _)| name == expression)
    }

    /// With no expression, the lesson is that nobody was there.
    pub fn learn(&mut self, signatures: &Signatures, expression: Option<&str>) -> Result<()> {
        let (lesson, changes) = match expression {
            Some(expression) => {
                let number = self.number(expression).unwrap_or(self.expressions.len());
                self.admit(&[expression.into()])?;
                self.expressions[number].1 += 1;
                (Lesson::Expression(number), self.categories.learn(signatures)?)
            }
            // An empty room recruits nothing: there is no end to what rooms look like.
            None => {
                self.nobody_lessons += 1;
                (Lesson::Nobody, Changes::default())
            }
        };
        self.association.learn(&self.categories, &changes, signatures, lesson)
    }

    pub fn recall(&mut self, signatures: &Signatures) -> Result<Impression> {
        let evidence = self.association.recall(&self.categories, signatures)?;
        let scores = self.expressions.iter().zip(evidence.expressions);
        let scores = scores.filter_map(|((name, _), score)| Some((name.clone(), score?)));
        Ok(Impression { scores: scores.collect(), face_score: evidence.face })
    }

    pub fn summary(&self) -> Summary {
        Summary {
            categories: self.categories.count(),
            episodes: match &self.association {
                Association::Rehearsal(rehearsal) => Some(rehearsal.episodes()),
                Association::Votes(_) => None,
            },
            lessons: self.expressions.iter().cloned().collect(),
            nobody_lessons: self.nobody_lessons,
        }
    }
}
