//! What a member of the bus takes and makes.

use attune_protocol::topic::{self, Topic};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ports {
    /// Topic names, or families such as `events/`.
    pub inputs: Vec<String>,
    pub outputs: Vec<Topic>,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    #[default]
    Node,
    /// A node that works with nobody listening, as a learner or a behaviour does.
    Tireless,
    /// Another host.
    Link,
    Encoder,
    Decoder,
}

impl Role {
    /// Whether what it publishes was made on another host.
    pub fn is_foreign(self) -> bool {
        matches!(self, Self::Link | Self::Decoder)
    }

    /// Every host is linked to every other, so nothing is passed on, and nothing can loop.
    pub fn hears(self, writer: Self) -> bool {
        match self {
            Self::Node | Self::Tireless => true,
            Self::Link | Self::Encoder => !writer.is_foreign(),
            Self::Decoder => writer == Self::Link,
        }
    }
}

impl Ports {
    pub fn takes(&self, topic: &Topic, writer: Role) -> bool {
        self.role.hears(writer)
            && self.inputs.iter().any(|pattern| topic::matches(pattern, &topic.name))
    }
}
