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
    /// Unset, it is `instant` in a host, and offline it is whichever has learned the stored lessons.
    pub method: Option<Method>,
    /// Whether a raised hand, a wave and pointing are recognised without being taught.
    pub gestures: bool,
    /// The instant learner's. The skeleton's is 1 unless it is named.
    pub weights: Weights,
    pub icarl: IcarlSettings,
}

impl Default for Settings {
    fn default() -> Self {
        let weights = [(SKELETON, 1.), (SEGMENTS, 0.)];
        let weights = weights.map(|(kind, weight)| (kind.into(), weight)).into();
        Self { method: None, gestures: true, weights, icarl: IcarlSettings::default() }
    }
}

impl Settings {
    pub fn method(&self) -> Method {
        self.method.unwrap_or_default()
    }

    pub fn uses_segments(&self) -> bool {
        self.method() == Method::Instant && self.weights.get(SEGMENTS).is_some_and(|it| *it > 0.)
    }

    /// The names in [`Demonstration::extra`](crate::learner::Demonstration::extra) that have a weight.
    pub fn extras(&self) -> impl Iterator<Item = &String> {
        let weighed =
            self.weights.iter().filter(|(kind, weight)| *kind != SKELETON && **weight > 0.);
        weighed.map(|(kind, _)| kind)
    }

    pub fn learner(&self, live: bool) -> Result<Box<dyn Learner>> {
        ensure!(self.weights.values().all(|it| (0.0..=100.).contains(it)), "a weight is 0 to 100");
        Ok(match self.method() {
            Method::Instant => {
                let mut weights = self.weights.clone();
                weights.entry(SKELETON.into()).or_insert(1.);
                Box::new(Instant::new(weights))
            }
            Method::Icarl => Box::new(Icarl::new(self.icarl, live)),
            Method::FineTuning => {
                let settings =
                    IcarlSettings { epochs: self.icarl.epochs, ..IcarlSettings::fine_tuning() };
                Box::new(Icarl::new(settings, live))
            }
        })
    }
}
