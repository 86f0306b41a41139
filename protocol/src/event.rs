//! The `events/<kind>` topics.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use crate::{Value, Version};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Event {
    pub v: Version,
    pub source: String,
    /// Changes whenever the host starts. The host fills it in.
    pub run: String,
    /// Counts from 0 for each topic within a `run`. The host fills it in.
    pub seq: u64,
    pub captured_ns: i64,
    pub kind: String,
    pub person: Option<String>,
    pub label: Option<String>,
}

/// What a late subscriber missed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct History {
    pub v: Version,
    pub run: String,
    /// The most recent events, oldest first, each with its `topic`.
    #[cfg_attr(
        feature = "schema",
        schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")
    )]
    pub events: Vec<Value>,
    /// How many events each topic has had in this run.
    pub counts: BTreeMap<String, u64>,
    /// The ids of all who have arrived and not left.
    pub present: Vec<String>,
}

/// Tells a reader how many events it missed.
#[derive(Debug, Default)]
pub struct EventGaps {
    last_by_kind: HashMap<String, (String, u64)>,
}

impl EventGaps {
    /// How many events of this kind were lost since the last one that was read.
    pub fn missed_before(&mut self, event: &Event) -> u64 {
        match self.last_by_kind.insert(event.kind.clone(), (event.run.clone(), event.seq)) {
            Some((run, last)) if run == event.run => {
                event.seq.saturating_sub(last).saturating_sub(1)
            }
            Some(_) => event.seq,
            None => 0,
        }
    }
}
