//! What a plugin says of itself. In a topic, `{source}` stands for the camera that the plugin is
//! for, and `{name}` for the name of its node.

use attune_protocol::topic::{Class, Delivery};
use attune_protocol::{PixelFormat, Value};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Descriptor {
    pub name: String,
    pub version: String,
    pub about: String,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    pub commands: Vec<CommandInfo>,
    /// The defaults. A Rust plugin's come from its `Settings`.
    pub settings: Option<Value>,
    /// Stored with each checkpoint.
    pub state_version: u32,
    /// The other state versions that `restore` reads.
    pub also_restores: Vec<u32>,
    /// Its saved state holds pictures, or parts of them.
    pub state_holds_pixels: bool,
    /// It gets input only while something subscribes to an output, as befits a perceiver.
    pub on_demand: bool,
    pub limits: Limits,
}

impl Descriptor {
    pub fn new(name: &str, version: &str) -> Self {
        Self { name: name.into(), version: version.into(), ..Self::default() }
    }

    pub fn about(self, about: &str) -> Self {
        Self { about: about.into(), ..self }
    }

    /// A topic, a family such as `events/`, or an [`Input`].
    pub fn input(mut self, input: impl Into<Input>) -> Self {
        self.inputs.push(input.into());
        self
    }

    pub fn output(mut self, output: Output) -> Self {
        self.outputs.push(output);
        self
    }

    /// Declares the output that [`Turn::attach`](crate::Turn::attach) publishes on.
    pub fn attaches_fields(self) -> Self {
        self.output(Output::state(FIELDS))
    }

    pub fn command(mut self, name: &str, about: &str) -> Self {
        self.commands.push(CommandInfo { name: name.into(), about: about.into(), teaches: false });
        self
    }

    /// A command that is acknowledged only once the plugin's state is on disk.
    pub fn teaching_command(mut self, name: &str, about: &str) -> Self {
        self.commands.push(CommandInfo { name: name.into(), about: about.into(), teaches: true });
        self
    }

    pub fn state_version(self, state_version: u32) -> Self {
        Self { state_version, ..self }
    }

    pub fn state_holds_pixels(self, state_holds_pixels: bool) -> Self {
        Self { state_holds_pixels, ..self }
    }

    pub fn on_demand(self) -> Self {
        Self { on_demand: true, ..self }
    }
}

pub(crate) const FIELDS: &str = "fields/{name}";

/// The size and format are for frames only. Unless they are given, frames come as the source has
/// them. With only one side given, the other keeps the picture's proportions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Input {
    pub topic: String,
    pub width: Option<u32>,
    pub height: Option<u32>,
    pub format: Option<PixelFormat>,
    pub max_rate_hz: Option<f32>,
}

impl Input {
    pub fn frames(width: u32, height: u32, format: PixelFormat) -> Self {
        let (width, height, format) = (Some(width), Some(height), Some(format));
        Self { width, height, format, .."frames/{source}".into() }
    }

    pub fn max_rate_hz(self, rate_hz: f32) -> Self {
        Self { max_rate_hz: Some(rate_hz), ..self }
    }
}

impl From<&str> for Input {
    fn from(topic: &str) -> Self {
        Self { topic: topic.into(), ..Self::default() }
    }
}

/// A topic of attune's own, such as `frames/{name}` or `events/action`, keeps its usual delivery
/// and class.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Output {
    pub topic: String,
    /// State, unless it is given.
    pub delivery: Option<Delivery>,
    /// Unless it is given: sensitive if the plugin takes anything that may be, and else results.
    pub class: Option<Class>,
}

impl Output {
    pub fn state(topic: &str) -> Self {
        Self { topic: topic.into(), delivery: Some(Delivery::State), class: None }
    }

    pub fn event(topic: &str) -> Self {
        Self { topic: topic.into(), delivery: Some(Delivery::Event), class: None }
    }

    /// Any subscriber may read it. It can carry no binary data, and from a plugin that sees
    /// pixels at most 1024 values a message.
    pub fn results(self) -> Self {
        Self { class: Some(Class::Results), ..self }
    }

    pub fn sensitive(self) -> Self {
        Self { class: Some(Class::Sensitive), ..self }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CommandInfo {
    pub name: String,
    pub about: String,
    pub teaches: bool,
}

/// What it needs, where the host's defaults will not do. The robot's configuration has the last word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub memory_mb: Option<u32>,
    /// For one `message`, `tick` or `command`.
    pub call_timeout_s: Option<f64>,
}
