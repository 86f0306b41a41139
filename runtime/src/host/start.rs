//! Brings a host up. Every endpoint is bound before any node starts, and kept for life.

use std::path::Path;
use std::time::{Duration, Instant};

use actix::{Actor, AsyncContext, Context, System};
use anyhow::{Context as _, Result};
use attune_models::Cache;
use attune_protocol::HOST_NODE;
use attune_protocol::topic::{self, Class};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

use super::commands::Desk;
use super::ward::Ward;
use super::{Host, Stop, exchange};
use crate::bus::{Outlet, Ports, Router, socket};
use crate::clock::Clock;
use crate::config::Config;
use crate::node::{Live, Workshop, random_tag};
use crate::nodes;
use crate::state::{CONTROL_SOCKET, RESULTS_SOCKET, SENSITIVE_SOCKET, StateFolder};
use crate::store::Store;

/// Time for the last `left` events to get out.
const FLUSH: Duration = Duration::from_millis(100);

/// Runs until a signal comes, every source has finished, or going on is hopeless.
/// `once_bound` is called when the sockets are there and no node is yet.
pub fn run(
    config: &Config,
    state: &Path,
    cache: Cache,
    once_bound: impl FnOnce(&StateFolder),
) -> Result<()> {
    config.check_files()?;
    let zmq = zmq::Context::new();
    let results = Outlet::new(&zmq, Class::Results)?;
    socket::bind(&results.socket, &config.publish)?;
    let published_at = results.socket.get_last_endpoint()?.unwrap_or_default();

    let state = StateFolder::claim(state)?;
    socket::bind(&results.socket, &state.endpoint(RESULTS_SOCKET))?;
    let sensitive = Outlet::new(&zmq, Class::Sensitive)?;
    socket::bind(&sensitive.socket, &state.endpoint(SENSITIVE_SOCKET))?;
    let desk = Desk::new(&zmq, &state.endpoint(CONTROL_SOCKET))?;
    once_bound(&state);

    let blueprints = config.blueprints(|_| true);
    let library = nodes::open_library(&blueprints, cache, &config.engine)?;
    let clock = Clock::start();
    let store = Store::open(state.path())?;

    let run = random_tag();
    let mut router = Router::new(&run);
    router.declare(HOST_NODE, Ports { inputs: vec![], outputs: vec![topic::health(&config.host)] });
    let (outcome, stopped) = oneshot::channel();
    let host = Host {
        name: config.host.clone(),
        run,
        clock,
        started: Instant::now(),
        policy: config.supervision,
        workshop: Workshop { library, live: Some(Live { clock, store }), is_first_start: true },
        exchange: exchange::bind(&zmq)?,
        zmq,
        router,
        outlets: vec![results, sensitive],
        desk,
        wards: blueprints.into_iter().map(|plan| (plan.name.clone(), Ward::new(plan))).collect(),
        supervision: Default::default(),
        outcome: Some(outcome),
    };
    tracing::info!("publishing at {published_at}");
    let outcome = System::new().block_on(serve(host, stopped));
    // A hung node may hold the ZeroMQ context open, so closing it cannot be what flushes.
    std::thread::sleep(FLUSH);
    outcome
}

async fn serve(host: Host, mut stopped: oneshot::Receiver<Result<()>>) -> Result<()> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let wakes = host.sockets().map(socket::wakes).collect::<Result<Vec<_>>>()?;
    let address = Host::create(|context: &mut Context<Host>| {
        for wake in wakes {
            context.add_stream(wake);
        }
        host
    });
    loop {
        tokio::select! {
            outcome = &mut stopped => return outcome.context("the host crashed")?,
            _ = interrupt.recv() => address.do_send(Stop),
            _ = terminate.recv() => address.do_send(Stop),
        }
    }
}
