//! How the nodes are doing.

use serde::{Deserialize, Serialize};

use crate::Version;

/// `health/<host>`, once a second.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Health {
    pub v: Version,
    pub host: String,
    pub run: String,
    pub published_ns: i64,
    pub nodes: Vec<NodeHealth>,
    pub links: Vec<LinkHealth>,
    /// Malformed requests, malformed frames and unlisted keys, since the host started.
    pub rejected: u64,
}

/// The reply to the host's `status` command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Status {
    /// The host that was asked, whose `links` and `rejected` these are.
    pub host: String,
    /// Of the whole robot.
    pub nodes: Vec<NodeHealth>,
    pub links: Vec<LinkHealth>,
    pub rejected: u64,
    /// No sensitive topic can be read from outside.
    pub privacy_lock: bool,
}

/// The link to another host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct LinkHealth {
    pub host: String,
    pub up: bool,
    pub round_trip_ms: Option<f64>,
    /// How far its wall clock is ahead of ours.
    pub clock_ahead_ms: Option<f64>,
    pub sent_mbit_s: f32,
    pub received_mbit_s: f32,
    /// Messages skipped for a newer one on the way out, or stale or malformed on the way in.
    pub drops: u64,
    pub trouble: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct NodeHealth {
    pub name: String,
    pub host: String,
    pub kind: String,
    pub state: NodeState,
    /// Nothing subscribes to what it makes, so it makes nothing.
    pub idle: bool,
    /// Messages on its busiest topic, over the last second.
    pub rate_hz: f32,
    /// The mean age of their frames when it published them.
    pub latency_ms: Option<f32>,
    /// Inputs that it skipped for a newer one or could not read, since the host started.
    pub drops: u64,
    pub restarts: u32,
    pub device: Option<String>,
    pub last_error: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum NodeState {
    #[default]
    Starting,
    Running,
    /// Alive, but without something that it needs, such as its camera.
    Waiting,
    Paused,
    /// A source that has played to its end.
    Finished,
    Restarting,
    /// Past its restart limit.
    Failed,
    Stopped,
    /// Ready to take over from the host that it is the fallback for.
    Standby,
    /// On a host that is away.
    Unreachable,
}
