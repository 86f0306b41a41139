//! Decides when a change of expression is worth an `emotion` event.

use attune_protocol::{Emotion, EmotionLabel};

use crate::emotion::SEGMENT_S;
use crate::smoothing::seconds_between;

/// A new emotion must be likelier than not, and lead the announced one by this much.
const LEAST_SCORE: f32 = 0.5;
const LEAST_LEAD: f32 = 0.3;

#[derive(Default)]
pub struct Mood {
    announced: Option<EmotionLabel>,
    /// The emotion that is about to be announced, and when it was first read.
    rising: Option<(EmotionLabel, i64)>,
}

impl Mood {
    /// Takes a reading and its capture time, and gives the emotion to announce, if any. Readings
    /// that are less than a segment apart share most of their frames, and so count as one.
    pub fn follow(&mut self, reading: Option<(i64, &Emotion)>) -> Option<EmotionLabel> {
        let rising = self.rising.take();
        let (read_ns, Emotion { label, scores, .. }) = reading?;
        let score = |label| scores.get(&label).copied().unwrap_or(0.0);
        let lead = score(*label) - self.announced.map_or(0.0, score);
        if score(*label) < LEAST_SCORE || lead < LEAST_LEAD {
            return None;
        }
        let since_ns =
            rising.filter(|rising| rising.0 == *label).map_or(read_ns, |rising| rising.1);
        if seconds_between(since_ns, read_ns) < SEGMENT_S {
            self.rising = Some((*label, since_ns));
            return None;
        }
        self.announced = Some(*label);
        self.announced
    }
}

#[cfg(test)]
mod tests {
    use EmotionLabel::{Happy, Sad};
    use proptest::prelude::*;

    use super::*;

    /// The events when each reading has this score for happy, and the rest for sad.
    fn events(
        period_ms: i64,
        readings: impl IntoIterator<Item = Option<f32>>,
    ) -> Vec<EmotionLabel> {
        let mut mood = Mood::default();
        let read = |(index, happy): (i64, Option<f32>)| {
            let emotion = happy.map(|happy| Emotion {
                label: if happy > 0.5 { Happy } else { Sad },
                scores: [(Happy, happy), (Sad, 1.0 - happy)].into(),
                valence: 0.0,
                arousal: 0.0,
            });
            mood.follow(emotion.as_ref().map(|emotion| (index * period_ms * 1_000_000, emotion)))
        };
        (0..).zip(readings).filter_map(read).collect()
    }

    #[test]
    fn it_takes_two_readings_in_a_row() {
        assert_eq!(events(300, [Some(1.0), Some(0.0), Some(1.0), None, Some(1.0)]), []);
        assert_eq!(events(300, [1.0, 1.0, 1.0, 1.0, 0.0, 0.0].map(Some)), [Happy, Sad]);
        assert_eq!(events(0, [Some(1.0); 50]), [], "one reading that is carried over");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn wavering_about_the_boundary_gives_no_event(
            period_ms in 15..500i64,
            wavering in prop::collection::vec(prop::option::of(0.0..0.64f32), 0..100),
        ) {
            prop_assert_eq!(events(period_ms, [Some(0.0); 20].into_iter().chain(wavering)), [Sad]);
        }
    }
}
