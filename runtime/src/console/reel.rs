//! The last few frames, held until the browser has their results. Only one that it asks for is
//! ever encoded.

use std::collections::VecDeque;

use anyhow::{Result, ensure};
use attune_models::Picture;
use attune_protocol::{Image, PerFrame};
use opencv::core::{Mat, MatTraitConst, Size, Vector};
use opencv::imgcodecs::{IMWRITE_JPEG_QUALITY, imencode};
use opencv::imgproc::{INTER_LINEAR, resize};

use crate::bus::Packet;

const MAX_FRAMES: usize = 32;
const MAX_BYTES: usize = 96 << 20;
const LONGEST_SIDE_PX: f64 = 960.0;
const QUALITY: i32 = 80;

#[derive(Default)]
pub struct Reel(VecDeque<(u64, Packet)>);

impl Reel {
    pub fn add(&mut self, frame: Packet) -> Result<()> {
        let room = (MAX_BYTES / frame.payload().len().max(1)).clamp(1, MAX_FRAMES);
        self.0.push_back((frame.decode::<PerFrame<Image>>()?.frame.index, frame));
        self.0.drain(..self.0.len().saturating_sub(room));
        Ok(())
    }

    /// The newest frame with one of these indices, or with `None` the newest of all. Those before
    /// it go too, so the picture never runs backwards.
    pub fn take(&mut self, among: Option<&[u64]>) -> Option<(u64, Packet)> {
        let is_wanted = |(index, _): &(u64, _)| among.is_none_or(|among| among.contains(index));
        let newest = self.0.iter().rposition(is_wanted)?;
        self.0.drain(..=newest).next_back()
    }
}

pub fn small_jpeg(frame: &Packet) -> Result<Vec<u8>> {
    let image = frame.decode::<PerFrame<Image>>()?.value;
    let picture = Picture::new(&image)?;
    let whole = picture.mat();
    let scale = (LONGEST_SIDE_PX / f64::from(whole.cols().max(whole.rows()))).min(1.0);
    let side = |pixels: i32| (f64::from(pixels) * scale).round().max(1.0) as i32;
    let (mut small, mut jpeg) = (Mat::default(), Vector::new());
    let size = Size::new(side(whole.cols()), side(whole.rows()));
    resize(whole, &mut small, size, 0.0, 0.0, INTER_LINEAR)?;
    let options = Vector::from_slice(&[IMWRITE_JPEG_QUALITY, QUALITY]);
    ensure!(imencode(".jpg", &small, &mut jpeg, &options)?, "cannot encode JPEG");
    Ok(jpeg.into())
}

#[cfg(test)]
mod tests {
    use attune_protocol::{FrameInfo, PixelFormat, Version};

    use super::*;

    fn frame(index: u64, width: u32, height: u32) -> Packet {
        let pixels = vec![0; (width * height) as usize].into();
        let frame = PerFrame {
            v: Version,
            source: "camera".into(),
            captured_ns: 0,
            frame: FrameInfo { index, width, height },
            footage: Default::default(),
            value: Image { width, height, format: PixelFormat::Grey, pixels },
        };
        Packet::encode("frames/camera", &frame).unwrap()
    }

    #[test]
    fn the_newest_frame_that_has_results_is_given_once() {
        let mut reel = Reel::default();
        (0..100).for_each(|index| reel.add(frame(index, 2, 2)).unwrap());
        let mut take = |among: Option<&[u64]>| reel.take(among).map(|(index, _)| index);
        assert_eq!(take(Some(&[3, 100])), None);
        assert_eq!(take(Some(&[90, 95, 100])), Some(95));
        assert_eq!(take(Some(&[90, 95])), None);
        assert_eq!((take(None), take(None)), (Some(99), None));
    }

    #[test]
    fn only_a_large_frame_is_scaled_and_no_side_vanishes() {
        let size = |width, height| {
            let size = imagesize::blob_size(&small_jpeg(&frame(0, width, height)).unwrap());
            size.map(|size| (size.width, size.height)).unwrap()
        };
        assert_eq!(size(640, 480), (640, 480));
        assert_eq!(size(1080, 1920), (540, 960));
        assert_eq!(size(4000, 1), (960, 1));
    }
}
