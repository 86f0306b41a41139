//! What must stay true of the published stream although nodes come and go: numbers run on, and
//! every `arrived` gets its `left`.

use std::collections::{BTreeMap, HashMap, VecDeque};

use attune_protocol::topic::{self, ARRIVED, Class, Delivery, LEFT, Topic};
use attune_protocol::wire::WireError;
use attune_protocol::{Event, History, Version};

use super::Packet;

/// About a thousand events.
const HISTORY_BYTES: usize = 128 << 10;

#[derive(Default)]
pub struct Ledger {
    run: String,
    next_seq: HashMap<String, u64>,
    /// The `arrived` of everyone who has not left, and which member said it.
    visits: BTreeMap<String, (String, Event)>,
    recent: VecDeque<Packet>,
    recent_bytes: usize,
    /// Of the topics that the history covers.
    counts: BTreeMap<String, u64>,
}

impl Ledger {
    pub fn new(run: &str) -> Self {
        Self { run: run.into(), ..Self::default() }
    }

    /// Numbers the message, if its topic is numbered. `None` for news that was already told.
    pub fn record(
        &mut self,
        from: &str,
        topic: &Topic,
        packet: Packet,
    ) -> Result<Option<Packet>, WireError> {
        let is_event = topic.delivery == Delivery::Event;
        if !is_event && !topic.name.starts_with("people/") {
            return Ok(Some(packet));
        }
        if let Some(kind @ (ARRIVED | LEFT)) = topic.name.strip_prefix("events/") {
            let event: Event = packet.decode()?;
            let person = event.person.clone().unwrap_or_default();
            let is_news = match kind {
                ARRIVED => self.visits.insert(person, (from.into(), event)).is_none(),
                _ => self.visits.remove(&person).is_some(),
            };
            if !is_news {
                return Ok(None);
            }
        }
        let seq = self.next_number(&topic.name);
        let numbered = packet.edited(|fields| {
            fields.set("seq", seq);
            if is_event {
                fields.set("run", self.run.as_str());
            }
        })?;
        if is_event && topic.class == Class::Results {
            self.counts.insert(topic.name.clone(), seq + 1);
            self.remember(numbered.clone());
        }
        Ok(Some(numbered))
    }

    pub fn next_number(&mut self, topic: &str) -> u64 {
        let next = self.next_seq.entry(topic.into()).or_default();
        std::mem::replace(next, *next + 1)
    }

    fn remember(&mut self, event: Packet) {
        self.recent_bytes += event.payload().len();
        self.recent.push_back(event);
        while self.recent_bytes > HISTORY_BYTES
            && let Some(oldest) = self.recent.pop_front()
        {
            self.recent_bytes -= oldest.payload().len();
        }
    }

    pub fn history(&self, clock_ahead_ns: i64) -> Result<History, WireError> {
        let events = self.recent.iter().map(|event| {
            let shown = event.edited(|fields| {
                fields.shift_capture_time(clock_ahead_ns);
                fields.set("topic", event.topic());
            });
            shown?.decode()
        });
        let (run, present) = (self.run.clone(), self.visits.keys().cloned().collect());
        let events = events.collect::<Result<_, _>>()?;
        Ok(History { v: Version, run, events, counts: self.counts.clone(), present })
    }

    /// An event of this kind for each open visit that one of the chosen members announced.
    pub fn retell_visits(
        &self,
        kind: &str,
        chosen: impl Fn(&str) -> bool,
        now_ns: i64,
    ) -> Result<Vec<Packet>, WireError> {
        let retell = |(_, arrived): &(String, Event)| {
            let event = Event { kind: kind.into(), captured_ns: now_ns, ..arrived.clone() };
            Packet::encode(&topic::events(kind).name, &event)
        };
        self.visits.values().filter(|(from, _)| chosen(from)).map(retell).collect()
    }
}
