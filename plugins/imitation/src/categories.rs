//! The self-adaptive winner: sorts signatures into categories, recruiting one for whatever is new.

use ndarray::{Array2, ArrayView2, Axis};
use opencv::core as cv;
use serde::{Deserialize, Serialize};

use crate::matrix::{greatest, made, to_mat, view};
use crate::{Error, Result, Signatures};

/// What each lesson leaves of a category's use: it halves in 400 lessons.
const USE_KEPT: f32 = 0.9983;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Likeness {
    /// `1 - mean|W - I|`, with values scaled so that four deviations either way span 0 to 1.
    Manhattan,
    Cosine,
}

impl Likeness {
    /// A row for each signature and a column for each prototype. Equal vectors give 1.
    fn between(
        self,
        signatures: ArrayView2<f32>,
        prototypes: ArrayView2<f32>,
    ) -> Result<Array2<f32>> {
        if signatures.is_empty() || prototypes.is_empty() {
            return Ok(Array2::zeros((signatures.nrows(), prototypes.nrows())));
        }
        if signatures.ncols() != prototypes.ncols() {
            let (expected, found) = (prototypes.ncols(), signatures.ncols());
            return Err(Error::SignatureLength { expected, found });
        }
        match self {
            Self::Cosine => Ok(signatures.dot(&prototypes.t())),
            Self::Manhattan => {
                let (inputs, weights) = (to_mat(signatures)?, to_mat(prototypes)?);
                let distances = made(|out| {
                    let (mut nearest, mask) = (cv::no_array(), cv::no_array());
                    let (depth, norm) = (cv::CV_32F, cv::NORM_L1);
                    cv::batch_distance(
                        &inputs,
                        &weights,
                        out,
                        depth,
                        &mut nearest,
                        norm,
                        0,
                        &mask,
                        0,
                        false,
                    )
                })?;
                let span = 8.0 * (signatures.ncols() as f32).sqrt();
                Ok(view::<f32>(&distances)?.mapv(|distance| 1.0 - distance / span))
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Categorisation {
    pub likeness: Likeness,
    /// A signature that is less like every category than this recruits a new one.
    pub vigilance: f32,
    /// How far a winner moves towards what it won: the ε of `ε(I - W)(1 - activity)`.
    pub plasticity: f32,
    /// When there are this many, a recruit takes the place of the least used.
    pub capacity: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Categories {
    pub settings: Categorisation,
    prototypes: Array2<f32>,
    uses: Vec<f32>,
}

/// The categories that one call of [`Categories::learn`] changed.
#[derive(Debug, Default)]
pub struct Changes {
    pub recruited: Vec<usize>,
    pub moved: Vec<usize>,
}

impl Categories {
    pub fn new(settings: Categorisation) -> Self {
        Self { settings, prototypes: Array2::default((0, 0)), uses: Vec::new() }
    }

    pub fn count(&self) -> usize {
        self.uses.len()
    }

    /// A row for each signature and a column for each category.
    pub fn activity(&self, signatures: &Signatures) -> Result<Array2<f32>> {
        self.settings.likeness.between(signatures.view(), self.prototypes.view())
    }

    /// These categories alone, in this order.
    pub fn select(&self, categories: &[usize]) -> Self {
        let uses = categories.iter().map(|&category| self.uses[category]).collect();
        Self { prototypes: self.prototypes.select(Axis(0), categories), uses, ..*self }
    }

    /// The best category of each signature where it stands out: it must reach the vigilance, and
    /// one deviation above the mean of all categories.
    pub fn winners(&self, signatures: &Signatures) -> Result<Vec<usize>> {
        let activity = self.activity(signatures)?;
        let winners = activity.rows().into_iter().filter_map(|row| {
            let (winner, best) = greatest(row.iter().copied())?;
            (best >= self.settings.vigilance.max(row.mean()? + row.std(0.0))).then_some(winner)
        });
        Ok(winners.collect())
    }

    pub fn learn(&mut self, signatures: &Signatures) -> Result<Changes> {
        let Categorisation { likeness, vigilance, plasticity, capacity } = self.settings;
        let activity = self.activity(signatures)?;
        let mutual = likeness.between(signatures.view(), signatures.view())?;
        self.uses.iter_mut().for_each(|uses| *uses *= USE_KEPT);

        let (mut changes, mut novel) = (Changes::default(), Vec::new());
        for (point, signature) in signatures.rows().into_iter().enumerate() {
            match greatest(activity.row(point).iter().copied()) {
                Some((winner, best)) if best >= vigilance => {
                    self.uses[winner] += 1.0;
                    if plasticity > 0.0 {
                        let mut prototype = self.prototypes.row_mut(winner);
                        let towards = &signature - &prototype;
                        prototype.scaled_add(plasticity * (1.0 - best), &towards);
                        changes.moved.push(winner);
                    }
                }
                _ if novel.iter().any(|&other| mutual[(point, other)] >= vigilance) => {}
                _ => novel.push(point),
            }
        }

        if self.uses.is_empty() {
            self.prototypes = Array2::default((0, signatures.ncols()));
        }
        for signature in novel.into_iter().map(|point| signatures.row(point)) {
            let category = match greatest(self.uses.iter().map(|uses| -uses)) {
                Some((least_used, _)) if self.count() >= capacity => least_used,
                _ => {
                    self.prototypes.push_row(signature)?;
                    self.uses.push(0.0);
                    self.count() - 1
                }
            };
            self.prototypes.row_mut(category).assign(&signature);
            self.uses[category] = 1.0;
            changes.recruited.push(category);
        }
        Ok(changes)
    }
}
