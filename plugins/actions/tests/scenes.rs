//! The plugin behind its ABI, watching stick figures whose arms follow a script.
#![allow(clippy::unwrap_used)]

use std::f32::consts::{PI, TAU};

use attune_actions::ActionsPlugin;
use attune_actions::classroom::Stage;
use attune_actions::commands::{Clip, Learned, Teach};
use attune_actions::learner::Lesson;
use attune_actions::method::Settings;
use attune_actions::skeleton::{ANKLES, KNEES, Pose, Sequence, WRISTS};
use attune_sdk::host::{Call, Host, Instance};
use attune_sdk::protocol::{Body, Event, FrameInfo, Joint, Keypoints, People, Person, Version};
use attune_sdk::{Setup, abi, decode, encode, table};
use glam::{Vec2, vec2};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const FRAME: FrameInfo = FrameInfo { index: 0, width: 640, height: 480 };

/// From the share of the performance that has passed to the angles of the left upper arm and
/// forearm, then the right: degrees outwards from hanging down.
type Script = fn(f32) -> [f32; 4];

const STAND: Script = |_| [5.; 4];
const FLAP: Script = |t| [130. * (PI * t).sin(); 4];
const CURL: Script = |t| [10., -150. * (PI * t).sin(), 5., 5.];
const SWING: Script = |t| [5., 5., 80. * (TAU * t).sin(), 110. * (TAU * t).sin()];
const WAVE: Script = |t| up(t, [70., 170. + 30. * (4. * TAU * t).sin()]);
const RAISE: Script = |t| up(t, [160., 175.]);
const POINT: Script = |t| up(t, [95., 95.]);
const ACUTE: Script = |t| up(t, [80., 215.]);
const RIGHT: Script = |t| up(t, [80., 170.]);
const OBTUSE: Script = |t| up(t, [80., 125.]);

fn up(t: f32, [upper, fore]: [f32; 2]) -> [f32; 4] {
    let raised = (t.min(1. - t) * 6.).min(1.);
    [upper * raised, fore * raised, 5., 5.]
}

#[derive(Clone, Copy)]
struct View {
    fps: f32,
    torso: f32,
    /// Picture heights a second.
    pan: f32,
    shows_legs: bool,
    rest: Script,
}

const PLAIN: View = View { fps: 15., torso: 0.2, pan: 0., shows_legs: true, rest: STAND };

/// Three seconds of the script, with one of standing on either side.
fn bodies(script: Script, view: View) -> Vec<Body> {
    let mut random = fastrand::Rng::with_seed(7);
    let body = |frame: usize| {
        let time_s = frame as f32 / view.fps;
        let angles =
            if (1.0..4.).contains(&time_s) { script((time_s - 1.) / 3.) } else { (view.rest)(0.) };
        let limb = |degrees: f32| Vec2::from(degrees.to_radians().sin_cos()) * 0.5;
        Body {
            bounds: [0., 0., view.torso, view.torso],
            score: 1.,
            keypoints: Keypoints::from_fn(|joint| {
                let (index, side) = (joint as usize, 1 - joint as usize % 2);
                let elbow = vec2(0.33, 0.) + limb(angles[2 * side]);
                let left = [
                    vec2(0.33, 0.),
                    elbow,
                    elbow + limb(angles[2 * side + 1]),
                    vec2(0.18, 1.),
                    vec2(0.18, 1.7),
                    vec2(0.18, 2.35),
                ];
                let place = index
                    .checked_sub(5)
                    .map_or(vec2(0., -0.38), |it| left[it / 2] * vec2([1., -1.][side], 1.));
                let is_seen = view.shows_legs || index < Joint::LeftHip as usize;
                let noise = vec2(random.f32(), random.f32()) * if is_seen { 0.01 } else { 1. };
                let place = (place + noise) * view.torso + vec2(0.5 + view.pan * time_s, 0.3);
                [place.x * 0.75, place.y, f32::from(is_seen)]
            }),
        }
    };
    (0..(5. * view.fps) as usize).map(body).collect()
}

fn clip(script: Script) -> Clip {
    let pose = |(frame, body)| Pose::of(&body, FRAME, frame as f32 / PLAIN.fps);
    let skeleton = Sequence(bodies(script, PLAIN).into_iter().enumerate().map(pose).collect());
    Clip { name: "the clip".into(), shown: skeleton.into() }
}

#[derive(Default)]
struct World {
    now_ns: i64,
    events: Vec<String>,
    fields: Vec<Value>,
}

impl Host for World {
    fn now_ns(&self) -> i64 {
        self.now_ns
    }
    fn publish(&mut self, topic: &str, payload: &[u8]) {
        if topic == "events/action" {
            let event: Event = decode(payload).unwrap();
            self.events.push(format!("{} {}", event.person.unwrap(), event.label.unwrap()));
        } else if topic.starts_with("fields/") {
            self.fields.push(decode::<Value>(payload).unwrap()["people"][0]["fields"].clone());
        }
    }
    fn wants(&self, _: &str) -> bool {
        true
    }
    fn wake_at(&mut self, _: i64) {}
    fn checkpoint(&mut self) {}
    fn trouble(&mut self, _: &str) {}
}

struct Robot(Instance, World);

impl Robot {
    fn new() -> Self {
        // SAFETY: the SDK made the table, and it is linked in.
        let mut robot = Self(unsafe { Instance::new(table::<ActionsPlugin>()) }, World::default());
        robot.call(Call::Create, &encode(&Setup::default()).unwrap()).unwrap();
        robot
    }

    fn call(&mut self, call: Call, body: &[u8]) -> Result<Vec<u8>, String> {
        match self.0.call(&call, body, &mut self.1) {
            (abi::OK, answer) => Ok(answer),
            (_, error) => Err(String::from_utf8(error).unwrap()),
        }
    }

    fn ask<T: DeserializeOwned>(&mut self, name: &str, args: impl Serialize) -> Result<T, String> {
        let answer = self.call(Call::Command { name: name.into() }, &encode(&args).unwrap())?;
        Ok(decode(&answer).unwrap())
    }

    fn teach(&mut self, label: &str, held: bool, script: Script) -> Vec<String> {
        let teach = Teach { label: label.into(), held: Some(held), clips: vec![clip(script)] };
        self.ask::<Learned>("teach", teach).unwrap().warnings
    }

    /// Gives the events. The people are `p0`, `p1` and so on.
    fn watch(&mut self, scripts: &[Script], view: View) -> Vec<String> {
        let everyone: Vec<_> = scripts.iter().map(|script| bodies(*script, view)).collect();
        self.1.now_ns += 2_000_000_000;
        for frame in 0..everyone[0].len() {
            self.1.now_ns += (1e9 / view.fps) as i64;
            let person = |(index, bodies): (usize, &Vec<Body>)| Person {
                id: format!("p{index}"),
                body: Some(bodies[frame].clone()),
                ..Person::default()
            };
            let (captured_ns, people) =
                (self.1.now_ns, everyone.iter().enumerate().map(person).collect());
            let seen = People {
                v: Version,
                source: "camera".into(),
                seq: 0,
                captured_ns,
                published_ns: 0,
                frame: FRAME,
                people,
            };
            self.call(Call::Message { topic: "people/camera".into() }, &encode(&seen).unwrap())
                .unwrap();
            self.call(Call::Tick, &[]).unwrap();
        }
        std::mem::take(&mut self.1.events)
    }
}

#[test]
fn gestures_need_no_teaching() {
    let mut robot = Robot::new();
    assert_eq!(robot.watch(&[WAVE], PLAIN), ["p0 wave"]);
    assert_eq!(robot.watch(&[RAISE], PLAIN), ["p0 raise_hand"]);
    assert!(robot.watch(&[STAND, FLAP, CURL, SWING], PLAIN).is_empty());
    robot.1.fields.clear();
    assert_eq!(robot.watch(&[POINT], PLAIN), ["p0 point_right"]);
    assert!(robot.1.fields[0]["pointing"][0].as_f64().unwrap() > 0.95);
    assert!(robot.1.fields.last().unwrap().is_null());
}

#[test]
fn each_performance_gives_one_event_from_any_view() {
    let (mut robot, mut random) = (Robot::new(), fastrand::Rng::with_seed(1));
    robot.teach("flap", false, FLAP);
    robot.teach("curl", false, CURL);
    for _ in 0..12 {
        let view = View {
            fps: random.u8(8..=60).into(),
            torso: 0.05 + 0.3 * random.f32(),
            pan: 0.2 * random.f32(),
            shows_legs: random.bool(),
            rest: STAND,
        };
        let mut events = robot.watch(&[FLAP, CURL, SWING, STAND, WAVE], view);
        events.sort();
        assert_eq!(events, ["p0 flap", "p1 curl", "p4 wave"], "at {} fps", view.fps);
    }
}

#[test]
fn a_guessed_hand_below_the_picture_does_not_count() {
    const BOTH: Script = |t| [10., -150. * (PI * t).sin(), 5., -110. * (PI * t).sin()];
    let mut robot = Robot::new();
    robot.teach("one hand", false, CURL);
    robot.teach("both hands", false, BOTH);
    // In the last case the hand that moves is blurred.
    let cases =
        [(BOTH, 1, 0.8, "one hand"), (BOTH, 1, 0.99, "both hands"), (CURL, 0, 0.8, "one hand")];
    for (script, side, confidence, label) in cases {
        let mut seen = clip(script);
        for pose in &mut seen.shown.skeleton.0 {
            pose.joints[WRISTS[side]][2] = confidence;
            pose.joints[KNEES[0]..].iter_mut().for_each(|joint| joint[2] = 0.);
        }
        assert_eq!(robot.ask::<Value>("classify", seen).unwrap()["label"], label);
    }
}

#[test]
fn angles_made_with_an_arm_are_told_apart() {
    let mut robot = Robot::new();
    for (label, script) in [("acute", ACUTE), ("right", RIGHT), ("obtuse", OBTUSE)] {
        assert!(robot.teach(label, true, script).is_empty());
    }
    let mut events =
        robot.watch(&[OBTUSE, RIGHT, ACUTE, POINT], View { shows_legs: false, ..PLAIN });
    events.sort();
    assert_eq!(events, ["p0 obtuse", "p1 right", "p2 acute", "p3 point_right"]);
}

#[test]
fn a_lesson_is_taken_from_the_chosen_person_and_outlasts_a_restart() {
    let mut robot = Robot::new();
    robot
        .ask::<Stage>(
            "lesson",
            json!({"label": "curl", "person": "p1", "count": 2, "countdown_s": 1}),
        )
        .unwrap();
    assert!(
        robot.ask::<Stage>("lesson", json!({"label": "other"})).unwrap_err().contains("going on")
    );
    robot.watch(&[FLAP, CURL], PLAIN);
    assert!(matches!(robot.ask("lesson_state", json!({})), Ok(Stage::Watching { seen: 1, .. })));
    robot.watch(&[FLAP, CURL], PLAIN);
    assert!(matches!(
        robot.ask("lesson_state", json!({})),
        Ok(Stage::Learned { demonstrations: 2, .. })
    ));

    let (state, mut restarted) = (robot.call(Call::Save, &[]).unwrap(), Robot::new());
    restarted.call(Call::Restore { version: 1 }, &state).unwrap();
    assert_eq!(restarted.watch(&[CURL, FLAP], PLAIN), ["p0 curl"]);
    restarted.ask::<()>("forget", json!({"label": "curl"})).unwrap();
    assert!(restarted.watch(&[CURL], PLAIN).is_empty());
}

#[test]
fn a_lesson_takes_neither_folded_arms_nor_a_stretch_for_the_pose() {
    const FOLDED: Script = |_| [5., -95., 5., -95.];
    const SALUTE: Script = |_| [80., 215., 5., -95.];
    const STRAY: Script = |_| [170.; 4];
    let (mut robot, view) = (Robot::new(), View { rest: FOLDED, ..PLAIN });
    for (is_early, scripts) in
        [(false, &[SALUTE][..]), (true, &[SALUTE]), (false, &[SALUTE, STRAY, SALUTE])]
    {
        let count = scripts.len().min(2);
        let plan = json!({"label": "salute", "held": true, "count": count, "countdown_s": 0});
        robot.ask::<Stage>("lesson", plan).unwrap();
        if is_early {
            robot.watch(&[SALUTE], View { rest: SALUTE, ..PLAIN });
        }
        scripts.iter().for_each(|script| drop(robot.watch(&[*script], view)));
        let learned =
            Stage::Learned { label: "salute".into(), demonstrations: count, warnings: vec![] };
        assert_eq!(robot.ask("lesson_state", json!({})), Ok(learned));
        assert_eq!(robot.watch(&[SALUTE, FOLDED, STRAY], view), ["p0 salute"]);
        robot.ask::<()>("forget", json!({"label": " salute"})).unwrap();
    }
}

#[test]
fn one_movement_of_a_leg_is_not_taken_for_another() {
    let with_leg = |knee: Vec2, ankle: Vec2| {
        let mut clip = clip(STAND);
        for pose in &mut clip.shown.skeleton.0 {
            let out = (PI * ((pose.time_s - 1.) / 2.).clamp(0., 1.)).sin() * PLAIN.torso;
            for (joint, way) in [(KNEES[0], knee), (ANKLES[0], ankle)] {
                let place = pose.at(joint) + way * out;
                place.write_to_slice(&mut pose.joints[joint]);
            }
        }
        clip
    };
    let mut robot = Robot::new();
    let clips = vec![with_leg(vec2(0.1, -0.7), vec2(0., -0.7))];
    robot.ask::<Learned>("teach", Teach { label: "lift".into(), held: None, clips }).unwrap();
    let mut label = |clip| robot.ask::<Value>("classify", clip).unwrap()["label"].clone();
    assert_eq!(label(with_leg(vec2(0.15, -0.6), vec2(0.05, -0.65))), "lift");
    assert!(label(with_leg(vec2(0.45, -0.15), vec2(0.9, -0.35))).is_null());
}

#[test]
fn a_variant_that_is_shown_once_is_known_and_loosens_nothing() {
    const OTHER_CURL: Script = |t| [5., 5., 10., -150. * (PI * t).sin()];
    let mut robot = Robot::new();
    robot.teach("curl", false, CURL);
    robot.teach("curl ", false, OTHER_CURL);
    let mut events = robot.watch(&[CURL, OTHER_CURL, FLAP, SWING], PLAIN);
    events.sort();
    assert_eq!(events, ["p0 curl", "p1 curl"]);
    assert_eq!(robot.teach("curl", false, CURL), ["1 of 1 demonstrations were known already"]);
}

#[test]
fn a_pause_in_a_taught_movement_is_not_a_gesture() {
    let mut robot = Robot::new();
    robot.teach("reach", false, POINT);
    assert_eq!(robot.watch(&[POINT], PLAIN), ["p0 reach"]);
    assert_eq!(robot.watch(&[RAISE], PLAIN), ["p0 raise_hand"]);
    const BOTH_IN_TURN: Script = |t| up(t, if t < 0.5 { [95., 95.] } else { [160., 175.] });
    let mut other = Robot::new();
    other.teach("drill", false, BOTH_IN_TURN);
    assert_eq!(other.watch(&[BOTH_IN_TURN], PLAIN), ["p0 drill"]);
    assert!(robot.teach("arm", true, POINT)[0].contains("`reach` pauses in `arm`"));
}

#[test]
fn a_poor_lesson_is_pointed_out() {
    let mut robot = Robot::new();
    robot.teach("flap", false, FLAP);
    assert!(robot.teach("fly", false, FLAP)[0].contains("much like `flap`"));
    robot.ask::<Stage>("lesson", json!({"label": "x", "person": "p9", "patience_s": 1})).unwrap();
    robot.watch(&[CURL], PLAIN);
    let failed =
        Stage::Failed { label: "x".into(), reason: "the demonstration shows nobody".into() };
    assert_eq!(robot.ask("lesson_state", json!({})), Ok(failed));

    let mut broken = clip(CURL);
    broken.shown.skeleton.0[9].joints[3][0] = f32::NAN;
    let mut zeros = clip(CURL);
    zeros.shown.skeleton.0.iter_mut().for_each(|pose| pose.joints = Default::default());
    let misnamed = json!({"label": "x", "pose": true, "clips": []});
    assert!(robot.ask::<Value>("teach", misnamed).unwrap_err().contains("`pose`"));
    for (label, clip, cause) in [
        ("x", clip(STAND), "no movement"),
        ("", clip(CURL), "label"),
        ("\u{200b}", clip(CURL), "label"),
        ("x", broken, "number"),
        ("x", zeros, "nobody"),
    ] {
        let teach = Teach { label: label.into(), held: None, clips: vec![clip] };
        assert!(robot.ask::<Value>("teach", teach).unwrap_err().contains(cause));
    }
}

#[test]
fn teaching_in_any_order_equals_teaching_all_at_once() {
    let scripts = [FLAP, CURL, SWING, WAVE, RAISE, POINT];
    let lesson = |index: usize| (index.to_string(), vec![clip(scripts[index]).shown]);
    let mut joint = Settings::default().learner(false).unwrap();
    joint.teach(&(0..5).map(lesson).collect()).unwrap();
    for seed in 0..5 {
        let (mut order, mut stepwise) =
            ([0, 1, 2, 3, 4, 5], Settings::default().learner(false).unwrap());
        fastrand::Rng::with_seed(seed).shuffle(&mut order);
        order.into_iter().for_each(|index| stepwise.teach(&Lesson::from([lesson(index)])).unwrap());
        stepwise.forget("5");
        let [all, steps] = [&joint, &stepwise].map(|learner| learner.classify(&clip(OBTUSE).shown));
        assert_eq!(steps.len(), 5);
        for (all, step) in all.iter().zip(&steps) {
            assert!(all.label == step.label && (all.score - step.score).abs() < 1e-3);
        }
    }
}
