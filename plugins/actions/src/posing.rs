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
        if self.rest.is_some_and(|rest| !rest.is_at_ease() && is_near(&rest)) {
            return;
        }
        match self.holds.iter_mut().find(|(it, _)| is_near(it) || is_near(&it.mirrored())) {
            Some((_, group)) => group.push(shown),
            None => self.holds.push((figure, vec![shown])),
        }
    }

    /// The pose that was held most often, or else first.
    pub fn meant(&self) -> &[Demonstration] {
        self.most_held().map_or(&[], |(_, group)| group)
    }

    pub fn warning(&self) -> Option<String> {
        let ((pose, _), rest) = self.most_held().zip(self.rest)?;
        let doubt = "how you were as the countdown ended was taken for rest, and not for the pose";
        (pose.effort() < rest.effort()).then(|| doubt.into())
    }

    fn most_held(&self) -> Option<&(Figure, Vec<Demonstration>)> {
        self.holds.iter().rev().max_by_key(|(_, group)| group.len())
    }
}
