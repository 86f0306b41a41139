//! DD-Net (Yang et al. 2019) in its small size of 0.15 million parameters: a branch for each view of
//! a movement, a trunk of convolutions over time, and a classifier that can gain and lose classes.

mod input;

use anyhow::{Result, ensure};
use fastrand::Rng;
use ndarray::{Array2, ArrayView2, Axis, s};

pub use self::input::Movement;
use self::input::{COORDINATES, DISTANCES, FRAMES, views};
use crate::neural::{Chain, Shape, Signal, random_weights};

const FILTERS: usize = 16;
const FEATURES: usize = 128;

/// Fast motion has half as many time steps as the other views, which are pooled to match it.
const fn branch(pool: usize) -> [Shape; 3] {
    [
        Shape::new(1, 2 * FILTERS, 1, 0.1),
        Shape::new(3, FILTERS, 1, 0.1),
        Shape::new(1, FILTERS, pool, 0.1),
    ]
}

const TRUNK: [Shape; 8] = [
    Shape::new(3, 2 * FILTERS, 1, 0.0),
    Shape::new(3, 2 * FILTERS, 2, 0.1),
    Shape::new(3, 4 * FILTERS, 1, 0.0),
    Shape::new(3, 4 * FILTERS, 2, 0.1),
    Shape::new(3, 8 * FILTERS, 1, 0.0),
    Shape::new(3, 8 * FILTERS, FRAMES / 8, 0.1),
    Shape::new(1, FEATURES, 1, 0.2),
    Shape::new(1, FEATURES, 1, 0.2),
];

#[derive(Clone)]
pub struct DdNet {
    branches: [Chain; 3],
    trunk: Chain,
    /// A column for each class.
    classifier: Array2<f32>,
}

impl DdNet {
    pub fn new(classes: usize, random: &mut Rng) -> Self {
        let branches = [(DISTANCES, 2), (COORDINATES, 2), (COORDINATES, 1)];
        let branches = branches.map(|(inputs, pool)| Chain::new(inputs, &branch(pool), random));
        let trunk = Chain::new(3 * FILTERS, &TRUNK, random);
        Self { branches, trunk, classifier: random_weights(FEATURES, classes, random) }
    }

    pub fn add_class(&mut self, random: &mut Rng) {
        self.classifier =
            side_by_side(&[self.classifier.view(), random_weights(FEATURES, 1, random).view()]);
    }

    pub fn remove_class(&mut self, class: usize) {
        let (before, after) = self.classifier.view().split_at(Axis(1), class);
        self.classifier = side_by_side(&[before, after.slice(s![.., 1..])]);
    }

    /// A row for each movement.
    pub fn features(&self, batch: &[Movement]) -> Array2<f32> {
        let branches = self.branches.iter().zip(views(batch));
        let branches: Vec<_> = branches.map(|(chain, view)| chain.infer(view)).collect();
        self.trunk.infer(join(&branches)).values
    }

    pub fn logits(&self, features: &Array2<f32>) -> Array2<f32> {
        features.dot(&self.classifier)
    }

    /// One training pass. `by_logits` turns the logits into the loss's gradient, and the result is
    /// its gradient for each of [`Self::parameters`].
    pub fn gradients(
        &mut self,
        batch: &[Movement],
        random: &mut Rng,
        by_logits: impl FnOnce(Array2<f32>) -> Array2<f32>,
    ) -> Vec<Array2<f32>> {
        let branches = self.branches.iter_mut().zip(views(batch));
        let (outputs, traces): (Vec<_>, Vec<_>) =
            branches.map(|(chain, view)| chain.train(view, random)).unzip();
        let (Signal { values: features, .. }, trunk_traces) =
            self.trunk.train(join(&outputs), random);

        let by_logits = by_logits(self.logits(&features));
        let by_features = side_by_side(&[by_logits.dot(&self.classifier.t()).view()]);
        let (by_joined, by_trunk) = self.trunk.back(&trunk_traces, by_features);
        let branches = self.branches.iter().zip(&traces);
        let by_branches = (branches.zip(by_joined.axis_chunks_iter(Axis(1), FILTERS)))
            .flat_map(|((chain, traces), part)| chain.back(traces, side_by_side(&[part])).1);
        by_branches.chain(by_trunk).chain([features.t().dot(&by_logits)]).collect()
    }

    pub fn parameters(&mut self) -> impl Iterator<Item = &mut Array2<f32>> {
        let chains = self.branches.iter_mut().chain([&mut self.trunk]);
        chains.flat_map(Chain::parameters).chain([&mut self.classifier])
    }

    /// All that the network has learned.
    pub fn numbers(&self) -> Vec<f32> {
        self.clone().numbers_mut().map(|number| *number).collect()
    }

    pub fn from_numbers(classes: usize, numbers: &[f32]) -> Result<Self> {
        let mut network = Self::new(classes, &mut Rng::with_seed(0));
        let fits = network.numbers_mut().count() == numbers.len();
        ensure!(fits && numbers.iter().all(|n| n.is_finite()), "its network is damaged");
        network.numbers_mut().zip(numbers).for_each(|(slot, number)| *slot = *number);
        Ok(network)
    }

    fn numbers_mut(&mut self) -> impl Iterator<Item = &mut f32> {
        let chains = self.branches.iter_mut().chain([&mut self.trunk]);
        chains.flat_map(Chain::numbers).chain(&mut self.classifier)
    }
}

fn join(branches: &[Signal]) -> Signal {
    let views: Vec<_> = branches.iter().map(|branch| branch.values.view()).collect();
    Signal { values: side_by_side(&views), steps: branches[0].steps }
}

/// In row order, which ndarray's own `concatenate` does not keep.
fn side_by_side(parts: &[ArrayView2<f32>]) -> Array2<f32> {
    let mut whole = Array2::zeros((parts[0].nrows(), parts.iter().map(|part| part.ncols()).sum()));
    let mut start = 0;
    for part in parts {
        whole.slice_mut(s![.., start..start + part.ncols()]).assign(part);
        start += part.ncols();
    }
    whole
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::icarl::tests::performance;

    #[test]
    fn the_gradient_of_every_layer_matches_its_finite_difference() {
        let random = &mut Rng::with_seed(5);
        let batch: Vec<_> =
            (0..8).map(|kind| Movement::of(&performance(kind, random).skeleton)).collect();
        let (network, pull) = (DdNet::new(3, random), random_weights(8, 3, random));
        let run = |mut network: DdNet| {
            let mut loss = 0.0;
            let gradients = network.gradients(&batch, &mut Rng::with_seed(1), |logits| {
                loss = (logits * &pull).sum();
                pull.clone()
            });
            (loss, gradients)
        };
        let gradients = run(network.clone()).1;
        assert_eq!(gradients.len(), network.clone().parameters().count());
        for (which, gradient) in gradients.iter().enumerate() {
            let loss = |change: f32| {
                let mut network = network.clone();
                let step = change / gradient.pow2().sum();
                network.parameters().nth(which).unwrap().scaled_add(step, gradient);
                run(network).0
            };
            let ratio = (loss(1e-3) - loss(-1e-3)) / 2e-3;
            assert!((ratio - 1.0).abs() < 0.05, "parameter {which}: {ratio}");
        }
    }
}
