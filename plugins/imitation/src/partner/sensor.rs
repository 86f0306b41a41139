//! The simulated partner as a sensor plugin, in place of a camera.

use std::time::Duration;

use attune_sdk::anyhow::ensure;
use attune_sdk::protocol::{Footage, FrameInfo, Image, PerFrame, PixelFormat, Version};
use attune_sdk::{Descriptor, Message, Output, Plugin, Result, Setup, Turn};
use opencv::core::{Mat, MatTraitConst, MatTraitConstManual};

use super::{Habits, Partner};
use crate::learner::Shown;

pub const FRAME_PERIOD: Duration = Duration::from_millis(100);
const FRAMES: &str = "frames/{name}";

pub struct SimulatedPartner {
    partner: Partner,
    source: String,
    started_ns: Option<i64>,
    frames: u64,
}

impl SimulatedPartner {
    fn elapsed_s(&mut self, turn: &Turn) -> f64 {
        (turn.now_ns() - *self.started_ns.get_or_insert(turn.now_ns())) as f64 / 1e9
    }
}

impl Plugin for SimulatedPartner {
    type Settings = Habits;

    fn describe(habits: &Habits) -> Descriptor {
        Descriptor::new("partner", env!("CARGO_PKG_VERSION"))
            .about("Stands in for a camera and a person, who imitates the robot with real pictures")
            .input(format!("expression/{}", habits.robot).as_str())
            .output(Output::state(FRAMES))
    }

    fn create(habits: Habits, setup: &Setup) -> Result<Self> {
        ensure!(!habits.pictures.as_os_str().is_empty(), "`pictures` must name a folder of faces");
        let partner = Partner::new(habits)?;
        Ok(Self { partner, source: setup.name.clone(), started_ns: None, frames: 0 })
    }

    fn message(&mut self, message: &Message, turn: &mut Turn) -> Result<()> {
        let shown: PerFrame<Shown> = message.decode()?;
        let now_s = self.elapsed_s(turn);
        self.partner.watch(now_s, shown.value.expression.as_deref());
        Ok(())
    }

    fn tick(&mut self, turn: &mut Turn) -> Result<()> {
        let now_s = self.elapsed_s(turn);
        let grey = self.partner.frame(now_s)?;
        turn.publish(FRAMES, &as_frame(&grey, &self.source, self.frames, turn.now_ns())?)?;
        self.frames += 1;
        turn.wake_in(FRAME_PERIOD);
        Ok(())
    }
}

pub fn as_frame<'a>(
    grey: &'a Mat,
    source: &str,
    index: u64,
    captured_ns: i64,
) -> crate::Result<PerFrame<Image<'a>>> {
    let (width, height) = (grey.cols() as u32, grey.rows() as u32);
    Ok(PerFrame {
        v: Version,
        source: source.into(),
        captured_ns,
        frame: FrameInfo { index, width, height },
        footage: Footage::default(),
        value: Image {
            width,
            height,
            format: PixelFormat::Grey,
            pixels: grey.data_bytes()?.into(),
        },
    })
}
