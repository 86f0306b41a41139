//! `attune sessions`. Records stay encrypted until they are exported, on the therapist's computer.

use std::fs;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use age::secrecy::ExposeSecret;
use anyhow::{Context, Result, bail, ensure};
use attune_companion::Download;
use attune_companion::record::{EXTENSION, Entry, Row, Shelf, read_rows, report, write_rows};
use attune_protocol::{Command, Status};
use clap::{Args, Subcommand, ValueEnum};
use serde::de::DeserializeOwned;
use serde_json::json;

use super::Folders;
use super::connection::{Connection, Remote};
use super::output::{print_json, print_table};
use crate::node::result;
use crate::plugin::{self, private_file};

const PATIENCE: Duration = Duration::from_secs(10);
/// Far more than a record or a key takes.
const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Args)]
pub struct Sessions {
    #[command(subcommand)]
    task: Task,
    /// The companion's node
    #[arg(long, global = true, value_name = "NAME", default_value = attune_companion::NAME)]
    node: String,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Subcommand)]
enum Task {
    /// Make the therapist's private key, and print the public one for the companion
    Key {
        #[arg(id = "key_file", value_name = "FILE")]
        file: PathBuf,
    },
    /// Show the records
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Copy records, still encrypted, to ID.csv.age
    Download {
        /// Which [default: all]
        ids: Vec<String>,
        /// The folder to put them in
        #[arg(long, short, value_name = "DIR", default_value = ".")]
        output: PathBuf,
    },
    /// Decrypt records to CSV, or to a report with a timeline
    Export {
        /// Downloaded files, or ids
        #[arg(required = true)]
        records: Vec<String>,
        /// The therapist's private key
        #[arg(long, short, value_name = "FILE")]
        identity: PathBuf,
        /// A new file [default: standard output]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
        /// [default: html for an output that ends in .html, and else csv]
        #[arg(long, value_enum)]
        format: Option<Format>,
    },
    /// Erase records
    Delete {
        #[arg(required = true)]
        ids: Vec<String>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Csv,
    Html,
}

/// Whoever keeps the records.
enum Keeper {
    Host(Connection, String),
    Folder(Shelf),
}

impl Sessions {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let keeper = || Keeper::find(&self.node, &self.remote, folders);
        match &self.task {
            Task::Key { file } => make_key(file),
            Task::List { json: true } => print_json(&keeper()?.list()?),
            Task::List { json: false } => {
                let heading = ["id", "started (utc)", "duration", "bytes", ""];
                print_table(heading, keeper()?.list()?.into_iter().map(row))
            }
            Task::Download { ids, output } => download(&keeper()?, ids, output),
            Task::Export { records, identity, output, format } => {
                let identities = read_key(identity)
                    .with_context(|| format!("cannot read the key {}", identity.display()))?;
                let mut rows = Vec::new();
                for record in records {
                    let is_file = record.contains('/') || Path::new(record).exists();
                    let sealed =
                        if is_file { read(record.as_ref()) } else { keeper()?.read(record) };
                    let opened = sealed.and_then(|sealed| open(&sealed, &identities));
                    rows.extend(opened.with_context(|| format!("cannot export {record}"))?);
                }
                export(&rows, output.as_deref(), *format)
            }
            Task::Delete { ids } => {
                let keeper = keeper()?;
                ids.iter().try_for_each(|id| keeper.delete(id))
            }
        }
    }
}

impl Keeper {
    fn find(node: &str, remote: &Remote, folders: &Folders) -> Result<Self> {
        if let Some(connection) = remote.connect_if_running(folders)? {
            let status: Status = connection.ask_host("status")?;
            if remote.has_key() || status.nodes.iter().any(|it| it.name == node) {
                return Ok(Self::Host(connection, node.into()));
            }
        }
        let folder = plugin::Folders::new(&folders.state()).own_files(node);
        ensure!(
            folder.is_dir(),
            "no `{node}` has run in {}: give the doll's --key, --state or --node",
            folders.state().display()
        );
        Ok(Self::Folder(Shelf::within(&folder)))
    }

    fn list(&self) -> Result<Vec<Entry>> {
        self.ask("sessions", "", Shelf::list)
    }

    fn read(&self, id: &str) -> Result<Vec<u8>> {
        let from_shelf = |shelf: &Shelf| Ok(Download { record: shelf.read(id)? });
        Ok(self.ask("download", id, from_shelf)?.record)
    }

    fn delete(&self, id: &str) -> Result<()> {
        self.ask("delete", id, |shelf| shelf.delete(id))
    }

    fn ask<T: DeserializeOwned>(
        &self,
        command: &str,
        id: &str,
        without_host: impl FnOnce(&Shelf) -> Result<T>,
    ) -> Result<T> {
        match self {
            Self::Host(connection, node) => {
                let args = result(&json!({ "id": id }))?;
                connection.call(&Command::new(node, command).with_args(args), PATIENCE)
            }
            Self::Folder(shelf) => without_host(shelf),
        }
    }
}

fn row(Entry { id, started_s, duration_s, bytes, recording }: Entry) -> [String; 5] {
    let started = humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(started_s));
    let duration = humantime::format_duration(Duration::from_secs(duration_s));
    let state = if recording { "recording" } else { "" };
    [id, started.to_string(), duration.to_string(), bytes.to_string(), state.into()]
}

fn make_key(file: &Path) -> Result<()> {
    let key = age::x25519::Identity::generate();
    let public = key.to_public();
    write_new(
        file,
        format!("# public key: {public}\n{}\n", key.to_string().expose_secret()).as_bytes(),
    )?;
    tracing::info!(
        "keep {} safe and off the doll: without it no record can be read",
        file.display()
    );
    Ok(writeln!(io::stdout(), "{public}")?)
}

type Identities = Vec<Box<dyn age::Identity>>;

fn read_key(file: &Path) -> Result<Identities> {
    let text = String::from_utf8(read(file)?).context("save it as UTF-8")?;
    let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().map(str::trim).collect();
    Ok(age::IdentityFile::from_buffer(BufReader::new(lines.join("\n").as_bytes()))?
        .into_identities()?)
}

fn open(sealed: &[u8], identities: &Identities) -> Result<Vec<Row>> {
    let decryptor = age::Decryptor::new(sealed).context("it is not a session record")?;
    let mut reader = match decryptor.decrypt(identities.iter().map(|it| &**it as _)) {
        Err(age::DecryptError::NoMatchingKeys) => bail!("it was recorded for another key"),
        reader => reader?,
    };
    let mut text = Vec::new();
    reader.read_to_end(&mut text).context("it is damaged")?;
    read_rows(&text)
}

fn download(keeper: &Keeper, ids: &[String], folder: &Path) -> Result<()> {
    let known: Vec<_> = keeper.list()?.into_iter().map(|entry| entry.id).collect();
    ensure!(!known.is_empty(), "there are no records");
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    for id in if ids.is_empty() { &known } else { ids } {
        ensure!(!id.contains('/'), "there is no session `{id}`");
        let (sealed, path) = (keeper.read(id)?, folder.join(format!("{id}{EXTENSION}")));
        // An earlier download of a record that was still growing is replaced, whole.
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&sealed)?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        writeln!(io::stdout(), "{}", path.display())?;
    }
    Ok(())
}

fn export(rows: &[Row], output: Option<&Path>, format: Option<Format>) -> Result<()> {
    let extension = output.and_then(Path::extension).unwrap_or_default().to_ascii_lowercase();
    let implied =
        if extension == "html" || extension == "htm" { Format::Html } else { Format::Csv };
    let mut bytes = Vec::new();
    match format.unwrap_or(implied) {
        Format::Csv => write_rows(&mut bytes, rows)?,
        Format::Html => bytes = report::html(rows)?.into(),
    }
    output.map_or_else(|| Ok(io::stdout().write_all(&bytes)?), |path| write_new(path, &bytes))
}

fn read(file: &Path) -> Result<Vec<u8>> {
    ensure!(file.metadata()?.len() <= MAX_FILE_BYTES, "it is over 16 MiB");
    Ok(fs::read(file)?)
}

fn write_new(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = |mut file: fs::File| file.write_all(bytes).and_then(|()| file.sync_all());
    private_file(path).and_then(write).with_context(|| format!("cannot write {}", path.display()))
}
