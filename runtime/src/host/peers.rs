//! The other hosts, each a member of the bus that takes what it wants and makes what it declares.

use std::time::{Duration, Instant};

use actix::Context;
use anyhow::Result;
use attune_protocol::topic::Delivery;
use attune_protocol::{NodeHealth, NodeState, Reply};
use bytes::Bytes;

use super::Host;
use super::commands::Caller;
use super::traffic::is_stale;
use crate::bus::{Packet, Ports, Role};
use crate::clock::nanoseconds;
use crate::link::{Body, Hello, News, Peer};

/// After this long without a host, the visits that it announced are over and its events are old.
const FORGET_AFTER: Duration = Duration::from_secs(5);
/// How long another host has to show up at the start before its nodes are taken over.
const GRACE_AT_START: Duration = Duration::from_secs(1);
/// Long enough for a quick restart to need no stand-in, and for a node's first results to arrive
/// before its stand-in stops.
const CHANGEOVER_ROUNDS: u32 = 4;

/// A host's name on the bus, which no node can have.
pub fn member(host: &str) -> String {
    format!("@{host}")
}

impl Host {
    pub(super) fn tend_peers(&mut self) -> Result<()> {
        for index in 0..self.peers.len() {
            let member = member(&self.peers[index].name);
            let hello = Hello {
                config_digest: self.config_digest,
                wall_step_ns: self.clock.wall_step_ns(),
                topics: self.router.exports(),
                wants: self.router.wanted(&member),
                nodes: self.own_nodes(),
            };
            if self.peers[index].make_round(hello)? {
                tracing::warn!("host `{}` is away", self.peers[index].name);
                self.meet(index)?;
            }
            self.forget_if_long_gone(index)?;
        }
        self.stand_in();
        Ok(())
    }

    pub(super) fn send_to_peers(&mut self) -> Result<()> {
        self.peers.iter_mut().try_for_each(|peer| {
            let member = member(&peer.name);
            peer.send_mail(|chosen| self.router.take_chosen(&member, chosen))
        })
    }

    pub(super) fn hear_peer(
        &mut self,
        index: usize,
        parts: &[Bytes],
        context: &mut Context<Self>,
    ) -> Result<()> {
        self.forget_if_long_gone(index)?;
        let peer = &mut self.peers[index];
        let was_up = peer.is_up;
        let news = peer.receive(parts).inspect_err(|error| peer.reject(error)).unwrap_or_default();
        let (member, is_back) = (member(&peer.name), peer.is_up && !was_up);
        if peer.is_up {
            peer.last_contact = Some(Instant::now());
        }
        for news in news {
            match news {
                News::Restarted => {
                    self.peers[index].trouble = None;
                    self.close_visits(&member)?;
                    self.meet(index)?;
                }
                News::Changed => self.meet(index)?,
                News::Packet(packet, delivery) => self.relay(index, packet, delivery)?,
                News::Errand(Body::Call { id, command }) => {
                    self.dispatch(Ok(command), Caller::Peer { index, id }, context)?;
                }
                News::Errand(Body::Answer { id, reply }) => {
                    self.forwarded
                        .take(id)
                        .into_iter()
                        .try_for_each(|caller| self.answer(caller, reply.clone()))?;
                }
                News::Errand(_) => {}
            }
        }
        if is_back {
            tracing::info!("host `{}` is here", self.peers[index].name);
            // What waited through the outage is old, although it would be sent only now.
            self.router.take_chosen(&member, |_, delivery| delivery == Delivery::State);
            self.router.retell_visits(&member, self.clock.now_ns())?;
        }
        Ok(())
    }

    fn relay(&mut self, index: usize, packet: Packet, delivery: Delivery) -> Result<()> {
        let age_ns =
            packet.captured_ns().map_or(0, |time_ns| self.clock.now_ns().saturating_sub(time_ns));
        if delivery == Delivery::Event && age_ns > nanoseconds(FORGET_AFTER) {
            // Readers see a gap. Its visits were closed long ago, and those that last are told again.
            self.router.skip(packet.topic());
            return Ok(());
        }
        let peer = &mut self.peers[index];
        if is_stale(packet.topic(), age_ns) {
            peer.drops += 1;
            return Ok(());
        }
        let published = self.router.publish(&member(&peer.name), packet);
        let published = published.inspect_err(|error| peer.reject(error)).unwrap_or_default();
        self.send_out(published)
    }

    /// Brings the bus into line with what is now known of a host.
    fn meet(&mut self, index: usize) -> Result<()> {
        let peer = &mut self.peers[index];
        let mut ports = Ports { role: Role::Link, ..Ports::default() };
        if let Some(hello) = peer.hello() {
            ports.outputs = hello.topics.clone();
            ports.inputs = hello.wants.iter().filter(|_| peer.is_up).cloned().collect();
            if hello.config_digest != self.config_digest {
                peer.complain("its configuration file differs from this host's".into());
            }
        }
        self.router.declare(&member(&peer.name), ports);
        if !peer.is_up {
            let away = Reply::Error(format!("host `{}` went away before it answered", peer.name));
            for caller in self.forwarded.take_all_to(index) {
                self.answer(caller, away.clone())?;
            }
        }
        Ok(())
    }

    fn forget_if_long_gone(&mut self, index: usize) -> Result<()> {
        let peer = &mut self.peers[index];
        if peer.last_contact.take_if(|last| last.elapsed() > FORGET_AFTER).is_none() {
            return Ok(());
        }
        // Also when it is this host that was frozen, so that the visits are told again.
        peer.is_up = false;
        let member = member(&peer.name);
        self.close_visits(&member)
    }

    /// A fallback node is built and ready all along. Taking over only connects its inputs.
    fn stand_in(&mut self) {
        for (name, ward) in &mut self.wards {
            let Some(fallback) = &mut ward.fallback else { continue };
            let home = self.peers.iter().find(|peer| peer.name == fallback.home && peer.is_up);
            let nodes = home.and_then(Peer::hello).map_or(&[][..], |hello| &hello.nodes);
            let state = nodes.iter().find(|node| node.name == *name).map(|node| node.state);
            let is_needed = state != Some(NodeState::Running);
            let is_settled =
                is_needed == fallback.is_active || self.started.elapsed() < GRACE_AT_START;
            fallback.rounds_unsettled = if is_settled { 0 } else { fallback.rounds_unsettled + 1 };
            if fallback.rounds_unsettled >= CHANGEOVER_ROUNDS {
                (fallback.is_active, fallback.rounds_unsettled) = (is_needed, 0);
                let deed = if is_needed { "takes over from" } else { "hands back to" };
                tracing::info!("`{name}` {deed} host `{}`", fallback.home);
                self.router.declare(name, ward.ports());
            }
        }
    }

    /// The nodes of the other hosts, as they last reported them or else as they are configured.
    pub(super) fn nodes_elsewhere(&self) -> Vec<NodeHealth> {
        let nodes_of = |peer: &Peer| match peer.hello() {
            Some(hello) if peer.is_up => hello.nodes.clone(),
            _ => self
                .placed_elsewhere
                .iter()
                .filter(|node| node.host == peer.name)
                .cloned()
                .collect(),
        };
        self.peers.iter().flat_map(nodes_of).collect()
    }
}
