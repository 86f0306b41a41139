//! Gives a plugin each input at the rate, and frames at the size and in the format, that it asked for.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use attune_models::Picture;
use attune_protocol::{Image, PerFrame, PixelFormat, topic};
use attune_sdk::Input;
use opencv::core::{Size, Vector};
use opencv::prelude::*;
use opencv::{imgcodecs, imgproc};

use crate::bus::Packet;
use crate::clock::SECOND_NS;

const MAX_SIDE_PX: u32 = 4096;

#[derive(Default)]
pub struct Intake {
    inputs: Vec<Input>,
    due_ns_by_topic: HashMap<String, i64>,
}

impl Intake {
    pub fn new(inputs: &[Input]) -> Result<Self> {
        for Input { topic, width, height, max_rate_hz, .. } in inputs {
            let is_side =
                |side: &Option<u32>| side.is_none_or(|it| (1..=MAX_SIDE_PX).contains(&it));
            ensure!(
                is_side(width) && is_side(height),
                "`{topic}` needs sides of 1 to {MAX_SIDE_PX}"
            );
            ensure!(max_rate_hz.is_none_or(|hz| hz >= 1e-6), "`{topic}` needs a rate above 0");
        }
        Ok(Self { inputs: inputs.into(), ..Self::default() })
    }

    /// `None` for a message that it does not take, or not so soon.
    pub fn prepare(&mut self, packet: &Packet, now_ns: i64) -> Result<Option<Packet>> {
        let input = self.inputs.iter().find(|input| topic::matches(&input.topic, packet.topic()));
        let Some(input) = input else { return Ok(None) };
        if let Some(rate_hz) = input.max_rate_hz {
            let period_ns = (SECOND_NS as f64 / f64::from(rate_hz)) as i64;
            let due_ns = self.due_ns_by_topic.entry(packet.topic().into()).or_insert(now_ns);
            // A little early is on time, or jitter would halve a rate that equals the camera's.
            if now_ns < *due_ns - period_ns / 4 {
                return Ok(None);
            }
            *due_ns = period_ns + if now_ns - *due_ns < period_ns { *due_ns } else { now_ns };
        }
        match packet.topic().starts_with("frames/") {
            true => convert(packet, input).map(Some),
            false => Ok(Some(packet.clone())),
        }
    }
}

/// `frame` keeps the camera's size, which is what proportions and other topics go by.
fn convert(packet: &Packet, input: &Input) -> Result<Packet> {
    let frame: PerFrame<Image> = packet.decode()?;
    let image = &frame.value;
    // A frame that crossed from another host must look like one that did not.
    let plain = if image.format == PixelFormat::Jpeg { PixelFormat::Bgr } else { image.format };
    let format = input.format.unwrap_or(plain);
    let scaled = |side: u32, new: u32, old: u32| {
        (f64::from(side) * f64::from(new) / f64::from(old)).round().clamp(1.0, MAX_SIDE_PX.into())
            as u32
    };
    let (width, height) = match (input.width, input.height) {
        (Some(width), Some(height)) => (width, height),
        (Some(width), None) => (width, scaled(image.height, width, image.width)),
        (None, Some(height)) => (scaled(image.width, height, image.height), height),
        (None, None) => (image.width, image.height),
    };
    if (width, height, format) == (image.width, image.height, image.format) {
        return Ok(packet.clone());
    }

    let (mut sized, mut coloured, mut jpeg) = (Mat::default(), Mat::default(), Vector::new());
    let size = Size::new(width as i32, height as i32);
    imgproc::resize(Picture::new(image)?.mat(), &mut sized, size, 0.0, 0.0, imgproc::INTER_AREA)?;
    let pixels = match format {
        PixelFormat::Bgr => sized.data_bytes()?,
        PixelFormat::Rgb | PixelFormat::Grey => {
            let is_rgb = format == PixelFormat::Rgb;
            let code = if is_rgb { imgproc::COLOR_BGR2RGB } else { imgproc::COLOR_BGR2GRAY };
            imgproc::cvt_color_def(&sized, &mut coloured, code)?;
            coloured.data_bytes()?
        }
        PixelFormat::Jpeg => {
            imgcodecs::imencode_def(".jpg", &sized, &mut jpeg)?;
            jpeg.as_slice()
        }
    };
    let image = Image { width, height, format, pixels: pixels.into() };
    Ok(Packet::encode(packet.topic(), &frame.with(image))?)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::clock::MILLISECOND_NS;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_jittery_camera_is_thinned_to_the_rate_asked_for(
            rate_hz in 1..=25u8,
            jitter_ms in prop::collection::vec(0..8i64, 250),
        ) {
            let mut intake = Intake::new(&[Input::from("a").max_rate_hz(rate_hz.into())]).unwrap();
            let packet = Packet::encode("a", &()).unwrap();
            let times_ns = (0..).zip(jitter_ms).map(|(at, ms)| (at * 40 + ms) * MILLISECOND_NS);
            let passed = times_ns.filter(|&ns| intake.prepare(&packet, ns).unwrap().is_some()).count();
            prop_assert!(passed.abs_diff(usize::from(rate_hz) * 10) <= 1, "{passed}");
        }
    }
}
