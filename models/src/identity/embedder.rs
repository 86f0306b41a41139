//! Turns a face into a point on the unit sphere, with any ArcFace-style network.

use std::slice;

use attune_protocol::FaceCrop;
use glam::{Affine2, Mat2, Vec2};
use opencv::core::{BORDER_REPLICATE, Scalar, Size};
use opencv::imgproc;
use opencv::prelude::*;

use super::IdentitySettings;
use crate::manifest::Sha256;
use crate::{Colour, Device, Error, Library, Network, Picture, Result};

/// Where ArcFace models expect the eyes, the nose and the corners of the mouth, in 112 pixels.
const TEMPLATE: [[f32; 2]; 5] = [
    [38.2946, 51.6963],
    [73.5318, 51.5014],
    [56.0252, 71.7366],
    [41.5493, 92.3655],
    [70.7299, 92.2041],
];
const TEMPLATE_PX: f32 = 112.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Embedding(pub Vec<f32>);

impl Embedding {
    /// The cosine, for two of unit length.
    pub fn likeness(&self, other: &Self) -> f32 {
        // Eight sums side by side, which the compiler may turn into vector instructions.
        let ((ours, our_rest), (theirs, their_rest)) =
            (self.0.as_chunks::<8>(), other.0.as_chunks::<8>());
        let mut sums = [0.0; 8];
        for (a, b) in ours.iter().zip(theirs) {
            sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
        }
        sums.iter().sum::<f32>() + our_rest.iter().zip(their_rest).map(|(a, b)| a * b).sum::<f32>()
    }

    /// Its likeness to anything is the mean of theirs.
    pub(super) fn mean<'a>(views: impl ExactSizeIterator<Item = &'a Self>) -> Self {
        let (count, mut mean) = (views.len() as f32, Vec::new());
        for view in views {
            mean.resize(view.0.len(), 0.0);
            mean.iter_mut().zip(&view.0).for_each(|(sum, value)| *sum += value / count);
        }
        Self(mean)
    }
}

pub struct Embedder {
    network: Network,
    fingerprint: String,
}

impl Embedder {
    /// Fetches the model if it is missing.
    pub fn new(library: &Library, settings: &IdentitySettings) -> Result<Self> {
        let network = library.load(&settings.model, settings.device)?;
        let manifest = network.manifest();
        let weights = library.cache().read(&manifest.name, &manifest.source)?;
        let digest =
            Sha256::of(&weights[..]).map_err(|error| Error::network(&manifest.name, error))?;
        Ok(Self { fingerprint: digest.short().into(), network })
    }

    pub fn name(&self) -> &str {
        &self.network.manifest().name
    }

    /// Of the weights. Embeddings compare only when this is the same.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    pub fn device(&self) -> Device {
        self.network.device()
    }

    pub fn embed(&mut self, crop: &FaceCrop) -> Result<Embedding> {
        let picture = Picture::new(&crop.image)?;
        let points =
            crop.five_points.ok_or_else(|| Error::Picture("a face has no landmarks".into()))?;
        let input = &self.network.manifest().input;
        let scale = Vec2::new(input.width as f32, input.height as f32) / TEMPLATE_PX;
        // OpenCV puts whole coordinates at the centres of pixels, and the crop at their corners.
        let from = points.map(|point| Vec2::from(point) * picture.size() - 0.5);
        let [a, b, c, d, x, y] =
            similarity(from, TEMPLATE.map(|point| Vec2::from(point) * scale)).to_cols_array();

        let (matrix, mut aligned) = (Mat::from_slice_2d(&[[a, c, x], [b, d, y]])?, Mat::default());
        let size = Size::new(input.width, input.height);
        imgproc::warp_affine(
            picture.mat(),
            &mut aligned,
            &matrix,
            size,
            imgproc::INTER_LINEAR,
            BORDER_REPLICATE,
            Scalar::default(),
        )?;
        if input.colour == Colour::Grey {
            imgproc::cvt_color_def(&aligned.clone(), &mut aligned, imgproc::COLOR_BGR2GRAY)?;
        }
        let outputs = self.network.run(slice::from_ref(&aligned))?;
        let mut embedding = Embedding(outputs.get(0, "embedding")?.to_vec());
        let length = embedding.likeness(&embedding).sqrt();
        if !length.is_normal() {
            return Err(Error::network(self.name(), "it gave an embedding with no direction"));
        }
        embedding.0.iter_mut().for_each(|value| *value /= length);
        Ok(embedding)
    }
}

/// The turn, scaling and shift that best takes one set of points to the other.
fn similarity(from: [Vec2; 5], to: [Vec2; 5]) -> Affine2 {
    let [from_centre, to_centre] = [from, to].map(|points| points.iter().sum::<Vec2>() / 5.0);
    let pairs = from.iter().zip(&to).map(|(from, to)| (from - from_centre, to - to_centre));
    let spread: f32 = pairs.clone().map(|(from, _)| from.length_squared()).sum();
    let turn = pairs.map(|(from, to)| Vec2::new(from.dot(to), from.perp_dot(to))).sum::<Vec2>()
        / spread.max(f32::EPSILON);
    let matrix = Mat2::from_cols(turn, turn.perp());
    Affine2::from_mat2_translation(matrix, to_centre - matrix * from_centre)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_pose_of_the_template_is_taken_back_to_it(angle in -3.0..3.0f32, scale in 0.3..3.0f32, x in -99.0..99.0f32) {
            let template = TEMPLATE.map(Vec2::from);
            let pose = Affine2::from_scale_angle_translation(Vec2::splat(scale), angle, Vec2::new(x, 7.0));
            let posed = template.map(|point| pose.transform_point2(point));
            let back = similarity(posed, template);
            prop_assert!(posed.iter().zip(template).all(|(at, home)| back.transform_point2(*at).distance(home) < 0.01));
        }
    }
}
