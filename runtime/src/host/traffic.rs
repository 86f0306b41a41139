//! Moves messages: from nodes into the router, from the router to nodes and readers.

use std::time::Duration;

use actix::{AsyncContext, Context};
use anyhow::Result;

use super::Host;
use super::exchange::{self, Report, Work};
use crate::bus::{Outlet, Published, socket};

/// After this many passes the timers and signals get a turn, whatever is still coming in.
const MAX_PASSES: usize = 100;
/// The longest that sources wait at start-up for a slow node.
const MAX_SOURCE_DELAY: Duration = Duration::from_secs(5);

impl Host {
    pub(super) fn sockets(&self) -> impl Iterator<Item = &zmq::Socket> {
        let outlets = self.outlets.iter().map(|outlet| &outlet.socket);
        outlets.chain([&self.exchange, &self.desk.socket])
    }

    /// Goes round the sockets until a whole pass has nothing to receive or send.
    pub(super) fn pump(&mut self, context: &mut Context<Self>) -> Result<()> {
        for _ in 0..MAX_PASSES {
            let heard = self.hear_readers()? | self.hear_node()? | self.hear_caller(context)?;
            if !(self.hand_out_work()? | heard) {
                return Ok(());
            }
        }
        context.run_later(Duration::ZERO, |host, context| host.step(context, |_, _| Ok(())));
        Ok(())
    }

    fn hear_readers(&mut self) -> Result<bool> {
        let mut heard = false;
        for outlet in &mut self.outlets {
            heard |= outlet.listen()?;
        }
        if heard {
            self.router.set_readers(self.outlets.iter().flat_map(Outlet::readers).collect());
        }
        Ok(heard)
    }

    pub(super) fn hear_node(&mut self) -> Result<bool> {
        let Some(parts) = socket::try_receive(&self.exchange)? else { return Ok(false) };
        let is_sender = |generation| exchange::routing_id(generation) == parts[0];
        let sender = self.wards.values_mut().find(|ward| ward.generation().is_some_and(is_sender));
        let Some(ward) = sender else { return Ok(true) };

        let (mut report, packets) = exchange::unpack::<Report>(&parts[1..])?;
        if let Some(reply) = report.reply.take()
            && let Some(caller) = ward.caller.take()
        {
            self.desk.answer(caller, &reply)?;
        }
        ward.take_note(report);
        let mut outgoing = Vec::new();
        for packet in packets {
            ward.meter.count(&packet, self.clock.now_ns());
            match self.router.publish(&ward.blueprint.name, packet) {
                Ok(published) => outgoing.extend(published),
                Err(error) => ward.last_error = Some(format!("{error:#}")),
            }
        }
        self.send_out(outgoing)?;
        Ok(true)
    }

    fn hand_out_work(&mut self) -> Result<bool> {
        // Otherwise the first frames of a file would be played to nobody.
        let sources_wait = self.started.elapsed() < MAX_SOURCE_DELAY
            && self.wards.values().any(|ward| !ward.has_run && ward.restarts == 0);
        let mut handed_out = false;
        for (name, ward) in &mut self.wards {
            let has_work = self.router.has_mail(name) || !ward.commands.is_empty();
            let must_wait = sources_wait && ward.is_source();
            let Some(generation) = ward.claim_turn(has_work, must_wait) else { continue };

            let mail = self.router.take_mail(name);
            let (caller, command) = ward.commands.pop_front().unzip();
            ward.caller = caller;
            let work = exchange::pack(&Work { wanted: mail.wanted, command }, mail.packets)?;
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
