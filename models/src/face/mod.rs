//! Finds faces with a detector, then follows each by its own mesh.

mod cover;
mod crop;
mod mesh;
mod movement;
mod search;
mod track;
mod way_up;

use attune_protocol::{
    Crops, Face, Faces, Glimpse, Landmarks, PerFrame, SeenFace, TrackId, Tracked, Tracking,
};
use glam::Vec2;
use schemars::JsonSchema;
use serde::Deserialize;

use self::cover::CoverNetwork;
use self::crop::Cropper;
use self::mesh::{Mesh, MeshNetwork, ROOM, Reading};
use self::search::{CLOSE_UPS, close_up};
use self::track::{Lost, Track};
pub use self::way_up::WayUp;
use crate::camera::{Camera, Step};
use crate::detector::{Detection, Detector, Layout};
use crate::geometry::{Rect, Region};
use crate::lookout::{Lookout, Quarry};
use crate::repose::{Question, answer_all};
use crate::warp::View;
use crate::{Device, Library, Picture, Result};

const DETECTOR: Layout = Layout {
    model: "face-detector",
    input_px: 192,
    grids: &[(4, 1)],
    values: 16,
    least_score: 0.3,
};
const QUARRY: Quarry = Quarry { least_change: 4, least_side: 0.4, sharp_side_px: 768.0 };
/// A still picture is searched only once, so it is searched more closely.
const STILL_QUARRY: Quarry = Quarry { sharp_side_px: 384.0, ..QUARRY };
const LEAST_GLIMPSE: f32 = 0.5;
/// The detector can report a small face twice, half a face apart, and the mesh believes both.
const OVERLAP_TO_START: f32 = 0.25;
const OVERLAP_TO_KEEP: f32 = 0.6;
const LEAST_PRESENCE: f32 = 0.5;

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FaceSettings {
    pub device: Device,
    /// The most faces that are followed at once.
    pub max_people: usize,
}

impl Default for FaceSettings {
    fn default() -> Self {
        Self { device: Device::default(), max_people: 24 }
    }
}

pub struct FaceTracker {
    max_people: usize,
    detector: Detector,
    network: MeshNetwork,
    cover: CoverNetwork,
    cropper: Cropper,
    camera: Camera,
    lookout: Lookout,
    put_off: Vec<Region>,
    /// Detections that the mesh did not confirm, and that have not been reported.
    doubts: Vec<Detection>,
    tracks: Vec<Track>,
    lost: Vec<Lost>,
    next_track: TrackId,
    picture_px: Vec2,
}

impl FaceTracker {
    pub fn new(library: &Library, settings: FaceSettings) -> Result<Self> {
        Ok(Self {
            max_people: settings.max_people,
            detector: Detector::new(library, settings.device, DETECTOR)?,
            network: MeshNetwork::new(library, settings.device)?,
            cover: CoverNetwork::new(library)?,
            cropper: Cropper::new(),
            camera: Camera::default(),
            lookout: Lookout::new(QUARRY),
            put_off: Vec::new(),
            doubts: Vec::new(),
            tracks: Vec::new(),
            lost: Vec::new(),
            next_track: 0,
            picture_px: Vec2::ONE,
        })
    }

    pub fn device(&self) -> Device {
        self.network.device()
    }

    pub fn track(&mut self, frame: &PerFrame<Picture>) -> Result<Faces> {
        let picture = &frame.value;
        let step = self.camera.advance(frame)?;
        match step {
            Some(step) => self.follow(picture, step)?,
            None => self.start_afresh(frame),
        }

        // Hair and neck move with a face.
        let head = |track: &Track| track.region.bounds().padded(0.1 * track.region.side);
        let known = self.tracks.iter().map(head).collect();
        let reaches: Vec<_> =
            self.tracks.iter().map(|track| trunk_and_arms(face_in(track.region))).collect();
        let elapsed_s = step.map_or(0.0, |step| step.elapsed_s);
        let mut searches = self.close_ups_due();
        searches.extend(self.lookout.searches(
            self.camera.thumbnail(),
            picture.size(),
            known,
            &reaches,
            elapsed_s,
        )?);
        self.put_off = searches;
        if self.tracks.is_empty() || frame.footage.still || !step.is_some_and(Step::is_brisk) {
            self.look_around(picture)?;
        }
        if frame.footage.still {
            self.put_off = self.lookout.take_tiles();
            self.look_around(picture)?;
        }
        let doubts = std::mem::take(&mut self.doubts);
        let glimpses = (doubts.iter())
            .filter(|doubt| doubt.score >= LEAST_GLIMPSE && self.is_new(doubt.bounds))
            .map(|doubt| Glimpse {
                bounds: doubt.bounds.to_box(picture.size()),
                score: doubt.score,
            })
            .collect();

        let mut faces = Vec::new();
        for track in &mut self.tracks {
            track.study(picture, &mut self.cover, elapsed_s)?;
            faces.push(Tracked { track: track.id, value: track.seen(picture.size()) });
        }
        Ok(Faces { tracking: self.camera.tracking(), faces, glimpses })
    }

    /// Whether [`Self::look_around`] is due.
    pub fn has_put_off_a_search(&self) -> bool {
        !self.put_off.is_empty()
    }

    /// Searches the picture that was just tracked for newcomers, who are in the next frame's result.
    /// The detector takes longer than a mesh, and those who are known need not wait for it.
    pub fn look_around(&mut self, picture: &Picture) -> Result<()> {
        let regions = std::mem::take(&mut self.put_off);
        let doubts = self.search(picture, regions)?;
        if self.sees_distant_crowd() {
            self.lookout.comb(picture.size());
        }
        // A known person's hands give weak detections, which are not worth another search.
        if doubts.iter().any(|doubt| doubt.score >= LEAST_GLIMPSE || self.tracks.is_empty()) {
            self.lookout.search_again();
        }
        self.doubts.extend(doubts);
        Ok(())
    }

    /// The faces of `picture`, which is the one just tracked.
    pub fn crops(&mut self, picture: &Picture) -> Result<Crops<'static>> {
        let cut = |track: &Track| {
            Ok(Tracked { track: track.id, value: self.cropper.cut(picture, track)? })
        };
        self.tracks.iter().map(cut).collect()
    }

    /// The meshes of the frame just tracked.
    pub fn landmarks(&self) -> Landmarks {
        let scale = self.picture_px.extend(self.picture_px.x);
        let mesh = |track: &Track| {
            let value = track.mesh().0.iter().map(|point| (point / scale).into());
            Tracked { track: track.id, value: value.collect() }
        };
        self.tracks.iter().map(mesh).collect()
    }

    /// Takes the picture as one face, framed like FER2013, whether or not the mesh agrees.
    pub fn whole_picture(&mut self, frame: &PerFrame<Picture>) -> Result<(Faces, Crops<'static>)> {
        let picture = &frame.value;
        self.start_afresh(frame);
        let whole = Region::covering(Rect::of_size(picture.size()));
        let reading =
            self.network.read(picture, Region { side: 0.9 * ROOM * whole.side, ..whole })?;
        let score = reading.presence;
        if score >= LEAST_PRESENCE {
            self.start_track(&reading);
        }
        let mesh = self.tracks.first().map(Track::mesh);

        let head = mesh.map(Mesh::head_pose);
        let face = Face { bounds: [0.0, 0.0, 1.0, 1.0], score, head, emotion: None };
        let faces = Faces {
            tracking: Tracking::default(),
            glimpses: Vec::new(),
            faces: vec![Tracked {
                track: 0,
                value: SeenFace { face, size: 1.0, speaking: None, gesture: None },
            }],
        };
        Ok((faces, vec![Tracked { track: 0, value: crop::whole(picture, mesh)? }]))
    }

    fn start_afresh(&mut self, frame: &PerFrame<Picture>) {
        self.tracks.clear();
        self.lost.clear();
        self.doubts.clear();
        // From the time, so that no reader takes a restarted tracker's ids for the old one's.
        self.next_track = frame.captured_ns.unsigned_abs() / 1000;
        self.lookout = Lookout::new(if frame.footage.still { STILL_QUARRY } else { QUARRY });
        self.picture_px = frame.value.size();
    }

    fn follow(&mut self, picture: &Picture, step: Step) -> Result<()> {
        self.lost.retain_mut(|lost| lost.pass_time(step));
        let expected: Vec<_> = self.tracks.iter().map(|track| track.expected(step)).collect();
        let everyone = expected.iter().chain(self.lost.iter().map(|lost| &lost.region));
        let everyone: Vec<_> = everyone.map(|region| face_in(*region)).collect();

        let ask = |(track, region): (&mut Track, &Region)| {
            let view = View { region: *region, blanks: beside(face_in(*region), &everyone) };
            Question { last: track.repose.take(), view, bounds: face_in(*region) }
        };
        let questions = self.tracks.iter_mut().zip(&expected).map(ask).collect();
        let answers =
            answer_all(questions, picture, step, |views| self.network.read_all(picture, views))?;
        let mut readings = Vec::new();
        for ((track, expected), reading) in self.tracks.drain(..).zip(expected).zip(answers) {
            let surprise = expected.distance(Mesh(&reading.answer().points).region());
            readings.push((surprise, expected, track, reading));
        }
        // When one face passes in front of another, both tracks land on it. Its own expected it.
        readings.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (_, expected, mut track, reading) in readings {
            if self.accepts(reading.answer(), OVERLAP_TO_KEEP) {
                track.update(reading.answer(), step);
                track.repose = Some(reading);
                self.tracks.push(track);
            } else {
                self.lost.push(Lost::new(expected));
            }
        }
        self.tracks.sort_by_key(|track| track.id);
        Ok(())
    }

    /// Where the detector should look for faces that were lost, unless they are covered or out of view.
    fn close_ups_due(&mut self) -> Vec<Region> {
        let mut lost = std::mem::take(&mut self.lost);
        let could_show = |lost: &&mut Lost| {
            Rect::of_size(self.picture_px).contains(lost.region.centre)
                && self.is_new(face_in(lost.region))
        };
        let due = lost.iter_mut().filter(could_show).filter_map(Lost::take_look);
        let close_ups = due.map(|region| close_up(face_in(region), CLOSE_UPS[0])).collect();
        self.lost = lost;
        close_ups
    }

    fn accepts(&self, reading: &Reading, most_overlap: f32) -> bool {
        let bounds = Mesh(&reading.points).bounds();
        reading.presence >= LEAST_PRESENCE
            && bounds.share_within(Rect::of_size(self.picture_px)) > 0.3
            && self.overlap_with_known(bounds) <= most_overlap
    }

    /// The largest share that `face` and any known face have of each other.
    fn overlap_with_known(&self, face: Rect) -> f32 {
        let known = self.tracks.iter().map(|track| track.mesh().bounds());
        known
            .map(|known| face.share_within(known).max(known.share_within(face)))
            .fold(0.0, f32::max)
    }

    fn is_new(&self, face: Rect) -> bool {
        self.overlap_with_known(face) <= OVERLAP_TO_START
    }

    fn start_track(&mut self, reading: &Reading) {
        let bounds = Mesh(&reading.points).bounds();
        self.lost.retain(|lost| face_in(lost.region).overlap(bounds) < 0.2);
        self.tracks.push(Track::new(self.next_track, reading));
        self.next_track += 1;
    }
}

fn face_in(region: Region) -> Rect {
    Rect::centred(region.centre, Vec2::splat(region.side / ROOM))
}

/// Where the owner of `face` moves about, unless they lift a hand over their head.
fn trunk_and_arms(face: Rect) -> Rect {
    let at = |x, y| face.centre() + Vec2::new(x, y) * face.size();
    Rect { min: at(-4.0, 0.5), max: at(4.0, 9.0) }
}

/// What shows of other faces to either side of `own`. The mesh would spread over them, and then
/// slide across.
fn beside(own: Rect, everyone: &[Rect]) -> Vec<Rect> {
    let left = Rect { min: Vec2::NEG_INFINITY, max: Vec2::new(own.min.x, f32::INFINITY) };
    let right = Rect { min: Vec2::new(own.max.x, f32::NEG_INFINITY), max: Vec2::INFINITY };
    let parts = everyone.iter().flat_map(|other| [other.within(left), other.within(right)]);
    parts.filter(|part| part.area() > 0.0).collect()
}
