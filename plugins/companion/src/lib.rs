//! The empathic companion: it answers what it sees with a voice, and keeps records that only the
//! therapist can read. It is a behaviour engine, and takes nothing but `people` and events.

mod button;
mod conversation;
mod imu;
mod indicator;
mod mode;
mod plugin;
mod reactions;
pub mod record;
mod scribe;
mod speaker;
mod voice;

pub use imu::ImuPlugin;
pub use plugin::{Companion, Download, NAME};

const SECOND_NS: i64 = 1_000_000_000;

fn nanoseconds(seconds: f32) -> i64 {
    (f64::from(seconds) * 1e9) as i64
}

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
