//! CURVE keys, written as the 40 letters of Z85 that every ZeroMQ binding takes.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Key(pub [u8; 32]);

impl TryFrom<String> for Key {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // The zmq crate ignores a failure to decode, so the way back must give the same text.
        let key = zmq::z85_decode(&text).ok().and_then(|bytes| bytes.try_into().ok()).map(Self);
        key.filter(|key| String::from(*key) == text).ok_or("a key is not 40 letters of Z85")
    }
}

impl From<Key> for String {
    fn from(key: Key) -> Self {
        // Only a length that is no multiple of four can fail.
        zmq::z85_encode(&key.0).unwrap_or_default()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct KeyPair {
    pub public: Key,
    pub secret: Key,
}

impl KeyPair {
    pub fn generate() -> zmq::Result<Self> {
        let pair = zmq::CurveKeyPair::new()?;
        Ok(Self { public: Key(pair.public_key), secret: Key(pair.secret_key) })
    }
}
