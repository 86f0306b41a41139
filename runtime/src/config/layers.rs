//! Where settings come from. Flags beat the environment, which beats the file and the defaults.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use config::{Environment, File, FileFormat};
use toml::de::{DeTable, DeValue};

use super::mistake::Mistake;

pub const DEFAULTS: &str = "publish = 'tcp://127.0.0.1:7400'\nkeys = 'keys'\njpeg_quality = 85";
/// For when the file has no nodes of its own.
const DEFAULT_PIPELINE: &str = "nodes = { camera = {}, faces = {}, emotion = {}, identity = {}, bodies = {}, people = {}, actions = { plugin = 'actions' } }";
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Overrides {
    /// A camera number, a file, a folder, an RTSP or HTTP URL, or a GStreamer pipeline
    #[arg(long, value_name = "SRC")]
    pub source: Option<String>,
    /// Play files again and again
    #[arg(long = "loop")]
    pub looped: bool,
    /// Where behaviour engines subscribe [default: tcp://127.0.0.1:7400]
    #[arg(long, value_name = "ENDPOINT")]
    pub publish: Option<String>,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Settings {
    /// Any setting of the file, such as nodes.camera.fov_deg=70
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

/// One TOML text, and what to call it in a message.
struct Layer {
    label: String,
    text: String,
}

pub struct Layers {
    file: Option<Layer>,
    pub folder: PathBuf,
    flags: Vec<Layer>,
}

enum Origin<'a> {
    Flag(&'a str),
    Variable(String),
    File { name: &'a str, line: usize },
}

impl Layers {
    pub fn gather(path: Option<&Path>, overrides: &Overrides) -> Result<Self> {
        let file = path
            .map(|path| read_file(path).with_context(|| format!("cannot read {}", path.display())));
        let folder = path.and_then(Path::parent).unwrap_or(Path::new("")).into();
        let mut layers = Self { file: file.transpose()?, folder, flags: Vec::new() };
        for setting in &overrides.settings.set {
            let (key, value) =
                setting.split_once('=').with_context(|| format!("--set {setting} has no `=`"))?;
            let value = value.trim().parse().unwrap_or_else(|_| value.into());
            layers.flag(&format!("--set {key}"), &key.trim().split('.').collect::<Vec<_>>(), value);
        }
        if let Some(endpoint) = &overrides.publish {
            layers.flag("--publish", &["publish"], endpoint.as_str().into());
        }
        if let Some(source) = &overrides.source {
            let [name] = &layers.source_nodes()?[..] else {
                bail!("--source needs exactly one source node; use --set nodes.NAME.source=SRC");
            };
            layers.flag("--source", &["nodes", name, "source"], source.as_str().into());
        }
        if overrides.looped {
            for name in layers.source_nodes()? {
                layers.flag("--loop", &["nodes", &name, "loop"], true.into());
            }
        }
        Ok(layers)
    }

    fn flag(&mut self, label: &str, key: &[&str], value: toml::Value) {
        let key: Vec<_> = key.iter().map(|&part| toml::Value::from(part).to_string()).collect();
        self.flags
            .push(Layer { label: label.into(), text: format!("{} = {value}", key.join(".")) });
    }

    fn source_nodes(&self) -> Result<Vec<String>> {
        let merged = self.merged()?;
        let nodes = merged.get("nodes").and_then(toml::Value::as_table).into_iter().flatten();
        let sources = nodes.filter(|(name, node)| super::nodes::kind_of(name, node) == "source");
        Ok(sources.map(|(name, _)| name.clone()).collect())
    }

    /// As a TOML value, whose types are strict: the config crate's would round 2.5 to a count.
    pub fn merged(&self) -> Result<toml::Value> {
        let toml = |text: &str| File::from_str(text, FileFormat::Toml);
        let file = self.file.as_ref().map_or("", |file| &file.text);
        let pipeline = if line_of(file, &["nodes"]).is_some() { "" } else { DEFAULT_PIPELINE };
        let config = config::Config::builder()
            .add_source(vec![toml(DEFAULTS), toml(pipeline), toml(file)])
            .add_source(Environment::with_prefix("ATTUNE").separator("__").try_parsing(true))
            .add_source(self.flags.iter().map(|flag| toml(&flag.text)).collect::<Vec<_>>());
        Ok(config.build()?.try_deserialize()?)
    }

    pub fn file_digest(&self) -> Result<u32> {
        let mut said: serde_json::Value =
            toml::from_str(self.file.as_ref().map_or("", |file| &file.text))?;
        said.sort_all_objects();
        Ok(crc32fast::hash(said.to_string().as_bytes()))
    }

    /// What the file says before flags and variables have had their say.
    pub fn file_says_true(&self, key: &str) -> bool {
        let table = self.file.as_ref().and_then(|file| file.text.parse::<toml::Table>().ok());
        table.is_some_and(|table| table.get(key) == Some(&true.into()))
    }

    pub fn is_overridden(&self, key: &[&str]) -> bool {
        matches!(self.origin(key), Some(Origin::Flag(_) | Origin::Variable(_)))
    }

    /// A path starts from the file's folder, unless a flag or a variable gave it.
    pub fn resolve(&self, key: &[&str], path: &Path) -> PathBuf {
        if self.is_overridden(key) { path.into() } else { self.folder.join(path) }
    }

    /// Points at the key or, if it was never written, at the table that should hold it.
    pub fn locate(&self, mistake: &Mistake) -> anyhow::Error {
        let key: Vec<_> = mistake.key.iter().map(String::as_str).collect();
        let place = match (1..=key.len()).rev().find_map(|length| self.origin(&key[..length])) {
            Some(Origin::Flag(flag)) => flag.into(),
            Some(Origin::Variable(name)) => format!("${name}"),
            Some(Origin::File { name, line }) => format!("{name}:{line}"),
            None => "the default configuration".into(),
        };
        anyhow!("{place}: {}: {}", key.join("."), mistake.problem)
    }

    fn origin(&self, key: &[&str]) -> Option<Origin<'_>> {
        let flag = self.flags.iter().rfind(|flag| line_of(&flag.text, key).is_some());
        let stem = format!("ATTUNE__{}__", key.join("__").to_uppercase());
        let mut names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let variable = names.find(|name| format!("{}__", name.to_uppercase()).starts_with(&stem));
        let file = self.file.as_ref().and_then(|file| {
            line_of(&file.text, key).map(|line| Origin::File { name: &file.label, line })
        });
        flag.map(|flag| Origin::Flag(&flag.label)).or(variable.map(Origin::Variable)).or(file)
    }
}

fn read_file(path: &Path) -> Result<Layer> {
    ensure!(path.metadata()?.len() <= MAX_FILE_BYTES, "it is over 1 MiB, so not a configuration");
    let text = String::from_utf8(std::fs::read(path)?)
        .context("it is not UTF-8 text: save it as UTF-8")?;
    DeTable::parse(&text)?;
    Ok(Layer { label: path.display().to_string(), text })
}

fn line_of(text: &str, key: &[&str]) -> Option<usize> {
    let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let (mut value, mut offset) = (&root, 0);
    for part in key {
        let (name, inner) = value.as_table()?.iter().find(|(name, _)| name.get_ref() == part)?;
        (value, offset) = (inner.get_ref(), name.span().start);
    }
    Some(text[..offset].matches('\n').count() + 1)
}
