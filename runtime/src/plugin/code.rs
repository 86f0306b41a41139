//! Where a plugin's code is, and the private copy that it runs from.

use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempPath;

use super::line::Load;
use super::{bundled, trust};

pub const MAX_FILE_BYTES: u64 = 1 << 30;
/// A file that was written more recently than this is probably still being written.
const SETTLE: Duration = Duration::from_millis(30);

#[derive(Clone, Debug, PartialEq)]
pub enum Code {
    Bundled(String),
    File(PathBuf),
}

impl Code {
    /// A bare name is looked for in the plugin folder, then among the bundled. Else it is a path.
    pub fn find(plugin: &Path, folder: Option<&Path>) -> Result<Self> {
        let Some(name) = bare_name(plugin) else { return Ok(Self::File(plugin.into())) };
        let files = [format!("{name}.so"), format!("lib{name}.so"), format!("{name}.py")];
        let found = files.iter().filter_map(|file| {
            let path = folder?.join(file);
            Some((path.metadata().ok()?.modified().ok()?, path))
        });
        let newest = found.max().map(|(_, path)| Self::File(path));
        newest.or(bundled::find(name).map(|_| Self::Bundled(name.into()))).with_context(|| {
            let folder = folder.map(|folder| format!(" in {}, and none", folder.display()));
            format!("there is no plugin `{name}`{} bundled", folder.unwrap_or_default())
        })
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Bundled(name) => name.as_ref(),
            Self::File(path) => path,
        }
    }
}

/// For a project's folder, the plugin that was built or written there last. Else `path` itself.
pub fn in_project(path: &Path) -> Result<PathBuf> {
    if !path.is_dir() || bare_name(path).and_then(bundled::find).is_some() {
        return Ok(path.into());
    }
    let folders =
        ["", "target/debug", "target/release"].map(|folder| fs::read_dir(path.join(folder)));
    let files = folders.into_iter().flatten().flatten().flatten().map(|entry| entry.path());
    let is_plugin = |file: &PathBuf| {
        let exports = || fs::read_to_string(file).is_ok_and(|text| text.contains("export("));
        node_name(file).is_some() && (!is_python(file) || exports())
    };
    let newest = files
        .filter(is_plugin)
        .max_by_key(|file| file.metadata().and_then(|it| it.modified()).ok());
    newest.with_context(|| format!("there is no plugin in {}: build it first", path.display()))
}

pub fn bare_name(plugin: &Path) -> Option<&str> {
    plugin.to_str().filter(|name| !name.contains(['/', '.']))
}

/// The node that this file of the plugin folder becomes.
pub fn node_name(file: &Path) -> Option<&str> {
    let stem = file.file_stem()?.to_str()?;
    let name = match file.extension()?.to_str()? {
        "so" => stem.strip_prefix("lib").unwrap_or(stem),
        "py" => stem,
        _ => return None,
    };
    // Python's own convention for a module that is only there to be imported.
    (attune_protocol::topic::is_valid_name(name) && !name.starts_with('_')).then_some(name)
}

/// Differs whenever a file's content, or who may write it, does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp([i64; 5]);

impl Stamp {
    /// `None` for a file that is absent, or is being written.
    pub fn of_settled(path: &Path) -> Option<Self> {
        let written = path.metadata().ok()?.modified().ok()?;
        Self::of(path).filter(|_| written.elapsed().ok().is_none_or(|age| age >= SETTLE))
    }

    pub fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        let folder_mode = path.parent()?.metadata().map_or(0, |folder| folder.mode());
        let (inode, size) = (file.ino() as i64, file.size() as i64);
        Some(Self([inode, size, file.ctime(), file.ctime_nsec(), folder_mode.into()]))
    }
}

/// The code as it was at one moment. Overwriting a library that is loaded would crash it.
pub struct Snapshot {
    copy: Option<TempPath>,
    pub origin: PathBuf,
}

impl Snapshot {
    pub fn take(code: &Code, folder: &Path) -> Result<Self> {
        let Code::File(path) = code else {
            return Ok(Self { copy: None, origin: code.path().into() });
        };
        let metadata = path.metadata()?;
        ensure!(metadata.is_file(), "it is not a file: name the `.so` or the `.py`");
        ensure!(metadata.len() <= MAX_FILE_BYTES, "it is over 1 GiB");
        let bytes = fs::read(path)?;
        if !is_python(path) {
            trust::check_library(&bytes)?;
        }
        let suffix = if is_python(path) { ".py" } else { ".so" };
        let mut copy =
            tempfile::Builder::new().prefix("copy").suffix(suffix).tempfile_in(folder)?;
        copy.write_all(&bytes)?;
        Ok(Self { copy: Some(copy.into_temp_path()), origin: path.canonicalize()? })
    }

    pub fn copy(&self) -> Option<&Path> {
        self.copy.as_deref()
    }

    pub fn python_file(&self) -> Option<&Path> {
        self.copy().filter(|copy| is_python(copy))
    }

    pub fn load(&self) -> Load {
        Load { copy: self.copy().map(Path::to_owned), origin: self.origin.clone() }
    }
}

fn is_python(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "py")
}

/// The last version of a plugin that proved itself, to go back to when a later one is broken.
pub struct Fallback(pub PathBuf);

impl Fallback {
    fn files(&self) -> [PathBuf; 2] {
        ["fallback.so", "fallback.py"].map(|file| self.0.join(file))
    }

    pub fn code(&self) -> Option<Code> {
        self.files().into_iter().find(|file| file.exists()).map(Code::File)
    }

    /// Whether there is one, and it is not this very code.
    pub fn differs_from(&self, snapshot: &Snapshot) -> bool {
        let both = self.code().zip(snapshot.copy());
        both.is_some_and(|(kept, copy)| fs::read(kept.path()).ok() != fs::read(copy).ok())
    }

    pub fn replace(&self, snapshot: &Snapshot) -> Result<()> {
        let [native, python] = self.files();
        for file in [&native, &python].into_iter().filter(|file| file.exists()) {
            fs::remove_file(file)?;
        }
        if let Some(copy) = snapshot.copy() {
            fs::hard_link(copy, if is_python(copy) { python } else { native })?;
        }
        Ok(())
    }
}
