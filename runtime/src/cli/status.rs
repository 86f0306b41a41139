//! `attune status` and `attune top`.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anyhow::Result;
use attune_protocol::{LinkHealth, NodeHealth};
use clap::Args;

use super::Folders;
use super::connection::Remote;
use super::output::{print_json, print_table};

const CLEAR_SCREEN: &str = "\x1b[H\x1b[J";

#[derive(Args)]
pub struct Status {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    remote: Remote,
}

impl Status {
    pub fn run(&self, folders: &Folders) -> Result<()> {
        self.print(self.ask(folders)?)
    }

    /// Goes on through outages, since those are what one is watching for.
    pub fn watch(&self, folders: &Folders) -> Result<()> {
        let mut status = Ok(self.ask(folders)?);
        loop {
            if !self.json {
                write!(
                    io::stdout(),
                    "{}",
                    if io::stdout().is_terminal() { CLEAR_SCREEN } else { "\n" }
                )?;
            }
            match status {
                Ok(status) => self.print(status)?,
                Err(error) => tracing::warn!("{error:#}"),
            }
            std::thread::sleep(Duration::from_secs(1));
            status = self.ask(folders);
        }
    }

    fn ask(&self, folders: &Folders) -> Result<attune_protocol::Status> {
        self.remote.connect(folders)?.ask_host("status")
    }

    fn print(&self, status: attune_protocol::Status) -> Result<()> {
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
        print_table(heading, status.nodes.into_iter().map(node_row))?;
        if !status.links.is_empty() {
            writeln!(io::stdout())?;
            let heading = [
                "link",
                "state",
                "round trip",
                "clock ahead",
                "sent",
                "received",
                "drops",
                "trouble",
            ];
            print_table(
                heading,
                status.links.into_iter().map(|link| link_row(&status.host, link)),
            )?;
        }
        if status.rejected > 0 {
            writeln!(io::stdout(), "\n{} bad messages or keys were rejected", status.rejected)?;
        }
        Ok(())
    }
}

fn milliseconds(value: Option<impl std::fmt::Display>) -> String {
    value.map(|value| format!("{value:.1} ms")).unwrap_or_default()
}

fn node_row(node: NodeHealth) -> [String; 9] {
    [
        node.name,
        node.host,
        format!("{}{}", node.state, if node.idle { ", idle" } else { "" }),
        format!("{:.1} Hz", node.rate_hz),
        milliseconds(node.latency_ms),
        node.drops.to_string(),
        node.restarts.to_string(),
        node.device.unwrap_or_default(),
        node.last_error.unwrap_or_default(),
    ]
}

fn link_row(from: &str, link: LinkHealth) -> [String; 8] {
    [
        format!("{from} to {}", link.host),
        if link.up { "up" } else { "down" }.into(),
        milliseconds(link.round_trip_ms),
        milliseconds(link.clock_ahead_ms),
        format!("{:.2} Mbit/s", link.sent_mbit_s),
        format!("{:.2} Mbit/s", link.received_mbit_s),
        link.drops.to_string(),
        link.trouble.unwrap_or_default(),
    ]
}
