//! Takes commands, answers those for the host, and passes the rest to wherever their node is.

use std::collections::VecDeque;

use actix::Context;
use anyhow::{Context as _, Result, bail, ensure};
use attune_protocol::{Command, HOST_NODE, NodeState, Reply, Status, Value, wire};
use bytes::Bytes;
use serde::Deserialize;

use super::{Host, peers};
use crate::bus::socket;
use crate::config::suggest;
use crate::link::Body;
use crate::node::{arguments, result};
use crate::plugin::Piece;

const MAX_WAITING_COMMANDS: usize = 64;

/// A socket that takes commands and, if it faces the network, the other hosts' messages.
pub fn desk(context: &zmq::Context) -> Result<zmq::Socket> {
    let socket = context.socket(zmq::ROUTER)?;
    // libzmq hangs up on more than this. Anything less gets a reply that names the limit.
    socket.set_maxmsgsize(wire::MAX_MESSAGE_BYTES as i64)?;
    socket.set_rcvhwm(16)?;
    socket.set_linger(100)?;
    attune_protocol::client::keep_alive(&socket)?;
    Ok(socket)
}

/// The way back to whoever sent a command.
pub enum Caller {
    Client { desk: usize, envelope: Vec<Bytes> },
    Peer { index: usize, id: u64 },
}

/// The commands that other hosts have yet to answer.
#[derive(Default)]
pub struct Forwarded {
    last_id: u64,
    waiting: VecDeque<(u64, usize, Caller)>,
}

impl Forwarded {
    /// When it is full, the caller who has waited longest has surely given up.
    fn add(&mut self, peer: usize, caller: Caller) -> u64 {
        if self.waiting.len() == MAX_WAITING_COMMANDS {
            self.waiting.pop_front();
        }
        self.last_id += 1;
        self.waiting.push_back((self.last_id, peer, caller));
        self.last_id
    }

    pub fn take(&mut self, id: u64) -> Option<Caller> {
        let position = self.waiting.iter().position(|(waiting, ..)| *waiting == id)?;
        self.waiting.remove(position).map(|(.., caller)| caller)
    }

    pub fn take_all_to(&mut self, peer: usize) -> Vec<Caller> {
        let (taken, kept) = self.waiting.drain(..).partition(|(_, to, _)| *to == peer);
        self.waiting = kept;
        taken.into_iter().map(|(.., caller)| caller).collect()
    }
}

enum Handling {
    Answer(Value),
    Install(Piece),
    Queue(Command),
    Forward(usize, Command),
}

#[derive(Deserialize)]
struct Restart {
    node: String,
}

impl Host {
    pub(super) fn hear_callers(&mut self, context: &mut Context<Self>) -> Result<bool> {
        let mut heard = false;
        for desk in 0..self.desks.len() {
            let Some((user, mut parts)) = socket::try_receive_from(&self.desks[desk])? else {
                continue;
            };
            heard = true;
            // A host that dials with a REQ socket, as `doctor` does, puts an empty part first.
            let peer = self.peers.iter().position(|peer| Some(peers::member(&peer.name)) == user);
            if let Some(index) = peer.filter(|_| parts.get(1).is_some_and(|part| !part.is_empty()))
            {
                self.hear_peer(index, &parts[1..], context)?;
                continue;
            }
            let request = parts.pop().unwrap_or_default();
            let command =
                wire::check(&request, wire::MAX_RESULT_BYTES).and_then(|()| wire::decode(&request));
            self.rejected += u64::from(command.is_err());
            self.dispatch(
                command.map_err(Into::into),
                Caller::Client { desk, envelope: parts },
                context,
            )?;
        }
        Ok(heard)
    }

    pub(super) fn dispatch(
        &mut self,
        command: Result<Command>,
        caller: Caller,
        context: &mut Context<Self>,
    ) -> Result<()> {
        let may_forward = matches!(caller, Caller::Client { .. });
        match command.and_then(|command| self.consider(command, may_forward, context)) {
            Ok(Handling::Queue(command)) => {
                self.ward(&command.node)?.commands.push_back((caller, command));
                Ok(())
            }
            Ok(Handling::Forward(peer, command)) => {
                let id = self.forwarded.add(peer, caller);
                self.peers[peer].send(Body::Call { id, command }, Vec::new())
            }
            Ok(Handling::Install(piece)) => {
                self.install(piece, caller, context);
                Ok(())
            }
            Ok(Handling::Answer(value)) => self.answer(caller, Reply::Ok(value)),
            Err(error) => self.answer(caller, Reply::Error(format!("{error:#}"))),
        }
    }

    pub(super) fn answer(&mut self, caller: Caller, reply: Reply) -> Result<()> {
        match caller {
            Caller::Client { desk, envelope } => {
                let parts = envelope.into_iter().chain([wire::encode_payload(&reply)?.into()]);
                Ok(socket::send(&mut self.desks[desk], parts, zmq::DONTWAIT)?)
            }
            Caller::Peer { index, id } => {
                self.peers[index].send(Body::Answer { id, reply }, Vec::new())
            }
        }
    }

    fn consider(
        &mut self,
        command: Command,
        may_forward: bool,
        context: &mut Context<Self>,
    ) -> Result<Handling> {
        // `host` is whichever host was asked, and `@gpu` is that one.
        let is_for_host = command.node == HOST_NODE || command.node == peers::member(&self.name);
        let subject = match command.command.as_str() {
            "restart" if command.node == HOST_NODE => arguments::<Restart>(&command)?.node,
            "install" if is_for_host => {
                // A plugin is not sandboxed, and could open the camera for itself.
                ensure!(
                    !self.is_locked(),
                    "the privacy lock takes no code by command: copy the file into the plugin folder"
                );
                return Ok(Handling::Install(arguments(&command)?));
            }
            _ if is_for_host => return self.obey(&command, context).map(Handling::Answer),
            _ => command.node.clone(),
        };
        if may_forward && let Some(peer) = self.peer_with(&subject)? {
            return Ok(Handling::Forward(peer, command));
        }
        if is_for_host {
            return self.obey(&command, context).map(Handling::Answer);
        }
        let ward = self.ward(&subject)?;
        let state = ward.state();
        ensure!(
            !matches!(state, NodeState::Failed | NodeState::Stopped),
            "`{subject}` has {state}"
        );
        ensure!(
            ward.commands.len() < MAX_WAITING_COMMANDS,
            "`{subject}` has too many commands waiting"
        );
        Ok(Handling::Queue(command))
    }

    /// Which other host a node is working on, or `None` if it is on this one.
    fn peer_with(&self, name: &str) -> Result<Option<usize>> {
        if self.wards.get(name).is_some_and(|ward| !ward.is_standing_by()) {
            return Ok(None);
        }
        let elsewhere = self.nodes_elsewhere();
        let copies =
            elsewhere.iter().filter(|node| node.name == name && node.state != NodeState::Standby);
        let host =
            copies.min_by_key(|node| node.state == NodeState::Unreachable).map(|node| &*node.host);
        let host = host.or(name.strip_prefix('@'));
        let index =
            self.peers.iter().position(|peer| Some(&*peer.name) == host).with_context(|| {
                let names = self.wards.keys().chain(elsewhere.iter().map(|node| &node.name));
                format!(
                    "there is no node `{name}`{}",
                    suggest(name, &names.map(String::as_str).collect::<Vec<_>>())
                )
            })?;
        ensure!(
            self.peers[index].is_up,
            "`{name}` is on host `{}`, which is away",
            self.peers[index].name
        );
        Ok(Some(index))
    }

    fn is_locked(&self) -> bool {
        self.drop_ins.surroundings.privacy_lock
    }

    fn obey(&mut self, command: &Command, context: &mut Context<Self>) -> Result<Value> {
        match command.command.as_str() {
            "status" => result(&Status {
                host: self.name.clone(),
                nodes: [self.own_nodes(), self.nodes_elsewhere()].concat(),
                links: self.links(),
                rejected: self.rejected,
                privacy_lock: self.is_locked(),
            }),
            "topics" => result(&self.router.topics()),
            "history" => result(&self.history()?),
            "restart" => {
                self.restart(&arguments::<Restart>(command)?.node, context)?;
                Ok(Value::Nil)
            }
            other => bail!(
                "the host has no command `{other}`; it has status, topics, history, restart and install"
            ),
        }
    }
}
