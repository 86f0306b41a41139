//! The figures of a set of games.

use std::io::{self, Write};

use anyhow::Result;
use attune_protocol::Value;
use serde::Serialize;

use super::table::Answer;
use crate::cli::output::print_table;

/// A trial's true expression, if it had a face, and the learner's answer.
pub type Trial = (Option<String>, Answer);

/// One test in the course of a game.
#[derive(Default)]
pub struct Round {
    pub played_s: f64,
    pub partners: Vec<Trial>,
    pub strangers: Vec<Trial>,
    pub empty: Vec<Trial>,
    pub memory: Option<Value>,
}

/// Means over the games. To show no expression is wrong for a face, and right for an empty scene.
#[derive(Serialize)]
pub struct Report {
    pub partners_accuracy: f64,
    pub strangers_accuracy: f64,
    pub empty_accuracy: f64,
    /// Of face/non-face. Null for a learner that never says which.
    pub strangers_called_faces: Option<f64>,
    pub empty_called_non_faces: Option<f64>,
    pub expressions: Vec<String>,
    /// A row for each true expression. The columns are the answers, and last any other or none.
    pub partners_confusion: Vec<Vec<usize>>,
    pub strangers_confusion: Vec<Vec<usize>>,
    pub curve: Vec<Point>,
    /// The end of each game.
    pub games: Vec<Point>,
    /// The learner's reply to the last `mirror`.
    pub memory: Option<Value>,
}

#[derive(Serialize)]
pub struct Point {
    pub played_s: f64,
    pub partners_accuracy: f64,
    pub strangers_accuracy: f64,
}

fn trials<'a>(rounds: &[&'a Round], tally: fn(&Round) -> &Vec<Trial>) -> Vec<&'a Trial> {
    rounds.iter().flat_map(|round| tally(round)).collect()
}

fn share(trials: &[&Trial], counts: impl Fn(&Trial) -> bool) -> f64 {
    trials.iter().filter(|trial| counts(trial)).count() as f64 / trials.len() as f64
}

fn accuracy(trials: &[&Trial]) -> f64 {
    share(trials, |(truth, answer)| *truth == answer.expression)
}

fn face_accuracy(trials: &[&Trial]) -> Option<f64> {
    let ever_says = trials.iter().any(|(_, answer)| answer.face.is_some());
    ever_says.then(|| share(trials, |(truth, answer)| answer.face == Some(truth.is_some())))
}

fn confusion(trials: &[&Trial], expressions: &[String]) -> Vec<Vec<usize>> {
    let place = |name: &Option<String>| expressions.iter().position(|it| Some(it) == name.as_ref());
    let mut counts = vec![vec![0; expressions.len() + 1]; expressions.len()];
    for (truth, answer) in trials {
        if let Some(row) = place(truth) {
            counts[row][place(&answer.expression).unwrap_or(expressions.len())] += 1;
        }
    }
    counts
}

impl Point {
    fn of(rounds: &[&Round]) -> Self {
        Self {
            played_s: rounds.first().map_or(0.0, |round| round.played_s),
            partners_accuracy: accuracy(&trials(rounds, |round| &round.partners)),
            strangers_accuracy: accuracy(&trials(rounds, |round| &round.strangers)),
        }
    }
}

impl Report {
    /// Every game has the same rounds.
    pub fn new(expressions: &[String], games: &[Vec<Round>]) -> Self {
        let across = |round: usize| Vec::from_iter(games.iter().map(|game| &game[round]));
        let ends = Vec::from_iter(games.iter().filter_map(|game| game.last()));
        let partners = trials(&ends, |round| &round.partners);
        let strangers = trials(&ends, |round| &round.strangers);
        let empty = trials(&ends, |round| &round.empty);
        Self {
            partners_accuracy: accuracy(&partners),
            strangers_accuracy: accuracy(&strangers),
            empty_accuracy: accuracy(&empty),
            strangers_called_faces: face_accuracy(&strangers),
            empty_called_non_faces: face_accuracy(&empty),
            expressions: expressions.into(),
            partners_confusion: confusion(&partners, expressions),
            strangers_confusion: confusion(&strangers, expressions),
            curve: (0..games.first().map_or(0, Vec::len))
                .map(|at| Point::of(&across(at)))
                .collect(),
            memory: ends.last().and_then(|end| end.memory.clone()),
            games: ends.iter().map(|end| Point::of(&[end])).collect(),
        }
    }

    pub fn print(&self) -> Result<()> {
        let percent = |share: f64| format!("{:.1}%", 100.0 * share);
        let measures = [
            ("expression of partners", Some(self.partners_accuracy)),
            ("expression of strangers", Some(self.strangers_accuracy)),
            ("no expression for an empty scene", Some(self.empty_accuracy)),
            ("strangers called faces", self.strangers_called_faces),
            ("empty scenes called non-faces", self.empty_called_non_faces),
        ];
        let measures =
            measures.into_iter().filter_map(|(name, it)| Some([name.into(), percent(it?)]));
        print_table(["measure", "right"], measures)?;

        let curve = self.curve.iter().map(|point| {
            let played = format!("{:.0} s", point.played_s);
            [played, percent(point.partners_accuracy), percent(point.strangers_accuracy)]
        });
        writeln!(io::stdout())?;
        print_table(["played", "partners", "strangers"], curve)?;

        let answers = Vec::from_iter(self.expressions.iter().map(String::as_str).chain(["none"]));
        let cells = |counts: &[usize]| {
            let cell = |(count, name): (&usize, &&str)| format!("{count:>0$}", name.len().max(4));
            Vec::from_iter(counts.iter().zip(&answers).map(cell)).join(" ")
        };
        let heading = Vec::from_iter(answers.iter().map(|name| format!("{name:>4}"))).join(" ");
        for (who, confusion) in self.confusions() {
            writeln!(io::stdout())?;
            let rows = self
                .expressions
                .iter()
                .zip(confusion)
                .map(|(name, row)| [name.clone(), cells(row)]);
            print_table([who, &heading], rows)?;
        }
        Ok(())
    }

    pub fn confusions(&self) -> [(&str, &[Vec<usize>]); 2] {
        [("partners", &self.partners_confusion), ("strangers", &self.strangers_confusion)]
    }
}
