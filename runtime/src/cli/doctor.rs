//! `attune doctor`: tries, for real, each thing that `attune run` would need.

use std::io::{self, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use attune_models::State;
use attune_protocol::client::Address;
use attune_protocol::{Command, HOST_NODE, NodeState, Status};
use clap::Args;
use opencv::core::MatTraitConst;
use serde::Serialize;

use super::connection::Remote;
use super::output::print_json;
use super::{Folders, Setup};
use crate::bus::socket;
use crate::config::{Config, HostConfig, Port};
use crate::engine::Engine;
use crate::media::{Player, SourceSettings};
use crate::node::Workshop;
use crate::nodes::Kind;
use crate::plugin::Spec;
use crate::state::StateFolder;

const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct Doctor {
    #[command(flatten)]
    setup: Setup,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Finding {
    subject: String,
    ok: bool,
    finding: String,
}

struct Findings {
    all: Vec<Finding>,
    /// Some checks take seconds, so a person is told of each as it ends.
    aloud: bool,
}

impl Findings {
    fn note(&mut self, subject: &str, outcome: Result<String>) -> Result<()> {
        let ok = outcome.is_ok();
        let finding = outcome.unwrap_or_else(|error| format!("{error:#}"));
        if self.aloud {
            writeln!(io::stdout(), "{:4}  {subject}: {finding}", if ok { "ok" } else { "FAIL" })?;
        }
        self.all.push(Finding { subject: subject.into(), ok, finding });
        Ok(())
    }
}

impl Doctor {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let mut findings = Findings { all: Vec::new(), aloud: !self.json };
        examine(&self.setup.load()?, folders, &mut findings)?;
        if self.json {
            print_json(&findings.all)?;
        }
        let failed = findings.all.iter().filter(|finding| !finding.ok).count();
        ensure!(failed == 0, "{failed} of the checks failed");
        Ok(())
    }
}

fn examine(config: &Config, folders: &Folders, findings: &mut Findings) -> Result<()> {
    let here = config.here()?;
    findings.note("configuration", Ok(format!("{} nodes", config.nodes.len())))?;
    findings.note("libraries", libraries())?;
    // A running host holds the port, the folder and the cameras, and knows best how they are.
    if let Ok(status) =
        Remote::default().connect(folders).and_then(|host| host.ask_host::<Status>("status"))
    {
        for node in status.nodes {
            let is_well = matches!(
                node.state,
                NodeState::Running | NodeState::Paused | NodeState::Finished | NodeState::Standby
            );
            let trouble =
                || anyhow::anyhow!("{}: {}", node.state, node.last_error.unwrap_or_default());
            findings
                .note(&node.name, is_well.then(|| node.state.to_string()).ok_or_else(trouble))?;
        }
    } else {
        let state = StateFolder::claim(&folders.state());
        findings.note("state folder", state.map(|state| state.path().display().to_string()))?;
        findings.note("results address", is_free(&here.publish.0))?;
        for port in [Port::Control, Port::Results, Port::Sensitive] {
            here.address.iter().try_for_each(|address| {
                findings.note("network", is_free(&address.listening(port)))
            })?;
        }
        try_nodes(config, here, folders, findings)?;
    }
    if here.address.is_some() {
        let keys = config.keys.own_pair(&here.name).and(config.keys.allowed());
        findings.note(
            "keys",
            keys.map(|allowed| {
                format!("{} are allowed, this host's among them", allowed.keys.len())
            }),
        )?;
    }
    for peer in config.hosts.iter().filter(|host| host.name != here.name) {
        findings.note(&format!("host {}", peer.name), try_peer(config, here, peer))?;
    }
    Ok(())
}

fn libraries() -> Result<String> {
    ensure!(zmq::has("curve") == Some(true), "this libzmq was built without CURVE");
    let ((major, minor, patch), opencv) = (zmq::version(), opencv::core::get_version_string()?);
    Ok(format!("libzmq {major}.{minor}.{patch} with CURVE, OpenCV {opencv}"))
}

fn is_free(endpoint: &str) -> Result<String> {
    socket::bind(&zmq::Context::new().socket(zmq::XPUB)?, endpoint)?;
    Ok(format!("{endpoint} is free"))
}

fn try_peer(config: &Config, here: &HostConfig, peer: &HostConfig) -> Result<String> {
    let endpoint = peer.address.as_ref().context("it has no address")?.endpoint(Port::Control);
    let place = endpoint.trim_start_matches("tcp://");
    let found = place.to_socket_addrs().ok().and_then(|mut found| found.find(SocketAddr::is_ipv4));
    let found = found.with_context(|| format!("cannot look up {place}"))?;
    TcpStream::connect_timeout(&found, PATIENCE)
        .with_context(|| format!("nothing answers at {place}"))?;

    let address = Address::new(&endpoint)
        .with_keys(config.keys.own_pair(&here.name)?, config.keys.host_key(&peer.name)?);
    let status: Status = address.call(&Command::new(HOST_NODE, "status"), PATIENCE).context(
        "it listens but does not let us in: give both hosts keys from one run of `attune keys`, and one version of attune",
    )?;
    match status.links.into_iter().find(|link| link.host == here.name).and_then(|link| link.trouble)
    {
        Some(trouble) => anyhow::bail!("it says of this host: {trouble}"),
        None => Ok(format!("answers at {place}, and knows our key")),
    }
}

/// Builds every node, fetching nothing.
fn try_nodes(
    config: &Config,
    here: &HostConfig,
    folders: &Folders,
    findings: &mut Findings,
) -> Result<()> {
    let cache = folders.cache();
    let absent: Vec<_> =
        cache.list().into_iter().filter(|it| it.state != State::Cached).map(|it| it.name).collect();
    let workshop = Workshop::offline(Engine::new(cache, here.engine.clone()), &folders.state());
    let require = |name: &String| {
        ensure!(
            !absent.contains(name),
            "`{name}` is missing or corrupt: run `attune models fetch {name}`"
        );
        Ok(())
    };
    for node in config.nodes.iter().filter(|node| node.may_run_on(&here.name)) {
        let blueprint = config.blueprint(node, &here.name);
        let build = || {
            if let Kind::Source(settings) = &node.kind {
                return first_frame(settings);
            }
            if let Kind::Plugin(options) = &node.kind {
                let spec = Spec::new(&node.name, &node.input, options.clone());
                return spec.try_out(&folders.state()).map(|_| "loads".into());
            }
            if !blueprint.models.is_empty() {
                let runtime = here.engine.onnxruntime.is_none().then(|| "onnxruntime".to_owned());
                runtime.iter().chain(&blueprint.models).try_for_each(require)?;
            }
            let built = (blueprint.build)(&workshop)?;
            Ok(built
                .condition()
                .device
                .map_or("starts".into(), |device| format!("starts on {device}")))
        };
        findings.note(&node.name, build())?;
    }
    Ok(())
}

fn first_frame(settings: &SourceSettings) -> Result<String> {
    let mut player = Player::open(settings)?;
    player.advance()?.context("it has no frames")?;
    let size = player.picture()?.size()?;
    Ok(format!("{} gives {}x{}", settings.source, size.width, size.height))
}
