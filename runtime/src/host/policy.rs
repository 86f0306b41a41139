//! When a node counts as hung, and when to start it again.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::Seconds;

const FIRST_BACKOFF: Duration = Duration::from_millis(50);
const LONGEST_BACKOFF: Duration = Duration::from_secs(1);

/// The `[supervision]` table.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub hang_timeout_s: Seconds,
    pub start_timeout_s: Seconds,
    pub max_restarts: usize,
    pub restart_window_s: Seconds,
    /// Lets the `drill` command make any node fail.
    pub drills: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            hang_timeout_s: Seconds(Duration::from_secs(3)),
            start_timeout_s: Seconds(Duration::from_secs(20)),
            max_restarts: 5,
            restart_window_s: Seconds(Duration::from_secs(60)),
            drills: false,
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    RestartAfter(Duration),
    /// Past the limit. Nobody may be there to restart it, so it gets new tries after a rest.
    FailFor(Duration),
}

/// One node's recent failures.
#[derive(Default)]
pub struct Failures(VecDeque<Instant>);

impl Failures {
    pub fn judge(&mut self, now: Instant, policy: &Policy) -> Verdict {
        let window = policy.restart_window_s.0;
        self.0.retain(|&failed| now - failed < window);
        let earlier = self.0.len();
        if earlier >= policy.max_restarts {
            return Verdict::FailFor(window);
        }
        self.0.push_back(now);
        Verdict::RestartAfter((FIRST_BACKOFF * (1 << earlier.min(8))).min(LONGEST_BACKOFF))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backoff_doubles_up_to_the_limit_and_old_failures_are_forgiven() {
        let policy = Policy { max_restarts: 6, ..Policy::default() };
        let (start, mut failures) = (Instant::now(), Failures::default());
        let mut at = |second| failures.judge(start + Duration::from_secs(second), &policy);
        for (second, backoff_ms) in (0..).zip([50, 100, 200, 400, 800, 1000]) {
            assert_eq!(at(second), Verdict::RestartAfter(Duration::from_millis(backoff_ms)));
        }
        assert_eq!(at(6), Verdict::FailFor(Duration::from_secs(60)));
        assert_eq!(at(66), Verdict::RestartAfter(FIRST_BACKOFF));
    }
}
