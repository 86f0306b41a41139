//! What hosts say to each other: this header, then any packets, as the parts of one message.

use std::collections::BTreeSet;

use attune_protocol::topic::Topic;
use attune_protocol::{Command, NodeHealth, Reply, Version};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Envelope {
    pub v: Version,
    pub run: String,
    pub number: u64,
    pub sent_ns: i64,
    pub body: Body,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    Ping,
    Hello(Hello),
    Ack {
        of_run: String,
        of_number: u64,
        of_sent_ns: i64,
    },
    State,
    /// A batch is sent until it is acknowledged, so it may come twice.
    Events {
        batch: u64,
    },
    Call {
        id: u64,
        command: Command,
    },
    Answer {
        id: u64,
        reply: Reply,
    },
}

/// All that one host needs to know of another.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Hello {
    pub config_digest: u32,
    pub wall_step_ns: i64,
    /// What it can send.
    pub topics: Vec<Topic>,
    /// What it has a use for now, of the topics of the host that it is speaking to.
    pub wants: BTreeSet<String>,
    pub nodes: Vec<NodeHealth>,
}
