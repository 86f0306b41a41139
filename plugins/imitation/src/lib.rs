//! The imitation game of Boucenna et al., "A Robot Learns the Facial Expressions Recognition and
//! Face/Non-face Discrimination Through an Imitation Game". Equation numbers are that paper's.
//!
//! Each part can be used without the others:
//!
//! ```text
//! frame ─┬─ vision ── signatures ── categories ── association ── decision
//!        └─ rhythm ── whether a partner took part ────┘
//! ```

pub mod association;
pub mod categories;
pub mod decision;
mod error;
pub mod game;
pub mod learner;
mod matrix;
pub mod memory;
pub mod partner;
pub mod rhythm;
mod settings;
pub mod vision;

pub use error::{Error, Result};
pub use learner::Imitation;
pub use matrix::{Packed, Signatures};
pub use partner::sensor::SimulatedPartner;
pub use settings::{Preset, Settings};
