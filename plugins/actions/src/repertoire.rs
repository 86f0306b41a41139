//! All that has been taught. Movements go to a [`Learner`]; held poses are matched by their angles.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use attune_sdk::protocol::Action;
use serde::{Deserialize, Serialize};

use crate::commands::Learned;
use crate::label;
use crate::learner::{Demonstration, Learner, Lesson};
use crate::likeness::{Likeness, Outline};
use crate::skeleton::Sequence;
use crate::spotter::{Highlights, holds_in};

const MAX_OF_ONE: usize = 100;
const MAX_IN_ALL: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Taught {
    /// A pose rather than a movement.
    pub held: bool,
    pub demonstrations: Vec<Demonstration>,
}

pub type Actions = BTreeMap<String, Taught>;

pub struct Repertoire {
    actions: Actions,
    likenesses: BTreeMap<String, Likenesses>,
    pub learner: Box<dyn Learner>,
}

/// How an action looks in motion, and when it is still: as a pose, or where a movement pauses.
struct Likenesses {
    moving: Likeness,
    still: Likeness,
}

impl Repertoire {
    /// The learner already knows the movements among `actions`.
    pub fn new(learner: Box<dyn Learner>, actions: Actions) -> Self {
        let likenesses =
            actions.iter().map(|(label, it)| (label.clone(), it.likenesses())).collect();
        Self { actions, likenesses, learner }
    }

    pub fn actions(&self) -> &Actions {
        &self.actions
    }

    pub fn has_movements(&self) -> bool {
        self.actions.values().any(|action| !action.held)
    }

    pub fn check_room(&self, label: &str, held: bool, count: usize) -> Result<()> {
        label::check(label)?;
        let known = self.actions.get(label);
        let kind = if held { "movement" } else { "pose" };
        ensure!(known.is_none_or(|it| it.held == held), "`{label}` is a {kind}: forget it first");
        let count = count.saturating_add(known.map_or(0, |it| it.demonstrations.len()));
        ensure!(
            (1..=MAX_OF_ONE).contains(&count),
            "an action has 1 to {MAX_OF_ONE} demonstrations"
        );
        Ok(())
    }

    /// Adds all or nothing. A demonstration that is known already is passed over.
    pub fn add(&mut self, mut new: Actions) -> Result<Learned> {
        let count = |all: &Actions| all.values().map(|it| it.demonstrations.len()).sum::<usize>();
        let offered = count(&new);
        ensure!(offered <= MAX_IN_ALL, "there is room for {MAX_IN_ALL} demonstrations in all");
        for (label, action) in &mut new {
            action.check(label)?;
            let known = self.actions.get(label).map_or(&[][..], |it| &it.demonstrations);
            for shown in std::mem::take(&mut action.demonstrations) {
                if !known.contains(&shown) && !action.demonstrations.contains(&shown) {
                    action.demonstrations.push(shown);
                }
            }
            self.check_room(label, action.held, action.demonstrations.len())?;
        }
        new.retain(|_, action| !action.demonstrations.is_empty());
        let added = count(&new);
        ensure!(
            count(&self.actions) + added <= MAX_IN_ALL,
            "there is room for {MAX_IN_ALL} demonstrations in all: forget an action first"
        );
        let alike = new.iter().filter_map(|(label, it)| self.warn_if_alike(label, it));
        let repeats = (added < offered)
            .then(|| format!("{} of {offered} demonstrations were known already", offered - added));
        let warnings = alike.chain(repeats).collect();
        let lesson = movements(&new);
        if !lesson.is_empty() {
            self.learner.teach(&lesson)?;
        }
        for (label, Taught { held, demonstrations }) in new {
            let empty = Taught { held, demonstrations: Vec::new() };
            let action = self.actions.entry(label.clone()).or_insert(empty);
            action.demonstrations.extend(demonstrations);
            self.likenesses.insert(label, action.likenesses());
        }
        Ok(Learned { demonstrations: added, warnings })
    }

    fn warn_if_alike(&self, label: &str, new: &Taught) -> Option<String> {
        let (Likenesses { moving, still }, all) = (new.likenesses(), new.demonstrations.len());
        let rivals = self.likenesses.iter().filter(|(known, _)| *known != label);
        let passing = rivals.map(|(rival, it)| match (new.held, self.actions[rival].held) {
            (false, false) => (it.moving.passes(&moving.outlines), rival),
            _ => (it.still.passes(&still.outlines), rival),
        });
        let (count, rival) = passing.max().filter(|(count, _)| count * 2 > all)?;
        Some(match (new.held, self.actions[rival].held) {
            (true, false) => format!("`{rival}` pauses in `{label}`, and will be taken for it"),
            (false, true) => format!("`{label}` pauses in `{rival}`, and will be taken for it"),
            _ => format!(
                "`{label}` is much like `{rival}`: {count} of {all} demonstrations would pass for it"
            ),
        })
    }

    pub fn forget(&mut self, label: &str) -> Result<()> {
        // An imported label is kept as it came.
        let tidied = label::tidy(label);
        let label = if self.actions.contains_key(label) { label } else { &tidied };
        self.actions.remove(label).with_context(|| format!("no action is called `{label}`"))?;
        self.likenesses.remove(label);
        self.learner.forget(label);
        Ok(())
    }

    pub fn movement(&self, performance: &Demonstration) -> Option<Action> {
        let outline = self.has_movements().then(|| Outline::of(&performance.skeleton))?;
        let best = self.learner.classify(performance).into_iter().next()?;
        (self.likenesses.get(&best.label)?.moving.strangeness(&outline) <= 1.).then_some(best)
    }

    pub fn pose(&self, pose: &Sequence) -> Option<Action> {
        let outline = Outline::of(pose);
        let poses = self.of_kind(true).map(|(label, it)| (it.still.strangeness(&outline), label));
        let (strangeness, label) = poses.min_by(|one, other| one.0.total_cmp(&other.0))?;
        (strangeness <= 1.).then(|| Action { label: label.clone(), score: 1. - strangeness / 2. })
    }

    /// Whether a taught movement stops for a while in this pose.
    pub fn is_a_pause(&self, pose: &Sequence) -> bool {
        let outline = Outline::of(pose);
        self.of_kind(false).any(|(_, it)| it.still.strangeness(&outline) <= 1.)
    }

    pub fn clip(&self, clip: Demonstration) -> Option<Action> {
        let Highlights { movement, pose } = Highlights::of(&clip.skeleton);
        let pose = pose.and_then(|pose| self.pose(&pose));
        pose.or_else(|| self.movement(&Demonstration { skeleton: movement?, ..clip }))
    }

    fn of_kind(&self, held: bool) -> impl Iterator<Item = (&String, &Likenesses)> {
        self.likenesses.iter().filter(move |(label, _)| self.actions[*label].held == held)
    }
}

pub fn movements(actions: &Actions) -> Lesson {
    let movements = actions.iter().filter(|(_, action)| !action.held);
    movements.map(|(label, action)| (label.clone(), action.demonstrations.clone())).collect()
}

impl Taught {
    pub fn check(&self, label: &str) -> Result<()> {
        label::check(label)?;
        let checked = self.demonstrations.iter().try_for_each(Demonstration::check);
        checked.with_context(|| format!("in `{label}`"))
    }

    fn likenesses(&self) -> Likenesses {
        let shown = self.demonstrations.iter().map(|it| &it.skeleton);
        let (outlines, pauses) = (shown.clone().map(Outline::of), shown.flat_map(holds_in));
        let (moving, still) = match self.held {
            true => (Vec::new(), outlines.collect()),
            false => (outlines.collect(), pauses.map(|pose| Outline::of(&pose)).collect()),
        };
        Likenesses { moving: Likeness::new(moving, false), still: Likeness::new(still, true) }
    }
}
