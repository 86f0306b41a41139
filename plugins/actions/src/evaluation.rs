//! The class-incremental protocol: teach a few classes a phase, and test on all so far.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::learner::{Learner, Lesson};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Phase {
    pub classes: usize,
    /// On the test clips of all the classes so far.
    pub accuracy: f64,
    /// The mean, over the earlier classes, of how far each has fallen from its best accuracy.
    pub forgetting: f64,
    pub teaching_s: f64,
}

pub struct Protocol {
    pub phases: usize,
    /// Of each class, or else all.
    pub examples: Option<usize>,
    /// Each has its own order of classes and choice of examples.
    pub draws: u64,
}

impl Protocol {
    /// The means over the draws. The learners must not be live.
    pub fn run(
        &self,
        train: &Lesson,
        test: &Lesson,
        learner: impl Fn() -> Result<Box<dyn Learner>>,
    ) -> Result<Vec<Phase>> {
        for label in train.keys().chain(test.keys()) {
            let is_in_both = train.contains_key(label) && test.contains_key(label);
            ensure!(is_in_both, "`{label}` needs both training and test clips");
        }
        ensure!(
            (1..=train.len()).contains(&self.phases),
            "there are {} classes to share among {} phases",
            train.len(),
            self.phases
        );
        ensure!(self.draws > 0 && self.examples != Some(0), "there is nothing to teach");
        let mut means = vec![Phase::default(); self.phases];
        for seed in 0..self.draws {
            let (mut learner, mut best) = (learner()?, BTreeMap::new());
            for (lesson, mean) in self.draw(train, seed).iter().zip(&mut means) {
                let phase = run_phase(&mut *learner, lesson, test, &mut best)?;
                mean.classes = phase.classes;
                mean.accuracy += phase.accuracy / self.draws as f64;
                mean.forgetting += phase.forgetting / self.draws as f64;
                mean.teaching_s += phase.teaching_s / self.draws as f64;
            }
        }
        Ok(means)
    }

    fn draw(&self, train: &Lesson, seed: u64) -> Vec<Lesson> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut classes = Vec::from_iter(train.clone());
        random.shuffle(&mut classes);
        let mut lessons = vec![Lesson::new(); self.phases];
        for (index, (label, mut examples)) in classes.into_iter().enumerate() {
            random.shuffle(&mut examples);
            examples.truncate(self.examples.unwrap_or(usize::MAX));
            lessons[index * self.phases / train.len()].insert(label, examples);
        }
        lessons
    }
}

/// `best` has the highest accuracy yet of each class that has been taught.
fn run_phase(
    learner: &mut dyn Learner,
    lesson: &Lesson,
    test: &Lesson,
    best: &mut BTreeMap<String, f64>,
) -> Result<Phase> {
    let began = Instant::now();
    learner.teach(lesson)?;
    while learner.progress().is_some() {}
    let (teaching_s, earlier) = (began.elapsed().as_secs_f64(), best.len());
    best.extend(lesson.keys().map(|label| (label.clone(), 0.)));

    let (mut right, mut all, mut fallen) = (0., 0., 0.);
    for (label, best) in best.iter_mut() {
        let answers =
            test[label].iter().filter_map(|clip| learner.classify(clip).into_iter().next());
        let (hits, count) =
            (answers.filter(|it| it.label == *label).count() as f64, test[label].len() as f64);
        (right, all, *best) = (right + hits, all + count, best.max(hits / count));
        fallen += *best - hits / count;
    }
    Ok(Phase {
        classes: best.len(),
        accuracy: right / all,
        forgetting: fallen / earlier.max(1) as f64,
        teaching_s,
    })
}
