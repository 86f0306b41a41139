//! The distributions that gestures and performers are drawn from.

use std::f32::consts::TAU;

use fastrand::Rng;
use glam::Vec3;

pub struct Dice(pub Rng);

impl Dice {
    pub fn chance(&mut self, probability: f32) -> bool {
        self.0.f32() < probability
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.0.f32()
    }

    pub fn normal(&mut self, deviation: f32) -> f32 {
        deviation * (-2. * (1. - self.0.f32()).ln()).sqrt() * (TAU * self.0.f32()).cos()
    }

    /// Around 1, and as likely to halve as to double.
    pub fn factor(&mut self, deviation: f32) -> f32 {
        self.normal(deviation).exp()
    }

    pub fn offset(&mut self, deviations: Vec3) -> Vec3 {
        deviations * Vec3::new(self.normal(1.), self.normal(1.), self.normal(1.))
    }

    pub fn pick(&mut self, choices: &[usize]) -> usize {
        choices[self.0.usize(..choices.len())]
    }
}
