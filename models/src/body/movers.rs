//! Finds what moves and has a person's build. The body detector goes by the face, and so misses
//! people who are small and side-on.

use glam::Vec2;
use opencv::core::{self, Point, Vector};
use opencv::imgproc;
use opencv::prelude::*;

use crate::Result;
use crate::camera::{Step, THUMBNAIL_PX};
use crate::geometry::Rect;
use crate::lookout::{mark_changes, picture_part, thumbnail_part};

/// The wait between tries grows while they fail, so that a curtain in the wind costs little.
const SHORTEST_WAIT_S: f32 = 0.08;
const LONGEST_WAIT_S: f32 = 1.3;
/// In picture heights.
const LEAST_HEIGHT: f32 = 0.2;
/// Closes the gaps between the parts of one mover, in thumbnail pixels.
const GAP_PX: i32 = 3;

#[derive(Default)]
pub struct Movers {
    before: Mat,
    known_before: Vec<Rect>,
    wait_s: f32,
    since_try_s: f32,
}

impl Movers {
    /// Someone was lost: the next mover is tried at once.
    pub fn try_now(&mut self) {
        self.wait_s = 0.0;
    }

    /// The tallest mover outside what is `known`, if a try is due.
    pub fn find(
        &mut self,
        thumbnail: &Mat,
        picture_px: Vec2,
        known: &[Rect],
        step: Option<Step>,
    ) -> Result<Option<Rect>> {
        let mut mover = None;
        self.since_try_s += step.map_or(f32::INFINITY, |step| step.elapsed_s);
        if self.since_try_s >= self.wait_s && step.is_some_and(|step| step.shift_px == Vec2::ZERO) {
            mover = self.tallest(thumbnail, picture_px, known)?;
        }
        if mover.is_some() {
            self.wait_s = (1.3 * self.wait_s).clamp(SHORTEST_WAIT_S, LONGEST_WAIT_S);
            self.since_try_s = 0.0;
        } else if self.since_try_s >= self.wait_s + LONGEST_WAIT_S / 2.0 {
            self.wait_s = 0.0;
        }
        thumbnail.copy_to(&mut self.before)?;
        self.known_before = known.to_vec();
        Ok(mover)
    }

    fn tallest(&self, thumbnail: &Mat, picture_px: Vec2, known: &[Rect]) -> Result<Option<Rect>> {
        let [mut changed, mut joined]: [Mat; 2] = Default::default();
        mark_changes(thumbnail, &self.before, &mut changed)?;
        for rect in known.iter().chain(&self.known_before) {
            changed.roi_mut(thumbnail_part(*rect, picture_px))?.set_to_def(&0.0)?;
        }
        if core::count_non_zero(&changed)? == 0 {
            return Ok(None);
        }
        let square = Mat::ones(2 * GAP_PX + 1, 2 * GAP_PX + 1, core::CV_8U)?;
        imgproc::morphology_ex_def(&changed, &mut joined, imgproc::MORPH_CLOSE, &square)?;
        let mut outlines = Vector::<Vector<Point>>::new();
        imgproc::find_contours_def(
            &joined,
            &mut outlines,
            imgproc::RETR_EXTERNAL,
            imgproc::CHAIN_APPROX_SIMPLE,
        )?;
        let parts = outlines.iter().map(|outline| imgproc::bounding_rect(&outline));
        let parts = parts.collect::<opencv::Result<Vec<_>>>()?;
        // What touches a side of the picture may be only a part of something.
        let whole =
            parts.into_iter().filter(|part| part.x > 0 && (part.br().x as f32) < THUMBNAIL_PX.x);
        let is_upright =
            |mover: &Rect| mover.size().y >= mover.size().x.max(LEAST_HEIGHT * picture_px.y);
        let movers = whole.map(|part| picture_part(part, picture_px)).filter(is_upright);
        Ok(movers.max_by(|a, b| a.size().y.total_cmp(&b.size().y)))
    }
}
