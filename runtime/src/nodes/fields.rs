//! Puts what plugins say of people on those people. Nothing waits for a plugin.

use std::collections::BTreeMap;

use anyhow::Result;
use attune_protocol::{Attachment, Faces, Fields, PerFrame, Person, Subject};

use super::join::CARRY_NS;
use crate::bus::Packet;

/// The newest word of each plugin.
#[derive(Default)]
pub struct Attachments(BTreeMap<String, Fields>);

impl Attachments {
    pub fn note(&mut self, plugin: &str, source: &str, packet: &Packet) -> Result<()> {
        let fields: Fields = packet.decode()?;
        if fields.source == source {
            self.0.insert(plugin.into(), fields);
        }
        Ok(())
    }

    pub fn apply(
        &mut self,
        people: &mut [Person],
        captured_ns: i64,
        faces: Option<&PerFrame<Faces>>,
    ) {
        self.0.retain(|_, said| said.captured_ns.abs_diff(captured_ns) <= CARRY_NS.unsigned_abs());
        for (plugin, said) in &self.0 {
            // Track ids start again when the face perceiver does.
            let faces = faces
                .map(|faces| &faces.value)
                .filter(|it| it.tracking.since_ns <= said.captured_ns);
            for Attachment { about, fields } in &said.people {
                let Some(person) = people.iter_mut().find(|person| is(person, about, faces)) else {
                    continue;
                };
                let action = rmpv::ext::from_value(fields["action"].clone()).ok();
                person.action = action.or(person.action.take());
                person.plugins.insert(plugin.clone(), fields.clone());
            }
        }
    }
}

fn is(person: &Person, subject: &Subject, faces: Option<&Faces>) -> bool {
    match subject {
        Subject::Person(id) => person.id == *id,
        Subject::Face(track) => {
            let seen = faces.and_then(|all| all.faces.iter().find(|seen| seen.track == *track));
            seen.zip(person.face.as_ref())
                .is_some_and(|(seen, own)| seen.value.face.bounds == own.bounds)
        }
    }
}
