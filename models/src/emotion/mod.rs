//! Reads the expression on each face crop that shows one clearly.

mod consensus;
mod network;

use std::collections::BTreeMap;

use attune_protocol::{Crops, Emotions, FaceCrop, PerFrame, TrackId, Tracked};
use schemars::JsonSchema;
use serde::Deserialize;

use self::consensus::Consensus;
pub use self::consensus::SEGMENT_S;
use self::network::EmotionNetwork;
use crate::smoothing::seconds_between;
use crate::{Device, Library, Result};

/// Validation accuracy is 5 points down at this size, and 11 at 16 pixels.
const LEAST_SIZE_PX: f32 = 24.0;
/// Beyond this the nose hides the far eye and half of the mouth.
const MOST_TURN_DEG: f32 = 45.0;
const LEAST_IN_FRAME: f32 = 0.7;

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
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
    network: EmotionNetwork,
    last: Option<PerFrame<BTreeMap<TrackId, Consensus>>>,
}

impl EmotionReader {
    pub fn new(library: &Library, settings: EmotionSettings) -> Result<Self> {
        let network = EmotionNetwork::new(library.load_batched(&settings.model, settings.device)?)?;
        Ok(Self { network, last: None })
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
        let (elapsed_s, mut before) = last.map_or_else(Default::default, |last| {
            (seconds_between(last.captured_ns, crops.captured_ns), last.value)
        });
        let (mut tracks, mut due) = (BTreeMap::new(), Vec::new());
        for crop in &crops.value {
            let mut consensus = before.remove(&crop.track).unwrap_or_default();
            consensus.pass_time(elapsed_s);
            if is_readable(&crop.value) && consensus.wants_reading() {
                due.push(crop);
            }
            tracks.insert(crop.track, consensus);
        }
        let readings = self.network.read(due.iter().map(|crop| &crop.value))?;
        for (crop, reading) in due.into_iter().zip(readings) {
            tracks.entry(crop.track).or_default().add(reading);
        }
        let emotion = |crop: &Tracked<FaceCrop>| {
            let value = self.network.interpret(&tracks.get(&crop.track)?.mean())?;
            Some(Tracked { track: crop.track, value })
        };
        let readable = crops.value.iter().filter(|crop| is_readable(&crop.value));
        let emotions = readable.filter_map(emotion).collect();
        self.last = Some(crops.with(tracks));
        Ok(emotions)
    }
}

/// The network answers whatever it is shown, so it is here that a guess is withheld.
fn is_readable(crop: &FaceCrop) -> bool {
    crop.view.is_none_or(|view| {
        view.size_px >= LEAST_SIZE_PX
            && view.head.yaw_deg.hypot(view.head.pitch_deg) <= MOST_TURN_DEG
            && view.in_frame >= LEAST_IN_FRAME
            && !view.covered
    })
}
