//! Made-up messages of attune's own topics, for `attune plugin check`.

use anyhow::Result;
use attune_protocol::topic::{self, ARRIVED};
use attune_protocol::{
    Body, Emotion, EmotionLabel, Event, Face, FaceCrop, Faces, Footage, FrameInfo, HeadPose, Image,
    Keypoints, People, PerFrame, Person, PixelFormat, SeenFace, Tracked, Tracking, Version,
};

use crate::bus::Packet;

/// All that is said of one frame. Every fifth frame has nobody in it.
pub fn of_frame(source: &str, index: u64, captured_ns: i64) -> Result<Vec<Packet>> {
    let picture = |width: u32, height: u32| {
        let pixels = (0..u64::from(width * height * 3)).map(|at| (at / 7 + index * 5) as u8);
        Image { width, height, format: PixelFormat::Bgr, pixels: pixels.collect() }
    };
    let frame = FrameInfo { index, width: 320, height: 240 };
    let (v, footage) = (Version, Footage::default());
    let about = PerFrame { v, source: source.into(), captured_ns, frame, footage, value: () };
    let is_there = index % 5 != 4;
    macro_rules! tracked {
        ($value:expr) => {
            Vec::from_iter(is_there.then(|| Tracked { track: 1, value: $value }))
        };
    }

    let (bounds, score, tracking) = ([0.4, 0.2, 0.6, 0.5], 0.9, Tracking::default());
    let label = EmotionLabel::Happy;
    let emotion = Emotion { label, scores: [(label, 1.0)].into(), valence: 0.7, arousal: 0.3 };
    let head = Some(HeadPose { yaw_deg: index as f32, ..HeadPose::default() });
    let face = Face { bounds, score, head, emotion: Some(emotion.clone()) };
    let keypoints = Keypoints::from_fn(|joint| [0.5, joint as u8 as f32 / 17.0, score]);
    let body = Body { bounds: [0.2, 0.1, 0.8, 1.0], score, keypoints };
    let crop = FaceCrop { image: picture(96, 96), bounds, five_points: None, view: None };
    let seen = Person {
        id: "p1-check".into(),
        face: Some(face.clone()),
        body: Some(body.clone()),
        ..Person::default()
    };
    // Someone of whom nothing is known, as a plugin must expect.
    let unseen = Person { id: "p2-check".into(), ..Person::default() };
    let people = People {
        v,
        source: source.into(),
        seq: index,
        captured_ns,
        published_ns: captured_ns,
        frame,
        people: if is_there { vec![seen, unseen] } else { Vec::new() },
    };
    let (kind, person) = (ARRIVED.into(), Some("p1-check".into()));
    let arrived = Event { source: source.into(), captured_ns, kind, person, ..Event::default() };
    let faces = Faces {
        glimpses: Vec::new(),
        tracking,
        faces: tracked!(SeenFace { face, size: 0.2, speaking: None, gesture: None }),
    };
    let bodies = attune_protocol::Bodies { tracking, bodies: tracked!(body) };
    let mesh = tracked!(vec![[0.5f32, 0.4, 0.0]; 468]);

    let mut packets = vec![
        Packet::encode(&topic::frames(source).name, &about.with(picture(320, 240)))?,
        Packet::encode(&topic::faces(source).name, &about.with(faces))?,
        Packet::encode(&topic::crops(source).name, &about.with(tracked!(crop)))?,
        Packet::encode(&topic::landmarks(source).name, &about.with(mesh))?,
        Packet::encode(&topic::emotions(source).name, &about.with(tracked!(emotion)))?,
        Packet::encode(&topic::bodies(source).name, &about.with(bodies))?,
        Packet::encode(&topic::people(source).name, &people)?,
    ];
    if index == 0 {
        packets.insert(0, Packet::encode(&topic::events(ARRIVED).name, &arrived)?);
    }
    Ok(packets)
}
