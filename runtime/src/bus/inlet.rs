//! A socket on which another program pushes frames in.

use anyhow::Result;
use attune_protocol::topic::{self, Topic};
use attune_protocol::wire::{self, WireError};
use bytes::Bytes;

use super::{Packet, socket};

pub struct Inlet {
    pub socket: zmq::Socket,
    pub topic: Topic,
}

impl Inlet {
    pub fn bind(context: &zmq::Context, endpoint: &str, source: &str) -> Result<Self> {
        let socket = context.socket(zmq::PULL)?;
        socket.set_rcvhwm(2)?;
        socket.set_maxmsgsize(wire::MAX_MESSAGE_BYTES as i64)?;
        socket::bind(&socket, endpoint)?;
        Ok(Self { socket, topic: topic::pushed(source) })
    }

    /// The next message, if there is one: a packet, or what is wrong with it.
    pub fn receive(&self) -> Result<Option<Result<Packet, WireError>>> {
        let admit = |parts: Vec<Bytes>| {
            let [payload] = &parts[..] else { return Err(WireError::NotAMap) };
            wire::check(payload, wire::MAX_MESSAGE_BYTES)?;
            Packet::from_bytes(
                [&wire::subscription(&self.topic.name), &payload[..]].concat().into(),
            )
        };
        Ok(socket::try_receive(&self.socket)?.map(admit))
    }
}
