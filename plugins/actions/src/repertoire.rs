//! All that has been taught. Movements go to a [`Learner`]; held poses are matched by their angles.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use attune_sdk::protocol::Action;
use serde::{Deserialize, Serialize};

use crate::learner::{Demonstration, Learner, Lesson};
use crate::likeness::{Likeness, Outline};
use crate::skeleton::Sequence;
use crate::spotter::Highlights;

const MAX_LABEL_CHARS: usize = 64;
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
    likenesses: BTreeMap<String, Likeness>,
    pub learner: Box<dyn Learner>,
}

pub fn check_label(label: &str) -> Result<()> {
    let is_plain = !label.trim().is_empty() && !label.contains(char::is_control);
    ensure!(
        is_plain && label.chars().count() <= MAX_LABEL_CHARS,
        "a label is 1 to {MAX_LABEL_CHARS} characters on one line"
    );
    Ok(())
}

impl Repertoire {
    /// The learner already knows the movements among `actions`.
    pub fn new(learner: Box<dyn Learner>, actions: Actions) -> Self {
        let likenesses = actions.iter().map(|(label, it)| (label.clone(), it.likeness())).collect();
        Self { actions, likenesses, learner }
    }

    pub fn actions(&self) -> &Actions {
        &self.actions
    }

    pub fn has_movements(&self) -> bool {
        self.actions.values().any(|action| !action.held)
    }

    pub fn check_room(&self, label: &str, held: bool, count: usize) -> Result<()> {
        check_label(label)?;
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

    /// Adds all or nothing, and gives warnings. A demonstration that is known already is passed over.
    pub fn add(&mut self, mut new: Actions) -> Result<Vec<String>> {
        let count = |all: &Actions| all.values().map(|it| it.demonstrations.len()).sum::<usize>();
        for (label, action) in &mut new {
            let known = self.actions.get(label).map_or(&[][..], |it| &it.demonstrations);
            action.demonstrations.retain(|it| !known.contains(it));
            self.check_room(label, action.held, action.demonstrations.len())?;
            action.demonstrations.iter().try_for_each(Demonstration::check)?;
        }
        new.retain(|_, action| !action.demonstrations.is_empty());
        ensure!(
            count(&self.actions) + count(&new) <= MAX_IN_ALL,
            "there is room for {MAX_IN_ALL} demonstrations in all: forget an action first"
        );
        let warnings = new.iter().filter_map(|(label, it)| self.warn_if_alike(label, it)).collect();
        let lesson = movements(&new);
        if !lesson.is_empty() {
            self.learner.teach(&lesson)?;
        }
        for (label, Taught { held, demonstrations }) in new {
            let empty = Taught { held, demonstrations: Vec::new() };
            let action = self.actions.entry(label.clone()).or_insert(empty);
            action.demonstrations.extend(demonstrations);
            self.likenesses.insert(label, action.likeness());
        }
        Ok(warnings)
    }

    fn warn_if_alike(&self, label: &str, new: &Taught) -> Option<String> {
        let outlines = new.outlines();
        let rivals = self.of_kind(new.held).filter(|(known, _)| *known != label);
        let passing =
            |it: &Likeness| outlines.iter().filter(|new| it.strangeness(new) <= 1.).count();
        let (count, rival) = rivals.map(|(rival, likeness)| (passing(likeness), rival)).max()?;
        let all = outlines.len();
        (count * 2 > all).then(|| {
            format!("`{label}` is much like `{rival}`: {count} of {all} demonstrations would pass for it")
        })
    }

    pub fn forget(&mut self, label: &str) -> Result<()> {
        self.actions.remove(label).with_context(|| format!("no action is called `{label}`"))?;
        self.likenesses.remove(label);
        self.learner.forget(label);
        Ok(())
    }

    pub fn movement(&self, performance: &Demonstration) -> Option<Action> {
        let outline = self.has_movements().then(|| Outline::of(&performance.skeleton))?;
        let best = self.learner.classify(performance).into_iter().next()?;
        (self.likenesses.get(&best.label)?.strangeness(&outline) <= 1.).then_some(best)
    }

    pub fn pose(&self, pose: &Sequence) -> Option<Action> {
        let outline = Outline::of(pose);
        let poses = self.of_kind(true).map(|(label, it)| (it.strangeness(&outline), label));
        let (strangeness, label) = poses.min_by(|one, other| one.0.total_cmp(&other.0))?;
        (strangeness <= 1.).then(|| Action { label: label.clone(), score: 1. - strangeness / 2. })
    }

    pub fn clip(&self, clip: Demonstration) -> Option<Action> {
        let Highlights { movement, pose } = Highlights::of(&clip.skeleton);
        let pose = pose.and_then(|pose| self.pose(&pose));
        pose.or_else(|| self.movement(&Demonstration { skeleton: movement?, ..clip }))
    }

    fn of_kind(&self, held: bool) -> impl Iterator<Item = (&String, &Likeness)> {
        self.likenesses.iter().filter(move |(label, _)| self.actions[*label].held == held)
    }
}

pub fn movements(actions: &Actions) -> Lesson {
    let movements = actions.iter().filter(|(_, action)| !action.held);
    movements.map(|(label, action)| (label.clone(), action.demonstrations.clone())).collect()
}

impl Taught {
    fn outlines(&self) -> Vec<Outline> {
        self.demonstrations.iter().map(|it| Outline::of(&it.skeleton)).collect()
    }

    fn likeness(&self) -> Likeness {
        Likeness::new(self.outlines(), self.held)
    }
}
