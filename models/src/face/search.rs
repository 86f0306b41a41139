//! From the detector's answers to new tracks, which the detector and the mesh must agree on.

use glam::Vec2;

use super::mesh::{ROOM, Reading};
use super::{FaceTracker, OVERLAP_TO_START};
use crate::detector::{Detection, logit};
use crate::geometry::{Rect, Region};
use crate::{Picture, Result};

/// The detector's least score for a new face. Lettering fools the mesh, and weakly the detector.
const CLEAR_DETECTION: f32 = 0.6;
/// The detector's log odds plus the mesh's.
const EVIDENCE_TO_START: f32 = 2.5;
/// The views in which the detector is surest of a face, in its sizes. The best comes first.
pub const CLOSE_UPS: [f32; 2] = [6.0, 3.5];
/// So many faces, of which one is under this share of the picture's long side, suggest more.
const CROWD: usize = 3;
const DISTANT_FACE: f32 = 0.06;

impl FaceTracker {
    pub(super) fn sees_distant_crowd(&self) -> bool {
        let distant_px = DISTANT_FACE * self.picture_px.max_element();
        self.tracks.len() >= CROWD
            && self.tracks.iter().any(|track| track.region.side / ROOM < distant_px)
    }

    /// Gives the detections that were not confirmed.
    pub(super) fn search(
        &mut self,
        picture: &Picture,
        regions: Vec<Region>,
    ) -> Result<Vec<Detection>> {
        let mut doubts = Vec::new();
        for region in regions {
            if self.tracks.len() >= self.max_people {
                break;
            }
            for detection in self.detector.detect(picture, region, &[])? {
                let is_wanted =
                    self.is_new(detection.bounds) && self.tracks.len() < self.max_people;
                if is_wanted && !self.start_on(picture, detection)? {
                    doubts.push(detection);
                }
            }
        }
        Ok(doubts)
    }

    fn start_on(&mut self, picture: &Picture, detection: Detection) -> Result<bool> {
        let reading = self.network.read(picture, framing(detection))?;
        let is_face = self.accepts(&reading, OVERLAP_TO_START)
            && self.is_confirmed(picture, detection, &reading)?;
        if is_face {
            self.start_track(&reading);
        }
        Ok(is_face)
    }

    /// A weak detection may be only a small face, so the detector is asked again from closer up.
    fn is_confirmed(
        &mut self,
        picture: &Picture,
        detection: Detection,
        reading: &Reading,
    ) -> Result<bool> {
        let (face, mut score) = (detection.bounds, detection.score);
        for sizes in CLOSE_UPS {
            if score < CLEAR_DETECTION {
                let closer = self.detector.detect(picture, close_up(face, sizes), &[])?;
                let same = closer.iter().find(|closer| {
                    closer.bounds.contains(face.centre()) && self.is_new(closer.bounds)
                });
                score = same.map_or(0.0, |same| same.score);
            }
        }
        Ok(score >= CLEAR_DETECTION && logit(score) + logit(reading.presence) >= EVIDENCE_TO_START)
    }
}

/// Where the mesh should look for a detected face.
pub fn framing(Detection { bounds, points: [left_eye, right_eye], .. }: Detection) -> Region {
    let right = (right_eye - left_eye).normalize_or(Vec2::X);
    Region { centre: bounds.centre(), side: ROOM * bounds.size().max_element(), right }
}

pub fn close_up(face: Rect, sizes: f32) -> Region {
    Region::upright(face.centre(), sizes * face.size().max_element())
}
