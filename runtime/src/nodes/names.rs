//! A name is decided for a face, and then stays with its person when they turn away.

use std::collections::{BTreeMap, BTreeSet};

use attune_models::CrowdUpdate;
use attune_protocol::{Identities, PerFrame};

#[derive(Default)]
pub struct Names {
    revision: u64,
    by_person: BTreeMap<String, String>,
    announced: BTreeSet<String>,
}

impl Names {
    /// Names the people, and gives the id and the name of each who is newly recognised.
    pub fn apply(
        &mut self,
        update: &mut CrowdUpdate,
        news: Option<&PerFrame<Identities>>,
    ) -> Vec<(String, Option<String>)> {
        self.by_person.retain(|person, _| !update.left.contains(person));
        self.announced.retain(|person| !update.left.contains(person));
        let mut recognized = Vec::new();
        if let Some(news) = news {
            // Somebody may have been forgotten or renamed.
            if std::mem::replace(&mut self.revision, news.value.revision) != news.value.revision {
                self.by_person.clear();
            }
            // News from before the face perceiver restarted is of other tracks with the same ids.
            for (person, face) in
                update.face_tracks.iter().filter(|(_, face)| news.captured_ns >= face.since_ns)
            {
                let Some(verdict) = news.value.identities.iter().find(|it| it.track == face.track)
                else {
                    continue;
                };
                let name = &verdict.value.name;
                self.by_person
                    .retain(|holder, held| holder != person && Some(&*held) != name.as_ref());
                self.by_person.extend(name.clone().map(|name| (person.clone(), name)));
                if self.announced.insert(person.clone()) {
                    recognized.push((person.clone(), name.clone()));
                }
            }
        }
        for person in &mut update.people {
            person.name = self.by_person.get(&person.id).cloned();
        }
        recognized
    }
}
