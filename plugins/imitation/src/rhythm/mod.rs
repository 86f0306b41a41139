//! The rhythm of the exchange: motion, its onsets, their prediction, and what that says of a partner.

mod gate;
mod motion;
mod network;

pub use gate::{Gate, Verdict};
pub use motion::{Derivation, Motion};
pub use network::Network;
