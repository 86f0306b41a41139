//! `attune eval imitation`: seeded games between a learner and the simulated partner.

mod plot;
mod report;
mod table;

use std::path::PathBuf;

use anyhow::{Context, Result};
use attune_imitation::partner::{Habits, Partner, Person, Take, empty_room, people_in};
use clap::{Args, value_parser};
use fastrand::Rng;

use self::report::{Report, Round};
use self::table::{SOURCE, Table};
use super::canvas::Canvas;
use crate::cli::output::print_json;
use crate::cli::plugin::Trial;

/// How often each picture or take is shown in the last test of a game, and in earlier ones.
const LAST_SHOWINGS: usize = 4;
const EARLY_SHOWINGS: usize = 1;
const MADE_UP_ROOMS: usize = 10;

#[derive(Args)]
pub struct Imitation {
    /// The people to play with: pictures or videos named like ada_happy.png
    #[arg(long, value_name = "DIR")]
    partners: PathBuf,
    /// People who are only tested, named likewise
    #[arg(long, value_name = "DIR")]
    strangers: PathBuf,
    /// Scenes with nobody in them, which are only tested [default: made-up rooms]
    #[arg(long, value_name = "DIR")]
    empty: Option<PathBuf>,
    /// The learner
    #[arg(long, value_name = "PATH", default_value = "imitation")]
    plugin: PathBuf,
    /// What the robot shows
    #[arg(long, value_delimiter = ',', default_value = "neutral,happy,sad,surprised")]
    expressions: Vec<String>,
    /// How many games to play, each with the next seed
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u64).range(1..=1000))]
    seeds: u64,
    #[arg(long, default_value_t = 1)]
    first_seed: u32,
    /// Seconds of play with each partner, absences included
    #[arg(long, default_value_t = 120, value_parser = value_parser!(u32).range(1..=3600))]
    visit_s: u32,
    /// The share of that time for which the partner is away
    #[arg(long, default_value_t = Habits::default().absence)]
    absence: f64,
    /// A partner who is away from the game stays in view
    #[arg(long)]
    lingers: bool,
    /// The partner keeps the rhythm, but with expressions of its own
    #[arg(long)]
    no_imitation: bool,
    /// How often the learner is tested. The time played doubles from one test to the next
    #[arg(long, default_value_t = 4, value_parser = value_parser!(u32).range(1..=10))]
    tests: u32,
    /// Draw the learning curve and the confusion matrices
    #[arg(long, value_name = "FILE.png")]
    plot: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    trial: Trial,
}

impl Imitation {
    pub fn run(self) -> Result<()> {
        self.plot.as_deref().into_iter().try_for_each(Canvas::check_name)?;
        let strangers = people_in(&self.strangers, &self.expressions)?;
        let empty = self.empty.as_deref().map(Take::all_in).transpose()?;
        let games = (0..self.seeds).map(|game| {
            let seed = u64::from(self.first_seed) + game;
            self.play(seed, &strangers, empty.as_deref())
        });
        let report = Report::new(&self.expressions, &games.collect::<Result<Vec<_>>>()?);
        if self.json { print_json(&report) } else { report.print() }?;
        self.plot.map_or(Ok(()), |path| {
            plot::draw(&report, &path).with_context(|| format!("cannot write {}", path.display()))
        })
    }

    fn play(&self, seed: u64, strangers: &[Person], empty: Option<&[Take]>) -> Result<Vec<Round>> {
        let mut partner = Partner::new(Habits {
            pictures: self.partners.clone(),
            expressions: self.expressions.clone(),
            visit_s: self.visit_s.into(),
            imitates: !self.no_imitation,
            absence: self.absence,
            lingers: self.lingers,
            seed,
            ..Habits::default()
        })?;
        // Tests draw on numbers of their own, so that their rooms and placements are new.
        let mut random = Rng::with_seed(!seed);
        let rooms = (0..MADE_UP_ROOMS).map(|_| empty_room(&mut random).map(Take::still));
        let rooms = rooms.collect::<Result<Vec<_>, _>>()?;
        let mut table = Table::new(self.trial.spec(&self.plugin, SOURCE)?, random.fork())?;

        let whole_s = f64::from(self.visit_s) * partner.people().len() as f64;
        let mut rounds = Vec::new();
        for halvings in (0..self.tests).rev() {
            let played_s = whole_s / f64::from(1 << halvings);
            table.babble(&mut partner, &self.expressions, played_s)?;

            let mut round = Round { played_s, ..Round::default() };
            let mut trials = Vec::from_iter(empty.unwrap_or(&rooms).iter().map(|it| (it, None)));
            for (people, is_stranger) in [(partner.people(), false), (strangers, true)] {
                for (expression, takes) in people.iter().flat_map(|person| &person.takes) {
                    trials.extend(takes.iter().map(|take| (take, Some((expression, is_stranger)))));
                }
            }
            let mut trials =
                trials.repeat(if halvings == 0 { LAST_SHOWINGS } else { EARLY_SHOWINGS });
            random.shuffle(&mut trials);
            round.memory = Some(table.mirror()?);
            for (take, truth) in trials {
                let tally = match truth {
                    Some((_, false)) => &mut round.partners,
                    Some((_, true)) => &mut round.strangers,
                    None => &mut round.empty,
                };
                tally.push((truth.map(|(expression, _)| expression.clone()), table.show(take)?));
            }
            rounds.push(round);
        }
        tracing::info!("played the game of seed {seed}");
        Ok(rounds)
    }
}
