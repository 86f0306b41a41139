//! Moves messages: from nodes into the router, from the router to nodes and readers.

use std::time::Duration;

use actix::{AsyncContext, Context};
use anyhow::Result;
use attune_protocol::{HOST_NODE, History, topic, wire};

use super::Host;
use super::exchange::{self, Report, Work};
use super::gate::Gate;
use crate::bus::{Outlet, Packet, Published, socket};
use crate::link::STALE_NS;

/// After this many passes the timers and signals get a turn, whatever is still coming in.
const MAX_PASSES: usize = 100;
/// The longest that sources wait at start-up for a slow node or host.
const MAX_SOURCE_DELAY: Duration = Duration::from_secs(3);

/// After a freeze or an outage, a behaviour engine must not act on the past. Other topics may be
/// slow by nature.
pub fn is_stale(topic: &str, age_ns: i64) -> bool {
    topic.starts_with("people/") && age_ns > STALE_NS
}

impl Host {
    pub(super) fn sockets(&self) -> impl Iterator<Item = &zmq::Socket> {
        let outlets = self.outlets.iter().map(|outlet| &outlet.socket);
        let inlets = self.inlets.iter().map(|inlet| &inlet.socket);
        let gate = self.gate.iter().map(|gate| &gate.socket);
        outlets.chain(inlets).chain(gate).chain(&self.desks).chain([&self.exchange])
    }

    /// Goes round the sockets until a whole pass has nothing to receive or send.
    pub(super) fn pump(&mut self, context: &mut Context<Self>) -> Result<()> {
        for _ in 0..MAX_PASSES {
            let heard = self.hear_readers()?
                | self.hear_node()?
                | self.hear_callers(context)?
                | self.hear_pushers()?
                | self.hear_knock()?;
            self.send_to_peers()?;
            if !(self.hand_out_work()? | heard) {
                return Ok(());
            }
        }
        context.run_later(Duration::ZERO, |host, context| host.step(context, |_, _| Ok(())));
        Ok(())
    }

    fn hear_readers(&mut self) -> Result<bool> {
        let changes: Result<Vec<_>> =
            self.outlets.iter_mut().filter_map(|outlet| outlet.listen().transpose()).collect();
        let changes = changes?;
        for prefix in &changes {
            self.router.set_readers(self.outlets.iter().flat_map(Outlet::readers).collect());
            // Asking by subscribing needs no second address, and no right to command.
            if let Some(token) =
                wire::split(prefix).ok().and_then(|(name, _)| name.strip_prefix("history/"))
            {
                let topic = topic::history(token);
                let packet = Packet::encode(&topic.name, &self.history()?)?;
                self.send_out([Published { topic, packet }])?;
            }
        }
        Ok(!changes.is_empty())
    }

    pub(super) fn history(&self) -> Result<History> {
        self.router.history(self.clock.wall_step_ns())
    }

    fn hear_pushers(&mut self) -> Result<bool> {
        let mut heard = false;
        for inlet in &self.inlets {
            let Some(pushed) = inlet.receive()? else { continue };
            heard = true;
            match pushed {
                Ok(packet) => drop(self.router.publish(HOST_NODE, packet)?),
                Err(_) => self.rejected += 1,
            }
        }
        Ok(heard)
    }

    fn hear_knock(&mut self) -> Result<bool> {
        let was_let_in = self.gate.as_mut().map_or(Ok(None), Gate::answer)?;
        self.rejected += u64::from(was_let_in == Some(false));
        Ok(was_let_in.is_some())
    }

    pub(super) fn hear_node(&mut self) -> Result<bool> {
        let Some(parts) = socket::try_receive(&self.exchange)? else { return Ok(false) };
        let is_sender = |generation| exchange::routing_id(generation) == parts[0];
        let sender = self.wards.values_mut().find(|ward| ward.generation().is_some_and(is_sender));
        let Some(ward) = sender else { return Ok(true) };

        let (mut report, packets) = socket::unpack::<Report>(&parts[1..])?;
        let answer = report.reply.take().and_then(|reply| Some((ward.caller.take()?, reply)));
        if let Some(ports) = report.ports.take() {
            ward.blueprint.ports = ports;
            self.router.declare(&ward.blueprint.name, ward.ports());
        }
        ward.take_note(report);
        let mut outgoing = Vec::new();
        for packet in packets {
            let (now_ns, captured_ns) = (self.clock.now_ns(), packet.captured_ns());
            let age_ns = captured_ns.map(|captured_ns| now_ns.saturating_sub(captured_ns));
            if is_stale(packet.topic(), age_ns.unwrap_or(0)) {
                ward.drops += 1;
                continue;
            }
            ward.meter.count(packet.topic(), age_ns);
            match self.router.publish(&ward.blueprint.name, packet) {
                Ok(published) => outgoing.extend(published),
                Err(error) => ward.last_error = Some(format!("{error:#}")),
            }
        }
        self.send_out(outgoing)?;
        answer.into_iter().try_for_each(|(caller, reply)| self.answer(caller, reply))?;
        Ok(true)
    }

    fn hand_out_work(&mut self) -> Result<bool> {
        // Otherwise the first frames of a file would be played to nobody.
        let sources_wait = self.started.elapsed() < MAX_SOURCE_DELAY
            && (self.wards.values().any(|ward| !ward.has_run && ward.restarts == 0)
                || self.peers.iter().any(|peer| !peer.is_ready()));
        let mut handed_out = false;
        for (name, ward) in &mut self.wards {
            let has_work = self.router.has_mail(name) || !ward.commands.is_empty();
            let must_wait = sources_wait && ward.is_source();
            let Some(generation) = ward.claim_turn(has_work, must_wait) else { continue };

            let mail = self.router.take_mail(name);
            let (caller, command) = ward.commands.pop_front().unzip();
            ward.caller = caller;
            let work = socket::pack(&Work { wanted: mail.wanted, command }, mail.packets)?;
            let parts = [exchange::routing_id(generation)].into_iter().chain(work);
            socket::send(&mut self.exchange, parts, zmq::DONTWAIT)?;
            handed_out = true;
        }
        Ok(handed_out)
    }

    /// Gives messages to their readers, with their times on the wall clock.
    pub(super) fn send_out(&mut self, messages: impl IntoIterator<Item = Published>) -> Result<()> {
        for Published { topic, packet } in messages {
            for outlet in self.outlets.iter_mut().filter(|outlet| outlet.carries(&topic)) {
                let step_ns = self.clock.wall_step_ns();
                outlet.send(packet.edited(|fields| {
                    fields.shift_capture_time(step_ns);
                    fields.set("published_ns", self.clock.now_ns() + step_ns);
                })?)?;
            }
        }
        Ok(())
    }

    pub(super) fn close_visits(&mut self, member: &str) -> Result<()> {
        let farewells = self.router.close_visits(member, self.clock.now_ns())?;
        self.send_out(farewells)
    }
}
