//! The trackers and the crowd together, on real video and on scenes staged from it.

mod common;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use attune_models::{
    BodyTracker, Crowd, CrowdUpdate, EmotionReader, FaceTracker, Library, Picture, image_of,
};
use attune_protocol::{
    EmotionLabel, Footage, FrameInfo, HeadPose, Joint, PerFrame, Person, Tracked, Version,
};
use opencv::core::{self, Point2f, Rect, Size, Vec3b};
use opencv::prelude::*;
use opencv::{imgproc, videoio};

const FPS: u64 = 10;

struct Pipeline {
    library: Library,
    faces: Option<FaceTracker>,
    bodies: BodyTracker,
    emotions: EmotionReader,
    crowd: Crowd,
    footage: Footage,
    index: u64,
}

impl Pipeline {
    fn new() -> Result<Self> {
        let library = common::library()?;
        Ok(Self {
            faces: Some(FaceTracker::new(&library, Default::default())?),
            bodies: BodyTracker::new(&library, Default::default())?,
            emotions: EmotionReader::new(&library, Default::default())?,
            crowd: Crowd::new("t".into()),
            footage: Footage::default(),
            index: 0,
            library,
        })
    }

    fn frame(&self, mat: &Mat) -> PerFrame<()> {
        PerFrame {
            v: Version,
            source: "test".into(),
            captured_ns: (self.index * 1_000_000_000 / FPS) as i64,
            frame: FrameInfo {
                index: self.index,
                width: mat.cols() as u32,
                height: mat.rows() as u32,
            },
            footage: self.footage,
            value: (),
        }
    }

    fn see(&mut self, mat: &Mat) -> Result<CrowdUpdate> {
        let (frame, image) = (self.frame(mat), image_of(mat)?);
        self.index += 1;
        let picture = frame.with(Picture::new(&image)?);
        let (mut faces, mut emotions) = (None, None);
        if let Some(tracker) = &mut self.faces {
            faces = Some(frame.with(tracker.track(&picture)?));
            tracker.look_around(&picture.value)?;
            let crops = frame.with(tracker.crops(&picture.value)?);
            emotions = Some(frame.with(self.emotions.read(&crops)?));
        }
        let bodies = frame.with(self.bodies.track(&picture, faces.as_ref())?);
        self.bodies.look_around(&picture.value)?;
        Ok(self.crowd.update(&frame, faces.as_ref(), Some(&bodies), emotions.as_ref()))
    }

    fn watch(&mut self, frames: &[Mat]) -> Result<Vec<CrowdUpdate>> {
        frames.iter().map(|frame| self.see(frame)).collect()
    }

    /// Every third frame of a sample clip.
    fn clip(&self, name: &str) -> Result<Vec<Mat>> {
        let path = self.library.cache().file(name)?;
        let mut video = videoio::VideoCapture::from_file(&path, videoio::CAP_FFMPEG)?;
        let (mut frames, mut frame) = (Vec::new(), Mat::default());
        while video.grab()? && video.grab()? && video.read(&mut frame)? {
            frames.push(std::mem::take(&mut frame));
        }
        Ok(frames)
    }

    /// A man who starts to smile: 24 frames of 320x180.
    fn man(&self) -> Result<Vec<Mat>> {
        self.clip("sample-single-face")?.iter().map(|frame| resized(frame, 320, 180)).collect()
    }

    fn head_in_still(&mut self, picture: &Mat) -> Result<HeadPose> {
        self.footage.still = true;
        let people = self.see(picture)?.people;
        people.first().and_then(|person| person.face.as_ref()?.head).context("no head was seen")
    }
}

fn resized(mat: &impl core::ToInputArray, width: i32, height: i32) -> Result<Mat> {
    let mut resized = Mat::default();
    imgproc::resize(mat, &mut resized, Size::new(width, height), 0.0, 0.0, imgproc::INTER_AREA)?;
    Ok(resized)
}

/// A wall of grey patches with pictures on it at these places, the last in front.
fn stage<'a>(
    width: i32,
    height: i32,
    cast: impl IntoIterator<Item = (&'a Mat, i32, i32)>,
) -> Result<Mat> {
    let mut random = fastrand::Rng::with_seed(1);
    let patches: Vec<_> = (0..24 * 8).map(|_| Vec3b::all(random.u8(100..160))).collect();
    let mut stage = resized(&Mat::new_rows_cols_with_data(8, 24, &patches)?, width, height)?;
    for (picture, x, y) in cast {
        picture.copy_to(&mut stage.roi_mut(Rect::new(x, y, picture.cols(), picture.rows()))?)?;
    }
    Ok(stage)
}

fn ids(updates: &[CrowdUpdate]) -> BTreeSet<&str> {
    updates.iter().flat_map(|update| &update.people).map(|person| person.id.as_str()).collect()
}

fn has_nose_in_face(person: &Person) -> bool {
    let (Some(face), Some(body)) = (&person.face, &person.body) else { return false };
    let ([x0, y0, x1, y1], [x, y, _]) = (face.bounds, body.keypoints[Joint::Nose]);
    (x0..x1).contains(&x) && (y0..y1).contains(&y)
}

fn whole_people(update: &CrowdUpdate) -> usize {
    update.people.iter().filter(|person| has_nose_in_face(person)).count()
}

#[test]
fn a_man_smiles_under_one_id_and_just_the_same_in_a_new_scene() -> Result<()> {
    let mut pipeline = Pipeline::new()?;
    let frames = pipeline.man()?;
    let first = pipeline.watch(&frames)?;
    let label =
        |update: &CrowdUpdate| Some(update.people[0].face.as_ref()?.emotion.as_ref()?.label);
    assert_eq!(ids(&first), ["p1-t"].into());
    assert_eq!(label(&first[0]), Some(EmotionLabel::Neutral));
    assert_eq!(first.last().and_then(label), Some(EmotionLabel::Happy));

    (pipeline.footage.scene, pipeline.index) = (1, 0);
    let second = pipeline.watch(&frames)?;
    assert_eq!(second[0].left, ["p1-t"]);
    assert_eq!(ids(&second), ["p2-t"].into());
    for (first, second) in first.iter().zip(&second) {
        let (first, second) = (&first.people[0], &second.people[0]);
        assert_eq!((&first.face, &first.body), (&second.face, &second.body));
    }
    Ok(())
}

#[test]
fn an_id_outlasts_a_second_behind_a_screen() -> Result<()> {
    let mut pipeline = Pipeline::new()?;
    let mut frames = pipeline.man()?;
    frames[5..15].fill(stage(320, 180, [])?);
    let updates = pipeline.watch(&frames)?;
    assert_eq!(ids(&updates), ["p1-t"].into());
    assert!(updates[5..15].iter().all(|update| update.people.is_empty()));
    assert!(updates[19..].iter().all(|update| whole_people(update) == 1));
    Ok(())
}

#[test]
fn ids_hold_when_one_person_passes_in_front_of_another() -> Result<()> {
    let mut pipeline = Pipeline::new()?;
    let woman =
        resized(&pipeline.clip("sample-clip")?[0].roi(Rect::new(260, 0, 380, 360))?, 127, 120)?;
    let mut updates = Vec::new();
    for (index, man) in pipeline.man()?.iter().enumerate() {
        let man = man.roi(Rect::new(100, 0, 110, 180))?.try_clone()?;
        let cast = [(&woman, 250, 25), (&man, 60 + 18 * index as i32, 0)];
        updates.push(pipeline.see(&stage(640, 180, cast)?)?);
    }
    let from_the_left = |update: &CrowdUpdate| {
        let mut faces: Vec<_> = update
            .people
            .iter()
            .filter_map(|one| Some((one.face.as_ref()?.bounds[0], one.id.clone())))
            .collect();
        faces.sort_by(|a, b| a.0.total_cmp(&b.0));
        faces.into_iter().map(|face| face.1).collect::<Vec<_>>()
    };
    assert_eq!(ids(&updates).len(), 2);
    let (before, after) = (from_the_left(&updates[2]), from_the_left(&updates[23]));
    assert_eq!([&before[0], &before[1]], [&after[1], &after[0]]);
    Ok(())
}

#[test]
fn ids_hold_while_the_camera_turns_one_width_a_second() -> Result<()> {
    let mut pipeline = Pipeline::new()?;
    let mut updates = Vec::new();
    for (index, man) in pipeline.man()?.iter().enumerate() {
        let room = stage(1280, 180, [(man, 320, 0), (man, 640, 0)])?;
        let left_px = 128 + 64 * (6 - (index as i32 + 3) % 12).abs();
        updates.push(pipeline.see(&room.roi(Rect::new(left_px, 0, 640, 180))?.try_clone()?)?);
    }
    assert_eq!(ids(&updates).len(), 2);
    let complete = updates.iter().filter(|update| whole_people(update) == 2).count();
    assert!(complete >= updates.len() * 2 / 3, "{complete} of {}", updates.len());
    Ok(())
}

#[test]
fn six_newcomers_each_appear_within_half_a_second() -> Result<()> {
    let mut pipeline = Pipeline::new()?;
    let man = pipeline.man()?;
    let mut updates = Vec::new();
    for index in 0..35 {
        let seat = |at: i32| (&man[(index + at) as usize % man.len()], at % 3 * 320, at / 3 * 180);
        updates.push(pipeline.see(&stage(960, 360, (0..index / 5).map(seat))?)?);
    }
    let listed: Vec<_> =
        updates.iter().skip(4).step_by(5).map(|update| update.people.len()).collect();
    assert_eq!(listed, [0, 1, 2, 3, 4, 5, 6]);
    assert_eq!((ids(&updates).len(), whole_people(&updates[34])), (6, 6));
    Ok(())
}

#[test]
fn an_id_outlasts_a_dead_face_tracker_a_new_body_tracker_and_a_new_resolution() -> Result<()> {
    let mut pipeline = Pipeline::new()?;
    let frames = pipeline.man()?;
    let mut updates = pipeline.watch(&frames[..3])?;
    let faces = pipeline.faces.take();
    updates.extend(pipeline.watch(&frames[3..6])?);
    pipeline.bodies = BodyTracker::new(&pipeline.library, Default::default())?;
    updates.extend(pipeline.watch(&frames[6..9])?);
    pipeline.faces = faces;
    updates.push(pipeline.see(&resized(&frames[9], 1920, 1080)?)?);
    assert_eq!(ids(&updates), ["p1-t"].into());
    assert!(updates.iter().all(|update| update.people.iter().any(|person| person.body.is_some())));
    Ok(())
}

#[test]
fn a_face_that_is_reported_twice_gets_one_body() -> Result<()> {
    let mut pipeline = Pipeline::new()?;
    let man = pipeline.man()?.swap_remove(0);
    let (frame, image) = (pipeline.frame(&man), image_of(&man)?);
    let picture = frame.with(Picture::new(&image)?);
    let mut faces = pipeline.faces.as_mut().context("no face tracker")?.track(&picture)?;
    faces.faces.push(Tracked { track: 1, ..faces.faces[0].clone() });
    assert_eq!(pipeline.bodies.track(&picture, Some(&frame.with(faces)))?.bodies.len(), 1);
    Ok(())
}

#[test]
fn nobody_is_seen_on_a_title_screen() -> Result<()> {
    for with_faces in [true, false] {
        let mut pipeline = Pipeline::new()?;
        pipeline.faces.take_if(|_| !with_faces);
        let updates = pipeline.watch(&pipeline.clip("sample-face-noface")?)?;
        assert!(updates[..23].iter().all(|update| update.people.len() == 1));
        assert!(updates[25..].iter().all(|update| update.people.is_empty()));
    }
    Ok(())
}

#[test]
fn nobody_is_seen_in_a_picture_of_an_odd_shape() -> Result<()> {
    let mut pipeline = Pipeline::new()?;
    for (width, height) in [(1, 1), (1, 1), (3, 2001), (4099, 1), (4099, 1)] {
        assert_eq!(pipeline.see(&stage(width, height, [])?)?, CrowdUpdate::default());
    }
    Ok(())
}

#[test]
fn head_angles_have_the_signs_that_the_protocol_states() -> Result<()> {
    let mut pipeline = Pipeline::new()?;
    let upright = pipeline.man()?.swap_remove(0);
    let mut clockwise = Mat::default();
    let turn = imgproc::get_rotation_matrix_2d(Point2f::new(160.0, 90.0), -20.0, 1.0)?;
    imgproc::warp_affine_def(&upright, &mut clockwise, &turn, upright.size()?)?;
    let roll_deg =
        pipeline.head_in_still(&clockwise)?.roll_deg - pipeline.head_in_still(&upright)?.roll_deg;
    assert!((roll_deg - 20.0).abs() < 3.0, "{roll_deg}");

    // She cries with her head down, and later looks up and to her right.
    let woman = pipeline.clip("sample-clip")?;
    let (down, up) = (pipeline.head_in_still(&woman[26])?, pipeline.head_in_still(&woman[55])?);
    assert!(up.pitch_deg > down.pitch_deg + 5.0 && up.yaw_deg < -5.0, "{down:?} {up:?}");
    Ok(())
}

#[test]
fn a_picture_that_is_cropped_already_is_passed_on_unchanged() -> Result<()> {
    let mut pipeline = Pipeline::new()?;
    let face = resized(&pipeline.man()?[20].roi(Rect::new(108, 45, 92, 92))?, 48, 48)?;
    let (frame, image) = (pipeline.frame(&face), image_of(&face)?);
    let tracker = pipeline.faces.as_mut().context("no face tracker")?;
    let (_, crops) = tracker.whole_picture(&frame.with(Picture::new(&image)?))?;
    assert_eq!((&crops[0].value.image, crops[0].value.bounds), (&image, [0.0, 0.0, 1.0, 1.0]));
    assert_eq!(pipeline.emotions.read(&frame.with(crops))?[0].value.label, EmotionLabel::Happy);
    Ok(())
}
