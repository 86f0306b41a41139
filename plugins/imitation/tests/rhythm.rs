#![cfg(test)]

use attune_imitation::rhythm::{Derivation, Gate, Network, Verdict};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn is_near(predicted_s: Option<f64>, period_s: f64) -> bool {
    predicted_s.is_some_and(|predicted_s| (predicted_s / period_s - 1.0).abs() < 0.1)
}

#[test]
fn one_interval_teaches_any_period_from_half_a_second_to_four() {
    let mut worst = 0.0_f64;
    for period_s in (50..=400).map(|hundredths| f64::from(hundredths) / 100.0) {
        let mut network = Network::default();
        assert_eq!((network.event(7.0), network.event(7.0 + period_s)), (None, None));
        assert!(is_near(network.period_s(), period_s), "{period_s}: {network:?}");
        let due_s = 7.0 + 2.0 * period_s;
        assert!(network.expectation(due_s) > 0.99);
        assert!(network.expectation(due_s - period_s / 2.0) < 0.2);
        worst = worst.max((network.period_s().unwrap() / period_s - 1.0).abs());
    }
    println!("the worst error is {worst:.3}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(64) })]

    /// From motion at 30 frames a second, over a restless background.
    #[test]
    fn a_change_of_tempo_is_an_error_once_and_then_the_new_rhythm(before in 15..=120u32, after in 15..=120u32) {
        let mut beats = vec![30];
        for period in [before, before, after, after] {
            beats.push(beats.last().unwrap() + period);
        }
        let (mut derivation, mut network, mut heard) = (Derivation::default(), Network::default(), Vec::new());
        for frame in 0..=*beats.last().unwrap() {
            let is_moving = beats.iter().any(|beat| (*beat..beat + 4).contains(&frame));
            let motion = if is_moving { 6.0 } else { 1.0 + f64::from(frame % 3) * 0.2 };
            let now_s = f64::from(frame) / 30.0;
            if derivation.fires(now_s, motion) {
                heard.push((network.event(now_s), network.period_s()));
            }
        }
        prop_assert_eq!(heard.len(), 5);
        let error = |beat: usize| heard[beat].0.unwrap();
        prop_assert!(error(2).abs() < 0.1 && error(4).abs() < 0.1);
        prop_assert!(is_near(Some(error(3) + 1.0), f64::from(after) / f64::from(before)));
        prop_assert!(is_near(heard[3].1, f64::from(after) / 30.0));
    }
}

#[test]
fn a_long_pause_is_an_error_and_not_a_tempo() {
    let mut network = Network::default();
    let errors = [0.0, 2.0, 62.0, 64.0].map(|time_s| network.event(time_s));
    assert!(errors[2].unwrap() > 20.0 && errors[3].unwrap().abs() < 0.1, "{errors:?}");
}

/// Turns of two seconds, each with a movement after this delay. `P` is a partner, `n` is nobody.
fn verdicts(delays_s: &[Option<f64>]) -> String {
    let (mut network, mut gate) = (Network::default(), Gate::default());
    let mut verdicts = vec!['.'; delays_s.len()];
    for (turn, delay_s) in delays_s.iter().enumerate() {
        if let Some(delay_s) = delay_s {
            gate.movement(*delay_s <= 1.2, network.event(2.0 * turn as f64 + delay_s));
        }
        for (turn, verdict) in gate.end_turn(turn) {
            verdicts[turn] = if verdict == Verdict::Partner { 'P' } else { 'n' };
        }
    }
    verdicts.into_iter().collect()
}

#[test]
fn only_turns_in_a_predicted_run_had_a_partner() {
    let visit = [[None; 4], [0.4, 0.7, 0.5, 0.6].map(Some), [None; 4], [None; 4]].concat();
    assert_eq!(verdicts(&visit), "nnn.PPPP.nnnn...");
    // Each of these is prompt, so it is the prediction's error that refuses them.
    assert_eq!(verdicts(&[0.1, 1.1, 0.1, 1.1, 0.1, 1.1].map(Some)), "......");
    // A steady rhythm, but not an answer to the robot.
    assert_eq!(verdicts(&[Some(1.7); 6]), "nnn...");
}
