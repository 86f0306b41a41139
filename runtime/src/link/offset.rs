//! Estimates how far another host's clock is ahead, as NTP does: from the quickest recent round
//! trip, since that one leaves the least room for the two ways to differ.

use std::collections::VecDeque;

use crate::clock::{MILLISECOND_NS, SECOND_NS};

/// Quartz drifts about 0.05 ms a second, so an older measurement is worth less than a slower one.
const MEMORY_NS: i64 = 10 * SECOND_NS;

/// Asked and heard on our clock, answered on theirs.
#[derive(Clone, Copy)]
pub struct Exchange {
    pub asked_ns: i64,
    pub answered_ns: i64,
    pub heard_ns: i64,
}

impl Exchange {
    pub fn round_trip_ns(&self) -> i64 {
        self.heard_ns.saturating_sub(self.asked_ns)
    }

    fn ahead_ns(&self) -> i64 {
        self.answered_ns.saturating_sub(self.asked_ns.midpoint(self.heard_ns))
    }

    /// Whether no delay on the way could explain the difference, as after a suspend.
    fn contradicts(&self, other: &Self) -> bool {
        let doubt_ns = self.round_trip_ns().midpoint(other.round_trip_ns()).unsigned_abs();
        self.ahead_ns().abs_diff(other.ahead_ns()) > doubt_ns + MILLISECOND_NS.unsigned_abs()
    }
}

/// The exchanges that are or may yet become the best: each later and slower than the one before.
#[derive(Default)]
pub struct Offset(VecDeque<Exchange>);

impl Offset {
    pub fn add(&mut self, new: Exchange) {
        self.0.retain(|old| {
            let is_recent = new.heard_ns - old.heard_ns < MEMORY_NS;
            is_recent && old.round_trip_ns() < new.round_trip_ns() && !old.contradicts(&new)
        });
        self.0.push_back(new);
    }

    pub fn ahead_ns(&self) -> Option<i64> {
        self.0.front().map(Exchange::ahead_ns)
    }

    pub fn round_trip_ns(&self) -> Option<i64> {
        self.0.front().map(Exchange::round_trip_ns)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const MS: i64 = MILLISECOND_NS;
    const DAYS_19: i64 = 19 * 86_400 * SECOND_NS;

    fn exchange(asked_ns: i64, ahead_ns: i64, (there_ms, back_ms): (i64, i64)) -> Exchange {
        let answered_ns = asked_ns + there_ms * MS;
        Exchange {
            asked_ns,
            answered_ns: answered_ns + ahead_ns,
            heard_ns: answered_ns + back_ms * MS,
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_error_is_within_half_the_quickest_round_trip_and_a_jump_is_followed_at_once(
            ahead_ns in -DAYS_19..DAYS_19,
            delays_ms in prop::collection::vec((0..300i64, 0..300i64), 1..80),
        ) {
            let mut offset = Offset::default();
            for (number, delays_ms) in (0..).zip(&delays_ms) {
                offset.add(exchange(number * 100 * MS, ahead_ns, *delays_ms));
            }
            let quickest_ms = delays_ms.iter().map(|(there, back)| there + back).min().unwrap();
            prop_assert!((offset.ahead_ns().unwrap() - ahead_ns).abs() <= quickest_ms * MS / 2);

            offset.add(exchange(8000 * MS, ahead_ns + 5 * SECOND_NS, (400, 400)));
            prop_assert_eq!(offset.ahead_ns(), Some(ahead_ns + 5 * SECOND_NS));
        }
    }
}
