//! `attune people`. It commands the identity node of a running host, or else one of its own.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use attune_protocol::{Command, FaceCrop, Status, Value, wire};
use clap::{Args, Subcommand};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::Folders;
use super::connection::{Connection, Remote};
use super::output::{print_json, print_table};
use crate::analysis::Portraits;
use crate::clock::Clock;
use crate::config::{Config, Overrides, Port, Settings};
use crate::engine::Engine;
use crate::gallery::{Enrolled, Gallery, Name};
use crate::media::list_files;
use crate::node::{Node, Turn, Workshop, result};
use crate::nodes::Kind;
use crate::nodes::identity::{self, Enroll, MAX_VIEWS, Progress};

const PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(20);

#[derive(Args)]
pub struct People {
    #[command(subcommand)]
    action: Action,
    /// Which identity node of a running host, when there is one for each camera
    #[arg(long, global = true, value_name = "NAME")]
    node: Option<String>,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Subcommand)]
enum Action {
    /// Learn a face from pictures or video or, with no paths, from the live camera
    Enroll {
        name: Name,
        paths: Vec<PathBuf>,
        /// Use the models of this configuration
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
        #[command(flatten)]
        settings: Settings,
    },
    /// Show who is enrolled
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Change a name
    Rename { name: Name, to: Name },
    /// Erase all that is stored about someone
    Forget { name: Name },
}

/// Whoever keeps the gallery.
enum Keeper {
    Host { connection: Connection, node: String },
    OwnNode(Box<dyn Node>, Clock),
    Gallery(Gallery),
}

impl People {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let host = self.running_node(folders)?;
        let keeper = |host: Option<Keeper>| {
            host.unwrap_or_else(|| Keeper::Gallery(Gallery::new(&folders.state())))
        };
        match self.action {
            Action::Enroll { name, paths, config, settings } => {
                ensure!(
                    host.is_some() || !paths.is_empty(),
                    "name pictures or a video, or start `attune run` to use its camera"
                );
                let config = Config::load(
                    config.as_deref(),
                    &Overrides { settings, ..Overrides::default() },
                )?;
                let engine = Engine::new(folders.cache(), config.hosts[0].engine.clone());
                let views = if paths.is_empty() { Vec::new() } else { views_in(&paths, &engine)? };
                let keeper = host.map_or_else(|| own_node(&config, engine, folders), Ok)?;
                enroll(keeper, &Enroll { name, views })
            }
            Action::List { json } => {
                let people: Vec<Enrolled> = keeper(host).call("list", &json!({}))?;
                if json {
                    return print_json(&people);
                }
                let row = |person: Enrolled| [person.name, person.views.to_string(), person.model];
                print_table(["name", "views", "model"], people.into_iter().map(row))
            }
            Action::Rename { name, to } => {
                keeper(host).call("rename", &json!({"name": name, "to": to}))
            }
            Action::Forget { name } => keeper(host).call("forget", &json!({"name": name})),
        }
    }

    fn running_node(&self, folders: &Folders) -> Result<Option<Keeper>> {
        let Some(connection) = self.remote.connect_if_running(folders)? else { return Ok(None) };
        let status: Status = connection.ask_host("status")?;
        let found =
            status.nodes.into_iter().find(|node| node.kind == "identity").map(|node| node.name);
        let node = self.node.clone().or(found);
        ensure!(
            node.is_some() || matches!(connection, Connection::Local(_)),
            "that robot has no identity node"
        );
        Ok(node.map(|node| Keeper::Host { connection, node }))
    }
}

impl Keeper {
    fn call<T: DeserializeOwned>(&mut self, name: &str, args: &impl Serialize) -> Result<T> {
        let command = |node: &str| anyhow::Ok(Command::new(node, name).with_args(result(args)?));
        let reply: Value = match self {
            Self::Host { connection, node } => connection.call(&command(node)?, PATIENCE)?,
            Self::Gallery(gallery) => identity::manage(gallery, &command("identity")?)?,
            Self::OwnNode(node, clock) => {
                let nothing = BTreeSet::new();
                let mut turn = Turn::new(clock.now_ns(), &nothing);
                if node.is_due(turn.now_ns) {
                    node.tick(&mut turn)?;
                }
                node.command(&command("identity")?, &mut turn)?
            }
        };
        Ok(wire::decode(&wire::encode_payload(&reply)?)?)
    }
}

fn own_node(config: &Config, engine: Engine, folders: &Folders) -> Result<Keeper> {
    let node = config.nodes.iter().find(|node| matches!(node.kind, Kind::Identity(_)));
    let node = node.context("the configuration has no identity node")?;
    let workshop = Workshop::offline(engine, &folders.state());
    Ok(Keeper::OwnNode((config.blueprint(node, &node.host).build)(&workshop)?, Clock::start()))
}

/// A file with no good view is reported and passed over, as long as another has one.
fn views_in(paths: &[PathBuf], engine: &Engine) -> Result<Vec<FaceCrop<'static>>> {
    let files = paths.iter().flat_map(|path| list_files(path)).collect::<Result<Vec<_>>>()?;
    let (mut portraits, mut views) = (Portraits::new(&engine.library()?)?, Vec::new());
    for file in &files {
        match portraits
            .in_file(file)
            .with_context(|| format!("cannot enrol from {}", file.display()))
        {
            Ok(found) => views.extend(found),
            Err(error) if files.len() == 1 => return Err(error),
            Err(error) => tracing::warn!("{error:#}"),
        }
    }
    ensure!(!views.is_empty(), "none of the files has a good view");
    let step = views.len().div_ceil(MAX_VIEWS);
    Ok(views.into_iter().step_by(step).collect())
}

fn enroll(mut keeper: Keeper, request: &Enroll) -> Result<()> {
    // A node sees faces only while something subscribes to it.
    let _subscription = match &keeper {
        Keeper::Host { connection, .. } if request.views.is_empty() => {
            tracing::info!("look at the camera, and turn your head a little");
            Some(connection.address(Port::Results).every("identities/")?)
        }
        _ => None,
    };
    keeper.call::<()>("enroll", request)?;
    loop {
        match keeper.call("enrolment", &json!({}))? {
            Progress::Pending { .. } => std::thread::sleep(POLL),
            Progress::Refused { reason } => bail!("cannot enrol `{}`: {reason}", request.name),
            Progress::Done { views } => {
                tracing::info!(
                    "enrolled `{}` from {views} view{}",
                    request.name,
                    if views == 1 { "" } else { "s" }
                );
                return Ok(());
            }
        }
    }
}
