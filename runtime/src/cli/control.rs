//! The commands that ask a running host one thing.

use anyhow::{Context, Result};
use attune_protocol::topic::Topic;
use attune_protocol::{Command, HOST_NODE, Value};
use clap::{Args, Subcommand};

use super::Folders;
use super::connection::Remote;
use super::output::{print_json, print_table};
use crate::config::Seconds;

#[derive(Args)]
pub struct Topics {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    remote: Remote,
}

impl Topics {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let topics: Vec<Topic> = self.remote.connect(folders)?.ask_host("topics")?;
        if self.json {
            return print_json(&topics);
        }
        let row = |topic: Topic| [topic.name, topic.delivery.to_string(), topic.class.to_string()];
        print_table(["topic", "delivery", "class"], topics.into_iter().map(row))
    }
}

#[derive(Args)]
pub struct Call {
    /// A node on any host, `host` for the host that is asked, or `@NAME` for another
    node: String,
    command: String,
    /// A JSON object
    #[arg(default_value = "{}")]
    args: String,
    #[command(flatten)]
    delivery: Delivery,
}

#[derive(Args)]
pub struct Delivery {
    /// How long to wait for the reply
    #[arg(long, value_name = "SECONDS", default_value = "10")]
    timeout: Seconds,
    #[command(flatten)]
    remote: Remote,
}

impl Delivery {
    fn send(&self, command: &Command, folders: &Folders) -> Result<Value> {
        self.remote.connect(folders)?.call(command, self.timeout.0)
    }
}

impl Call {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let args = serde_json::from_str(&self.args).context("the arguments are not JSON")?;
        print_json(
            &self
                .delivery
                .send(&Command::new(&self.node, &self.command).with_args(args), folders)?,
        )
    }
}

#[derive(Subcommand)]
pub enum Node {
    /// Rebuild a node on any host, and forgive its failures
    Restart {
        name: String,
        #[command(flatten)]
        delivery: Delivery,
    },
}

impl Node {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let Self::Restart { name, delivery } = self;
        let args = Value::Map(vec![("node".into(), name.into())]);
        delivery.send(&Command::new(HOST_NODE, "restart").with_args(args), folders).map(drop)
    }
}
