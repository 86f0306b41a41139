//! How a command reaches a running host: through the state folder, or with a key.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use attune_protocol::client::{Address, ClientError};
use attune_protocol::{Command, HOST_NODE, Status};
use clap::Args;
use serde::de::DeserializeOwned;

use super::Folders;
use crate::config::{Port, suggest};
use crate::keys::{KeyFile, Role};
use crate::state::{CONTROL_SOCKET, RESULTS_SOCKET, SENSITIVE_SOCKET, StateFolder};

const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Args, Default)]
pub struct Remote {
    /// Reach the robot over the network, with this file from `attune keys`
    #[arg(long, global = true, env = "ATTUNE_KEY", value_name = "FILE")]
    key: Option<PathBuf>,
    /// With --key, the host to connect to [default: the first]
    #[arg(long, global = true, value_name = "NAME", requires = "key")]
    via: Option<String>,
}

pub enum Connection {
    Local(StateFolder),
    Keyed { file: KeyFile, host: usize },
}

impl Remote {
    pub fn has_key(&self) -> bool {
        self.key.is_some()
    }

    /// `None` when there is no key, and no host runs in the state folder.
    pub fn connect_if_running(&self, folders: &Folders) -> Result<Option<Connection>> {
        let connection = self.connect(folders);
        if self.has_key() { connection.map(Some) } else { Ok(connection.ok()) }
    }

    pub fn connect(&self, folders: &Folders) -> Result<Connection> {
        let Some(path) = &self.key else {
            return StateFolder::of_running_host(&folders.state()).map(Connection::Local);
        };
        let file = KeyFile::read(path)?;
        let names: Vec<_> = file.hosts.iter().map(|host| host.name.as_str()).collect();
        let name = self.via.as_deref().or(names.first().copied()).unwrap_or_default();
        let host = names.iter().position(|known| *known == name);
        let host = host
            .with_context(|| format!("the key knows no host `{name}`{}", suggest(name, &names)))?;
        Ok(Connection::Keyed { file, host })
    }
}

impl Connection {
    pub fn address(&self, port: Port) -> Address {
        match self {
            Self::Local(state) => Address::new(
                &state.endpoint([CONTROL_SOCKET, RESULTS_SOCKET, SENSITIVE_SOCKET][port as usize]),
            ),
            Self::Keyed { file, host } => {
                let host = &file.hosts[*host];
                let endpoint = [&host.control, &host.results, &host.sensitive][port as usize];
                Address::new(endpoint).with_keys(file.pair.clone(), host.public)
            }
        }
    }

    pub fn is_subscriber(&self) -> bool {
        matches!(self, Self::Keyed { file, .. } if file.role == Role::Subscriber)
    }

    /// A subscription would only wait for ever.
    pub fn check_gives_pixels(&self) -> Result<()> {
        ensure!(!self.is_subscriber(), "a subscriber's key cannot see pixels: use an operator's");
        let Status { privacy_lock, .. } = self.ask_host("status")?;
        ensure!(!privacy_lock, "the privacy lock keeps pixels and embeddings inside that host");
        Ok(())
    }

    pub fn call<T: DeserializeOwned>(&self, command: &Command, patience: Duration) -> Result<T> {
        ensure!(!self.is_subscriber(), "a subscriber's key only reads results: use an operator's");
        match self.address(Port::Control).call(command, patience) {
            Err(error @ ClientError::Timeout(_)) if matches!(self, Self::Keyed { .. }) => {
                Err(error).context("the host is away, or does not list this key")
            }
            reply => Ok(reply?),
        }
    }

    pub fn ask_host<T: DeserializeOwned>(&self, command: &str) -> Result<T> {
        self.call(&Command::new(HOST_NODE, command), PATIENCE)
    }
}
