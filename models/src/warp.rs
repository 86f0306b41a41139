//! Cuts, turns and scales a part of a picture in one step.

use glam::{Affine2, Vec2};
use opencv::core::{self, BORDER_CONSTANT, BORDER_REPLICATE, Scalar, Size, ToInputArray};
use opencv::imgproc;
use opencv::prelude::*;

use crate::geometry::{Rect, Region};
use crate::{Picture, Result};

/// What a crop shows beyond the edge of the picture.
#[derive(Clone, Copy)]
#[repr(i32)]
pub enum Beyond {
    Black = BORDER_CONSTANT,
    /// The nearest pixel, which is what MediaPipe shows its landmark networks.
    Edge = BORDER_REPLICATE,
}

/// A part of a picture to crop, and what to paint out in it.
pub struct View {
    pub region: Region,
    pub blanks: Vec<Rect>,
}

/// Makes square crops of one size, in buffers that it reuses.
pub struct Warper {
    side_px: f32,
    beyond: Beyond,
    halved: [Mat; 2],
    warped: Mat,
    crop: Mat,
}

impl Warper {
    pub fn new(side_px: u16, beyond: Beyond) -> Self {
        let (halved, warped, crop) = Default::default();
        Self { side_px: side_px.into(), beyond, halved, warped, crop }
    }

    /// The crop of `region`, with the ellipse in each of `blanks` painted grey.
    pub fn crop(&mut self, picture: &Picture, region: Region, blanks: &[Rect]) -> Result<&Mat> {
        let (whole, whole_crop) =
            (Rect::of_size(picture.size()), Rect::of_size(Vec2::splat(self.side_px)));
        let image_from_crop = region.image_from_crop(self.side_px);
        let crop_from_image = image_from_crop.inverse();
        let step_px = region.side / self.side_px;

        // The crop of someone near the camera is mostly border, which is far cheaper to pad than to warp.
        let shown = pixels_of(whole.transformed(crop_from_image).padded(1.0), whole_crop);
        let image_from_shown = image_from_crop * Affine2::from_translation(corner_of(shown));

        // Bilinear sampling skips pixels, and so aliases, at steps of two or more. Averaging just
        // the part that is needed down to a smaller step costs little even in a large picture.
        let mut needed = pixels_of(region.bounds().padded(2.0 * step_px), whole);
        let halvings = (step_px as i32).min(needed.width).min(needed.height).max(1).ilog2();
        if halvings == 0 {
            warp(picture.mat(), image_from_shown, shown.size(), self.beyond, &mut self.warped)?;
        } else {
            let block_px = 1 << halvings;
            needed.width -= needed.width % block_px;
            needed.height -= needed.height % block_px;
            let [halved, spare] = &mut self.halved;
            halve(&picture.mat().roi(needed)?, halved)?;
            for _ in 1..halvings {
                halve(halved, spare)?;
                std::mem::swap(halved, spare);
            }
            let halved_from_image = Affine2::from_scale(Vec2::splat(1.0 / block_px as f32))
                * Affine2::from_translation(-corner_of(needed));
            warp(
                halved,
                halved_from_image * image_from_shown,
                shown.size(),
                self.beyond,
                &mut self.warped,
            )?;
        }
        let (bottom, right) =
            (self.side_px as i32 - shown.br().y, self.side_px as i32 - shown.br().x);
        core::copy_make_border_def(
            &self.warped,
            &mut self.crop,
            shown.y,
            bottom,
            shown.x,
            right,
            self.beyond as i32,
        )?;

        for blank in blanks.iter().filter(|blank| blank.overlap(region.bounds()) > 0.0) {
            let centre = crop_from_image.transform_point2(blank.centre());
            let size = blank.size() / step_px;
            let ellipse = core::RotatedRect {
                center: (centre.x, centre.y).into(),
                size: (size.x, size.y).into(),
                angle: -region.right.to_angle().to_degrees(),
            };
            let (grey, line) = (Scalar::all(128.0), imgproc::LINE_8);
            imgproc::ellipse_rotated_rect(&mut self.crop, ellipse, grey, imgproc::FILLED, line)?;
        }
        Ok(&self.crop)
    }
}

/// The pixels of `picture` that `rect` touches, or else the nearest one.
pub fn pixels_of(rect: Rect, picture: Rect) -> core::Rect {
    let from = rect.min.floor().min(picture.max - 1.0).max(picture.min);
    let to = rect.max.ceil().min(picture.max).max(from + 1.0);
    core::Rect::from_points(
        (from.x as i32, from.y as i32).into(),
        (to.x as i32, to.y as i32).into(),
    )
}

fn corner_of(pixels: core::Rect) -> Vec2 {
    Vec2::new(pixels.x as f32, pixels.y as f32)
}

fn halve(source: &impl ToInputArray, half: &mut Mat) -> opencv::Result<()> {
    imgproc::resize(source, half, Size::default(), 0.5, 0.5, imgproc::INTER_AREA)
}

fn warp(
    source: &impl ToInputArray,
    source_from_warped: Affine2,
    size: Size,
    beyond: Beyond,
    warped: &mut Mat,
) -> opencv::Result<()> {
    // OpenCV counts from the middle of the first pixel, and we from its corner.
    let to_middle = Affine2::from_translation(Vec2::splat(0.5));
    let [a, b, c, d, x, y] = (to_middle.inverse() * source_from_warped * to_middle).to_cols_array();
    let matrix = [a, c, x, b, d, y];
    let matrix = Mat::new_rows_cols_with_data(2, 3, &matrix)?;
    let flags = imgproc::INTER_LINEAR | imgproc::WARP_INVERSE_MAP;
    imgproc::warp_affine(source, warped, &matrix, size, flags, beyond as i32, Scalar::default())
}

#[cfg(test)]
mod tests {
    use attune_protocol::{Image, PixelFormat};
    use opencv::core::Vec3b;
    use proptest::prelude::*;

    use super::*;

    fn drawn(pixel: impl Fn(u32, u32) -> [u8; 3]) -> Image<'static> {
        let pixels = (0..256 * 256).flat_map(|at| pixel(at % 256, at / 256)).collect();
        Image { width: 256, height: 256, format: PixelFormat::Bgr, pixels }
    }

    #[test]
    fn fine_stripes_shrink_to_an_even_grey() {
        let image = drawn(|x, _| [if x % 2 == 0 { 0 } else { 200 }; 3]);
        let mut warper = Warper::new(16, Beyond::Edge);
        let region = Region::upright(Vec2::splat(128.0), 150.0);
        let crop = warper.crop(&Picture::new(&image).unwrap(), region, &[]).unwrap();
        assert!(crop.data_bytes().unwrap().iter().all(|value| *value == 100));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_crop_shows_the_place_that_its_transform_names(
            centre in [-300.0..600f32, -300.0..600f32], side in 4.0..400f32, angle in -3.2..3.2f32,
        ) {
            let image = drawn(|x, y| [x as u8, y as u8, 0]);
            let region = Region { centre: centre.into(), side, right: Vec2::from_angle(angle) };
            let mut warper = Warper::new(32, Beyond::Edge);
            let crop = warper.crop(&Picture::new(&image).unwrap(), region, &[]).unwrap();
            for (at, pixel) in crop.iter::<Vec3b>().unwrap() {
                let middle = Vec2::new(at.x as f32, at.y as f32) + 0.5;
                let place = region.image_from_crop(32.0).transform_point2(middle);
                if Rect::of_size(Vec2::splat(256.0)).padded(-16.0).contains(place) {
                    let shown = Vec2::new(pixel[0].into(), pixel[1].into()) + 0.5;
                    prop_assert!(shown.abs_diff_eq(place, 2.1), "{shown} at {place}");
                }
            }
        }
    }
}
