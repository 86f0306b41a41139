//! Pins the bytes of the public messages. `tests/test_protocol.py` reads the same files with
//! stock msgpack. After a deliberate change, rewrite them with `UPDATE_GOLDEN=1 cargo test`.

use std::fmt::Debug;
use std::path::Path;

use attune_protocol::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

#[cfg(test)]
fn pin<T: Serialize + DeserializeOwned + PartialEq + Debug>(name: &str, topic: &str, message: T) {
    let bytes = match topic {
        "" => wire::encode_payload(&message),
        topic => wire::encode(topic, &message),
    };
    let golden = golden(name, &bytes.unwrap());
    let payload = if topic.is_empty() { &golden } else { wire::split(&golden).unwrap().1 };
    assert_eq!(wire::decode::<T>(payload).unwrap(), message);
}

#[cfg(test)]
fn golden(name: &str, bytes: &[u8]) -> Vec<u8> {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/golden/{name}.bin"));
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        std::fs::write(&file, bytes).unwrap();
    }
    let golden = std::fs::read(file).unwrap();
    assert_eq!(bytes, golden, "the bytes of `{name}` changed");
    golden
}

const CAPTURED_NS: i64 = 1_798_900_000_000_000_000;

#[test]
fn people() {
    let emotion = Emotion {
        label: EmotionLabel::Happy,
        scores: [(EmotionLabel::Happy, 0.75), (EmotionLabel::Neutral, 0.25)].into(),
        valence: 0.5,
        arousal: 0.25,
    };
    let seen = Person {
        id: "p3-k7f2".into(),
        name: Some("Zoë".into()),
        engagement: Engagement::Engaged,
        looking_at_robot: Some(true),
        speaking: Some(false),
        plugins: Default::default(),
        position_m: Some([1.5, -0.25, 0.125]),
        face: Some(Face {
            bounds: [0.375, 0.125, 0.625, 0.5],
            score: 1.0,
            head: Some(HeadPose { yaw_deg: -4.0, pitch_deg: 2.5, roll_deg: 1.0 }),
            emotion: Some(emotion),
        }),
        body: Some(Body {
            bounds: [0.25, 0.125, 0.75, 1.0],
            score: 0.875,
            keypoints: Keypoints::from_fn(|joint| [0.5, joint as u8 as f32 / 16.0, 1.0]),
        }),
        action: Some(Action { label: "wave".into(), score: 0.75 }),
    };
    let message = People {
        v: Version,
        source: "camera".into(),
        seq: 41,
        captured_ns: CAPTURED_NS,
        published_ns: CAPTURED_NS + 6_100_000,
        frame: FrameInfo { index: 41, width: 640, height: 480 },
        people: vec![seen, Person { id: "p4-k7f2".into(), ..Person::default() }],
    };
    pin("people", "people/camera", message);
}

#[test]
fn event() {
    let message = Event {
        source: "camera".into(),
        run: "r8".into(),
        seq: 2,
        captured_ns: CAPTURED_NS,
        kind: "arrived".into(),
        person: Some("p3-k7f2".into()),
        ..Event::default()
    };
    pin("event", "events/arrived", message);
}

#[test]
fn node_health() {
    let node = NodeHealth {
        name: "faces".into(),
        host: "robot".into(),
        kind: "faces".into(),
        state: NodeState::Running,
        rate_hz: 30.0,
        latency_ms: Some(1.5),
        drops: 2,
        restarts: 1,
        device: Some("cpu".into()),
        ..NodeHealth::default()
    };
    pin("node_health", "", node);
}

#[test]
fn command_and_replies() {
    let args = Value::Map(vec![("node".into(), "faces".into())]);
    pin("command", "", Command::new(HOST_NODE, "restart").with_args(args));
    pin("reply_ok", "", Reply::Ok(Value::Nil));
    pin("reply_error", "", Reply::Error("no such node".into()));
}

#[test]
fn frame_pixels_are_binary_and_decoded_in_place() {
    let frame = PerFrame {
        v: Version,
        source: "camera".into(),
        captured_ns: CAPTURED_NS,
        frame: FrameInfo { index: 7, width: 2, height: 1 },
        footage: Footage::default(),
        value: Image { width: 2, height: 1, format: PixelFormat::Bgr, pixels: b"abcdef".into() },
    };
    let golden = golden("frame", &wire::encode("frames/camera", &frame).unwrap());
    let decoded: PerFrame<Image> = wire::decode(wire::split(&golden).unwrap().1).unwrap();
    assert_eq!(decoded, frame);
    assert!(matches!(decoded.value.pixels, std::borrow::Cow::Borrowed(_)));
}
