//! Spares a network from reading again what has not changed since it last looked.

use opencv::core::{self, NORM_INF, Size};
use opencv::imgproc;
use opencv::prelude::*;

use crate::camera::Step;
use crate::geometry::Rect;
use crate::warp::{View, pixels_of};
use crate::{Picture, Result};

/// A change shows once an edge has moved by about a tenth of a cell: under half a pixel, or a
/// third of what a lip moves in speech.
const CELL_PX: i32 = 4;
const MOST_CELLS: i32 = 24;
/// The most that any cell of an unchanged patch differs, as a share of the patch's brightness.
const NOISE: f64 = 0.08;
const LONGEST_S: f32 = 0.3;

/// A network's answer, and how the picture looked when it gave it.
pub struct Repose<T> {
    answer: T,
    place: core::Rect,
    patch: Mat,
    age_s: f32,
}

/// One thing to be read.
pub struct Question<T> {
    pub last: Option<Repose<T>>,
    pub view: View,
    /// The part of the picture that the answer depends on.
    pub bounds: Rect,
}

/// Keeps each last answer that still holds, and has `read` answer all the others at once.
pub fn answer_all<T>(
    questions: Vec<Question<T>>,
    picture: &Picture,
    step: Step,
    read: impl FnOnce(Vec<View>) -> Result<Vec<T>>,
) -> Result<Vec<Repose<T>>> {
    let (mut answers, mut open, mut views) = (Vec::new(), Vec::new(), Vec::new());
    for (at, Question { last, view, bounds }) in questions.into_iter().enumerate() {
        match last {
            Some(last) if last.holds(picture, step)? => {
                answers.push(Repose { age_s: last.age_s + step.elapsed_s, ..last });
            }
            _ => {
                open.push((at, pixels_of(bounds, Rect::of_size(picture.size()))));
                views.push(view);
            }
        }
    }
    for ((at, place), answer) in open.into_iter().zip(read(views)?) {
        answers.insert(at, Repose { answer, place, patch: patch(picture, place)?, age_s: 0.0 });
    }
    Ok(answers)
}

impl<T> Repose<T> {
    pub fn answer(&self) -> &T {
        &self.answer
    }

    fn holds(&self, picture: &Picture, step: Step) -> Result<bool> {
        if self.age_s + step.elapsed_s > LONGEST_S || step.shift_px != glam::Vec2::ZERO {
            return Ok(false);
        }
        let now = patch(picture, self.place)?;
        let change = core::norm2(&now, &self.patch, NORM_INF, &core::no_array())?;
        Ok(change <= NOISE * core::mean_def(&self.patch)?[0])
    }
}

fn patch(picture: &Picture, place: core::Rect) -> opencv::Result<Mat> {
    let [across, down] = [place.width, place.height].map(|px| (px / CELL_PX).clamp(1, MOST_CELLS));
    let cells = Size::new(across, down);
    let [mut sampled, mut grey, mut patch]: [Mat; 3] = Default::default();
    imgproc::resize_def(&picture.mat().roi(place)?, &mut sampled, cells * 2)?;
    imgproc::cvt_color_def(&sampled, &mut grey, imgproc::COLOR_BGR2GRAY)?;
    imgproc::resize(&grey, &mut patch, cells, 0.0, 0.0, imgproc::INTER_AREA)?;
    Ok(patch)
}
