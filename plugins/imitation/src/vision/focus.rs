//! Where to look: gradient, difference of Gaussians, then competition with inhibition of return.

use ndarray::{Array2, s};
use opencv::core::{self as cv, Mat, Point};
use opencv::imgproc;
use serde::{Deserialize, Serialize};

use super::blur;
use crate::Result;
use crate::matrix::{greatest, made, view};

/// No point is chosen this near the edge, where most of its view would be made up.
const MARGIN_PX: usize = 10;
/// Above the rounding errors of a blank frame.
const LEAST_SALIENCE: f32 = 1e-4;
/// Of the highest salience in the frame. Below it lies the noise on a bare wall, which is always
/// new and would fill the memory.
const LEAST_SHARE: f32 = 0.15;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gradient {
    Norm,
    /// Only change from row to row. The norm spends most points on the outline of the head.
    Vertical,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Focus {
    pub gradient: Gradient,
    pub centre_sigma_px: f64,
    pub surround_sigma_px: f64,
    pub inhibition_radius_px: usize,
    pub points: usize,
}

impl Focus {
    /// The most salient point first. A frame with little in it gives fewer points.
    pub fn scan(&self, retina: &Mat) -> Result<Vec<Point>> {
        let salience = self.salience(retina)?;
        let margin = MARGIN_PX as isize;
        let inner = view::<f32>(&salience)?.slice(s![margin..-margin, margin..-margin]).to_owned();
        let points = self.compete(inner).into_iter();
        Ok(points
            .map(|(x, y)| Point::new((x + MARGIN_PX) as i32, (y + MARGIN_PX) as i32))
            .collect())
    }

    fn salience(&self, retina: &Mat) -> Result<Mat> {
        let smooth = blur(retina, 1.0)?;
        let slope = |dx, dy| made(|out| imgproc::sobel_def(&smooth, out, cv::CV_32F, dx, dy));
        let down = slope(0, 1)?;
        let gradient = match self.gradient {
            Gradient::Norm => {
                let across = slope(1, 0)?;
                made(|out| cv::magnitude(&across, &down, out))?
            }
            Gradient::Vertical => made(|out| cv::absdiff(&down, &cv::Scalar::all(0.0), out))?,
        };
        let centre = blur(&gradient, self.centre_sigma_px)?;
        let surround = blur(&gradient, self.surround_sigma_px)?;
        made(|out| cv::subtract_def(&centre, &surround, out))
    }

    fn compete(&self, mut salience: Array2<f32>) -> Vec<(usize, usize)> {
        let (height, width) = salience.dim();
        let radius = self.inhibition_radius_px;
        let best_of = |row: &[f32]| greatest(row.iter().copied()).unwrap_or_default();
        let mut rows: Vec<&mut [f32]> =
            salience.rows_mut().into_iter().filter_map(|row| row.into_slice()).collect();
        // Each row keeps its champion, so that a round searches only rows whose champion fell.
        let mut champions: Vec<_> = rows.iter().map(|row| best_of(row)).collect();
        let highest = champions.iter().fold(0.0, |highest, champion| champion.1.max(highest));
        let mut points = Vec::new();
        while points.len() < self.points
            && let Some((y, value)) = greatest(champions.iter().map(|champion| champion.1))
            && value > LEAST_SALIENCE.max(LEAST_SHARE * highest)
        {
            let x = champions[y].0;
            points.push((x, y));
            for row in y.saturating_sub(radius)..height.min(y + radius + 1) {
                let reach = (radius.pow(2) - row.abs_diff(y).pow(2)).isqrt();
                let inhibited = x.saturating_sub(reach)..width.min(x + reach + 1);
                rows[row][inhibited.clone()].fill(0.0);
                if inhibited.contains(&champions[row].0) {
                    champions[row] = best_of(rows[row]);
                }
            }
        }
        points
    }
}
