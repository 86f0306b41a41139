use fastrand::Rng;
use glam::Vec2;

use super::*;
use crate::skeleton::{ANKLES, JOINTS, KNEES, Pose, WRISTS};

/// Someone of a random build, whose one wrist swings in a direction that `kind` sets.
pub fn performance(kind: usize, random: &mut Rng) -> Demonstration {
    let rest: [Vec2; JOINTS] = std::array::from_fn(|joint| {
        let height = [-0.4, 0.0, 0.5, 0.9, 1.0, 1.7, 2.4][joint.div_ceil(2)];
        Vec2::new([-0.3, 0.3][joint % 2], height) + 0.1 * random.f32()
    });
    let frames = random.usize(15..50);
    let pose = |frame: usize| {
        let mut joints = rest.map(|at| at + 0.01 * Vec2::new(random.f32(), random.f32()));
        let swing = (frame as f32 / frames as f32 * std::f32::consts::PI).sin();
        joints[WRISTS[kind % 2]] -= swing * Vec2::from_angle(1.6 * (kind / 2) as f32);
        Pose { time_s: frame as f32 / 20.0, joints: joints.map(|at| [at.x, at.y, 1.0]) }
    };
    Demonstration { skeleton: Sequence((0..frames).map(pose).collect()), ..Default::default() }
}

fn lesson(kinds: std::ops::Range<usize>) -> Lesson {
    let random = &mut Rng::with_seed(kinds.start as u64);
    kinds
        .map(|kind| (kind.to_string(), (0..7).map(|_| performance(kind, random)).collect()))
        .collect()
}

fn quick(settings: IcarlSettings, live: bool) -> Icarl {
    Icarl::new(IcarlSettings { epochs: 25, ..settings }, live)
}

fn taught(settings: IcarlSettings, lessons: &[Lesson]) -> Icarl {
    let mut learner = quick(settings, false);
    for lesson in lessons {
        learner.teach(lesson).unwrap();
        assert_eq!(learner.progress(), None);
    }
    learner
}

/// Of ten fresh performances.
fn recognised(learner: &Icarl, kind: usize) -> usize {
    let random = &mut Rng::with_seed(99);
    let is_right =
        |_: &i32| learner.classify(&performance(kind, random))[0].label == kind.to_string();
    (0..10).filter(is_right).count()
}

fn labels(learner: &Icarl) -> Vec<&str> {
    learner.model.classes.iter().map(|class| class.label.as_str()).collect()
}

#[test]
fn it_keeps_old_actions_that_fine_tuning_forgets() {
    let lessons = [lesson(0..2), lesson(2..4)];
    let icarl = taught(IcarlSettings::default(), &lessons);
    assert!((0..4).all(|kind| recognised(&icarl, kind) >= 9));
    assert!(icarl.model.classes.iter().all(|class| class.exemplars.len() == 5));

    let plain = taught(IcarlSettings::fine_tuning(), &lessons);
    assert!(recognised(&plain, 2) + recognised(&plain, 3) >= 18);
    assert!(recognised(&plain, 0) + recognised(&plain, 1) <= 10);
}

#[test]
fn the_old_model_answers_during_training_and_a_saved_lesson_is_trained_again() {
    let mut learner = quick(IcarlSettings::default(), true);
    let shown = performance(0, &mut Rng::with_seed(1));
    assert_eq!(learner.classify(&shown), []);
    learner.restore(&taught(IcarlSettings::default(), &[lesson(0..2)]).save().unwrap()).unwrap();
    let before = learner.classify(&shown);

    learner.teach(&lesson(2..3)).unwrap();
    let saved = learner.save().unwrap();
    assert_eq!(learner.classify(&shown), before);
    let mut last = 0.0;
    while let Some(done) = learner.progress() {
        assert!((last..1.0).contains(&done));
        assert_eq!(learner.classify(&shown), before);
        last = done;
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    assert!(recognised(&learner, 2) >= 9);

    let mut revived = quick(IcarlSettings::default(), false);
    assert!(revived.restore(&saved[..saved.len() / 2]).is_err());
    revived.restore(&saved).unwrap();
    assert_eq!(revived.progress(), None);
    assert_eq!(revived.classify(&shown), learner.classify(&shown));
}

#[test]
fn a_forgotten_action_does_not_return_with_a_training_that_knew_it() {
    let mut learner = taught(IcarlSettings::default(), &[lesson(0..1), lesson(1..2)]);
    learner.teach(&lesson(2..4)).unwrap();
    learner.forget("0");
    learner.forget("3");
    assert_eq!(labels(&learner), ["1"]);
    assert_eq!(learner.progress(), None);
    assert_eq!(labels(&learner), ["1", "2"]);
    assert!(recognised(&learner, 1) >= 9 && recognised(&learner, 2) >= 9);
}

#[test]
fn place_size_a_turning_camera_and_guessed_legs_change_nothing() {
    let learner = taught(IcarlSettings::default(), &[lesson(0..3)]);
    let random = &mut Rng::with_seed(4);
    let mut plain = performance(2, random);
    for pose in &mut plain.skeleton.0 {
        KNEES.iter().for_each(|&knee| pose.joints[knee][2] = 0.0);
    }
    let mut moved = plain.clone();
    for pose in &mut moved.skeleton.0 {
        ANKLES.iter().for_each(|&ankle| pose.joints[ankle][0] = 9.0 * random.f32());
        let pan = 70.0 * pose.time_s;
        pose.joints = pose.joints.map(|[x, y, seen]| [40.0 * x + pan, 40.0 * y - 9.0, seen]);
    }
    for (a, b) in learner.classify(&plain).iter().zip(learner.classify(&moved)) {
        assert!(a.label == b.label && (a.score - b.score).abs() < 1e-3);
    }
    assert_eq!(learner.classify(&moved)[0].label, "2");

    let dot = Demonstration { skeleton: Sequence(vec![Pose::default()]), ..Default::default() };
    assert!(learner.classify(&dot).iter().all(|action| (0.0..=1.0).contains(&action.score)));
}
