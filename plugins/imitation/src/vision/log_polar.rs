//! The log-polar view around a point.

use std::f32::consts::TAU;
use std::sync::LazyLock;

use ndarray::Array2;
use opencv::core::{self as cv, Mat, Point, Point2f};
use opencv::imgproc;

use crate::Result;
use crate::matrix::{made, view};

const SIDE: usize = 32;
const RADIUS_PX: f32 = 20.0;

static OFFSETS: LazyLock<[Point2f; SIDE * SIDE]> = LazyLock::new(|| {
    std::array::from_fn(|index| {
        let radius = RADIUS_PX.powf((index / SIDE) as f32 / (SIDE - 1) as f32);
        let (sine, cosine) = (TAU * (index % SIDE) as f32 / SIDE as f32).sin_cos();
        Point2f::new(radius * cosine, radius * sine)
    })
});

/// A row for each point: 32 rings from 1 to 20 pixels out, each of 32 angles clockwise from the right.
pub fn local_views(retina: &Mat, points: &[Point]) -> Result<Array2<f32>> {
    if points.is_empty() {
        return Ok(Array2::zeros((0, OFFSETS.len())));
    }
    let around = |point: &Point| {
        let centre = Point2f::new(point.x as f32, point.y as f32);
        OFFSETS.iter().map(move |offset| centre + *offset)
    };
    let places: Vec<_> = points.iter().flat_map(around).collect();
    let map = Mat::new_rows_cols_with_data(points.len() as i32, OFFSETS.len() as i32, &places)?;
    let (linear, border) = (imgproc::INTER_LINEAR, cv::BORDER_REPLICATE);
    let views = made(|out| {
        imgproc::remap(retina, out, &map, &cv::no_array(), linear, border, cv::Scalar::default())
    })?;
    Ok(view(&views)?.to_owned())
}
