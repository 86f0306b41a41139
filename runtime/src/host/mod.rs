//! One `attune run`: an actor that owns every socket, passes messages between the nodes and out
//! to readers, and keeps the nodes alive. It never blocks and never runs a node's code.

mod commands;
mod drop_ins;
mod exchange;
mod gate;
mod health;
mod hosted;
mod meter;
mod node_actor;
mod peers;
mod policy;
mod start;
mod supervision;
mod traffic;
mod ward;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use actix::{Actor, ActorContext, AsyncContext, Context, Handler, Message, StreamHandler};
use anyhow::Result;
use attune_protocol::NodeHealth;
use tokio::sync::oneshot;

pub use self::policy::Policy;
pub use self::start::run;
use self::{commands::Forwarded, gate::Gate, ward::Ward};
use crate::bus::socket::Wake;
use crate::bus::{Inlet, Outlet, Router};
use crate::clock::Clock;
use crate::link::Peer;
use crate::node::Workshop;

/// How often nodes are checked for hangs, and other hosts for silence.
const ROUND: Duration = Duration::from_millis(100);
const HEALTH_INTERVAL: Duration = Duration::from_secs(1);

pub struct Host {
    name: String,
    run: String,
    config_digest: u32,
    clock: Clock,
    started: Instant,
    period_start: Instant,
    policy: Policy,
    workshop: Workshop,
    zmq: zmq::Context,
    router: Router,
    /// Where the nodes connect.
    exchange: zmq::Socket,
    outlets: Vec<Outlet>,
    inlets: Vec<Inlet>,
    desks: Vec<zmq::Socket>,
    gate: Option<Gate>,
    rejected: u64,
    wards: BTreeMap<String, Ward>,
    supervision: supervision::Supervision,
    drop_ins: drop_ins::DropIns,
    peers: Vec<Peer>,
    placed_elsewhere: Vec<NodeHealth>,
    forwarded: Forwarded,
    outcome: Option<oneshot::Sender<Result<()>>>,
}

impl Actor for Host {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        self.step(context, Self::start_all);
        Self::repeat(context, ROUND, Self::make_round);
        Self::repeat(context, HEALTH_INTERVAL, |host, _| host.publish_health());
    }
}

impl StreamHandler<Wake> for Host {
    fn handle(&mut self, _: Wake, context: &mut Context<Self>) {
        self.step(context, |_, _| Ok(()));
    }
}

/// Asks the host to stop cleanly.
#[derive(Message)]
#[rtype(result = "()")]
struct Stop;

impl Handler<Stop> for Host {
    type Result = ();

    fn handle(&mut self, _: Stop, context: &mut Context<Self>) {
        self.step(context, |host, _| {
            host.begin_stopping(Ok(()));
            Ok(())
        });
    }
}

impl Host {
    /// Not `run_interval`, which after a freeze makes up for every missed call at once.
    fn repeat(
        context: &mut Context<Self>,
        interval: Duration,
        act: fn(&mut Self, &mut Context<Self>) -> Result<()>,
    ) {
        context.run_later(interval, move |host, context| {
            Self::repeat(context, interval, act);
            host.step(context, act);
        });
    }

    /// Does one thing, then all that it set in motion. Every way into the actor comes through here.
    fn step(
        &mut self,
        context: &mut Context<Self>,
        act: impl FnOnce(&mut Self, &mut Context<Self>) -> Result<()>,
    ) {
        let outcome = match act(self, context).and_then(|()| self.pump(context)) {
            Ok(()) => self.take_outcome_if_stopped(),
            Err(error) => Some(Err(error)),
        };
        if let Some(outcome) = outcome
            && let Some(waiting) = self.outcome.take()
        {
            waiting.send(outcome).ok();
            context.stop();
        }
    }
}
