//! `attune models`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use attune_models::{Cache, Entry};
use clap::Subcommand;

use super::output::{print_json, print_table};

#[derive(Subcommand)]
pub enum Models {
    /// Show every model, and whether it is in the cache
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Fill the cache, and mend what is corrupt in it
    Fetch {
        /// What to fetch [default: all that the default pipeline needs]
        names: Vec<String>,
        /// Take the files from this folder, and use no network
        #[arg(long, value_name = "DIR")]
        from: Option<PathBuf>,
    },
    /// Print where a model or a sample is kept, fetching it if it is missing
    Path { name: String },
}

impl Models {
    pub fn run(self, cache: &Cache) -> Result<()> {
        match self {
            Self::List { json: true } => print_json(&cache.list()),
            Self::List { json: false } => {
                let row = |it: Entry| [it.name, it.state.to_string(), it.licence, it.task];
                print_table(["name", "state", "licence", "task"], cache.list().into_iter().map(row))
            }
            Self::Fetch { names, from } => {
                let names: Vec<_> = names.iter().map(String::as_str).collect();
                Ok(cache.fetch(&names, from.as_deref())?)
            }
            Self::Path { name } => {
                Ok(writeln!(std::io::stdout(), "{}", cache.file(&name)?.display())?)
            }
        }
    }
}
