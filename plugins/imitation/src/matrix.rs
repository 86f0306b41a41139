//! Matrices, between ndarray (which multiplies them fast), OpenCV and storage.

use ndarray::{Array2, ArrayView2};
use opencv::core::{self as cv, DataType, Mat, MatTraitConst, MatTraitConstManual};
use serde::{Deserialize, Serialize};

use crate::Result;

/// One row for each focus point, of length 1.
pub type Signatures = Array2<f32>;

/// The result of an OpenCV function that writes to an argument.
pub(crate) fn made(write: impl FnOnce(&mut Mat) -> opencv::Result<()>) -> Result<Mat> {
    let mut result = Mat::default();
    write(&mut result)?;
    Ok(result)
}

pub(crate) fn to_mat<T: DataType>(matrix: ArrayView2<T>) -> Result<Mat> {
    let (rows, columns) = matrix.dim();
    let values = matrix.as_standard_layout();
    let values = values.as_slice().unwrap_or_default();
    Ok(Mat::new_rows_cols_with_data(rows as i32, columns as i32, values)?.try_clone()?)
}

pub(crate) fn view<T: DataType>(mat: &Mat) -> Result<ArrayView2<'_, T>> {
    Ok(ArrayView2::from_shape((mat.rows() as usize, mat.cols() as usize), mat.data_typed()?)?)
}

/// The index of the greatest value, and that value.
pub(crate) fn greatest(values: impl IntoIterator<Item = f32>) -> Option<(usize, f32)> {
    values.into_iter().enumerate().reduce(|best, next| if next.1 > best.1 { next } else { best })
}

/// A matrix at one byte a value, row by row: a value is `(byte - 128) * step`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Packed {
    pub rows: usize,
    pub columns: usize,
    pub step: f64,
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
}

impl Packed {
    pub fn new(matrix: &Array2<f32>) -> Self {
        let peak = matrix.fold(f32::MIN_POSITIVE, |peak, value| peak.max(value.abs()));
        let bytes = matrix.iter().map(|value| (value / peak * 127.0 + 128.5) as u8).collect();
        let (rows, columns) = matrix.dim();
        Self { rows, columns, step: f64::from(peak) / 127.0, bytes }
    }

    pub fn unpack(&self) -> Result<Array2<f32>> {
        let mut values = vec![0.0; self.bytes.len()];
        if !values.is_empty() {
            let mut target = Mat::from_slice_mut(&mut values)?;
            let bytes = Mat::from_slice(&self.bytes)?;
            bytes.convert_to(&mut target, cv::CV_32F, self.step, -128.0 * self.step)?;
        }
        Ok(Array2::from_shape_vec((self.rows, self.columns), values)?)
    }
}
