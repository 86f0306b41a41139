//! The robot's description: read in layers, and checked whole before anything starts.

mod layers;
mod mistake;
mod seconds;

use std::path::Path;

use anyhow::{Context, Result};
use attune_models::EngineOptions;
use attune_protocol::HOST_NODE;
use attune_protocol::topic::{self, Topic};
use serde::Deserialize;

use self::layers::Layers;
pub use self::layers::{Overrides, Settings};
pub use self::mistake::suggest;
use self::mistake::{Mistake, read, read_variant};
pub use self::seconds::Seconds;
use crate::host::Policy;
use crate::media::{Address, SourceSettings};
use crate::node::Blueprint;
use crate::nodes::Kind;

pub struct Config {
    pub host: String,
    pub publish: String,
    pub engine: EngineOptions,
    pub supervision: Policy,
    pub nodes: Vec<NodeConfig>,
}

pub struct NodeConfig {
    pub name: String,
    /// The source node whose frames it is about. For a source, itself.
    pub input: String,
    pub kind: Kind,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    publish: String,
    #[serde(default)]
    engine: EngineOptions,
    #[serde(default)]
    supervision: Policy,
    nodes: toml::Table,
}

/// The keys that any node may have. The others belong to its kind.
#[derive(Deserialize)]
struct CommonKeys {
    #[serde(rename = "kind")]
    _kind: Option<String>,
    input: Option<String>,
    #[serde(flatten)]
    settings: toml::Table,
}

const COMMON_KEYS: [&str; 2] = ["kind", "input"];

impl Config {
    pub fn load(file: Option<&Path>, overrides: &Overrides) -> Result<Self> {
        let layers = Layers::gather(file, overrides)?;
        Self::interpret(&layers, layers.merged()?).map_err(|mistake| layers.locate(&mistake))
    }

    fn interpret(layers: &Layers, merged: toml::Value) -> Result<Self, Mistake> {
        let Document { publish, mut engine, supervision, nodes } = read(merged, &[], &[])?;
        let mut nodes: Vec<_> = nodes.into_iter().map(read_node).collect::<Result<_, _>>()?;
        choose_inputs(&mut nodes)?;
        for node in &mut nodes {
            match &mut node.kind {
                Kind::Source(SourceSettings { source: Address::Files(path), .. }) => {
                    *path = layers.resolve(&["nodes", &node.name, "source"], path);
                }
                Kind::Emotion(settings) if settings.model.ends_with(".toml") => {
                    let path =
                        layers.resolve(&["nodes", &node.name, "model"], settings.model.as_ref());
                    settings.model = path.to_string_lossy().into();
                }
                _ => {}
            }
        }
        engine.onnxruntime =
            engine.onnxruntime.map(|path| layers.resolve(&["engine", "onnxruntime"], &path));

        let config = Self { host: "local".into(), publish, engine, supervision, nodes };
        config.check_publish()?;
        config.check_wiring()?;
        Ok(config)
    }

    fn check_publish(&self) -> Result<(), Mistake> {
        let endpoint = &self.publish;
        let address = endpoint.strip_prefix("tcp://").and_then(|rest| rest.rsplit_once(':'));
        let is_port = |port: &str| port == "*" || port.parse::<u16>().is_ok();
        let problem = match address.filter(|(_, port)| is_port(port)) {
            _ if endpoint.starts_with("ipc://") => return Ok(()),
            Some((host, _))
                if host.parse().is_ok_and(|ip: std::net::Ipv4Addr| ip.is_loopback()) =>
            {
                return Ok(());
            }
            Some(_) => {
                format!("`{endpoint}` is not a loopback address such as tcp://127.0.0.1:7400")
            }
            None => format!("`{endpoint}` is not an endpoint such as tcp://127.0.0.1:7400"),
        };
        Err(Mistake::at(&["publish"], problem))
    }

    fn check_wiring(&self) -> Result<(), Mistake> {
        let produced = self.topics();
        for (index, node) in self.nodes.iter().enumerate() {
            let refuse = |problem| Err(Mistake::at(&["nodes", &node.name], problem));
            if let Some((any_of, maker)) = node.kind.needs(&node.input)
                && !any_of.iter().any(|topic| produced.contains(topic))
            {
                let (topic, input) = (&any_of[0].name, &node.input);
                return refuse(format!(
                    "it needs `{topic}`, which nothing produces; add a node with kind = \"{maker}\" and input = \"{input}\""
                ));
            }
            let main_output =
                |node: &NodeConfig| node.kind.outputs(&node.input).swap_remove(0).name;
            if let Some(rival) =
                self.nodes[..index].iter().find(|other| main_output(other) == main_output(node))
            {
                let (rival, topic) = (&rival.name, main_output(node));
                return refuse(format!(
                    "`{rival}` already produces `{topic}`; remove one, or change its `input`"
                ));
            }
        }
        Ok(())
    }

    /// Finds a missing file before anything is downloaded to play it with.
    pub fn check_files(&self) -> Result<()> {
        for node in &self.nodes {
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
        self.nodes.iter().flat_map(|node| node.kind.outputs(&node.input)).collect()
    }

    pub fn blueprints(&self, chosen: impl Fn(&NodeConfig) -> bool) -> Vec<Blueprint> {
        let produced = self.topics();
        self.nodes
            .iter()
            .filter(|node| chosen(node))
            .map(|node| node.kind.blueprint(&node.name, &node.input, &produced))
            .collect()
    }
}

/// Leaves `input` empty when it is not given.
fn read_node((name, table): (String, toml::Value)) -> Result<NodeConfig, Mistake> {
    let at = ["nodes", &name];
    if !topic::is_valid_name(&name) || name == HOST_NODE {
        let rule =
            format!("a name is up to 64 letters, digits, `_` and `-`, and not `{HOST_NODE}`");
        return Err(Mistake::at(&at, rule));
    }
    let kind = kind_of(&name, &table).to_owned();
    let CommonKeys { _kind, input, settings } = read(table, &at, &[])?;
    let kind = read_variant(&kind, settings, &at, &COMMON_KEYS)?;
    Ok(NodeConfig { input: input.unwrap_or_default(), name, kind })
}

/// Unless it is stated, a node is of the kind that it is named after, or a source if it has one.
fn kind_of<'a>(name: &'a str, node: &'a toml::Value) -> &'a str {
    let implied = if name == "camera" || node.get("source").is_some() { "source" } else { name };
    node.get("kind").and_then(toml::Value::as_str).unwrap_or(implied)
}

fn choose_inputs(nodes: &mut [NodeConfig]) -> Result<(), Mistake> {
    let is_source = |node: &NodeConfig| matches!(node.kind, Kind::Source(_));
    let sources: Vec<_> =
        nodes.iter().filter(|node| is_source(node)).map(|node| node.name.clone()).collect();
    let sources: Vec<_> = sources.iter().map(String::as_str).collect();
    for node in nodes {
        let refuse = |problem| Err(Mistake::at(&["nodes", &node.name, "input"], problem));
        node.input = match (node.input.as_str(), &sources[..]) {
            ("", _) if is_source(node) => node.name.clone(),
            _ if is_source(node) => {
                return refuse(
                    "a source takes no input; name its camera or file in `source`".into(),
                );
            }
            (_, []) => {
                return refuse("nothing produces frames; add [nodes.camera] with a `source`".into());
            }
            ("", [only]) => (*only).into(),
            ("", _) => {
                return refuse(format!("say which source it is for: {}", sources.join(" or ")));
            }
            (input, _) if sources.contains(&input) => continue,
            (input, _) => {
                return refuse(format!("no source produces `{input}`{}", suggest(input, &sources)));
            }
        };
    }
    Ok(())
}
