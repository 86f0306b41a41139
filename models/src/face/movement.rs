//! Speech, nods and head shakes: each is a part of the face that goes to and fro.

use std::collections::VecDeque;

use attune_protocol::Action;
use glam::Vec2;

/// Holds at least one and a half syllables or nods, which come two to seven a second.
const SPEECH_WINDOW_S: f32 = 1.0;
const GESTURE_WINDOW_S: f32 = 1.5;
/// There and back and there again, to start. A smile or a glance is only there and back.
const STROKES: [usize; 2] = [3, 2];
/// The least that lips move in speech, in face sizes (about 1.5 mm) and in pixels.
const LIP_STROKE: f32 = 0.008;
const LIP_STROKE_PX: f32 = 0.5;
/// The same at a speed through the picture of one face size a second. On LFW pictures, the mesh's
/// lips tremble by 0.001 at rest, and by up to 0.011 at a third of that speed.
const LIP_STROKE_PER_SPEED: f32 = 0.04;
/// Ordinary speech could hide below a larger stroke.
const LARGEST_LIP_STROKE: f32 = 0.04;
const NOD_STROKE_DEG: f32 = 5.0;
const SHAKE_STROKE_DEG: f32 = 8.0;
/// A speaker's head beats time, so a gesture must then be this many times as large.
const WHILE_SPEAKING: f32 = 2.5;
/// A gesture keeps to one axis. This is the most that the other may move, as a share.
const MOST_STRAY: f32 = 0.5;
/// On a smaller face the jitter is as large as the movements.
const LEAST_SIZE_PX: f32 = 40.0;
/// The jitter of a head's angles grows as its face shrinks below this.
const SHARP_SIZE_PX: f32 = 80.0;
/// With fewer samples in the window, syllables could fall between them.
const LEAST_SAMPLES: usize = 7;
/// How long lips must have been watched to call them silent.
const LEAST_WATCHED_S: f32 = 0.4;

/// One frame's measures of a face.
#[derive(Clone, Copy)]
pub struct Posture {
    pub size_px: f32,
    /// Both temples and the tip of the nose.
    pub marks_px: [Vec2; 3],
    /// In face sizes. `None` when the lips do not show.
    pub lip_gap: Option<f32>,
    /// Where the camera is as seen from the head, which a camera that turns or rolls cannot change.
    pub yaw_deg: f32,
    pub pitch_deg: f32,
}

#[derive(Default)]
pub struct Movement {
    /// With their ages in seconds, newest first.
    recent: VecDeque<(f32, Posture)>,
    /// For how much longer the head's recent past holds the beats of speech.
    beats_s: f32,
    pub speaking: Option<bool>,
    pub gesture: Option<Action>,
}

impl Movement {
    pub fn follow(&mut self, now: Posture, elapsed_s: f32) {
        if now.size_px < LEAST_SIZE_PX {
            *self = Self::default();
            return;
        }
        self.recent.iter_mut().for_each(|(age_s, _)| *age_s += elapsed_s);
        // A source may stamp many frames with one time.
        self.recent.retain(|(age_s, _)| *age_s > 0.0 && *age_s <= GESTURE_WINDOW_S);
        self.recent.push_front((0.0, now));
        self.speaking = self.speech(now.size_px);
        self.beats_s =
            if self.speaking == Some(true) { SPEECH_WINDOW_S } else { self.beats_s - elapsed_s };
        self.gesture = self.gesture(now.size_px);
    }

    fn speech(&self, size_px: f32) -> Option<bool> {
        let shown: Vec<_> = (self.recent.iter())
            .take_while(|(age_s, posture)| *age_s <= SPEECH_WINDOW_S && posture.lip_gap.is_some())
            .collect();
        let watched_s =
            shown.last().map(|(age_s, _)| *age_s).filter(|age_s| *age_s >= LEAST_WATCHED_S)?;
        let [left, right, nose] = [0, 1, 2].map(|mark| {
            let step_px = |pair: &[&(f32, Posture)]| {
                pair[0].1.marks_px[mark].distance(pair[1].1.marks_px[mark])
            };
            LIP_STROKE_PER_SPEED * shown.windows(2).map(step_px).sum::<f32>() / size_px / watched_s
        });
        // The nose alone moves in a nod or a shake, which must not put silence in doubt.
        let travel = left.max(right);
        let stroke = LIP_STROKE.max(LIP_STROKE_PX / size_px).max(travel).max(nose);
        let gaps = shown.iter().filter_map(|(_, posture)| posture.lip_gap);
        if strokes(gaps, stroke) >= STROKES[usize::from(self.speaking == Some(true))] {
            return Some(true);
        }
        (shown.len() >= LEAST_SAMPLES && travel <= LARGEST_LIP_STROKE).then_some(false)
    }

    fn gesture(&self, size_px: f32) -> Option<Action> {
        let postures = self.recent.iter().map(|(_, posture)| posture);
        // A hand on the face drags the mesh about.
        let postures = postures.take_while(|posture| posture.lip_gap.is_some());
        let (pitches, yaws): (Vec<_>, Vec<_>) =
            postures.map(|posture| (posture.pitch_deg, posture.yaw_deg)).unzip();
        let is_silent = self.speaking == Some(false) && self.beats_s <= 0.0;
        let scale = (SHARP_SIZE_PX / size_px).max(if is_silent { 1.0 } else { WHILE_SPEAKING });
        let judge = |label: &str, along: &[f32], across: &[f32], stroke_deg: f32| {
            let goes_on = self.gesture.as_ref().is_some_and(|gesture| gesture.label == label);
            let stray = span(across) / span(along);
            let is_made = if goes_on {
                strokes(along.iter().copied(), stroke_deg) >= STROKES[1]
            } else {
                strokes(along.iter().copied(), stroke_deg * scale) >= STROKES[0]
                    && stray <= MOST_STRAY
            };
            is_made.then(|| Action { label: label.into(), score: (1.0 - stray).max(0.0) })
        };
        judge("nod", &pitches, &yaws, NOD_STROKE_DEG)
            .or_else(|| judge("head_shake", &yaws, &pitches, SHAKE_STROKE_DEG))
    }
}

/// How many times in turn the values rise and fall by at least `least`.
fn strokes(values: impl Iterator<Item = f32>, least: f32) -> usize {
    let (mut low, mut high) = (f32::INFINITY, f32::NEG_INFINITY);
    let (mut count, mut rising) = (0, None);
    for value in values {
        (low, high) = (low.min(value), high.max(value));
        let rose = rising != Some(true) && value - low >= least;
        if rose || (rising != Some(false) && high - value >= least) {
            (count, rising, low, high) = (count + 1, Some(rose), value, value);
        }
    }
    count
}

fn span(values: &[f32]) -> f32 {
    let values = values.iter().copied();
    values.clone().fold(f32::NEG_INFINITY, f32::max) - values.fold(f32::INFINITY, f32::min)
}

#[cfg(test)]
mod tests {
    use std::f32::consts::TAU;

    use proptest::prelude::*;

    use super::*;

    const STILL: Posture = Posture {
        size_px: 100.0,
        marks_px: [Vec2::ZERO; 3],
        lip_gap: Some(0.0),
        yaw_deg: 0.0,
        pitch_deg: 0.0,
    };

    /// Each different thing that is said in six seconds: whether they speak, and their gesture.
    fn told(fps: f32, posture: impl Fn(f32) -> Posture) -> (Vec<Option<bool>>, Vec<String>) {
        let mut movement = Movement::default();
        let follow = |frame: u32| {
            movement.follow(posture(frame as f32 / fps), 1.0 / fps);
            (movement.speaking, movement.gesture.clone().map(|gesture| gesture.label))
        };
        let (mut speaking, mut gestures): (Vec<_>, Vec<_>) =
            (0..(6.0 * fps) as u32).map(follow).unzip();
        speaking.dedup();
        gestures.dedup();
        (speaking, gestures.into_iter().flatten().collect())
    }

    /// From 0 to 1 and back, in the second and third seconds.
    fn swing(hz: f32, time_s: f32) -> f32 {
        0.5 - 0.5 * (TAU * hz * (time_s.clamp(1.0, 3.0) - 1.0)).cos()
    }

    #[test]
    fn lips_that_are_small_hidden_or_seldom_seen_are_not_called_silent() {
        assert_eq!(told(30.0, |_| Posture { size_px: 30.0, ..STILL }).0, [None]);
        assert_eq!(told(30.0, |_| Posture { lip_gap: None, ..STILL }).0, [None]);
        assert_eq!(told(4.0, |_| STILL).0, [None]);
    }

    #[test]
    fn a_small_face_must_nod_harder() {
        let nod = |size_px| {
            move |time_s| Posture { size_px, pitch_deg: 7.0 * swing(2.0, time_s), ..STILL }
        };
        assert_eq!(told(30.0, nod(100.0)).1, ["nod"]);
        assert!(told(30.0, nod(42.0)).1.is_empty());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_gesture_is_told_once(fps in 12.0..60f32, hz in 1.2..3f32, degrees in 12.0..30f32) {
            let nod = |time_s| Posture { pitch_deg: degrees * swing(hz, time_s), ..STILL };
            let shake = |time_s| Posture { yaw_deg: nod(time_s).pitch_deg, ..STILL };
            let wobble = |time_s| Posture { yaw_deg: nod(time_s).pitch_deg, ..nod(time_s) };
            prop_assert_eq!(told(fps, nod).1, ["nod"]);
            prop_assert_eq!(told(fps, shake).1, ["head_shake"]);
            prop_assert!(told(fps, wobble).1.is_empty());
        }

        #[test]
        fn talk_is_speech_and_its_beat_is_no_nod(fps in 15.0..60f32, hz in 2.5..5f32, degrees in 0.0..12f32) {
            let (speaking, gestures) = told(fps, |time_s| Posture {
                lip_gap: Some(0.04 * swing(hz, time_s)),
                pitch_deg: degrees * swing(2.0, time_s),
                ..STILL
            });
            prop_assert_eq!(speaking, [None, Some(false), Some(true), Some(false)]);
            prop_assert!(gestures.is_empty());
        }

        #[test]
        fn one_smile_or_glance_is_nothing(fps in 8.0..60f32, lasts_s in 0.1..3f32) {
            let (speaking, gestures) = told(fps, |time_s| {
                let part = f32::from((1.0..1.0 + lasts_s).contains(&time_s));
                Posture { lip_gap: Some(0.1 * part), pitch_deg: 30.0 * part, ..STILL }
            });
            prop_assert!(!speaking.contains(&Some(true)) && gestures.is_empty());
        }
    }
}
