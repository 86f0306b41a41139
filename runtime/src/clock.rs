//! The host's time.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

pub const MILLISECOND_NS: i64 = 1_000_000;
pub const SECOND_NS: i64 = 1_000_000_000;

/// Nanoseconds since the Unix epoch as of the start, and monotonic from then on. Inside a host
/// time never steps, so joins and deadlines need no care; only readers get the wall clock.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    started: Instant,
    started_ns: i64,
}

impl Clock {
    pub fn start() -> Self {
        Self { started: Instant::now(), started_ns: wall_ns() }
    }

    pub fn now_ns(&self) -> i64 {
        self.started_ns + nanoseconds(self.started.elapsed())
    }

    pub fn until(&self, time_ns: i64) -> Duration {
        Duration::from_nanos(time_ns.saturating_sub(self.now_ns()).try_into().unwrap_or(0))
    }

    /// How far the wall clock has been set since the start, in whole milliseconds so that one
    /// frame has one time on every topic.
    pub fn wall_step_ns(&self) -> i64 {
        let step_ns = wall_ns() - self.now_ns();
        (step_ns + step_ns.signum() * MILLISECOND_NS / 2) / MILLISECOND_NS * MILLISECOND_NS
    }
}

pub fn nanoseconds(duration: Duration) -> i64 {
    duration.as_nanos().try_into().unwrap_or(i64::MAX)
}

fn wall_ns() -> i64 {
    nanoseconds(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
}
