//! Decides a name for each face track, from several looks and not from any one frame.

use std::collections::{BTreeMap, VecDeque};

use attune_protocol::{Crops, FaceCrop, Identity, PerFrame, TrackId, Tracked};

use super::{Embedding, Roster};
use crate::Result;

const SOON_NS: i64 = 80_000_000;
const NOW_AND_THEN_NS: i64 = 500_000_000;
const LOOKS_TO_NAME: usize = 2;
const LOOKS_KEPT: usize = 6;
/// Shares of the threshold. A name is kept down to the first; below the second is a stranger.
const KEEP: f32 = 0.8;
const STRANGER: f32 = 0.8;
/// Past these limits a face says too little, and could pass for someone else.
const LEAST_SIZE_PX: f32 = 28.0;
const MOST_TURN_DEG: f32 = 60.0;
const LEAST_IN_FRAME: f32 = 0.7;

/// It keeps embeddings in memory only, and only while their face is in view.
pub struct Recognizer {
    roster: Roster,
    threshold: f32,
    scene: u64,
    tracks: BTreeMap<TrackId, Evidence>,
}

#[derive(Default)]
struct Evidence {
    looks: VecDeque<Embedding>,
    last_look_ns: Option<i64>,
    is_settled: bool,
    verdict: Option<Identity>,
}

impl Recognizer {
    pub fn new(roster: Roster, threshold: f32) -> Self {
        Self { roster, threshold, scene: 0, tracks: BTreeMap::new() }
    }

    /// The verdicts so far. While nobody is enrolled no model is needed: all are strangers.
    pub fn recognize(
        &mut self,
        crops: &PerFrame<Crops>,
        mut embed: Option<impl FnMut(&FaceCrop) -> Result<Embedding>>,
    ) -> Result<Vec<Tracked<Identity>>> {
        let (now_ns, still) = (crops.captured_ns, crops.footage.still);
        let is_same_scene = std::mem::replace(&mut self.scene, crops.footage.scene) == self.scene;
        self.tracks.retain(|track, _| {
            is_same_scene && !still && crops.value.iter().any(|crop| crop.track == *track)
        });

        let overdue_ns = |crop: &Tracked<FaceCrop>| {
            self.tracks.get(&crop.track).map_or(i64::MAX, |it| it.overdue_ns(now_ns))
        };
        let mut due: Vec<_> = crops
            .value
            .iter()
            .filter(|crop| is_telling(&crop.value) && overdue_ns(crop) >= 0)
            .collect();
        due.sort_by_key(|crop| -overdue_ns(crop));
        // Two faces a frame, so that a crowd costs no more than a couple.
        for crop in due.into_iter().take(if still { usize::MAX } else { 2 }) {
            let embed = embed.as_mut().filter(|_| !self.roster.0.is_empty());
            let look = embed.map_or(Ok(Embedding(Vec::new())), |embed| embed(&crop.value))?;
            let evidence = self.tracks.entry(crop.track).or_default();
            evidence.last_look_ns = Some(now_ns);
            evidence.weigh(look, &self.roster, self.threshold, still);
        }

        let verdicts =
            self.tracks.iter().filter_map(|(track, it)| Some((*track, it.verdict.as_ref()?)));
        let has_better_claim = |(track, verdict): (TrackId, &Identity)| {
            let mut rivals = verdicts
                .clone()
                .filter(|(_, other)| verdict.name.is_some() && other.name == verdict.name);
            rivals.any(|(rival, other)| (other.score, rival) > (verdict.score, track))
        };
        let unrivalled = verdicts.clone().filter(|claim| !has_better_claim(*claim));
        Ok(unrivalled.map(|(track, verdict)| Tracked { track, value: verdict.clone() }).collect())
    }
}

impl Evidence {
    fn overdue_ns(&self, now_ns: i64) -> i64 {
        let interval_ns = if self.is_settled { NOW_AND_THEN_NS } else { SOON_NS };
        self.last_look_ns.map_or(i64::MAX, |last_ns| {
            now_ns.saturating_sub(last_ns).saturating_abs() - interval_ns
        })
    }

    fn weigh(&mut self, look: Embedding, roster: &Roster, threshold: f32, is_only_look: bool) {
        // The track may have passed to someone else, so the evidence starts again.
        let is_odd = |earlier: &Embedding| earlier.likeness(&look) < threshold / 2.0;
        if !look.0.is_empty() && self.looks.iter().all(is_odd) {
            (self.looks, self.verdict) = (VecDeque::new(), None);
        }
        if self.looks.len() == LOOKS_KEPT {
            self.looks.pop_front();
        }
        self.looks.push_back(look);
        let has_looked = |times| is_only_look || self.looks.len() >= times;
        self.is_settled = has_looked(LOOKS_KEPT);

        let face = Embedding::mean(self.looks.iter());
        let (held, likest) = (self.verdict.take(), roster.likest(&face));
        let score = likest.as_ref().map_or(0.0, |likest| likest.score);
        let is_kept = |name: &String| {
            likest.as_ref().is_some_and(|it| it.name == name) && score >= threshold * KEEP
        };
        let named = roster.identify(&face, threshold).filter(|_| has_looked(LOOKS_TO_NAME));
        let name = named
            .map(|found| found.name.into())
            .or(held.and_then(|held| held.name).filter(is_kept));
        let is_stranger = has_looked(LOOKS_KEPT) && score < threshold * STRANGER;
        self.verdict = (name.is_some() || is_stranger).then_some(Identity { name, score });
    }
}

fn is_telling(crop: &FaceCrop) -> bool {
    crop.five_points.is_some()
        && crop.view.is_none_or(|view| {
            view.size_px >= LEAST_SIZE_PX
                && view.head.yaw_deg.hypot(view.head.pitch_deg) <= MOST_TURN_DEG
                && view.in_frame >= LEAST_IN_FRAME
        })
}

#[cfg(test)]
mod tests {
    use attune_protocol::{Footage, FrameInfo, Image, PixelFormat, Version};
    use proptest::prelude::*;

    use super::*;

    /// Its likeness to Ada and to Bob, and the rest of its length on an axis of its own.
    fn face(ada: f32, bob: f32) -> Embedding {
        Embedding(vec![ada, bob, (1.0 - ada * ada - bob * bob).max(0.0).sqrt()])
    }

    fn recognizer() -> Recognizer {
        let people = [("Ada".into(), vec![face(1.0, 0.0)]), ("Bob".into(), vec![face(0.0, 1.0)])];
        Recognizer::new(Roster(people.into()), 0.4)
    }

    /// The verdict on each face of one frame at 10 frames a second: a name, `stranger` or `?`.
    fn see(recognizer: &mut Recognizer, index: i64, faces: &[(f32, f32)]) -> Vec<String> {
        let crop = |(track, (ada, bob)): (u64, &(f32, f32))| {
            let image = Image { width: 0, height: 0, format: PixelFormat::Bgr, pixels: b"".into() };
            Tracked {
                track,
                value: FaceCrop {
                    image,
                    bounds: [*ada, *bob, 0.0, 0.0],
                    five_points: Some([[0.0; 2]; 5]),
                    view: None,
                },
            }
        };
        let (frame, footage, value) =
            (FrameInfo::default(), Footage::default(), (0..).zip(faces).map(crop).collect());
        let crops = PerFrame {
            v: Version,
            source: String::new(),
            captured_ns: index * 100_000_000,
            frame,
            footage,
            value,
        };
        let verdicts = recognizer
            .recognize(&crops, Some(|crop: &FaceCrop| Ok(face(crop.bounds[0], crop.bounds[1]))))
            .unwrap();
        let word = |track| match verdicts.iter().find(|verdict| verdict.track == track) {
            Some(verdict) => verdict.value.name.clone().unwrap_or("stranger".into()),
            None => "?".into(),
        };
        (0..faces.len() as u64).map(word).collect()
    }

    fn story(looks: impl IntoIterator<Item = (f32, f32)>) -> Vec<String> {
        let mut recognizer = recognizer();
        let mut words: Vec<_> = (0..)
            .zip(looks)
            .flat_map(|(index, look)| see(&mut recognizer, index, &[look]))
            .collect();
        words.dedup();
        words
    }

    #[test]
    fn a_name_needs_two_looks_a_margin_and_outlasts_a_poor_spell() {
        assert_eq!(story([(0.7, 0.0)]), ["?"]);
        assert_eq!(story([(0.6, 0.0); 3].into_iter().chain([(0.35, 0.0); 90])), ["?", "Ada"]);
        assert_eq!(story([(0.35, 0.0); 90]), ["?"]);
        assert_eq!(story([(0.5, 0.48); 90]), ["?"]);
        assert_eq!(story([(0.1, 0.1); 90]), ["?", "stranger"]);
    }

    #[test]
    fn a_track_that_changes_hands_is_renamed_within_a_second() {
        let words = story([(0.95, 0.0); 26].into_iter().chain([(0.0, 0.95); 8]));
        assert_eq!((&*words[1], &*words[words.len() - 1]), ("Ada", "Bob"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn two_faces_never_share_a_name(
            frames in prop::collection::vec(prop::collection::vec((0.0..0.7f32, 0.0..0.7f32), 0..5), 1..30)
        ) {
            let mut recognizer = recognizer();
            for (index, faces) in (0..).zip(&frames) {
                let words = see(&mut recognizer, index, faces);
                prop_assert!(["Ada", "Bob"].iter().all(|name| words.iter().filter(|word| word == name).count() <= 1));
            }
        }
    }
}
