//! What every method of learning offers.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use attune_sdk::protocol::Action;
use serde::{Deserialize, Serialize};

use crate::looks::SEGMENTS;
use crate::skeleton::Sequence;

/// One performance of an action. Its skeleton has at least one pose, and every number is finite.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Demonstration {
    pub skeleton: Sequence,
    /// Further feature vectors by name, such as `segments`.
    #[serde(default)]
    pub extra: BTreeMap<String, Vec<f32>>,
}

impl From<Sequence> for Demonstration {
    fn from(skeleton: Sequence) -> Self {
        Self::new(skeleton, None)
    }
}

impl Demonstration {
    pub fn new(skeleton: Sequence, looks: Option<&[f32]>) -> Self {
        let extra = looks.map(|features| (SEGMENTS.into(), features.into()));
        Self { skeleton, extra: extra.into_iter().collect() }
    }

    pub fn check(&self) -> Result<()> {
        ensure!(self.skeleton.shows_somebody(), "a demonstration shows nobody");
        self.check_numbers()
    }

    /// As [`check`](Self::check), for a clip that may show nobody.
    pub fn check_numbers(&self) -> Result<()> {
        let poses = &self.skeleton.0;
        let joints =
            poses.iter().flat_map(|pose| pose.joints.as_flattened().iter().chain([&pose.time_s]));
        let mut numbers = joints.chain(self.extra.values().flatten());
        ensure!(numbers.all(|number| number.abs() <= 1e6), "a number is not between -1e6 and 1e6");
        ensure!(poses.is_sorted_by_key(|pose| pose.time_s), "the poses are not in order of time");
        Ok(())
    }
}

/// Demonstrations by label.
pub type Lesson = BTreeMap<String, Vec<Demonstration>>;

pub trait Learner {
    /// Adds new labels, or more demonstrations of known ones. Training may go on in the
    /// background, while the old model keeps answering.
    fn teach(&mut self, lesson: &Lesson) -> Result<()>;

    /// Takes effect at once. An unknown label is ignored.
    fn forget(&mut self, label: &str);

    /// Every usable label with a score from 0 to 1, best first. Whether the best is good enough is
    /// for the caller to judge.
    fn classify(&self, performance: &Demonstration) -> Vec<Action>;

    /// Adopts a model whose training has ended. Gives how far the training is, from 0 to 1, or
    /// `None` once all that was taught is usable. When not live, it waits for the training.
    fn progress(&mut self) -> Option<f32> {
        None
    }

    /// Includes lessons that are still being trained on.
    fn save(&self) -> Result<Vec<u8>>;

    fn restore(&mut self, state: &[u8]) -> Result<()>;
}
