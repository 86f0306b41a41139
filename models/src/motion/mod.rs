//! What dense optical flow tells: which frames matter, and how each person moves.

mod flow;
mod key_frames;
mod segments;

pub(crate) use key_frames::Pacer;
pub use key_frames::{KeyFrames, Metric, MotionSettings};
pub use segments::{SegmentReader, SegmentSettings};

/// Reads the length of a window.
fn seconds<'de, D: serde::Deserializer<'de>>(from: D) -> Result<std::time::Duration, D::Error> {
    let seconds: f64 = serde::Deserialize::deserialize(from)?;
    if !(0.5..=3600.0).contains(&seconds) {
        return Err(serde::de::Error::custom("a window lasts from 0.5 to 3600 seconds"));
    }
    Ok(std::time::Duration::from_secs_f64(seconds))
}

fn in_seconds<S: serde::Serializer>(time: &std::time::Duration, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_f64(time.as_secs_f64())
}
