//! `attune plugin`.

mod install;
mod learned;
mod offline;

use std::io::{self, Write};
use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, bail};
use attune_protocol::{Command, HOST_NODE, NodeState, Status, Value};
use clap::{Args, Subcommand};
use serde_json::json;

pub use self::offline::Trial;
use super::Folders;
use super::connection::{Connection, Remote};
use super::output::{print_json, print_table};
use crate::plugin::{self, BUNDLED, DEFAULT_SOURCE, Info, Language};

/// A plugin may be in a long call, or loading.
const PATIENCE: Duration = Duration::from_secs(70);
const POLL: Duration = Duration::from_millis(20);

#[derive(Subcommand)]
pub enum Plugin {
    /// Start a project from a small learner that works
    New {
        /// The folder to make, which also names the plugin
        dir: PathBuf,
        #[arg(long, value_enum, default_value = "rust")]
        lang: Language,
    },
    /// Try the life cycle, a save and restore, and bad input on a plugin
    Check {
        /// A .so or .py file, a project's folder, or the name of a bundled plugin
        path: PathBuf,
        #[command(flatten)]
        trial: Trial,
    },
    /// Put a file into a host's plugin folder, and wait for it to run
    Install(install::Install),
    /// List the plugins that are running, installed or bundled
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        remote: Remote,
    },
    /// Load a plugin's file again, keeping what it has learned
    Reload(Named),
    /// Show what a plugin has printed
    Logs {
        #[command(flatten)]
        plugin: Named,
        #[arg(long, short = 'n', default_value = "100")]
        lines: usize,
        /// Go on showing what it prints
        #[arg(long, short, conflicts_with = "key")]
        follow: bool,
    },
    /// Run a plugin in the foreground on a running host's messages, and print its output
    Run(offline::Run),
    /// Copy what a plugin has learned to a new file
    Export { name: String, file: PathBuf },
    /// Replace what a plugin has learned with an exported state
    Import { name: String, file: PathBuf },
    /// Have a plugin start anew. Its state is set aside, not deleted
    Reset { name: String },
    #[command(hide = true)]
    Child,
}

#[derive(Args)]
pub struct Named {
    /// The name of its node
    name: String,
    #[command(flatten)]
    remote: Remote,
}

impl Plugin {
    pub fn run(self, folders: &Folders) -> Result<()> {
        match self {
            Self::New { dir, lang } => {
                let next = plugin::scaffold(&dir, lang)?;
                tracing::info!("made {}; now, in that folder:", dir.display());
                Ok(io::stdout().write_all(next.as_bytes())?)
            }
            Self::Check { path, trial } => {
                let spec = trial.spec(&path, DEFAULT_SOURCE)?;
                plugin::check(&spec, |step| Ok(writeln!(io::stdout(), "ok  {step}")?))
            }
            Self::Install(install) => install.run(folders),
            Self::List { json, remote } => list(folders, &remote, json),
            Self::Reload(Named { name, remote }) => reload(&remote.connect(folders)?, &name),
            Self::Logs { plugin, lines, follow } => logs(folders, &plugin, lines, follow),
            Self::Run(run) => run.run(folders),
            Self::Export { name, file } => learned::export(folders, &name, &file),
            Self::Import { name, file } => learned::replace(folders, &name, Some(&file)),
            Self::Reset { name } => learned::replace(folders, &name, None),
            Self::Child => plugin::child::serve(),
        }
    }
}

fn info(connection: &Connection, name: &str) -> Result<Info> {
    connection.call(&Command::new(name, "plugin.info"), PATIENCE)
}

fn reload(connection: &Connection, name: &str) -> Result<()> {
    let Status { nodes, .. } = connection.ask_host("status")?;
    if nodes.iter().any(|node| node.name == name && node.state == NodeState::Failed) {
        restart(connection, name)?;
    } else {
        connection.call::<Value>(&Command::new(name, "plugin.reload"), PATIENCE)?;
    }
    await_loading(connection, name)
}

fn restart(connection: &Connection, name: &str) -> Result<()> {
    let args = Value::Map(vec![("node".into(), name.into())]);
    connection
        .call::<Value>(&Command::new(HOST_NODE, "restart").with_args(args), PATIENCE)
        .map(drop)
}

/// Fails with the reason unless the newest version ends up running.
fn await_loading(connection: &Connection, name: &str) -> Result<()> {
    loop {
        match info(connection, name)? {
            Info { loading: true, .. } => sleep(POLL),
            Info { load_error: None, descriptor: Some(running), .. } => {
                tracing::info!("`{name}` runs {} {}", running.name, running.version);
                return Ok(());
            }
            Info { load_error, descriptor, .. } => {
                let old =
                    if descriptor.is_some() { "; the old version is still running" } else { "" };
                bail!("{}{old}", load_error.unwrap_or_default());
            }
        }
    }
}

fn list(folders: &Folders, remote: &Remote, as_json: bool) -> Result<()> {
    let mut plugins = Vec::new();
    if let Some(connection) = remote.connect_if_running(folders)? {
        let Status { nodes, .. } = connection.ask_host("status")?;
        for node in nodes.into_iter().filter(|node| node.kind == plugin::KIND) {
            let asked =
                connection.call(&Command::new(&node.name, "plugin.info"), Duration::from_secs(3));
            let (file, descriptor) =
                asked.map_or((None, None), |it: Info| (it.file, it.descriptor));
            plugins.push(json!({
                "name": node.name, "host": node.host, "state": node.state, "file": file,
                "descriptor": descriptor, "last_error": node.last_error,
            }));
        }
    } else {
        let files = plugin::Folders::new(&folders.state()).files();
        let installed = |(name, file)| json!({ "name": name, "state": "installed", "file": file });
        plugins.extend(files.into_iter().map(installed));
    }
    for (name, _) in BUNDLED {
        if !plugins.iter().any(|plugin| plugin["name"] == *name) {
            plugins.push(json!({ "name": name, "state": "bundled" }));
        }
    }
    if as_json {
        return print_json(&plugins);
    }
    let row = |plugin: &serde_json::Value| {
        ["/name", "/host", "/state", "/descriptor/version", "/file", "/last_error"]
            .map(|at| plugin.pointer(at).and_then(|cell| cell.as_str()).unwrap_or_default().into())
    };
    print_table(
        ["plugin", "host", "state", "version", "file", "last error"],
        plugins.iter().map(row),
    )
}

/// From the file where there is one, since that is there also when the plugin or the host is down.
fn logs(
    folders: &Folders,
    Named { name, remote }: &Named,
    lines: usize,
    follow: bool,
) -> Result<()> {
    let log = plugin::Folders::new(&folders.state()).log(name);
    let mut output = io::stdout();
    if remote.has_key() || !log.exists() {
        let args = Value::Map(vec![("lines".into(), lines.into())]);
        let command = Command::new(name, "plugin.logs").with_args(args);
        let text: String = remote.connect(folders)?.call(&command, PATIENCE)?;
        return Ok(output.write_all(text.as_bytes())?);
    }
    output.write_all(log.last_lines(lines).as_bytes())?;
    if follow { Ok(log.follow(&mut output)?) } else { Ok(()) }
}
