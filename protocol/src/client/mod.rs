//! Reads topics and sends commands.
//!
//! ```no_run
//! # fn main() -> Result<(), attune_protocol::client::ClientError> {
//! use attune_protocol::{People, client::Address};
//!
//! let people = Address::new("tcp://127.0.0.1:7400").newest("people/camera")?;
//! let seen: People = people.receive()?.decode()?;
//! println!("{} people", seen.people.len());
//! # Ok(()) }
//! ```

mod keys;

use std::hash::BuildHasher;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use self::keys::{Key, KeyPair};
use crate::wire::{self, WireError};
use crate::{Command, History, Reply, topic};

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("cannot connect to {endpoint}: {cause}")]
    Connect { endpoint: String, cause: zmq::Error },
    #[error("no answer within {0:?}")]
    Timeout(Duration),
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Wire(#[from] WireError),
    #[error(transparent)]
    Socket(#[from] zmq::Error),
}

type Result<T> = std::result::Result<T, ClientError>;

/// One socket of a host. Connections to it are made in the background, and again after an outage.
#[derive(Clone)]
pub struct Address {
    context: zmq::Context,
    endpoint: String,
    keys: Option<(KeyPair, Key)>,
}

impl Address {
    pub fn new(endpoint: &str) -> Self {
        Self::within(&zmq::Context::new(), endpoint)
    }

    /// For a program that already has a ZeroMQ context.
    pub fn within(context: &zmq::Context, endpoint: &str) -> Self {
        Self { context: context.clone(), endpoint: endpoint.into(), keys: None }
    }

    /// For a host on another computer: our own pair, and that host's public key.
    pub fn with_keys(self, own: KeyPair, host: Key) -> Self {
        Self { keys: Some((own, host)), ..self }
    }

    /// Asks a results address for the recent events.
    pub fn history(&self, patience: Duration) -> Result<History> {
        let token = std::hash::RandomState::new().hash_one(());
        let answer =
            self.newest(&topic::history(&token.to_string()).name)?.receive_within(patience)?;
        answer.ok_or(ClientError::Timeout(patience))?.decode()
    }

    /// Reads one state topic, always getting its newest message however slowly it is read.
    pub fn newest(&self, topic: &str) -> Result<Subscriber> {
        let socket = self.socket(zmq::SUB)?;
        socket.set_conflate(true)?;
        socket.set_subscribe(&wire::subscription(topic))?;
        Ok(Subscriber(self.connect(socket)?))
    }

    /// Reads, in order, every message of the topics that start with `prefix`.
    pub fn every(&self, prefix: &str) -> Result<Subscriber> {
        let socket = self.socket(zmq::SUB)?;
        socket.set_subscribe(prefix.as_bytes())?;
        Ok(Subscriber(self.connect(socket)?))
    }

    /// Sends a command to a control socket and waits for its result.
    pub fn call<T: DeserializeOwned>(&self, command: &Command, patience: Duration) -> Result<T> {
        let socket = self.connect(self.socket(zmq::REQ)?)?;
        socket.send(wire::encode_payload(command)?, 0)?;
        if !readable(&socket, patience)? {
            return Err(ClientError::Timeout(patience));
        }
        let reply = socket.recv_msg(0)?;
        wire::check(&reply, wire::MAX_MESSAGE_BYTES)?;
        match wire::decode(&reply)? {
            Reply::Ok(result) => Ok(wire::decode(&wire::encode_payload(&result)?)?),
            Reply::Error(message) => Err(ClientError::Refused(message)),
        }
    }

    /// A socket of any kind, with the keys. Set its own options, then [`Address::connect`] it.
    pub fn socket(&self, kind: zmq::SocketType) -> Result<zmq::Socket> {
        let socket = self.context.socket(kind)?;
        socket.set_linger(0)?;
        keep_alive(&socket)?;
        if let Some((own, host)) = &self.keys {
            socket.set_curve_serverkey(&host.0)?;
            socket.set_curve_publickey(&own.public.0)?;
            socket.set_curve_secretkey(&own.secret.0)?;
        }
        Ok(socket)
    }

    pub fn connect(&self, socket: zmq::Socket) -> Result<zmq::Socket> {
        let endpoint = self.endpoint.clone();
        socket.connect(&endpoint).map_err(|cause| ClientError::Connect { endpoint, cause })?;
        Ok(socket)
    }
}

/// Makes a socket notice a peer that lost power. ZMTP heartbeats would too, but they abort the
/// process once a subscriber's queue is full.
pub fn keep_alive(socket: &zmq::Socket) -> zmq::Result<()> {
    socket.set_tcp_keepalive(1)?;
    socket.set_tcp_keepalive_idle(1)?;
    socket.set_tcp_keepalive_intvl(1)?;
    socket.set_tcp_keepalive_cnt(5)
}

pub struct Subscriber(zmq::Socket);

impl Subscriber {
    /// Waits for the next message.
    pub fn receive(&self) -> Result<Received> {
        let message = self.0.recv_msg(0)?;
        let (topic, payload) = wire::split(&message)?;
        wire::check(payload, wire::MAX_MESSAGE_BYTES)?;
        Ok(Received { topic: topic.into(), message })
    }

    pub fn receive_within(&self, patience: Duration) -> Result<Option<Received>> {
        readable(&self.0, patience)?.then(|| self.receive()).transpose()
    }
}

pub struct Received {
    pub topic: String,
    message: zmq::Message,
}

impl Received {
    pub fn decode<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        Ok(wire::decode(&self.message[self.topic.len() + 1..])?)
    }

    /// The whole message, topic and all.
    pub fn bytes(&self) -> &[u8] {
        &self.message
    }
}

fn readable(socket: &zmq::Socket, patience: Duration) -> Result<bool> {
    loop {
        match socket.poll(zmq::POLLIN, patience.as_millis().try_into().unwrap_or(i64::MAX)) {
            Err(zmq::Error::EINTR) => {}
            ready => return Ok(ready? > 0),
        }
    }
}
