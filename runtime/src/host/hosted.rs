//! A live node and its line to the host.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail};
use attune_protocol::wire::WireError;
use attune_protocol::{Command, Reply, Value};
use serde::Deserialize;

use super::exchange::{Report, Work};
use crate::bus::{Packet, socket};
use crate::clock::Clock;
use crate::config::Seconds;
use crate::node::{BadInput, Node, Turn, arguments};

pub struct Hosted {
    node: Box<dyn Node>,
    line: zmq::Socket,
    clock: Clock,
    drills: bool,
    /// Unknown until the first turn, before which the node does nothing.
    wanted: Option<BTreeSet<String>>,
}

impl Hosted {
    pub fn new(node: Box<dyn Node>, line: zmq::Socket, clock: Clock, drills: bool) -> Result<Self> {
        let mut hosted = Self { node, line, clock, drills, wanted: None };
        hosted.report(Report { ready: true, ..Report::default() }, Vec::new())?;
        Ok(hosted)
    }

    /// Takes a turn and a tick, if they are there, and says how soon to be called again.
    pub fn work(&mut self) -> Result<Option<Duration>> {
        let work =
            socket::try_receive(&self.line)?.map(|parts| socket::unpack(&parts)).transpose()?;
        let mut report = Report { ready: work.is_some(), ..Report::default() };
        let (mut command, mut packets) = (None, Vec::new());
        if let Some((Work { wanted, command: asked }, mail)) = work {
            (self.wanted, command, packets) = (Some(wanted), asked, mail);
        }
        let Some(wanted) = self.wanted.clone() else { return Ok(None) };

        let mut turn = Turn::new(self.clock.now_ns(), &wanted);
        for packet in packets {
            report.unreadable_inputs += count_bad_input(self.node.receive(packet, &mut turn))?;
        }
        if let Some(command) = command {
            let result = match command.command.as_str() {
                "drill" if self.drills => drill(&command)?,
                "ping" => Ok(Value::Nil),
                _ => self.node.command(&command, &mut turn),
            };
            report.reply = Some(result.map_or_else(|e| Reply::Error(format!("{e:#}")), Reply::Ok));
        }
        let is_due = self.node.is_due(turn.now_ns);
        if is_due {
            // What it has said goes out first, since the tick may be long work that was put off for that.
            if !turn.published.is_empty() {
                self.report(Report::default(), std::mem::take(&mut turn.published))?;
            }
            report.unreadable_inputs += count_bad_input(self.node.tick(&mut turn))?;
        }
        if report.ready || is_due {
            let published = turn.published;
            self.report(report, published)?;
        }

        // Asking also arms the next wake, which a send may have swallowed.
        if self.line.get_events()?.contains(zmq::POLLIN) {
            return Ok(Some(Duration::ZERO));
        }
        Ok(self.node.next_tick_ns().map(|due_ns| self.clock.until(due_ns)))
    }

    fn report(&mut self, report: Report, packets: Vec<Packet>) -> Result<()> {
        let report =
            Report { condition: self.node.condition(), ports: self.node.take_ports(), ..report };
        Ok(socket::send(&mut self.line, socket::pack(&report, packets)?, 0)?)
    }
}

fn count_bad_input(outcome: Result<()>) -> Result<u64> {
    match outcome {
        Err(error) if error.is::<WireError>() || error.is::<BadInput>() => Ok(1),
        outcome => outcome.map(|()| 0),
    }
}

/// Makes the node fail as asked. The outer error is the node's, and the inner one the caller's.
fn drill(command: &Command) -> Result<Result<Value>> {
    #[derive(Deserialize)]
    #[serde(tag = "fault", rename_all = "snake_case")]
    enum Drill {
        Error,
        Panic,
        Hang { seconds: Option<Seconds> },
    }

    match arguments(command) {
        Ok(Drill::Error) => bail!("this is a drill"),
        Ok(Drill::Panic) => panic!("this is a drill"),
        Ok(Drill::Hang { seconds }) => std::thread::sleep(seconds.map_or(Duration::MAX, |s| s.0)),
        Err(error) => return Ok(Err(error)),
    }
    Ok(Ok(Value::Nil))
}
