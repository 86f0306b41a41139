//! The Gabor signature: each filter's mean and deviation, in each cell of a grid around a point.

use std::f64::consts::PI;
use std::ops::Range;

use ndarray::{Array2, Axis, concatenate};
use opencv::core::{self as cv, Mat, MatTraitConst, MatTraitConstManual, Point};
use opencv::imgproc;
use serde::{Deserialize, Serialize};

use super::{centred, kernel_side};
use crate::Result;
use crate::matrix::made;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gabor {
    /// Of the finest filters. Each further octave doubles it, by halving the picture.
    pub sigma_px: f64,
    /// The wavelength in sigmas (equation 11).
    pub gamma: f64,
    /// 0 answers to lines and 90 to edges, whose mean then tells which side is the darker.
    pub phase_deg: f64,
    pub octaves: usize,
    pub orientations: usize,
    /// Cells a side.
    pub grid: usize,
    pub cell_px: i32,
    /// From one cell to the next.
    pub stride_px: i32,
}

impl Gabor {
    /// A row for each point: all the means, then all the deviations less their average.
    pub fn signatures(&self, retina: &Mat, points: &[Point]) -> Result<Array2<f32>> {
        let cells = self.cell_corners();
        let shape = (points.len(), self.octaves * self.orientations * cells.len());
        let (mut means, mut deviations) =
            (vec![0.0; shape.0 * shape.1], vec![0.0; shape.0 * shape.1]);
        let mut picture = retina.try_clone()?;
        for octave in 0..self.octaves {
            if octave > 0 {
                picture = made(|out| imgproc::pyr_down_def(&picture, out))?;
            }
            let span = |start: i32, limit: i32| {
                let first = (start >> octave).clamp(0, limit - 1);
                first as usize..((start + self.cell_px) >> octave).clamp(first + 1, limit) as usize
            };
            let (width, height) = (picture.cols(), picture.rows());
            for orientation in 0..self.orientations {
                let [sums, squares] = self.integrate(&picture, orientation)?;
                let (sums, squares) = (sums.data_typed()?, squares.data_typed()?);
                let first_column = (octave * self.orientations + orientation) * cells.len();
                for (row, point) in points.iter().enumerate() {
                    for (index, cell) in (row * shape.1 + first_column..).zip(&cells) {
                        let (xs, ys) =
                            (span(point.x + cell.x, width), span(point.y + cell.y, height));
                        let mean = mean_over(sums, width as usize + 1, &xs, &ys);
                        let power = mean_over(squares, width as usize + 1, &xs, &ys);
                        means[index] = mean as f32;
                        deviations[index] = (power - mean * mean).max(0.0).sqrt() as f32;
                    }
                }
            }
        }
        let means = Array2::from_shape_vec(shape, means)?;
        // Deviations are all positive, which would make any two signatures look alike.
        let deviations = centred(Array2::from_shape_vec(shape, deviations)?);
        Ok(concatenate(Axis(1), &[means.view(), deviations.view()])?
            .as_standard_layout()
            .into_owned())
    }

    fn cell_corners(&self) -> Vec<Point> {
        let grid = self.grid as i32;
        let corner = |cell| (2 * cell + 1 - grid) * self.stride_px / 2 - self.cell_px / 2;
        (0..grid * grid).map(|cell| Point::new(corner(cell % grid), corner(cell / grid))).collect()
    }

    /// The integral images of one filter's response, and of its square.
    fn integrate(&self, picture: &Mat, orientation: usize) -> Result<[Mat; 2]> {
        let theta = PI * orientation as f64 / self.orientations as f64;
        let (sigma, phase) = (self.sigma_px, self.phase_deg.to_radians());
        // Equation 10, whose envelope is garbled in print: it is exp(-(x² + y²) / 2σ²).
        let side = kernel_side(sigma);
        let kernel = imgproc::get_gabor_kernel(
            side,
            sigma,
            theta,
            sigma * self.gamma,
            1.0,
            phase,
            cv::CV_32F,
        )?;
        let response = made(|out| imgproc::filter_2d_def(picture, out, -1, &kernel))?;
        let (mut sums, mut squares) = (Mat::default(), Mat::default());
        imgproc::integral2(&response, &mut sums, &mut squares, cv::CV_64F, cv::CV_64F)?;
        Ok([sums, squares])
    }
}

fn mean_over(integral: &[f64], stride: usize, xs: &Range<usize>, ys: &Range<usize>) -> f64 {
    let strip = |y: usize| integral[y * stride + xs.end] - integral[y * stride + xs.start];
    (strip(ys.end) - strip(ys.start)) / (xs.len() * ys.len()) as f64
}
