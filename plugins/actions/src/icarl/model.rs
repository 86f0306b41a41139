//! A trained network with its exemplars, and one phase of iCaRL that gives the next.

use std::f32::consts::PI;
use std::ops::ControlFlow;

use fastrand::Rng;
use ndarray::{Array1, Array2, ArrayViewMut2, Axis, s};

use super::{IcarlSettings, Skeletons};
use crate::ddnet::{DdNet, Movement};
use crate::neural::Adam;
use crate::skeleton::Sequence;

const BATCH: usize = 32;
/// A handful of demonstrations still takes this many steps to learn.
const LEAST_BATCHES_AN_EPOCH: usize = 2;
const FIRST_RATE: f32 = 5e-3;
const LATER_RATE: f32 = 2e-3;
const TEMPERATURE: f32 = 2.0;

#[derive(Clone)]
pub struct Model {
    pub network: DdNet,
    /// In the order of the network's outputs.
    pub classes: Vec<Class>,
}

#[derive(Clone)]
pub struct Class {
    pub label: String,
    pub exemplars: Vec<Sequence>,
    /// The direction of the exemplars' mean features, if there are exemplars.
    mean: Option<Array1<f32>>,
}

impl Class {
    pub fn new(label: String, exemplars: Vec<Sequence>, network: &DdNet) -> Self {
        let mean = directions(network, &exemplars).mean_axis(Axis(0)).map(unit_length);
        Self { label, exemplars, mean }
    }
}

impl Model {
    pub fn empty() -> Self {
        Self { network: DdNet::new(0, &mut Rng::with_seed(0)), classes: Vec::new() }
    }

    /// For each class: the cosine to its mean or, with no means to go by, its probability.
    pub fn scores(&self, skeleton: &Sequence) -> Vec<f32> {
        let features = self.network.features(&[Movement::of(skeleton)]);
        let direction = unit_length(features.row(0).to_owned());
        let cosine = |class: &Class| Some(class.mean.as_ref()?.dot(&direction).clamp(0.0, 1.0));
        self.classes.iter().map(cosine).collect::<Option<_>>().unwrap_or_else(|| {
            let mut logits = self.network.logits(&features);
            softmax(logits.view_mut(), 1.0);
            logits.into_iter().collect()
        })
    }

    pub fn forget(&mut self, label: &str) {
        if let Some(class) = self.classes.iter().position(|class| class.label == label) {
            self.classes.remove(class);
            self.network.remove_class(class);
        }
    }

    /// Trains on the lesson and the exemplars. `report` hears how far that is, and may stop it.
    pub fn taught(
        &self,
        lesson: Skeletons,
        settings: &IcarlSettings,
        report: impl Fn(f32) -> ControlFlow<()>,
    ) -> Option<Self> {
        let random = &mut Rng::with_seed(self.classes.len() as u64);
        let Self { mut network, mut classes } = self.clone();
        for (label, skeletons) in lesson {
            match classes.iter_mut().find(|class| class.label == label) {
                Some(known) => known.exemplars.extend(skeletons),
                None => {
                    network.add_class(random);
                    classes.push(Class { label, exemplars: skeletons, mean: None });
                }
            }
        }
        let movements = |class: &Class| class.exemplars.iter().map(Movement::of).collect();
        let by_class = classes.iter().map(movements).enumerate();
        let by_class: Vec<(usize, Vec<_>)> =
            by_class.filter(|(_, all): &(_, Vec<_>)| !all.is_empty()).collect();
        let samples: usize = by_class.iter().map(|(_, movements)| movements.len()).sum();
        let steps =
            usize::from(settings.epochs) * samples.div_ceil(BATCH).max(LEAST_BATCHES_AN_EPOCH);
        let top_rate = if self.classes.is_empty() { FIRST_RATE } else { LATER_RATE };

        let mut adam = Adam::default();
        for step in 0..steps {
            let done = step as f32 / steps as f32;
            report(done).continue_value()?;
            // Every class is drawn equally often, or the many new samples would swamp the few old.
            let draw = |_| {
                let (class, movements) = &by_class[random.usize(..by_class.len())];
                (*class, movements[random.usize(..movements.len())].varied(random))
            };
            let (truths, batch): (Vec<_>, Vec<_>) = (0..BATCH).map(draw).unzip();
            let before = (settings.distillation && self.classes.len() > 1)
                .then(|| self.network.logits(&self.network.features(&batch)));
            let gradients =
                network.gradients(&batch, random, |now| by_logits(now, &truths, before));
            let rate = top_rate * (done * 20.0).min(1.0) * (1.0 + (PI * done).cos()) / 2.0;
            adam.step(network.parameters(), &gradients, rate);
        }

        let remember = |Class { label, exemplars, .. }| {
            let chosen = herd(&directions(&network, &exemplars), settings.exemplars);
            Class::new(label, chosen.iter().map(|&at| exemplars[at].clone()).collect(), &network)
        };
        let classes = classes.into_iter().map(remember).collect();
        Some(Self { network, classes })
    }
}

/// The gradient of the mean cross-entropy, plus that of the distillation loss, which holds the
/// softened scores of the old classes to what the network gave `before` this phase.
fn by_logits(logits: Array2<f32>, truths: &[usize], before: Option<Array2<f32>>) -> Array2<f32> {
    let mut gradient = logits.clone();
    softmax(gradient.view_mut(), 1.0);
    truths.iter().enumerate().for_each(|(sample, &truth)| gradient[[sample, truth]] -= 1.0);
    if let Some(mut before) = before {
        let old_classes = s![.., ..before.ncols()];
        let mut now = logits.slice_move(old_classes);
        softmax(now.view_mut(), TEMPERATURE);
        softmax(before.view_mut(), TEMPERATURE);
        gradient.slice_mut(old_classes).scaled_add(TEMPERATURE, &(now - before));
    }
    gradient / truths.len() as f32
}

fn softmax(mut logits: ArrayViewMut2<f32>, temperature: f32) {
    for mut row in logits.rows_mut() {
        let largest = row.fold(f32::MIN, |largest, &logit| largest.max(logit));
        row.mapv_inplace(|logit| ((logit - largest) / temperature).exp());
        row /= row.sum();
    }
}

/// The features of each skeleton, as a row of unit length.
fn directions(network: &DdNet, skeletons: &[Sequence]) -> Array2<f32> {
    let mut features = network.features(&skeletons.iter().map(Movement::of).collect::<Vec<_>>());
    for mut row in features.rows_mut() {
        row /= row.dot(&row).sqrt().max(f32::EPSILON);
    }
    features
}

fn unit_length(vector: Array1<f32>) -> Array1<f32> {
    let length = vector.dot(&vector).sqrt().max(f32::EPSILON);
    vector / length
}

/// Picks rows one by one, so that the mean of those picked stays nearest to the mean of all.
fn herd(rows: &Array2<f32>, count: usize) -> Vec<usize> {
    let Some(mean) = rows.mean_axis(Axis(0)) else { return Vec::new() };
    let (mut chosen, mut lacking) = (Vec::new(), mean.clone());
    while chosen.len() < count {
        let fits = rows.dot(&lacking);
        let free = (0..rows.nrows()).filter(|row| !chosen.contains(row));
        let Some(best) = free.max_by(|&a, &b| fits[a].total_cmp(&fits[b])) else { break };
        lacking += &(&mean - &rows.row(best));
        chosen.push(best);
    }
    chosen
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn herding_follows_the_mean_and_picks_no_row_twice() {
        let rows = array![[1.0, 0.0], [0.96, 0.28], [0.8, 0.6], [0.0, 1.0]];
        assert_eq!(herd(&rows, 3), [2, 1, 3]);
        assert_eq!(herd(&rows, 9), [2, 1, 3, 0]);
    }

    #[test]
    fn the_gradient_of_the_loss_matches_its_finite_difference() {
        let (logits, before) = (array![[0.3, -1.0, 0.8]], array![[2.0, 0.5]]);
        let log_share = |of: &[f32], at: usize, temperature: f32| {
            of[at] / temperature - of.iter().map(|l| (l / temperature).exp()).sum::<f32>().ln()
        };
        let gradient = by_logits(logits.clone(), &[2], Some(before.clone()));
        for class in 0..3 {
            let loss = |nudge: f32| {
                let mut now = logits.row(0).to_vec();
                now[class] += nudge;
                let soft = |old| {
                    log_share(&[2.0, 0.5], old, TEMPERATURE).exp()
                        * log_share(&now[..2], old, TEMPERATURE)
                };
                -log_share(&now, 2, 1.0) - TEMPERATURE.powi(2) * (soft(0) + soft(1))
            };
            assert!(((loss(0.01) - loss(-0.01)) / 0.02 - gradient[[0, class]]).abs() < 1e-3);
        }
    }
}
