//! The life cycle.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use attune_protocol::{Value, wire};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Descriptor, Turn};

/// The calls come one at a time, on one thread: `describe`, `create`, `restore` if there is a
/// checkpoint, one `tick`, then the rest in any order, and at last `drop`.
///
/// An error from `message` or `command` refuses that one input, and the plugin goes on. An error
/// from `tick` or `save`, or a panic, has it restarted from its last checkpoint.
///
/// To give the same output on every replay, take the time from the [`Turn`] and seed what is random.
pub trait Plugin: Sized + 'static {
    /// Users may set every key that the default value has.
    type Settings: Default + Serialize + DeserializeOwned;

    fn describe(settings: &Self::Settings) -> Descriptor;

    /// On a reload the old version is still alive, so open an exclusive device in the first `tick`.
    fn create(settings: Self::Settings, setup: &Setup) -> Result<Self>;

    fn message(&mut self, _message: &Message, _turn: &mut Turn) -> Result<()> {
        Ok(())
    }

    /// Called once at the start, and after that when [`Turn::wake_at`] asks for it.
    fn tick(&mut self, _turn: &mut Turn) -> Result<()> {
        Ok(())
    }

    /// Only commands that the descriptor lists arrive here.
    fn command(&mut self, command: &Command, _turn: &mut Turn) -> Result<Value> {
        bail!("`{}` is not implemented", command.name)
    }

    /// All that has been learned, or nothing at all from a plugin that does not learn.
    fn save(&self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    /// `version` is one that the descriptor says it reads. After an error the state stays on disk
    /// as it is, and this instance is dropped.
    fn restore(&mut self, _version: u32, _state: &[u8]) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct NoSettings {}

/// Where and how an instance runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Setup {
    /// The node's name, for which `{name}` stands in a topic.
    pub name: String,
    /// The camera that it is for, for which `{source}` stands in a topic.
    pub source: String,
    /// False in a replay, an evaluation or a check, where time is simulated and no device is to be used.
    pub live: bool,
    /// For files of its own. Offline, it starts empty and is removed afterwards.
    pub folder: PathBuf,
    /// The folder of the configuration file, from which relative paths in the settings start.
    pub base: PathBuf,
    /// The defaults, with the user's settings on top.
    pub settings: Option<Value>,
}

/// One message of an input.
pub struct Message<'a> {
    /// Its whole name, such as `people/camera`.
    pub topic: &'a str,
    pub payload: &'a [u8],
}

impl<'a> Message<'a> {
    /// The topic up to its first `/`, such as `people`.
    pub fn family(&self) -> &'a str {
        self.topic.split_once('/').map_or(self.topic, |(family, _)| family)
    }

    /// A frame is a `PerFrame<Image>`, which borrows its pixels from the message.
    pub fn decode<T: Deserialize<'a>>(&self) -> Result<T> {
        decode(self.payload)
    }
}

pub struct Command<'a> {
    pub name: &'a str,
    pub args: &'a [u8],
}

impl<'a> Command<'a> {
    pub fn args<T: Deserialize<'a>>(&self) -> Result<T> {
        decode(self.args).with_context(|| format!("bad arguments to `{}`", self.name))
    }
}

/// As MessagePack with named fields, which suits [`Plugin::save`].
pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(wire::encode_payload(value)?)
}

pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    Ok(wire::decode(bytes)?)
}

/// A struct as a command's result.
pub fn to_value(value: &impl Serialize) -> Result<Value> {
    decode(&encode(value)?)
}
