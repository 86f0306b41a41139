//! The one kind of layer that the networks are made of, forwards and backwards.

use fastrand::Rng;
use ndarray::{Array1, Array2, Axis, s};

const LEAK: f32 = 0.2;
const EPSILON: f32 = 1e-5;
/// How far a batch moves the remembered statistics.
const MOMENTUM: f32 = 0.1;

/// A row for each time step of each sample in turn, and a column for each channel.
#[derive(Clone)]
pub struct Signal {
    pub values: Array2<f32>,
    pub steps: usize,
}

impl Signal {
    pub fn zeros(samples: usize, steps: usize, channels: usize) -> Self {
        Self { values: Array2::zeros((samples * steps, channels)), steps }
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        rows_mut(&mut self.values)
    }
}

// Every matrix here is made in row order, and slices are far quicker to walk than views.
fn rows(matrix: &Array2<f32>) -> impl Iterator<Item = &[f32]> {
    debug_assert!(matrix.is_standard_layout());
    matrix.as_slice().unwrap_or_default().chunks_exact(matrix.ncols())
}

fn rows_mut(matrix: &mut Array2<f32>) -> impl Iterator<Item = &mut [f32]> {
    debug_assert!(matrix.is_standard_layout());
    let width = matrix.ncols();
    matrix.as_slice_mut().unwrap_or_default().chunks_exact_mut(width)
}

#[derive(Clone, Copy)]
pub struct Shape {
    /// The time steps that each filter spans: 1 or 3.
    pub taps: usize,
    pub channels: usize,
    /// The time steps of which only the largest value is kept.
    pub pool: usize,
    /// The share of channels that each training sample loses.
    pub dropout: f32,
}

impl Shape {
    pub const fn new(taps: usize, channels: usize, pool: usize, dropout: f32) -> Self {
        Self { taps, channels, pool, dropout }
    }
}

/// Convolution over time, batch normalisation, leaky ReLU, max pooling and dropout. On a single
/// time step it is a dense layer.
#[derive(Clone)]
pub struct Unit {
    shape: Shape,
    /// The filters, a column each; then the normalisation's scale and shift, a row each.
    pub parameters: [Array2<f32>; 2],
    /// The mean and the variance of each filter's output, a row each.
    pub statistics: Array2<f32>,
}

/// What a training pass leaves for the way back.
pub struct Trace {
    windows: Array2<f32>,
    steps: usize,
    normalised: Array2<f32>,
    inverse_deviations: Vec<f32>,
    /// For each output: the row that it came from, and the slope that it passed through.
    sources: Vec<(usize, f32)>,
}

/// A matrix that keeps the variance of what it multiplies.
pub fn random_weights(inputs: usize, outputs: usize, random: &mut Rng) -> Array2<f32> {
    let reach = (3.0 / inputs as f32).sqrt();
    Array2::from_shape_simple_fn((inputs, outputs), || (2.0 * random.f32() - 1.0) * reach)
}

impl Unit {
    pub fn new(inputs: usize, shape: Shape, random: &mut Rng) -> Self {
        let two_rows =
            |of: [f32; 2]| Array2::from_shape_fn((2, shape.channels), |(row, _)| of[row]);
        let filters = random_weights(inputs * shape.taps, shape.channels, random);
        Self { shape, parameters: [filters, two_rows([1., 0.])], statistics: two_rows([0., 1.]) }
    }

    pub fn infer(&self, input: Signal) -> Signal {
        let steps = input.steps;
        let mut outputs = self.windows(input).dot(&self.parameters[0]);
        normalise(&mut outputs, &self.statistics);
        self.activate(&outputs, steps, || 1.0).0
    }

    pub fn train(&mut self, input: Signal, random: &mut Rng) -> (Signal, Trace) {
        let (steps, windows) = (input.steps, self.windows(input));
        let mut normalised = windows.dot(&self.parameters[0]);
        let statistics = statistics(&normalised);
        self.statistics.zip_mut_with(&statistics, |old, new| *old += MOMENTUM * (new - *old));
        let inverse_deviations = normalise(&mut normalised, &statistics);
        let dropout = self.shape.dropout;
        let gain = || if random.f32() < dropout { 0.0 } else { 1.0 / (1.0 - dropout) };
        let (output, sources) = self.activate(&normalised, steps, gain);
        (output, Trace { windows, steps, normalised, inverse_deviations, sources })
    }

    /// From the gradient of the output to those of the input and of the parameters.
    pub fn back(&self, trace: &Trace, output: &Array2<f32>) -> (Array2<f32>, [Array2<f32>; 2]) {
        let channels = self.shape.channels;
        let mut gradient = Array2::zeros(trace.normalised.dim());
        let (mut by_scale, mut by_shift) = (vec![0.0; channels], vec![0.0; channels]);
        for (output, sources) in rows(output).zip(trace.sources.chunks_exact(channels)) {
            for (channel, (output, &(row, slope))) in output.iter().zip(sources).enumerate() {
                gradient[[row, channel]] = output * slope;
                by_scale[channel] += output * slope * trace.normalised[[row, channel]];
                by_shift[channel] += output * slope;
            }
        }
        // Each value also moves the batch's mean and variance.
        let share = 1.0 / gradient.nrows() as f32;
        let scales = self.parameters[1].row(0).to_vec();
        for (gradient, normalised) in rows_mut(&mut gradient).zip(rows(&trace.normalised)) {
            for c in 0..channels {
                gradient[c] -= share * (by_shift[c] + normalised[c] * by_scale[c]);
                gradient[c] *= scales[c] * trace.inverse_deviations[c];
            }
        }
        let by_norm =
            Array2::from_shape_fn((2, channels), |(row, c)| [&by_scale, &by_shift][row][c]);
        let by_windows = gradient.dot(&self.parameters[0].t());
        (self.unwindow(by_windows, trace.steps), [trace.windows.t().dot(&gradient), by_norm])
    }

    /// Puts each time step's neighbours beside it, so that a convolution is one matrix product.
    fn windows(&self, Signal { values, steps }: Signal) -> Array2<f32> {
        if self.shape.taps == 1 {
            return values;
        }
        let width = values.ncols();
        let mut windows = Array2::zeros((values.nrows(), self.shape.taps * width));
        let values: Vec<_> = rows(&values).collect();
        for (row, window) in rows_mut(&mut windows).enumerate() {
            for (tap, source) in self.taps(row, steps) {
                window[tap * width..][..width].copy_from_slice(values[source]);
            }
        }
        windows
    }

    fn unwindow(&self, windows: Array2<f32>, steps: usize) -> Array2<f32> {
        if self.shape.taps == 1 {
            return windows;
        }
        let width = windows.ncols() / self.shape.taps;
        let mut values = Array2::zeros((windows.nrows(), width));
        let mut targets: Vec<_> = rows_mut(&mut values).collect();
        for (row, window) in rows(&windows).enumerate() {
            for (tap, source) in self.taps(row, steps) {
                let part = &window[tap * width..][..width];
                targets[source].iter_mut().zip(part).for_each(|(sum, part)| *sum += part);
            }
        }
        values
    }

    /// Each tap of a row's window that lies within its own sample, with the row that it reads.
    fn taps(&self, row: usize, steps: usize) -> impl Iterator<Item = (usize, usize)> {
        let (half, step) = (self.shape.taps / 2, row % steps);
        let is_within = move |tap: &usize| (half..steps + half).contains(&(step + tap));
        (0..self.shape.taps).filter(is_within).map(move |tap| (tap, row + tap - half))
    }

    /// `gain` is asked once for each channel of each sample.
    fn activate(
        &self,
        normalised: &Array2<f32>,
        steps: usize,
        mut gain: impl FnMut() -> f32,
    ) -> (Signal, Vec<(usize, f32)>) {
        let Shape { channels, pool, .. } = self.shape;
        let mut output = Signal::zeros(normalised.nrows() / steps, steps / pool, channels);
        let mut sources = Vec::with_capacity(output.values.len());
        let [scales, shifts] = [0, 1].map(|row| self.parameters[1].row(row).to_vec());
        let (normalised, mut gains) = (rows(normalised).collect::<Vec<_>>(), vec![0.0; channels]);
        for (first, output) in (0..).step_by(pool).zip(output.rows_mut()) {
            if first % steps == 0 {
                gains.fill_with(&mut gain);
            }
            for c in 0..channels {
                let value = |row: usize| normalised[row][c] * scales[c] + shifts[c];
                let mut best = first;
                for row in first + 1..first + pool {
                    best = if value(row) > value(best) { row } else { best };
                }
                let slope = gains[c] * [LEAK, 1.0][usize::from(value(best) > 0.0)];
                output[c] = value(best) * slope;
                sources.push((best, slope));
            }
        }
        (output, sources)
    }
}

fn statistics(outputs: &Array2<f32>) -> Array2<f32> {
    let count = outputs.nrows() as f32;
    let means = (outputs.sum_axis(Axis(0)) / count).to_vec();
    let mut variances = vec![0.0; means.len()];
    for row in rows(outputs) {
        for ((variance, value), mean) in variances.iter_mut().zip(row).zip(&means) {
            *variance += (value - mean) * (value - mean);
        }
    }
    let mut statistics = Array2::zeros((2, means.len()));
    statistics.slice_mut(s![0, ..]).assign(&Array1::from(means));
    statistics.slice_mut(s![1, ..]).assign(&(Array1::from(variances) / count));
    statistics
}

/// Returns what each channel was multiplied by.
fn normalise(outputs: &mut Array2<f32>, statistics: &Array2<f32>) -> Vec<f32> {
    let means = statistics.row(0).to_vec();
    let gains: Vec<_> = statistics.row(1).iter().map(|v| (v + EPSILON).sqrt().recip()).collect();
    for row in rows_mut(outputs) {
        for ((value, mean), gain) in row.iter_mut().zip(&means).zip(&gains) {
            *value = (*value - mean) * gain;
        }
    }
    gains
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_gradient_matches_its_finite_difference() {
        for (taps, pool) in [(1, 1), (3, 2), (3, 4)] {
            let random = &mut Rng::with_seed(3);
            let mut unit = Unit::new(2, Shape { taps, channels: 3, pool, dropout: 0.2 }, random);
            unit.parameters[1] = random_weights(2, 3, random);
            let (input, pull) =
                (random_weights(12, 2, random), random_weights(12 / pool, 3, random));
            let run = |[input, filters, norm]: [Array2<f32>; 3]| {
                let mut unit = Unit { parameters: [filters, norm], ..unit.clone() };
                unit.train(Signal { values: input, steps: 4 }, &mut Rng::with_seed(1))
            };
            let [filters, norm] = unit.parameters.clone();
            let point = [input, filters, norm];
            let (by_input, [by_filters, by_norm]) = unit.back(&run(point.clone()).1, &pull);

            for (which, gradient) in [by_input, by_filters, by_norm].iter().enumerate() {
                for (at, slope) in gradient.indexed_iter() {
                    let loss = |nudge: f32| {
                        let mut point = point.clone();
                        point[which][at] += nudge;
                        (run(point).0.values * &pull).sum()
                    };
                    let measured = (loss(5e-4) - loss(-5e-4)) / 1e-3;
                    assert!((measured - slope).abs() < 0.01, "{which} {at:?}: {measured} {slope}");
                }
            }
        }
    }
}
