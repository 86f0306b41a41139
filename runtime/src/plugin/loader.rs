//! Brings up new versions of a live plugin, on a thread of their own, while the old one runs.

use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow};

use super::code::{Code, Fallback, Snapshot, Stamp};
use super::driver::Driver;
use super::launch::{Site, Spec};
use super::process::Process;
use super::trust;

/// Which code to load.
#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    Newest,
    Fallback,
}

pub struct Loader {
    spec: Spec,
    site: Site,
    plugin_folder: PathBuf,
    pub fallback: Fallback,
    /// The file as it was when it was last tried.
    tried: Option<Stamp>,
    attempt: Option<Attempt>,
    /// Starting a process takes most of a native reload's time, so one waits ready.
    spare: Option<Process>,
}

struct Attempt {
    version: Version,
    outcome: Outcome,
}

enum Outcome {
    Awaited { thread: JoinHandle<Result<Driver>>, line: UnixStream },
    Failed(anyhow::Error),
}

impl Loader {
    pub fn new(spec: Spec, site: Site, plugin_folder: PathBuf, fallback: Fallback) -> Self {
        Self { spec, site, plugin_folder, fallback, tried: None, attempt: None, spare: None }
    }

    pub fn newest(&self) -> Result<Code> {
        Code::find(self.spec.plugin(), Some(&self.plugin_folder))
    }

    pub fn has_changed(&self) -> bool {
        let Ok(Code::File(path)) = self.newest() else { return false };
        Stamp::of_settled(&path).is_some_and(|stamp| Some(stamp) != self.tried)
    }

    pub fn is_busy(&self) -> bool {
        self.attempt.is_some()
    }

    /// In place of any attempt that is under way.
    pub fn begin(&mut self, version: Version) {
        self.cancel();
        let outcome = self.start(version).unwrap_or_else(Outcome::Failed);
        self.attempt = Some(Attempt { version, outcome });
    }

    fn start(&mut self, version: Version) -> Result<Outcome> {
        let snapshot = match version {
            Version::Newest => {
                let code = self.newest()?;
                if let Code::File(path) = &code {
                    self.tried = Stamp::of(path);
                    trust::check_writers(path)?;
                }
                Snapshot::take(&code, &self.site.scratch)?
            }
            Version::Fallback => {
                let code = self.fallback.code().context("no version has run before")?;
                let mut snapshot = Snapshot::take(&code, &self.site.scratch)?;
                // Python finds its interpreter and its imports beside the original.
                if let Ok(Code::File(path)) = self.newest() {
                    trust::check_writers(&path)?;
                    snapshot.origin = path.canonicalize()?;
                }
                snapshot
            }
        };
        let spare = self.spare.take_if(|_| snapshot.python_file().is_none());
        let spare = spare.and_then(|mut spare| spare.look_in().is_ok().then_some(spare));
        // On this thread and not the new one, since a child lives only as long as its thread.
        let process = spare.map_or_else(|| self.site.spawn(&self.spec, &snapshot), Ok)?;
        let (line, spec, site) = (process.line()?, self.spec.clone(), self.site.clone());
        let thread = thread::spawn(move || Driver::create(process, snapshot, &spec, &site));
        Ok(Outcome::Awaited { thread, line })
    }

    /// The attempt's outcome, if it has one by now or if it is to be waited for.
    pub fn finish(&mut self, wait: bool) -> Option<(Version, Result<Driver>)> {
        let is_over = |attempt: &mut Attempt| match &attempt.outcome {
            Outcome::Awaited { thread, .. } => wait || thread.is_finished(),
            Outcome::Failed(_) => true,
        };
        let Attempt { version, outcome } = self.attempt.take_if(is_over)?;
        Some((
            version,
            match outcome {
                Outcome::Awaited { thread, .. } => {
                    thread.join().unwrap_or_else(|_| Err(anyhow!("loading it panicked")))
                }
                Outcome::Failed(error) => Err(error),
            },
        ))
    }

    /// Only a library has use for one.
    pub fn keep_spare(&mut self, like: &Snapshot) {
        if like.copy().is_some() && like.python_file().is_none() && self.spare.is_none() {
            self.spare = self.site.spawn(&self.spec, like).ok();
        }
    }

    fn cancel(&mut self) {
        if let Some(Attempt { outcome: Outcome::Awaited { line, .. }, .. }) = self.attempt.take() {
            line.shutdown(Shutdown::Both).ok();
        }
    }
}

impl Drop for Loader {
    fn drop(&mut self) {
        self.cancel();
    }
}
