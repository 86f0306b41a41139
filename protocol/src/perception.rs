//! What each perceiver says about a frame: the `value` of a [`PerFrame`](crate::PerFrame).

use serde::{Deserialize, Serialize};

use crate::{Action, Body, BoundingBox, Emotion, Face, HeadPose, Image};

/// Links one perceiver's results from frame to frame. It is not a person's id.
pub type TrackId = u64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Tracked<T> {
    pub track: TrackId,
    pub value: T,
}

/// What holds for all the tracks of one perceiver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Tracking {
    /// The capture time of the frame on which the perceiver last started afresh. Track ids and
    /// camera shifts compare only between messages that agree on it.
    pub since_ns: i64,
    /// How far the background has slid through the picture since then, as the camera turned.
    pub camera_shift: [f32; 2],
}

/// `faces/<source>`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Faces {
    pub tracking: Tracking,
    pub faces: Vec<Tracked<SeenFace>>,
    pub glimpses: Vec<Glimpse>,
}

/// What the detector took for a face in this frame and the mesh did not, such as a full profile.
/// It is a place to look for a body, and not yet a person.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Glimpse {
    #[serde(rename = "box")]
    pub bounds: BoundingBox,
    pub score: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SeenFace {
    pub face: Face,
    /// The side of the square from forehead to chin, in picture widths. Unlike the box, it stays
    /// the same when the head turns.
    pub size: f32,
    pub speaking: Option<bool>,
    /// A nod or a head shake, from when it is recognised until shortly after it ends.
    pub gesture: Option<Action>,
}

/// `bodies/<source>`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Bodies {
    pub tracking: Tracking,
    pub bodies: Vec<Tracked<Body>>,
}

/// `landmarks/<source>`: each face track's mesh, as `[x, y, depth]`. Depth is in picture widths,
/// from the middle of the head and away from the camera.
pub type Landmarks = Vec<Tracked<Vec<[f32; 3]>>>;

/// `crops/<source>`, by face track.
pub type Crops<'a> = Vec<Tracked<FaceCrop<'a>>>;

/// An upright picture of one face. Coordinates run from 0 to 1 across this picture.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct FaceCrop<'a> {
    #[serde(borrow)]
    pub image: Image<'a>,
    /// The part that is framed like a FER2013 picture.
    #[serde(rename = "box")]
    pub bounds: BoundingBox,
    /// The eyes, the tip of the nose and the corners of the mouth, each pair from the left of the
    /// picture: the order of the ArcFace template.
    pub five_points: Option<[[f32; 2]; 5]>,
    /// How the camera saw the face. `None` for a picture that came already cropped.
    pub view: Option<FaceView>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct FaceView {
    pub head: HeadPose,
    /// The side of the crop's box in the frame.
    pub size_px: f32,
    /// The share of the crop's box that lies within the frame.
    pub in_frame: f32,
    /// Whether something hides the eyes or the mouth.
    pub covered: bool,
}

/// `emotions/<source>`, by face track. A face that cannot be read is not listed.
pub type Emotions = Vec<Tracked<Emotion>>;

/// `identities/<source>`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Identities {
    /// Changes with the gallery, after which earlier names may be wrong.
    pub revision: u64,
    /// By face track. A face that is not yet decided is not listed.
    pub identities: Vec<Tracked<Identity>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Identity {
    /// `None` for someone who is clearly a stranger.
    pub name: Option<String>,
    /// The cosine to the likest enrolled person.
    pub score: f32,
}

impl FaceCrop<'_> {
    pub fn into_owned(self) -> FaceCrop<'static> {
        let Image { width, height, format, pixels } = self.image;
        let image = Image { width, height, format, pixels: pixels.into_owned().into() };
        FaceCrop { image, bounds: self.bounds, five_points: self.five_points, view: self.view }
    }
}

/// `motion/<source>`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Motion {
    /// The mean optical flow since the frame before, in picture sides a second.
    pub total: Option<f32>,
    /// How fast that changes, per second.
    pub gradient: Option<f32>,
    /// The indices of the key frames within the window, in order.
    pub key_frames: Vec<u64>,
    /// Whether the frame before has just proved to be one of them.
    pub follows_key_frame: bool,
}

/// `segments/<source>`, by body track.
pub type Segments = Vec<Tracked<SegmentFeatures>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SegmentFeatures {
    /// The body's, at the end.
    #[serde(rename = "box")]
    pub bounds: BoundingBox,
    /// How many segments were averaged: five, unless the person has only just been found.
    pub segments: usize,
    /// A unit vector: 512 values for RGB, then 512 for flow.
    pub features: Vec<f32>,
}
