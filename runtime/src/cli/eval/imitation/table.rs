//! Puts a learner in front of a partner or a picture. It is told nothing but frames and its phase.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use attune_imitation::partner::sensor::{FRAME_PERIOD, as_frame};
use attune_imitation::partner::{Camera, Habits, Partner, Placement, Take};
use attune_protocol::Value;
use fastrand::Rng;
use opencv::core::Mat;
use serde::Deserialize;

use crate::bus::Packet;
use crate::plugin::{Driver, Spec};

const NODE: &str = "learner";
pub const SOURCE: &str = "partner";
const FRAMES: &str = "frames/partner";
const EXPRESSION: &str = "expression/learner";
const RECOGNITION: &str = "recognition/learner";
/// For how many frames a picture and a video are shown before the answer is taken.
const STILL_FRAMES: u32 = 2;
const VIDEO_FRAMES: u32 = 10;

/// What the learner last said.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Answer {
    pub expression: Option<String>,
    pub face: Option<bool>,
}

#[derive(Deserialize)]
struct Said {
    value: Answer,
}

pub struct Table {
    learner: Driver,
    answer: Answer,
    camera: Camera,
    random: Rng,
    frames: u64,
    scene: u64,
    /// The partner's clock, which stands still during tests.
    played_frames: u32,
}

impl Table {
    pub fn new(spec: Spec, mut random: Rng) -> Result<Self> {
        Ok(Self {
            learner: Driver::start(&Spec { name: NODE.into(), ..spec })?,
            answer: Answer::default(),
            camera: Camera::new(Habits::default().noise, random.fork())?,
            random,
            frames: 0,
            scene: 0,
            played_frames: 0,
        })
    }

    /// Plays on until the game has lasted `until_s`.
    pub fn babble(
        &mut self,
        partner: &mut Partner,
        expressions: &[String],
        until_s: f64,
    ) -> Result<()> {
        let expressions = expressions.iter().map(String::as_str).collect();
        self.command("babble", vec![("expressions".into(), expressions)], &[EXPRESSION])?;
        self.cut();
        while let now_s = (FRAME_PERIOD * self.played_frames).as_secs_f64()
            && now_s < until_s
        {
            self.feed(&partner.frame(now_s)?)?;
            partner.watch(now_s, self.answer.expression.as_deref());
            self.played_frames += 1;
        }
        Ok(())
    }

    pub fn mirror(&mut self) -> Result<Value> {
        self.command("mirror", Vec::new(), &[EXPRESSION, RECOGNITION])
    }

    /// As a scene of its own, in a new place in the frame, and a video from a random moment.
    pub fn show(&mut self, take: &Take) -> Result<Answer> {
        self.cut();
        let (placement, start_s) =
            (Placement::random(&mut self.random), 1000.0 * self.random.f64());
        for frame in 0..if take.is_still() { STILL_FRAMES } else { VIDEO_FRAMES } {
            let time_s = start_s + (FRAME_PERIOD * frame).as_secs_f64();
            let grey = self.camera.film(take.at(time_s), placement.swaying(time_s))?;
            self.feed(&grey)?;
        }
        Ok(self.answer.clone())
    }

    fn cut(&mut self) {
        self.scene += 1;
        self.answer = Answer::default();
    }

    fn now_ns(&self) -> i64 {
        self.frames as i64 * FRAME_PERIOD.as_nanos() as i64
    }

    fn command(&mut self, name: &str, args: Vec<(Value, Value)>, wanted: &[&str]) -> Result<Value> {
        self.learner.want(&BTreeSet::from_iter(wanted.iter().map(|topic| topic.to_string())));
        let obeyed = self.learner.command(name, &Value::Map(args), self.now_ns());
        obeyed.map(|(result, _)| result).with_context(|| format!("the learner refused `{name}`"))
    }

    fn feed(&mut self, grey: &Mat) -> Result<()> {
        let mut frame = as_frame(grey, SOURCE, self.frames, self.now_ns())?;
        frame.footage.scene = self.scene;
        for packet in self.learner.feed(&Packet::encode(FRAMES, &frame)?, frame.captured_ns)? {
            let said = || {
                let said = packet.decode::<Said>();
                said.with_context(|| {
                    format!("the learner's `{}` is not as expected", packet.topic())
                })
            };
            match packet.topic() {
                EXPRESSION => self.answer.expression = said()?.value.expression,
                RECOGNITION => self.answer.face = said()?.value.face,
                _ => {}
            }
        }
        self.frames += 1;
        Ok(())
    }
}
