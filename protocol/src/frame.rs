//! Frames, and the envelope of everything derived from one.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

/// The `v` of every message. It decodes only from the version that this crate speaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(try_from = "u32", into = "u32")]
#[cfg_attr(feature = "schema", schemars(extend("const" = Version::NUMBER)))]
pub struct Version;

impl Version {
    pub const NUMBER: u32 = 1;
}

impl From<Version> for u32 {
    fn from(_: Version) -> Self {
        Version::NUMBER
    }
}

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(number: u32) -> Result<Self, String> {
        match number {
            Self::NUMBER => Ok(Self),
            _ => Err(format!("it is protocol version {number}, and this is {}", Self::NUMBER)),
        }
    }
}

/// A frame, or something derived from it, with what is needed to tell which frame that was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct PerFrame<T> {
    pub v: Version,
    pub source: String,
    pub captured_ns: i64,
    pub frame: FrameInfo,
    pub footage: Footage,
    pub value: T,
}

impl<T> PerFrame<T> {
    /// Another value about the same frame.
    pub fn with<U>(&self, value: U) -> PerFrame<U> {
        PerFrame {
            v: Version,
            source: self.source.clone(),
            captured_ns: self.captured_ns,
            frame: self.frame,
            footage: self.footage,
            value,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct FrameInfo {
    pub index: u64,
    pub width: u32,
    pub height: u32,
}

/// What a frame is part of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Footage {
    /// Changes with each file. Nothing is remembered from one scene to the next.
    pub scene: u64,
    /// The scene is this one picture, so it is judged at once and in full.
    pub still: bool,
    pub lens: Option<Lens>,
}

/// A pinhole camera. `x` values are in picture widths and `y` values in picture heights.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Lens {
    pub focal: [f32; 2],
    pub centre: [f32; 2],
}

/// An upright picture. Decoding borrows the pixels from the message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Image<'a> {
    pub width: u32,
    pub height: u32,
    pub format: PixelFormat,
    /// MessagePack's `bin`.
    #[serde(borrow, with = "serde_bytes")]
    #[cfg_attr(feature = "schema", schemars(with = "serde_json::Value"))]
    pub pixels: Cow<'a, [u8]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum PixelFormat {
    /// Rows from the top, three bytes a pixel, no padding.
    Bgr,
    Rgb,
    Grey,
    Jpeg,
}
