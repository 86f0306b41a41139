//! What `training/calibrate_body.py` measured of a network's layers, and the 8-bit codes that follow from it.

use std::collections::HashMap;

use serde::Deserialize;

use super::graph::{Activation, Layer};
use super::{Refusal, require};
use crate::Manifest;
use crate::manifest::Sha256;

const BODY_LANDMARKS: &str = include_str!("../../calibration/body-landmarks.toml");
const VERSION: u32 = 1;

#[derive(Deserialize)]
pub struct Calibration {
    version: u32,
    /// Of the network that was measured.
    sha256: Sha256,
    tensors: HashMap<String, Measurement>,
}

#[derive(Deserialize)]
struct Measurement {
    means: Vec<f32>,
    steps: Option<Vec<f32>>,
}

/// A byte in channel `c` stands for `(byte - zero) * steps[c] + offsets[c]`.
pub struct Code {
    pub zero: u8,
    pub steps: Vec<f32>,
    pub offsets: Vec<f32>,
    /// The mean of the values that each channel stands for.
    pub means: Vec<f32>,
}

impl Calibration {
    pub fn of(manifest: &Manifest) -> Result<Self, Refusal> {
        let calibration: Self =
            toml::from_str(BODY_LANDMARKS).map_err(|error| Refusal(error.to_string()))?;
        let fits =
            calibration.version == VERSION && manifest.source.sha256() == Some(&calibration.sha256);
        require(fits, "it has no calibration; remove `int8` from its manifest")?;
        Ok(calibration)
    }

    pub fn code(&self, layer: &Layer) -> Option<Code> {
        let Measurement { means, steps } = self.tensors.get(&layer.tensor?.to_string())?;
        let (channels, means) = (means.len(), means.clone());
        match layer.activation {
            // The bytes' own limits are the activation.
            Activation::Relu6 => Some(Code {
                zero: 0,
                steps: vec![6.0 / 255.0; channels],
                offsets: vec![0.0; channels],
                means,
            }),
            // These channels differ several times over in reach, and one step for all would add jitter.
            Activation::None => {
                Some(Code { zero: 128, steps: steps.clone()?, offsets: means.clone(), means })
            }
            Activation::Relu => None,
        }
    }
}
