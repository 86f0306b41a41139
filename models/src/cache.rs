//! The folder of downloaded files. A file appears in it whole and verified, or not at all.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::fetch::Supplier;
use crate::manifest::{Asset, Sha256, Source};
use crate::{Error, Result, catalog};

/// Where the models, ONNX Runtime and the sample media are kept.
#[derive(Clone, Debug)]
pub struct Cache {
    dir: PathBuf,
}

/// One line of `attune models list`.
#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub name: String,
    pub task: String,
    pub licence: String,
    pub source: String,
    pub default: bool,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Cached,
    Missing,
    Corrupt,
}

impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Cached => "cached",
            Self::Missing => "missing",
            Self::Corrupt => "corrupt",
        })
    }
}

impl Cache {
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into() }
    }

    /// `$XDG_CACHE_HOME/attune`; for an account with no home, `/var/cache/attune`.
    pub fn default_dir() -> PathBuf {
        dirs::cache_dir().unwrap_or_else(|| "/var/cache".into()).join("attune")
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Everything that can be fetched, each with the state of its copy here.
    pub fn list(&self) -> Vec<Entry> {
        let entry = |asset: Asset| Entry {
            state: self.state(&asset.source).unwrap_or(State::Corrupt),
            source: asset.source.to_string(),
            name: asset.name,
            task: asset.task,
            licence: asset.licence,
            default: asset.default,
        };
        catalog::assets().into_iter().map(entry).collect()
    }

    /// Fetches those of `names` that are missing or corrupt, from their makers or only from the folder `from`.
    /// No names means the defaults, and also whatever else that folder holds.
    pub fn fetch(&self, names: &[&str], from: Option<&Path>) -> Result<()> {
        let assets = match names {
            [] => catalog::assets()
                .into_iter()
                .filter(|asset| asset.default || from.is_some())
                .collect(),
            _ => names.iter().map(|name| catalog::asset(name)).collect::<Result<Vec<_>>>()?,
        };
        let wanted = assets.iter().map(|asset| Wanted {
            name: &asset.name,
            source: &asset.source,
            required: asset.default || !names.is_empty(),
        });
        self.fill(wanted.collect(), from)
    }

    /// The verified file of that name, fetched first if it is missing. A corrupt one is an error.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        self.file_of(name, &catalog::asset(name)?.source)
    }

    pub(crate) fn read(&self, name: &str, source: &Source) -> Result<Vec<u8>> {
        if let Source::BuiltIn { weights } = source {
            return Ok(weights.bytes().to_vec());
        }
        let path = self.file_of(name, source)?;
        fs::read(&path).map_err(Error::io("read", &path))
    }

    fn file_of(&self, name: &str, source: &Source) -> Result<PathBuf> {
        let path = self.path(source);
        match (source, self.state(source)?) {
            (Source::BuiltIn { .. }, _) => {
                return Err(Error::network(name, "it is part of the program and has no file"));
            }
            (_, State::Cached) => {}
            (Source::File { .. }, State::Missing) => {
                return Err(Error::io("read", &path)(ErrorKind::NotFound.into()));
            }
            (Source::File { .. }, State::Corrupt) => {
                return Err(Error::WrongFile {
                    name: name.to_owned(),
                    origin: path.display().to_string(),
                });
            }
            (_, State::Corrupt) => return Err(Error::Corrupt { name: name.to_owned(), path }),
            (_, State::Missing) => {
                // Its neighbours in a wheel come along, so that loading four models does not download it four times.
                let assets = catalog::assets();
                let neighbours =
                    assets.iter().filter(|asset| asset.source.shares_wheel_with(source));
                let neighbours = neighbours.filter(|asset| !self.path(&asset.source).exists());
                let neighbours = neighbours.map(|asset| Wanted {
                    name: &asset.name,
                    source: &asset.source,
                    required: true,
                });
                self.fill(
                    [Wanted { name, source, required: true }]
                        .into_iter()
                        .chain(neighbours)
                        .collect(),
                    None,
                )?;
            }
        }
        Ok(path)
    }

    /// Where the file is read from: this folder or else, if it came with the program, the package.
    fn path(&self, source: &Source) -> PathBuf {
        let own = path_in(&self.dir, source);
        let packaged = packaged_dir().map(|dir| path_in(&dir, source));
        packaged.filter(|packaged| packaged.exists() && !own.exists()).unwrap_or(own)
    }

    fn state(&self, source: &Source) -> Result<State> {
        let Some(expected) = source.sha256() else { return Ok(State::Cached) };
        let path = self.path(source);
        match File::open(&path).and_then(Sha256::of) {
            Ok(found) if found == *expected => Ok(State::Cached),
            Ok(_) => Ok(State::Corrupt),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(State::Missing),
            Err(error) => Err(Error::io("read", &path)(error)),
        }
    }

    fn fill(&self, mut wanted: Vec<Wanted>, from: Option<&Path>) -> Result<()> {
        let is_cached = |item: &Wanted| matches!(self.state(item.source), Ok(State::Cached));
        // Checked before anything is written, since a full cache may be read-only.
        wanted.retain(|item| !is_cached(item));
        if wanted.is_empty() && from.is_none() {
            return Ok(());
        }
        let _lock = self.lock()?;
        let partial = Partial::create(self.dir.join("partial"))?;
        let mut supplier = Supplier::new(from, &partial.0)?;
        let mut first_failure = None;
        for item in wanted.iter().filter(|item| !is_cached(item)) {
            match supplier.supply(item.name, item.source, |bytes, origin| {
                self.store(item, &partial.0, bytes, origin)
            }) {
                Ok(()) => tracing::info!("fetched {}", item.name),
                // The downloads after it would each wait for the same dead network.
                Err(error @ Error::Download { .. }) => return Err(error),
                Err(Error::NotInFolder { .. }) if !item.required => {}
                Err(error) => first_failure = first_failure.or(Some(error)),
            }
        }
        first_failure.map_or(Ok(()), Err)
    }

    /// One fetch at a time, across threads and processes. The kernel lets go when the holder dies.
    fn lock(&self) -> Result<File> {
        fs::create_dir_all(&self.dir).map_err(Error::io("create the model cache", &self.dir))?;
        let folder = File::open(&self.dir).map_err(Error::io("open the model cache", &self.dir))?;
        folder.lock().map_err(Error::io("lock the model cache", &self.dir))?;
        Ok(folder)
    }

    fn store(
        &self,
        item: &Wanted,
        partial: &Path,
        bytes: &mut dyn Read,
        origin: &Path,
    ) -> Result<()> {
        let (staged, path) = (partial.join("staged"), path_in(&self.dir, item.source));
        let mut copy = || {
            let mut file = File::create(&staged)?;
            std::io::copy(&mut bytes.take(LARGEST_FILE_BYTES), &mut file)?;
            file.sync_all()?;
            File::open(&staged).and_then(Sha256::of)
        };
        if Some(&copy().map_err(Error::io("fill the model cache from", origin))?)
            != item.source.sha256()
        {
            return Err(Error::WrongFile {
                name: item.name.to_owned(),
                origin: origin.display().to_string(),
            });
        }
        // A rename leaves a library that another process has loaded untouched; overwriting it would crash that process.
        fs::rename(&staged, &path).map_err(Error::io("write", &path))
    }
}

/// The digest is in the name, so that programs that pin different versions can share the folder.
fn path_in(dir: &Path, source: &Source) -> PathBuf {
    match (source, source.sha256()) {
        (Source::File { path, .. }, _) => path.clone(),
        (_, sha256) => {
            dir.join(format!("{}-{}", sha256.map_or("", Sha256::short), source.file_name()))
        }
    }
}

/// `/usr/lib/attune` for `/usr/bin/attune`, and likewise wherever a package is unpacked.
fn packaged_dir() -> Option<PathBuf> {
    Some(std::env::current_exe().ok()?.parent()?.parent()?.join("lib/attune"))
}

/// An ONNX file cannot be larger.
const LARGEST_FILE_BYTES: u64 = 2 << 30;

struct Wanted<'a> {
    name: &'a str,
    source: &'a Source,
    required: bool,
}

/// The folder of unfinished downloads. What a killed fetch leaves there, the next one clears.
struct Partial(PathBuf);

impl Partial {
    fn create(path: PathBuf) -> Result<Self> {
        drop(Self(path.clone()));
        fs::create_dir(&path).map_err(Error::io("write to the model cache at", &path))?;
        Ok(Self(path))
    }
}

impl Drop for Partial {
    fn drop(&mut self) {
        // It may not exist, and any other failure shows when the next fetch creates it.
        let _ = fs::remove_dir_all(&self.0);
    }
}
