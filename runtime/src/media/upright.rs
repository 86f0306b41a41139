//! Keeps the picture of a camera that is carried about upright: by gravity where an IMU can tell,
//! and else by the faces in it.

use std::f32::consts::FRAC_PI_2;

use anyhow::Result;
use attune_models::{Library, Picture, WayUp};

use super::Rotation;
use crate::clock::SECOND_NS;

const GRAVITY_M_S2: f32 = 9.81;
/// Well past the halfway mark of 45°, so that a camera held at a slant does not flip to and fro.
const TURN_PAST_RAD: f32 = 55f32.to_radians();
/// How long an IMU's word stands.
const TRUST_NS: i64 = SECOND_NS;

pub struct Upright {
    faces: WayUp,
    rotation: Rotation,
    trusted_until_ns: i64,
}

impl Upright {
    pub fn new(library: &Library, rotation: Rotation) -> Result<Self> {
        Ok(Self { faces: WayUp::new(library)?, rotation, trusted_until_ns: i64::MIN })
    }

    pub fn start_afresh(&mut self, rotation: Rotation) {
        self.faces.forget();
        self.rotation = rotation;
    }

    pub fn feel(&mut self, acceleration_m_s2: [f32; 3], now_ns: i64) {
        if let Some(rotation) = by_gravity(acceleration_m_s2, self.rotation) {
            (self.rotation, self.trusted_until_ns) = (rotation, now_ns + TRUST_NS);
        }
    }

    pub fn rotation_for(&mut self, picture: &Picture, now_ns: i64) -> Result<Rotation> {
        if now_ns >= self.trusted_until_ns {
            let turns = &mut self.rotation.quarter_turns;
            *turns = self.faces.quarter_turns(picture, *turns, now_ns)?;
        }
        Ok(self.rotation)
    }
}

/// `None` while the camera points at the ceiling or the floor, or is being shaken.
fn by_gravity([forward, left, up]: [f32; 3], current: Rotation) -> Option<Rotation> {
    let across = left.hypot(up);
    let is_steady = (across.hypot(forward) / GRAVITY_M_S2 - 1.0).abs() < 0.25;
    (is_steady && across > 0.5 * GRAVITY_M_S2).then(|| {
        let roll = left.atan2(up);
        let off = roll - FRAC_PI_2 * f32::from(current.quarter_turns);
        let nearest = Rotation { quarter_turns: (roll / FRAC_PI_2).round().rem_euclid(4.0) as u8 };
        if off.cos() < TURN_PAST_RAD.cos() { nearest } else { current }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn turns(roll_deg: f32, quarter_turns: u8) -> u8 {
        let (left, up) = roll_deg.to_radians().sin_cos();
        by_gravity([0.0, 9.8 * left, 9.8 * up], Rotation { quarter_turns }).unwrap().quarter_turns
    }

    #[test]
    fn it_turns_only_well_past_halfway_and_only_when_gravity_can_tell() {
        assert_eq!([50.0, 60.0, 180.0, -60.0].map(|roll| turns(roll, 0)), [0, 1, 2, 3]);
        assert_eq!([-40.0, -30.0].map(|roll| turns(roll, 3)), [3, 0]);
        for unclear in [[9.6, 1.0, 1.0], [0.0, 20.0, 9.8], [0.0; 3]] {
            assert_eq!(by_gravity(unclear, Rotation::default()), None);
        }
    }
}
