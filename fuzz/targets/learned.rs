//! A learner refuses a damaged state, or goes on working with it.
#![no_main]

use std::sync::LazyLock;

use attune_actions::ActionsPlugin;
use attune_imitation::Imitation;
use attune_imitation::vision::{HEIGHT, WIDTH};
use attune_sdk::abi::{self, Table};
use attune_sdk::host::{Call, Host, Instance};
use attune_sdk::protocol::{Footage, FrameInfo, Image, PerFrame, PixelFormat, Version};
use attune_sdk::{Setup, encode, table, to_value};
use serde_json::{Value, json};

struct Deaf;

impl Host for Deaf {
    fn now_ns(&self) -> i64 {
        0
    }
    fn publish(&mut self, _: &str, _: &[u8]) {}
    fn wants(&self, _: &str) -> bool {
        false
    }
    fn wake_at(&mut self, _: i64) {}
    fn checkpoint(&mut self) {}
    fn trouble(&mut self, _: &str) {}
}

type Script = Vec<(Call, Vec<u8>)>;

struct Learner {
    table: fn() -> Table,
    settings: Value,
    /// Teaches it, and asks it something.
    script: Script,
    state: Vec<u8>,
}

impl Learner {
    fn new(table: fn() -> Table, settings: Value, script: Script) -> Self {
        let mut learner = Self { table, settings, script, state: Vec::new() };
        let mut instance = learner.create();
        for (call, body) in &learner.script {
            assert_eq!(instance.call(call, body, &mut Deaf).0, abi::OK, "{call:?}");
        }
        learner.state = instance.call(&Call::Save, &[], &mut Deaf).1;
        learner
    }

    fn create(&self) -> Instance {
        let setup = Setup { settings: to_value(&self.settings).ok(), ..Setup::default() };
        // SAFETY: the SDK made the table, and it is linked in.
        let mut instance = unsafe { Instance::new((self.table)()) };
        assert_eq!(instance.call(&Call::Create, &encode(&setup).unwrap(), &mut Deaf).0, abi::OK);
        instance
    }
}

fn command(name: &str, args: Value) -> (Call, Vec<u8>) {
    (Call::Command { name: name.into() }, encode(&args).unwrap())
}

fn lesson() -> Script {
    let pose = |step: usize| {
        let reach = |joint| if joint == 5 && step % 3 != 0 { -2. } else { (joint / 2) as f32 / 4. };
        let joints: Vec<_> = (0..13).map(|at| json!([(at % 2) as f32, reach(at), 1.])).collect();
        json!({"time_s": step as f32 * 0.3, "joints": joints})
    };
    let clip = json!({"name": "", "skeleton": (0..4).map(pose).collect::<Vec<_>>()});
    let teach = |label| command("teach", json!({"label": label, "clips": [clip]}));
    vec![teach("one"), command("classify", clip.clone()), command("list", Value::Null)]
}

fn game() -> Script {
    let frame = |index: u64| {
        let pixels = (0..WIDTH * HEIGHT).map(|at| (at * (7 + index as i32) / 50) as u8).collect();
        let (width, height) = (WIDTH as u32, HEIGHT as u32);
        let frame = PerFrame {
            v: Version,
            source: String::new(),
            captured_ns: index as i64 * 900_000_000,
            frame: FrameInfo { index, width, height },
            footage: Footage::default(),
            value: Image { width, height, format: PixelFormat::Grey, pixels },
        };
        (Call::Message { topic: "frames/".into() }, encode(&frame).unwrap())
    };
    let mut script = vec![command("babble", Value::Null)];
    script.extend((0..7).map(frame));
    script.extend([command("mirror", Value::Null), frame(7)]);
    script
}

static LEARNERS: LazyLock<[Learner; 4]> = LazyLock::new(|| {
    // Small memories, so that most edits hit their structure.
    let small =
        |preset| json!({"preset": preset, "gating": false, "focus_points": 2, "categories": 4});
    [
        Learner::new(table::<ActionsPlugin>, json!({}), lesson()),
        Learner::new(
            table::<ActionsPlugin>,
            json!({"method": "icarl", "icarl": {"epochs": 1}}),
            lesson(),
        ),
        Learner::new(table::<Imitation>, small("default"), game()),
        Learner::new(table::<Imitation>, small("paper"), game()),
    ]
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((choice, edits)) = bytes.split_first() else { return };
    let learner = &LEARNERS[usize::from(*choice) % LEARNERS.len()];
    let (mut instance, state) = (learner.create(), attune_fuzz::edited(&learner.state, edits));
    if instance.call(&Call::Restore { version: 1 }, &state, &mut Deaf).0 == abi::OK {
        for (call, body) in &learner.script {
            instance.call(call, body, &mut Deaf);
        }
    }
});
