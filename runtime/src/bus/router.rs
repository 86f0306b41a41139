//! Who gets each message, and so who has to work at all. No sockets here: the live host and
//! `analyze` both route with this.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use attune_protocol::topic::{self, ARRIVED, Class, Delivery, LEFT, Topic};
use attune_protocol::{History, wire};

use super::ledger::Ledger;
use super::mailbox::Mailbox;
use super::{Packet, Ports, Role};

/// A subscription from outside. As in ZeroMQ, it is a prefix of the message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reader {
    pub class: Class,
    pub prefix: Vec<u8>,
}

impl Reader {
    pub fn reads(&self, topic: &Topic) -> bool {
        self.class == topic.class && wire::subscription(&topic.name).starts_with(&self.prefix)
    }
}

/// What a member is handed when it is ready for more.
#[derive(Default)]
pub struct Mail {
    pub packets: Vec<Packet>,
    /// Which of its outputs have a subscriber.
    pub wanted: BTreeSet<String>,
}

/// A message that the members have been given, for the readers outside.
pub struct Published {
    pub topic: Topic,
    pub packet: Packet,
}

#[derive(Default)]
struct Member {
    ports: Ports,
    mailbox: Mailbox,
    wanted: BTreeSet<String>,
    wanted_changed: bool,
}

impl Member {
    fn is_always_on(&self) -> bool {
        matches!(self.ports.role, Role::Link | Role::Tireless)
    }

    fn is_working(&self) -> bool {
        self.is_always_on() || !self.wanted.is_empty()
    }

    /// Events reach every host unasked, or its history and its numbers would hide what was missed.
    fn gets(&self, topic: &Topic, writer: Role) -> bool {
        let is_news = topic.delivery == Delivery::Event && topic.class == Class::Results;
        let overhears = is_news && self.ports.role == Role::Link && Role::Link.hears(writer);
        overhears || (self.is_working() && self.ports.takes(topic, writer))
    }
}

pub struct Router {
    members: BTreeMap<String, Member>,
    readers: Vec<Reader>,
    ledger: Ledger,
}

impl Router {
    pub fn new(run: &str) -> Self {
        Self { members: BTreeMap::new(), readers: Vec::new(), ledger: Ledger::new(run) }
    }

    /// Adds a member, or changes its ports. Topics exist by being some member's outputs.
    pub fn declare(&mut self, name: &str, ports: Ports) {
        self.members.entry(name.into()).or_default().ports = ports;
        self.spread_demand();
    }

    pub fn remove(&mut self, name: &str) {
        self.members.remove(name);
        self.spread_demand();
    }

    pub fn set_readers(&mut self, readers: Vec<Reader>) {
        self.readers = readers;
        self.spread_demand();
    }

    pub fn topics(&self) -> Vec<&Topic> {
        let outputs = self.members.values().flat_map(|member| &member.ports.outputs);
        outputs
            .map(|topic| (&topic.name, topic))
            .collect::<BTreeMap<_, _>>()
            .into_values()
            .collect()
    }

    /// What other hosts can be sent. Pixels go only as their JPEG twin.
    pub fn exports(&self) -> Vec<Topic> {
        let own = self.members.values().filter(|member| !member.ports.role.is_foreign());
        let own: Vec<_> = own.flat_map(|member| &member.ports.outputs).collect();
        own.iter()
            .filter(|it| !own.contains(&&topic::jpeg(&it.name)))
            .map(|&it| it.clone())
            .collect()
    }

    /// `None` for news that was already told.
    pub fn publish(&mut self, from: &str, packet: Packet) -> Result<Option<Published>> {
        let declared = self.members.get(from).and_then(|Member { ports, .. }| {
            Some((
                ports.outputs.iter().find(|topic| topic.name == packet.topic())?.clone(),
                ports.role,
            ))
        });
        let (topic, writer) =
            declared.with_context(|| format!("`{from}` did not declare `{}`", packet.topic()))?;
        let Some(packet) = self.ledger.record(from, &topic, packet)? else { return Ok(None) };
        for (name, member) in &mut self.members {
            if name != from && member.gets(&topic, writer) {
                member.mailbox.put(packet.clone(), topic.delivery);
            }
        }
        Ok(Some(Published { topic, packet }))
    }

    /// Leaves a gap in a topic's numbers, where an event was lost before it got here.
    pub fn skip(&mut self, topic: &str) {
        self.ledger.next_number(topic);
    }

    pub fn history(&self, clock_ahead_ns: i64) -> Result<History> {
        Ok(self.ledger.history(clock_ahead_ns)?)
    }

    /// Tells a host that has been away who is here now.
    pub fn retell_visits(&mut self, link: &str, now_ns: i64) -> Result<()> {
        let is_own =
            |name: &str| self.members.get(name).is_some_and(|it| !it.ports.role.is_foreign());
        for arrived in self.ledger.retell_visits(ARRIVED, is_own, now_ns)? {
            self.members.entry(link.into()).or_default().mailbox.put(arrived, Delivery::Event);
        }
        Ok(())
    }

    /// Ends the visits that a member announced and, being gone, can no longer end itself.
    pub fn close_visits(&mut self, member: &str, now_ns: i64) -> Result<Vec<Published>> {
        let farewells = self.ledger.retell_visits(LEFT, |name| name == member, now_ns)?;
        farewells.into_iter().filter_map(|left| self.publish(member, left).transpose()).collect()
    }

    pub fn has_mail(&self, name: &str) -> bool {
        self.members.get(name).is_some_and(|to| to.wanted_changed || !to.mailbox.is_empty())
    }

    pub fn take_mail(&mut self, name: &str) -> Mail {
        let Some(member) = self.members.get_mut(name) else { return Mail::default() };
        member.wanted_changed = false;
        Mail { packets: member.mailbox.take(|_, _| true), wanted: member.wanted.clone() }
    }

    /// Leaves the rest waiting.
    pub fn take_chosen(
        &mut self,
        name: &str,
        chosen: impl FnMut(&Packet, Delivery) -> bool,
    ) -> Vec<Packet> {
        self.members.get_mut(name).map(|member| member.mailbox.take(chosen)).unwrap_or_default()
    }

    pub fn wanted(&self, name: &str) -> BTreeSet<String> {
        self.members.get(name).map(|member| member.wanted.clone()).unwrap_or_default()
    }

    pub fn is_idle(&self, name: &str) -> bool {
        self.members.get(name).is_none_or(|member| !member.is_working())
    }

    pub fn drops(&self, name: &str) -> u64 {
        self.members.get(name).map_or(0, |member| member.mailbox.drops)
    }

    /// Demand starts at the readers and flows upstream, so a loop of nodes cannot feed itself.
    fn spread_demand(&mut self) {
        let mut wanted: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
        loop {
            let members_wanted = wanted.len();
            let working = self
                .members
                .iter()
                .filter(|(name, it)| it.is_always_on() || wanted.contains_key(name.as_str()));
            let working: Vec<_> = working.map(|(_, member)| &member.ports).collect();
            for (name, member) in &self.members {
                for topic in &member.ports.outputs {
                    if self.readers.iter().any(|reader| reader.reads(topic))
                        || working.iter().any(|ports| ports.takes(topic, member.ports.role))
                    {
                        wanted.entry(name).or_default().insert(topic.name.clone());
                    }
                }
            }
            if wanted.len() == members_wanted {
                break;
            }
        }
        let wanted: Vec<_> = self.members.keys().map(|name| wanted.remove(&**name)).collect();
        for (member, wanted) in self.members.values_mut().zip(wanted) {
            let wanted = wanted.unwrap_or_default();
            member.wanted_changed |= member.wanted != wanted;
            member.wanted = wanted;
        }
    }
}

#[cfg(test)]
mod tests {
    use attune_protocol::Event;
    use attune_protocol::topic::{crops, emotions, events, faces, frames};

    use super::*;

    fn pipeline() -> Router {
        let mut router = Router::new("r1");
        let mut declare = |name, inputs: &[&str], outputs| {
            router.declare(
                name,
                Ports {
                    inputs: inputs.iter().map(|&i| i.into()).collect(),
                    outputs,
                    ..Ports::default()
                },
            );
        };
        declare("camera", &[], vec![frames("cam1"), frames("cam10")]);
        declare("faces", &["frames/cam1"], vec![faces("cam1"), crops("cam1")]);
        declare("emotion", &["crops/"], vec![emotions("cam1")]);
        declare("people", &[], vec![events(ARRIVED), events(LEFT)]);
        router
    }

    fn wanted(class: Class, prefix: &str) -> Vec<String> {
        let mut router = pipeline();
        router.set_readers(vec![Reader { class, prefix: prefix.into() }]);
        ["camera", "faces", "emotion"]
            .iter()
            .flat_map(|name| router.take_mail(name).wanted)
            .collect()
    }

    #[test]
    fn only_what_leads_to_a_reader_is_wanted() {
        assert_eq!(wanted(Class::Results, "faces/"), ["frames/cam1", "faces/cam1"]);
        assert_eq!(wanted(Class::Results, "emo"), ["frames/cam1", "crops/cam1", "emotions/cam1"]);
        assert_eq!(wanted(Class::Sensitive, "frames/cam1\0"), ["frames/cam1"]);
        assert!(wanted(Class::Results, "frames/").is_empty());
    }

    #[test]
    fn an_idle_member_gets_nothing_and_an_undeclared_topic_goes_nowhere() {
        let mut router = pipeline();
        let frame = Packet::encode("frames/cam1", &()).unwrap();
        router.publish("camera", frame.clone()).unwrap();
        assert!(!router.has_mail("faces"));
        assert!(router.publish("people", frame).is_err());
    }

    #[test]
    fn a_member_that_goes_leaves_no_visit_open() {
        let mut router = pipeline();
        for (kind, person) in [(ARRIVED, "a"), (ARRIVED, "b"), (LEFT, "a")] {
            let event =
                Event { kind: kind.into(), person: Some(person.into()), ..Event::default() };
            router.publish("people", Packet::encode(&events(kind).name, &event).unwrap()).unwrap();
        }
        assert!(router.close_visits("faces", 9).unwrap().is_empty());
        let closed = router.close_visits("people", 9).unwrap();
        let left: Vec<Event> = closed.iter().map(|left| left.packet.decode().unwrap()).collect();
        let expected = Event { run: "r1".into(), seq: 1, captured_ns: 9, ..Event::default() };
        assert_eq!(left, [Event { kind: LEFT.into(), person: Some("b".into()), ..expected }]);
        assert!(router.close_visits("people", 9).unwrap().is_empty());
    }
}
