//! Where a head is and how large it looks, from either a face or a skeleton, so that the two compare.

use attune_protocol::{Body, Joint, Lens, SeenFace};
use glam::Vec2;

use crate::geometry::Rect;

/// A typical adult's face from forehead to chin. A child's is smaller, and so seems further away.
const FACE_M: f32 = 0.18;
// Between the keypoints of a person with such a face.
const EAR_TO_EAR_M: f32 = 0.13;
const NOSE_TO_EARS_M: f32 = 0.12;
const SHOULDERS_M: f32 = 0.33;
const TORSO_M: f32 = 0.5;
/// A webcam's, which sees 70° along the picture's long side. In lengths of that side.
const TYPICAL_FOCAL: f32 = 0.714;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Head {
    pub centre: Vec2,
    /// Of the face, from forehead to chin.
    pub size: f32,
}

impl Head {
    /// In the units of `picture`, which is the picture's size.
    pub fn of_face(seen: &SeenFace, picture: Vec2) -> Self {
        let centre = Rect::from_box(seen.face.bounds, picture).centre();
        Self { centre, size: (seen.size * picture.x).max(f32::EPSILON) }
    }

    pub fn of_body(body: &Body, picture: Vec2) -> Self {
        use Joint::*;
        let at = |joint| Vec2::from_slice(&body.keypoints[joint]) * picture;
        let between = |left, right| at(left).midpoint(at(right));
        let (ears, shoulders) = (between(LeftEar, RightEar), between(LeftShoulder, RightShoulder));
        // Turning only ever shortens a length, so the one that looks longest is the truest.
        let per_metre = [
            at(LeftEar).distance(at(RightEar)) / EAR_TO_EAR_M,
            at(Nose).distance(ears) / NOSE_TO_EARS_M,
            at(LeftShoulder).distance(at(RightShoulder)) / SHOULDERS_M,
            shoulders.distance(between(LeftHip, RightHip)) / TORSO_M,
        ];
        let size = FACE_M * per_metre.into_iter().fold(f32::EPSILON, f32::max);
        Self { centre: at(Nose).midpoint(ears), size }
    }

    pub fn shifted(self, by: Vec2) -> Self {
        Self { centre: self.centre + by, ..self }
    }

    /// Face, ears and hair.
    pub fn bounds(self) -> Rect {
        Rect::centred(self.centre, Vec2::new(1.2, 1.5) * self.size)
    }

    /// How unlike two heads are: the gap between them in face sizes, and more if their sizes differ.
    pub fn distance(self, other: Self) -> f32 {
        let gap = self.centre.distance(other.centre) / self.size.max(other.size);
        gap.hypot((self.size / other.size).ln())
    }

    /// Along the camera's axis. With no `lens` it is rough, and fit only to tell near from far.
    pub fn distance_m(self, picture: Vec2, lens: Option<Lens>) -> f32 {
        let typical = TYPICAL_FOCAL * picture.max_element();
        FACE_M * lens.map_or(typical, |lens| lens.focal[1] * picture.y) / self.size
    }

    /// Forward, left and up from the camera.
    pub fn position_m(self, picture: Vec2, lens: Lens) -> Option<[f32; 3]> {
        let focal = Vec2::from(lens.focal) * picture;
        let forward_m = self.distance_m(picture, Some(lens));
        let aside_m = (Vec2::from(lens.centre) * picture - self.centre) / focal * forward_m;
        (forward_m > 0.0 && aside_m.is_finite()).then_some([forward_m, aside_m.x, aside_m.y])
    }
}
