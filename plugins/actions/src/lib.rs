//! Recognises what people do from their skeletons, and learns a new action from a few
//! demonstrations.

mod cholesky;
pub mod classroom;
pub mod commands;
mod ddnet;
pub mod evaluation;
mod features;
mod figure;
mod gestures;
pub mod icarl;
mod instant;
pub mod label;
pub mod learner;
mod likeness;
pub mod looks;
pub mod method;
pub mod neural;
mod plugin;
mod posing;
pub mod repertoire;
pub mod skeleton;
pub mod spotter;
pub mod strokes;
pub mod watcher;

pub use self::plugin::{ActionsPlugin, NAME};
