//! How much the picture moves, and the derivation group, which fires when a movement starts.

use std::collections::VecDeque;

use opencv::core::{self as cv, Mat, Size};
use opencv::imgproc;

use crate::Result;
use crate::matrix::made;

#[derive(Default)]
pub struct Motion {
    previous: Option<Mat>,
}

impl Motion {
    /// The mean change since the last frame, in grey levels. It is measured on a small copy, in
    /// which the sensor's noise has averaged out.
    pub fn measure(&mut self, grey: &Mat) -> Result<f64> {
        let size = Size::new(64, 48);
        let small = made(|out| imgproc::resize(grey, out, size, 0.0, 0.0, imgproc::INTER_AREA))?;
        let change = match &self.previous {
            Some(previous) => cv::norm2(&small, previous, cv::NORM_L1, &cv::no_array())?,
            None => 0.0,
        };
        self.previous = Some(small);
        Ok(change / f64::from(size.area()))
    }
}

/// The usual motion is the median of this long.
const WINDOW_S: f64 = 2.0;
/// A movement is this many times the usual motion, and at least `LEAST_RISE` more.
const RISE: f64 = 2.0;
const LEAST_RISE: f64 = 0.2;
/// One movement may have several bursts. This is below the shortest period that is predicted.
const REFRACTORY_S: f64 = 0.4;

#[derive(Default)]
pub struct Derivation {
    recent: VecDeque<(f64, f64)>,
    was_moving: bool,
    fired_s: Option<f64>,
}

impl Derivation {
    pub fn fires(&mut self, now_s: f64, motion: f64) -> bool {
        self.recent.retain(|&(time_s, _)| (0.0..WINDOW_S).contains(&(now_s - time_s)));
        self.recent.push_back((now_s, motion));
        let mut levels: Vec<_> = self.recent.iter().map(|&(_, motion)| motion).collect();
        let usual = *levels.select_nth_unstable_by(self.recent.len() / 2, f64::total_cmp).1;

        let is_moving = motion > (RISE * usual).max(usual + LEAST_RISE);
        let is_rested = self.fired_s.is_none_or(|fired_s| now_s - fired_s >= REFRACTORY_S);
        let fires = is_moving && !self.was_moving && is_rested;
        self.was_moving = is_moving;
        if fires {
            self.fired_s = Some(now_s);
        }
        fires
    }
}
