//! Saves a battery. With nobody there and nothing moving, one frame a second is enough to keep
//! saying so.

use anyhow::Result;
use attune_models::{Picture, Stillness};

use crate::clock::{MILLISECOND_NS, SECOND_NS};

/// Longer than it takes to find someone who has stopped moving.
const AWAKE_NS: i64 = 3 * SECOND_NS;
const GLANCE_NS: i64 = 90 * MILLISECOND_NS;
const IDLE_FRAME_NS: i64 = SECOND_NS;
/// Above an accelerometer's noise, and as much as a tilt of 3°.
const NUDGE_M_S2: f32 = 0.5;

#[derive(Default)]
pub struct Idler {
    stillness: Stillness,
    at_rest_m_s2: [f32; 3],
    awake_until_ns: i64,
    next_glance_ns: i64,
    next_frame_ns: i64,
}

impl Idler {
    pub fn wake(&mut self, now_ns: i64) {
        self.awake_until_ns = now_ns + AWAKE_NS;
    }

    pub fn is_awake(&self, now_ns: i64) -> bool {
        now_ns < self.awake_until_ns
    }

    pub fn feel(&mut self, acceleration_m_s2: [f32; 3], now_ns: i64) {
        let mut axes = acceleration_m_s2.iter().zip(self.at_rest_m_s2);
        if axes.any(|(now, at_rest)| (now - at_rest).abs() > NUDGE_M_S2) {
            self.at_rest_m_s2 = acceleration_m_s2;
            self.wake(now_ns);
        }
    }

    /// Whether this frame need even be decoded.
    pub fn wants_picture(&self, now_ns: i64) -> bool {
        self.is_awake(now_ns) || now_ns >= self.next_glance_ns
    }

    pub fn lets_through(&mut self, picture: &Picture, now_ns: i64) -> Result<bool> {
        if now_ns >= self.next_glance_ns {
            self.next_glance_ns = now_ns + GLANCE_NS;
            if self.stillness.has_moved(picture)? {
                self.wake(now_ns);
            }
        }
        let passes = self.is_awake(now_ns) || now_ns >= self.next_frame_ns;
        if passes {
            self.next_frame_ns = now_ns + IDLE_FRAME_NS;
        }
        Ok(passes)
    }
}
