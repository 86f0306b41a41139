//! A simulated partner, who watches the robot and answers with real pictures. Only pixels come out.

mod album;
mod camera;
mod room;
pub mod sensor;

use std::ops::Range;
use std::path::PathBuf;

use fastrand::Rng;
use opencv::core::Mat;
use serde::{Deserialize, Serialize};

pub use self::album::{Person, Take, people_in};
use self::camera::between;
pub use self::camera::{Camera, Placement};
pub use self::room::empty_room;
use crate::error::check_range;
use crate::{Result, Settings};

/// How long the head takes to settle after an answer.
const SETTLING_S: f64 = 0.3;
/// It is away once in each stretch of this length.
const ABSENCE_CYCLE_S: f64 = 60.0;
/// While it is away, the mean time between changes of the empty scene, or of its own expression.
const WHIM_S: f64 = 3.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Habits {
    /// The folder of pictures or videos.
    pub pictures: PathBuf,
    pub expressions: Vec<String>,
    /// The node whose expressions it watches.
    pub robot: String,
    /// How long each person stays before the next one comes.
    pub visit_s: f64,
    /// The shortest and the longest time to begin an answer.
    pub delay_s: [f64; 2],
    /// The share of answers that are some other expression.
    pub mistakes: f64,
    /// If not, it keeps the robot's rhythm with expressions of its own.
    pub imitates: bool,
    /// The share of the time for which it is away.
    pub absence: f64,
    /// While away from the game it stays in view, with expressions and times of its own.
    pub lingers: bool,
    /// The sensor's, in grey levels.
    pub noise: f64,
    pub seed: u64,
}

impl Default for Habits {
    fn default() -> Self {
        Self {
            pictures: PathBuf::new(),
            expressions: Settings::default().expressions,
            robot: "imitation".into(),
            visit_s: 120.0,
            delay_s: [0.3, 0.8],
            mistakes: 0.05,
            imitates: true,
            absence: 0.25,
            lingers: false,
            noise: 3.0,
            seed: 0,
        }
    }
}

impl Habits {
    fn check(&self) -> Result<()> {
        check_range("visit_s", self.visit_s, 1.0..=86_400.0)?;
        check_range("delay_s", self.delay_s[0], 0.0..=10.0)?;
        check_range("delay_s", self.delay_s[1], self.delay_s[0]..=10.0)?;
        check_range("mistakes", self.mistakes, 0.0..=1.0)?;
        check_range("absence", self.absence, 0.0..=1.0)?;
        check_range("noise", self.noise, 0.0..=100.0)
    }
}

/// Its times count from the start of the game.
pub struct Partner {
    habits: Habits,
    people: Vec<Person>,
    camera: Camera,
    random: Rng,
    watched: Option<String>,
    /// When it will answer what it last watched.
    answer_s: Option<f64>,
    pose: Pose,
    cycle_ends_s: f64,
    away_s: Range<f64>,
    room: Mat,
    whim_s: f64,
}

#[derive(Default)]
struct Pose {
    person: usize,
    expression: Option<String>,
    take: usize,
    since_s: f64,
    from: Placement,
    to: Placement,
}

impl Partner {
    pub fn new(habits: Habits) -> Result<Self> {
        habits.check()?;
        // Not the seed itself, which the robot may be shuffling its expressions with.
        let mut random = Rng::with_seed(habits.seed).fork();
        Ok(Self {
            people: people_in(&habits.pictures, &habits.expressions)?,
            camera: Camera::new(habits.noise, random.fork())?,
            room: empty_room(&mut random)?,
            whim_s: 0.0,
            habits,
            random,
            watched: None,
            answer_s: None,
            pose: Pose::default(),
            cycle_ends_s: 0.0,
            away_s: 0.0..0.0,
        })
    }

    pub fn people(&self) -> &[Person] {
        &self.people
    }

    /// The robot shows this.
    pub fn watch(&mut self, now_s: f64, shown: Option<&str>) {
        if self.watched.as_deref() != shown {
            let [soonest_s, latest_s] = self.habits.delay_s;
            self.watched = shown.map(String::from);
            self.answer_s = shown.map(|_| now_s + between(&mut self.random, soonest_s, latest_s));
        }
    }

    pub fn frame(&mut self, now_s: f64) -> Result<Mat> {
        let person = (now_s / self.habits.visit_s) as usize % self.people.len();
        if person != self.pose.person {
            self.pose = Pose { person, ..Pose::default() };
        }
        let is_away = self.is_away(now_s);
        if self.answer_s.take_if(|answer_s| *answer_s <= now_s).is_some() && !is_away {
            self.answer(now_s, self.habits.imitates);
        }
        if is_away && now_s >= self.whim_s {
            self.whim_s = now_s - WHIM_S * (1.0 - self.random.f64()).ln();
            self.room = empty_room(&mut self.random)?;
            self.answer(now_s, false);
        }
        let Pose { expression, take, since_s, from, to, .. } = &self.pose;
        let takes = &self.people[person].takes;
        let takes = expression.as_ref().and_then(|it| takes.get(it)).or(takes.values().next());
        match takes.filter(|_| !is_away || self.habits.lingers) {
            Some(takes) => {
                let placement = from.towards(*to, ((now_s - since_s + 0.1) / SETTLING_S).min(1.0));
                self.camera.film(takes[take % takes.len()].at(now_s), placement.swaying(now_s))
            }
            None => self.camera.film(&self.room, Placement::default()),
        }
    }

    /// With no picture of what the robot shows, it sits that turn out.
    fn answer(&mut self, now_s: f64, imitates: bool) {
        let known = self.people[self.pose.person].takes.keys();
        let is_asked = |expression: &&String| Some(*expression) == self.watched.as_ref();
        let choices: Vec<_> = if !imitates {
            known.collect()
        } else if self.random.f64() < self.habits.mistakes {
            known.filter(|expression| !is_asked(expression)).collect()
        } else {
            known.filter(is_asked).collect()
        };
        if let Some(expression) = self.random.choice(choices) {
            self.pose = Pose {
                person: self.pose.person,
                expression: Some(expression.clone()),
                take: self.random.u32(..) as usize,
                since_s: now_s,
                from: self.pose.to,
                to: Placement::random(&mut self.random),
            };
        }
    }

    /// Each cycle has one spell of absence, at a random place in it.
    fn is_away(&mut self, now_s: f64) -> bool {
        if now_s >= self.cycle_ends_s {
            let away_s = self.habits.absence * ABSENCE_CYCLE_S;
            let leaves_s = now_s + between(&mut self.random, 0.0, ABSENCE_CYCLE_S - away_s);
            self.cycle_ends_s = now_s + ABSENCE_CYCLE_S;
            self.away_s = leaves_s..leaves_s + away_s;
        }
        self.away_s.contains(&now_s)
    }
}
