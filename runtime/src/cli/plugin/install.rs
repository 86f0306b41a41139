//! `attune plugin install`.

use std::fs;
use std::path::PathBuf;
use std::thread::sleep;

use anyhow::{Context, Result, ensure};
use attune_protocol::{Command, HOST_NODE, wire};
use clap::Args;

use super::{PATIENCE, POLL, info, reload};
use crate::cli::Folders;
use crate::cli::connection::{Connection, Remote};
use crate::node::result;
use crate::plugin::{self, Piece, in_project, node_name};

const PIECE_BYTES: usize = wire::MAX_RESULT_BYTES / 2;
/// For the host to notice a new file.
const POLLS_UNTIL_NOTICED: usize = 250;

#[derive(Args)]
pub struct Install {
    /// NAME.so, libNAME.so or NAME.py, which becomes the node NAME, or its project's folder
    file: PathBuf,
    /// The host of the robot that is to run it [default: the one that is asked]
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    /// Link to the file where it is, so that each change to it is reloaded
    #[arg(long, conflicts_with_all = ["host", "key"])]
    link: bool,
    #[command(flatten)]
    remote: Remote,
}

impl Install {
    pub fn run(mut self, folders: &Folders) -> Result<()> {
        self.file = in_project(&self.file)?;
        let path = self.file.display();
        let name = node_name(&self.file)
            .with_context(|| format!("{path} is not a NAME.so or a NAME.py"))?;
        let bytes = fs::read(&self.file).with_context(|| format!("cannot read {path}"))?;
        let file = self.file.file_name().unwrap_or_default().to_string_lossy();
        if !self.link && self.file.with_file_name(".venv").exists() {
            tracing::warn!("only the file is copied: --link keeps it with its .venv");
        }
        let local = plugin::Folders::new(&folders.state());
        let connection = match self.host {
            Some(_) => Some(self.remote.connect(folders)?),
            None => self.remote.connect_if_running(folders)?,
        };
        let nodes = match &connection {
            _ if self.link => local.link(&self.file).map(|()| vec![name.into()]),
            Some(connection) => self.send(connection, &file, &bytes),
            None => {
                let crc32 = Some(crc32fast::hash(&bytes));
                local
                    .install(&Piece { file: file.into(), offset: 0, bytes, crc32 })
                    .map(|it| vec![it])
            }
        };
        let nodes = nodes.with_context(|| format!("cannot install {path}"))?;
        let Some(connection) = connection else {
            tracing::info!("`{name}` will run when a host starts in {}", folders.state().display());
            return Ok(());
        };
        ensure!(!nodes.is_empty(), "the robot has another node called `{name}`: rename the file");
        for node in nodes {
            let is_known = |_| info(&connection, &node).inspect_err(|_| sleep(POLL)).is_ok();
            (0..POLLS_UNTIL_NOTICED).any(is_known);
            // It may not have noticed the change yet, and we want the outcome for this very file.
            reload(&connection, &node)?;
        }
        Ok(())
    }

    /// Gives the nodes that run the file.
    fn send(&self, connection: &Connection, file: &str, bytes: &[u8]) -> Result<Vec<String>> {
        let host = self.host.as_ref().map_or(HOST_NODE.into(), |host| format!("@{host}"));
        ensure!(!bytes.is_empty(), "it is empty");
        let mut nodes = Vec::new();
        for (offset, part) in (0..).step_by(PIECE_BYTES).zip(bytes.chunks(PIECE_BYTES)) {
            let crc32 = (offset + part.len() == bytes.len()).then(|| crc32fast::hash(bytes));
            let piece =
                Piece { file: file.into(), offset: offset as u64, bytes: part.into(), crc32 };
            nodes = connection
                .call(&Command::new(&host, "install").with_args(result(&piece)?), PATIENCE)?;
        }
        Ok(nodes)
    }
}
