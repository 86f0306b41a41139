//! Requests to a node. Each is one MessagePack map with no topic in front, as is its reply.

use serde::{Deserialize, Serialize};

use crate::{Value, Version};

/// The `node` under which the host itself takes commands.
pub const HOST_NODE: &str = "host";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Command {
    pub v: Version,
    pub node: String,
    pub command: String,
    #[serde(default = "no_args")]
    #[cfg_attr(feature = "schema", schemars(with = "serde_json::Value"))]
    pub args: Value,
}

impl Command {
    pub fn new(node: &str, command: &str) -> Self {
        Self { v: Version, node: node.into(), command: command.into(), args: no_args() }
    }

    pub fn with_args(self, args: Value) -> Self {
        Self { args, ..self }
    }
}

fn no_args() -> Value {
    Value::Map(Vec::new())
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Ok(#[cfg_attr(feature = "schema", schemars(with = "serde_json::Value"))] Value),
    Error(String),
}
