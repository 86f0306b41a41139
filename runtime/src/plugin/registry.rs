//! The plugin folder: which nodes its files make, and putting a file there.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::code::{self, MAX_FILE_BYTES, Stamp};
use super::launch::OWN_FILES;
use super::log::Log;
use super::trust;

/// Some tools replace a file by removing it first.
const SCANS_UNTIL_GONE: u32 = 10;

/// Where in the state folder plugins live.
#[derive(Clone)]
pub struct Folders(PathBuf);

/// Part of a file on its way to the plugin folder: the arguments of the host's `install` command.
#[derive(Serialize, Deserialize)]
pub struct Piece {
    pub file: String,
    pub offset: u64,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    /// Of the whole file. It comes with the last piece.
    pub crc32: Option<u32>,
}

impl Folders {
    pub fn new(state: &Path) -> Self {
        Self(state.into())
    }

    pub fn plugins(&self) -> PathBuf {
        self.0.join("plugins")
    }

    pub(super) fn work(&self, node: &str) -> PathBuf {
        self.0.join("plugin-data").join(node)
    }

    pub fn own_files(&self, node: &str) -> PathBuf {
        self.work(node).join(OWN_FILES)
    }

    pub fn log(&self, node: &str) -> Log {
        Log(self.work(node).join("log"))
    }

    pub fn create(&self) -> Result<()> {
        Ok(DirBuilder::new().recursive(true).mode(0o700).create(self.plugins())?)
    }

    /// Each plugin file, by the name of its node.
    pub fn files(&self) -> BTreeMap<String, PathBuf> {
        let paths =
            fs::read_dir(self.plugins()).into_iter().flatten().flatten().map(|it| it.path());
        paths.filter_map(|path| Some((code::node_name(&path)?.into(), path))).collect()
    }

    pub fn link(&self, file: &Path) -> Result<()> {
        self.create()?;
        let (target, link) =
            (std::path::absolute(file)?, self.plugins().join(file.file_name().unwrap_or_default()));
        ensure!(
            target.parent().map(Path::canonicalize).transpose()?
                != Some(self.plugins().canonicalize()?),
            "it is in the plugin folder already"
        );
        let new = tempfile::Builder::new()
            .prefix(".link")
            .make_in(self.plugins(), |at| symlink(&target, at))?;
        Ok(new.persist(link).map(drop)?)
    }

    /// The file appears whole or not at all. Gives the name of its node.
    pub fn install(&self, piece: &Piece) -> Result<String> {
        let file = Path::new(&piece.file);
        let name = code::node_name(file).filter(|_| file.file_name() == Some(file.as_os_str()));
        let name =
            name.with_context(|| format!("`{}` is not a NAME.so or a NAME.py", piece.file))?;
        let end = piece.offset.saturating_add(piece.bytes.len() as u64);
        ensure!(end <= MAX_FILE_BYTES, "it is over 1 GiB");

        self.create()?;
        let partial = self.plugins().join(format!(".{}.part", piece.file));
        let mut written = match piece.offset {
            0 => File::create(&partial)?,
            _ => File::options().append(true).open(&partial)?,
        };
        ensure!(written.metadata()?.len() == piece.offset, "another install got in its way");
        written.set_permissions(Permissions::from_mode(0o600))?;
        written.write_all(&piece.bytes)?;
        if let Some(crc32) = piece.crc32 {
            let whole = fs::read(&partial)?;
            ensure!(crc32fast::hash(&whole) == crc32, "it was damaged on the way");
            if piece.file.ends_with(".so") {
                trust::check_library(&whole).inspect_err(|_| drop(fs::remove_file(&partial)))?;
            }
            written.sync_all()?;
            fs::rename(&partial, self.plugins().join(file))?;
        }
        Ok(name.into())
    }
}

#[derive(Debug, PartialEq)]
pub enum Change {
    /// A file is new, or differs from when it was last seen.
    Written(String),
    Gone(String),
}

pub struct Registry {
    pub folders: Folders,
    /// Each with the number of scans that have missed it.
    known: BTreeMap<String, (Stamp, u32)>,
}

impl Registry {
    pub fn open(state: &Path) -> Result<Self> {
        let folders = Folders::new(state);
        folders.create()?;
        Ok(Self { folders, known: BTreeMap::new() })
    }

    pub fn scan(&mut self) -> Vec<Change> {
        let (files, mut changes) = (self.folders.files(), Vec::new());
        self.known.retain(|name, (_, misses)| {
            *misses = if files.contains_key(name) { 0 } else { *misses + 1 };
            changes.extend((*misses == SCANS_UNTIL_GONE).then(|| Change::Gone(name.clone())));
            *misses < SCANS_UNTIL_GONE
        });
        for (name, path) in files {
            if let Some(stamp) = Stamp::of_settled(&path)
                && self.known.insert(name.clone(), (stamp, 0)) != Some((stamp, 0))
            {
                changes.push(Change::Written(name));
            }
        }
        changes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_file_with_a_plain_name_is_installed() {
        let state = tempfile::tempdir().unwrap();
        let folders = Folders::new(state.path());
        let install = |file: &str, offset, bytes: &[u8], crc32| {
            folders.install(&Piece { file: file.into(), offset, bytes: bytes.into(), crc32 })
        };
        for file in ["../a.py", "b/a.py", "a.txt", ".a.py", ""] {
            assert!(install(file, 0, b"", Some(0)).is_err(), "{file}");
        }
        let crc32 = Some(crc32fast::hash(b"abcd"));
        install("a.py", 0, b"ab", None).unwrap();
        assert!(install("a.py", 3, b"d", crc32).is_err());
        assert!(folders.files().is_empty());
        assert_eq!(install("a.py", 2, b"cd", crc32).unwrap(), "a");
        assert!(install("a.py", 0, b"abce", crc32).is_err());
        assert_eq!(fs::read(&folders.files()["a"]).unwrap(), b"abcd");
    }
}
