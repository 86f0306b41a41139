//! A node is a plain struct that takes messages and emits messages, with time passed in. It knows
//! nothing of sockets or threads, so the live host and `analyze` drive the very same code.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use attune_protocol::topic::Topic;
use attune_protocol::{Command, NodeState, Value, wire};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::bus::{Packet, Ports};
use crate::clock::Clock;
use crate::engine::Engine;
use crate::store::Store;

/// An error from `receive` or `tick` has the node rebuilt. One from `command` is only its reply.
pub trait Node {
    fn receive(&mut self, _packet: Packet, _turn: &mut Turn) -> Result<()> {
        Ok(())
    }

    /// When to call [`Node::tick`]. Asked after every call.
    fn next_tick_ns(&self) -> Option<i64> {
        None
    }

    fn is_due(&self, now_ns: i64) -> bool {
        self.next_tick_ns().is_some_and(|due_ns| due_ns <= now_ns)
    }

    fn tick(&mut self, _turn: &mut Turn) -> Result<()> {
        Ok(())
    }

    fn command(&mut self, command: &Command, _turn: &mut Turn) -> Result<Value> {
        bail!("`{}` has no command `{}`", command.node, command.command)
    }

    /// New ports, from a node whose blueprint cannot know them. Asked after every call.
    fn take_ports(&mut self) -> Option<Ports> {
        None
    }

    fn condition(&self) -> Condition {
        Condition::running()
    }
}

/// Marks an error as the sender's fault. The message is dropped, and the node keeps its state.
/// A `WireError` counts as one too.
#[derive(Debug, thiserror::Error)]
#[error("bad input")]
pub struct BadInput;

/// One call of a node: what time it is, what is wanted of it, and what it has said.
pub struct Turn<'a> {
    pub now_ns: i64,
    wanted: &'a BTreeSet<String>,
    pub published: Vec<Packet>,
}

impl<'a> Turn<'a> {
    pub fn new(now_ns: i64, wanted: &'a BTreeSet<String>) -> Self {
        Self { now_ns, wanted, published: Vec::new() }
    }

    /// Whether anything subscribes to this output. If not, it need not be made.
    pub fn wants(&self, topic: &Topic) -> bool {
        self.wanted.contains(&topic.name)
    }

    pub fn wanted(&self) -> &BTreeSet<String> {
        self.wanted
    }

    pub fn publish(&mut self, topic: &Topic, message: &impl Serialize) -> Result<()> {
        self.published.push(Packet::encode(&topic.name, message)?);
        Ok(())
    }
}

/// What a node says of itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Condition {
    pub state: NodeState,
    pub device: Option<String>,
    pub trouble: Option<String>,
}

impl Condition {
    pub fn running() -> Self {
        Self { state: NodeState::Running, ..Self::default() }
    }

    pub fn running_on(device: impl ToString) -> Self {
        Self { device: Some(device.to_string()), ..Self::running() }
    }
}

/// All that is needed to build a node, as often as it takes.
#[derive(Clone)]
pub struct Blueprint {
    pub name: String,
    pub kind: &'static str,
    pub ports: Ports,
    /// The models that it loads, so that they can be fetched before its deadline starts.
    pub models: Vec<String>,
    /// How long one call may block by design, beyond what supervision allows any node.
    pub blocks_for: Duration,
    pub build: Arc<Build>,
}

pub type Build = dyn Fn(&Workshop) -> Result<Box<dyn Node>> + Send + Sync;

/// What nodes are built with.
#[derive(Clone)]
pub struct Workshop {
    pub engine: Engine,
    pub state: PathBuf,
    /// Absent offline.
    pub live: Option<Live>,
    /// This node has never run, so whatever it lacks is probably a mistake in the set-up.
    pub is_first_start: bool,
}

#[derive(Clone)]
pub struct Live {
    pub clock: Clock,
    pub store: Store,
}

impl Workshop {
    pub fn offline(engine: Engine, state: &Path) -> Self {
        Self { engine, state: state.into(), live: None, is_first_start: true }
    }

    /// Sets ids apart from those of every other start. Offline, every run gives the same ids.
    pub fn unique_tag(&self) -> String {
        if self.live.is_some() { random_tag() } else { "offline".into() }
    }
}

pub fn random_tag() -> String {
    const LETTERS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    (0..8).map(|_| char::from(LETTERS[fastrand::usize(..LETTERS.len())])).collect()
}

/// A command's `args` as a struct.
pub fn arguments<T: DeserializeOwned>(command: &Command) -> Result<T> {
    let args = rmp_serde::from_slice(&wire::encode_payload(&command.args)?);
    args.with_context(|| format!("bad arguments to `{}`", command.command))
}

/// A struct as a command's result.
pub fn result(value: &impl Serialize) -> Result<Value> {
    Ok(wire::decode(&wire::encode_payload(value)?)?)
}
