//! ONNX Runtime and the models, for the nodes that turn out to need them.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use attune_models::{Cache, EngineOptions, Entry, Library, State};

use crate::node::Blueprint;

#[derive(Clone)]
pub struct Engine {
    cache: Cache,
    options: EngineOptions,
    library: Arc<Mutex<Option<Library>>>,
}

impl Engine {
    pub fn new(cache: Cache, options: EngineOptions) -> Self {
        Self { cache, options, library: Arc::default() }
    }

    /// Fetches what these nodes lack now, since a download would outlast their deadline to start.
    pub fn prepare(self, nodes: &[Blueprint]) -> Result<Self> {
        let models: Vec<_> = nodes.iter().flat_map(|node| &node.models).collect();
        if !models.is_empty() {
            let is_needed =
                |entry: &Entry| entry.state == State::Missing && models.contains(&&entry.name);
            for entry in self.cache.list().into_iter().filter(is_needed) {
                self.cache.file(&entry.name)?;
            }
            self.library()?;
        }
        Ok(self)
    }

    pub fn library(&self) -> Result<Library> {
        let mut opened = self.library.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(library) = &*opened {
            return Ok(library.clone());
        }
        Ok(opened.insert(Library::open(self.cache.clone(), self.options.clone())?).clone())
    }
}
