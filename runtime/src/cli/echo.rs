//! `attune echo`.

use anyhow::{Result, bail};
use attune_protocol::Value;
use attune_protocol::client::Address;
use attune_protocol::topic::{Class, Topic};
use clap::Args;

use super::Folders;
use super::control::ask_host;
use super::output::print_json;
use crate::config::suggest;
use crate::state::{RESULTS_SOCKET, SENSITIVE_SOCKET, StateFolder};

#[derive(Args)]
pub struct Echo {
    /// A topic, or the start of several, such as events/
    #[arg(default_value = "people/")]
    topic: String,
    /// Stop after this many messages
    #[arg(long, short = 'n')]
    count: Option<usize>,
    /// Subscribe at this address instead of in the state folder
    #[arg(long, value_name = "ENDPOINT")]
    connect: Option<String>,
}

impl Echo {
    pub fn run(self, folders: &Folders) -> Result<()> {
        if let Some(endpoint) = &self.connect {
            return self.print_from(endpoint);
        }
        let topics: Vec<Topic> = ask_host(folders, "topics")?;
        let classes: Vec<_> = topics
            .iter()
            .filter(|it| it.name.starts_with(&self.topic))
            .map(|it| it.class)
            .collect();
        if classes.is_empty() {
            let names: Vec<_> = topics.iter().map(|topic| topic.name.as_str()).collect();
            bail!("no topic starts with `{}`{}", self.topic, suggest(&self.topic, &names));
        }
        let socket =
            if classes.contains(&Class::Results) { RESULTS_SOCKET } else { SENSITIVE_SOCKET };
        let state = StateFolder::of_running_host(&folders.state())?;
        self.print_from(&state.endpoint(socket))
    }

    fn print_from(&self, endpoint: &str) -> Result<()> {
        let subscriber = Address::new(endpoint).every(&self.topic)?;
        for _ in 0..self.count.unwrap_or(usize::MAX) {
            let received = subscriber.receive()?;
            let mut message: Value = received.decode()?;
            leave_out_bytes(&mut message);
            if let Value::Map(fields) = &mut message {
                fields.insert(0, ("topic".into(), received.topic.into()));
            }
            print_json(&message)?;
        }
        Ok(())
    }
}

fn leave_out_bytes(value: &mut Value) {
    match value {
        Value::Binary(bytes) => *value = format!("<{} bytes>", bytes.len()).into(),
        Value::Array(items) => items.iter_mut().for_each(leave_out_bytes),
        Value::Map(fields) => fields.iter_mut().for_each(|(_, value)| leave_out_bytes(value)),
        _ => {}
    }
}
