//! The ways that a body is first found. Each needs the landmark network and one other witness.

use attune_protocol::{Glimpse, PerFrame, Tracked};

use super::skeleton::{FRAMING_IN_FACES, framing, framing_under};
use super::track::{EVIDENCE_AT_ONE_GLANCE, EVIDENCE_TO_START, Track};
use super::{BodyTracker, SAME_HEAD, others};
use crate::geometry::{Rect, Region};
use crate::head::Head;
use crate::smoothing::seconds_between;
use crate::warp::View;
use crate::{Picture, Result};

/// For a body that fills a moving outline: the landmark network's presence, and the overlap.
const MOVER_PRESENCE: f32 = 0.99;
const MOVER_OVERLAP: f32 = 0.5;
/// A young child's body against an adult's with as large a face.
const CHILD_BUILD: f32 = 0.7;
/// A rough first crop understates the presence.
const WORTH_REFRAMING: f32 = 0.25;
/// When every skeleton is taken, a face gets one from someone this many times as far away.
const NEARER_BY: f32 = 1.3;
/// The longest wait between tries to find a body under a face, such as a portrait's.
const LONGEST_WAIT_S: f32 = 2.0;

/// A face under which no body was found.
pub struct Bodiless {
    since_ns: i64,
    tried_ns: i64,
}

impl BodyTracker {
    pub(super) fn start_under_faces(
        &mut self,
        frame: &PerFrame<Picture>,
        faces: &[Tracked<Head>],
    ) -> Result<()> {
        let (picture, now_ns) = (&frame.value, frame.captured_ns);
        let pairs = self.pair_with(faces, SAME_HEAD);
        let mut waiting = std::mem::take(&mut self.bodiless);
        for (at, face) in faces.iter().enumerate() {
            let has_claim = self.has_room() || self.outranked_by(face.value, faces).is_some();
            if pairs.iter().any(|pair| pair.1 == at) || !has_claim {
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
        let mut track = self.read_new(picture, framing_under(face), face, faces)?;
        if track.is_none() {
            let child = framing_under(Head { size: CHILD_BUILD * face.size, ..face });
            track = self.read_new(picture, child, face, faces)?;
        }
        let Some(track) = track else { return Ok(()) };
        if self.tracks.iter().any(|known| known.head.distance(track.head) < SAME_HEAD / 2.0) {
            return Ok(());
        }
        // A skeleton with these shoulders and no face of its own had strayed from this one.
        let pairs = self.pair_with(faces, SAME_HEAD);
        match self.same_person(&track).filter(|at| pairs.iter().all(|pair| pair.0 != *at)) {
            Some(stray) => self.tracks[stray] = Track { id: self.tracks[stray].id, ..track },
            None => {
                if let Some(furthest) = self.outranked_by(face, faces) {
                    self.tracks.remove(furthest);
                }
                self.start(track);
            }
        }
        Ok(())
    }

    /// The body that gives way to this face when there is no room. Its owner has a face to be
    /// followed by.
    fn outranked_by(&self, face: Head, faces: &[Tracked<Head>]) -> Option<usize> {
        if self.has_room() {
            return None;
        }
        let sizes = self
            .pair_with(faces, SAME_HEAD)
            .into_iter()
            .map(|(body, face)| (body, faces[face].value.size));
        let (furthest, size) = sizes.min_by(|a, b| a.1.total_cmp(&b.1))?;
        (face.size > NEARER_BY * size).then_some(furthest)
    }

    pub(super) fn start_under_glimpses(
        &mut self,
        picture: &Picture,
        glimpses: &[Glimpse],
        is_still: bool,
        faces: &[Tracked<Head>],
    ) -> Result<()> {
        let enough = if is_still { EVIDENCE_AT_ONE_GLANCE } else { EVIDENCE_TO_START };
        for glimpse in glimpses {
            let bounds = Rect::from_box(glimpse.bounds, picture.size());
            let head = Head { centre: bounds.centre(), size: bounds.size().max_element().max(1.0) };
            // The face detector takes a known person's hands for faces.
            if !self.has_room() || self.known(faces).iter().any(|known| known.contains(head.centre))
            {
                continue;
            }
            if let Some(track) = self.read_new(picture, framing_under(head), head, faces)?
                && track.evidence_with(glimpse.score) >= enough
                && self.same_person(&track).is_none()
            {
                self.start(track);
            }
        }
        Ok(())
    }

    pub(super) fn start_on_mover(
        &mut self,
        picture: &Picture,
        mover: Rect,
        faces: &[Tracked<Head>],
    ) -> Result<()> {
        let region = Region::upright(mover.centre(), 1.4 * mover.size().y);
        let size = region.side / FRAMING_IN_FACES;
        let head = Head { centre: mover.centre().with_y(mover.min.y + 0.5 * size), size };
        if self.has_room()
            && let Some(track) = self.read_twice(picture, region, head, faces)?
            && track.body.score >= MOVER_PRESENCE
            && track.region.right.x > 0.8
            && Rect::from_box(track.body.bounds, picture.size()).overlap(mover) >= MOVER_OVERLAP
            && self.same_person(&track).is_none()
        {
            self.start(track);
        }
        Ok(())
    }

    pub(super) fn search(
        &mut self,
        picture: &Picture,
        region: Region,
        faces: &[Tracked<Head>],
    ) -> Result<()> {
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
            if is_upside_down || self.tracks.iter().any(on_known) || !self.has_room() {
                continue;
            }
            match self.read_new(picture, region, head, faces)? {
                Some(track) if self.same_person(&track).is_some() => {}
                Some(track) if track.evidence_with(detection.score) >= EVIDENCE_TO_START => {
                    self.start(track)
                }
                _ => doubt = true,
            }
        }
        if doubt {
            self.lookout.search_again();
        }
        Ok(())
    }

    /// The body in `region`, if it has the `expected` head.
    fn read_new(
        &mut self,
        picture: &Picture,
        region: Region,
        expected: Head,
        faces: &[Tracked<Head>],
    ) -> Result<Option<Track>> {
        let track = self.read_twice(picture, region, expected, faces)?;
        Ok(track.filter(|track| track.head.distance(expected) < SAME_HEAD))
    }

    /// The second time is in the network's own framing.
    fn read_twice(
        &mut self,
        picture: &Picture,
        region: Region,
        expected: Head,
        faces: &[Tracked<Head>],
    ) -> Result<Option<Track>> {
        let view = View { region, blanks: others(&self.everyone(faces), expected) };
        let mut skeleton = self.network.read(picture, &view)?;
        if skeleton.presence < WORTH_REFRAMING {
            return Ok(None);
        }
        skeleton = self.network.read(picture, &View { region: skeleton.region, ..view })?;
        let track = Track::new(self.next_track, &skeleton, picture.size());
        Ok(track.is_seen().then_some(track))
    }

    fn start(&mut self, track: Track) {
        self.next_track += 1;
        self.tracks.push(track);
    }
}
