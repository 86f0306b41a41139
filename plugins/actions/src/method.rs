//! The plugin's settings, and the learner that they choose.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::icarl::{Icarl, IcarlSettings};
use crate::instant::{Instant, SKELETON, Weights};
use crate::learner::Learner;
use crate::looks::SEGMENTS;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    #[default]
    Instant,
    Icarl,
    /// DD-Net with nothing to keep it from forgetting, as a baseline.
    FineTuning,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub method: Method,
    /// Whether a raised hand, a wave and pointing are recognised without being taught.
    pub gestures: bool,
    /// The instant learner's.
    pub weights: Weights,
    pub icarl: IcarlSettings,
}

impl Default for Settings {
    fn default() -> Self {
        let weights = [(SKELETON, 1.), (SEGMENTS, 0.)];
        let weights = weights.map(|(kind, weight)| (kind.into(), weight)).into();
        Self { method: Method::default(), gestures: true, weights, icarl: IcarlSettings::default() }
    }
}

impl Settings {
    pub fn uses_segments(&self) -> bool {
        self.method == Method::Instant && self.weights.get(SEGMENTS).is_some_and(|it| *it > 0.)
    }

    pub fn learner(&self, live: bool) -> Result<Box<dyn Learner>> {
        ensure!(self.weights.values().all(|it| (0.0..=100.).contains(it)), "a weight is 0 to 100");
        Ok(match self.method {
            Method::Instant => Box::new(Instant::new(self.weights.clone())),
            Method::Icarl => Box::new(Icarl::new(self.icarl, live)),
            Method::FineTuning => {
                let settings =
                    IcarlSettings { epochs: self.icarl.epochs, ..IcarlSettings::fine_tuning() };
                Box::new(Icarl::new(settings, live))
            }
        })
    }
}
