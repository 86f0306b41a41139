//! What each perceiver says about a frame: the `value` of a [`PerFrame`](crate::PerFrame).

use serde::{Deserialize, Serialize};

use crate::{Body, Emotion, Face, Image};

/// Links one perceiver's results from frame to frame. It is not a person's id.
pub type TrackId = u64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tracked<T> {
    pub track: TrackId,
    pub value: T,
}

/// `faces/<source>`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Faces {
    pub faces: Vec<Tracked<Face>>,
}

/// `bodies/<source>`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bodies {
    pub bodies: Vec<Tracked<Body>>,
}

/// `landmarks/<source>`: each face track's mesh, as `[x, y, depth]`.
pub type Landmarks = Vec<Tracked<Vec<[f32; 3]>>>;

/// `crops/<source>`, by face track.
pub type Crops<'a> = Vec<Tracked<FaceCrop<'a>>>;

/// An upright picture of one face.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FaceCrop<'a> {
    #[serde(borrow)]
    pub image: Image<'a>,
}

/// `emotions/<source>`, by face track. A face that cannot be read is not listed.
pub type Emotions = Vec<Tracked<Emotion>>;
