//! The folder of records. It needs no key: ids and file times tell all that a listing shows.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::EXTENSION;

const UNFINISHED: &str = ".unfinished";

#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    /// Since the Unix epoch.
    pub started_s: u64,
    /// Until the last thing that was recorded.
    pub duration_s: u64,
    pub bytes: u64,
    pub recording: bool,
}

#[derive(Clone)]
pub struct Shelf(PathBuf);

impl Shelf {
    /// `folder` is the plugin's own.
    pub fn within(folder: &Path) -> Self {
        Self(folder.join("records"))
    }

    /// The time in UTC, and a random part, since a doll's clock may start at one date every day.
    pub(super) fn new_id(start: SystemTime) -> String {
        let time = humantime::format_rfc3339_seconds(start).to_string();
        format!("{}-{:06x}", time.replace(':', "."), fastrand::u32(..1 << 24))
    }

    /// Oldest first.
    pub fn list(&self) -> Result<Vec<Entry>> {
        let files = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            files => files?.collect::<io::Result<Vec<_>>>()?,
        };
        let mut entries: Vec<_> = files.iter().filter_map(entry).collect();
        entries.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(entries)
    }

    pub fn read(&self, id: &str) -> Result<Vec<u8>> {
        Ok(fs::read(self.existing(id)?)?)
    }

    pub fn delete(&self, id: &str) -> Result<()> {
        fs::remove_file(self.existing(id)?)?;
        Ok(File::open(&self.0)?.sync_all()?)
    }

    /// Replaces the record whole or not at all, and returns once it would survive a power cut.
    pub(super) fn write(&self, id: &str, sealed: &[u8]) -> io::Result<()> {
        if !self.0.exists() {
            fs::create_dir_all(&self.0)?;
            self.0
                .ancestors()
                .skip(1)
                .take(4)
                .try_for_each(|above| File::open(above)?.sync_all())?;
        }
        let unfinished = self.0.join(UNFINISHED);
        let write = |mut file: File| file.write_all(sealed).and_then(|()| file.sync_all());
        File::create(&unfinished).and_then(write).inspect_err(|_| {
            fs::remove_file(&unfinished).ok();
        })?;
        fs::rename(unfinished, self.path(id))?;
        File::open(&self.0)?.sync_all()
    }

    fn path(&self, id: &str) -> PathBuf {
        self.0.join(format!("{id}{EXTENSION}"))
    }

    fn existing(&self, id: &str) -> Result<PathBuf> {
        let path = Some(self.path(id)).filter(|path| start_of(id).is_some() && path.exists());
        path.with_context(|| format!("there is no session `{id}`"))
    }
}

/// `None` for anything that is not an id, such as a path.
fn start_of(id: &str) -> Option<SystemTime> {
    let (time, tag) = id.rsplit_once('-')?;
    u32::from_str_radix(tag, 16).ok()?;
    humantime::parse_rfc3339(&time.replace('.', ":")).ok()
}

fn entry(file: &fs::DirEntry) -> Option<Entry> {
    let id = file.file_name().to_str()?.strip_suffix(EXTENSION)?.to_owned();
    let (started, metadata) = (start_of(&id)?, file.metadata().ok()?);
    Some(Entry {
        started_s: started.duration_since(UNIX_EPOCH).ok()?.as_secs(),
        duration_s: metadata.modified().ok()?.duration_since(started).unwrap_or_default().as_secs(),
        bytes: metadata.len(),
        recording: false,
        id,
    })
}
