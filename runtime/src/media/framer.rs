//! Turns pictures upright and wraps them as frames.

use std::num::NonZeroU16;

use anyhow::Result;
use attune_models::{Picture, image_of};
use attune_protocol::{Footage, FrameInfo, Image, Lens, PerFrame, Version, topic};
use opencv::core::{self, Mat, MatTraitConst, Size, ToInputArray};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::bus::Packet;

/// How a camera is mounted, and what it sees. Its optics are given for the picture as it comes.
#[derive(Clone, Copy, Debug, Default)]
pub struct View {
    pub rotate: Rotation,
    pub mirror: bool,
    pub fov_deg: Option<FieldOfView>,
    pub calibration: Option<Calibration>,
}

/// Clockwise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "i64")]
#[schemars(extend("multipleOf" = 90))]
pub struct Rotation {
    pub quarter_turns: u8,
}

impl TryFrom<i64> for Rotation {
    type Error = &'static str;

    fn try_from(degrees: i64) -> Result<Self, Self::Error> {
        match degrees % 90 {
            0 => Ok(Self { quarter_turns: (degrees / 90).rem_euclid(4) as u8 }),
            _ => Err("expected 0, 90, 180 or 270"),
        }
    }
}

impl Rotation {
    /// `None` when it is upright as it is.
    pub fn apply(self, picture: &impl ToInputArray) -> Result<Option<Mat>> {
        let code = match self.quarter_turns {
            0 => return Ok(None),
            1 => core::ROTATE_90_CLOCKWISE,
            2 => core::ROTATE_180,
            _ => core::ROTATE_90_COUNTERCLOCKWISE,
        };
        let mut turned = Mat::default();
        core::rotate(picture, &mut turned, code)?;
        Ok(Some(turned))
    }
}

/// Horizontal, in degrees.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "f32")]
#[schemars(extend("minimum" = 5, "maximum" = 175))]
pub struct FieldOfView(f32);

impl TryFrom<f32> for FieldOfView {
    type Error = &'static str;

    fn try_from(degrees: f32) -> Result<Self, Self::Error> {
        (5.0..=175.0).contains(&degrees).then_some(Self(degrees)).ok_or("expected 5 to 175 degrees")
    }
}

/// The camera matrix, in pixels of a picture of this size.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Calibration {
    width: NonZeroU16,
    height: NonZeroU16,
    fx: FocalLength,
    fy: FocalLength,
    cx: f32,
    cy: f32,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "f32")]
struct FocalLength(f32);

impl TryFrom<f32> for FocalLength {
    type Error = &'static str;

    fn try_from(pixels: f32) -> Result<Self, Self::Error> {
        (10.0..1e6)
            .contains(&pixels)
            .then_some(Self(pixels))
            .ok_or("expected a focal length in pixels")
    }
}

impl View {
    /// The lens of the upright picture.
    fn lens(&self, as_it_comes: Size) -> Option<Lens> {
        let calibrated = self.calibration.map(|camera| {
            let [width, height] = [camera.width, camera.height].map(|side| f32::from(side.get()));
            let focal = [camera.fx.0 / width, camera.fy.0 / height];
            Lens { focal, centre: [camera.cx / width, camera.cy / height] }
        });
        let mut lens = calibrated.or(self.fov_deg.map(|FieldOfView(degrees)| {
            let in_widths = 0.5 / (degrees.to_radians() / 2.0).tan();
            let aspect = as_it_comes.width as f32 / as_it_comes.height as f32;
            Lens { focal: [in_widths, in_widths * aspect], centre: [0.5, 0.5] }
        }))?;
        for _ in 0..self.rotate.quarter_turns {
            let Lens { focal: [fx, fy], centre: [cx, cy] } = lens;
            lens = Lens { focal: [fy, fx], centre: [1.0 - cy, cx] };
        }
        if self.mirror {
            lens.centre[0] = 1.0 - lens.centre[0];
        }
        Some(lens)
    }
}

pub struct Framer {
    source: String,
    pub view: View,
    pub next_index: u64,
}

impl Framer {
    pub fn new(source: &str, view: View) -> Self {
        Self { source: source.into(), view, next_index: 0 }
    }

    pub fn frame(&self, image: &Image, footage: Footage, captured_ns: i64) -> Result<Packet> {
        let picture = Picture::new(image)?;
        let mut changed = self.view.rotate.apply(picture.mat())?;
        if self.view.mirror {
            let mut mirrored = Mat::default();
            let input =
                changed.as_ref().map_or_else(|| picture.mat().input_array(), Mat::input_array)?;
            core::flip(&input, &mut mirrored, 1)?;
            drop(input);
            changed = Some(mirrored);
        }
        let image = changed.as_ref().map_or_else(|| picture.image(), image_of)?;
        let frame = PerFrame {
            v: Version,
            source: self.source.clone(),
            captured_ns,
            frame: FrameInfo { index: self.next_index, width: image.width, height: image.height },
            footage: Footage { lens: self.view.lens(picture.mat().size()?), ..footage },
            value: image,
        };
        Ok(Packet::encode(&topic::frames(&self.source).name, &frame)?)
    }
}

#[cfg(test)]
mod tests {
    use opencv::core::{CV_8UC3, MatTrait, Scalar, Vec3b};

    use super::*;

    #[test]
    fn the_lens_centre_goes_where_its_pixel_goes() {
        let mut picture =
            Mat::new_rows_cols_with_default(20, 40, CV_8UC3, Scalar::all(0.0)).unwrap();
        *picture.at_2d_mut(3, 10).unwrap() = Vec3b::all(255);
        let camera = "width = 40\nheight = 20\nfx = 80\nfy = 80\ncx = 10.5\ncy = 3.5";
        for (quarter_turns, mirror) in (0..4).flat_map(|turns| [(turns, false), (turns, true)]) {
            let calibration = Some(toml::from_str(camera).unwrap());
            let view =
                View { rotate: Rotation { quarter_turns }, mirror, fov_deg: None, calibration };
            let packet = Framer::new("c", view)
                .frame(&image_of(&picture).unwrap(), Footage::default(), 0)
                .unwrap();
            let frame: PerFrame<Image> = packet.decode().unwrap();
            let (Lens { focal, centre }, image) = (frame.footage.lens.unwrap(), frame.value);
            let [x, y] = [centre[0] * image.width as f32, centre[1] * image.height as f32];
            assert_eq!(image.pixels[(y as usize * image.width as usize + x as usize) * 3], 255);
            assert_eq!(
                [focal[0] * image.width as f32, focal[1] * image.height as f32],
                [80.0, 80.0]
            );
        }
    }
}
