//! Small networks over time, which both run and train with no library but a matrix product.

mod adam;
mod unit;

use fastrand::Rng;
use ndarray::Array2;

pub use self::adam::Adam;
pub use self::unit::{Shape, Signal, random_weights};
use self::unit::{Trace, Unit};

/// Layers that each read the one before.
#[derive(Clone)]
pub struct Chain(Vec<Unit>);

/// What a training pass through a [`Chain`] leaves for the way back.
pub struct Traces(Vec<Trace>);

impl Chain {
    pub fn new(mut inputs: usize, shapes: &[Shape], random: &mut Rng) -> Self {
        let unit = |shape: &Shape| {
            Unit::new(std::mem::replace(&mut inputs, shape.channels), *shape, random)
        };
        Self(shapes.iter().map(unit).collect())
    }

    pub fn infer(&self, input: Signal) -> Signal {
        self.0.iter().fold(input, |signal, unit| unit.infer(signal))
    }

    pub fn train(&mut self, input: Signal, random: &mut Rng) -> (Signal, Traces) {
        let mut traces = Vec::new();
        let output = self.0.iter_mut().fold(input, |signal, unit| {
            let (output, trace) = unit.train(signal, random);
            traces.push(trace);
            output
        });
        (output, Traces(traces))
    }

    /// From the gradient of the output to those of the input and of [`Self::parameters`].
    pub fn back(&self, traces: &Traces, by_output: Array2<f32>) -> (Array2<f32>, Vec<Array2<f32>>) {
        let mut gradients = Vec::new();
        let by_input = self.0.iter().zip(&traces.0).rfold(by_output, |by_output, (unit, trace)| {
            let (by_input, by_parameters) = unit.back(trace, &by_output);
            gradients.splice(..0, by_parameters);
            by_input
        });
        (by_input, gradients)
    }

    pub fn parameters(&mut self) -> impl Iterator<Item = &mut Array2<f32>> {
        self.0.iter_mut().flat_map(|unit| &mut unit.parameters)
    }

    /// All that it has learned.
    pub fn numbers(&mut self) -> impl Iterator<Item = &mut f32> {
        let units = self.0.iter_mut();
        units.flat_map(|unit| unit.parameters.iter_mut().chain([&mut unit.statistics])).flatten()
    }
}
