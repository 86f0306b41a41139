//! Judges from the rhythm which of the robot's turns a partner took part in.
//!
//! A prediction takes three movements: two to learn the interval, and one to test it. When it comes
//! true, and each of the three answered one of three turns in a row, those turns had a partner. So
//! what was seen in a turn waits here until the turns after it have been heard.

use std::collections::VecDeque;

/// The prediction error that a varying reaction time accounts for.
const TOLERANCE: f64 = 0.4;
const RUN: u64 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Partner,
    Nobody,
}

/// `T` is what was seen in a turn.
pub struct Gate<T> {
    turn: u64,
    /// How many movements in a row have answered turns in a row, and the last such turn.
    answers: u64,
    answered_turn: Option<u64>,
    confirmed_turn: Option<u64>,
    waiting: VecDeque<Waiting<T>>,
}

struct Waiting<T> {
    turn: u64,
    was_answered: bool,
    seen: T,
}

impl<T> Default for Gate<T> {
    fn default() -> Self {
        let waiting = VecDeque::new();
        Self { turn: 0, answers: 0, answered_turn: None, confirmed_turn: None, waiting }
    }
}

impl<T> Gate<T> {
    /// `is_prompt` when it began within a reaction time of the turn's start.
    pub fn movement(&mut self, is_prompt: bool, prediction_error: Option<f64>) {
        if !is_prompt || self.answered_turn == Some(self.turn) {
            self.answers = 0;
            return;
        }
        let follows = self.answered_turn.is_some_and(|turn| turn + 1 == self.turn);
        self.answers = if follows { self.answers + 1 } else { 1 };
        self.answered_turn = Some(self.turn);
        if self.answers >= RUN && prediction_error.is_some_and(|error| error.abs() <= TOLERANCE) {
            self.confirmed_turn = Some(self.turn);
        }
    }

    pub fn is_engaged(&self) -> bool {
        self.confirmed_turn.is_some_and(|turn| turn + 1 >= self.turn)
    }

    /// The turns that can now be judged. One that stays doubtful teaches nothing, and is dropped.
    pub fn end_turn(&mut self, seen: T) -> Vec<(T, Verdict)> {
        let (now, confirmed) = (self.turn, self.confirmed_turn);
        self.turn += 1;
        self.waiting.push_back(Waiting {
            turn: now,
            was_answered: self.answered_turn == Some(now),
            seen,
        });
        if confirmed == Some(now) {
            let run = self.waiting.drain(..).filter(|waiting| waiting.turn + RUN > now);
            return run.map(|waiting| (waiting.seen, Verdict::Partner)).collect();
        }
        // Nobody was there only if the turn had no answer, and neither neighbour had a partner.
        let oldest = if self.waiting.len() as u64 > RUN { self.waiting.pop_front() } else { None };
        let lonely = oldest.filter(|waiting| {
            !waiting.was_answered && confirmed.is_none_or(|turn| turn + 1 < waiting.turn)
        });
        Vec::from_iter(lonely.map(|waiting| (waiting.seen, Verdict::Nobody)))
    }
}
