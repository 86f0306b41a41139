//! Trains the stroke network to tell which two of many performances are of the same gesture. Every
//! gesture is invented and used once, so it can learn only what carries over to new ones.
//!
//! `cargo run --release -p attune-actions --example train_strokes -- plugins/actions/weights/strokes.bin`

mod dice;
mod filming;
mod gesture;

use std::f32::consts::PI;

use anyhow::{Context, Result};
use attune_actions::neural::{Adam, Chain, Shape};
use attune_actions::strokes::{self, FEATURES};
use fastrand::Rng;
use ndarray::{Array2, Axis};

use self::dice::Dice;
use self::filming::film;
use self::gesture::Gesture;

const BATCHES: usize = 6000;
const GESTURES: usize = 96;
const TOP_RATE: f32 = 6e-3;
const TEMPERATURE: f32 = 0.2;
/// It is thrown away afterwards: the features that it reads suit real people better than its own.
const HEAD: [Shape; 2] = [Shape::new(1, 128, 1, 0.), Shape::new(1, 48, 1, 0.)];

fn main() -> Result<()> {
    let path = std::env::args().nth(1).context("name the file to write the weights to")?;
    let mut dice = Dice(Rng::with_seed(0));
    let mut network = strokes::untrained(&mut dice.0);
    let mut head = Chain::new(FEATURES, &HEAD, &mut dice.0);
    let (mut adam, mut recent_loss) = (Adam::default(), 0.);
    for batch in 1..=BATCHES {
        let gestures: Vec<_> = (0..GESTURES).map(|_| Gesture::invent(&mut dice)).collect();
        let arms: Vec<_> =
            gestures.iter().flat_map(|it| [it, it]).map(|it| film(it, &mut dice)).collect();
        let (features, traces) = network.train(strokes::input(&arms), &mut dice.0);
        let (outputs, head_traces) = head.train(features, &mut dice.0);
        let (loss, by_outputs) = contrast(&outputs.values);
        let (by_features, by_head) = head.back(&head_traces, by_outputs);
        let gradients = [network.back(&traces, by_features).1, by_head].concat();

        let progress = batch as f32 / BATCHES as f32;
        let rate = TOP_RATE * (progress * 20.).min(1.) * (1. + (PI * progress).cos()) / 2.;
        adam.step(network.parameters().chain(head.parameters()), &gradients, rate);
        recent_loss += loss / 500.;
        if batch % 500 == 0 {
            println!("batch {batch} of {BATCHES}: loss {:.3}", std::mem::take(&mut recent_loss));
            let bytes: Vec<_> = network.numbers().flat_map(|number| number.to_le_bytes()).collect();
            std::fs::write(&path, bytes).with_context(|| format!("cannot write {path}"))?;
        }
    }
    Ok(())
}

/// The cross-entropy of picking each row's twin by cosine, and its gradient. Twins are adjacent.
fn contrast(outputs: &Array2<f32>) -> (f32, Array2<f32>) {
    let row_sums = |matrix: Array2<f32>| matrix.sum_axis(Axis(1)).insert_axis(Axis(1));
    let (count, lengths) = (outputs.nrows(), row_sums(outputs.pow2()).sqrt());
    let directions = outputs / &lengths;
    let mut odds = (directions.dot(&directions.t()) / TEMPERATURE).exp();
    odds.diag_mut().fill(0.);
    let mut by_logits = &odds / &row_sums(odds.clone());
    let loss = (0..count).map(|row| -by_logits[[row, row ^ 1]].ln()).sum::<f32>() / count as f32;
    (0..count).for_each(|row| by_logits[[row, row ^ 1]] -= 1.);

    let by_directions =
        (&by_logits + &by_logits.t()).dot(&directions) / (TEMPERATURE * count as f32);
    let lengthwise = &directions * &row_sums(&by_directions * &directions);
    (loss, ((by_directions - lengthwise) / lengths).as_standard_layout().into_owned())
}
