//! A message as it is on the wire, shared between its readers without a copy.

use std::sync::Arc;

use attune_protocol::wire::{self, WireError};
use bytes::Bytes;
use rmpv::ValueRef;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct Packet {
    topic: Arc<str>,
    bytes: Bytes,
}

impl Packet {
    pub fn encode(topic: &str, message: &impl Serialize) -> Result<Self, WireError> {
        Ok(Self { topic: topic.into(), bytes: wire::encode(topic, message)?.into() })
    }

    pub fn from_bytes(bytes: Bytes) -> Result<Self, WireError> {
        Ok(Self { topic: wire::split(&bytes)?.0.into(), bytes })
    }

    pub fn topic(&self) -> &str {
        &self.topic
    }

    pub fn payload(&self) -> &[u8] {
        &self.bytes[self.topic.len() + 1..]
    }

    pub fn into_bytes(self) -> Bytes {
        self.bytes
    }

    pub fn decode<'a, T: Deserialize<'a>>(&'a self) -> Result<T, WireError> {
        wire::decode(self.payload())
    }

    pub fn captured_ns(&self) -> Option<i64> {
        #[derive(Deserialize)]
        struct Captured {
            captured_ns: i64,
        }
        self.decode::<Captured>().ok().map(|message| message.captured_ns)
    }

    /// A copy with some of its top-level fields changed, and all the others kept.
    pub fn edited<'a>(&'a self, edit: impl FnOnce(&mut Fields<'a>)) -> Result<Self, WireError> {
        let Ok(ValueRef::Map(entries)) = rmpv::decode::read_value_ref(&mut self.payload()) else {
            return Err(WireError::NotAMap);
        };
        let mut fields = Fields(entries);
        edit(&mut fields);
        let mut bytes = wire::subscription(&self.topic);
        bytes.reserve(self.bytes.len());
        rmpv::encode::write_value_ref(&mut bytes, &ValueRef::Map(fields.0))
            .map_err(|cause| WireError::Encode(cause.into()))?;
        Ok(Self { topic: self.topic.clone(), bytes: bytes.into() })
    }
}

pub struct Fields<'a>(Vec<(ValueRef<'a>, ValueRef<'a>)>);

impl<'a> Fields<'a> {
    pub fn set(&mut self, key: &'a str, value: impl Into<ValueRef<'a>>) {
        match self.get_mut(key) {
            Some(slot) => *slot = value.into(),
            None => self.0.push((key.into(), value.into())),
        }
    }

    /// Moves the message to a clock that is `ahead_ns` ahead of the one that it was written on.
    pub fn shift_capture_time(&mut self, ahead_ns: i64) {
        if let Some(ValueRef::Integer(time)) = self.get_mut("captured_ns")
            && let Some(time_ns) = time.as_i64()
        {
            *time = time_ns.saturating_add(ahead_ns).into();
        }
    }

    fn get_mut(&mut self, key: &str) -> Option<&mut ValueRef<'a>> {
        let is_key =
            |name: &ValueRef| matches!(name, ValueRef::String(name) if name.as_str() == Some(key));
        self.0.iter_mut().find(|(name, _)| is_key(name)).map(|(_, value)| value)
    }
}
