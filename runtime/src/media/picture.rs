//! Reads one picture file.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use opencv::core::{Mat, MatTraitConst};
use opencv::imgcodecs::{IMREAD_COLOR, imdecode};

/// Eight-bit colour whatever the file holds, and upright by its EXIF orientation.
pub fn read(path: &Path) -> Result<Mat> {
    let bytes = std::fs::read(path)?;
    let size = imagesize::blob_size(&bytes).ok().context("the picture is truncated or damaged")?;
    super::check_size(size.width as u64, size.height as u64)?;
    ensure!(!is_cut_jpeg(&bytes), "the picture is truncated");
    let picture = imdecode(&bytes.as_slice(), IMREAD_COLOR).ok().filter(|picture| !picture.empty());
    picture.context("the picture is truncated or damaged, or in a format that OpenCV cannot read")
}

/// libjpeg makes up the missing part of a JPEG and calls it a success.
fn is_cut_jpeg(bytes: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    let Some(mut rest) = bytes.strip_prefix(b"\xff\xd8") else { return false };
    // The segments before the scan are skipped whole, since a thumbnail has an end marker too.
    while let [0xff, marker, high, low, ..] = *rest
        && marker != START_OF_SCAN
    {
        let length =
            if marker == 0xff { 1 } else { 2 + usize::from(u16::from_be_bytes([high, low])) };
        rest = rest.get(length..).unwrap_or_default();
    }
    !rest.windows(2).any(|pair| pair == b"\xff\xd9")
}
