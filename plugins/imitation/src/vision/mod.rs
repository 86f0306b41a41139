//! From a grey frame to focus points, and a signature of what lies around each.

mod focus;
mod gabor;
mod log_polar;

use ndarray::{Array2, Axis, concatenate};
use opencv::core::{self as cv, Mat, MatTraitConst, Point, Size};
use opencv::imgproc;
use serde::{Deserialize, Serialize};

pub use self::focus::{Focus, Gradient};
pub use self::gabor::Gabor;
pub use self::log_polar::local_views;
use crate::matrix::made;
use crate::{Result, Signatures};

pub const WIDTH: i32 = 256;
pub const HEIGHT: i32 = 192;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Features {
    LogPolar,
    #[default]
    Gabor,
    Both,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vision {
    /// The reach of local contrast normalisation, if there is any.
    pub contrast_sigma_px: Option<f64>,
    pub focus: Focus,
    pub features: Features,
    pub gabor: Gabor,
}

/// What was seen in one frame.
pub struct Sight {
    /// The frame as the filters saw it.
    pub retina: Mat,
    /// The scan path, from the most salient point to the least.
    pub points: Vec<Point>,
    pub signatures: Signatures,
}

impl Vision {
    pub fn look(&self, grey: &Mat) -> Result<Sight> {
        let retina = self.retina(grey)?;
        let points = self.focus.scan(&retina)?;
        let log_polar = || local_views(&retina, &points).map(centred).map(unit_rows);
        let gabor = || self.gabor.signatures(&retina, &points).map(unit_rows);
        let signatures = match self.features {
            Features::LogPolar => log_polar()?,
            Features::Gabor => gabor()?,
            Features::Both => {
                unit_rows(concatenate(Axis(1), &[log_polar()?.view(), gabor()?.view()])?)
            }
        };
        Ok(Sight { retina, points, signatures })
    }

    fn retina(&self, grey: &Mat) -> Result<Mat> {
        // Contrast below about 4% is noise, and must not be amplified.
        const CONTRAST_FLOOR: f64 = 0.04;
        let Some(sigma_px) = self.contrast_sigma_px else {
            return made(|out| grey.convert_to(out, cv::CV_32F, 1.0 / 255.0, 0.0));
        };
        // On a logarithm, a dark face and a pale one have the same contrast.
        let logarithms: [f32; 256] = std::array::from_fn(|level| (level as f32 + 16.0).ln());
        let light = made(|out| cv::lut(grey, &Mat::from_slice(&logarithms)?, out))?;
        let surround = blur(&light, sigma_px)?;
        let detail = made(|out| cv::subtract_def(&light, &surround, out))?;
        let power = blur(&made(|out| cv::multiply_def(&detail, &detail, out))?, sigma_px)?;
        let contrast = made(|out| cv::sqrt(&power, out))?;
        let contrast = made(|out| contrast.convert_to(out, -1, 1.0, CONTRAST_FLOOR))?;
        made(|out| cv::divide2_def(&detail, &contrast, out))
    }
}

fn blur(picture: &Mat, sigma_px: f64) -> Result<Mat> {
    let side = kernel_side(sigma_px);
    made(|blurred| imgproc::gaussian_blur_def(picture, blurred, side, sigma_px))
}

fn kernel_side(sigma_px: f64) -> Size {
    let side = 2 * (2.5 * sigma_px) as i32 + 1;
    Size::new(side, side)
}

fn centred(mut rows: Array2<f32>) -> Array2<f32> {
    for mut row in rows.rows_mut() {
        row -= row.mean().unwrap_or_default();
    }
    rows
}

fn unit_rows(mut rows: Array2<f32>) -> Signatures {
    for mut row in rows.rows_mut() {
        row /= row.dot(&row).sqrt().max(1e-6);
    }
    rows
}
