//! `attune plugin export`, `import` and `reset`, which work whether or not a host is running.

use std::path::Path;
use std::thread::sleep;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use attune_protocol::{Command, Status, Value, topic};

use super::{PATIENCE, POLL, await_loading, info, restart};
use crate::cli::Folders;
use crate::cli::connection::{Connection, Remote};
use crate::plugin::{KIND, Vault};
use crate::state::StateFolder;
use crate::store::Store;

/// The connection to the host that has this plugin's node, if that is running in this state folder.
fn its_host(folders: &Folders, name: &str) -> Result<Option<Connection>> {
    ensure!(topic::is_valid_name(name), "`{name}` is not the name of a node");
    let Some(connection) = Remote::default().connect_if_running(folders)? else { return Ok(None) };
    let Status { host, nodes, .. } = connection.ask_host("status")?;
    let Some(node) = nodes.iter().find(|node| node.name == name) else { return Ok(None) };
    ensure!(node.kind == KIND, "`{name}` is not a plugin");
    ensure!(node.host == host, "`{name}` keeps its state on host `{}`: run this there", node.host);
    Ok(Some(connection))
}

pub fn export(folders: &Folders, name: &str, file: &Path) -> Result<()> {
    if let Some(host) = its_host(folders, name)?
        && let Err(error) = host.call::<Value>(&Command::new(name, "plugin.checkpoint"), PATIENCE)
    {
        tracing::warn!("this is its last checkpoint, since {error:#}");
    }
    let saved = Vault::new(Store::at(&folders.state()), name).load()?;
    let saved = saved.with_context(|| format!("`{name}` has saved nothing"))?;
    if saved.holds_pixels {
        tracing::warn!("this state holds pictures");
    }
    Vault::write(file, &saved)
}

/// With the state in `file`, or with none.
pub fn replace(folders: &Folders, name: &str, file: Option<&Path>) -> Result<()> {
    let (saved, host) = (file.map(Vault::read).transpose()?, its_host(folders, name)?);
    let running = host.as_ref().and_then(|host| info(host, name).ok()?.descriptor);
    saved.iter().zip(&running).try_for_each(|(saved, running)| saved.check_readable_by(running))?;

    let state = folders.state();
    let is_unused = StateFolder::of_running_host(&state).is_err();
    let claim = is_unused.then(|| StateFolder::claim(&state)).transpose()?;
    let store = if claim.is_some() { Store::open(&state)? } else { Store::at(&state) };
    let mut vault = Vault::new(store, name);
    let earlier_backups = vault.backups().len();
    vault.offer(saved.as_ref())?;
    if let Some(host) = &host {
        restart(host, name)?;
        let asked = Instant::now();
        while vault.has_offer() {
            ensure!(asked.elapsed() < PATIENCE, "`{name}` will take it when it next starts");
            sleep(POLL);
        }
    } else {
        vault.accept_offer()?;
    }
    match vault.backups().get(earlier_backups) {
        Some(backup) => tracing::info!("what `{name}` had learned is now in {}", backup.display()),
        None => tracing::info!("`{name}` had saved nothing"),
    }
    host.map_or(Ok(()), |host| await_loading(&host, name))
}
