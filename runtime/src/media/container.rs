//! Two facts that OpenCV gets wrong about a video file, read from its container instead.
//!
//! It plays a truncated file up to the cut and ends as if all were well, and its frame count is
//! too rough to tell. And the sign of the rotation that it reports depends on its version.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::Rotation;

/// Far more than any real file has at one level, and few enough to walk at once.
const MAX_BOXES: usize = 1 << 20;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Container {
    /// How many bytes the file should have beyond its end.
    pub missing_bytes: u64,
    pub rotation: Rotation,
}

pub fn inspect(file: &File) -> io::Result<Container> {
    let length = file.metadata()?.len();
    let Some(start) = bytes_at::<12>(file, 0) else { return Ok(Container::default()) };
    let mut rotation = None;
    let declared_length = match (&start[..4], &start[4..8]) {
        (_, b"ftyp" | b"moov" | b"mdat" | b"wide" | b"free") => {
            rotation = mp4_rotation(file, length);
            // Phones append data of their own, which may look like a box with any size.
            let media = boxes(file, 0..length)
                .filter(|(name, _)| [b"moov", b"moof", b"mdat"].contains(&name));
            media.last().map(|(_, content)| content.end)
        }
        (b"RIFF", _) => bytes_at(file, 4)
            .map(u32::from_le_bytes)
            .filter(|&size| size != u32::MAX)
            .map(|size| u64::from(size) + 8),
        (b"\x1a\x45\xdf\xa3", _) => {
            matroska_element_end(file, 0).and_then(|end| matroska_element_end(file, end))
        }
        _ => None,
    };
    let missing_bytes = declared_length.unwrap_or(0).saturating_sub(length);
    Ok(Container { missing_bytes, rotation: rotation.unwrap_or_default() })
}

fn bytes_at<const N: usize>(file: &File, offset: u64) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
}

/// The MP4 boxes that lie side by side in a range: each one's name and where its content is.
fn boxes(file: &File, within: Range<u64>) -> impl Iterator<Item = ([u8; 4], Range<u64>)> {
    let mut start = within.start;
    std::iter::from_fn(move || {
        let size = bytes_at(file, start).filter(|_| start < within.end).map(u32::from_be_bytes)?;
        let (header, size) = match size {
            0 => (8, within.end - start),
            1 => (16, u64::from_be_bytes(bytes_at(file, start + 8)?)),
            size => (8, u64::from(size)),
        };
        let name = bytes_at(file, start + 4).filter(|_| size >= header)?;
        let content = start + header..start.checked_add(size)?;
        start = content.end;
        Some((name, content))
    })
    .take(MAX_BOXES)
}

/// From the matrix in the header of the first track that has a width.
fn mp4_rotation(file: &File, length: u64) -> Option<Rotation> {
    let named = |name: &'static [u8; 4], within| {
        boxes(file, within).filter(move |found| found.0 == *name).map(|found| found.1)
    };
    let tracks = named(b"moov", 0..length).flat_map(|movie| named(b"trak", movie));
    tracks.flat_map(|track| named(b"tkhd", track)).find_map(|header| {
        // The header ends with a 3x3 matrix, the width and the height, four bytes each.
        let field = |index: u64| {
            bytes_at(file, header.end.checked_sub(44 - 4 * index)?).map(i32::from_be_bytes)
        };
        let (cosine, sine) = (f64::from(field(0)?), f64::from(field(1)?));
        let degrees = (sine.atan2(cosine).to_degrees() / 90.0).round() as i64 * 90;
        (field(9)? != 0).then(|| degrees.try_into().ok())?
    })
}

/// For an element with a four-byte id. A live recording's has no known end.
fn matroska_element_end(file: &File, start: u64) -> Option<u64> {
    let size = u64::from_be_bytes(bytes_at(file, start + 4)?);
    let length = Some(u64::from(size.leading_zeros()) + 1).filter(|&length| length <= 8)?;
    let unknown = (1 << (7 * length)) - 1;
    let size = (size >> (64 - 8 * length)) & unknown;
    (size != unknown).then_some(start + 4 + length + size)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;

    use super::*;

    fn inspect_bytes(bytes: &[u8]) -> Container {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).unwrap();
        inspect(&file).unwrap()
    }

    #[test]
    fn a_phones_trailer_is_not_taken_for_a_cut() {
        let whole = b"\0\0\0\x08ftyp\0\0\0\x0cmdat1234";
        assert_eq!(inspect_bytes(&whole[..17]).missing_bytes, 3);
        assert_eq!(inspect_bytes(&[whole, &b"\x7f\0\0\0SEFH"[..]].concat()).missing_bytes, 0);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_box_of_any_size_is_measured_without_overflow(
            name in prop::sample::select(vec![b"moov", b"mdat"]),
            size in prop_oneof![16..64u64, Just(u64::MAX - 8), any::<u64>().prop_map(|size| size.clamp(16, u64::MAX - 8))],
            content in prop::collection::vec(0..2u8, 0..40),
        ) {
            let bytes = [b"\0\0\0\x08ftyp\0\0\0\x01", &name[..], &size.to_be_bytes(), &content].concat();
            prop_assert_eq!(inspect_bytes(&bytes).missing_bytes, (size + 8).saturating_sub(bytes.len() as u64));
        }
    }
}
