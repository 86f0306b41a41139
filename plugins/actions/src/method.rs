//! The plugin's settings, and the learner that they choose.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::instant::{Instant, SKELETON, Weights};
use crate::learner::Learner;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    #[default]
    Instant,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub method: Method,
    /// Whether a raised hand, a wave and pointing are recognised without being taught.
    pub gestures: bool,
    /// The instant learner's.
    pub weights: Weights,
}

impl Default for Settings {
    fn default() -> Self {
        let weights = [(SKELETON, 1.), ("rgb", 0.), ("flow", 0.)];
        let weights = weights.map(|(kind, weight)| (kind.into(), weight)).into();
        Self { method: Method::default(), gestures: true, weights }
    }
}

impl Settings {
    pub fn learner(&self, _live: bool) -> Result<Box<dyn Learner>> {
        ensure!(self.weights.values().all(|it| (0.0..=100.).contains(it)), "a weight is 0 to 100");
        Ok(match self.method {
            Method::Instant => Box::new(Instant::new(self.weights.clone())),
        })
    }
}
