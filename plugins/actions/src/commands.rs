//! The arguments and results of the plugin's commands.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::label;
use crate::learner::Demonstration;
use crate::repertoire::{Actions, Repertoire, Taught};
use crate::spotter::Highlights;

/// Of `teach`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Teach {
    #[serde(deserialize_with = "label::deserialize")]
    pub label: String,
    /// By default a movement, unless it is known as a pose or no clip shows a movement.
    pub held: Option<bool>,
    pub clips: Vec<Clip>,
}

/// One person's skeleton through a whole clip. It is empty if the clip shows nobody.
#[derive(Clone, Serialize, Deserialize)]
pub struct Clip {
    /// For warnings. It is not stored.
    pub name: String,
    #[serde(flatten)]
    pub shown: Demonstration,
}

/// The result of `teach` and `import`.
#[derive(Serialize, Deserialize)]
pub struct Learned {
    pub demonstrations: usize,
    pub warnings: Vec<String>,
}

/// Of `forget`.
#[derive(Serialize, Deserialize)]
pub struct Forget {
    pub label: String,
}

/// The result of `list`.
#[derive(Serialize, Deserialize)]
pub struct Listing {
    pub actions: Vec<Entry>,
    /// From 0 to 1 while a lesson is being trained on.
    pub training: Option<f32>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub label: String,
    pub held: bool,
    pub demonstrations: usize,
}

/// The result of `export`, and the argument of `import`.
#[derive(Serialize, Deserialize)]
pub struct Exported {
    pub format: u32,
    pub actions: Actions,
}

impl Exported {
    pub const FORMAT: u32 = 1;

    /// For a caller that sends it in parts, of which each is added alone.
    pub fn check(&self) -> Result<()> {
        self.check_format()?;
        self.actions.iter().try_for_each(|(label, action)| action.check(label))
    }

    fn check_format(&self) -> Result<()> {
        ensure!(
            self.format == Self::FORMAT,
            "it is in format {}, not {}",
            self.format,
            Self::FORMAT
        );
        Ok(())
    }

    pub fn add_to(self, known: &mut Repertoire) -> Result<Learned> {
        self.check_format()?;
        known.add(self.actions)
    }
}

impl Teach {
    /// A clip that shows nothing is passed over with a warning, as long as another shows something.
    pub fn add_to(self, known: &mut Repertoire) -> Result<Learned> {
        let Self { label, held, clips } = self;
        ensure!(!clips.is_empty(), "there are no clips");
        clips.iter().try_for_each(|clip| clip.shown.check_numbers())?;
        let highlights: Vec<_> =
            clips.iter().map(|it| Highlights::of(&it.shown.skeleton)).collect();
        let only_poses = highlights.iter().all(|it| it.movement.is_none())
            && highlights.iter().any(|it| it.pose.is_some());
        let held = held.or(known.actions().get(&label).map(|it| it.held)).unwrap_or(only_poses);

        let (mut demonstrations, mut warnings) = (Vec::new(), Vec::new());
        for (Clip { name, shown }, Highlights { movement, pose }) in
            clips.into_iter().zip(highlights)
        {
            match if held { pose } else { movement } {
                Some(skeleton) => demonstrations.push(Demonstration { skeleton, ..shown }),
                None if !shown.skeleton.shows_somebody() => {
                    warnings.push(format!("{name} shows nobody"))
                }
                None if held => warnings.push(format!("{name} shows no held pose")),
                None => warnings.push(format!("{name} shows no movement")),
            }
        }
        ensure!(!demonstrations.is_empty(), "nothing was learned: {}", warnings.join("; "));
        let mut learned = known.add(Actions::from([(label, Taught { held, demonstrations })]))?;
        learned.warnings.splice(..0, warnings);
        Ok(learned)
    }
}
