//! `attune echo`.

use std::time::Duration;

use anyhow::{Result, bail};
use attune_protocol::Value;
use attune_protocol::client::Address;
use attune_protocol::topic::{Class, Topic};
use clap::Args;

use super::Folders;
use super::connection::{Connection, Remote};
use super::output::print_json;
use crate::config::{Port, suggest};

#[derive(Args)]
pub struct Echo {
    /// A topic, or the start of several, such as events/
    #[arg(default_value = "people/")]
    topic: String,
    /// Stop after this many messages
    #[arg(long, short = 'n')]
    count: Option<usize>,
    /// Print the recent events instead, and stop
    #[arg(long, conflicts_with_all = ["topic", "count"])]
    history: bool,
    /// Subscribe at this plain address
    #[arg(long, value_name = "ENDPOINT", conflicts_with = "key")]
    connect: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

impl Echo {
    pub fn run(self, folders: &Folders) -> Result<()> {
        if let Some(endpoint) = &self.connect {
            return self.print_from(&Address::new(endpoint));
        }
        let connection = self.remote.connect(folders)?;
        self.print_from(&connection.address(self.port(&connection)?))
    }

    fn port(&self, connection: &Connection) -> Result<Port> {
        if self.history || connection.is_subscriber() {
            return Ok(Port::Results);
        }
        let topics: Vec<Topic> = connection.ask_host("topics")?;
        let has =
            |class| topics.iter().any(|it| it.class == class && it.name.starts_with(&self.topic));
        if has(Class::Results) {
            return Ok(Port::Results);
        }
        if !has(Class::Sensitive) {
            let names: Vec<_> = topics.iter().map(|topic| topic.name.as_str()).collect();
            bail!("no topic starts with `{}`{}", self.topic, suggest(&self.topic, &names));
        }
        connection.check_gives_pixels().map(|()| Port::Sensitive)
    }

    fn print_from(&self, address: &Address) -> Result<()> {
        if self.history {
            return address.history(Duration::from_secs(3))?.events.iter().try_for_each(print_json);
        }
        let subscriber = address.every(&self.topic)?;
        for _ in 0..self.count.unwrap_or(usize::MAX) {
            let received = subscriber.receive()?;
            print_message(&received.topic, received.decode()?)?;
        }
        Ok(())
    }
}

/// One JSON line, with the topic in it.
pub fn print_message(topic: &str, mut message: Value) -> Result<()> {
    leave_out_bytes(&mut message);
    if let Value::Map(fields) = &mut message {
        fields.insert(0, ("topic".into(), topic.into()));
    }
    print_json(&message)
}

fn leave_out_bytes(value: &mut Value) {
    match value {
        Value::Binary(bytes) => *value = format!("<{} bytes>", bytes.len()).into(),
        Value::Array(items) => items.iter_mut().for_each(leave_out_bytes),
        Value::Map(fields) => fields.iter_mut().for_each(|(_, value)| leave_out_bytes(value)),
        _ => {}
    }
}
