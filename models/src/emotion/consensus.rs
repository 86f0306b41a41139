//! The consensus of temporal segment networks: the recent past is cut into three segments, and each
//! has one vote however many frames fell in it.

use std::collections::VecDeque;

pub const SEGMENT_S: f32 = 0.25;
const SEGMENTS: usize = 3;
/// Closer frames show the same expression, and are not worth a run of the network.
const READ_EVERY_S: f32 = 0.08;

#[derive(Default)]
pub struct Consensus {
    /// With their ages in seconds, newest first.
    readings: VecDeque<(f32, Vec<f32>)>,
}

impl Consensus {
    pub fn pass_time(&mut self, elapsed_s: f32) {
        self.readings.retain_mut(|(age_s, _)| {
            *age_s += elapsed_s;
            segment_of(*age_s) < SEGMENTS
        });
    }

    pub fn wants_reading(&self) -> bool {
        self.readings.front().is_none_or(|(age_s, _)| *age_s >= READ_EVERY_S)
    }

    pub fn add(&mut self, reading: Vec<f32>) {
        self.readings.push_front((0.0, reading));
    }

    pub fn mean(&self) -> Vec<f32> {
        let mut counts = [0u16; SEGMENTS];
        self.readings.iter().for_each(|(age_s, _)| counts[segment_of(*age_s)] += 1);
        let votes = counts.iter().filter(|count| **count > 0).count() as f32;
        let mut mean = Vec::new();
        for (age_s, reading) in &self.readings {
            let weight = 1.0 / (votes * f32::from(counts[segment_of(*age_s)]));
            mean.resize(reading.len(), 0.0);
            mean.iter_mut().zip(reading).for_each(|(mean, value)| *mean += weight * value);
        }
        mean
    }
}

fn segment_of(age_s: f32) -> usize {
    (age_s / SEGMENT_S) as usize
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_newest_segment_has_a_third_of_the_say_and_the_distant_past_none(
            gaps_s in prop::collection::vec(0.01..0.24f32, 100),
        ) {
            let (mut consensus, mut left_s) = (Consensus::default(), gaps_s.iter().sum::<f32>());
            for gap_s in gaps_s {
                left_s -= gap_s;
                consensus.pass_time(gap_s);
                consensus.add(vec![f32::from(left_s < SEGMENT_S), f32::from(left_s > 0.76)]);
            }
            let mean = consensus.mean();
            prop_assert!((mean[0] - 1.0 / 3.0).abs() < 1e-4 && mean[1] == 0.0, "{mean:?}");
        }
    }
}
