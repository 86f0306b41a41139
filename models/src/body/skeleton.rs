//! The body landmark network, and what follows from its points.

use std::slice;

use attune_protocol::{Body, Joint, Keypoints};
use glam::{Vec2, Vec3, Vec3Swizzles};

use crate::detector::sigmoid;
use crate::geometry::{Rect, Region};
use crate::head::Head;
use crate::warp::{Beyond, View, Warper};
use crate::{Device, Library, Network, Picture, Result};

const INPUT_PX: u16 = 256;
/// x, y, depth, visibility and presence.
const VALUES: usize = 5;
/// The points on the body. The next two say how to frame it.
const BODY_POINTS: usize = 33;
/// The network's point for each [`Joint`].
const COCO: [usize; 17] = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28];
const TORSO: [usize; 4] = [11, 12, 23, 24];
/// The side of the network's crop, in sizes of an adult's face.
pub const FRAMING_IN_FACES: f32 = 12.0;
pub const LEAST_PRESENCE: f32 = 0.5;

pub struct SkeletonNetwork {
    network: Network,
    warper: Warper,
}

pub struct Skeleton {
    /// How sure the network is that it saw a body.
    pub presence: f32,
    /// In pixels, with no depth.
    pub points: Vec<Vec3>,
    pub visibility: Vec<f32>,
    /// Where the network should look for this body next.
    pub region: Region,
}

impl SkeletonNetwork {
    pub fn new(library: &Library, device: Device) -> Result<Self> {
        let network = library.load_batched("body-landmarks", device)?;
        Ok(Self { network, warper: Warper::new(INPUT_PX, Beyond::Edge) })
    }

    pub fn device(&self) -> Device {
        self.network.device()
    }

    pub fn read(&mut self, picture: &Picture, view: &View) -> Result<Skeleton> {
        Ok(self.read_all(picture, slice::from_ref(view))?.remove(0))
    }

    /// The network follows whichever face it sees, so two people who stand close get one skeleton
    /// unless each view has the other heads painted out.
    pub fn read_all(&mut self, picture: &Picture, views: &[View]) -> Result<Vec<Skeleton>> {
        let mut run = self.network.begin(views.len());
        for view in views {
            run.add(self.warper.crop(picture, view.region, &view.blanks)?)?;
        }
        let outputs = run.finish()?;
        let skeleton = |(index, view): (usize, &View)| {
            let image_from_crop = view.region.image_from_crop(INPUT_PX.into());
            let values = outputs.get(index, "landmarks")?;
            let point = |at: usize| {
                image_from_crop.transform_point2(Vec2::from_slice(&values[at * VALUES..]))
            };
            Ok(Skeleton {
                presence: outputs.get(index, "presence")?[0],
                points: (0..BODY_POINTS).map(|at| point(at).extend(0.0)).collect(),
                visibility: (0..BODY_POINTS).map(|at| sigmoid(values[at * VALUES + 3])).collect(),
                region: framing([point(BODY_POINTS), point(BODY_POINTS + 1)]),
            })
        };
        views.iter().enumerate().map(skeleton).collect()
    }
}

/// The crop that the network was trained on, from the middle of the hips and a point above the head.
pub fn framing([hips, top]: [Vec2; 2]) -> Region {
    let right = (top - hips).perp().normalize_or(Vec2::X);
    Region { centre: hips, side: (2.5 * hips.distance(top)).max(1.0), right }
}

/// A first crop for the body under a face. It is wide enough for an adult, and the network's own
/// framing then corrects it.
pub fn framing_under(head: Head) -> Region {
    Region::upright(head.centre + Vec2::Y * 3.3 * head.size, FRAMING_IN_FACES * head.size)
}

pub fn neck(points: &[Vec3]) -> Vec2 {
    let [left_shoulder, right_shoulder, ..] = TORSO;
    points[left_shoulder].midpoint(points[right_shoulder]).xy()
}

impl Skeleton {
    /// The body with these `points` in place of its own. A keypoint outside the picture is the
    /// network's estimate, and has no confidence.
    pub fn body(&self, points: &[Vec3], picture_px: Vec2) -> Body {
        let picture = Rect::of_size(picture_px);
        let keypoints = Keypoints::from_fn(|joint: Joint| {
            let at = COCO[joint as usize];
            let point = points[at].xy();
            let confidence = if picture.contains(point) { self.visibility[at] } else { 0.0 };
            (point / picture_px).extend(confidence).into()
        });
        let mut body = Body { bounds: [0.0; 4], score: self.presence, keypoints };
        let head = Head::of_body(&body, picture_px);
        let seen = (0..BODY_POINTS).filter(|at| self.visibility[*at] > 0.5 || TORSO.contains(at));
        let outline = Rect::around(seen.map(|at| points[at].xy())).padded(0.35 * head.size);
        body.bounds = outline.union(head.bounds().padded(0.2 * head.size)).to_box(picture_px);
        body
    }
}
