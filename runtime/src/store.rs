//! Where nodes keep what must outlive them: one file each, replaced whole or not at all.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use attune_protocol::wire;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The version of [`Envelope`].
const FORMAT: u32 = 1;
const UNFINISHED: &str = ".unfinished-";

#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    format: u32,
    /// The version of `state`, which is the node's own affair.
    version: u32,
    crc32: u32,
    #[serde(with = "serde_bytes")]
    state: &'a [u8],
}

#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

impl Store {
    /// Opens the store of a claimed state folder, and clears away saves that a crash cut short.
    pub fn open(state_folder: &Path) -> Result<Self> {
        let Self { folder } = Self::at(state_folder);
        fs::create_dir_all(&folder)?;
        File::open(state_folder)?.sync_all()?;
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(UNFINISHED) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(Self { folder })
    }

    /// The store of a host that may be running, and so may be in the middle of a save.
    pub fn at(state_folder: &Path) -> Self {
        Self { folder: state_folder.join("nodes") }
    }

    pub fn state_folder(&self) -> &Path {
        self.folder.parent().unwrap_or(&self.folder)
    }

    /// What `node` last saved. A file that cannot be read is an error, and is left as it is.
    pub fn load<T: DeserializeOwned>(&self, node: &str, version: u32) -> Result<Option<T>> {
        let path = self.path(node);
        let read = || path.try_exists()?.then(|| Self::read(&path, version)).transpose();
        read()
            .with_context(|| format!("cannot load {} (move it away to start anew)", path.display()))
    }

    /// A file of a store, wherever it lies.
    pub fn read<T: DeserializeOwned>(path: &Path, version: u32) -> Result<T> {
        let bytes = fs::read(path)?;
        let saved: Envelope = wire::decode(&bytes).context("it is damaged")?;
        ensure!(saved.format == FORMAT, "a newer attune wrote it, in format {}", saved.format);
        ensure!(saved.crc32 == crc32fast::hash(saved.state), "it is damaged");
        ensure!(saved.version == version, "it is version {}, not {version}", saved.version);
        Ok(wire::decode(saved.state)?)
    }

    /// Returns once the state would survive a power cut.
    pub fn save(&self, node: &str, version: u32, state: &impl Serialize) -> Result<()> {
        let path = self.path(node);
        let write = || -> Result<()> {
            let mut file = tempfile::Builder::new().prefix(UNFINISHED).tempfile_in(&self.folder)?;
            file.write_all(&Self::seal(version, state)?)?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
            Ok(File::open(&self.folder)?.sync_all()?)
        };
        write().with_context(|| format!("cannot save {}", path.display()))
    }

    /// What [`Store::read`] reads.
    pub fn seal(version: u32, state: &impl Serialize) -> Result<Vec<u8>> {
        let state = &wire::encode_payload(state)?;
        let crc32 = crc32fast::hash(state);
        Ok(wire::encode_payload(&Envelope { format: FORMAT, version, crc32, state })?)
    }

    pub fn path(&self, node: &str) -> PathBuf {
        self.folder.join(format!("{node}.state"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAVED: &[u8] =
        b"\x84\xa6format\x01\xa7version\x03\xa5crc32\xce\xbc\xf7\x68\x4f\xa5state\xc4\x03\xa2hi";

    fn store() -> (tempfile::TempDir, Store) {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        (folder, store)
    }

    #[test]
    fn format_1_is_pinned() {
        let (_folder, store) = store();
        assert_eq!(store.load::<String>("a", 3).unwrap(), None);
        store.save("a", 3, &"hi").unwrap();
        assert_eq!(fs::read(store.path("a")).unwrap(), SAVED);
        assert_eq!(store.load("a", 3).unwrap(), Some("hi".to_owned()));
    }

    #[test]
    fn no_damaged_or_cut_file_loads() {
        let (_folder, store) = store();
        for at in 0..SAVED.len() {
            let mut flipped = SAVED.to_vec();
            flipped[at] ^= 0x04;
            for bytes in [&flipped, &SAVED[..at]] {
                fs::write(store.path("a"), bytes).unwrap();
                assert!(store.load::<String>("a", 3).is_err(), "{bytes:?}");
                assert_eq!(fs::read(store.path("a")).unwrap(), bytes);
            }
        }
    }

    #[test]
    fn a_reader_never_sees_half_a_save() {
        let (_folder, store) = store();
        store.save("a", 1, &vec![0u8; 100_000]).unwrap();
        std::thread::scope(|scope| {
            let saves = || (1..20).for_each(|n: u8| store.save("a", 1, &vec![n; 100_000]).unwrap());
            let writer = scope.spawn(saves);
            while !writer.is_finished() {
                assert_eq!(store.load::<Vec<u8>>("a", 1).unwrap().unwrap().len(), 100_000);
            }
        });
    }

    #[test]
    fn a_save_cut_short_is_cleared_away() {
        let (folder, store) = store();
        let unfinished = store.folder.join(format!("{UNFINISHED}x"));
        fs::write(&unfinished, "half").unwrap();
        Store::open(folder.path()).unwrap();
        assert!(!unfinished.exists());
    }
}
