//! What attune says and how it is encoded. `docs/protocol.md` is the same contract in prose.

#[cfg(feature = "client")]
pub mod client;
mod command;
mod event;
mod fields;
mod frame;
mod health;
mod imu;
mod people;
mod perception;
pub mod topic;
pub mod wire;

pub use command::{Command, HOST_NODE, Reply};
pub use event::{Event, EventGaps, History};
pub use fields::{Attachment, Fields, Subject};
pub use frame::{Footage, FrameInfo, Image, Lens, PerFrame, PixelFormat, Version};
pub use health::{Health, LinkHealth, NodeHealth, NodeState, Status};
pub use imu::Imu;
pub use people::{
    Action, Body, BoundingBox, Emotion, EmotionLabel, Engagement, Face, HeadPose, Joint, Keypoint,
    Keypoints, People, Person,
};
pub use perception::{
    Bodies, Crops, Emotions, FaceCrop, FaceView, Faces, Glimpse, Identities, Identity, Landmarks,
    Motion, SeenFace, SegmentFeatures, Segments, TrackId, Tracked, Tracking,
};
pub use rmpv::Value;

/// Displays each of these enums as its word on the wire.
macro_rules! display_as_on_the_wire {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, formatter)
            }
        }
    )*};
}

display_as_on_the_wire!(EmotionLabel, Engagement, Joint, NodeState, topic::Class, topic::Delivery);
