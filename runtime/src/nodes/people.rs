//! Joins what the perceivers saw into people, and announces who comes, goes and changes.

use anyhow::Result;
use attune_models::{Change, Crowd};
use attune_protocol::topic::{self, ARRIVED, LEFT, RECOGNIZED, Topic};
use attune_protocol::{Event, Version};

use super::fields::Attachments;
use super::join::{Join, Joined};
use super::names::Names;
use crate::bus::Packet;
use crate::clock::{MILLISECOND_NS, SECOND_NS};
use crate::node::{Node, Turn};

/// How long a frame waits for a healthy perceiver.
const WAIT_NS: i64 = 100 * MILLISECOND_NS;
/// With no news for this long, nobody can be said to be there any more.
const BLIND_NS: i64 = 5 * SECOND_NS;

pub struct People {
    source: String,
    crowd: Crowd,
    names: Names,
    join: Join,
    attachments: Attachments,
    faces: Topic,
    bodies: Topic,
    emotions: Topic,
    identities: Topic,
    output: Topic,
    blind_from_ns: Option<i64>,
}

impl People {
    pub fn new(source: &str, inputs: &[String], id_tag: String) -> Self {
        Self {
            source: source.into(),
            crowd: Crowd::new(id_tag),
            names: Names::default(),
            join: Join::new(inputs, WAIT_NS),
            attachments: Attachments::default(),
            faces: topic::faces(source),
            bodies: topic::bodies(source),
            emotions: topic::emotions(source),
            identities: topic::identities(source),
            output: topic::people(source),
            blind_from_ns: None,
        }
    }

    fn describe(&mut self, joined: &Joined, turn: &mut Turn) -> Result<()> {
        let frame = &joined.frame;
        let (faces, bodies) = (joined.value(&self.faces)?, joined.value(&self.bodies)?);
        let emotions = joined.value(&self.emotions)?;
        let mut update =
            self.crowd.update(frame, faces.as_ref(), bodies.as_ref(), emotions.as_ref());
        let findings = self.names.apply(&mut update, joined.value(&self.identities)?.as_ref());
        self.announce(LEFT, update.left, frame.captured_ns, turn)?;
        self.announce(ARRIVED, update.arrived, frame.captured_ns, turn)?;
        for (person, name) in findings.recognized {
            self.tell(RECOGNIZED, person, name, frame.captured_ns, turn)?;
        }
        for Change { kind, person, label } in update.changes {
            self.tell(kind, person, Some(label), frame.captured_ns, turn)?;
        }

        findings.replaced.iter().for_each(|id| self.crowd.part_with(id));

        // An empty list says that nobody is there, which a silent perceiver cannot vouch for.
        if update.people.is_empty() && (joined.lacks(&self.faces) || joined.lacks(&self.bodies)) {
            return Ok(());
        }
        self.attachments.apply(&mut update.people, frame.captured_ns, faces.as_ref());
        let people = attune_protocol::People {
            v: Version,
            source: self.source.clone(),
            seq: 0,
            captured_ns: frame.captured_ns,
            published_ns: frame.captured_ns,
            frame: frame.frame,
            people: update.people,
        };
        turn.publish(&self.output, &people)
    }

    fn announce(
        &self,
        kind: &str,
        ids: Vec<String>,
        captured_ns: i64,
        turn: &mut Turn,
    ) -> Result<()> {
        ids.into_iter().try_for_each(|id| self.tell(kind, id, None, captured_ns, turn))
    }

    fn tell(
        &self,
        kind: &str,
        id: String,
        label: Option<String>,
        captured_ns: i64,
        turn: &mut Turn,
    ) -> Result<()> {
        let (source, person) = (self.source.clone(), Some(id));
        let event =
            Event { source, captured_ns, kind: kind.into(), person, label, ..Event::default() };
        turn.publish(&topic::events(kind), &event)
    }
}

impl Node for People {
    fn receive(&mut self, packet: Packet, turn: &mut Turn) -> Result<()> {
        match packet.topic().strip_prefix(&topic::fields("").name) {
            Some(plugin) => self.attachments.note(plugin, &self.source, &packet),
            None => self.join.offer(packet, turn.now_ns),
        }
    }

    fn next_tick_ns(&self) -> Option<i64> {
        self.join.next_due_ns().or(self.blind_from_ns)
    }

    fn tick(&mut self, turn: &mut Turn) -> Result<()> {
        for joined in self.join.take_due(turn.now_ns) {
            self.blind_from_ns = Some(turn.now_ns + BLIND_NS);
            self.describe(&joined, turn)?;
        }
        if self.blind_from_ns.take_if(|blind_from_ns| *blind_from_ns <= turn.now_ns).is_some() {
            let everyone = self.crowd.everyone_leaves();
            self.names = Names::default();
            self.announce(LEFT, everyone, turn.now_ns, turn)?;
        }
        Ok(())
    }
}
