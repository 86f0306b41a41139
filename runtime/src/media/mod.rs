//! Cameras, streams and files, through OpenCV.

mod address;
mod capture;
mod container;
mod files;
mod framer;
mod gstreamer;
mod idler;
mod picture;
mod player;
pub mod resizes;
mod settings;
mod stream;
mod upright;
mod vp8;

pub use address::Address;
pub use files::{MediaFile, list_files};
pub use framer::{Calibration, FieldOfView, Framer, Rotation, View};
pub use idler::Idler;
pub use player::Player;
pub use settings::SourceSettings;
pub use upright::Upright;

/// The largest picture that is decoded: 120 megapixels, and within what OpenCV can warp.
const MAX_PIXELS: u64 = 120_000_000;
const MAX_SIDE: u64 = 16_384;

fn check_size(width: u64, height: u64) -> anyhow::Result<()> {
    anyhow::ensure!(
        width.max(height) <= MAX_SIDE && width * height <= MAX_PIXELS,
        "it is {width}x{height}, past the limit of {MAX_SIDE} pixels a side and {} megapixels",
        MAX_PIXELS / 1_000_000
    );
    Ok(())
}
