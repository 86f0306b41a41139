//! `attune doctor`: tries, for real, each thing that `attune run` would need.

use std::io::{self, Write};

use anyhow::{Context, Result, ensure};
use attune_models::{Library, State};
use attune_protocol::{NodeState, Status};

use opencv::core::MatTraitConst;

use super::control::ask_host;
use super::{Folders, Setup};
use crate::bus::socket;
use crate::config::Config;
use crate::media::{Player, SourceSettings};
use crate::node::Workshop;
use crate::nodes::Kind;
use crate::state::StateFolder;

#[derive(Default)]
struct Findings {
    problems: usize,
}

impl Findings {
    fn note(&mut self, subject: &str, finding: Result<String>) -> Result<()> {
        self.problems += usize::from(finding.is_err());
        let (mark, text) =
            finding.map_or_else(|error| ("FAIL", format!("{error:#}")), |text| ("ok", text));
        Ok(writeln!(io::stdout(), "{mark:4}  {subject}: {text}")?)
    }
}

pub fn run(setup: &Setup, folders: &Folders) -> Result<()> {
    let config = setup.load()?;
    let mut findings = Findings::default();
    findings.note("configuration", Ok(format!("{} nodes", config.nodes.len())))?;
    findings.note("libraries", libraries())?;
    // A running host holds the port, the folder and the cameras, and knows best how they are.
    if let Ok(status) = ask_host::<Status>(folders, "status") {
        for node in status.nodes {
            let is_well =
                matches!(node.state, NodeState::Running | NodeState::Paused | NodeState::Finished);
            let trouble =
                || anyhow::anyhow!("{}: {}", node.state, node.last_error.unwrap_or_default());
            findings
                .note(&node.name, is_well.then(|| node.state.to_string()).ok_or_else(trouble))?;
        }
    } else {
        let state = StateFolder::claim(&folders.state());
        findings.note("state folder", state.map(|state| state.path().display().to_string()))?;
        findings.note("results address", is_free(&config.publish))?;
        try_nodes(&config, folders, &mut findings)?;
    }
    ensure!(findings.problems == 0, "{} of the checks failed", findings.problems);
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

/// Builds every node, fetching nothing.
fn try_nodes(config: &Config, folders: &Folders, findings: &mut Findings) -> Result<()> {
    let cache = folders.cache();
    let absent: Vec<_> =
        cache.list().into_iter().filter(|it| it.state != State::Cached).map(|it| it.name).collect();
    let require = |name: &String| {
        ensure!(
            !absent.contains(name),
            "`{name}` is missing or corrupt: run `attune models fetch {name}`"
        );
        Ok(())
    };
    for (node, blueprint) in config.nodes.iter().zip(config.blueprints(|_| true)) {
        let build = || {
            if let Kind::Source(settings) = &node.kind {
                return first_frame(settings);
            }
            let mut library = None;
            if !blueprint.models.is_empty() {
                let runtime = config.engine.onnxruntime.is_none().then(|| "onnxruntime".to_owned());
                runtime.iter().chain(&blueprint.models).try_for_each(require)?;
                library = Some(Library::open(cache.clone(), config.engine.clone())?);
            }
            let built = (blueprint.build)(&Workshop { library, live: None, is_first_start: true })?;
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
