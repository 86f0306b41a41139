//! The link to another host.
//!
//! Each host dials every other and only sends on that connection, so either may start first and
//! neither relies on TCP to notice that the other has gone. Every message is acknowledged. That
//! bounds what is in flight, shows what was lost, and measures the other host's clock.

mod envelope;
mod offset;
mod window;

use std::time::{Duration, Instant};

use anyhow::Result;
use attune_protocol::client::Address;
use attune_protocol::topic::{Delivery, Topic};
use attune_protocol::{LinkHealth, NodeState, Version, wire};
use bytes::Bytes;

use self::envelope::Envelope;
pub use self::envelope::{Body, Hello};
use self::offset::{Exchange, Offset};
use self::window::Window;
use crate::bus::{Packet, socket};
use crate::clock::{Clock, MILLISECOND_NS, SECOND_NS};

/// With no acknowledgement for this many rounds, the other host is away and is dialled afresh.
const SILENT_ROUNDS: u32 = 10;
const ROUNDS_BETWEEN_HELLOS: u32 = 10;
/// Whatever is older than this is no news of the present, and is dropped.
pub const STALE_NS: i64 = 3 * SECOND_NS / 2;

pub struct Peer {
    pub name: String,
    address: Address,
    socket: zmq::Socket,
    clock: Clock,
    own_run: String,
    window: Window,
    told: Option<Hello>,
    rounds_since_hello: u32,
    silent_rounds: u32,
    pub is_up: bool,
    pub last_contact: Option<Instant>,
    /// What is known of the process that is running there now.
    acquaintance: Acquaintance,
    pub drops: u64,
    pub trouble: Option<String>,
    traffic: Traffic,
}

#[derive(Default)]
struct Acquaintance {
    run: String,
    hello: Option<(u64, Hello)>,
    offset: Offset,
    last_batch: u64,
}

/// What a message from the other host asks of this one.
pub enum News {
    /// It is a new process, which knows nothing of what the last one said.
    Restarted,
    /// Its [`Hello`] changed, or it is back.
    Changed,
    Packet(Packet, Delivery),
    Errand(Body),
}

impl Peer {
    pub fn new(name: &str, address: Address, clock: Clock, own_run: &str) -> Result<Self> {
        Ok(Self {
            name: name.into(),
            socket: dial(&address)?,
            address,
            clock,
            own_run: own_run.into(),
            window: Window::default(),
            told: None,
            rounds_since_hello: 0,
            silent_rounds: 0,
            is_up: false,
            last_contact: None,
            acquaintance: Acquaintance::default(),
            drops: 0,
            trouble: None,
            traffic: Traffic::default(),
        })
    }

    pub fn hello(&self) -> Option<&Hello> {
        self.acquaintance.hello.as_ref().map(|(_, hello)| hello)
    }

    pub fn is_ready(&self) -> bool {
        let has_started =
            |hello: &Hello| hello.nodes.iter().all(|node| node.state != NodeState::Starting);
        self.is_up && self.hello().is_some_and(has_started)
    }

    /// Keeps in touch. True if the other host has just been given up as away.
    pub fn make_round(&mut self, hello: Hello) -> Result<bool> {
        self.silent_rounds += 1;
        let is_silent = self.silent_rounds > SILENT_ROUNDS;
        if is_silent {
            // A new socket sheds the old one's backlog, and TCP's ever longer waits to resend it.
            (self.socket, self.silent_rounds, self.told) = (dial(&self.address)?, 0, None);
            self.window.lose_all();
        }
        self.rounds_since_hello += 1;
        if self.told.as_ref() == Some(&hello) && self.rounds_since_hello < ROUNDS_BETWEEN_HELLOS {
            self.send(Body::Ping, Vec::new())?;
        } else {
            (self.told, self.rounds_since_hello) = (Some(hello.clone()), 0);
            self.send(Body::Hello(hello), Vec::new())?;
        }
        Ok(is_silent && std::mem::take(&mut self.is_up))
    }

    /// Sends what `take` gives, which is asked only for what there is room for.
    pub fn send_mail(
        &mut self,
        mut take: impl FnMut(&mut dyn FnMut(&Packet, Delivery) -> bool) -> Vec<Packet>,
    ) -> Result<()> {
        if !self.is_up {
            return Ok(());
        }
        if self.window.has_room_for_events() {
            let mut room = window::MAX_BATCH_BYTES;
            self.window.start_batch(take(&mut |packet, delivery| {
                let fits = delivery == Delivery::Event && room > 0;
                room = room.saturating_sub(if fits { packet.payload().len() } else { 0 });
                fits
            }));
        }
        if let Some((batch, events)) = self.window.batch_to_send() {
            self.send(Body::Events { batch }, events)?;
        }
        let window = &self.window;
        let has_room = &mut |packet: &Packet, delivery| {
            delivery == Delivery::State && window.has_room_for(packet.topic())
        };
        take(has_room).into_iter().try_for_each(|packet| self.send(Body::State, vec![packet]))
    }

    pub fn send(&mut self, body: Body, packets: Vec<Packet>) -> Result<()> {
        let number = self.window.note_sent(&body, &packets);
        let envelope = Envelope {
            v: Version,
            run: self.own_run.clone(),
            number,
            sent_ns: self.clock.now_ns(),
            body,
        };
        let parts = socket::pack(&envelope, packets)?;
        self.traffic.sent_bytes += parts.iter().map(Bytes::len).sum::<usize>();
        match socket::send(&mut self.socket, parts, zmq::DONTWAIT) {
            // As good as lost on the way, which the next acknowledgement will show.
            Err(zmq::Error::EAGAIN) => Ok(()),
            sent => Ok(sent?),
        }
    }

    /// An error means that the message was no good, and nothing more.
    pub fn receive(&mut self, parts: &[Bytes]) -> Result<Vec<News>> {
        let now_ns = self.clock.now_ns();
        self.traffic.received_bytes += parts.iter().map(Bytes::len).sum::<usize>();
        wire::check(parts.first().map_or(&[], |header| header), wire::MAX_MESSAGE_BYTES)?;
        let (Envelope { run, number, sent_ns, body, .. }, packets) = socket::unpack(parts)?;

        let mut news = Vec::new();
        if self.acquaintance.run != run {
            self.acquaintance = Acquaintance { run: run.clone(), ..Acquaintance::default() };
            (self.told, self.is_up) = (None, false);
            news.push(News::Restarted);
        }
        let ahead_ns = self.acquaintance.offset.ahead_ns().filter(|_| self.hello().is_some());
        let is_fresh =
            |ahead_ns: i64| now_ns.saturating_sub(sent_ns.saturating_sub(ahead_ns)) < STALE_NS;
        match (body, ahead_ns) {
            (Body::Ack { of_run, of_number, of_sent_ns }, _) => {
                let exchange =
                    Exchange { asked_ns: of_sent_ns, answered_ns: sent_ns, heard_ns: now_ns };
                news.extend(
                    (of_run == self.own_run).then(|| self.take_ack(of_number, exchange)).flatten(),
                );
                return Ok(news);
            }
            (Body::Ping, _) => {}
            (Body::Hello(hello), _) => {
                if self.acquaintance.hello.as_ref().is_none_or(|(last, _)| *last < number) {
                    self.acquaintance.hello = Some((number, hello));
                    news.push(News::Changed);
                }
            }
            // Its times cannot be understood yet. Unacknowledged, events are sent again.
            (_, None) => return Ok(news),
            (Body::Events { batch }, _) if batch <= self.acquaintance.last_batch => {}
            (Body::Events { batch }, Some(ahead_ns)) => {
                self.acquaintance.last_batch = batch;
                news.extend(self.admit(packets, ahead_ns));
            }
            (Body::State, Some(ahead_ns)) if is_fresh(ahead_ns) => {
                news.extend(self.admit(packets, ahead_ns))
            }
            (errand, Some(ahead_ns)) if is_fresh(ahead_ns) => news.push(News::Errand(errand)),
            _ => self.drops += 1,
        }
        self.send(Body::Ack { of_run: run, of_number: number, of_sent_ns: sent_ns }, Vec::new())?;
        Ok(news)
    }

    fn take_ack(&mut self, number: u64, exchange: Exchange) -> Option<News> {
        self.window.note_ack(number, exchange.round_trip_ns());
        self.acquaintance.offset.add(exchange);
        self.silent_rounds = 0;
        let was_up = std::mem::replace(&mut self.is_up, self.acquaintance.hello.is_some());
        (self.is_up && !was_up).then_some(News::Changed)
    }

    /// The packets that are well formed, with their times on this host's clock.
    fn admit(&mut self, packets: Vec<Packet>, ahead_ns: i64) -> Vec<News> {
        let topics = self.hello().map_or(&[][..], |hello| &hello.topics);
        let admit = |packet: Packet| -> Result<News> {
            let is_it = |topic: &&Topic| topic.name == packet.topic();
            let Some(topic) = topics.iter().find(is_it) else {
                anyhow::bail!("it did not declare `{}`", packet.topic())
            };
            wire::check(packet.payload(), topic.class.size_limit())?;
            let packet =
                packet.edited(|fields| fields.shift_capture_time(ahead_ns.saturating_neg()))?;
            Ok(News::Packet(packet, topic.delivery))
        };
        let admitted: Vec<_> = packets.into_iter().map(admit).collect();
        admitted
            .into_iter()
            .filter_map(|news| news.map_err(|error| self.reject(&error)).ok())
            .collect()
    }

    pub fn reject(&mut self, error: &anyhow::Error) {
        self.drops += 1;
        self.complain(format!("it sent a bad message: {error}"));
    }

    pub fn complain(&mut self, trouble: String) {
        if self.trouble.as_ref() != Some(&trouble) {
            tracing::warn!("host `{}`: {trouble}", self.name);
        }
        self.trouble = Some(trouble);
    }

    pub fn close_period(&mut self, period: Duration) {
        let rate = |bytes: &mut usize| std::mem::take(bytes) as f32 * 8e-6 / period.as_secs_f32();
        self.traffic.sent_mbit_s = rate(&mut self.traffic.sent_bytes);
        self.traffic.received_mbit_s = rate(&mut self.traffic.received_bytes);
    }

    pub fn health(&self) -> LinkHealth {
        let offset = Some(&self.acquaintance.offset).filter(|_| self.is_up);
        let steps_ns =
            self.hello().map_or(0, |hello| hello.wall_step_ns) - self.clock.wall_step_ns();
        let milliseconds = |ns: i64| ns as f64 / MILLISECOND_NS as f64;
        LinkHealth {
            host: self.name.clone(),
            up: self.is_up,
            round_trip_ms: offset.and_then(Offset::round_trip_ns).map(milliseconds),
            clock_ahead_ms: offset
                .and_then(Offset::ahead_ns)
                .map(|ns| milliseconds(ns.saturating_add(steps_ns))),
            sent_mbit_s: self.traffic.sent_mbit_s,
            received_mbit_s: self.traffic.received_mbit_s,
            drops: self.drops,
            trouble: self.trouble.clone(),
        }
    }
}

#[derive(Default)]
struct Traffic {
    sent_bytes: usize,
    received_bytes: usize,
    sent_mbit_s: f32,
    received_mbit_s: f32,
}

fn dial(address: &Address) -> Result<zmq::Socket> {
    let socket = address.socket(zmq::DEALER)?;
    // TCP would wait a second before it repeats a lost opening packet.
    socket.set_connect_timeout(300)?;
    socket.set_reconnect_ivl(50)?;
    Ok(address.connect(socket)?)
}
