//! Whoever keeps the actions: the plugin of a running host, or else one of our own.

use std::time::Duration;

use anyhow::{Result, ensure};
use attune_actions::NAME;
use attune_protocol::{Command, Status, wire};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::analysis::start_with_lessons;
use crate::cli::Folders;
use crate::cli::connection::{Connection, Remote};
use crate::config::Config;
use crate::node::result;
use crate::nodes::Kind;
use crate::plugin::{DEFAULT_SOURCE, Driver, PluginSettings, Spec, Vault};
use crate::state::StateFolder;
use crate::store::Store;

const PATIENCE: Duration = Duration::from_secs(60);

pub enum Keeper {
    Host {
        connection: Connection,
        node: String,
    },
    /// With the state folder's lock, if it is to save.
    Own {
        driver: Box<Driver>,
        saving: Option<(Vault, StateFolder)>,
    },
}

impl Keeper {
    pub fn find(
        node: &str,
        remote: &Remote,
        config: &Config,
        folders: &Folders,
        saves: bool,
    ) -> Result<Self> {
        if let Some(connection) = remote.connect_if_running(folders)? {
            let status: Status = connection.ask_host("status")?;
            if status.nodes.iter().any(|it| it.name == node) {
                return Ok(Self::Host { connection, node: node.into() });
            }
            ensure!(
                !saves && matches!(connection, Connection::Local(_)),
                "the running host has no node `{node}`"
            );
        }
        let configured = config.nodes.iter().find_map(|it| match &it.kind {
            Kind::Plugin(options) if it.name == node => Some(options.clone()),
            _ => None,
        });
        let state = folders.state();
        ensure!(
            configured.is_some()
                || node == NAME
                || Vault::new(Store::at(&state), node).load()?.is_some(),
            "no node is called `{node}`: give the `--config` that has it"
        );
        let options = configured
            .unwrap_or(PluginSettings { plugin: Some(NAME.into()), ..Default::default() });
        let claim = || {
            let lock = StateFolder::claim(&state)?;
            let mut vault = Vault::new(Store::open(&state)?, node);
            vault.accept_offer()?;
            anyhow::Ok((vault, lock))
        };
        let saving = saves.then(claim).transpose()?;
        let driver = start_with_lessons(Spec::new(node, DEFAULT_SOURCE, options), &state)?;
        Ok(Self::Own { driver: Box::new(driver), saving })
    }

    /// Returns once what it taught is on disk.
    pub fn call<T: DeserializeOwned>(&mut self, name: &str, args: &impl Serialize) -> Result<T> {
        let args = result(args)?;
        match self {
            Self::Host { connection, node } => {
                connection.call(&Command::new(node, name).with_args(args), PATIENCE)
            }
            Self::Own { driver, saving } => {
                let (reply, _) = driver.command(name, &args, 0)?;
                saving.iter_mut().try_for_each(|(vault, _)| vault.save(&driver.save()?))?;
                Ok(wire::decode(&wire::encode_payload(&reply)?)?)
            }
        }
    }
}

/// Splits a list into parts that each fit in a command.
pub fn batches<T: Serialize>(items: Vec<T>) -> Result<Vec<Vec<T>>> {
    const ROOM_BYTES: usize = wire::MAX_RESULT_BYTES - 4096;
    let (mut batches, mut room) = (Vec::<Vec<T>>::new(), 0);
    for item in items {
        let bytes = wire::encode_payload(&item)?.len();
        ensure!(bytes <= ROOM_BYTES, "a clip is too long: cut it to the action");
        match batches.last_mut().filter(|_| bytes <= room) {
            Some(batch) => batch.push(item),
            None => {
                batches.push(vec![item]);
                room = ROOM_BYTES;
            }
        }
        room -= bytes;
    }
    Ok(batches)
}
