//! The robot's description: read in layers, and checked whole before anything starts.

mod hosts;
mod layers;
mod mistake;
mod nodes;
mod schema;
mod seconds;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use attune_models::EngineOptions;
use attune_protocol::topic::Topic;
use schemars::JsonSchema;
use serde::Deserialize;

use self::hosts::HostTable;
pub use self::hosts::{HostConfig, LocalEndpoint, Port};
use self::layers::Layers;
pub use self::layers::{Overrides, Settings};
pub use self::mistake::suggest;
use self::mistake::{Mistake, read};
pub use self::nodes::NodeConfig;
pub use self::schema::schema;
pub use self::seconds::Seconds;
use crate::host::Policy;
use crate::keys::KeysFolder;
use crate::media::{Address, SourceSettings};
use crate::node::Blueprint;
use crate::nodes::Kind;
use crate::nodes::codec::{self, Direction};
use crate::plugin::Surroundings;

/// The name of the one host of a file that names none.
const ONLY_HOST: &str = "local";

pub struct Config {
    /// Never empty.
    pub hosts: Vec<HostConfig>,
    pub nodes: Vec<NodeConfig>,
    pub supervision: Policy,
    pub keys: KeysFolder,
    pub surroundings: Surroundings,
    /// Of what the file says, however it is laid out, for hosts to compare.
    pub digest: u32,
    jpeg_quality: u8,
    chosen_host: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Document {
    publish: LocalEndpoint,
    /// The folder that `attune keys` writes.
    keys: PathBuf,
    /// Of pixels that go to another host.
    #[schemars(range(min = 1, max = 100))]
    jpeg_quality: u8,
    /// No picture leaves the host or reaches its disk, whoever asks.
    #[serde(default)]
    privacy_lock: bool,
    #[serde(default)]
    engine: EngineOptions,
    #[serde(default)]
    supervision: Policy,
    #[serde(default)]
    #[schemars(with = "std::collections::BTreeMap<String, HostTable>")]
    hosts: toml::Table,
    #[schemars(schema_with = "schema::nodes")]
    nodes: toml::Table,
}

impl Config {
    pub fn load(file: Option<&Path>, overrides: &Overrides) -> Result<Self> {
        let layers = Layers::gather(file, overrides)?;
        let config = Self::interpret(&layers, layers.merged()?)
            .map_err(|mistake| layers.locate(&mistake))?;
        Ok(Self { digest: layers.file_digest()?, ..config })
    }

    fn interpret(layers: &Layers, merged: toml::Value) -> Result<Self, Mistake> {
        let document: Document = read(merged, &[], &[])?;
        if !(1..=100).contains(&document.jpeg_quality) {
            return Err(Mistake::at(&["jpeg_quality"], "expected 1 to 100".into()));
        }
        let hosts = read_hosts(&document, layers)?;
        let names: Vec<_> = hosts.iter().map(|host| host.name.as_str()).collect();
        let privacy_lock = document.privacy_lock;
        let refuse = |problem: &str| Err(Mistake::at(&["privacy_lock"], problem.into()));
        if layers.file_says_true("privacy_lock") && !privacy_lock {
            return refuse("the file sets it, and only the file can lift it");
        }
        if privacy_lock && hosts.len() > 1 {
            return refuse("pixels may not leave the host, so there can be only one");
        }
        let surroundings = Surroundings { base: layers.folder.clone(), privacy_lock };
        Ok(Self {
            nodes: nodes::read_nodes(document.nodes, &names, layers, &surroundings)?,
            surroundings,
            hosts,
            supervision: document.supervision,
            keys: KeysFolder(layers.resolve(&["keys"], &document.keys)),
            digest: 0,
            jpeg_quality: document.jpeg_quality,
            chosen_host: None,
        })
    }

    pub fn is_locked(&self) -> bool {
        self.surroundings.privacy_lock
    }

    pub fn on_host(self, chosen_host: Option<String>) -> Self {
        Self { chosen_host, ..self }
    }

    /// The host that this process is.
    pub fn here(&self) -> Result<&HostConfig> {
        let names: Vec<_> = self.hosts.iter().map(|host| host.name.as_str()).collect();
        match (&self.chosen_host, &self.hosts[..]) {
            (None, [only]) => Ok(only),
            (None, _) => {
                anyhow::bail!("say which host this is, with --host {}", names.join(" or --host "))
            }
            (Some(name), hosts) => {
                let host = hosts.iter().find(|host| host.name == *name);
                host.with_context(|| {
                    format!("the configuration has no host `{name}`{}", suggest(name, &names))
                })
            }
        }
    }

    /// Finds a missing file before anything is downloaded to play it with.
    pub fn check_files(&self, here: &HostConfig) -> Result<()> {
        for node in self.nodes.iter().filter(|node| node.host == here.name) {
            if let Kind::Source(SourceSettings {
                source: Address::Files(path), wait: false, ..
            }) = &node.kind
            {
                path.metadata()
                    .with_context(|| format!("`{}` cannot play {}", node.name, path.display()))?;
            }
        }
        Ok(())
    }

    fn topics(&self) -> Vec<Topic> {
        self.nodes.iter().flat_map(NodeConfig::outputs).collect()
    }

    /// A node as it is built on one host, where it may be only the fallback.
    pub fn blueprint(&self, node: &NodeConfig, host: &str) -> Blueprint {
        let standing_in = node.kind.standing_in().filter(|_| node.host != host);
        standing_in.as_ref().unwrap_or(&node.kind).blueprint(
            &node.name,
            &node.input,
            &self.topics(),
        )
    }

    /// The nodes of one host, with the codecs that its links need.
    pub fn blueprints_on(&self, here: &HostConfig) -> Vec<Blueprint> {
        let mut blueprints = Vec::new();
        for node in &self.nodes {
            let is_here = node.may_run_on(&here.name);
            let is_elsewhere = node.host != here.name || node.fallback.is_some();
            let encode = (is_here && here.address.is_some() && !self.is_locked())
                .then_some(Direction::Encode { quality: self.jpeg_quality });
            for direction in encode.into_iter().chain(is_elsewhere.then_some(Direction::Decode)) {
                blueprints.extend(
                    node.outputs().iter().filter_map(|topic| codec::blueprint(topic, direction)),
                );
            }
            blueprints.extend(is_here.then(|| self.blueprint(node, &here.name)));
        }
        blueprints
    }
}

fn read_hosts(document: &Document, layers: &Layers) -> Result<Vec<HostConfig>, Mistake> {
    let resolved = |engine: &EngineOptions, table: &[&str]| {
        let key = [table, &["engine", "onnxruntime"]].concat();
        let onnxruntime = engine.onnxruntime.as_ref().map(|path| layers.resolve(&key, path));
        EngineOptions { onnxruntime, ..engine.clone() }
    };
    let (publish, engine) = (&document.publish, resolved(&document.engine, &[]));
    if document.hosts.is_empty() {
        return Ok(vec![HostConfig {
            name: ONLY_HOST.into(),
            address: None,
            publish: publish.clone(),
            engine,
        }]);
    }
    let mut hosts: Vec<HostConfig> = Vec::new();
    for (name, table) in &document.hosts {
        let at = ["hosts", name];
        nodes::check_name(at)?;
        let table: HostTable = read(table.clone(), &at, &[])?;
        let is_taken =
            |other: &&HostConfig| other.address.iter().any(|taken| taken.overlaps(&table.address));
        if let Some(other) = hosts.iter().find(is_taken) {
            let problem =
                format!("`{}` has that address; each host takes three ports in a row", other.name);
            return Err(Mistake::at(&["hosts", name, "address"], problem));
        }
        hosts.push(HostConfig {
            name: name.clone(),
            address: Some(table.address),
            publish: table
                .publish
                .filter(|_| !layers.is_overridden(&["publish"]))
                .unwrap_or(publish.clone()),
            engine: table.engine.map_or(engine.clone(), |own| resolved(&own, &at)),
        });
    }
    Ok(hosts)
}
