//! Joins faces, bodies and emotions into people, and alone gives out their ids.

mod demeanour;
mod engagement;
mod member;
mod mood;
mod sighting;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use attune_protocol::{Bodies, Emotions, Face, Faces, PerFrame, Person};
use glam::Vec2;

pub use self::demeanour::Change;
use self::demeanour::Moment;
use self::member::{Member, Watching};
pub use self::sighting::TrackKey;
use self::sighting::{Bearing, Sighting, sightings};
use crate::geometry::{cheapest_pairs, size_px};
use crate::smoothing::seconds_between;

/// A body with no face arrives only if the network is still this sure of it after this long.
const FACELESS_SCORE: f32 = 0.97;
const FACELESS_PROBATION_S: f32 = 0.06;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CrowdUpdate {
    /// Everyone in view, in their order of arrival.
    pub people: Vec<Person>,
    /// By id, for each of `people` who shows a face.
    pub face_tracks: BTreeMap<String, TrackKey>,
    pub arrived: Vec<String>,
    pub left: Vec<String>,
    pub changes: Vec<Change>,
}

pub struct Crowd {
    id_tag: String,
    arrivals: u64,
    members: Vec<Member>,
    parted: Vec<String>,
    bearing: Bearing,
    last: Option<PerFrame<()>>,
}

impl Crowd {
    /// Ids are `p1-<id_tag>`, `p2-<id_tag>` and so on.
    pub fn new(id_tag: String) -> Self {
        Self {
            id_tag,
            arrivals: 0,
            members: Vec::new(),
            parted: Vec::new(),
            bearing: Bearing::default(),
            last: None,
        }
    }

    /// An input is `None` while its perceiver is down, and may be of a slightly earlier frame.
    pub fn update(
        &mut self,
        frame: &PerFrame<()>,
        faces: Option<&PerFrame<Faces>>,
        bodies: Option<&PerFrame<Bodies>>,
        emotions: Option<&PerFrame<Emotions>>,
    ) -> CrowdUpdate {
        let (faces, bodies) = (in_scene(faces, frame), in_scene(bodies, frame));
        let last = self
            .last
            .replace(frame.clone())
            .filter(|last| last.footage.scene == frame.footage.scene);
        let mut update = CrowdUpdate::default();
        if last.is_none() {
            update.left = self.everyone_leaves();
        }
        let elapsed_s =
            last.as_ref().map_or(0.0, |last| seconds_between(last.captured_ns, frame.captured_ns));
        if last.as_ref().is_some_and(|last| last.captured_ns > frame.captured_ns) {
            self.bearing = Bearing::default();
        }

        // Lengths are in picture widths, which outlast a change of resolution.
        let picture = size_px(frame.frame).max(Vec2::ONE);
        let picture = picture / picture.x;
        let were_paired = |face, body| {
            self.members.iter().any(|member| (member.face, member.body) == (Some(face), Some(body)))
        };
        let (sightings, camera_shift) =
            sightings(&mut self.bearing, picture, faces, bodies, were_paired);
        for member in &mut self.members {
            member.pass_time(elapsed_s, camera_shift);
        }
        let gone = self.members.extract_if(.., |member| member.is_gone());
        update.left.extend(gone.filter_map(|member| member.id).chain(self.parted.drain(..)));

        let mut pairs = cheapest_pairs(&self.members, &sightings, Member::mismatch);
        for (at, sighting) in sightings.iter().enumerate() {
            if pairs.iter().all(|pair| pair.1 != at) {
                pairs.push((self.members.len(), at));
                self.members.push(Member::new(sighting.head));
            }
        }

        // On a scene's first frame an empty list would claim that nobody is there.
        let judge_at_once = last.is_none() || frame.footage.still;
        let watching = Watching { faces: faces.is_some(), bodies: bodies.is_some() };
        let emotions = in_scene(emotions, frame);
        for (at, member) in self.members.iter_mut().enumerate() {
            let Some(sighting) =
                pairs.iter().find(|pair| pair.0 == at).map(|pair| &sightings[pair.1])
            else {
                member.not_seen(elapsed_s, watching, picture);
                continue;
            };
            member.seen(sighting, picture);
            let is_sure =
                sighting.body.as_ref().is_some_and(|body| body.value.score >= FACELESS_SCORE);
            let is_real = sighting.face.is_some()
                || judge_at_once
                || (is_sure && member.known_s >= FACELESS_PROBATION_S);
            if member.id.is_none() && is_real {
                self.arrivals += 1;
                member.id = Some(format!("p{}-{}", self.arrivals, self.id_tag));
                update.arrived.extend(member.id.clone());
            }
            let Some(id) = member.id.clone() else { continue };
            let lens = frame.footage.lens;
            let position_m = lens.and_then(|lens| sighting.head.position_m(picture, lens));
            let mut person = Person { id, position_m, ..describe(sighting, emotions) };
            let moment = Moment {
                elapsed_s,
                distance_m: sighting.head.distance_m(picture, lens),
                faces_are_watched: watching.faces,
                emotions_ns: emotions.map(|emotions| emotions.captured_ns),
            };
            update.changes.extend(member.demeanour.follow(&mut person, moment));
            update.face_tracks.extend(member.face.map(|track| (person.id.clone(), track)));
            update.people.push(person);
        }
        update
    }

    /// This id turned out to be on someone else. It leaves on the next frame, and they arrive.
    pub fn part_with(&mut self, id: &str) {
        let parted = self.members.extract_if(.., |member| member.id.as_deref() == Some(id));
        self.parted.extend(parted.filter_map(|member| member.id));
    }

    /// Forgets everyone, and gives the ids of those who had arrived.
    pub fn everyone_leaves(&mut self) -> Vec<String> {
        self.bearing = Bearing::default();
        self.members.drain(..).filter_map(|member| member.id).chain(self.parted.drain(..)).collect()
    }
}

fn in_scene<'a, T>(
    input: Option<&'a PerFrame<T>>,
    frame: &PerFrame<()>,
) -> Option<&'a PerFrame<T>> {
    input.filter(|input| input.footage.scene == frame.footage.scene)
}

fn describe(sighting: &Sighting, emotions: Option<&PerFrame<Emotions>>) -> Person {
    let face = sighting.face.as_ref().map(|face| {
        // Emotions from before the face perceiver restarted are of other tracks with the same ids.
        let emotions = emotions.filter(|emotions| emotions.captured_ns >= face.key.since_ns);
        let emotion =
            emotions.and_then(|all| all.value.iter().find(|one| one.track == face.key.track));
        Face { emotion: emotion.map(|emotion| emotion.value.clone()), ..face.value.face.clone() }
    });
    let seen = sighting.face.as_ref().map(|face| face.value);
    Person {
        face,
        speaking: seen.and_then(|seen| seen.speaking),
        action: seen.and_then(|seen| seen.gesture.clone()),
        body: sighting.body.as_ref().map(|body| body.value.clone()),
        ..Person::default()
    }
}
