//! Films a picture: places it in the frame, lights it and adds noise.

use fastrand::Rng;
use opencv::core::{self as cv, Mat, MatTrait, MatTraitConst, Point2f, Rect, Size};
use opencv::imgproc;

use crate::Result;
use crate::matrix::made;
use crate::vision::{HEIGHT, WIDTH};

/// A number between these two.
pub fn between(random: &mut Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * random.f64()
}

/// Right and down in pixels, roll in degrees, and the change of size and of brightness.
#[derive(Clone, Copy, Debug, Default)]
pub struct Placement([f64; 5]);

impl Placement {
    const REACH: [f64; 5] = [20.0, 10.0, 5.0, 0.08, 0.15];

    pub fn random(random: &mut Rng) -> Self {
        Self(Self::REACH.map(|reach| between(random, -reach, reach)))
    }

    pub fn towards(self, other: Self, share: f64) -> Self {
        Self(std::array::from_fn(|axis| self.0[axis] + share * (other.0[axis] - self.0[axis])))
    }

    /// Nobody holds quite still.
    pub fn swaying(self, time_s: f64) -> Self {
        const RADIANS_PER_S: [f64; 5] = [1.1, 1.7, 0.7, 0.5, 0.3];
        let sway = |axis: usize| 0.08 * Self::REACH[axis] * (RADIANS_PER_S[axis] * time_s).sin();
        Self(std::array::from_fn(|axis| self.0[axis] + sway(axis)))
    }
}

pub struct Camera {
    /// Twice a frame each way. Cutting each frame's noise from it is far quicker than drawing it.
    noise: Mat,
    random: Rng,
}

impl Camera {
    /// `noise` is a standard deviation in grey levels.
    pub fn new(noise: f64, mut random: Rng) -> Result<Self> {
        // Three uniform numbers from -1 to 1 add up to nearly a standard normal one.
        let mut draw = || (0..3).map(|_| between(&mut random, -noise, noise)).sum::<f64>() as f32;
        let values: Vec<f32> = (0..4 * WIDTH * HEIGHT).map(|_| draw()).collect();
        let noise = Mat::new_rows_cols_with_data(2 * HEIGHT, 2 * WIDTH, &values)?.try_clone()?;
        Ok(Self { noise, random })
    }

    pub fn film(&mut self, picture: &Mat, placement: Placement) -> Result<Mat> {
        let Placement([right_px, down_px, roll_deg, growth, brightening]) = placement;
        let centre = Point2f::new(picture.cols() as f32 / 2.0, picture.rows() as f32 / 2.0);
        let mut frame_from_picture =
            imgproc::get_rotation_matrix_2d(centre, roll_deg, 1.0 + growth)?;
        *frame_from_picture.at_2d_mut::<f64>(0, 2)? +=
            right_px + f64::from(WIDTH / 2) - f64::from(centre.x);
        *frame_from_picture.at_2d_mut::<f64>(1, 2)? +=
            down_px + f64::from(HEIGHT / 2) - f64::from(centre.y);
        let size = Size::new(WIDTH, HEIGHT);
        let placed = made(|out| {
            let (linear, border) = (imgproc::INTER_LINEAR, cv::BORDER_REFLECT);
            imgproc::warp_affine(
                picture,
                out,
                &frame_from_picture,
                size,
                linear,
                border,
                cv::Scalar::default(),
            )
        })?;
        let lit = made(|out| placed.convert_to(out, cv::CV_32F, 1.0 + brightening, 0.0))?;
        let patch = Rect::new(self.random.i32(0..WIDTH), self.random.i32(0..HEIGHT), WIDTH, HEIGHT);
        made(|out| cv::add(&lit, &self.noise.roi(patch)?, out, &cv::no_array(), cv::CV_8U))
    }
}
