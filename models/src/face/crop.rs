//! The pictures of faces that other nodes read.

use attune_protocol::{FaceCrop, FaceView, Image};
use glam::Vec2;
use opencv::core::Size;
use opencv::imgproc;
use opencv::prelude::*;

use super::mesh::Mesh;
use super::track::Track;
use crate::geometry::{Rect, Region};
use crate::warp::{Beyond, Warper};
use crate::{Picture, Result, image_of};

/// Twice FER2013's 48, so that shrinking to it is an exact average.
const FACE_PX: u16 = 96;
/// With room for the wider framing of identity models.
const CROP_PX: u16 = 144;

pub struct Cropper(Warper);

impl Cropper {
    pub fn new() -> Self {
        Self(Warper::new(CROP_PX, Beyond::Edge))
    }

    pub fn cut(&mut self, picture: &Picture, track: &Track) -> Result<FaceCrop<'static>> {
        let mesh = track.mesh();
        let square = mesh.fer_square();
        let face_share = f32::from(FACE_PX) / f32::from(CROP_PX);
        let region = Region { side: square.side / face_share, ..square };
        let crop_from_image = region.image_from_crop(1.0).inverse();
        Ok(FaceCrop {
            image: owned_image(self.0.crop(picture, region, &[])?)?,
            bounds: Rect::centred(Vec2::splat(0.5), Vec2::splat(face_share)).to_box(Vec2::ONE),
            five_points: Some(
                mesh.five_points().map(|at| crop_from_image.transform_point2(at).into()),
            ),
            view: Some(FaceView {
                head: mesh.head_pose(),
                size_px: square.side,
                in_frame: mesh.bounds().share_within(Rect::of_size(picture.size())),
                covered: track.cover.hides_anything(),
            }),
        })
    }
}

/// A picture that is a cropped face already. It is changed only if it is larger than a crop.
pub fn whole(picture: &Picture, mesh: Option<Mesh>) -> Result<FaceCrop<'static>> {
    let size = picture.size().min(Vec2::splat(CROP_PX.into()));
    let (size, mut shrunk) = (Size::new(size.x as i32, size.y as i32), Mat::default());
    imgproc::resize(picture.mat(), &mut shrunk, size, 0.0, 0.0, imgproc::INTER_AREA)?;
    Ok(FaceCrop {
        image: owned_image(&shrunk)?,
        bounds: [0.0, 0.0, 1.0, 1.0],
        five_points: mesh.map(|mesh| mesh.five_points().map(|at| (at / picture.size()).into())),
        view: None,
    })
}

fn owned_image(mat: &Mat) -> Result<Image<'static>> {
    let Image { width, height, format, pixels } = image_of(mat)?;
    Ok(Image { width, height, format, pixels: pixels.into_owned().into() })
}
