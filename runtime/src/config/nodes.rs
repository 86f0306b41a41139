//! The `[nodes.NAME]` tables, and whether they add up to a pipeline.

use std::path::PathBuf;

use attune_models::{EmotionSettings, IdentitySettings};
use attune_protocol::HOST_NODE;
use attune_protocol::topic::{self, Topic};
use schemars::JsonSchema;
use serde::Deserialize;

use super::layers::Layers;
use super::mistake::{Mistake, read, read_variant, suggest};
use crate::media::{Address, SourceSettings};
use crate::nodes::Kind;
use crate::plugin::{DEFAULT_SOURCE, PluginSettings, Surroundings};

pub struct NodeConfig {
    pub name: String,
    /// The source node whose frames it is about. For a source, itself.
    pub input: String,
    pub host: String,
    pub fallback: Option<String>,
    pub kind: Kind,
}

impl NodeConfig {
    pub fn outputs(&self) -> Vec<Topic> {
        self.kind.outputs(&self.input)
    }

    pub fn may_run_on(&self, host: &str) -> bool {
        self.host == host || self.fallback.as_deref() == Some(host)
    }
}

/// The keys that any node may have. The others belong to its kind.
#[derive(Deserialize, JsonSchema)]
pub struct CommonKeys {
    #[serde(rename = "kind")]
    _kind: Option<String>,
    input: Option<String>,
    host: Option<String>,
    fallback: Option<String>,
    #[serde(flatten)]
    #[schemars(skip)]
    settings: toml::Table,
}

const COMMON_KEYS: [&str; 4] = ["kind", "input", "host", "fallback"];
pub const KEYS_THAT_NAME_A_KIND: [&str; 2] = ["plugin", "source"];

pub fn read_nodes(
    tables: toml::Table,
    hosts: &[&str],
    layers: &Layers,
    surroundings: &Surroundings,
) -> Result<Vec<NodeConfig>, Mistake> {
    let read_one = |(name, table)| read_node(name, table, hosts, layers);
    let mut nodes: Vec<_> = tables.into_iter().map(read_one).collect::<Result<_, _>>()?;
    for node in &mut nodes {
        if let Kind::Plugin(settings) = &mut node.kind {
            settings.surroundings = surroundings.clone();
        }
    }
    choose_inputs(&mut nodes)?;
    check_wiring(&nodes)?;
    Ok(nodes)
}

/// Unless it is stated, a node is a source or a plugin if it names one, and else of the kind that
/// it is named after.
pub fn kind_of<'a>(name: &'a str, node: &'a toml::Value) -> &'a str {
    let named = KEYS_THAT_NAME_A_KIND.into_iter().find(|key| node.get(key).is_some());
    let implied = named.unwrap_or(if name == "camera" { "source" } else { name });
    node.get("kind").and_then(toml::Value::as_str).unwrap_or(implied)
}

pub fn check_name(at: [&str; 2]) -> Result<(), Mistake> {
    if topic::is_valid_name(at[1]) && at[1] != HOST_NODE {
        return Ok(());
    }
    Err(Mistake::at(
        &at,
        format!("a name is up to 64 letters, digits, `_` and `-`, and not `{HOST_NODE}`"),
    ))
}

/// Leaves `input` empty when it is not given.
fn read_node(
    name: String,
    table: toml::Value,
    hosts: &[&str],
    layers: &Layers,
) -> Result<NodeConfig, Mistake> {
    let at = ["nodes", &name];
    check_name(at)?;
    let kind = kind_of(&name, &table).to_owned();
    let CommonKeys { input, host, fallback, settings, .. } = read(table, &at, &[])?;
    let mut kind: Kind = read_variant(&kind, settings, &at, &COMMON_KEYS)?;
    match &mut kind {
        Kind::Source(SourceSettings { source: Address::Files(path), .. }) => {
            *path = layers.resolve(&["nodes", &name, "source"], path);
        }
        Kind::Emotion(EmotionSettings { model, .. })
        | Kind::Identity(IdentitySettings { model, .. })
            if model.ends_with(".toml") =>
        {
            *model =
                layers.resolve(&["nodes", &name, "model"], model.as_ref()).to_string_lossy().into();
        }
        Kind::Plugin(PluginSettings { plugin, python, .. }) => {
            for (key, path) in [("plugin", plugin), ("python", python)] {
                // A bare word is a name to look up.
                let is_path = |path: &&mut PathBuf| {
                    path.components().count() > 1 || (key == "plugin" && path.extension().is_some())
                };
                if let Some(path) = path.as_mut().filter(is_path) {
                    *path = layers.resolve(&["nodes", &name, key], path);
                }
            }
        }
        _ => {}
    }

    let refuse = |key, problem| Err(Mistake::at(&["nodes", &name, key], problem));
    for (key, named) in [("host", &host), ("fallback", &fallback)] {
        if let Some(named) = named.as_deref().filter(|named| !hosts.contains(named)) {
            return refuse(key, format!("there is no [hosts.{named}]{}", suggest(named, hosts)));
        }
    }
    let host = host.unwrap_or_else(|| hosts[0].into());
    if fallback.as_ref() == Some(&host) {
        return refuse("fallback", format!("it already runs on `{host}`; name another host"));
    }
    if fallback.is_some() && kind.standing_in().is_none() {
        return refuse(
            "fallback",
            "this kind of node stays with its device or its stored state".into(),
        );
    }
    Ok(NodeConfig { input: input.unwrap_or_default(), name, host, fallback, kind })
}

fn choose_inputs(nodes: &mut [NodeConfig]) -> Result<(), Mistake> {
    let inputs: Vec<_> = nodes.iter().map(|node| node.input.clone()).collect();
    for node in nodes.iter_mut() {
        if let Kind::Plugin(settings) = &mut node.kind {
            settings.sensor |= inputs.contains(&node.name);
        }
    }
    let sources = nodes.iter().filter(|node| node.kind.is_source()).map(|node| node.name.clone());
    let sources: Vec<_> = sources.collect();
    let sources: Vec<_> = sources.iter().map(String::as_str).collect();
    for node in nodes {
        let refuse = |problem| Err(Mistake::at(&["nodes", &node.name, "input"], problem));
        node.input = match (node.input.as_str(), &sources[..]) {
            ("", _) if node.kind.is_source() => node.name.clone(),
            _ if node.kind.is_source() => {
                return refuse(
                    "a source takes no input; name its camera or file in `source`".into(),
                );
            }
            ("", []) if matches!(node.kind, Kind::Plugin(_)) => DEFAULT_SOURCE.into(),
            (_, []) => {
                return refuse(
                    "nothing produces frames; add [nodes.camera] with a `source`".into(),
                );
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

fn check_wiring(nodes: &[NodeConfig]) -> Result<(), Mistake> {
    let produced: Vec<_> = nodes.iter().flat_map(NodeConfig::outputs).collect();
    for (index, node) in nodes.iter().enumerate() {
        let refuse = |problem| Err(Mistake::at(&["nodes", &node.name], problem));
        if let Some((any_of, maker)) = node.kind.needs(&node.input)
            && !any_of.iter().any(|topic| produced.contains(topic))
        {
            let (topic, input) = (&any_of[0].name, &node.input);
            return refuse(format!(
                "it needs `{topic}`, which nothing produces; add a node with kind = \"{maker}\" and input = \"{input}\""
            ));
        }
        if let Kind::Source(settings) = &node.kind {
            let is_plugin =
                |name| nodes.iter().any(|it| it.name == name && matches!(it.kind, Kind::Plugin(_)));
            if let Some(imu) = &settings.imu
                && !imu.strip_prefix("imu/").is_some_and(is_plugin)
            {
                return Err(Mistake::at(
                    &["nodes", &node.name, "imu"],
                    format!(
                        "nothing produces `{imu}`; expected imu/NAME, with a plugin in [nodes.NAME]"
                    ),
                ));
            }
            if settings.idle && !produced.contains(&topic::people(&node.name)) {
                return refuse(
                    "`idle` needs a `people` node, to tell it that nobody is there".into(),
                );
            }
        }
        if let Some(topic) = node.outputs().first()
            && let Some(rival) = nodes[..index].iter().find(|other| other.outputs().contains(topic))
        {
            let (rival, topic) = (&rival.name, &topic.name);
            return refuse(format!(
                "`{rival}` already produces `{topic}`; remove one, or change its `input`"
            ));
        }
    }
    Ok(())
}
