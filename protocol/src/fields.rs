//! The `fields/<plugin>` topic: what a plugin wants said of each person in `people`.

use serde::{Deserialize, Serialize};

use crate::{TrackId, Value};

/// Replaces all that the plugin said before of this source's people.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Fields {
    pub source: String,
    /// Of the frame that this was learned from.
    pub captured_ns: i64,
    pub people: Vec<Attachment>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Attachment {
    pub about: Subject,
    /// A map, which appears as the person's `plugins.<plugin>`. An [`Action`](crate::Action)
    /// under the key `action` also becomes the person's `action`.
    #[cfg_attr(feature = "schema", schemars(with = "serde_json::Map<String, serde_json::Value>"))]
    pub fields: Value,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged)]
pub enum Subject {
    /// An id from `people`.
    Person(String),
    /// A track from `faces`, `crops`, `landmarks` or `emotions`.
    Face(TrackId),
}
