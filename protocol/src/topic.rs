//! Topics are declared by name at run time. These are the ones that attune itself declares.

use serde::{Deserialize, Serialize};

use crate::wire;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Topic {
    pub name: String,
    pub delivery: Delivery,
    pub class: Class,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// A reader gets the newest value. Nothing queues.
    State,
    /// A reader gets every message in order, and can tell when it missed one.
    Event,
}

/// The two classes never share an outward socket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Results,
    /// Pixels, and anything else that a face could be recognised from.
    Sensitive,
}

impl Class {
    /// The most bytes that a message of this class may take between processes.
    pub fn size_limit(self) -> usize {
        match self {
            Self::Results => wire::MAX_RESULT_BYTES,
            Self::Sensitive => wire::MAX_MESSAGE_BYTES,
        }
    }
}

pub const ARRIVED: &str = "arrived";
pub const LEFT: &str = "left";
pub const RECOGNIZED: &str = "recognized";
pub const EMOTION: &str = "emotion";
pub const ENGAGEMENT: &str = "engagement";
pub const ACTION: &str = "action";

macro_rules! families {
    ($($family:ident($member:ident): $delivery:ident, $class:ident;)*) => {
        /// Each of these, as the function that gives its topics.
        pub const FAMILIES: &[fn(&str) -> Topic] = &[$($family),*];
    $(
        #[doc = concat!("`", stringify!($family), "/<", stringify!($member), ">`.")]
        pub fn $family($member: &str) -> Topic {
            Topic {
                name: format!("{}/{}", stringify!($family), $member),
                delivery: Delivery::$delivery,
                class: Class::$class,
            }
        }
    )*};
}

families! {
    frames(source): State, Sensitive;
    crops(source): State, Sensitive;
    landmarks(source): State, Sensitive;
    segments(source): State, Sensitive;
    motion(source): State, Results;
    faces(source): State, Results;
    bodies(source): State, Results;
    emotions(source): State, Results;
    identities(source): State, Results;
    people(source): State, Results;
    imu(sensor): State, Results;
    fields(plugin): State, Results;
    events(kind): Event, Results;
    health(host): State, Results;
    history(token): State, Results;
    jpeg(topic): State, Sensitive;
    pushed(source): State, Sensitive;
}

/// Whether `pattern` asks for `topic`: by its whole name, or by a family such as `events/`.
pub fn matches(pattern: &str, topic: &str) -> bool {
    pattern == topic || (pattern.ends_with('/') && topic.starts_with(pattern))
}

/// Whether this can name a node or a host, and so be part of a topic and of a file name.
pub fn is_valid_name(name: &str) -> bool {
    let allowed = |letter: char| letter.is_alphanumeric() || letter == '_' || letter == '-';
    (1..=64).contains(&name.len()) && name.chars().all(allowed)
}
