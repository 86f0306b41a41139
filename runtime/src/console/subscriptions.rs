//! What one page reads from the host, and what waits for it. A slow page gets the newest state.

use std::collections::BTreeSet;

use anyhow::Result;
use attune_protocol::client::Address;
use attune_protocol::topic::Delivery;
use attune_protocol::wire;

use super::reel::Reel;
use crate::bus::{Mailbox, Packet, socket};
use crate::state::{RESULTS_SOCKET, SENSITIVE_SOCKET, StateFolder};

/// Raw frames are large, and a page that has stopped reading must not pile them up here.
const MAX_UNREAD: i32 = 8;

pub struct Subscriptions {
    pub socket: zmq::Socket,
    pub mail: Mailbox,
    pub reel: Reel,
    prefixes: BTreeSet<Vec<u8>>,
}

impl Subscriptions {
    /// It connects to both classes, and each answers for its own topics.
    pub fn new(context: &zmq::Context, state: &StateFolder) -> Result<Self> {
        let address = |name| Address::within(context, &state.endpoint(name));
        let socket = address(RESULTS_SOCKET).socket(zmq::SUB)?;
        socket.set_rcvhwm(MAX_UNREAD)?;
        let socket = address(SENSITIVE_SOCKET).connect(address(RESULTS_SOCKET).connect(socket)?)?;
        Ok(Self { socket, mail: Mailbox::default(), reel: Reel::default(), prefixes: [].into() })
    }

    /// Each is a topic, or a family such as `events/`.
    pub fn replace(&mut self, topics: &[String]) -> Result<()> {
        let prefix = |topic: &String| match topic.ends_with('/') {
            true => topic.clone().into_bytes(),
            false => wire::subscription(topic),
        };
        let prefixes: BTreeSet<_> = topics.iter().map(prefix).collect();
        prefixes.difference(&self.prefixes).try_for_each(|new| self.socket.set_subscribe(new))?;
        self.prefixes.difference(&prefixes).try_for_each(|old| self.socket.set_unsubscribe(old))?;
        (self.prefixes, self.reel) = (prefixes, Reel::default());
        Ok(())
    }

    pub fn receive_all(&mut self) -> Result<()> {
        while let Some(mut parts) = socket::try_receive(&self.socket)? {
            let packet = Packet::from_bytes(parts.pop().unwrap_or_default())?;
            match packet.topic().split('/').next() {
                Some("frames") => self.reel.add(packet)?,
                Some("events") => self.mail.put(packet, Delivery::Event),
                _ => self.mail.put(packet, Delivery::State),
            }
        }
        Ok(())
    }
}
