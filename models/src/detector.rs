//! MediaPipe's single-shot detectors: anchors, decoding and the merging of overlapping answers.

use std::slice;

use glam::Vec2;

use crate::geometry::{Rect, Region};
use crate::warp::{Beyond, Warper};
use crate::{Device, Library, Network, Picture, Result};

/// Answers that overlap by more than this are about the same head.
const SAME_HEAD_OVERLAP: f32 = 0.3;

pub struct Layout {
    pub model: &'static str,
    pub input_px: u16,
    /// Each grid's stride in pixels, and its anchors to a cell.
    pub grids: &'static [(u16, usize)],
    /// A box and then the key points, for each anchor.
    pub values: usize,
    pub least_score: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct Detection {
    pub score: f32,
    pub bounds: Rect,
    /// The eyes of a face. For a body, the middle of the hips and a point above the head.
    pub points: [Vec2; 2],
}

pub struct Detector {
    layout: Layout,
    network: Network,
    warper: Warper,
    anchors: Vec<Vec2>,
}

impl Detector {
    pub fn new(library: &Library, device: Device, layout: Layout) -> Result<Self> {
        let mut anchors = Vec::new();
        for &(stride, per_cell) in layout.grids {
            let cells = layout.input_px / stride;
            for cell in 0..cells * cells {
                let middle = Vec2::new((cell % cells).into(), (cell / cells).into()) + 0.5;
                anchors.extend(std::iter::repeat_n(middle * f32::from(stride), per_cell));
            }
        }
        let network = library.load(layout.model, device)?;
        Ok(Self { network, warper: Warper::new(layout.input_px, Beyond::Black), anchors, layout })
    }

    /// What is in `region`, best first, not counting what `blanks` cover. Its sides must lie along
    /// the picture's.
    pub fn detect(
        &mut self,
        picture: &Picture,
        region: Region,
        blanks: &[Rect],
    ) -> Result<Vec<Detection>> {
        let crop = self.warper.crop(picture, region, blanks)?;
        let outputs = self.network.run(slice::from_ref(crop))?;
        let boxes = outputs.get(0, "boxes")?.chunks_exact(self.layout.values);
        let image_from_crop = region.image_from_crop(self.layout.input_px.into());

        let mut answers = Vec::new();
        let least_logit = logit(self.layout.least_score);
        for ((logit, values), anchor) in
            outputs.get(0, "scores")?.iter().zip(boxes).zip(&self.anchors)
        {
            if *logit >= least_logit {
                let pair = |at: usize| Vec2::from_slice(&values[at..]);
                let point = |at| image_from_crop.transform_point2(anchor + pair(at));
                let bounds =
                    Rect::centred(point(0), image_from_crop.transform_vector2(pair(2)).abs());
                answers.push(Detection {
                    score: sigmoid(*logit),
                    bounds,
                    points: [point(4), point(6)],
                });
            }
        }
        Ok(merged(answers))
    }
}

/// Replaces each group of overlapping answers by its weighted mean, with its best score.
fn merged(mut answers: Vec<Detection>) -> Vec<Detection> {
    answers.retain(|answer| answer.bounds.size().min_element() >= 1.0);
    answers.sort_by(|a, b| a.score.total_cmp(&b.score));
    let mut detections = Vec::new();
    while let Some(best) = answers.pop() {
        let same = |answer: &mut Detection| answer.bounds.overlap(best.bounds) > SAME_HEAD_OVERLAP;
        let group: Vec<_> = answers.extract_if(.., same).chain([best]).collect();
        let weight: f32 = group.iter().map(|answer| answer.score).sum();
        let mean = |of: fn(&Detection) -> Vec2| {
            group.iter().map(|answer| of(answer) * answer.score).sum::<Vec2>() / weight
        };
        detections.push(Detection {
            score: best.score,
            bounds: Rect {
                min: mean(|answer| answer.bounds.min),
                max: mean(|answer| answer.bounds.max),
            },
            points: [mean(|answer| answer.points[0]), mean(|answer| answer.points[1])],
        });
    }
    detections
}

pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

pub fn logit(probability: f32) -> f32 {
    (probability / (1.0 - probability)).ln()
}
