//! The keys folder: a secret file for each host and client, and the list of who is allowed what.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use attune_protocol::client::{Key, KeyPair};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const ALLOWED_FILE: &str = "allowed.toml";
const FORMAT: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Reads results.
    Subscriber,
    /// Also sends commands and sees pixels.
    Operator,
    Host,
}

/// Public keys only.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Allowed {
    format: u32,
    pub keys: BTreeMap<String, Listed>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listed {
    pub role: Role,
    pub public: Key,
}

/// All that its holder needs to reach the robot.
#[derive(Serialize, Deserialize)]
pub struct KeyFile {
    format: u32,
    /// For its holder to know. What counts is the list on the host.
    pub role: Role,
    #[serde(flatten)]
    pub pair: KeyPair,
    pub hosts: Vec<KnownHost>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct KnownHost {
    pub name: String,
    pub control: String,
    pub results: String,
    pub sensitive: String,
    pub public: Key,
}

impl KeyFile {
    pub fn new(role: Role, pair: KeyPair, hosts: Vec<KnownHost>) -> Self {
        Self { format: FORMAT, role, pair, hosts }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let file: Self = read(path)?;
        let is_private = fs::metadata(path)?.permissions().mode() & 0o007 == 0;
        ensure!(is_private, "any user can get at the secret in {0}: chmod 600 {0}", path.display());
        Ok(file)
    }
}

#[derive(Clone)]
pub struct KeysFolder(pub PathBuf);

impl KeysFolder {
    pub fn key_path(&self, name: &str) -> PathBuf {
        self.0.join(format!("{name}.key"))
    }

    pub fn allowed(&self) -> Result<Allowed> {
        read(&self.0.join(ALLOWED_FILE))
    }

    pub fn allowed_so_far(&self) -> Result<Allowed> {
        if self.0.join(ALLOWED_FILE).exists() { self.allowed() } else { Ok(Allowed::default()) }
    }

    /// This host's own pair, once it is clear that the others will know it by that.
    pub fn own_pair(&self, host: &str) -> Result<KeyPair> {
        let (path, listed) = (self.key_path(host), self.host_key(host)?);
        let pair = KeyFile::read(&path)?.pair;
        ensure!(
            pair.public == listed,
            "{} and {ALLOWED_FILE} were not made together",
            path.display()
        );
        Ok(pair)
    }

    pub fn host_key(&self, host: &str) -> Result<Key> {
        let listed = self
            .allowed()
            .context("hosts need keys: make them with `attune keys CONFIG`")?
            .keys
            .remove(host);
        let listed = listed.filter(|listed| listed.role == Role::Host);
        Ok(listed
            .with_context(|| format!("host `{host}` has no key: run `attune keys CONFIG` again"))?
            .public)
    }

    pub fn write_allowed(&self, allowed: Allowed) -> Result<()> {
        self.write(&self.0.join(ALLOWED_FILE), &Allowed { format: FORMAT, ..allowed }, 0o644)
    }

    pub fn write_key(&self, name: &str, file: &KeyFile) -> Result<()> {
        self.write(&self.key_path(name), file, 0o600)
    }

    fn write(&self, path: &Path, content: &impl Serialize, mode: u32) -> Result<()> {
        let write = || -> Result<()> {
            DirBuilder::new().recursive(true).mode(0o755).create(&self.0)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            file.write_all(toml::to_string(content)?.as_bytes())?;
            file.as_file().set_permissions(PermissionsExt::from_mode(mode))?;
            Ok(file.persist(path)?.sync_all()?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || -> Result<T> {
        // The message alone, since toml's own report quotes the line, which may be a secret.
        let plain = |error: toml::de::Error| anyhow!("{}", error.message());
        let table: toml::Table = fs::read_to_string(path)?.parse().map_err(plain)?;
        ensure!(table.get("format") == Some(&FORMAT.into()), "it is not format {FORMAT}");
        table.try_into().map_err(plain)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
