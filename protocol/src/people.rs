//! The `people/<source>` topic. Coordinates run from 0 to 1 from the top left of the upright
//! picture, and what is not known is `None`.

use std::collections::BTreeMap;

use enum_map::{Enum, EnumMap};
use serde::{Deserialize, Serialize};

use crate::{FrameInfo, Value, Version};

/// Everyone in one frame. An empty list means that nobody is there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct People {
    pub v: Version,
    pub source: String,
    pub seq: u64,
    pub captured_ns: i64,
    pub published_ns: i64,
    pub frame: FrameInfo,
    pub people: Vec<Person>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Person {
    pub id: String,
    pub name: Option<String>,
    pub engagement: Engagement,
    /// Whether their head points at the camera.
    pub looking_at_robot: Option<bool>,
    /// Whether their lips move as in speech.
    pub speaking: Option<bool>,
    /// The head as seen from the camera: x forward, y left, z up.
    pub position_m: Option<[f32; 3]>,
    pub face: Option<Face>,
    pub body: Option<Body>,
    pub action: Option<Action>,
    /// What plugins say of this person, each under the name of its node.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[cfg_attr(feature = "schema", schemars(with = "BTreeMap<String, serde_json::Value>"))]
    pub plugins: BTreeMap<String, Value>,
}

/// `[x0, y0, x1, y1]`.
pub type BoundingBox = [f32; 4];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Face {
    #[serde(rename = "box")]
    pub bounds: BoundingBox,
    pub score: f32,
    pub head: Option<HeadPose>,
    pub emotion: Option<Emotion>,
}

/// All zero for an upright face that looks at the camera.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct HeadPose {
    /// Positive when the person turns to their own left.
    pub yaw_deg: f32,
    /// Positive when they look up.
    pub pitch_deg: f32,
    /// Positive when the head leans clockwise in the picture.
    pub roll_deg: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Emotion {
    pub label: EmotionLabel,
    pub scores: BTreeMap<EmotionLabel, f32>,
    /// From -1 (unpleasant) to 1 (pleasant).
    pub valence: f32,
    /// From -1 (calm) to 1 (excited).
    pub arousal: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Enum, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum EmotionLabel {
    Neutral,
    Happy,
    Surprised,
    Sad,
    Angry,
    Disgusted,
    Scared,
    Contempt,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Engagement {
    #[default]
    Unknown,
    Disengaged,
    Engaging,
    Engaged,
    Disengaging,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Body {
    #[serde(rename = "box")]
    pub bounds: BoundingBox,
    pub score: f32,
    #[serde(with = "by_name")]
    #[cfg_attr(feature = "schema", schemars(with = "BTreeMap<Joint, Keypoint>", extend("minProperties" = Joint::LENGTH)))]
    pub keypoints: Keypoints,
}

/// `[x, y, confidence]`.
pub type Keypoint = [f32; 3];

pub type Keypoints = EnumMap<Joint, Keypoint>;

/// An `EnumMap` would go into MessagePack as a bare array.
mod by_name {
    use serde::{Deserializer, Serializer, de::Error};

    use super::*;

    pub fn serialize<S: Serializer>(keypoints: &Keypoints, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(keypoints)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Keypoints, D::Error> {
        let named = BTreeMap::<Joint, Keypoint>::deserialize(from)?;
        if named.len() < Joint::LENGTH {
            return Err(Error::invalid_length(named.len(), &"all 17 keypoints"));
        }
        Ok(named.into_iter().collect())
    }
}

/// The COCO keypoints, in COCO's order. Left is the person's own left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Enum, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Joint {
    Nose,
    LeftEye,
    RightEye,
    LeftEar,
    RightEar,
    LeftShoulder,
    RightShoulder,
    LeftElbow,
    RightElbow,
    LeftWrist,
    RightWrist,
    LeftHip,
    RightHip,
    LeftKnee,
    RightKnee,
    LeftAnkle,
    RightAnkle,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Action {
    pub label: String,
    pub score: f32,
}
