//! The papers' method: DD-Net, trained lesson by lesson with iCaRL (Rebuffi et al. 2017).

mod model;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use attune_sdk::Background;
use attune_sdk::protocol::Action;
use serde::{Deserialize, Serialize};

use self::model::{Class, Model};
use crate::ddnet::DdNet;
use crate::learner::{Demonstration, Learner, Lesson};
use crate::skeleton::Sequence;

const STATE_VERSION: u32 = 1;

/// By label.
type Skeletons = BTreeMap<String, Vec<Sequence>>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct IcarlSettings {
    /// The demonstrations that are kept of each action. With none there are no class means either,
    /// and the network's own classifier answers.
    pub exemplars: usize,
    pub distillation: bool,
    pub epochs: u16,
}

impl Default for IcarlSettings {
    fn default() -> Self {
        Self { exemplars: 5, distillation: true, epochs: 60 }
    }
}

impl IcarlSettings {
    /// The baseline, which trains on each new lesson alone and so forgets the others.
    pub fn fine_tuning() -> Self {
        Self { exemplars: 0, distillation: false, ..Self::default() }
    }
}

/// It learns from skeletons alone.
pub struct Icarl {
    settings: IcarlSettings,
    live: bool,
    model: Model,
    /// What has been taught since the model was trained.
    pending: Skeletons,
    training: Option<Training>,
}

struct Training {
    work: Background<Option<Model>>,
    /// The bits of a share. The work holds it weakly, and stops once nobody waits for it.
    progress: Arc<AtomicU32>,
}

#[derive(Serialize, Deserialize)]
struct State {
    version: u32,
    network: Vec<f32>,
    exemplars: Vec<(String, Vec<Sequence>)>,
    pending: Skeletons,
}

impl Icarl {
    /// `live` is that of the plugin's set-up.
    pub fn new(settings: IcarlSettings, live: bool) -> Self {
        Self { settings, live, model: Model::empty(), pending: Skeletons::new(), training: None }
    }

    /// Drops any training that is under way, and starts on all that is pending.
    fn retrain(&mut self) {
        self.training = (!self.pending.is_empty()).then(|| {
            let (model, lesson, settings) =
                (self.model.clone(), self.pending.clone(), self.settings);
            let progress = Arc::new(AtomicU32::new(0f32.to_bits()));
            let listener = Arc::downgrade(&progress);
            let report = move |done: f32| match listener.upgrade() {
                Some(progress) => {
                    progress.store(done.to_bits(), Relaxed);
                    ControlFlow::Continue(())
                }
                None => ControlFlow::Break(()),
            };
            let work =
                Background::start(self.live, move || model.taught(lesson, &settings, report));
            Training { work, progress }
        });
    }
}

impl Learner for Icarl {
    fn teach(&mut self, lesson: &Lesson) -> Result<()> {
        for (label, shown) in lesson.iter().filter(|(_, shown)| !shown.is_empty()) {
            let skeletons = shown.iter().map(|demonstration| demonstration.skeleton.clone());
            self.pending.entry(label.clone()).or_default().extend(skeletons);
        }
        self.retrain();
        Ok(())
    }

    fn forget(&mut self, label: &str) {
        let classes = self.model.classes.len();
        self.model.forget(label);
        if self.pending.remove(label).is_some() || self.model.classes.len() < classes {
            self.retrain();
        }
    }

    fn classify(&self, performance: &Demonstration) -> Vec<Action> {
        let scored = self.model.classes.iter().zip(self.model.scores(&performance.skeleton));
        let mut actions: Vec<_> =
            scored.map(|(class, score)| Action { label: class.label.clone(), score }).collect();
        actions.sort_by(|a, b| b.score.total_cmp(&a.score));
        actions
    }

    fn progress(&mut self) -> Option<f32> {
        let training = self.training.as_mut()?;
        let Some(model) = training.work.take().flatten() else {
            return Some(f32::from_bits(training.progress.load(Relaxed)));
        };
        (self.model, self.pending, self.training) = (model, Skeletons::new(), None);
        None
    }

    fn save(&self) -> Result<Vec<u8>> {
        let kept = |class: &Class| (class.label.clone(), class.exemplars.clone());
        Ok(rmp_serde::to_vec_named(&State {
            version: STATE_VERSION,
            network: self.model.network.numbers(),
            exemplars: self.model.classes.iter().map(kept).collect(),
            pending: self.pending.clone(),
        })?)
    }

    fn restore(&mut self, state: &[u8]) -> Result<()> {
        let State { version, network, exemplars, mut pending } =
            rmp_serde::from_slice(state).context("it is not what iCaRL stores")?;
        ensure!(version == STATE_VERSION, "it has version {version}, and not {STATE_VERSION}");
        let network = DdNet::from_numbers(exemplars.len(), &network)?;
        let class = |(label, exemplars)| Class::new(label, exemplars, &network);
        let classes = exemplars.into_iter().map(class).collect();
        pending.retain(|_, skeletons| !skeletons.is_empty());
        (self.model, self.pending) = (Model { network, classes }, pending);
        self.retrain();
        Ok(())
    }
}
