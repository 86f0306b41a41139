//! A live lesson: a countdown, then one person's demonstrations as they are spotted.

use anyhow::{Result, ensure};
use attune_sdk::protocol::People;
use serde::{Deserialize, Serialize};

use crate::commands::Learned;
use crate::label;
use crate::learner::Demonstration;
use crate::looks::Looks;
use crate::posing::Posing;
use crate::repertoire::{Actions, Repertoire, Taught};
use crate::skeleton::Pose;
use crate::spotter::{Spotted, Spotter};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    #[serde(deserialize_with = "label::deserialize")]
    pub label: String,
    /// An id from `people`. By default, whoever is largest in the picture after the countdown.
    pub person: Option<String>,
    pub held: bool,
    pub count: usize,
    pub countdown_s: f32,
    /// How long to wait for each demonstration.
    pub patience_s: f32,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            label: String::new(),
            person: None,
            held: false,
            count: 3,
            countdown_s: 3.,
            patience_s: 15.,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Stage {
    #[default]
    Idle,
    Countdown {
        label: String,
        seconds: u32,
    },
    Watching {
        label: String,
        person: Option<String>,
        seen: usize,
        count: usize,
    },
    Learned {
        label: String,
        demonstrations: usize,
        warnings: Vec<String>,
    },
    Failed {
        label: String,
        reason: String,
    },
}

pub struct Classroom {
    plan: Plan,
    starts_ns: i64,
    gives_up_ns: i64,
    spotter: Spotter,
    saw_body: bool,
    movements: Vec<Demonstration>,
    posing: Posing,
}

fn later(now_ns: i64, seconds: f32) -> i64 {
    now_ns + (seconds * 1e9) as i64
}

impl Classroom {
    pub fn open(plan: Plan, known: &Repertoire, now_ns: i64) -> Result<Self> {
        ensure!(plan.count > 0, "`count` is at least 1");
        known.check_room(&plan.label, plan.held, plan.count)?;
        let is_sane = |seconds| (0.0..=600.).contains(&seconds);
        ensure!(is_sane(plan.countdown_s) && is_sane(plan.patience_s), "times are 0 to 600 s");
        let starts_ns = later(now_ns, plan.countdown_s);
        let gives_up_ns = later(starts_ns, plan.patience_s);
        Ok(Self {
            plan,
            starts_ns,
            gives_up_ns,
            spotter: Spotter::default(),
            saw_body: false,
            movements: Vec::new(),
            posing: Posing::default(),
        })
    }

    pub fn watch(&mut self, seen: &People, looks: &Looks, now_ns: i64) {
        if now_ns < self.starts_ns || self.is_complete() {
            return;
        }
        let mut bodies = seen.people.iter().filter_map(|it| Some((&it.id, it.body.as_ref()?)));
        let pupil = match &self.plan.person {
            Some(person) => bodies.find(|(id, _)| *id == person),
            None => bodies.max_by(|one, other| area(one.1.bounds).total_cmp(&area(other.1.bounds))),
        };
        let Some((id, body)) = pupil else { return };
        (self.plan.person, self.saw_body) = (Some(id.clone()), true);
        let time_s = (seen.captured_ns - self.starts_ns) as f32 / 1e9;
        let spotted = self.spotter.follow(Pose::of(body, seen.frame, time_s));
        let Some(figure) = self.spotter.figure() else { return };
        self.posing.follow(figure, self.spotter.is_resting());
        let before = self.demonstrations().len();
        let shown = |skeleton| Demonstration::new(skeleton, looks.of(body, seen.captured_ns));
        match (spotted, self.plan.held) {
            (Some(Spotted::Movement(movement)), false) => self.movements.push(shown(movement)),
            (Some(Spotted::Hold { pose, .. }), true) => self.posing.hold(figure, shown(pose)),
            _ => {}
        }
        if self.demonstrations().len() > before {
            self.gives_up_ns = later(now_ns, self.plan.patience_s);
        }
    }

    fn demonstrations(&self) -> &[Demonstration] {
        if self.plan.held { self.posing.meant() } else { &self.movements }
    }

    fn is_complete(&self) -> bool {
        self.demonstrations().len() >= self.plan.count
    }

    pub fn is_over(&self, now_ns: i64) -> bool {
        self.is_complete() || now_ns >= self.gives_up_ns
    }

    pub fn stage(&self, now_ns: i64) -> Stage {
        let Plan { label, person, count, .. } = self.plan.clone();
        match ((self.starts_ns - now_ns) as f32 / 1e9).ceil() as u32 {
            0 => Stage::Watching { label, person, seen: self.demonstrations().len(), count },
            seconds => Stage::Countdown { label, seconds },
        }
    }

    /// Teaches whatever was shown.
    pub fn close(self, known: &mut Repertoire) -> Stage {
        let demonstrations = self.demonstrations().to_vec();
        let (Plan { label, held, count, .. }, seen) = (self.plan, demonstrations.len());
        let teach = || {
            ensure!(self.saw_body, "the demonstration shows nobody");
            ensure!(
                seen > 0,
                if held {
                    "no pose was held after a rest"
                } else {
                    "no movement came back to rest"
                }
            );
            let taught = Taught { held, demonstrations };
            let mut learned = known.add(Actions::from([(label.clone(), taught)]))?;
            learned.warnings.extend(
                (seen < count).then(|| format!("only {seen} of {count} demonstrations came")),
            );
            Ok(learned)
        };
        match teach() {
            Ok(Learned { demonstrations, warnings }) => {
                Stage::Learned { label, demonstrations, warnings }
            }
            Err(error) => Stage::Failed { label, reason: format!("{error:#}") },
        }
    }
}

pub fn area([left, top, right, bottom]: [f32; 4]) -> f32 {
    (right - left) * (bottom - top)
}
