//! Tells who a face belongs to, of the people who have been enrolled.

mod embedder;
mod enrolment;
mod recognizer;
mod roster;

use schemars::JsonSchema;
use serde::Deserialize;

pub use self::embedder::{Embedder, Embedding};
pub use self::enrolment::{Unfit, check_likeness, choose_subject};
pub use self::recognizer::Recognizer;
pub use self::roster::Roster;
use crate::Device;

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct IdentitySettings {
    pub device: Device,
    pub model: String,
    /// The cosine from which a face is given a name. It goes with the model.
    pub threshold: f32,
}

impl Default for IdentitySettings {
    fn default() -> Self {
        Self { device: Device::default(), model: "face-identity".into(), threshold: 0.4 }
    }
}
