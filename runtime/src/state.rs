//! The folder that holds all that an instance stores, and its private sockets.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

/// Takes commands.
pub const CONTROL_SOCKET: &str = "control.sock";
/// Publishes the results topics, wherever else they are published.
pub const RESULTS_SOCKET: &str = "results.sock";
/// Publishes the sensitive topics.
pub const SENSITIVE_SOCKET: &str = "sensitive.sock";

const OWNER_ONLY: u32 = 0o700;

pub struct StateFolder {
    path: PathBuf,
    handle: File,
}

impl StateFolder {
    /// Makes the folder if need be, closes it to other users, and keeps other hosts out of it.
    pub fn claim(path: &Path) -> Result<Self> {
        let folder = Self::make_private(path)
            .with_context(|| format!("cannot use {} as the state folder", path.display()))?;
        // A second bind would silently take the first host's sockets over.
        match folder.handle.try_lock() {
            Ok(()) => Ok(folder),
            Err(TryLockError::WouldBlock) => bail!(
                "the state folder {} is in use by another attune: stop that one, or pass another --state",
                path.display()
            ),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// The folder of a host that is running now.
    pub fn of_running_host(path: &Path) -> Result<Self> {
        let reach = || -> std::io::Result<Self> {
            let folder = Self { path: path.into(), handle: File::open(path)? };
            UnixStream::connect(folder.socket_path(CONTROL_SOCKET))?;
            Ok(folder)
        };
        reach().with_context(|| {
            let path = path.display();
            format!("no host answers in {path} (start one with `attune run`, or pass its --state)")
        })
    }

    pub fn make_private(path: &Path) -> Result<Self> {
        DirBuilder::new().recursive(true).mode(OWNER_ONLY).create(path)?;
        let metadata = fs::metadata(path)?;
        // SAFETY: `geteuid` takes nothing and cannot fail.
        ensure!(metadata.uid() == unsafe { libc::geteuid() }, "it belongs to another user");
        ensure!(metadata.mode() & libc::S_ISVTX == 0, "it is shared: name a folder inside it");
        if metadata.mode() & 0o077 != 0 {
            tracing::warn!("{} is now closed to other users, as a state folder", path.display());
        }
        fs::set_permissions(path, Permissions::from_mode(OWNER_ONLY))?;
        Ok(Self { path: path.into(), handle: File::open(path)? })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The ZeroMQ endpoint of one of the sockets. It is good while `self` lives.
    pub fn endpoint(&self, socket: &str) -> String {
        format!("ipc://{}", self.socket_path(socket))
    }

    /// Goes through the open folder, because a socket's path may have only 107 bytes.
    fn socket_path(&self, socket: &str) -> String {
        format!("/proc/self/fd/{}/{socket}", self.handle.as_raw_fd())
    }
}
