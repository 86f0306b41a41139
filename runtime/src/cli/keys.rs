//! `attune keys`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use attune_protocol::client::KeyPair;
use attune_protocol::topic::is_valid_name;
use clap::Args;
use serde_json::json;

use super::output::{print_json, print_table};
use crate::config::{Config, Overrides, Port};
use crate::keys::{KeyFile, KnownHost, Listed, Role};

#[derive(Args)]
pub struct Keys {
    /// The TOML file that describes the robot
    config: PathBuf,
    /// Make a key that reads results [default, the first time: subscriber]
    #[arg(long, value_name = "NAME")]
    subscriber: Vec<String>,
    /// Make a key that also sends commands and sees pixels [default, the first time: operator]
    #[arg(long, value_name = "NAME")]
    operator: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Keys {
    /// Makes the keys that are missing. One that exists is never replaced.
    pub fn run(mut self) -> Result<()> {
        let config = Config::load(Some(&self.config), &Overrides::default())?;
        let (folder, mut allowed) = (&config.keys, config.keys.allowed_so_far()?);
        let hosts: Vec<_> = config
            .hosts
            .iter()
            .filter_map(|host| Some((&host.name, host.address.as_ref()?)))
            .collect();
        ensure!(
            !hosts.is_empty(),
            "keys are for the network: add a [hosts.NAME] with an `address`"
        );
        if allowed.keys.is_empty() && self.subscriber.is_empty() && self.operator.is_empty() {
            (self.subscriber, self.operator) = (vec!["subscriber".into()], vec!["operator".into()]);
        }

        let host_names: Vec<_> = hosts.iter().map(|(name, _)| (*name).clone()).collect();
        let asked = [
            (Role::Host, host_names),
            (Role::Operator, self.operator),
            (Role::Subscriber, self.subscriber),
        ];
        let mut made = Vec::new();
        for (role, name) in asked
            .into_iter()
            .flat_map(|(role, names)| names.into_iter().map(move |name| (role, name)))
        {
            ensure!(is_valid_name(&name), "`{name}` is not up to 64 letters, digits, `_` and `-`");
            if let Some(listed) = allowed.keys.get(&name) {
                ensure!(listed.role == role, "`{name}` already has a key of another role");
                continue;
            }
            let (path, pair) = (folder.key_path(&name), KeyPair::generate()?);
            ensure!(
                !path.exists(),
                "{} is there but not listed: delete it to make it anew",
                path.display()
            );
            allowed.keys.insert(name.clone(), Listed { role, public: pair.public });
            made.push((name, role, pair));
        }

        let known_hosts: Vec<_> = hosts
            .iter()
            .map(|(name, address)| KnownHost {
                name: (*name).clone(),
                control: address.endpoint(Port::Control),
                results: address.endpoint(Port::Results),
                sensitive: address.endpoint(Port::Sensitive),
                public: allowed.keys[*name].public,
            })
            .collect();
        for (name, role, pair) in &made {
            folder.write_key(name, &KeyFile::new(*role, pair.clone(), known_hosts.clone()))?;
        }
        folder.write_allowed(allowed)?;
        let row = |(name, role, _): (String, Role, _)| {
            [format!("{role:?}").to_lowercase(), folder.key_path(&name).display().to_string()]
        };
        let rows = made.into_iter().map(row);
        if self.json {
            print_json(&Vec::from_iter(
                rows.map(|[role, file]| json!({"role": role, "file": file})),
            ))?;
        } else {
            print_table(["role", "new key"], rows)?;
        }
        tracing::info!(
            "give each host allowed.toml and its own key, and each client only its own key"
        );
        Ok(())
    }
}
