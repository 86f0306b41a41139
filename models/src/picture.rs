//! Between the protocol's images and OpenCV's.

use attune_protocol::{Image, PixelFormat};
use glam::Vec2;
use opencv::boxed_ref::BoxedRef;
use opencv::core::{CV_8UC1, CV_8UC3, Vec3b};
use opencv::prelude::*;
use opencv::{imgcodecs, imgproc};

use crate::{Error, Result};

/// An 8-bit BGR picture. It borrows the pixels of an image that is BGR already.
pub struct Picture<'a>(BoxedRef<'a, Mat>);

impl<'a> Picture<'a> {
    /// The longest side that a picture may have.
    pub const MAX_SIDE_PX: u32 = 16_384;

    pub fn new(image: &'a Image<'_>) -> Result<Self> {
        let Image { width, height, format, pixels } = image;
        let refuse = |why: String| Error::Picture(format!("a {width}x{height} picture {why}"));
        if [width, height].iter().any(|side| !(1..=Self::MAX_SIDE_PX).contains(side)) {
            return Err(refuse(format!("must have sides of 1 to {} pixels", Self::MAX_SIDE_PX)));
        }
        let (rows, cols) = (*height as i32, *width as i32);
        let pixels_of = |channels: i32| match (rows * cols * channels) as usize {
            bytes if bytes == pixels.len() => Ok(&**pixels),
            bytes => Err(refuse(format!("in {format:?} has {bytes} bytes, not {}", pixels.len()))),
        };
        let colour =
            || Ok::<_, Error>(Mat::new_rows_cols_with_bytes::<Vec3b>(rows, cols, pixels_of(3)?)?);

        let mut bgr = Mat::default();
        match format {
            PixelFormat::Bgr => return Ok(Self(colour()?)),
            PixelFormat::Rgb => {
                imgproc::cvt_color_def(&colour()?, &mut bgr, imgproc::COLOR_RGB2BGR)?
            }
            PixelFormat::Grey => {
                let grey = Mat::new_rows_cols_with_data(rows, cols, pixels_of(1)?)?;
                imgproc::cvt_color_def(&grey, &mut bgr, imgproc::COLOR_GRAY2BGR)?;
            }
            PixelFormat::Jpeg => {
                // OpenCV would try its other decoders too, and decode at any size.
                let stated = imagesize::ImageSize { width: cols as usize, height: rows as usize };
                if pixels.starts_with(&[0xff, 0xd8, 0xff])
                    && imagesize::blob_size(pixels).ok() == Some(stated)
                {
                    let flags = imgcodecs::IMREAD_COLOR | imgcodecs::IMREAD_IGNORE_ORIENTATION;
                    bgr = imgcodecs::imdecode(&Mat::from_slice(pixels)?, flags)?;
                }
                if (bgr.rows(), bgr.cols()) != (rows, cols) {
                    return Err(refuse("does not hold a JPEG of that size".into()));
                }
            }
        }
        Ok(Self(bgr.into()))
    }

    pub fn mat(&self) -> &BoxedRef<'a, Mat> {
        &self.0
    }

    pub fn image(&self) -> Result<Image<'_>> {
        image_of(&self.0)
    }

    pub(crate) fn size(&self) -> Vec2 {
        Vec2::new(self.0.cols() as f32, self.0.rows() as f32)
    }
}

/// Borrows a continuous 8-bit BGR or grey matrix.
pub fn image_of(mat: &impl MatTraitConst) -> Result<Image<'_>> {
    let format = match mat.typ() {
        CV_8UC3 => PixelFormat::Bgr,
        CV_8UC1 => PixelFormat::Grey,
        _ => return Err(Error::Picture("a picture must be 8-bit BGR or grey".into())),
    };
    let pixels = mat.data_bytes()?.into();
    Ok(Image { width: mat.cols() as u32, height: mat.rows() as u32, format, pixels })
}

#[cfg(test)]
mod tests {
    use opencv::core::{Scalar, Vector};
    use proptest::prelude::*;

    use super::*;

    fn image(width: u32, height: u32, format: PixelFormat, pixels: &[u8]) -> Image<'_> {
        Image { width, height, format, pixels: pixels.into() }
    }

    fn bgr(image: &Image) -> Vec<u8> {
        Picture::new(image).unwrap().mat().data_bytes().unwrap().to_vec()
    }

    #[test]
    fn every_format_becomes_bgr() {
        assert_eq!(bgr(&image(1, 1, PixelFormat::Bgr, &[1, 2, 3])), [1, 2, 3]);
        assert_eq!(bgr(&image(1, 1, PixelFormat::Rgb, &[1, 2, 3])), [3, 2, 1]);
        assert_eq!(bgr(&image(1, 1, PixelFormat::Grey, &[7])), [7, 7, 7]);

        let grey = Mat::new_rows_cols_with_default(1, 2, CV_8UC3, Scalar::all(128.0)).unwrap();
        let mut jpeg = Vector::new();
        imgcodecs::imencode_def(".jpg", &grey, &mut jpeg).unwrap();
        assert_eq!(bgr(&image(2, 1, PixelFormat::Jpeg, jpeg.as_slice())), [128; 6]);
        assert!(Picture::new(&image(3, 1, PixelFormat::Jpeg, jpeg.as_slice())).is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_an_image_with_the_right_number_of_bytes_is_accepted(
            width in prop_oneof![0..4u32, any::<u32>()],
            height in 0..4u32,
            bytes in 0..20usize,
        ) {
            let fits = bytes > 0 && u64::from(width) * u64::from(height) * 3 == bytes as u64;
            let pixels = vec![0; bytes];
            prop_assert_eq!(Picture::new(&image(width, height, PixelFormat::Bgr, &pixels)).is_ok(), fits);
        }
    }
}
