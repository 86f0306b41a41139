//! Any emotion network, as its manifest describes it.

use std::collections::BTreeMap;

use attune_protocol::{Emotion, EmotionLabel, FaceCrop};
use glam::Vec2;
use opencv::core::{self, Size};
use opencv::imgproc;
use opencv::prelude::*;
use serde::Deserialize;
use serde::de::{IntoDeserializer, value};

use crate::detector::sigmoid;
use crate::geometry::Rect;
use crate::manifest::{Activation, Input};
use crate::{Colour, Device, Error, Network, Outputs, Picture, Result};

/// A manifest's label for a class that the protocol has no name for.
const OTHER: &str = "other";
/// Outputs that a network may have besides its scores.
const AFFECT: [&str; 2] = ["valence", "arousal"];

pub struct EmotionNetwork {
    network: Network,
    labels: Vec<Option<EmotionLabel>>,
}

impl EmotionNetwork {
    pub fn new(network: Network) -> Result<Self> {
        let manifest = network.manifest();
        let mut labels = Vec::new();
        for word in &manifest.labels {
            let refuse = |cause| Error::network(&manifest.name, cause);
            let label = (word != OTHER)
                .then(|| EmotionLabel::deserialize(word.as_str().into_deserializer()));
            let label = label.transpose().map_err(|error: value::Error| {
                refuse(format!("in its `labels`: {error}, or `{OTHER}`"))
            })?;
            if label.is_some() && labels.contains(&label) {
                return Err(refuse(format!("`{word}` is twice in its `labels`")));
            }
            labels.push(label);
        }
        let Input { width, height, colour, .. } = manifest.input;
        let kind = core::CV_MAKETYPE(core::CV_8U, colour.channels() as i32);
        let blank = Mat::new_rows_cols_with_default(height, width, kind, core::Scalar::all(128.0))?;
        let mut this = Self { network, labels };
        // A manifest that does not fit is told at the start, and not when the first child walks in.
        this.run(&[blank])?;
        Ok(this)
    }

    pub fn device(&self) -> Device {
        self.network.device()
    }

    /// For each crop, a score for each label, then valence and arousal. Readings can be averaged.
    pub fn read<'a>(
        &mut self,
        crops: impl Iterator<Item = &'a FaceCrop<'a>>,
    ) -> Result<Vec<Vec<f32>>> {
        let faces = crops.map(|crop| as_input(crop, &self.network.manifest().input));
        self.run(&faces.collect::<Result<Vec<_>>>()?)
    }

    /// `None` when the network says that it is none of the protocol's emotions.
    pub fn interpret(&self, reading: &[f32]) -> Option<Emotion> {
        let (scores, &[valence, arousal]) = reading.split_last_chunk()?;
        let scores = self.labels.iter().zip(scores);
        let (label, top) = scores.clone().max_by(|a, b| a.1.total_cmp(b.1))?;
        if self.network.manifest().activation == Some(Activation::Sigmoid) && *top < 0.5 {
            return None;
        }
        let scores: BTreeMap<_, _> =
            scores.filter_map(|(label, score)| Some(((*label)?, score.min(1.0)))).collect();
        Some(Emotion { label: (*label)?, scores, valence, arousal })
    }

    fn run(&mut self, faces: &[Mat]) -> Result<Vec<Vec<f32>>> {
        let outputs = self.network.run(faces)?;
        (0..faces.len()).map(|index| self.reading(&outputs, index)).collect()
    }

    fn reading(&self, outputs: &Outputs, index: usize) -> Result<Vec<f32>> {
        let manifest = self.network.manifest();
        let refuse = |cause: String| Err(Error::network(&manifest.name, cause));

        let mut reading = activated(outputs.get(index, "scores")?, manifest.activation);
        if reading.len() != self.labels.len() {
            let (scores, labels) = (reading.len(), self.labels.len());
            return refuse(format!("it gave {scores} scores for {labels} labels"));
        }
        if let Some(score) = reading.iter().find(|score| !(0.0..=1.001).contains(*score)) {
            return refuse(format!("it gave a score of {score}; logits need an `activation`"));
        }
        for (name, derived) in AFFECT.into_iter().zip(self.derived_affect(&reading).to_array()) {
            let own = manifest.outputs.contains_key(name).then(|| outputs.get(index, name));
            match own.transpose()?.unwrap_or(&[derived]) {
                [value] if value.is_finite() => reading.push(value.clamp(-1.0, 1.0)),
                _ => return refuse(format!("its `{name}` is not one number")),
            }
        }
        Ok(reading)
    }

    /// The mean of the emotions' places, weighted by scores that may add up to more than 1.
    fn derived_affect(&self, scores: &[f32]) -> Vec2 {
        let places = self.labels.iter().map(|label| label.map_or(Vec2::ZERO, valence_and_arousal));
        let sum: Vec2 = places.zip(scores).map(|(place, score)| place * score).sum();
        sum / scores.iter().sum::<f32>().max(1.0)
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
    // Enlarging by area would give blocks.
    let way = if size.width > face.cols() { imgproc::INTER_LINEAR } else { imgproc::INTER_AREA };
    imgproc::resize(&face, &mut resized, size, 0.0, 0.0, way)?;
    if input.colour != Colour::Grey {
        return Ok(resized);
    }
    let mut grey = Mat::default();
    imgproc::cvt_color_def(&resized, &mut grey, imgproc::COLOR_BGR2GRAY)?;
    Ok(grey)
}

fn activated(values: &[f32], activation: Option<Activation>) -> Vec<f32> {
    let values = values.iter().copied();
    match activation {
        None => values.collect(),
        Some(Activation::Sigmoid) => values.map(sigmoid).collect(),
        Some(Activation::Softmax) => {
            let top = values.clone().fold(f32::NEG_INFINITY, f32::max);
            let powers = values.map(|value| (value - top).exp());
            let sum: f32 = powers.clone().sum();
            powers.map(|power| power / sum).collect()
        }
    }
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
