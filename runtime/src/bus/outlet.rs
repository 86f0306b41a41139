//! A socket on which one class of topics leaves the host.

use std::collections::BTreeSet;

use anyhow::Result;
use attune_protocol::client::keep_alive;
use attune_protocol::topic::{Class, Topic};

use bytes::Bytes;

use super::{Packet, Reader, socket};

/// A subscriber sends nothing but topic prefixes.
const MAX_SUBSCRIPTION_BYTES: i64 = 4096;
const LINGER_MS: i32 = 300;

pub struct Outlet {
    pub socket: zmq::Socket,
    class: Class,
    prefixes: BTreeSet<Vec<u8>>,
}

impl Outlet {
    pub fn new(context: &zmq::Context, class: Class) -> Result<Self> {
        let socket = context.socket(zmq::XPUB)?;
        // All that a reader who has stopped reading can cost us, in messages.
        socket.set_sndhwm(if class == Class::Results { 200 } else { 4 })?;
        socket.set_maxmsgsize(MAX_SUBSCRIPTION_BYTES)?;
        socket.set_linger(LINGER_MS)?;
        keep_alive(&socket)?;
        Ok(Self { socket, class, prefixes: BTreeSet::new() })
    }

    /// Takes note of one subscription coming or going, if there is one, and gives its prefix.
    pub fn listen(&mut self) -> Result<Option<Bytes>> {
        let Some(parts) = socket::try_receive(&self.socket)? else { return Ok(None) };
        // XPUB tells of the first subscriber to a prefix and of the last one to go.
        match parts[0].split_first() {
            Some((1, prefix)) => self.prefixes.insert(prefix.into()),
            Some((0, prefix)) => self.prefixes.remove(prefix),
            _ => false,
        };
        Ok(Some(parts[0].slice(parts[0].len().min(1)..)))
    }

    pub fn readers(&self) -> impl Iterator<Item = Reader> {
        self.prefixes.iter().map(|prefix| Reader { class: self.class, prefix: prefix.clone() })
    }

    pub fn carries(&self, topic: &Topic) -> bool {
        self.readers().any(|reader| reader.reads(topic))
    }

    pub fn send(&mut self, packet: Packet) -> Result<()> {
        Ok(socket::send(&mut self.socket, [packet.into_bytes()], zmq::DONTWAIT)?)
    }
}
