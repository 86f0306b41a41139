//! The enrolled people, in SQLite: names and embeddings, never pictures.

mod name;

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use attune_models::{Embedder, Embedding, Roster};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};
use serde::{Deserialize, Serialize};

pub use self::name::Name;
use crate::config::suggest;
use crate::state::StateFolder;

const FORMAT: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE views (
        name TEXT NOT NULL,
        model TEXT NOT NULL,        -- the name of the model that made the embedding
        fingerprint TEXT NOT NULL,  -- the start of the SHA-256 of its weights
        embedding BLOB NOT NULL     -- little-endian 32-bit floats, of unit length
    );
    CREATE INDEX views_by_name ON views (name);";
/// Enrolling someone again adds to their views, and the oldest beyond these go.
const MAX_VIEWS: usize = 30;

#[derive(Serialize, Deserialize)]
pub struct Enrolled {
    pub name: String,
    pub views: u32,
    pub model: String,
}

/// There is no file until somebody is enrolled.
pub struct Gallery {
    state: PathBuf,
    database: Option<Connection>,
    seen_version: Option<i64>,
}

impl Gallery {
    pub fn new(state: &Path) -> Self {
        Self { state: state.into(), database: None, seen_version: None }
    }

    fn path(&self) -> PathBuf {
        self.state.join("gallery.sqlite")
    }

    fn existing(&mut self) -> Result<Option<&mut Connection>> {
        let path = self.path();
        if self.database.is_none() && path.exists() {
            self.database = Some(open(&path).with_context(|| {
                format!(
                    "cannot open {} (restore it, or move it away to start anew)",
                    path.display()
                )
            })?);
        }
        Ok(self.database.as_mut())
    }

    /// Whether another process or node has changed it since this was last asked.
    pub fn has_changed(&mut self) -> Result<bool> {
        let version = |database: &mut Connection| {
            database.pragma_query_value(None, "data_version", |row| row.get(0))
        };
        let version = self.existing()?.map(version).transpose()?;
        Ok(std::mem::replace(&mut self.seen_version, version) != version)
    }

    pub fn list(&mut self) -> Result<Vec<Enrolled>> {
        let Some(database) = self.existing()? else { return Ok(Vec::new()) };
        let mut query =
            database.prepare("SELECT name, count(*), model FROM views GROUP BY name")?;
        let rows = query.query_map((), |row| {
            Ok(Enrolled { name: row.get(0)?, views: row.get(1)?, model: row.get(2)? })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Refuses embeddings of any other model, with which every likeness would be chance.
    pub fn roster(&mut self, embedder: &Embedder) -> Result<Roster> {
        let mut roster = Roster::default();
        let Some(database) = self.existing()? else { return Ok(roster) };
        let mut query =
            database.prepare("SELECT name, model, fingerprint, embedding FROM views")?;
        for row in query.query_map((), |row| row.try_into())? {
            let (name, model, fingerprint, bytes): (String, String, String, Vec<u8>) = row?;
            ensure!(
                fingerprint == embedder.fingerprint(),
                "the gallery was made by the model `{model}` ({fingerprint}), and this is `{}` ({}): use that model, or forget everyone and enrol them again",
                embedder.name(),
                embedder.fingerprint()
            );
            let values = bytes.as_chunks().0.iter().map(|value| f32::from_le_bytes(*value));
            roster.0.entry(name).or_default().push(Embedding(values.collect()));
        }
        Ok(roster)
    }

    /// Returns once the views would survive a power cut.
    pub fn add(&mut self, name: &Name, views: &[Embedding], embedder: &Embedder) -> Result<()> {
        StateFolder::make_private(&self.state)?;
        File::options().append(true).create(true).mode(0o600).open(self.path())?;
        let database = self.existing()?.context("the gallery has been deleted")?;
        let change = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for view in views {
            let bytes: Vec<u8> = view.0.iter().flat_map(|value| value.to_le_bytes()).collect();
            let row = (name.as_str(), embedder.name(), embedder.fingerprint(), bytes);
            change.execute("INSERT INTO views VALUES (?, ?, ?, ?)", row)?;
        }
        let oldest = "SELECT rowid FROM views WHERE name = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?";
        change.execute(
            &format!("DELETE FROM views WHERE rowid IN ({oldest})"),
            (name.as_str(), MAX_VIEWS),
        )?;
        Ok(change.commit()?)
    }

    pub fn rename(&mut self, name: &Name, to: &Name) -> Result<()> {
        let database = self.holding(name)?;
        let taken =
            database.query_row("SELECT 1 FROM views WHERE name = ?", [to.as_str()], |_| Ok(()));
        ensure!(taken.optional()?.is_none(), "somebody is already enrolled as `{to}`");
        database
            .execute("UPDATE views SET name = ? WHERE name = ?", [to.as_str(), name.as_str()])?;
        Ok(database.execute_batch("VACUUM")?)
    }

    pub fn forget(&mut self, name: &Name) -> Result<()> {
        let database = self.holding(name)?;
        database.execute("DELETE FROM views WHERE name = ?", [name.as_str()])?;
        // Secure deletion misses the copies that balancing a tree leaves in a page's free space.
        Ok(database.execute_batch("VACUUM")?)
    }

    fn holding(&mut self, name: &Name) -> Result<&mut Connection> {
        let enrolled = self.list()?;
        let names: Vec<_> = enrolled.iter().map(|person| person.name.as_str()).collect();
        match self.existing()? {
            Some(database) if names.contains(&name.as_str()) => Ok(database),
            _ if names.is_empty() => bail!("nobody is enrolled"),
            _ => bail!("nobody is enrolled as `{name}`{}", suggest(name.as_str(), &names)),
        }
    }
}

fn open(path: &Path) -> Result<Connection> {
    let mut database = Connection::open(path)?;
    database.busy_timeout(Duration::from_secs(2))?;
    // Temporary copies stay in memory, so that no embedding is written outside the state folder.
    database.execute_batch(
        "PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA; PRAGMA temp_store = MEMORY",
    )?;
    let format = |database: &Connection| {
        database.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))
    };
    if format(&database)? == 0 {
        let first = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if format(&first)? == 0 {
            first.execute_batch(SCHEMA)?;
            first.pragma_update(None, "user_version", FORMAT)?;
        }
        first.commit()?;
    }
    let found = format(&database)?;
    ensure!(found == FORMAT, "a newer attune wrote it, in format {found}");
    Ok(database)
}
