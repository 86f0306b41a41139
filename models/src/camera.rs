//! What a tracker needs to know of a frame before it looks at anyone: how much time has passed,
//! whether the past still counts, and how far the camera has turned.

use std::collections::VecDeque;

use attune_protocol::{PerFrame, Tracking};
use glam::Vec2;
use opencv::core::{self, CV_32F, Size};
use opencv::imgproc;
use opencv::prelude::*;

use crate::smoothing::seconds_between;
use crate::{Picture, Result};

/// Every picture is squeezed to this, whatever its shape. Both sides suit a Fourier transform.
pub const THUMBNAIL: Size = Size::new(96, 64);
pub const THUMBNAIL_PX: Vec2 = Vec2::new(THUMBNAIL.width as f32, THUMBNAIL.height as f32);
/// The parts of a thumbnail that vote on whether the camera moved.
const CELLS: Size = Size::new(6, 4);
/// A mean difference in grey levels that noise does not reach.
const CHANGED_CELL: f32 = 2.0;
/// A slow turn shows only against a frame from a while ago.
const ANCHOR_LIFE_S: f32 = 0.25;
/// Over a second of frames at 60 fps.
const REMEMBERED_SHIFTS: usize = 64;

/// From the last frame to this one.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub elapsed_s: f32,
    /// How far the background slid.
    pub shift_px: Vec2,
}

impl Step {
    /// Whether frames come so fast that a newcomer may as well be reported one frame later.
    pub fn is_brisk(self) -> bool {
        self.elapsed_s < 0.07
    }
}

#[derive(Default)]
pub struct Thumbnail {
    /// In grey levels, as `f32`.
    pub grey: Mat,
    scratch: [Mat; 3],
}

impl Thumbnail {
    /// Reads sixteen pixels for each of the thumbnail's, however large the picture is.
    pub fn shrink(&mut self, picture: &Picture) -> opencv::Result<()> {
        let [sampled, grey, averaged] = &mut self.scratch;
        imgproc::resize_def(picture.mat(), sampled, THUMBNAIL * 2)?;
        imgproc::cvt_color_def(sampled, grey, imgproc::COLOR_BGR2GRAY)?;
        imgproc::resize(grey, averaged, THUMBNAIL, 0.0, 0.0, imgproc::INTER_AREA)?;
        averaged.convert_to_def(&mut self.grey, CV_32F)
    }
}

#[derive(Default)]
pub struct Camera {
    last: Option<PerFrame<()>>,
    tracking: Tracking,
    /// Each recent frame's capture time and shift from the frame before, newest first.
    shifts: VecDeque<(i64, Vec2)>,
    thumbnail: Thumbnail,
    anchor: Mat,
    anchor_age_s: f32,
    window: Mat,
}

impl Camera {
    /// Takes the next frame. `None` means that nothing known of earlier frames holds for it.
    pub fn advance(&mut self, frame: &PerFrame<Picture>) -> Result<Option<Step>> {
        self.thumbnail.shrink(&frame.value)?;
        let last = self.last.replace(frame.with(())).filter(|last| continues(last, frame));
        let Some(last) = last else {
            self.tracking = Tracking { since_ns: frame.captured_ns, camera_shift: [0.0; 2] };
            self.shifts.clear();
            self.drop_anchor()?;
            return Ok(None);
        };

        let elapsed_s = seconds_between(last.captured_ns, frame.captured_ns);
        let shift = self.shift_from_anchor()? / THUMBNAIL_PX;
        self.anchor_age_s += elapsed_s;
        if shift != Vec2::ZERO || self.anchor_age_s >= ANCHOR_LIFE_S {
            self.drop_anchor()?;
        }
        self.tracking.camera_shift = (Vec2::from(self.tracking.camera_shift) + shift).into();
        let shift_px = shift * frame.value.size();
        self.shifts.push_front((frame.captured_ns, shift_px));
        self.shifts.truncate(REMEMBERED_SHIFTS);
        Ok(Some(Step { elapsed_s, shift_px }))
    }

    /// How far the background has slid since a recent frame.
    pub fn shift_px_since(&self, captured_ns: i64) -> Vec2 {
        self.shifts
            .iter()
            .take_while(|(at_ns, _)| *at_ns > captured_ns)
            .map(|(_, shift)| shift)
            .sum()
    }

    pub fn tracking(&self) -> Tracking {
        self.tracking
    }

    pub fn thumbnail(&self) -> &Mat {
        &self.thumbnail.grey
    }

    fn drop_anchor(&mut self) -> opencv::Result<()> {
        self.anchor_age_s = 0.0;
        self.thumbnail.grey.copy_to(&mut self.anchor)
    }

    /// Phase correlation finds the strongest movement, which may be a person's. It counts as the
    /// camera's only if more of the picture moved with it than stayed.
    fn shift_from_anchor(&mut self) -> opencv::Result<Vec2> {
        let unmoved = cell_differences(&self.anchor, &self.thumbnail.grey)?;
        let changed = unmoved.iter().filter(|cell| **cell > CHANGED_CELL).count();
        if changed < unmoved.len() / 4 {
            return Ok(Vec2::ZERO);
        }
        // Enough texture stayed put to outvote any movement.
        if clear_wins(&unmoved, &self.cell_differences_after(Vec2::ONE)?) >= changed {
            return Ok(Vec2::ZERO);
        }
        if self.window.empty() {
            imgproc::create_hanning_window(&mut self.window, THUMBNAIL, CV_32F)?;
        }
        // `phase_correlate` multiplies its inputs by the window in place.
        let (before, after) = (self.anchor.try_clone()?, self.thumbnail.grey.try_clone()?);
        let peak = imgproc::phase_correlate(&before, &after, &self.window, None)?;
        let shift = Vec2::new(peak.x as f32, peak.y as f32);
        if !shift.abs().cmplt(THUMBNAIL_PX * 0.45).all() {
            return Ok(Vec2::ZERO);
        }

        let moved = self.cell_differences_after(shift)?;
        let (ayes, noes) = (clear_wins(&moved, &unmoved), clear_wins(&unmoved, &moved));
        Ok(if ayes > noes.max(moved.len() / 8) { shift } else { Vec2::ZERO })
    }

    /// How unlike the thumbnail each cell of the anchor is after it slides by `shift`.
    fn cell_differences_after(&self, shift: Vec2) -> opencv::Result<Vec<f32>> {
        let (middle, mut slid) = ((THUMBNAIL_PX - 1.0) / 2.0 - shift, Mat::default());
        imgproc::get_rect_sub_pix_def(
            &self.anchor,
            THUMBNAIL,
            (middle.x, middle.y).into(),
            &mut slid,
        )?;
        cell_differences(&slid, &self.thumbnail.grey)
    }
}

/// Whether what is known of `last` still holds for `frame`.
pub fn continues<T>(last: &PerFrame<()>, frame: &PerFrame<T>) -> bool {
    !frame.footage.still
        && last.footage.scene == frame.footage.scene
        && last.captured_ns <= frame.captured_ns
        && (last.frame.width, last.frame.height) == (frame.frame.width, frame.frame.height)
}

/// The number of cells that match clearly better in one way than in another.
fn clear_wins(of: &[f32], over: &[f32]) -> usize {
    of.iter().zip(over).filter(|(of, over)| 1.5 * **of + 0.25 < **over).count()
}

fn cell_differences(a: &Mat, b: &Mat) -> opencv::Result<Vec<f32>> {
    let [mut difference, mut cells]: [Mat; 2] = Default::default();
    core::absdiff(a, b, &mut difference)?;
    imgproc::resize(&difference, &mut cells, CELLS, 0.0, 0.0, imgproc::INTER_AREA)?;
    Ok(cells.data_typed()?.to_vec())
}

#[cfg(test)]
mod tests {
    use attune_protocol::{Footage, FrameInfo, Image, PixelFormat, Version};

    use super::*;

    /// The shift measured over two frames, when the columns in `moving` slide 32 pixels right.
    fn shift_px(moving: std::ops::Range<u32>) -> Vec2 {
        let mut camera = Camera::default();
        let mut see = |index: u32| {
            let pixel = |at: u32| {
                let (x, y) = (at % 320, at / 320);
                let x = if moving.contains(&x) { x + 32 - 32 * index } else { x };
                fastrand::Rng::with_seed((x / 16 * 100 + y / 16).into()).u8(..)
            };
            let pixels = (0..320 * 240).map(pixel).collect();
            let image = Image { width: 320, height: 240, format: PixelFormat::Grey, pixels };
            camera.advance(&PerFrame {
                v: Version,
                source: String::new(),
                captured_ns: i64::from(index) * 100_000_000,
                frame: FrameInfo { index: index.into(), width: 320, height: 240 },
                footage: Footage::default(),
                value: Picture::new(&image).unwrap(),
            })
        };
        assert!(see(0).unwrap().is_none());
        see(1).unwrap().unwrap().shift_px
    }

    #[test]
    fn the_camera_turned_only_if_most_of_the_picture_moved() {
        assert!(shift_px(0..320).abs_diff_eq(Vec2::new(32.0, 0.0), 2.0), "{}", shift_px(0..320));
        assert_eq!(shift_px(106..213), Vec2::ZERO);
    }
}
