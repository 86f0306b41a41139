//! Which views are good enough to learn a face from. A bad one would misname people for ever.

use attune_protocol::{FaceCrop, FaceView, Tracked};
use opencv::prelude::*;
use opencv::{core, imgproc};

use super::{Embedding, Roster};
use crate::{Picture, Result};

const LEAST_SIZE_PX: f32 = 48.0;
const MOST_TURN_DEG: f32 = 45.0;
const LEAST_IN_FRAME: f32 = 0.9;
const LEAST_BRIGHTNESS: f64 = 20.0;
/// What a slight blur takes from a face, over what a strong one does. It is above 0.39 for 99% of
/// FER2013's 48-pixel faces, and below this for 95% of them once blurred by 4% of their height.
const LEAST_DETAIL: f64 = 0.33;
/// Someone this much larger than anyone else is clearly who the picture is of.
const DOMINANCE: f32 = 1.4;
/// Shares of the naming threshold: below one, two views are of different people, and above the
/// other they are of the same.
const DIFFERENT: f32 = 0.4;
const SAME: f32 = 1.4;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unfit {
    #[error("no face is in view")]
    NoFace,
    #[error("{0} faces are in view, so it is unclear who is meant")]
    Several(usize),
    #[error("the face is {0:.0} pixels high and needs {LEAST_SIZE_PX}: come closer")]
    Small(f32),
    #[error("the face is turned {0:.0}° away: look at the camera")]
    Turned(f32),
    #[error("the face is partly outside the picture")]
    Cut,
    #[error("the face is too dark")]
    Dark,
    #[error("the face is blurred")]
    Blurred,
    #[error("something hides the eyes or the mouth")]
    Covered,
    #[error("the views show different people")]
    DifferentPeople,
    #[error(
        "this is not the person who is enrolled under that name: choose another, or forget them first"
    )]
    NameTaken,
    #[error("this looks like `{0}`, who is already enrolled")]
    AlreadyEnrolled(String),
}

/// The one face that a picture is of, if it is fit to enrol.
pub fn choose_subject<'a, 'b>(
    crops: &'a [Tracked<FaceCrop<'b>>],
) -> Result<Result<&'a Tracked<FaceCrop<'b>>, Unfit>> {
    let size = |crop: &Tracked<FaceCrop>| crop.value.view.map_or(0.0, |view| view.size_px);
    let Some(largest) = crops.iter().max_by(|a, b| size(a).total_cmp(&size(b))) else {
        return Ok(Err(Unfit::NoFace));
    };
    if crops.iter().filter(|crop| size(crop) * DOMINANCE > size(largest)).count() > 1 {
        return Ok(Err(Unfit::Several(crops.len())));
    }
    let Some(FaceView { head, size_px, in_frame, covered }) = largest.value.view else {
        return Ok(Err(Unfit::NoFace));
    };
    let turn_deg = head.yaw_deg.hypot(head.pitch_deg);
    let (brightness, detail) = brightness_and_detail(&largest.value)?;
    let faults = [
        (size_px < LEAST_SIZE_PX, Unfit::Small(size_px)),
        (turn_deg > MOST_TURN_DEG, Unfit::Turned(turn_deg)),
        (in_frame < LEAST_IN_FRAME, Unfit::Cut),
        (brightness < LEAST_BRIGHTNESS, Unfit::Dark),
        (detail < LEAST_DETAIL, Unfit::Blurred),
        (covered, Unfit::Covered),
    ];
    Ok(faults
        .into_iter()
        .find(|(applies, _)| *applies)
        .map_or(Ok(largest), |(_, fault)| Err(fault)))
}

/// Of the middle of the crop. Detail is a ratio, so that skin tone and light cancel out.
fn brightness_and_detail(crop: &FaceCrop) -> Result<(f64, f64)> {
    let picture = Picture::new(&crop.image)?;
    let (width, height) = (picture.mat().cols(), picture.mat().rows());
    let face = picture.mat().roi(core::Rect::new(width / 4, height / 4, width / 2, height / 2))?;
    let mut grey = Mat::default();
    imgproc::cvt_color_def(&face, &mut grey, imgproc::COLOR_BGR2GRAY)?;
    let lost_to_blur = |sigma_px| {
        let mut blurred = Mat::default();
        imgproc::gaussian_blur_def(&grey, &mut blurred, core::Size::default(), sigma_px)?;
        core::norm2_def(&grey, &blurred)
    };
    Ok((core::mean_def(&grey)?[0], lost_to_blur(2.0)? / lost_to_blur(5.0)?.max(1.0)))
}

/// Whether these views are of one person, who may be called `name`.
pub fn check_likeness(
    name: &str,
    views: &[Embedding],
    roster: &Roster,
    threshold: f32,
) -> Result<(), Unfit> {
    let differ = |a: &Embedding, b: &Embedding| a.likeness(b) < threshold * DIFFERENT;
    if views.iter().any(|a| views.iter().any(|b| differ(a, b))) {
        return Err(Unfit::DifferentPeople);
    }
    let face = Embedding::mean(views.iter());
    if roster.0.get(name).is_some_and(|known| known.iter().all(|view| differ(view, &face))) {
        return Err(Unfit::NameTaken);
    }
    match roster.likest(&face).filter(|best| best.name != name && best.score >= threshold * SAME) {
        Some(other) => Err(Unfit::AlreadyEnrolled(other.name.into())),
        None => Ok(()),
    }
}
