//! Turns what the perceivers said into one sighting of each person.

use attune_protocol::{Bodies, Body, Faces, PerFrame, SeenFace, TrackId, Tracked, Tracking};
use glam::Vec2;

use crate::geometry::cheapest_pairs;
use crate::head::Head;

/// A face and a body are one person's within this [`Head::distance`].
const PAIR_WITHIN: f32 = 1.5;

/// A track id that stays unique when its perceiver restarts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TrackKey {
    pub since_ns: i64,
    pub track: TrackId,
}

pub struct Part<'a, T> {
    pub key: TrackKey,
    pub value: &'a T,
    /// Where it is in the present frame, in picture widths.
    pub head: Head,
}

pub struct Sighting<'a> {
    pub face: Option<Part<'a, SeenFace>>,
    pub body: Option<Part<'a, Body>>,
    pub head: Head,
}

/// Follows the camera by whichever perceiver has the newest word on it.
#[derive(Default)]
pub struct Bearing {
    /// For faces and for bodies: a start time, and what to add to the shifts counted from it.
    origins: [Option<(i64, Vec2)>; 2],
    shift: Vec2,
    as_of_ns: Option<i64>,
}

impl Bearing {
    /// Takes each perceiver's capture time and tracking. Gives how far the background has slid
    /// since the last call, and since each perceiver's frame.
    fn update(&mut self, reports: [Option<(i64, Tracking)>; 2]) -> (Vec2, [Vec2; 2]) {
        let before = self.shift;
        for (origin, report) in self.origins.iter().zip(reports) {
            if let (Some((since_ns, origin)), Some((captured_ns, tracking))) = (origin, report)
                && *since_ns == tracking.since_ns
                && self.as_of_ns < Some(captured_ns)
            {
                self.shift = origin + Vec2::from(tracking.camera_shift);
                self.as_of_ns = Some(captured_ns);
            }
        }
        let mut lags = [Vec2::ZERO; 2];
        for ((origin, report), lag) in self.origins.iter_mut().zip(reports).zip(&mut lags) {
            let Some((captured_ns, tracking)) = report else { continue };
            let offset = self.shift - Vec2::from(tracking.camera_shift);
            match origin {
                Some((since_ns, origin))
                    if *since_ns == tracking.since_ns && Some(captured_ns) < self.as_of_ns =>
                {
                    *lag = offset - *origin;
                }
                _ => *origin = Some((tracking.since_ns, offset)),
            }
        }
        (self.shift - before, lags)
    }
}

/// Everyone whom the perceivers see, and how far the background slid since the last call.
/// `were_paired` says whether a face and a body were one person's until now.
pub fn sightings<'a>(
    bearing: &mut Bearing,
    picture: Vec2,
    faces: Option<&'a PerFrame<Faces>>,
    bodies: Option<&'a PerFrame<Bodies>>,
    were_paired: impl Fn(TrackKey, TrackKey) -> bool,
) -> (Vec<Sighting<'a>>, Vec2) {
    let (shift, [face_lag, body_lag]) = bearing.update([
        faces.map(|faces| (faces.captured_ns, faces.value.tracking)),
        bodies.map(|bodies| (bodies.captured_ns, bodies.value.tracking)),
    ]);
    let faces = faces.map_or_else(Vec::new, |PerFrame { value, .. }| {
        parts(&value.faces, value.tracking, |face| {
            Head::of_face(face, picture).shifted(face_lag * picture)
        })
    });
    let bodies = bodies.map_or_else(Vec::new, |PerFrame { value, .. }| {
        parts(&value.bodies, value.tracking, |body| {
            Head::of_body(body, picture).shifted(body_lag * picture)
        })
    });

    let pairs = cheapest_pairs(&faces, &bodies, |face, body| {
        let benefit_of_doubt = if were_paired(face.key, body.key) { 0.5 } else { 1.0 };
        Some(face.head.distance(body.head) * benefit_of_doubt).filter(|cost| *cost < PAIR_WITHIN)
    });
    let mut bodies: Vec<_> = bodies.into_iter().map(Some).collect();
    let mut sightings = Vec::new();
    for (at, face) in faces.into_iter().enumerate() {
        let body = pairs.iter().find(|pair| pair.0 == at).and_then(|pair| bodies[pair.1].take());
        sightings.push(Sighting { head: face.head, face: Some(face), body });
    }
    let faceless = bodies.into_iter().flatten();
    sightings.extend(faceless.map(|body| Sighting {
        head: body.head,
        face: None,
        body: Some(body),
    }));
    (sightings, shift * picture)
}

fn parts<T>(
    tracks: &[Tracked<T>],
    tracking: Tracking,
    head: impl Fn(&T) -> Head,
) -> Vec<Part<'_, T>> {
    let parts = tracks.iter().map(|tracked| Part {
        key: TrackKey { since_ns: tracking.since_ns, track: tracked.track },
        value: &tracked.value,
        head: head(&tracked.value),
    });
    parts.collect()
}
