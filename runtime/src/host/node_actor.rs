//! The actor that hosts one start of one node, on a thread of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use actix::{
    Actor, ActorContext, Addr, Arbiter, AsyncContext, Context, Handler, Message, Recipient,
    SpawnHandle, StreamHandler,
};
use anyhow::Result;

use super::exchange::{self, Generation};
use super::hosted::Hosted;
use crate::bus::socket::{self, Wake};
use crate::clock::Clock;
use crate::node::{Build, Workshop};

pub struct Launch {
    pub generation: Generation,
    pub build: Arc<Build>,
    pub workshop: Workshop,
    pub clock: Clock,
    pub zmq: zmq::Context,
    pub drills: bool,
    pub supervisor: Recipient<Ended>,
}

#[derive(Message)]
#[rtype(result = "()")]
pub struct Ended {
    pub generation: Generation,
    pub ending: Ending,
}

#[derive(Debug, thiserror::Error)]
pub enum Ending {
    #[error("was stopped")]
    Dismissed,
    #[error("failed: {0:#}")]
    Failed(anyhow::Error),
    #[error("panicked: {0}")]
    Panicked(String),
    #[error("hung for more than {0:?}")]
    Hung(Duration),
}

/// The supervisor's end of a [`NodeActor`].
pub struct NodeThread {
    pub generation: Generation,
    address: Addr<NodeActor>,
    /// Counts entries into the node's code and exits from it, so it is odd while inside.
    crossings: Arc<AtomicU64>,
    last_seen: u64,
    rounds_unchanged: u32,
}

impl NodeThread {
    pub fn spawn(launch: Launch) -> Self {
        let (generation, crossings) = (launch.generation, Arc::new(AtomicU64::new(0)));
        let shared = crossings.clone();
        let actor =
            move |_: &mut _| NodeActor { launch, crossings: shared, hosted: None, alarm: None };
        let address = NodeActor::start_in_arbiter(&Arbiter::new().handle(), actor);
        Self { generation, address, crossings, last_seen: 0, rounds_unchanged: 0 }
    }

    /// Asked once a round.
    pub fn rounds_in_one_call(&mut self) -> u32 {
        let seen = self.crossings.load(Relaxed);
        let is_stuck = seen % 2 == 1 && seen == self.last_seen;
        self.rounds_unchanged = if is_stuck { self.rounds_unchanged + 1 } else { 0 };
        self.last_seen = seen;
        self.rounds_unchanged
    }

    pub fn dismiss(&self) {
        self.address.do_send(Dismiss);
    }

    pub fn is_running(&self) -> bool {
        self.address.connected()
    }
}

#[derive(Message)]
#[rtype(result = "()")]
struct Dismiss;

struct NodeActor {
    launch: Launch,
    crossings: Arc<AtomicU64>,
    hosted: Option<Hosted>,
    alarm: Option<SpawnHandle>,
}

impl Actor for NodeActor {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        let Launch { generation, build, workshop, clock, zmq, drills, .. } = &self.launch;
        let built = guard(&self.crossings, || {
            let line = exchange::connect(zmq, *generation)?;
            context.add_stream(socket::wakes(&line)?);
            Hosted::new(build(workshop)?, line, *clock, *drills)
        });
        crate::process::give_back_free_memory();
        match built {
            Ok(hosted) => self.hosted = Some(hosted),
            Err(ending) => self.end(ending, context),
        }
        self.work(context);
    }
}

impl StreamHandler<Wake> for NodeActor {
    fn handle(&mut self, _: Wake, context: &mut Context<Self>) {
        self.work(context);
    }
}

impl Handler<Dismiss> for NodeActor {
    type Result = ();

    fn handle(&mut self, _: Dismiss, context: &mut Context<Self>) {
        self.end(Ending::Dismissed, context);
    }
}

impl NodeActor {
    /// Does the work that is waiting, then sets the alarm for the next tick.
    fn work(&mut self, context: &mut Context<Self>) {
        let Some(hosted) = &mut self.hosted else { return };
        let delay = match guard(&self.crossings, || hosted.work()) {
            Ok(delay) => delay,
            Err(ending) => return self.end(ending, context),
        };
        self.alarm.take().map(|old| context.cancel_future(old));
        self.alarm = delay.map(|delay| context.run_later(delay, Self::work));
    }

    fn end(&mut self, ending: Ending, context: &mut Context<Self>) {
        // The node lets go of its camera before its successor is started.
        let hosted = self.hosted.take();
        let dropped = guard(&self.crossings, || {
            drop(hosted);
            Ok(())
        });
        let ending = dropped.err().unwrap_or(ending);
        self.launch.supervisor.do_send(Ended { generation: self.launch.generation, ending });
        context.stop();
        Arbiter::current().stop();
    }
}

/// Runs a node's code where the supervisor can see it hang and a panic cannot spread.
fn guard<T>(crossings: &AtomicU64, call: impl FnOnce() -> Result<T>) -> Result<T, Ending> {
    crossings.fetch_add(1, Relaxed);
    let outcome = catch_unwind(AssertUnwindSafe(call));
    crossings.fetch_add(1, Relaxed);
    match outcome {
        Ok(result) => result.map_err(Ending::Failed),
        Err(panic) => {
            let text = panic.downcast_ref::<&str>().copied();
            let text = text.or(panic.downcast_ref::<String>().map(String::as_str));
            Err(Ending::Panicked(text.unwrap_or("no message").into()))
        }
    }
}
