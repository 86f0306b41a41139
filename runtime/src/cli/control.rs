//! The commands that ask a running host something.

use std::time::Duration;

use anyhow::{Context, Result};
use attune_protocol::client::Address;
use attune_protocol::topic::Topic;
use attune_protocol::{Command, HOST_NODE, NodeHealth, Value};
use clap::Args;
use serde::de::DeserializeOwned;

use super::Folders;
use super::output::{print_json, print_table};
use crate::config::Seconds;
use crate::state::{CONTROL_SOCKET, StateFolder};

const PATIENCE: Duration = Duration::from_secs(3);

fn call<T: DeserializeOwned>(
    folders: &Folders,
    command: &Command,
    patience: Duration,
) -> Result<T> {
    let state = StateFolder::of_running_host(&folders.state())?;
    Ok(Address::new(&state.endpoint(CONTROL_SOCKET)).call(command, patience)?)
}

pub fn ask_host<T: DeserializeOwned>(folders: &Folders, command: &str) -> Result<T> {
    call(folders, &Command::new(HOST_NODE, command), PATIENCE)
}

#[derive(Args)]
pub struct Status {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Status {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let status: attune_protocol::Status = ask_host(folders, "status")?;
        if self.json {
            return print_json(&status);
        }
        let heading = [
            "node",
            "host",
            "state",
            "rate",
            "latency",
            "drops",
            "restarts",
            "device",
            "last error",
        ];
        print_table(heading, status.nodes.into_iter().map(row))
    }
}

fn row(node: NodeHealth) -> [String; 9] {
    [
        node.name,
        node.host,
        format!("{}{}", node.state, if node.idle { ", idle" } else { "" }),
        format!("{:.1} Hz", node.rate_hz),
        node.latency_ms.map(|latency| format!("{latency:.1} ms")).unwrap_or_default(),
        node.drops.to_string(),
        node.restarts.to_string(),
        node.device.unwrap_or_default(),
        node.last_error.unwrap_or_default(),
    ]
}

#[derive(Args)]
pub struct Topics {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Topics {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let topics: Vec<Topic> = ask_host(folders, "topics")?;
        if self.json {
            return print_json(&topics);
        }
        let row = |topic: Topic| [topic.name, topic.delivery.to_string(), topic.class.to_string()];
        print_table(["topic", "delivery", "class"], topics.into_iter().map(row))
    }
}

#[derive(Args)]
pub struct Call {
    /// A node's name, or `host`
    node: String,
    command: String,
    /// A JSON object
    #[arg(default_value = "{}")]
    args: String,
    /// How long to wait for the reply
    #[arg(long, value_name = "SECONDS", default_value = "30")]
    timeout: Seconds,
}

impl Call {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let args = serde_json::from_str(&self.args).context("the arguments are not JSON")?;
        let command = Command::new(&self.node, &self.command).with_args(args);
        print_json(&call::<Value>(folders, &command, self.timeout.0)?)
    }
}
