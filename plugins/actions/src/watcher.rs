//! Turns one person's poses into one announcement for each performance.

use attune_sdk::protocol::Action;
use serde::Serialize;

use crate::gestures::{self, POINT, WAVE, WAVE_S};
use crate::learner::Demonstration;
use crate::repertoire::Repertoire;
use crate::skeleton::{Pose, Sequence, WRISTS};
use crate::spotter::{Spotted, Spotter};

/// How long a person's `action` outlasts the performance.
const LINGER_S: f32 = 1.;

#[derive(Default)]
pub struct Watcher {
    spotter: Spotter,
    shown: Option<Shown>,
    /// Whether the movement in progress has had its announcement.
    is_named: bool,
    has_waved: bool,
}

struct Shown {
    action: Action,
    is_held: bool,
    until_s: f32,
}

/// What is attached to a person.
#[derive(Serialize)]
pub struct Doing<'a> {
    action: &'a Action,
    /// A unit vector in the picture, with y down.
    pointing: Option<[f32; 2]>,
}

impl Watcher {
    /// Gives an action at the moment when it is recognised.
    pub fn follow(
        &mut self,
        pose: Pose,
        looks: Option<&[f32]>,
        known: &Repertoire,
        with_gestures: bool,
    ) -> Option<Action> {
        let spotted = self.spotter.follow(pose);
        let waves =
            with_gestures && gestures::waves(&self.spotter.figures_since(pose.time_s - WAVE_S));
        self.has_waved |= waves;
        let gesture = |label: &str| {
            let score = WRISTS.map(|wrist| pose.joints[wrist][2]).into_iter().fold(0., f32::max);
            Action { label: label.into(), score }
        };
        let movement = |movement: &Sequence| {
            let wave = || self.has_waved.then(|| gesture(WAVE));
            (!self.is_named).then(|| {
                known.movement(&Demonstration::new(movement.clone(), looks)).or_else(wave)
            })?
        };
        let held_gesture =
            || gestures::held(&self.spotter.figure()?).filter(|_| with_gestures && !self.has_waved);

        let (action, is_held) = match &spotted {
            Some(Spotted::Movement(it) | Spotted::Ongoing(it)) => (movement(it), false),
            Some(Spotted::Hold { pose, approach }) => {
                let taught = known.pose(pose).or_else(|| movement(approach.as_ref()?));
                let untaught = || held_gesture().filter(|_| !known.is_a_pause(pose)).map(gesture);
                (taught.or_else(untaught), true)
            }
            // What looks like a wave may turn out to be a movement that was taught.
            None => {
                ((waves && !self.is_named && !known.has_movements()).then(|| gesture(WAVE)), false)
            }
        };
        self.is_named |= action.is_some();
        if self.spotter.is_resting() && !waves {
            (self.is_named, self.has_waved) = (false, false);
        }
        self.show(action.clone(), is_held, pose.time_s);
        action
    }

    fn show(&mut self, action: Option<Action>, is_held: bool, now_s: f32) {
        let until_s = now_s + LINGER_S;
        self.shown = action.map(|action| Shown { action, is_held, until_s }).or(self.shown.take());
        if let Some(shown) = self.shown.as_mut().filter(|shown| !shown.is_held && self.is_named) {
            shown.until_s = until_s;
        }
        let is_holding = self.spotter.is_holding();
        self.shown.take_if(|shown| if shown.is_held { !is_holding } else { shown.until_s < now_s });
    }

    pub fn is_idle(&self) -> bool {
        self.shown.is_none() && self.spotter.is_resting() && !self.spotter.is_holding()
    }

    pub fn doing(&self) -> Option<Doing<'_>> {
        let action = &self.shown.as_ref()?.action;
        let figure = self.spotter.figure().filter(|_| POINT.contains(&action.label.as_str()));
        Some(Doing {
            action,
            pointing: figure.as_ref().and_then(gestures::pointing).map(Into::into),
        })
    }
}
