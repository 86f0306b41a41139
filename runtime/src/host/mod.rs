//! One `attune run`: an actor that owns every socket, passes messages between the nodes and out
//! to readers, and keeps the nodes alive. It never blocks and never runs a node's code.

mod commands;
mod exchange;
mod hosted;
mod meter;
mod node_actor;
mod policy;
mod start;
mod supervision;
mod traffic;
mod ward;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use actix::{Actor, ActorContext, AsyncContext, Context, Handler, Message, StreamHandler};
use anyhow::Result;
use attune_protocol::{Health, NodeHealth, Version, topic};
use tokio::sync::oneshot;

pub use self::policy::Policy;
pub use self::start::run;
use self::{commands::Desk, ward::Ward};
use crate::bus::socket::Wake;
use crate::bus::{Outlet, Packet, Router};
use crate::clock::Clock;
use crate::node::Workshop;

/// How often nodes are checked for hangs.
const ROUND: Duration = Duration::from_millis(100);
const HEALTH_INTERVAL: Duration = Duration::from_secs(1);

pub struct Host {
    name: String,
    run: String,
    clock: Clock,
    started: Instant,
    policy: Policy,
    workshop: Workshop,
    zmq: zmq::Context,
    router: Router,
    /// Where the nodes connect.
    exchange: zmq::Socket,
    outlets: Vec<Outlet>,
    desk: Desk,
    wards: BTreeMap<String, Ward>,
    supervision: supervision::Supervision,
    outcome: Option<oneshot::Sender<Result<()>>>,
}

impl Actor for Host {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        self.step(context, Self::start_all);
        context.run_interval(ROUND, |host, context| host.step(context, Self::make_round));
        context.run_interval(HEALTH_INTERVAL, |host, context| {
            host.step(context, |host, _| host.publish_health());
        });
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

    fn node_health(&self) -> Vec<NodeHealth> {
        self.wards.values().map(|ward| ward.health(&self.name, &self.router)).collect()
    }

    fn publish_health(&mut self) -> Result<()> {
        self.wards.values_mut().for_each(|ward| ward.meter.close_period(Instant::now()));
        let health = Health {
            v: Version,
            host: self.name.clone(),
            run: self.run.clone(),
            published_ns: self.clock.now_ns(),
            nodes: self.node_health(),
        };
        let packet = Packet::encode(&topic::health(&self.name).name, &health)?;
        let published = self.router.publish(attune_protocol::HOST_NODE, packet)?;
        self.send_out(published)
    }
}
