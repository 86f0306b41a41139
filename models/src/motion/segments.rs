//! Temporal segment features: a window is cut into five segments, a network describes each person's
//! looks and movement in each, and the five descriptions are averaged.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use attune_protocol::{Bodies, Body, PerFrame, SegmentFeatures, Segments, TrackId, Tracked};
use glam::Vec2;
use opencv::core::Vec3b;
use opencv::imgproc;
use opencv::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::flow::Flow;
use super::seconds;
use crate::camera::Camera;
use crate::geometry::{Rect, Region};
use crate::smoothing::seconds_between;
use crate::warp::{Beyond, Warper};
use crate::{Device, Library, Network, Picture, Result};

const SEGMENTS: usize = 5;
/// The flow fields in a segment's stack. They are spaced by time, so the frame rate hardly matters.
const STACK: u64 = 5;
/// What the network gives for one picture.
const STREAM_LEN: usize = 512;
/// Room around the body for the arms to move in.
const MARGIN: f32 = 1.2;
/// The speed, in crop sides a second, at which a flow picture saturates.
const FULL_SPEED: f32 = 0.4;

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SegmentSettings {
    pub device: Device,
    #[serde(
        rename = "window_s",
        deserialize_with = "seconds",
        serialize_with = "super::in_seconds"
    )]
    #[schemars(with = "f64", range(min = 0.5, max = 3600))]
    pub window: Duration,
    /// Flow's share in the fusion. The rest is RGB's.
    #[serde(deserialize_with = "share")]
    #[schemars(range(min = 0, max = 1))]
    pub flow_weight: f32,
}

impl Default for SegmentSettings {
    fn default() -> Self {
        Self { device: Device::default(), window: Duration::from_secs(3), flow_weight: 0.8 }
    }
}

fn share<'de, D: Deserializer<'de>>(from: D) -> Result<f32, D::Error> {
    let share = Some(f32::deserialize(from)?).filter(|share| (0.0..=1.0).contains(share));
    share.ok_or_else(|| serde::de::Error::custom("a weight is from 0 to 1"))
}

pub struct SegmentReader {
    network: Network,
    /// Of RGB and of flow.
    weights: [f32; 2],
    /// From one picture of a stack to the next.
    step_ns: u64,
    camera: Camera,
    warper: Warper,
    flow: Flow,
    /// When the frames and the body tracks last started afresh.
    since_ns: [i64; 2],
    last_step: Option<u64>,
    people: BTreeMap<TrackId, Person>,
}

struct Person {
    snippet: Snippet,
    /// The RGB and the flow features of each segment, oldest first.
    segments: VecDeque<[Vec<f32>; 2]>,
}

/// The segment that is being gathered. Its crop stands still, so that flow shows the whole movement.
struct Snippet {
    region: Region,
    started_ns: i64,
    grey: Mat,
    /// For each pixel, the sum of its flow and of that flow's length.
    travel_px: Vec<(Vec2, f32)>,
}

impl SegmentReader {
    pub const MODEL: &str = "resnet18";

    pub fn new(library: &Library, settings: &SegmentSettings) -> Result<Self> {
        let network = library.load(Self::MODEL, settings.device)?;
        let mut reader = Self {
            warper: Warper::new(network.manifest().input.width as u16, Beyond::Edge),
            network,
            weights: [1.0 - settings.flow_weight, settings.flow_weight],
            step_ns: 1,
            camera: Camera::default(),
            flow: Flow::new()?,
            since_ns: [0; 2],
            last_step: None,
            people: BTreeMap::new(),
        };
        reader.restart(settings.window);
        Ok(reader)
    }

    /// Forgets everyone. With the length of a clip, its last frame gives the features of the whole.
    pub fn restart(&mut self, window: Duration) {
        self.step_ns = (window.as_nanos() as u64 / (SEGMENTS as u64 * STACK)).max(1);
        self.camera = Camera::default();
    }

    pub fn device(&self) -> Device {
        self.network.device()
    }

    /// Gives features on the frame that ends a segment. `bodies` may be of a slightly earlier frame.
    pub fn see(&mut self, frame: &PerFrame<Picture>, bodies: &Bodies) -> Result<Option<Segments>> {
        let step = self.camera.advance(frame)?;
        let since_ns = [self.camera.tracking().since_ns, bodies.tracking.since_ns];
        // After a gap, such as a time with no subscriber, what was gathered is out of the window.
        let segment_s = (self.step_ns * STACK) as f32 * 1e-9;
        let step = step.filter(|step| step.elapsed_s <= 2.0 * segment_s);
        let is_afresh = std::mem::replace(&mut self.since_ns, since_ns) != since_ns;
        let Some(step) = step.filter(|_| !is_afresh) else {
            self.people.clear();
            self.last_step = None;
            return self.sample(frame, bodies);
        };
        for person in self.people.values_mut() {
            person.snippet.region.centre += step.shift_px;
        }
        self.sample(frame, bodies)
    }

    fn sample(&mut self, frame: &PerFrame<Picture>, bodies: &Bodies) -> Result<Option<Segments>> {
        let step = frame.captured_ns.abs_diff(self.since_ns[0]) / self.step_ns;
        let last_step = self.last_step.replace(step);
        if last_step == Some(step) {
            return Ok(None);
        }
        let ends_segment = last_step.is_some_and(|last| last / STACK != step / STACK);
        let mut known = std::mem::take(&mut self.people);
        let mut described = Vec::new();
        for Tracked { track, value: body } in &bodies.bodies {
            let Some(mut person) = known.remove(track) else {
                let snippet = self.start_snippet(frame, body)?;
                self.people.insert(*track, Person { snippet, segments: VecDeque::new() });
                continue;
            };
            let crop = self.extend_snippet(&mut person.snippet, &frame.value)?;
            if ends_segment {
                let flow = person.snippet.flow_picture(frame.captured_ns)?;
                if person.segments.len() == SEGMENTS {
                    person.segments.pop_front();
                }
                person.segments.push_back([self.describe(0, crop)?, self.describe(1, flow)?]);
                person.snippet = self.start_snippet(frame, body)?;
                described.push(Tracked { track: *track, value: person.fused(self.weights, body) });
            }
            self.people.insert(*track, person);
        }
        Ok(ends_segment.then_some(described))
    }

    fn start_snippet(&mut self, frame: &PerFrame<Picture>, body: &Body) -> Result<Snippet> {
        let bounds = Rect::from_box(body.bounds, frame.value.size());
        let side_px = (MARGIN * bounds.size().max_element()).max(1.0);
        let region = Region::upright(bounds.centre(), side_px);
        let grey = grey(self.warper.crop(&frame.value, region, &[])?)?;
        let travel_px = vec![(Vec2::ZERO, 0.0); grey.total()];
        Ok(Snippet { region, started_ns: frame.captured_ns, grey, travel_px })
    }

    /// Returns the crop.
    fn extend_snippet(&mut self, snippet: &mut Snippet, picture: &Picture) -> Result<Mat> {
        let crop = self.warper.crop(picture, snippet.region, &[])?.try_clone()?;
        let before = std::mem::replace(&mut snippet.grey, grey(&crop)?);
        let flow_px = self.flow.between(&before, &snippet.grey)?;
        for ((shift_px, path_px), flow_px) in snippet.travel_px.iter_mut().zip(flow_px) {
            *shift_px += flow_px;
            *path_px += flow_px.length();
        }
        Ok(crop)
    }

    /// A stream with no weight is not computed.
    fn describe(&mut self, stream: usize, picture: Mat) -> Result<Vec<f32>> {
        if self.weights[stream] == 0.0 {
            return Ok(vec![0.0; STREAM_LEN]);
        }
        Ok(self.network.run(&[picture])?.get(0, "features")?.to_vec())
    }
}

fn grey(crop: &Mat) -> opencv::Result<Mat> {
    let mut grey = Mat::default();
    imgproc::cvt_color_def(crop, &mut grey, imgproc::COLOR_BGR2GRAY)?;
    Ok(grey)
}

impl Snippet {
    /// The usual way to show a stack to a picture network copies its first layer's filters to every
    /// field. Until it is trained further, that only averages the fields and adds `x` to `y`. So we
    /// average them here, and keep `x`, `y` and the speed apart as red, green and blue.
    fn flow_picture(&self, now_ns: i64) -> Result<Mat> {
        let elapsed_s = seconds_between(self.started_ns, now_ns).max(1e-3);
        let levels_per_px = 127.0 / (FULL_SPEED * elapsed_s * self.grey.cols() as f32);
        let pixel = |(shift_px, path_px): &(Vec2, f32)| {
            Vec3b::from(
                [*path_px, shift_px.y, shift_px.x].map(|px| (128.5 + px * levels_per_px) as u8),
            )
        };
        let pixels: Vec<_> = self.travel_px.iter().map(pixel).collect();
        Ok(Mat::new_rows_cols_with_data(self.grey.rows(), self.grey.cols(), &pixels)?
            .try_clone()?)
    }
}

impl Person {
    /// Each stream's mean is scaled to the root of its weight, so the dot product of two results is
    /// the weighted mean of the two streams' cosines.
    fn fused(&self, weights: [f32; 2], body: &Body) -> SegmentFeatures {
        let consensus = |(stream, weight): (usize, f32)| {
            let sum = |at: usize| self.segments.iter().map(|segment| segment[stream][at]).sum();
            let sums: Vec<f32> = (0..STREAM_LEN).map(sum).collect();
            let length = sums.iter().map(|sum| sum * sum).sum::<f32>().sqrt().max(f32::EPSILON);
            sums.into_iter().map(move |sum| sum * weight.sqrt() / length)
        };
        let features = weights.into_iter().enumerate().flat_map(consensus).collect();
        SegmentFeatures { bounds: body.bounds, segments: self.segments.len(), features }
    }
}
