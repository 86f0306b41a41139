//! Shared by the tests, which use the user's own model cache and fill it on their first run.

use attune_models::{Cache, EngineOptions, Library};

pub fn library() -> anyhow::Result<Library> {
    Ok(Library::open(Cache::new(Cache::default_dir()), EngineOptions::default())?)
}
