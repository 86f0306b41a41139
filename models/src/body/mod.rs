//! Starts a skeleton under each face, or where someone shows no face, then
//! follows each by its own landmarks.

mod movers;
mod skeleton;
mod start;
mod track;

use std::collections::BTreeMap;

use attune_protocol::{Bodies, Faces, Glimpse, PerFrame, TrackId, Tracked};
use schemars::JsonSchema;
use serde::Deserialize;

use self::movers::Movers;
use self::skeleton::SkeletonNetwork;
use self::start::Bodiless;
use self::track::Track;
use crate::camera::{Camera, Step};
use crate::detector::{Detector, Layout};
use crate::geometry::{Rect, cheapest_pairs};
use crate::head::Head;
use crate::lookout::{Lookout, Quarry};
use crate::motion::Pacer;
use crate::repose::{Question, answer_all};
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
/// A head that moves by more than its own size in a frame is believed only at this presence.
const PRESENCE_TO_JUMP: f32 = 0.9;
/// Heads that are closer than this [`Head::distance`] are one head.
const SAME_HEAD: f32 = 0.8;

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BodySettings {
    pub device: Device,
    /// The most bodies that are followed at once.
    pub max_people: usize,
    /// Reads poses on key frames only, and repeats them in between.
    pub low_power: bool,
}

impl Default for BodySettings {
    fn default() -> Self {
        Self { device: Device::default(), max_people: 8, low_power: false }
    }
}

struct Search {
    step: Option<Step>,
    faces: Vec<Tracked<Head>>,
    glimpses: Vec<Glimpse>,
    is_still: bool,
}

pub struct BodyTracker {
    max_people: usize,
    detector: Detector,
    network: SkeletonNetwork,
    pacer: Option<Pacer>,
    camera: Camera,
    lookout: Lookout,
    put_off: Option<Search>,
    movers: Movers,
    /// The capture time of the last faces whose glimpses were followed up.
    glimpsed_ns: Option<i64>,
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
            pacer: settings.low_power.then(Pacer::new).transpose()?,
            camera: Camera::default(),
            lookout: Lookout::new(QUARRY),
            put_off: None,
            movers: Movers::default(),
            glimpsed_ns: None,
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
        if let Some(pacer) = &mut self.pacer
            && !pacer.picks(frame)?
        {
            return Ok(self.bodies());
        }
        let picture = &frame.value;
        let step = self.camera.advance(frame)?;
        let faces_are_fresh = faces.is_some_and(|faces| faces.captured_ns == frame.captured_ns);
        let report = faces.filter(|faces| faces.footage.scene == frame.footage.scene);
        let faces = self.heads_now(report, picture);
        match step {
            Some(step) => self.follow(picture, &faces, faces_are_fresh, step)?,
            None => {
                self.tracks.clear();
                self.bodiless.clear();
                self.next_track = 0;
                self.glimpsed_ns = None;
                self.lookout = Lookout::new(QUARRY);
            }
        }
        self.start_under_faces(frame, &faces)?;

        let unseen =
            report.filter(|it| self.glimpsed_ns.replace(it.captured_ns) != Some(it.captured_ns));
        let glimpses = unseen.map(|report| report.value.glimpses.clone()).unwrap_or_default();
        self.put_off = Some(Search { step, faces, glimpses, is_still: frame.footage.still });
        if self.tracks.is_empty() || frame.footage.still || !step.is_some_and(Step::is_brisk) {
            self.look_around(picture)?;
        }
        Ok(self.bodies())
    }

    /// Whether [`Self::look_around`] is due.
    pub fn has_put_off_a_search(&self) -> bool {
        self.put_off.is_some()
    }

    /// Searches the picture that was just tracked for newcomers, who are in the next frame's result.
    /// That can take longer than a skeleton, and those who are known need not wait for it.
    pub fn look_around(&mut self, picture: &Picture) -> Result<()> {
        let Some(Search { step, faces, glimpses, is_still }) = self.put_off.take() else {
            return Ok(());
        };
        let (known, elapsed_s) = (self.known(&faces), step.map_or(0.0, |step| step.elapsed_s));
        let thumbnail = self.camera.thumbnail();
        for region in self.lookout.searches(thumbnail, picture.size(), known, &[], elapsed_s)? {
            if self.has_room() {
                self.search(picture, region, &faces)?;
            }
        }
        self.start_under_glimpses(picture, &glimpses, is_still, &faces)?;
        let known = self.known(&faces);
        if let Some(mover) =
            self.movers.find(self.camera.thumbnail(), picture.size(), &known, step)?
        {
            self.start_on_mover(picture, mover, &faces)?;
        }
        Ok(())
    }

    /// Someone who is alone is followed as well without this frame's own faces.
    pub fn needs_fresh_faces(&self) -> bool {
        self.tracks.len() != 1
    }

    fn bodies(&self) -> Bodies {
        let bodies =
            self.tracks.iter().map(|track| Tracked { track: track.id, value: track.body.clone() });
        Bodies { tracking: self.camera.tracking(), bodies: bodies.collect() }
    }

    fn has_room(&self) -> bool {
        self.tracks.len() < self.max_people
    }

    /// The parts of the picture that known people account for.
    fn known(&self, faces: &[Tracked<Head>]) -> Vec<Rect> {
        let bodies = self.tracks.iter().map(Track::reach);
        bodies.chain(faces.iter().map(|face| face.value.bounds())).collect()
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

        let (mut awaited, mut questions) = (Vec::new(), Vec::new());
        for (at, mut track) in self.tracks.drain(..).enumerate() {
            // A face says where the body has gone, and keeps the crop from drifting to a neighbour.
            let face = pairs.iter().find(|pair| pair.0 == at).map(|pair| faces[pair.1].value);
            let expected = face.unwrap_or(track.head);
            track.region.centre += expected.centre - track.head.centre;
            let view = View { region: track.region, blanks: others(&everyone, expected) };
            questions.push(Question { last: track.repose.take(), view, bounds: track.reach() });
            awaited.push((track, face, expected));
        }

        let mut followed = Vec::new();
        let skeletons =
            answer_all(questions, picture, step, |views| self.network.read_all(picture, &views))?;
        for ((mut track, face, expected), skeleton) in awaited.into_iter().zip(skeletons) {
            track.update(skeleton.answer(), picture.size(), step);
            track.repose = Some(skeleton);
            let surprise = track.head.distance(expected);
            let slipped =
                surprise >= SAME_HEAD && (face.is_some() || track.body.score < PRESENCE_TO_JUMP);
            if track.is_seen() && !slipped {
                followed.push((face.is_none(), surprise, track));
            } else if face.is_none() {
                self.lookout.search_now();
                self.movers.try_now();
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
