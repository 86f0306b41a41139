//! `attune eval`: measures a model or a learner on labelled data.

mod identity;

use anyhow::Result;
use clap::Subcommand;

use super::Folders;

#[derive(Subcommand)]
pub enum Eval {
    /// Verify pairs, and name enrolled people among strangers
    Identity(identity::Identity),
}

impl Eval {
    pub fn run(self, folders: &Folders) -> Result<()> {
        match self {
            Self::Identity(identity) => identity.run(folders),
        }
    }
}
