//! Steadies points without making them lag: the 1€ filter of Casiez, Roussel and Vogel (2012).

use std::f32::consts::TAU;

use glam::Vec3;

use crate::camera::Step;

/// Never negative.
pub fn seconds_between(earlier_ns: i64, later_ns: i64) -> f32 {
    later_ns.saturating_sub(earlier_ns).max(0) as f32 * 1e-9
}

/// How far a low-pass filter moves towards a new value.
pub fn follow_share(cutoff_hz: f32, elapsed_s: f32) -> f32 {
    1.0 - 1.0 / (1.0 + TAU * cutoff_hz * elapsed_s)
}

/// The cutoff rises with speed, so that what is at rest is steadied and what moves is followed.
#[derive(Clone, Copy)]
pub struct Cutoff {
    pub at_rest_hz: f32,
    /// What a speed of one object size a second adds.
    pub per_speed_hz: f32,
}

const SPEED_CUTOFF_HZ: f32 = 1.0;

pub struct Smoothed {
    cutoff: Cutoff,
    points: Vec<Vec3>,
    velocities: Vec<Vec3>,
}

impl Smoothed {
    pub fn new(cutoff: Cutoff, points: &[Vec3]) -> Self {
        Self { cutoff, points: points.to_vec(), velocities: vec![Vec3::ZERO; points.len()] }
    }

    pub fn points(&self) -> &[Vec3] {
        &self.points
    }

    /// The camera's own movement passes straight through.
    pub fn update(&mut self, measured: &[Vec3], object_size_px: f32, step: Step) {
        let elapsed_s = step.elapsed_s.max(1e-3);
        let speed_share = follow_share(SPEED_CUTOFF_HZ, elapsed_s);
        for ((point, velocity), measured) in
            self.points.iter_mut().zip(&mut self.velocities).zip(measured)
        {
            *point += step.shift_px.extend(0.0);
            *velocity = velocity.lerp((measured - *point) / elapsed_s, speed_share);
            let speed = velocity.truncate().length() / object_size_px.max(1.0);
            let cutoff_hz = self.cutoff.at_rest_hz + self.cutoff.per_speed_hz * speed;
            *point = point.lerp(*measured, follow_share(cutoff_hz, elapsed_s));
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec2;

    use super::*;

    /// The largest error in the second second, for an object 100 px across.
    fn worst_error_px(fps: f32, speed_px: f32, noise_px: f32) -> f32 {
        let mut smoothed =
            Smoothed::new(Cutoff { at_rest_hz: 0.5, per_speed_hz: 20.0 }, &[Vec3::ZERO]);
        let step = Step { elapsed_s: 1.0 / fps, shift_px: Vec2::ZERO };
        let error = |frame: i32| {
            let truth = speed_px * frame as f32 / fps;
            smoothed.update(&[Vec3::X * (truth + noise_px * (-1f32).powi(frame))], 100.0, step);
            (smoothed.points()[0].x - truth).abs()
        };
        (1..2 * fps as i32)
            .map(error)
            .collect::<Vec<_>>()
            .into_iter()
            .skip(fps as usize)
            .fold(0.0, f32::max)
    }

    #[test]
    fn jitter_is_halved_and_movement_is_followed_at_any_rate() {
        for fps in [10.0, 30.0, 60.0] {
            assert!(worst_error_px(fps, 0.0, 1.0) < 0.5, "{fps}");
            assert!(worst_error_px(fps, 300.0, 0.0) < 1.0, "{fps}");
        }
    }
}
