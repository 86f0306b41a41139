//! Finds, in files, the faces that a person can be enrolled from.

use std::path::Path;

use anyhow::{Context, Result};
use attune_models::{FaceSettings, FaceTracker, Library, Picture, Unfit, choose_subject, image_of};
use attune_protocol::{Crops, FaceCrop, Footage, FrameInfo, PerFrame, Version};
use opencv::core::Mat;

use crate::clock::SECOND_NS;
use crate::media::MediaFile;

/// The most frames of one video that are looked at, spread over its length.
const LOOKS_A_VIDEO: u64 = 24;

pub struct Portraits {
    tracker: FaceTracker,
    scene: u64,
}

impl Portraits {
    pub fn new(library: &Library) -> Result<Self> {
        Ok(Self { tracker: FaceTracker::new(library, FaceSettings::default())?, scene: 0 })
    }

    /// At least one view, or else why there is none.
    pub fn in_file(&mut self, path: &Path) -> Result<Vec<FaceCrop<'static>>> {
        let mut video = match MediaFile::open(path)? {
            MediaFile::Picture(picture) => return Ok(vec![self.subject(&picture)??]),
            MediaFile::Video(video) => video,
        };
        let frames_apart = video.declared_frames.unwrap_or(0) / LOOKS_A_VIDEO;
        let interval_ns =
            (frames_apart as i64).saturating_mul(video.period_ns()).max(SECOND_NS / 5);
        let (mut looks, mut next_ns) = (Vec::new(), 0);
        while video.advance()? {
            if let Some(position_ns) =
                video.position_ns.filter(|&position_ns| position_ns >= next_ns)
            {
                looks.push(self.subject(video.picture()?)?);
                next_ns = position_ns.saturating_add(interval_ns);
            }
        }
        video.check_whole()?;
        // One frame in which the others happen to be missed does not make a crowd unambiguous.
        let crowded: Vec<_> =
            looks.iter().filter(|look| matches!(look, Err(Unfit::Several(_)))).collect();
        if crowded.len() * 2 > looks.len() || looks.iter().all(Result::is_err) {
            let look = crowded.first().copied().or(looks.get(looks.len() / 2));
            look.context("it has no frames")?.clone()?;
        }
        Ok(looks.into_iter().flatten().collect())
    }

    fn subject(&mut self, picture: &Mat) -> Result<Result<FaceCrop<'static>, Unfit>> {
        Ok(choose_subject(&self.faces(picture)?.1)?.map(|subject| subject.value.clone()))
    }

    /// Every face of a picture that is judged on its own.
    pub fn faces(&mut self, picture: &Mat) -> Result<(attune_protocol::Faces, Crops<'static>)> {
        self.scene += 1;
        let image = image_of(picture)?;
        let frame = PerFrame {
            v: Version,
            source: String::new(),
            captured_ns: 0,
            frame: FrameInfo { index: 0, width: image.width, height: image.height },
            footage: Footage { scene: self.scene, still: true, lens: None },
            value: Picture::new(&image)?,
        };
        Ok((self.tracker.track(&frame)?, self.tracker.crops(&frame.value)?))
    }
}
