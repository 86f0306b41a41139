//! Measures a node by what it publishes, so that the figures stop when it does.

use std::collections::HashMap;
use std::time::Duration;

use crate::clock::MILLISECOND_NS;

#[derive(Default)]
pub struct Meter {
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
    pub fn count(&mut self, topic: &str, age_ns: Option<i64>) {
        let tally = self.by_topic.entry(topic.into()).or_default();
        tally.messages += 1;
        if let Some(age_ns) = age_ns {
            let total_age_ns = tally.total_age_ns.get_or_insert(0);
            *total_age_ns = total_age_ns.saturating_add(age_ns);
        }
    }

    /// Sets the figures to those of the busiest topic since the last call.
    pub fn close_period(&mut self, period: Duration) {
        let tallies = self.by_topic.drain().map(|(_, tally)| tally);
        let busiest = tallies.max_by_key(|tally| tally.messages).unwrap_or_default();
        let messages = busiest.messages as f32;
        self.rate_hz = messages / period.as_secs_f32().max(f32::EPSILON);
        self.latency_ms =
            busiest.total_age_ns.map(|ns| ns as f32 / messages / MILLISECOND_NS as f32);
    }
}
