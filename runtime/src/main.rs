//! The attune program. `docs/architecture.md` is the map.

// These panic on a closed pipe.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod analysis;
mod bus;
mod cli;
mod clock;
mod config;
mod console;
mod engine;
mod gallery;
mod host;
mod keys;
mod link;
mod media;
mod node;
mod nodes;
mod plugin;
mod process;
mod recording;
mod state;
mod store;

fn main() {
    process::prepare();
    process::exit(cli::main())
}

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
