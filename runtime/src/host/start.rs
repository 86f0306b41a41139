//! Brings a host up. Every endpoint is bound before any node starts, and kept for life.

use std::path::Path;
use std::time::{Duration, Instant};

use actix::{Actor, AsyncContext, Context, System};
use anyhow::{Context as _, Result};
use attune_models::Cache;
use attune_protocol::client::Address;
use attune_protocol::topic::{self, Class};
use attune_protocol::{HOST_NODE, NodeHealth, NodeState};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

use super::drop_ins::DropIns;
use super::gate::Gate;
use super::ward::Ward;
use super::{Host, Stop, commands, exchange, peers};
use crate::bus::{Inlet, Outlet, Ports, Role, Router, socket};
use crate::clock::Clock;
use crate::config::{Config, HostConfig, NodeConfig, Port};
use crate::engine::Engine;
use crate::keys;
use crate::link::Peer;
use crate::node::{Live, Workshop, random_tag};
use crate::nodes::Kind;
use crate::state::{CONTROL_SOCKET, RESULTS_SOCKET, SENSITIVE_SOCKET, StateFolder};
use crate::store::Store;

/// Time for the last `left` events to get out.
const FLUSH: Duration = Duration::from_millis(100);

struct Sockets {
    outlets: Vec<Outlet>,
    desks: Vec<zmq::Socket>,
    gate: Option<Gate>,
}

/// Runs until a signal comes, every source has finished, or going on is hopeless.
/// `once_bound` is called when the sockets are there and no node is yet.
pub fn run(
    config: &Config,
    state: &Path,
    cache: Cache,
    once_bound: impl FnOnce(&StateFolder),
) -> Result<()> {
    let here = config.here()?;
    config.check_files(here)?;
    let zmq = zmq::Context::new();
    let (state, Sockets { outlets, desks, gate }) = bind(&zmq, config, here, state)?;
    let inlets = bind_inlets(&zmq, config, here, &state)?;
    once_bound(&state);

    let blueprints = config.blueprints_on(here);
    let engine = Engine::new(cache, here.engine.clone()).prepare(&blueprints)?;
    let (clock, run) = (Clock::start(), random_tag());
    let live = Live { clock, store: Store::open(state.path())? };

    let mut router = Router::new(&run);
    let own_topics =
        inlets.iter().map(|inlet| inlet.topic.clone()).chain([topic::health(&here.name)]);
    router.declare(HOST_NODE, Ports { outputs: own_topics.collect(), ..Ports::default() });
    let mut peers = Vec::new();
    for other in config.hosts.iter().filter(|host| host.name != here.name) {
        let (address, gate) =
            other.address.as_ref().zip(gate.as_ref()).context("a host has no address")?;
        let address = Address::within(&zmq, &address.endpoint(Port::Control));
        let address = address.with_keys(gate.pair(), config.keys.host_key(&other.name)?);
        peers.push(Peer::new(&other.name, address, clock, &run)?);
        router.declare(&peers::member(&other.name), Ports { role: Role::Link, ..Ports::default() });
    }

    let home_of =
        |name: &str| config.nodes.iter().find(|node| node.name == name && node.host != here.name);
    let wards = blueprints.into_iter().map(|blueprint| {
        let home = home_of(&blueprint.name).map(|node| node.host.clone());
        (blueprint.name.clone(), Ward::new(blueprint, home))
    });
    let (outcome, stopped) = oneshot::channel();
    let host = Host {
        name: here.name.clone(),
        run,
        config_digest: config.digest,
        clock,
        started: Instant::now(),
        period_start: Instant::now(),
        policy: config.supervision,
        workshop: Workshop { live: Some(live), ..Workshop::offline(engine, state.path()) },
        exchange: exchange::bind(&zmq)?,
        zmq,
        router,
        outlets,
        inlets,
        desks,
        gate,
        rejected: 0,
        wards: wards.collect(),
        supervision: Default::default(),
        drop_ins: DropIns::new(config, here, state.path())?,
        peers,
        placed_elsewhere: config
            .nodes
            .iter()
            .filter(|node| node.host != here.name)
            .map(unreachable)
            .collect(),
        forwarded: Default::default(),
        outcome: Some(outcome),
    };
    let outcome = System::new().block_on(serve(host, stopped));
    // A hung node may hold the ZeroMQ context open, so closing it cannot be what flushes.
    std::thread::sleep(FLUSH);
    outcome
}

fn bind(
    zmq: &zmq::Context,
    config: &Config,
    here: &HostConfig,
    state: &Path,
) -> Result<(StateFolder, Sockets)> {
    let results = Outlet::new(zmq, Class::Results)?;
    socket::bind(&results.socket, &here.publish.0)?;
    let published_at = results.socket.get_last_endpoint()?.unwrap_or_default();

    let state = StateFolder::claim(state)?;
    let desk = commands::desk(zmq)?;
    socket::bind(&results.socket, &state.endpoint(RESULTS_SOCKET))?;
    let mut outlets = vec![results];
    // Under the lock there is no socket at all that a sensitive topic could leave by.
    if !config.is_locked() {
        let sensitive = Outlet::new(zmq, Class::Sensitive)?;
        socket::bind(&sensitive.socket, &state.endpoint(SENSITIVE_SOCKET))?;
        outlets.push(sensitive);
    }
    socket::bind(&desk, &state.endpoint(CONTROL_SOCKET))?;
    let mut sockets = Sockets { outlets, desks: vec![desk], gate: None };

    if let Some(address) = &here.address {
        let gate = Gate::new(zmq, config.keys.clone(), &here.name)?;
        let desk = commands::desk(zmq)?;
        gate.guard(&desk, keys::Role::Operator, &address.listening(Port::Control))?;
        let results = (Class::Results, keys::Role::Subscriber, Port::Results);
        let sensitive = (Class::Sensitive, keys::Role::Operator, Port::Sensitive);
        for (class, least, port) in
            [results].into_iter().chain((!config.is_locked()).then_some(sensitive))
        {
            let outlet = Outlet::new(zmq, class)?;
            gate.guard(&outlet.socket, least, &address.listening(port))?;
            sockets.outlets.push(outlet);
        }
        sockets.desks.push(desk);
        sockets.gate = Some(gate);
    }
    tracing::info!("publishing at {published_at}");
    Ok((state, sockets))
}

fn bind_inlets(
    zmq: &zmq::Context,
    config: &Config,
    here: &HostConfig,
    state: &StateFolder,
) -> Result<Vec<Inlet>> {
    let mut inlets = Vec::new();
    for node in config.nodes.iter().filter(|node| node.host == here.name) {
        if let Kind::Push(settings) = &node.kind {
            let in_state_folder = || state.endpoint(&format!("{}.push.sock", node.name));
            let endpoint =
                settings.listen.as_ref().map_or_else(in_state_folder, |local| local.0.clone());
            inlets.push(Inlet::bind(zmq, &endpoint, &node.name)?);
        }
    }
    Ok(inlets)
}

fn unreachable(node: &NodeConfig) -> NodeHealth {
    let (name, host, kind) = (node.name.clone(), node.host.clone(), node.kind.name().into());
    NodeHealth { name, host, kind, state: NodeState::Unreachable, ..NodeHealth::default() }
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
