//! What the host and a node's actor say to each other: a MessagePack header, then any packets.
//!
//! A node is sent work only after it has said that it is ready. Until then its messages wait in
//! its mailbox, where a new frame replaces the old one and the drop is counted.

use std::collections::BTreeSet;

use anyhow::Result;
use attune_protocol::{Command, Reply};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::bus::{Ports, socket};
use crate::node::Condition;

const ENDPOINT: &str = "inproc://nodes";
/// Bounds what a source can send ahead of the host.
const MAX_IN_FLIGHT: i32 = 8;

/// Tells one start of one node from every other, so that a node given up as hung goes unheard.
pub type Generation = u64;

#[derive(Serialize, Deserialize)]
pub struct Work {
    pub wanted: BTreeSet<String>,
    pub command: Option<Command>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    /// It has done all its work, the command included.
    pub ready: bool,
    pub reply: Option<Reply>,
    pub unreadable_inputs: u64,
    pub condition: Condition,
    pub ports: Option<Ports>,
}

pub fn bind(context: &zmq::Context) -> Result<zmq::Socket> {
    let exchange = context.socket(zmq::ROUTER)?;
    exchange.set_rcvhwm(MAX_IN_FLIGHT)?;
    exchange.set_linger(0)?;
    socket::bind(&exchange, ENDPOINT)?;
    Ok(exchange)
}

pub fn connect(context: &zmq::Context, generation: Generation) -> Result<zmq::Socket> {
    let line = context.socket(zmq::DEALER)?;
    line.set_identity(&routing_id(generation))?;
    line.set_sndhwm(MAX_IN_FLIGHT)?;
    line.connect(ENDPOINT)?;
    Ok(line)
}

pub fn routing_id(generation: Generation) -> Bytes {
    generation.to_string().into()
}
