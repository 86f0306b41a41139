//! The keys of a `kind = "plugin"` node.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use attune_protocol::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::{Seconds, suggest};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PluginSettings {
    /// A file, or the name of a plugin that is in the plugin folder or bundled. By default, the
    /// node's own name.
    pub plugin: Option<PathBuf>,
    /// It makes `frames/<its name>`, and so is a source for other nodes.
    pub sensor: bool,
    pub python: Option<PathBuf>,
    pub memory_mb: Option<u32>,
    pub call_timeout_s: Option<Seconds>,
    /// For loading, saving and restoring.
    pub start_timeout_s: Seconds,
    pub checkpoint_interval_s: Seconds,
    /// The plugin's own.
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub settings: Option<Value>,
    #[serde(skip)]
    pub surroundings: Surroundings,
}

/// What the rest of the configuration means for a plugin.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    /// The folder of the file.
    pub base: PathBuf,
    pub privacy_lock: bool,
}

impl Default for PluginSettings {
    fn default() -> Self {
        Self {
            plugin: None,
            sensor: false,
            python: None,
            memory_mb: None,
            call_timeout_s: None,
            start_timeout_s: Seconds(Duration::from_secs(60)),
            checkpoint_interval_s: Seconds(Duration::from_secs(10)),
            settings: None,
            surroundings: Surroundings::default(),
        }
    }
}

/// Puts `given` on top of `defaults`, table by table. A table with no defaults takes any key.
pub fn overlay(defaults: &mut Value, given: &Value) -> Result<()> {
    match (defaults, given) {
        (Value::Map(known), Value::Map(given)) if !known.is_empty() => {
            for (key, value) in given {
                let Some((_, default)) = known.iter_mut().find(|(name, _)| name == key) else {
                    let names: Vec<_> =
                        known.iter().filter_map(|(name, _)| name.as_str()).collect();
                    let key = key.as_str().unwrap_or_default();
                    bail!("it has no setting `{key}`{}", suggest(key, &names));
                };
                overlay(default, value)?;
            }
        }
        (default, given) => *default = given.clone(),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn overlaid(given: &str) -> Result<String> {
        let mut settings =
            serde_json::from_str(r#"{"rate": 1, "eye": {"size": 2, "grey": true}}"#)?;
        overlay(&mut settings, &serde_json::from_str(given)?)?;
        Ok(serde_json::to_string(&settings)?)
    }

    #[test]
    fn a_setting_replaces_only_itself_and_a_misspelt_one_is_refused() {
        let changed = overlaid(r#"{"eye": {"size": 9}}"#).unwrap();
        assert_eq!(changed, r#"{"rate":1,"eye":{"size":9,"grey":true}}"#);
        let misspelt = overlaid(r#"{"eye": {"sise": 9}}"#).unwrap_err();
        assert_eq!(misspelt.to_string(), "it has no setting `sise`; did you mean `size`?");
    }
}
