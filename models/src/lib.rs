//! Perception as plain functions and structs: a picture goes in, a typed result comes out.

mod body;
mod cache;
mod camera;
mod catalog;
mod crowd;
mod detector;
mod emotion;
mod engine;
mod error;
mod face;
mod fetch;
mod geometry;
mod head;
mod identity;
mod import;
mod lookout;
mod manifest;
mod motion;
mod picture;
mod repose;
mod smoothing;
mod stillness;
mod warp;

pub use body::{BodySettings, BodyTracker};
pub use cache::{Cache, Entry, State};
pub use crowd::{Change, Crowd, CrowdUpdate, TrackKey};
pub use emotion::{EmotionReader, EmotionSettings};
pub use engine::{Device, EngineOptions, Library, Network, Outputs, Run};
pub use error::{Error, Result};
pub use face::{FaceSettings, FaceTracker, WayUp};
pub use identity::{
    Embedder, Embedding, IdentitySettings, Recognizer, Roster, Unfit, check_likeness,
    choose_subject,
};
pub use import::to_onnx;
pub use manifest::{Activation, Colour, Input, Manifest, Source};
pub use motion::{KeyFrames, Metric, MotionSettings, SegmentReader, SegmentSettings};
pub use picture::{Picture, image_of};
pub use stillness::Stillness;

/// Property tests that try the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
