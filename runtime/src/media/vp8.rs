//! The size of each frame of a VP8 file. Browsers that record one change it as they please, and
//! this decoder alone does not tell [the log](super::resizes).

use std::ffi::OsStr;

use anyhow::Result;
use opencv::core::{Mat, MatTraitConstManual};
use opencv::videoio::{self as cv, VideoCapture, VideoCaptureTrait};

/// OpenCV 4.6 names no codec for a WebM file.
const CODECS: [&[u8; 4]; 2] = [b"VP80", &[0; 4]];
/// In a frame's first byte: RFC 6386, section 9.1.
const SHOWN: u8 = 0x10;
const UNDECODED: f64 = -1.0;

/// The same file once more, not decoded.
pub struct Headers(VideoCapture);

impl Headers {
    /// `None` for a file of another codec.
    pub fn open(name: &OsStr, codec: [u8; 4]) -> Result<Option<Self>> {
        if !CODECS.contains(&&codec) {
            return Ok(None);
        }
        let mut headers = Self(VideoCapture::from_file(name, cv::CAP_FFMPEG)?);
        headers.0.set(cv::CAP_PROP_FORMAT, UNDECODED)?;
        // Being a frame ahead, it tells of a change before the decoder gets there.
        Ok(headers.advance()?.map(|_| headers))
    }

    /// Moves on by one frame, and gives the size if that frame states one.
    pub fn advance(&mut self) -> Result<Option<[i32; 2]>> {
        let (mut packet, mut size) = (Mat::default(), None);
        while self.0.read(&mut packet)? {
            let bytes = packet.data_bytes()?;
            if let &[_, _, _, 0x9d, 0x01, 0x2a, a, b, c, d, ..] = bytes {
                size = Some([[a, b], [c, d]].map(|it| i32::from(u16::from_le_bytes(it) & 0x3fff)));
            }
            if bytes.first().is_none_or(|tag| tag & SHOWN != 0) {
                break;
            }
        }
        Ok(size)
    }
}
