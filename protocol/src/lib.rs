//! What attune says and how it is encoded. `docs/protocol.md` is the same contract in prose.

mod frame;
mod people;
mod perception;

pub use frame::{Footage, FrameInfo, Image, Lens, PerFrame, PixelFormat, Version};
pub use people::{
    Action, Body, BoundingBox, Emotion, EmotionLabel, Engagement, Face, HeadPose, Joint, Keypoint,
    Keypoints, People, Person,
};
pub use perception::{
    Bodies, Crops, Emotions, FaceCrop, FaceView, Faces, Landmarks, SeenFace, TrackId, Tracked,
    Tracking,
};
