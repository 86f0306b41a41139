//! Least squares with a penalty on the weights.

use ndarray::{Array1, Array2, ArrayView1, Axis};
use opencv::core::{self as cv, Mat};

use crate::matrix::{to_mat, view};
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub struct Ridge {
    /// A row for each output.
    weights: Array2<f32>,
    offsets: Array1<f32>,
}

impl Ridge {
    /// Both matrices have a row for each example. `penalty` is a share of the inputs' whole
    /// variance, so it means the same for any number and scale of them.
    pub fn fit(mut inputs: Array2<f32>, targets: &Array2<f32>, penalty: f32) -> Result<Self> {
        let mean_input = inputs.mean_axis(Axis(0)).ok_or(Error::Singular)?;
        let mean_target = targets.mean_axis(Axis(0)).ok_or(Error::Singular)?;
        inputs -= &mean_input;
        // The dual form, since there are fewer examples than inputs.
        let mut gram = inputs.dot(&inputs.t());
        let ridge = penalty * gram.diag().sum() + 1e-3;
        gram.diag_mut().mapv_inplace(|value| value + ridge);
        let (gram, targets) = (to_mat(gram.view())?, to_mat((targets - &mean_target).view())?);
        let mut shares = Mat::default();
        if !cv::solve(&gram, &targets, &mut shares, cv::DECOMP_CHOLESKY)? {
            return Err(Error::Singular);
        }
        let weights = view::<f32>(&shares)?.t().dot(&inputs);
        Ok(Self { offsets: mean_target - weights.dot(&mean_input), weights })
    }

    pub fn predict(&self, input: ArrayView1<f32>) -> Array1<f32> {
        self.weights.dot(&input) + &self.offsets
    }
}
