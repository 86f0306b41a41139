//! Which of the poses that someone holds in a live lesson is the one that they mean.

use crate::figure::Figure;
use crate::learner::Demonstration;

/// In torso lengths.
const SAME_POSE: f32 = 0.5;

#[derive(Default)]
pub struct Posing {
    /// How they were at first. Someone who sits or folds their arms holds that between demonstrations.
    rest: Option<Figure>,
    /// In groups that are alike, with either hand. A stray hold gets a group of its own.
    holds: Vec<(Figure, Vec<Demonstration>)>,
}

impl Posing {
    /// Whoever comes to stand at ease rests like that, even if they began in the pose.
    pub fn follow(&mut self, figure: Figure, is_resting: bool) {
        if self.rest.is_none() || is_resting && figure.is_at_ease() {
            self.rest = Some(figure);
        }
    }

    pub fn hold(&mut self, figure: Figure, shown: Demonstration) {
        let is_near = |other: &Figure| other.distance(&figure) < SAME_POSE;
        if let Some(rest) = self.rest.as_mut().filter(|rest| !rest.is_at_ease()) {
            // They began in the pose, and this is their first rest from it.
            if self.holds.is_empty() && figure.effort() < rest.effort() {
                *rest = figure;
            }
            if is_near(rest) {
                return;
            }
        }
        match self.holds.iter_mut().find(|(it, _)| is_near(it) || is_near(&it.mirrored())) {
            Some((_, group)) => group.push(shown),
            None => self.holds.push((figure, vec![shown])),
        }
    }

    /// The pose that was held most often, or else first.
    pub fn meant(&self) -> &[Demonstration] {
        let groups = self.holds.iter().rev().map(|(_, group)| group.as_slice());
        groups.max_by_key(|group| group.len()).unwrap_or_default()
    }
}
