use std::collections::BTreeSet;

use attune_protocol::{
    Body, Emotion, EmotionLabel, Footage, FrameInfo, Joint, Keypoints, Lens, SeenFace, TrackId,
    Tracked, Tracking, Version,
};
use proptest::prelude::*;

use super::*;

const FACE_SIZE: f32 = 0.05;

/// A square picture at 10 fps.
fn frame(index: u64) -> PerFrame<()> {
    PerFrame {
        v: Version,
        source: "camera".into(),
        captured_ns: index as i64 * 100_000_000,
        frame: FrameInfo { index, width: 500, height: 500 },
        footage: Footage::default(),
        value: (),
    }
}

/// Each person is a track and how far across the picture they stand.
fn faces(tracking: Tracking, people: &[(TrackId, f32)]) -> Faces {
    let face = |&(track, x): &(TrackId, f32)| {
        let bounds = [x - 0.02, 0.275, x + 0.02, 0.325];
        let face = Face { bounds, score: 1.0, head: None, emotion: None };
        Tracked { track, value: SeenFace { face, size: FACE_SIZE, speaking: None, gesture: None } }
    };
    Faces { tracking, faces: people.iter().map(face).collect(), glimpses: Vec::new() }
}

fn bodies(tracking: Tracking, people: &[(TrackId, f32)]) -> Bodies {
    let body = |&(track, x): &(TrackId, f32)| {
        let keypoints = Keypoints::from_fn(|joint| match joint {
            Joint::LeftHip | Joint::RightHip => [x, 0.5, 1.0],
            Joint::LeftShoulder | Joint::RightShoulder => [x, 0.35, 1.0],
            _ => [x, 0.3, 1.0],
        });
        Tracked {
            track,
            value: Body { bounds: [x - 0.05, 0.25, x + 0.05, 0.8], score: 1.0, keypoints },
        }
    };
    Bodies { tracking, bodies: people.iter().map(body).collect() }
}

fn see(
    crowd: &mut Crowd,
    index: u64,
    tracking: Tracking,
    people: &[(TrackId, f32)],
) -> CrowdUpdate {
    let frame = frame(index);
    let (faces, bodies) = (faces(tracking, people), bodies(tracking, people));
    crowd.update(&frame, Some(&frame.with(faces)), Some(&frame.with(bodies)), None)
}

fn crowd_of(people: &[(TrackId, f32)]) -> Crowd {
    let mut crowd = Crowd::new("t".into());
    assert_eq!(see(&mut crowd, 0, Tracking::default(), people).arrived.len(), people.len());
    crowd
}

/// Each listed id with how far across the picture it is, in hundredths.
fn places(update: &CrowdUpdate) -> Vec<(&str, i32)> {
    let x =
        |person: &Person| (person.body.as_ref().unwrap().keypoints[Joint::Nose][0] * 100.0).round();
    update.people.iter().map(|person| (person.id.as_str(), x(person) as i32)).collect()
}

#[test]
fn someone_who_walks_on_behind_a_pillar_keeps_their_id() {
    let mut crowd = crowd_of(&[(0, 0.0)]);
    for index in 1..20 {
        let walker = [(index / 18, 0.04 * index as f32)];
        let hidden = (8..18).contains(&index);
        let update =
            see(&mut crowd, index, Tracking::default(), if hidden { &[] } else { &walker });
        assert!(update.arrived.is_empty() && update.left.is_empty());
        assert_eq!(update.people.len(), usize::from(!hidden));
    }
}

#[test]
fn someone_elsewhere_is_someone_else_and_the_missing_leave() {
    let mut crowd = crowd_of(&[(0, 0.2)]);
    assert_eq!(see(&mut crowd, 5, Tracking::default(), &[(1, 0.8)]).arrived, ["p2-t"]);
    let left =
        (6..22).flat_map(|index| see(&mut crowd, index, Tracking::default(), &[(1, 0.8)]).left);
    assert_eq!(left.collect::<Vec<_>>(), ["p1-t"]);
}

#[test]
fn a_body_with_no_face_arrives_once_it_has_lasted_and_is_sure() {
    let mut crowd = crowd_of(&[]);
    for (index, score, listed) in [(1, 1.0, 0), (2, 0.9, 0), (3, 1.0, 1), (4, 0.6, 1)] {
        let mut bodies = bodies(Tracking::default(), &[(0, 0.5)]);
        bodies.bodies[0].value.score = score;
        let update = crowd.update(&frame(index), None, Some(&frame(index).with(bodies)), None);
        assert_eq!(update.people.len(), listed, "frame {index}");
    }
}

#[test]
fn hidden_people_move_with_the_background() {
    let mut crowd = crowd_of(&[(0, 0.2), (1, 0.4)]);
    let turned = Tracking { since_ns: 0, camera_shift: [0.2, 0.0] };
    see(&mut crowd, 1, turned, &[]);
    let update = see(&mut crowd, 2, turned, &[(2, 0.4), (3, 0.6)]);
    assert_eq!(places(&update), [("p1-t", 40), ("p2-t", 60)]);
}

#[test]
fn people_wait_while_the_camera_looks_away() {
    let mut crowd = crowd_of(&[(0, 0.5)]);
    for index in 1..40 {
        let away = Tracking { since_ns: 0, camera_shift: [1.0, 0.0] };
        assert_eq!(see(&mut crowd, index, away, &[]), CrowdUpdate::default());
    }
    assert_eq!(places(&see(&mut crowd, 40, Tracking::default(), &[(1, 0.5)])), [("p1-t", 50)]);
}

#[test]
fn a_carried_over_face_stays_with_its_body_while_the_camera_turns() {
    let people = [(0, 0.2), (1, 0.4)];
    let mut crowd = crowd_of(&people);
    let old_faces = frame(0).with(faces(Tracking::default(), &people));
    let turned = Tracking { since_ns: 0, camera_shift: [0.2, 0.0] };
    let bodies = frame(2).with(bodies(turned, &[(0, 0.4), (1, 0.6)]));
    let update = crowd.update(&frame(2), Some(&old_faces), Some(&bodies), None);
    assert_eq!(places(&update), [("p1-t", 40), ("p2-t", 60)]);
}

#[test]
fn ids_follow_places_when_restarted_perceivers_swap_their_track_ids() {
    let mut crowd = crowd_of(&[(0, 0.2), (1, 0.4)]);
    for index in 1..25 {
        assert_eq!(crowd.update(&frame(index), None, None, None), CrowdUpdate::default());
    }
    let restarted = Tracking { since_ns: frame(25).captured_ns, camera_shift: [0.0; 2] };
    let update = see(&mut crowd, 25, restarted, &[(0, 0.4), (1, 0.2)]);
    assert_eq!(places(&update), [("p1-t", 20), ("p2-t", 40)]);
}

#[test]
fn an_emotion_from_before_a_restart_goes_to_nobody() {
    let happy =
        Emotion { label: EmotionLabel::Happy, scores: [].into(), valence: 0.8, arousal: 0.3 };
    let emotions = frame(1).with(vec![Tracked { track: 0, value: happy }]);
    for (since_ns, has_emotion) in [(0, true), (frame(2).captured_ns, false)] {
        let faces =
            frame(2).with(faces(Tracking { since_ns, camera_shift: [0.0; 2] }, &[(0, 0.5)]));
        let update = Crowd::new("t".into()).update(&frame(2), Some(&faces), None, Some(&emotions));
        assert_eq!(update.people[0].face.as_ref().unwrap().emotion.is_some(), has_emotion);
    }
}

#[test]
fn a_head_in_the_top_left_is_to_the_left_and_above() {
    let mut frame = frame(0);
    let faces = frame.with(faces(Tracking::default(), &[(0, 0.4)]));
    let position = |frame: &_| {
        Crowd::new("t".into()).update(frame, Some(&faces), None, None).people[0].position_m
    };
    assert_eq!(position(&frame), None);
    frame.footage.lens = Some(Lens { focal: [1.0; 2], centre: [0.5; 2] });
    assert!(
        glam::Vec3::from(position(&frame).unwrap()).abs_diff_eq([3.6, 0.36, 0.72].into(), 1e-3)
    );
}

fn any_input() -> impl Strategy<Value = Option<(Tracking, Vec<(TrackId, f32)>)>> {
    let tracking = (0..2i64, -1.0..1f32)
        .prop_map(|(since_ns, x)| Tracking { since_ns, camera_shift: [x, 0.0] });
    proptest::option::of((tracking, proptest::collection::vec((0..4u64, 0.0..1f32), 0..4)))
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn whatever_comes_in_each_id_arrives_once_is_listed_only_then_and_leaves_once(
        steps in proptest::collection::vec((0..60u64, 0..10u64, any_input(), any_input()), 0..30),
    ) {
        let mut crowd = Crowd::new("t".into());
        let (mut ever, mut present) = (BTreeSet::new(), BTreeSet::new());
        for (index, scene, face_input, body_input) in steps {
            let mut frame = frame(index);
            frame.footage.scene = scene / 9;
            let faces = face_input.map(|(tracking, people)| frame.with(faces(tracking, &people)));
            let bodies = body_input.map(|(tracking, people)| frame.with(bodies(tracking, &people)));
            let update = crowd.update(&frame, faces.as_ref(), bodies.as_ref(), None);
            prop_assert!(update.left.iter().all(|id| present.remove(id)));
            prop_assert!(update.arrived.into_iter().all(|id| ever.insert(id.clone()) && present.insert(id)));
            let listed: BTreeSet<_> = update.people.iter().map(|person| person.id.clone()).collect();
            prop_assert!(listed.len() == update.people.len() && listed.is_subset(&present));
        }
        prop_assert_eq!(BTreeSet::from_iter(crowd.everyone_leaves()), present);
    }
}
