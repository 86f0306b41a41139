//! Reads the expression on each face crop.

use std::collections::BTreeMap;

use attune_protocol::{
    Crops, Emotion, EmotionLabel, Emotions, FaceCrop, PerFrame, TrackId, Tracked,
};
use glam::Vec2;
use opencv::core::{self, Size};
use opencv::imgproc;
use opencv::prelude::*;
use serde::Deserialize;
use serde::de::{IntoDeserializer, value};

use crate::geometry::Rect;
use crate::manifest::Input;
use crate::smoothing::{follow_share, seconds_between};
use crate::{Colour, Device, Error, Library, Network, Outputs, Picture, Result};

/// The length of each of the three segments of a face's recent past.
pub const SEGMENT_S: f32 = 0.25;
/// Hides a blink or a syllable, and follows a smile within about a tenth of a second.
const SMOOTHING_HZ: f32 = 1.5;
/// Past these limits the network would be guessing.
const LEAST_SIZE_PX: f32 = 16.0;
const MOST_TURN_DEG: f32 = 60.0;
const LEAST_IN_FRAME: f32 = 0.7;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EmotionSettings {
    pub device: Device,
    pub model: String,
}

impl Default for EmotionSettings {
    fn default() -> Self {
        Self { device: Device::default(), model: "emotion".into() }
    }
}

pub struct EmotionReader {
    network: Network,
    labels: Vec<EmotionLabel>,
    last: Option<PerFrame<BTreeMap<TrackId, Vec<f32>>>>,
}

impl EmotionReader {
    pub fn new(library: &Library, settings: EmotionSettings) -> Result<Self> {
        let network = library.load_batched(&settings.model, settings.device)?;
        let manifest = network.manifest();
        let label = |word: &String| {
            EmotionLabel::deserialize(word.as_str().into_deserializer())
                .map_err(|error: value::Error| Error::network(&manifest.name, error))
        };
        let labels = manifest.labels.iter().map(label).collect::<Result<_>>()?;
        Ok(Self { network, labels, last: None })
    }

    pub fn device(&self) -> Device {
        self.network.device()
    }

    pub fn read(&mut self, crops: &PerFrame<Crops>) -> Result<Emotions> {
        let last = self.last.take().filter(|last| {
            !crops.footage.still
                && last.footage.scene == crops.footage.scene
                && last.captured_ns < crops.captured_ns
        });
        let mut scores = BTreeMap::new();
        let readable: Vec<_> = crops.value.iter().filter(|crop| is_readable(&crop.value)).collect();
        let faces =
            readable.iter().map(|crop| as_input(&crop.value, &self.network.manifest().input));
        let outputs = self.network.run(&faces.collect::<Result<Vec<_>>>()?)?;
        for (index, crop) in readable.into_iter().enumerate() {
            let mut now = self.scores(&outputs, index)?;
            if let Some(last) = &last
                && let Some(before) = last.value.get(&crop.track)
            {
                let share = follow_share(
                    SMOOTHING_HZ,
                    seconds_between(last.captured_ns, crops.captured_ns),
                );
                for (now, before) in now.iter_mut().zip(before) {
                    *now = before + share * (*now - before);
                }
            }
            scores.insert(crop.track, now);
        }
        let emotions = (scores.iter())
            .filter_map(|(track, scores)| {
                Some(Tracked { track: *track, value: emotion(&self.labels, scores)? })
            })
            .collect();
        self.last = Some(crops.with(scores));
        Ok(emotions)
    }

    fn scores(&self, outputs: &Outputs, index: usize) -> Result<Vec<f32>> {
        let scores = outputs.get(index, "scores")?;
        if scores.len() != self.labels.len() {
            let cause = format!("it gave {} scores for {} labels", scores.len(), self.labels.len());
            return Err(Error::network(&self.network.manifest().name, cause));
        }
        Ok(scores.to_vec())
    }
}

fn as_input(crop: &FaceCrop, input: &Input) -> Result<Mat> {
    let picture = Picture::new(&crop.image)?;
    let Rect { min, max } =
        Rect::from_box(crop.bounds, picture.size()).within(Rect::of_size(picture.size()));
    let [from, to] =
        [min, max].map(|at| core::Point::new(at.x.round() as i32, at.y.round() as i32));
    if from.x >= to.x || from.y >= to.y {
        return Err(Error::Picture(format!("a face crop's box {:?} is empty", crop.bounds)));
    }
    let face = picture.mat().roi(core::Rect::from_points(from, to))?;
    let (size, mut resized) = (Size::new(input.width, input.height), Mat::default());
    imgproc::resize(&face, &mut resized, size, 0.0, 0.0, imgproc::INTER_AREA)?;
    if input.colour != Colour::Grey {
        return Ok(resized);
    }
    let mut grey = Mat::default();
    imgproc::cvt_color_def(&resized, &mut grey, imgproc::COLOR_BGR2GRAY)?;
    Ok(grey)
}

fn is_readable(crop: &FaceCrop) -> bool {
    crop.view.is_none_or(|view| {
        view.size_px >= LEAST_SIZE_PX
            && view.head.yaw_deg.hypot(view.head.pitch_deg) <= MOST_TURN_DEG
            && view.in_frame >= LEAST_IN_FRAME
    })
}

fn emotion(labels: &[EmotionLabel], scores: &[f32]) -> Option<Emotion> {
    let scores: BTreeMap<_, _> = labels.iter().copied().zip(scores.iter().copied()).collect();
    let (&label, _) = scores.iter().max_by(|a, b| a.1.total_cmp(b.1))?;
    let mean: Vec2 = scores.iter().map(|(label, score)| valence_and_arousal(*label) * score).sum();
    let [valence, arousal] = mean.clamp(Vec2::NEG_ONE, Vec2::ONE).into();
    mean.is_finite().then_some(Emotion { label, scores, valence, arousal })
}

/// Our placing of each emotion on the circumplex of affect. A convention, and not a measurement.
fn valence_and_arousal(label: EmotionLabel) -> Vec2 {
    Vec2::from(match label {
        EmotionLabel::Neutral => [0.0, 0.0],
        EmotionLabel::Happy => [0.8, 0.35],
        EmotionLabel::Surprised => [0.15, 0.8],
        EmotionLabel::Sad => [-0.7, -0.35],
        EmotionLabel::Angry => [-0.55, 0.7],
        EmotionLabel::Disgusted => [-0.7, 0.35],
        EmotionLabel::Scared => [-0.45, 0.8],
        EmotionLabel::Contempt => [-0.5, 0.2],
    })
}
