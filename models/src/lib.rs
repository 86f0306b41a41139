//! Perception as plain functions and structs: a picture goes in, a typed result comes out.

mod cache;
mod catalog;
mod engine;
mod error;
mod fetch;
mod import;
mod manifest;

pub use cache::{Cache, Entry, State};
pub use engine::{Device, EngineOptions, Library, Network, Outputs};
pub use error::{Error, Result};
pub use manifest::{Colour, Input, Manifest, Source};
