//! What must stay true of the published stream although nodes come and go: numbers run on, and
//! every `arrived` gets its `left`.

use std::collections::{BTreeMap, HashMap};

use attune_protocol::Event;
use attune_protocol::topic::{self, ARRIVED, Delivery, LEFT, Topic};
use attune_protocol::wire::WireError;

use super::Packet;

pub struct Ledger {
    run: String,
    next_seq: HashMap<String, u64>,
    /// The `arrived` of everyone who has not left, and which member said it.
    visits: BTreeMap<String, (String, Event)>,
}

impl Ledger {
    pub fn new(run: &str) -> Self {
        Self { run: run.into(), next_seq: HashMap::new(), visits: BTreeMap::new() }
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
        let seq = self.next_seq.entry(topic.name.clone()).or_default();
        let numbered = packet.edited(|fields| {
            fields.set("seq", *seq);
            if is_event {
                fields.set("run", self.run.as_str());
            }
        })?;
        *seq += 1;
        Ok(Some(numbered))
    }

    /// The `left` events that `member` owes.
    pub fn farewells(&self, member: &str, now_ns: i64) -> Result<Vec<Packet>, WireError> {
        let owed = self.visits.values().filter(|(from, _)| from == member);
        owed.map(|(_, arrived)| {
            let left = Event { kind: LEFT.into(), captured_ns: now_ns, ..arrived.clone() };
            Packet::encode(&topic::events(LEFT).name, &left)
        })
        .collect()
    }
}
