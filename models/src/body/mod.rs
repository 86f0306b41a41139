//! Starts a skeleton under each face, or where a detector finds someone with no face showing, then
//! follows each by its own landmarks.

mod skeleton;
mod track;

use std::collections::BTreeMap;

use attune_protocol::{Bodies, Faces, PerFrame, TrackId, Tracked};
use serde::Deserialize;

use self::skeleton::{FRAMING_IN_FACES, LEAST_PRESENCE, SkeletonNetwork, framing, framing_under};
use self::track::Track;
use crate::camera::{Camera, Step};
use crate::detector::{Detector, Layout, logit};
use crate::geometry::{Rect, Region, cheapest_pairs};
use crate::head::Head;
use crate::lookout::{Lookout, Quarry};
use crate::smoothing::seconds_between;
use crate::warp::View;
use crate::{Device, Library, Picture, Result};

const DETECTOR: Layout = Layout {
    model: "body-detector",
    input_px: 224,
    grids: &[(8, 2), (16, 2), (32, 6)],
    values: 12,
    least_score: 0.5,
};
const QUARRY: Quarry = Quarry { least_change: 24, least_side: 0.6, sharp_side_px: 1400.0 };
/// For a body with no face: the detector's log odds plus the landmark network's. Each alone is
/// fooled by furniture and lettering: the detector up to 0.90, and the network up to 0.99.
const EVIDENCE_TO_START: f32 = 6.5;
/// A head that moves by more than its own size in a frame is believed only at this presence.
const PRESENCE_TO_JUMP: f32 = 0.9;
/// Heads that are closer than this [`Head::distance`] are one head.
const SAME_HEAD: f32 = 0.8;
/// The longest wait between tries to find a body under a face, such as a portrait's.
const LONGEST_WAIT_S: f32 = 2.0;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BodySettings {
    pub device: Device,
    /// The most bodies that are followed at once.
    pub max_people: usize,
}

impl Default for BodySettings {
    fn default() -> Self {
        Self { device: Device::default(), max_people: 8 }
    }
}

/// A face under which no body was found.
struct Bodiless {
    since_ns: i64,
    tried_ns: i64,
}

pub struct BodyTracker {
    max_people: usize,
    detector: Detector,
    network: SkeletonNetwork,
    camera: Camera,
    lookout: Lookout,
    tracks: Vec<Track>,
    next_track: TrackId,
    bodiless: BTreeMap<TrackId, Bodiless>,
}

impl BodyTracker {
    pub fn new(library: &Library, settings: BodySettings) -> Result<Self> {
        Ok(Self {
            max_people: settings.max_people,
            detector: Detector::new(library, settings.device, DETECTOR)?,
            network: SkeletonNetwork::new(library, settings.device)?,
            camera: Camera::default(),
            lookout: Lookout::new(QUARRY),
            tracks: Vec::new(),
            next_track: 0,
            bodiless: BTreeMap::new(),
        })
    }

    pub fn device(&self) -> Device {
        self.network.device()
    }

    /// `faces` may be of a slightly earlier frame.
    pub fn track(
        &mut self,
        frame: &PerFrame<Picture>,
        faces: Option<&PerFrame<Faces>>,
    ) -> Result<Bodies> {
        let picture = &frame.value;
        let step = self.camera.advance(frame)?;
        let faces_are_fresh = faces.is_some_and(|faces| faces.captured_ns == frame.captured_ns);
        let faces = self
            .heads_now(faces.filter(|faces| faces.footage.scene == frame.footage.scene), picture);
        match step {
            Some(step) => self.follow(picture, &faces, faces_are_fresh, step)?,
            None => {
                self.tracks.clear();
                self.bodiless.clear();
                self.next_track = 0;
                self.lookout = Lookout::new(QUARRY);
            }
        }
        self.start_under_faces(frame, &faces)?;

        let bodies = self.tracks.iter().map(Track::reach);
        let known = bodies.chain(faces.iter().map(|face| face.value.bounds())).collect();
        let elapsed_s = step.map_or(0.0, |step| step.elapsed_s);
        for region in
            self.lookout.searches(self.camera.thumbnail(), picture.size(), known, elapsed_s)?
        {
            if self.tracks.len() < self.max_people {
                self.search(picture, region, &faces)?;
            }
        }

        let bodies =
            self.tracks.iter().map(|track| Tracked { track: track.id, value: track.body.clone() });
        Ok(Bodies { tracking: self.camera.tracking(), bodies: bodies.collect() })
    }

    /// Where the faces are in this frame, nearest first.
    fn heads_now(&self, faces: Option<&PerFrame<Faces>>, picture: &Picture) -> Vec<Tracked<Head>> {
        let Some(faces) = faces else { return Vec::new() };
        let shift_px = self.camera.shift_px_since(faces.captured_ns);
        let mut heads: Vec<_> = (faces.value.faces.iter())
            .map(|face| Tracked {
                track: face.track,
                value: Head::of_face(&face.value, picture.size()).shifted(shift_px),
            })
            .filter(|face| Rect::of_size(picture.size()).contains(face.value.centre))
            .collect();
        heads.sort_by(|a, b| b.value.size.total_cmp(&a.value.size));
        heads
    }

    /// Everyone's head: each face, and the head of each body that shows none.
    fn everyone(&self, faces: &[Tracked<Head>]) -> Vec<Head> {
        let pairs = self.pair_with(faces, 2.0 * SAME_HEAD);
        let faceless = (self.tracks.iter().enumerate())
            .filter(|(at, _)| pairs.iter().all(|pair| pair.0 != *at))
            .map(|(_, track)| track.head);
        faces.iter().map(|face| face.value).chain(faceless).collect()
    }

    fn pair_with(&self, faces: &[Tracked<Head>], within: f32) -> Vec<(usize, usize)> {
        cheapest_pairs(&self.tracks, faces, |track, face| {
            Some(track.head.distance(face.value)).filter(|distance| *distance < within)
        })
    }

    fn follow(
        &mut self,
        picture: &Picture,
        faces: &[Tracked<Head>],
        faces_are_fresh: bool,
        step: Step,
    ) -> Result<()> {
        for track in &mut self.tracks {
            track.region.centre += step.shift_px;
            track.head = track.head.shifted(step.shift_px);
        }
        // Asked about someone who has left, the network answers about their neighbour.
        self.tracks.retain(|track| (0.0..picture.size().x).contains(&track.head.centre.x));
        let everyone = self.everyone(faces);
        let pairs =
            if faces_are_fresh { self.pair_with(faces, 1.5 * SAME_HEAD) } else { Vec::new() };

        let (mut awaited, mut views) = (Vec::new(), Vec::new());
        for (at, mut track) in self.tracks.drain(..).enumerate() {
            // A face says where the body has gone, and keeps the crop from drifting to a neighbour.
            let face = pairs.iter().find(|pair| pair.0 == at).map(|pair| faces[pair.1].value);
            let expected = face.unwrap_or(track.head);
            track.region.centre += expected.centre - track.head.centre;
            views.push(View { region: track.region, blanks: others(&everyone, expected) });
            awaited.push((track, face, expected));
        }

        let mut followed = Vec::new();
        let skeletons = self.network.read_all(picture, &views)?;
        for ((mut track, face, expected), skeleton) in awaited.into_iter().zip(skeletons) {
            track.update(&skeleton, picture.size(), step);
            let surprise = track.head.distance(expected);
            let slipped =
                surprise >= SAME_HEAD && (face.is_some() || skeleton.presence < PRESENCE_TO_JUMP);
            if track.is_seen() && !slipped {
                followed.push((face.is_none(), surprise, track));
            } else if face.is_none() {
                self.lookout.search_now();
            }
        }

        // Of two skeletons on one person, the intruder has no face, or else has moved further.
        followed.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        for (faceless, _, track) in followed {
            if !faceless || self.same_person(&track).is_none() {
                self.tracks.push(track);
            }
        }
        self.tracks.sort_by_key(|track| track.id);
        Ok(())
    }

    fn start_under_faces(
        &mut self,
        frame: &PerFrame<Picture>,
        faces: &[Tracked<Head>],
    ) -> Result<()> {
        let (picture, now_ns) = (&frame.value, frame.captured_ns);
        let pairs = self.pair_with(faces, SAME_HEAD);
        let mut waiting = std::mem::take(&mut self.bodiless);
        for (at, face) in faces.iter().enumerate() {
            if pairs.iter().any(|pair| pair.1 == at) || self.tracks.len() >= self.max_people {
                continue;
            }
            let mut bodiless = waiting
                .remove(&face.track)
                .unwrap_or(Bodiless { since_ns: now_ns, tried_ns: now_ns });
            let wait_s = seconds_between(bodiless.since_ns, bodiless.tried_ns).min(LONGEST_WAIT_S);
            if seconds_between(bodiless.tried_ns, now_ns) >= wait_s {
                bodiless.tried_ns = now_ns;
                self.start_under(picture, face.value, faces)?;
            }
            self.bodiless.insert(face.track, bodiless);
        }
        Ok(())
    }

    fn start_under(
        &mut self,
        picture: &Picture,
        face: Head,
        faces: &[Tracked<Head>],
    ) -> Result<()> {
        let Some(track) = self.read_new(picture, framing_under(face), face, faces)? else {
            return Ok(());
        };
        if self.tracks.iter().any(|known| known.head.distance(track.head) < SAME_HEAD / 2.0) {
            return Ok(());
        }
        // A skeleton with these shoulders and no face of its own had strayed from this one.
        let pairs = self.pair_with(faces, SAME_HEAD);
        match self.same_person(&track).filter(|at| pairs.iter().all(|pair| pair.0 != *at)) {
            Some(stray) => self.tracks[stray] = Track { id: self.tracks[stray].id, ..track },
            None => self.start(track),
        }
        Ok(())
    }

    fn search(&mut self, picture: &Picture, region: Region, faces: &[Tracked<Head>]) -> Result<()> {
        let known: Vec<_> = self.tracks.iter().map(|track| track.head.bounds()).collect();
        let mut doubt = false;
        for detection in self.detector.detect(picture, region, &known)? {
            let region = framing(detection.points);
            // The detector's box holds the head and the shoulders.
            let size = region.side / FRAMING_IN_FACES;
            let head = Head {
                centre: detection.bounds.centre() - 0.55 * size * region.right.perp(),
                size,
            };
            let on_known = |track: &Track| track.head.distance(head) < SAME_HEAD;
            // Given someone whose head is painted out, the detector may take their feet for one.
            let is_upside_down = region.right.x < -0.5;
            if is_upside_down
                || self.tracks.iter().any(on_known)
                || self.tracks.len() >= self.max_people
            {
                continue;
            }
            let is_sure = |track: &Track| {
                logit(detection.score) + logit(track.body.score) >= EVIDENCE_TO_START
            };
            match self.read_new(picture, region, head, faces)? {
                Some(track) if self.same_person(&track).is_some() => {}
                Some(track) if is_sure(&track) => self.start(track),
                _ => doubt = true,
            }
        }
        if doubt {
            self.lookout.search_again();
        }
        Ok(())
    }

    /// Reads a body twice, the second time in the network's own framing, and keeps it if it has
    /// the `expected` head.
    fn read_new(
        &mut self,
        picture: &Picture,
        region: Region,
        expected: Head,
        faces: &[Tracked<Head>],
    ) -> Result<Option<Track>> {
        let view = View { region, blanks: others(&self.everyone(faces), expected) };
        let mut skeleton = self.network.read(picture, &view)?;
        if skeleton.presence < LEAST_PRESENCE {
            return Ok(None);
        }
        skeleton = self.network.read(picture, &View { region: skeleton.region, ..view })?;
        let track = Track::new(self.next_track, &skeleton, picture.size());
        Ok((track.is_seen() && track.head.distance(expected) < SAME_HEAD).then_some(track))
    }

    fn start(&mut self, track: Track) {
        self.next_track += 1;
        self.tracks.push(track);
    }

    fn same_person(&self, other: &Track) -> Option<usize> {
        self.tracks.iter().position(|track| track.is_same_person(other))
    }
}

/// The heads to paint out while reading the body of `own`.
fn others(everyone: &[Head], own: Head) -> Vec<Rect> {
    let nearest = everyone.iter().map(|head| head.distance(own)).fold(2.0 * SAME_HEAD, f32::min);
    let other = |head: &&Head| head.distance(own) > nearest && !head.bounds().contains(own.centre);
    everyone.iter().filter(other).map(|head| head.bounds()).collect()
}
