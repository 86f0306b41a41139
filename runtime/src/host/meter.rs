//! Measures a node by what it publishes, so that the figures stop when it does.

use std::collections::HashMap;
use std::time::Instant;

use crate::bus::Packet;
use crate::clock::MILLISECOND_NS;

pub struct Meter {
    since: Instant,
    by_topic: HashMap<String, Tally>,
    pub rate_hz: f32,
    pub latency_ms: Option<f32>,
}

#[derive(Default)]
struct Tally {
    messages: u32,
    total_age_ns: Option<i64>,
}

impl Meter {
    pub fn new(now: Instant) -> Self {
        Self { since: now, by_topic: HashMap::new(), rate_hz: 0.0, latency_ms: None }
    }

    pub fn count(&mut self, packet: &Packet, now_ns: i64) {
        let tally = self.by_topic.entry(packet.topic().into()).or_default();
        tally.messages += 1;
        if let Some(captured_ns) = packet.captured_ns() {
            let total_age_ns = tally.total_age_ns.get_or_insert(0);
            *total_age_ns = total_age_ns.saturating_add(now_ns.saturating_sub(captured_ns));
        }
    }

    /// Sets the figures to those of the busiest topic since the last call.
    pub fn close_period(&mut self, now: Instant) {
        let tallies = self.by_topic.drain().map(|(_, tally)| tally);
        let busiest = tallies.max_by_key(|tally| tally.messages).unwrap_or_default();
        let messages = busiest.messages as f32;
        self.rate_hz = messages / (now - self.since).as_secs_f32().max(f32::EPSILON);
        self.latency_ms =
            busiest.total_age_ns.map(|ns| ns as f32 / messages / MILLISECOND_NS as f32);
        self.since = now;
    }
}
