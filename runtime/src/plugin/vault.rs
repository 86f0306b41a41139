//! What a plugin has learned, on disk. Nothing here deletes a state: it is only ever moved aside.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use attune_sdk::Descriptor;
use serde::{Deserialize, Serialize};

use crate::store::Store;

/// The version of [`Saved`].
const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Saved {
    pub plugin: String,
    /// The plugin's `state_version`.
    pub version: u32,
    pub holds_pixels: bool,
    #[serde(with = "serde_bytes")]
    pub state: Vec<u8>,
}

impl Saved {
    pub fn check_readable_by(&self, descriptor: &Descriptor) -> Result<()> {
        let (Self { plugin, version, .. }, Descriptor { name, state_version, .. }) =
            (self, descriptor);
        ensure!(plugin == name, "the state is that of `{plugin}`, and this is `{name}`");
        ensure!(
            version == state_version || descriptor.also_restores.contains(version),
            "the state is version {version}, and it reads version {state_version}"
        );
        Ok(())
    }
}

pub struct Vault {
    store: Store,
    key: String,
    last_hash: Option<u64>,
}

impl Vault {
    pub fn new(store: Store, node: &str) -> Self {
        Self { store, key: format!("{node}.plugin"), last_hash: None }
    }

    /// Reads a checkpoint, wherever it lies.
    pub fn read(file: &Path) -> Result<Saved> {
        Store::read(file, FORMAT)
            .with_context(|| format!("cannot read {} as a plugin's state", file.display()))
    }

    /// Writes one for [`Vault::read`]. It replaces no other file.
    pub fn write(file: &Path, saved: &Saved) -> Result<()> {
        let write = || -> Result<()> {
            let mut file = super::private_file(file)?;
            file.write_all(&Store::seal(FORMAT, saved)?)?;
            Ok(file.sync_all()?)
        };
        write().with_context(|| format!("cannot write {}", file.display()))
    }

    pub fn load(&self) -> Result<Option<Saved>> {
        self.store.load(&self.key, FORMAT)
    }

    /// Returns once it is on disk. An empty state is that of a plugin that keeps none.
    pub fn save(&mut self, saved: &Saved) -> Result<()> {
        let mut hasher = DefaultHasher::new();
        saved.hash(&mut hasher);
        let hash = Some(hasher.finish());
        if !saved.state.is_empty() && hash != self.last_hash {
            self.last_hash = None;
            self.store.save(&self.key, FORMAT, saved)?;
            self.last_hash = hash;
        }
        Ok(())
    }

    /// Leaves a state, or none, for the plugin's next start. Were it put in place now, the
    /// running instance would save over it.
    pub fn offer(&self, saved: Option<&Saved>) -> Result<()> {
        self.store.save(&self.offer_key(), FORMAT, &saved)
    }

    pub fn has_offer(&self) -> bool {
        self.store.path(&self.offer_key()).exists()
    }

    /// The states that have been set aside, oldest first.
    pub fn backups(&self) -> Vec<PathBuf> {
        self.backup_names().take_while(|backup| backup.exists()).collect()
    }

    fn backup_names(&self) -> impl Iterator<Item = PathBuf> {
        (1..).map(|number| self.store.path(&format!("{}.{number}", self.key)))
    }

    /// Only while no instance runs. Cut short at any point, it is finished by the next call.
    pub fn accept_offer(&mut self) -> Result<()> {
        let Some(offer) = self.store.load::<Option<Saved>>(&self.offer_key(), FORMAT)? else {
            return Ok(());
        };
        let present = self.store.path(&self.key);
        if let Some(backup) = self.backup_names().find(|name| !name.exists())
            && present.exists()
        {
            fs::rename(present, backup)?;
        }
        self.last_hash = None;
        offer.iter().try_for_each(|saved| self.save(saved))?;
        Ok(fs::remove_file(self.store.path(&self.offer_key()))?)
    }

    fn offer_key(&self) -> String {
        format!("{}.offer", self.key)
    }
}
