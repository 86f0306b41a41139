//! The face mesh network, and what follows from its 468 points.

use attune_protocol::HeadPose;
use glam::{Vec2, Vec3, Vec3Swizzles};

use super::movement::Posture;
use crate::detector::sigmoid;
use crate::geometry::{Rect, Region};
use crate::warp::{Beyond, View, Warper};
use crate::{Device, Library, Network, Picture, Result};

const INPUT_PX: u16 = 192;
const POINTS: usize = 468;
/// The network expects a face to fill two thirds of its crop.
pub const ROOM: f32 = 1.5;

// Each pair starts with the point that is further left in the picture.
const OUTER_EYE_CORNERS: [usize; 2] = [33, 263];
const INNER_EYE_CORNERS: [usize; 2] = [133, 362];
const MOUTH_CORNERS: [usize; 2] = [61, 291];
const TEMPLES: [usize; 2] = [234, 454];
/// The inner edges of the upper and the lower lip, at three places about the middle.
const LIPS: [[usize; 2]; 3] = [[82, 87], [13, 14], [312, 317]];
const NOSE_TIP: usize = 1;
const FOREHEAD: usize = 151;
const UNDER_NOSE: usize = 164;

// Medians over FER2013 training pictures, in picture sides.
const FER_MESH_RADIUS: f32 = 0.301;
const FER_MESH_BELOW_CENTRE: f32 = 0.069;
/// A turned face is framed about a point this far behind the middle of its mesh.
const FER_MESH_BEFORE_CENTRE: f32 = 0.156;

pub struct MeshNetwork {
    network: Network,
    warper: Warper,
}

pub struct Reading {
    /// How sure the network is that it saw a face.
    pub presence: f32,
    pub points: Vec<Vec3>,
}

impl MeshNetwork {
    pub fn new(library: &Library, device: Device) -> Result<Self> {
        let network = library.load_batched("face-mesh", device)?;
        Ok(Self { network, warper: Warper::new(INPUT_PX, Beyond::Edge) })
    }

    pub fn device(&self) -> Device {
        self.network.device()
    }

    pub fn read(&mut self, picture: &Picture, region: Region) -> Result<Reading> {
        Ok(self.read_all(picture, vec![View { region, blanks: Vec::new() }])?.remove(0))
    }

    /// Reads the face in each view. A face that was well off its middle is read again, since the
    /// points are accurate only on a face that is framed as in training.
    pub fn read_all(&mut self, picture: &Picture, views: Vec<View>) -> Result<Vec<Reading>> {
        let mut readings = self.read_once(picture, &views)?;
        let (mut rough, mut reframed) = (Vec::new(), Vec::new());
        for (reading, view) in readings.iter_mut().zip(views) {
            let region = Mesh(&reading.points).region();
            if reading.presence > 0.01 && view.region.distance(region) > 0.08 {
                rough.push(reading);
                reframed.push(View { region, ..view });
            }
        }
        for (rough, better) in rough.into_iter().zip(self.read_once(picture, &reframed)?) {
            *rough = better;
        }
        Ok(readings)
    }

    fn read_once(&mut self, picture: &Picture, views: &[View]) -> Result<Vec<Reading>> {
        let mut run = self.network.begin(views.len());
        for view in views {
            run.add(self.warper.crop(picture, view.region, &view.blanks)?)?;
        }
        let outputs = run.finish()?;
        let reading = |(index, view): (usize, &View)| {
            let image_from_crop = view.region.image_from_crop(INPUT_PX.into());
            let step_px = view.region.side / f32::from(INPUT_PX);
            let point = |values: &[f32]| {
                image_from_crop
                    .transform_point2(Vec2::from_slice(values))
                    .extend(values[2] * step_px)
            };
            Ok(Reading {
                presence: sigmoid(outputs.get(index, "presence")?[0]),
                points: outputs.get(index, "landmarks")?.chunks_exact(3).map(point).collect(),
            })
        };
        views.iter().enumerate().map(reading).collect()
    }
}

/// Points in pixels, with depth away from the camera.
#[derive(Clone, Copy)]
pub struct Mesh<'a>(pub &'a [Vec3]);

impl Mesh<'_> {
    pub fn bounds(self) -> Rect {
        Rect::around(self.0.iter().map(|point| point.xy()))
    }

    /// Where the network should look for this face next.
    pub fn region(self) -> Region {
        let bounds = self.bounds();
        let right = self.across(OUTER_EYE_CORNERS).xy().normalize_or(Vec2::X);
        Region { centre: bounds.centre(), side: ROOM * bounds.size().max_element().max(1.0), right }
    }

    /// The square that a FER2013 picture of this face would show, with the eyes level.
    pub fn fer_square(self) -> Region {
        let middle = self.0.iter().sum::<Vec3>() / POINTS as f32;
        let spread = self.0.iter().map(|point| point.distance_squared(middle)).sum::<f32>();
        let side = (spread / POINTS as f32).sqrt().max(1.0) / FER_MESH_RADIUS;
        let across = self.axes().0;
        let right = across.xy().normalize_or(Vec2::X);
        let offset =
            right.perp() * FER_MESH_BELOW_CENTRE + right * across.z * FER_MESH_BEFORE_CENTRE;
        Region { centre: middle.xy() - offset * side, side, right }
    }

    /// The crop looks straight at the face, so these angles are from the line of sight.
    pub fn head_pose(self) -> HeadPose {
        let (across, down) = self.axes();
        let forward = down.cross(across);
        HeadPose {
            yaw_deg: forward.x.atan2(-forward.z).to_degrees(),
            pitch_deg: (-forward.y).atan2(forward.xz().length()).to_degrees(),
            roll_deg: across.y.atan2(down.y).to_degrees(),
        }
    }

    pub fn mouth(self) -> Vec2 {
        let [left, right] = MOUTH_CORNERS;
        self.0[left].midpoint(self.0[right]).xy()
    }

    pub fn posture(self, lips_show: bool) -> Posture {
        let (size_px, (across, down)) = (self.fer_square().side, self.axes());
        let gaps_px = LIPS.iter().map(|lips| self.across(*lips).dot(down));
        let gap_px = gaps_px.sum::<f32>() / LIPS.len() as f32;
        Posture {
            size_px,
            marks_px: [TEMPLES[0], TEMPLES[1], NOSE_TIP].map(|mark| self.0[mark].xy()),
            lip_gap: lips_show.then_some(gap_px / size_px),
            yaw_deg: across.z.clamp(-1.0, 1.0).asin().to_degrees(),
            pitch_deg: down.z.atan2(across.cross(down).z).to_degrees(),
        }
    }

    /// In the order of the ArcFace template.
    pub fn five_points(self) -> [Vec2; 5] {
        let eye =
            |side: usize| self.0[OUTER_EYE_CORNERS[side]].midpoint(self.0[INNER_EYE_CORNERS[side]]);
        let [left, right] = MOUTH_CORNERS.map(|corner| self.0[corner]);
        [eye(0), eye(1), self.0[NOSE_TIP], left, right].map(|point| point.xy())
    }

    /// Unit vectors across and down the head, from points that the jaw does not move.
    fn axes(self) -> (Vec3, Vec3) {
        let across = (self.across(TEMPLES) + self.across(OUTER_EYE_CORNERS)).normalize_or(Vec3::X);
        let down = (self.0[UNDER_NOSE] - self.0[FOREHEAD]).reject_from_normalized(across);
        (across, down.normalize_or(Vec3::Y))
    }

    fn across(self, [left, right]: [usize; 2]) -> Vec3 {
        self.0[right] - self.0[left]
    }
}
