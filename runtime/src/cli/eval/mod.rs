//! `attune eval`: measures a model or a learner on labelled data.

mod actions;
mod canvas;
mod emotion;
mod identity;
mod imitation;

use anyhow::Result;
use clap::Subcommand;

use super::Folders;

#[derive(Subcommand)]
pub enum Eval {
    /// Score emotion on pictures that are labelled by their folders or their names
    Emotion(emotion::Emotion),
    /// Teach actions a few at a time, and measure accuracy and forgetting
    Actions(actions::Actions),
    /// Verify pairs, and name enrolled people among strangers
    Identity(identity::Identity),
    /// Play the imitation game with a simulated partner, and score the learner
    Imitation(imitation::Imitation),
}

impl Eval {
    pub fn run(self, folders: &Folders) -> Result<()> {
        match self {
            Self::Emotion(emotion) => emotion.run(folders),
            Self::Actions(actions) => actions.run(folders),
            Self::Identity(identity) => identity.run(folders),
            Self::Imitation(imitation) => imitation.run(),
        }
    }
}
