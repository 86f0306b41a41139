//! A name is decided for a face, and then stays with its person when they turn away.

use std::collections::BTreeMap;

use attune_models::CrowdUpdate;
use attune_protocol::{Identities, PerFrame};

#[derive(Default)]
pub struct Names {
    revision: u64,
    /// Of those who are in view. Whoever reappears in a hidden person's place may be someone else.
    shown: BTreeMap<String, String>,
    /// Everyone who has been `recognized` on this visit, and the name that they last had.
    visits: BTreeMap<String, Option<String>>,
}

#[derive(Default)]
pub struct Findings {
    /// Each id with its name, or none for a stranger.
    pub recognized: Vec<(String, Option<String>)>,
    /// Ids that have passed to another enrolled person, whose visit should be a new one.
    pub replaced: Vec<String>,
}

impl Names {
    pub fn apply(
        &mut self,
        update: &mut CrowdUpdate,
        news: Option<&PerFrame<Identities>>,
    ) -> Findings {
        self.visits.retain(|person, _| !update.left.contains(person));
        self.shown.retain(|id, _| update.people.iter().any(|person| person.id == *id));
        let findings = news.map(|news| self.learn(update, &news.value)).unwrap_or_default();
        for person in &mut update.people {
            person.name = self.shown.get(&person.id).cloned();
        }
        findings
    }

    fn learn(&mut self, update: &CrowdUpdate, news: &Identities) -> Findings {
        // Somebody may have been forgotten or renamed.
        if std::mem::replace(&mut self.revision, news.revision) != news.revision {
            self.shown.clear();
            self.visits.values_mut().for_each(|name| *name = None);
        }
        let mut findings = Findings::default();
        for (person, face) in &update.face_tracks {
            let Some(verdict) = news.identities.iter().find(|it| it.track == face.track) else {
                continue;
            };
            let name = &verdict.value.name;
            self.shown.retain(|holder, held| holder != person && Some(&*held) != name.as_ref());
            let known = self.visits.entry(person.clone()).or_insert_with(|| {
                findings.recognized.push((person.clone(), name.clone()));
                None
            });
            let Some(name) = name else { continue };
            if known.get_or_insert_with(|| name.clone()) == name {
                self.shown.insert(person.clone(), name.clone());
            } else {
                findings.replaced.push(person.clone());
            }
        }
        findings
    }
}
