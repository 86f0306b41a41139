//! The latest segment features, which tell how each person looked and moved of late.

use attune_sdk::protocol::{Body, PerFrame, Segments};

/// Their name in [`Demonstration::extra`](crate::learner::Demonstration::extra).
pub const SEGMENTS: &str = "segments";
/// Features that are older than this say nothing of a performance that has just ended.
const STALE_NS: i64 = 2_000_000_000;

#[derive(Default)]
pub struct Looks(pub Option<PerFrame<Segments>>);

impl Looks {
    /// Those of the box that overlaps this body's most.
    pub fn of(&self, body: &Body, captured_ns: i64) -> Option<&[f32]> {
        let latest =
            self.0.as_ref().filter(|it| (captured_ns - it.captured_ns).abs() < STALE_NS)?;
        let shared = |other: [f32; 4]| {
            let side = |low: usize| {
                body.bounds[low + 2].min(other[low + 2]) - body.bounds[low].max(other[low])
            };
            side(0).max(0.) * side(1).max(0.)
        };
        let overlaps = latest.value.iter().map(|it| (shared(it.value.bounds), &it.value.features));
        let (area, features) = overlaps.max_by(|one, other| one.0.total_cmp(&other.0))?;
        (area > 0.).then_some(features)
    }
}
