//! The default association: a least-squares read-out of each category's best activity in a frame.
//!
//! Categories come and go, so weights learned as frames pass would go stale, and each partner would
//! overwrite the last. Instead a bounded store of episodes is shown to each new category, and the
//! read-out is fitted to all of them.

use std::collections::{BTreeMap, BTreeSet};

use ndarray::{Array1, Array2, ArrayView1, Axis};
use serde::{Deserialize, Serialize};

use super::ridge::Ridge;
use super::{Evidence, Lesson};
use crate::categories::{Categories, Changes};
use crate::matrix::greatest;
use crate::{Packed, Result, Signatures};

const EXPRESSION_PENALTY: f32 = 0.005;
const FACE_PENALTY: f32 = 0.01;
/// From fewer empty scenes than this, everything would be called a face.
const LEAST_EMPTY_EPISODES: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rehearsal {
    pub capacity: usize,
    episodes: Vec<Episode>,
    lessons: u64,
    /// Categories that have changed since the episodes' profiles were taken.
    #[serde(skip)]
    stale: BTreeSet<usize>,
    #[serde(skip)]
    readout: Option<Box<Readout>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Episode {
    /// Which lesson this was. The episodes are in this order.
    number: u64,
    lesson: Lesson,
    signatures: Packed,
    #[serde(skip)]
    profile: Option<Vec<f32>>,
}

#[derive(Clone, Debug)]
struct Readout {
    /// The numbers of the expressions that have episodes, and an output for each.
    expressions: Option<(Vec<usize>, Ridge)>,
    face: Option<Ridge>,
}

impl Rehearsal {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, episodes: Vec::new(), lessons: 0, stale: BTreeSet::new(), readout: None }
    }

    pub fn episodes(&self) -> usize {
        self.episodes.len()
    }

    pub fn learn(&mut self, changes: &Changes, signatures: &Signatures, lesson: Lesson) {
        self.stale.extend(changes.recruited.iter().chain(&changes.moved));
        self.readout = None;
        self.lessons += 1;
        while self.episodes.len() >= self.capacity.max(1) {
            self.forget_one();
        }
        self.episodes.push(Episode {
            number: self.lessons,
            lesson,
            signatures: Packed::new(signatures),
            profile: None,
        });
    }

    /// From the commonest lesson, so that none is crowded out. It is the one that came soonest after
    /// another of its kind, for its age: the past is thinned out, and no partner is dropped whole.
    fn forget_one(&mut self) {
        let mut by_lesson = BTreeMap::<_, Vec<_>>::new();
        for (index, episode) in self.episodes.iter().enumerate() {
            by_lesson.entry(episode.lesson).or_default().push((index, episode.number));
        }
        let commonest = by_lesson.into_values().max_by_key(Vec::len).unwrap_or_default();
        let crowding = commonest.windows(2).map(|pair| {
            ((self.lessons - pair[1].1) as f32).sqrt() / (pair[1].1 - pair[0].1) as f32
        });
        self.episodes.remove(greatest(crowding).map_or(0, |(pair, _)| commonest[pair + 1].0));
    }

    /// The first call after a lesson fits the read-out anew.
    pub fn recall(&mut self, categories: &Categories, signatures: &Signatures) -> Result<Evidence> {
        let readout = match self.readout.take() {
            Some(readout) => readout,
            None => Box::new(self.fit(categories)?),
        };
        let readout = self.readout.insert(readout);
        let profile = Array1::from(profile(categories, signatures)?);
        let mut expressions = Vec::new();
        let face = readout.face.as_ref().map(|face| face.predict(profile.view())[0]);
        if let Some((numbers, ridge)) = &readout.expressions {
            for (&number, score) in numbers.iter().zip(ridge.predict(relief(profile.view()).view()))
            {
                expressions.resize(number, None);
                expressions.push(Some(score));
            }
        }
        Ok(Evidence { expressions, face })
    }

    fn fit(&mut self, categories: &Categories) -> Result<Readout> {
        let profiles = self.rehearse(categories)?;
        let shown: Vec<_> = (self.episodes.iter().enumerate())
            .filter_map(|(index, episode)| match episode.lesson {
                Lesson::Expression(number) => Some((index, number)),
                Lesson::Nobody => None,
            })
            .collect();
        if shown.is_empty() || categories.count() == 0 {
            return Ok(Readout { expressions: None, face: None });
        }

        let numbers = Vec::from_iter(BTreeSet::from_iter(shown.iter().map(|&(_, number)| number)));
        let mut reliefs = Array2::zeros((0, categories.count()));
        for &(index, _) in &shown {
            reliefs.push_row(relief(profiles.row(index)).view())?;
        }
        let targets = Array2::from_shape_fn((shown.len(), numbers.len()), |(row, column)| {
            f32::from(shown[row].1 == numbers[column])
        });
        let expressions = Some((numbers, Ridge::fit(reliefs, &targets, EXPRESSION_PENALTY)?));

        Ok(Readout { expressions, face: fit_face(&profiles, &self.episodes)? })
    }

    /// Every episode's profile, one to a row, brought up to date.
    fn rehearse(&mut self, categories: &Categories) -> Result<Array2<f32>> {
        let stale = Vec::from_iter(self.stale.iter().copied());
        let changed = categories.select(&stale);
        let mut profiles = Vec::with_capacity(self.episodes.len() * categories.count());
        for Episode { signatures, profile: kept, .. } in &mut self.episodes {
            match kept {
                None => *kept = Some(profile(categories, &signatures.unpack()?)?),
                Some(_) if stale.is_empty() => {}
                Some(kept) => {
                    kept.resize(categories.count(), 0.0);
                    for (&category, best) in
                        stale.iter().zip(profile(&changed, &signatures.unpack()?)?)
                    {
                        kept[category] = best;
                    }
                }
            }
            profiles.extend_from_slice(kept.as_deref().unwrap_or_default());
        }
        self.stale.clear();
        Ok(Array2::from_shape_vec((self.episodes.len(), categories.count()), profiles)?)
    }
}

/// The rhythm also says "nobody" of a person who stands there and does not play. Such an episode
/// rouses the categories as much as a partner does (it is inside Tukey's fence), and is set aside.
fn fit_face(profiles: &Array2<f32>, episodes: &[Episode]) -> Result<Option<Ridge>> {
    let (nobody, faces): (Vec<_>, Vec<_>) =
        (0..episodes.len()).partition(|&index| episodes[index].lesson == Lesson::Nobody);
    let level = |index: &usize| profiles.row(*index).mean().unwrap_or_default();
    let mut levels: Vec<_> = faces.iter().map(level).collect();
    levels.sort_by(f32::total_cmp);
    let [lower, upper] = [1, 3].map(|quartile| levels[levels.len() * quartile / 4]);
    let empty = nobody.into_iter().filter(|index| level(index) < lower - 1.5 * (upper - lower));
    let examples: Vec<_> = faces.iter().copied().chain(empty).collect();
    if examples.len() < faces.len() + LEAST_EMPTY_EPISODES {
        return Ok(None);
    }
    let targets =
        Array2::from_shape_fn((examples.len(), 1), |(row, _)| f32::from(row < faces.len()));
    Ridge::fit(profiles.select(Axis(0), &examples), &targets, FACE_PENALTY).map(Some)
}

/// Each category's best activity over the whole frame, wherever the face is in it.
fn profile(categories: &Categories, signatures: &Signatures) -> Result<Vec<f32>> {
    let mut best = vec![0.0; categories.count()];
    let activity = categories.activity(signatures)?;
    for row in activity.as_standard_layout().rows().into_iter().filter_map(|row| row.to_slice()) {
        for (best, &activity) in best.iter_mut().zip(row) {
            *best = if activity > *best { activity } else { *best };
        }
    }
    Ok(best)
}

/// A stranger matches every category less well than a partner does, which says nothing of the
/// expression, so the mean is taken out.
fn relief(profile: ArrayView1<f32>) -> Array1<f32> {
    &profile - profile.mean().unwrap_or_default()
}
