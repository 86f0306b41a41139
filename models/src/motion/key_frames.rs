//! Key frames after KFSENet: the strongest extrema of the gradient of a frame's total motion.

use std::collections::VecDeque;
use std::time::Duration;

use attune_protocol::{Motion, PerFrame};
use glam::Vec2;
use opencv::core::{Mat, Size};
use opencv::imgproc;
use schemars::JsonSchema;
use serde::Deserialize;

use super::flow::Flow;
use super::seconds;
use crate::camera::continues;
use crate::smoothing::seconds_between;
use crate::{Picture, Result};

/// Every picture is squeezed to this, whatever its shape.
const SMALL: Size = Size::new(160, 120);
/// A change of the mean shift from one frame to the next, in picture sides, that is only noise.
const NOISE: f32 = 2e-5;

/// How the flow of a frame becomes one number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// The length of each pixel's flow.
    #[default]
    Magnitude,
    /// The paper's `x + y`, in which opposite movements cancel.
    Signed,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MotionSettings {
    pub metric: Metric,
    /// How many key frames a window has at most.
    pub key_frames: usize,
    #[serde(
        rename = "window_s",
        deserialize_with = "seconds",
        serialize_with = "super::in_seconds"
    )]
    #[schemars(with = "f64", range(min = 0.5, max = 3600))]
    pub window: Duration,
}

impl Default for MotionSettings {
    fn default() -> Self {
        Self { metric: Metric::default(), key_frames: 24, window: Duration::from_secs(5) }
    }
}

/// Takes frames as they come. With a window as long as a clip, it ends with the clip's key frames.
pub struct KeyFrames {
    metric: Metric,
    flow: Flow,
    last: Option<(PerFrame<()>, Mat)>,
    extrema: Extrema,
}

impl KeyFrames {
    pub fn new(settings: &MotionSettings) -> Result<Self> {
        let extrema = Extrema::new(settings.key_frames, settings.window);
        Ok(Self { metric: settings.metric, flow: Flow::new()?, last: None, extrema })
    }

    pub fn see(&mut self, frame: &PerFrame<Picture>) -> Result<Motion> {
        let small = shrink(&frame.value)?;
        let last = self.last.take().filter(|(last, _)| continues(last, frame));
        let motion = match last {
            Some((last, before)) => {
                let shift = self.metric.mean(&self.flow.between(&before, &small)?);
                let elapsed_s = seconds_between(last.captured_ns, frame.captured_ns).max(1e-3);
                self.extrema.add(frame.frame.index, frame.captured_ns, shift / elapsed_s, elapsed_s)
            }
            None => {
                self.extrema = Extrema::new(self.extrema.count, self.extrema.window);
                Motion::default()
            }
        };
        self.last = Some((frame.with(()), small));
        Ok(motion)
    }
}

/// Reads sixteen pixels for each that it keeps, however large the picture is.
fn shrink(picture: &Picture) -> opencv::Result<Mat> {
    let [mut sampled, mut grey, mut small]: [Mat; 3] = Default::default();
    imgproc::resize_def(picture.mat(), &mut sampled, SMALL * 2)?;
    imgproc::cvt_color_def(&sampled, &mut grey, imgproc::COLOR_BGR2GRAY)?;
    imgproc::resize(&grey, &mut small, SMALL, 0.0, 0.0, imgproc::INTER_AREA)?;
    Ok(small)
}

impl Metric {
    /// In picture sides.
    fn mean(self, flow_px: &[Vec2]) -> f32 {
        let per_px = Vec2::new(SMALL.width as f32, SMALL.height as f32).recip();
        let shifts = flow_px.iter().map(|shift_px| shift_px * per_px);
        let sum: f32 = match self {
            Self::Magnitude => shifts.map(Vec2::length).sum(),
            Self::Signed => shifts.map(Vec2::element_sum).sum(),
        };
        sum / flow_px.len() as f32
    }
}

#[derive(Clone, Copy)]
struct Slope {
    index: u64,
    captured_ns: i64,
    gradient: f32,
    is_noise: bool,
}

/// The extrema of the gradient within a sliding window.
struct Extrema {
    count: usize,
    window: Duration,
    total: Option<f32>,
    /// Of the last two frames, the newer last.
    slopes: [Option<Slope>; 2],
    /// Oldest first, each with how many later ones are stronger. At `count` it can never rank again.
    found: VecDeque<(Slope, usize)>,
}

impl Extrema {
    fn new(count: usize, window: Duration) -> Self {
        Self { count, window, total: None, slopes: [None; 2], found: VecDeque::new() }
    }

    fn add(&mut self, index: u64, captured_ns: i64, total: f32, elapsed_s: f32) -> Motion {
        let slope = self.total.replace(total).map(|last| Slope {
            index,
            captured_ns,
            gradient: (total - last) / elapsed_s,
            is_noise: (total - last).abs() * elapsed_s < NOISE,
        });
        let [before, middle] = self.slopes;
        self.slopes = [middle, slope];
        let extremum = before.zip(middle).zip(slope).and_then(|((before, middle), after)| {
            let turns = (middle.gradient - before.gradient) * (after.gradient - middle.gradient);
            (turns < 0.0 && !middle.is_noise).then_some(middle)
        });
        if let Some(new) = extremum {
            for (old, stronger) in &mut self.found {
                *stronger += usize::from(new.gradient.abs() > old.gradient.abs());
            }
            self.found.push_back((new, 0));
        }
        self.found.retain(|(old, stronger)| {
            let age = Duration::from_nanos(captured_ns.abs_diff(old.captured_ns));
            *stronger < self.count && age <= self.window
        });

        let key_frames = self.strongest();
        Motion {
            total: Some(total),
            gradient: slope.map(|slope| slope.gradient),
            follows_key_frame: extremum.is_some_and(|new| key_frames.contains(&new.index)),
            key_frames,
        }
    }

    fn strongest(&self) -> Vec<u64> {
        let mut slopes: Vec<_> = self.found.iter().map(|(slope, _)| slope).collect();
        slopes.sort_by(|a, b| b.gradient.abs().total_cmp(&a.gradient.abs()));
        slopes.truncate(self.count);
        slopes.sort_by_key(|slope| slope.captured_ns);
        slopes.iter().map(|slope| slope.index).collect()
    }
}

/// Picks the frames on which a costly perceiver runs when power is short.
pub struct Pacer {
    key_frames: KeyFrames,
    picked_ns: i64,
}

impl Pacer {
    /// No value may stand in for a frame's own for more than half a second.
    const LONGEST_GAP_S: f32 = 0.45;

    pub fn new() -> Result<Self> {
        Ok(Self { key_frames: KeyFrames::new(&MotionSettings::default())?, picked_ns: 0 })
    }

    /// An extremum shows only once it has passed, so the frame after it is the one picked.
    pub fn picks(&mut self, frame: &PerFrame<Picture>) -> Result<bool> {
        let motion = self.key_frames.see(frame)?;
        let is_overdue = seconds_between(self.picked_ns, frame.captured_ns) > Self::LONGEST_GAP_S;
        let is_picked = motion.total.is_none() || motion.follows_key_frame || is_overdue;
        if is_picked {
            self.picked_ns = frame.captured_ns;
        }
        Ok(is_picked)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_stream_picks_what_a_look_at_the_whole_window_would(
            totals in prop::collection::vec(0.0..1f32, 1..80), count in 1..8usize, window_s in 1..90usize,
        ) {
            let mut extrema = Extrema::new(count, Duration::from_secs(window_s as u64));
            let gradient = |at: usize| totals[at] - totals[at - 1];
            for (now, total) in totals.iter().enumerate() {
                let motion = extrema.add(now as u64, now as i64 * 1_000_000_000, *total, 1.0);
                let mut expected: Vec<_> = (now.saturating_sub(window_s).max(2)..now)
                    .filter(|&at| gradient(at).abs() >= NOISE)
                    .filter(|&at| (gradient(at) > gradient(at - 1)) == (gradient(at) > gradient(at + 1)))
                    .collect();
                expected.sort_by(|a, b| gradient(*b).abs().total_cmp(&gradient(*a).abs()));
                expected.truncate(count);
                expected.sort();
                prop_assert_eq!(motion.follows_key_frame, expected.last().is_some_and(|at| at + 1 == now));
                prop_assert!(motion.key_frames.iter().map(|&at| at as usize).eq(expected));
            }
        }
    }

    #[test]
    fn opposite_movements_cancel_only_in_the_signed_metric() {
        let clap = [Vec2::new(16.0, 0.0), Vec2::new(-16.0, 0.0)];
        assert_eq!(Metric::Signed.mean(&clap), 0.0);
        assert_eq!(Metric::Magnitude.mean(&clap), 0.1);
    }
}
