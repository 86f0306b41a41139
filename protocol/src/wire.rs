//! One single-part ZeroMQ message: the topic in UTF-8, a NUL byte, then one MessagePack map.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};

/// Room for a raw 4K frame, twice over.
pub const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// The most that a command or a message without pixels may take.
pub const MAX_RESULT_BYTES: usize = 1 << 20;
pub const MAX_DEPTH: usize = 32;

/// Each message includes its cause, so none has a `source`, which would be printed again.
#[derive(Debug, thiserror::Error)]
pub enum WireError {
    #[error("the message does not start with a UTF-8 topic and a NUL byte")]
    NoTopic,
    #[error("the message takes {bytes} bytes, and the limit is {limit}")]
    TooLarge { bytes: usize, limit: usize },
    #[error("the message is not a MessagePack map")]
    NotAMap,
    #[error("the message has {0} bytes after its map")]
    TrailingBytes(usize),
    #[error("cannot read the message: {0}")]
    Decode(rmp_serde::decode::Error),
    #[error("cannot write the message: {0}")]
    Encode(rmp_serde::encode::Error),
}

/// What to subscribe to for this topic alone. Without the NUL, `cam1` would match `cam10` too.
pub fn subscription(topic: &str) -> Vec<u8> {
    [topic.as_bytes(), b"\0"].concat()
}

pub fn encode(topic: &str, message: &impl Serialize) -> Result<Vec<u8>, WireError> {
    let mut bytes = subscription(topic);
    // Named fields, because arrays would break old readers whenever a field is added.
    rmp_serde::encode::write_named(&mut bytes, message).map_err(WireError::Encode)?;
    Ok(bytes)
}

/// A map with no topic in front, as commands and their replies are sent.
pub fn encode_payload(message: &impl Serialize) -> Result<Vec<u8>, WireError> {
    rmp_serde::to_vec_named(message).map_err(WireError::Encode)
}

/// The topic and the payload.
pub fn split(bytes: &[u8]) -> Result<(&str, &[u8]), WireError> {
    let end = bytes.iter().position(|&byte| byte == 0).ok_or(WireError::NoTopic)?;
    let topic = str::from_utf8(&bytes[..end]).map_err(|_| WireError::NoTopic)?;
    Ok((topic, &bytes[end + 1..]))
}

/// Reads a payload, ignoring unknown keys. One from another process goes through [`check`] first.
pub fn decode<'a, T: Deserialize<'a>>(payload: &'a [u8]) -> Result<T, WireError> {
    rmp_serde::from_slice(payload).map_err(WireError::Decode)
}

/// Refuses what rmp-serde lets through: deep nesting, NaN, keys that are not text, trailing bytes.
pub fn check(payload: &[u8], limit: usize) -> Result<(), WireError> {
    if payload.len() > limit {
        return Err(WireError::TooLarge { bytes: payload.len(), limit });
    }
    if !matches!(payload.first(), Some(0x80..=0x8f | 0xde | 0xdf)) {
        return Err(WireError::NotAMap);
    }
    let mut rest = payload;
    let mut reader = rmp_serde::Deserializer::new(&mut rest);
    WellFormed { depth: 0 }.deserialize(&mut reader).map_err(WireError::Decode)?;
    match rest.len() {
        0 => Ok(()),
        trailing => Err(WireError::TrailingBytes(trailing)),
    }
}

/// Walks a value without building it, and tells whether it is text.
#[derive(Clone, Copy)]
struct WellFormed {
    depth: usize,
}

impl WellFormed {
    fn deeper<E: de::Error>(self) -> Result<Self, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(format_args!("it is nested more than {MAX_DEPTH} deep")));
        }
        Ok(Self { depth: self.depth + 1 })
    }
}

impl<'de> DeserializeSeed<'de> for WellFormed {
    type Value = bool;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($method:ident($($value:ty)?) => $is_text:expr),*) => {$(
        fn $method<E>(self $(, _: $value)?) -> Result<bool, E> {
            Ok($is_text)
        }
    )*};
}

impl<'de> Visitor<'de> for WellFormed {
    type Value = bool;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("plain MessagePack, without extension types")
    }

    accept!(
        visit_unit() => false,
        visit_bool(bool) => false,
        visit_i64(i64) => false,
        visit_u64(u64) => false,
        visit_bytes(&[u8]) => false,
        visit_str(&str) => true
    );

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<bool, E> {
        if number.is_finite() { Ok(false) } else { Err(E::custom("a number is not finite")) }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<bool, A::Error> {
        let inner = self.deeper()?;
        while items.next_element_seed(inner)?.is_some() {}
        Ok(false)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<bool, A::Error> {
        let inner = self.deeper()?;
        while let Some((key_is_text, _)) = entries.next_entry_seed(inner, inner)? {
            if !key_is_text {
                return Err(de::Error::custom("a key is not text"));
            }
        }
        Ok(false)
    }
}
