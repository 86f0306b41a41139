//! The game: the robot babbles expressions and learns from a partner's imitation, then mirrors them.

use opencv::core::{self as cv, Mat};
use serde::{Deserialize, Serialize};

use crate::association::Association;
use crate::decision::{Recognition, ShortTermMemory};
use crate::matrix::made;
use crate::memory::{MAX_EXPRESSIONS, Memory};
use crate::rhythm::{Derivation, Gate, Motion, Network, Verdict};
use crate::vision::{Sight, Vision};
use crate::{Error, Result, Settings, Signatures};

/// After a longer gap between frames, nothing is known of the turn in progress.
const LONGEST_GAP_S: f64 = 1.0;
const VIEWS_A_TURN: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Idle,
    Babble,
    Mirror,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rhythm {
    pub motion: f64,
    /// A movement began in this frame.
    pub onset: bool,
    pub expectation: f64,
    pub period_s: Option<f64>,
    /// At the last onset, as a share of the period.
    pub error: Option<f64>,
    /// Whether a partner is taking part. Known only while babbling.
    pub engaged: Option<bool>,
}

/// What came of one frame.
pub struct Outcome {
    /// For the robot's face.
    pub show: Option<String>,
    pub rhythm: Rhythm,
    /// Always while mirroring, and otherwise when asked for.
    pub seen: Option<(Sight, Recognition)>,
}

pub struct Game {
    pub memory: Memory,
    settings: Settings,
    vision: Vision,
    phase: Phase,
    babble: Babble,
    moment: Moment,
}

/// All that depends on frames following one another.
#[derive(Default)]
struct Moment {
    last_frame_s: Option<f64>,
    motion: Motion,
    derivation: Derivation,
    network: Network,
    error: Option<f64>,
    short_term: ShortTermMemory,
    turn: Option<Turn>,
    gate: Gate<Turn>,
}

/// One expression of the babble, and what was seen in answer.
#[derive(Clone)]
struct Turn {
    shown: String,
    since_s: f64,
    views: Vec<Signatures>,
}

impl Turn {
    fn new(shown: String, since_s: f64) -> Self {
        Self { shown, since_s, views: Vec::new() }
    }
}

/// Deals every expression once a round, and none twice running, since only a change is answered.
struct Babble {
    expressions: Vec<String>,
    round: Vec<String>,
    random: fastrand::Rng,
}

impl Babble {
    fn next(&mut self, last: Option<&str>) -> String {
        if self.round.is_empty() {
            self.round.clone_from(&self.expressions);
            self.random.shuffle(&mut self.round);
        }
        let next = self.round.iter().position(|expression| Some(expression.as_str()) != last);
        self.round.remove(next.unwrap_or_default())
    }
}

impl Game {
    pub fn new(settings: Settings) -> Result<Self> {
        settings.check()?;
        let expressions = checked(settings.expressions.clone())?;
        let random = fastrand::Rng::with_seed(settings.seed);
        Ok(Self {
            memory: settings.empty_memory(),
            vision: settings.vision(),
            phase: settings.start,
            babble: Babble { expressions, round: Vec::new(), random },
            moment: Moment::default(),
            settings,
        })
    }

    pub fn vision(&self) -> Vision {
        self.vision
    }

    /// Takes over a memory that was learned with `vision`. The present settings bound it from now on.
    pub fn remember(&mut self, mut vision: Vision, mut memory: Memory) -> Result<()> {
        vision.focus.points = self.vision.focus.points;
        if vision != self.vision {
            return Err(Error::OtherRecipe);
        }
        memory.categories.settings = self.settings.categorisation();
        if let Association::Rehearsal(rehearsal) = &mut memory.association {
            rehearsal.capacity = self.settings.episodes;
        }
        self.memory = memory;
        Ok(())
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn enter(&mut self, phase: Phase) {
        self.phase = phase;
        self.interrupt();
    }

    /// Starts to babble these expressions, or those of the settings. Earlier ones stay learned.
    pub fn babble(&mut self, expressions: Option<Vec<String>>) -> Result<()> {
        let expressions =
            checked(expressions.unwrap_or_else(|| self.settings.expressions.clone()))?;
        self.memory.admit(&expressions)?;
        (self.babble.expressions, self.babble.round) = (expressions, Vec::new());
        self.enter(Phase::Babble);
        Ok(())
    }

    /// The next frame does not follow from the last.
    pub fn interrupt(&mut self) {
        self.moment = Moment::default();
    }

    /// `grey` is [`WIDTH`](crate::vision::WIDTH) by [`HEIGHT`](crate::vision::HEIGHT).
    pub fn frame(&mut self, now_s: f64, grey: &Mat, must_look: bool) -> Result<Outcome> {
        let gap_s = self.moment.last_frame_s.map_or(0.0, |last_s| now_s - last_s);
        if !(0.0..=LONGEST_GAP_S).contains(&gap_s) {
            self.interrupt();
        }
        self.moment.last_frame_s = Some(now_s);
        let rhythm = self.listen(now_s, grey)?;
        if self.phase == Phase::Babble {
            self.take_turns(now_s, grey)?;
        }
        let looks = must_look || self.phase == Phase::Mirror;
        let seen = looks.then(|| self.recognise(now_s, grey)).transpose()?;
        let show = match self.phase {
            Phase::Idle => None,
            Phase::Babble => self.moment.turn.as_ref().map(|turn| turn.shown.clone()),
            Phase::Mirror => seen.as_ref().and_then(|(_, seen)| seen.expression.clone()),
        };
        Ok(Outcome { show, rhythm, seen })
    }

    fn listen(&mut self, now_s: f64, grey: &Mat) -> Result<Rhythm> {
        let Moment { motion, derivation, network, error, turn, gate, .. } = &mut self.moment;
        let motion = motion.measure(grey)?;
        let expectation = network.expectation(now_s);
        let onset = derivation.fires(now_s, motion);
        if onset {
            *error = network.event(now_s);
            if let Some(turn) = turn {
                gate.movement(now_s - turn.since_s <= self.settings.reaction_s, *error);
            }
        }
        let engaged = turn.is_some().then(|| gate.is_engaged());
        Ok(Rhythm {
            motion,
            onset,
            expectation,
            period_s: network.period_s(),
            error: *error,
            engaged,
        })
    }

    fn take_turns(&mut self, now_s: f64, grey: &Mat) -> Result<()> {
        let Settings { turn_s, reaction_s, .. } = self.settings;
        let Some(turn) = &mut self.moment.turn else {
            self.moment.turn = Some(Turn::new(self.babble.next(None), now_s));
            return Ok(());
        };
        // A millisecond's grace, or rounding would stretch some turns by a whole frame.
        let elapsed_s = now_s - turn.since_s + 1e-3;
        // Views are spread over what is left of the turn once the slowest partner has answered.
        let share = (turn.views.len() + 1) as f64 / VIEWS_A_TURN;
        if elapsed_s >= reaction_s + share * (turn_s - reaction_s) {
            // An expression means the same in a mirror, so every other view is of the face's twin.
            let is_twin = turn.views.len() % 2 == 1;
            let twin = is_twin.then(|| made(|out| cv::flip(grey, out, 1))).transpose()?;
            turn.views.push(self.vision.look(twin.as_ref().unwrap_or(grey))?.signatures);
        }
        if elapsed_s < turn_s {
            return Ok(());
        }
        let next = Turn::new(self.babble.next(Some(&turn.shown)), now_s);
        let ended = std::mem::replace(turn, next);
        self.learn(ended)
    }

    fn learn(&mut self, ended: Turn) -> Result<()> {
        let mut verdicts = self.moment.gate.end_turn(ended.clone());
        if !self.settings.gating {
            verdicts = vec![(ended, Verdict::Partner)];
        }
        for (Turn { shown, views, .. }, verdict) in verdicts {
            let expression = (verdict == Verdict::Partner).then_some(shown.as_str());
            views.iter().try_for_each(|view| self.memory.learn(view, expression))?;
        }
        Ok(())
    }

    fn recognise(&mut self, now_s: f64, grey: &Mat) -> Result<(Sight, Recognition)> {
        let sight = self.vision.look(grey)?;
        let impression = self.memory.recall(&sight.signatures)?;
        Ok((sight, self.moment.short_term.decide(now_s, impression)))
    }
}

fn checked(mut expressions: Vec<String>) -> Result<Vec<String>> {
    expressions.sort();
    expressions.dedup();
    let is_name = |name: &String| (1..=64).contains(&name.len());
    if !(2..=MAX_EXPRESSIONS).contains(&expressions.len()) || !expressions.iter().all(is_name) {
        let rule = format!("2 to {MAX_EXPRESSIONS} different names, each of 1 to 64 bytes");
        return Err(Error::Setting { name: "expressions", rule });
    }
    Ok(expressions)
}
