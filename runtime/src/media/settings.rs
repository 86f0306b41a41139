//! The settings of a node of kind `source`.

use std::num::NonZeroU16;
use std::time::Duration;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::framer::Calibration;
use super::{Address, FieldOfView, Rotation, Upright, View};
use crate::config::Seconds;
use crate::engine::Engine;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SourceSettings {
    /// A camera number, a path, a URL or a GStreamer pipeline.
    #[schemars(with = "String", extend("type" = ["integer", "string"]))]
    pub source: Address,
    pub width: Option<NonZeroU16>,
    pub height: Option<NonZeroU16>,
    pub fps: Option<NonZeroU16>,
    pub format: Option<FourCc>,
    #[serde(rename = "loop")]
    pub looped: bool,
    /// How long each picture is shown for.
    pub picture_s: Seconds,
    /// The deadline on opening a camera or a stream, and on each read.
    pub timeout_s: Seconds,
    /// Start even if the camera is not there yet.
    pub wait: bool,
    pub rotate: Rotation,
    pub mirror: bool,
    pub fov_deg: Option<FieldOfView>,
    pub calibration: Option<Calibration>,
    /// Turn the frames of a camera that is carried about. It starts from `rotate`.
    pub upright: bool,
    /// Publish one frame a second while nobody is there and nothing moves.
    pub idle: bool,
    /// The topic of an accelerometer that moves with the camera, for `upright` and `idle`.
    pub imu: Option<String>,
}

impl Default for SourceSettings {
    fn default() -> Self {
        Self {
            source: "0".into(),
            width: None,
            height: None,
            fps: None,
            format: None,
            looped: false,
            picture_s: Seconds(Duration::from_secs(1)),
            timeout_s: Seconds(Duration::from_secs(5)),
            wait: false,
            rotate: Rotation::default(),
            mirror: false,
            fov_deg: None,
            calibration: None,
            upright: false,
            idle: false,
            imu: None,
        }
    }
}

impl SourceSettings {
    pub fn view(&self) -> View {
        let Self { rotate, mirror, fov_deg, calibration, .. } = *self;
        View { rotate, mirror, fov_deg, calibration }
    }

    pub fn upright(&self, engine: &Engine) -> Result<Option<Upright>> {
        self.upright.then(|| Upright::new(&engine.library()?, self.rotate)).transpose()
    }

    pub fn blocks_for(&self) -> Duration {
        if matches!(self.source, Address::Files(_)) { Duration::ZERO } else { self.timeout_s.0 }
    }
}

/// A V4L2 pixel format.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("minLength" = 4, "maxLength" = 4))]
pub struct FourCc(pub u32);

impl TryFrom<String> for FourCc {
    type Error = &'static str;

    fn try_from(code: String) -> Result<Self, Self::Error> {
        let letters = code.to_uppercase().as_bytes().try_into();
        Ok(Self(u32::from_le_bytes(
            letters.map_err(|_| "expected four letters, such as MJPG or YUYV")?,
        )))
    }
}
