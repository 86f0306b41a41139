//! The game as a plugin.

use attune_sdk::anyhow::ensure;
use attune_sdk::protocol::{Image, PerFrame, PixelFormat};
use attune_sdk::{Command, Descriptor, Input, Message, Output, Plugin, Result, Setup, Turn, Value};
use opencv::core::{Mat, MatTraitConst};
use serde::{Deserialize, Serialize};

use crate::game::{Game, Outcome, Phase};
use crate::memory::Memory;
use crate::vision::{Features, HEIGHT, Sight, Vision, WIDTH, local_views};
use crate::{Packed, Settings};

const EXPRESSION: &str = "expression/{name}";
const RHYTHM: &str = "rhythm/{name}";
const RECOGNITION: &str = "recognition/{name}";
const FOCUS: &str = "focus/{name}";
const VIEWS: &str = "views/{name}";
const SIGNATURES: &str = "signatures/{name}";

/// On `expression/<name>`: what the robot's face is to show.
#[derive(Debug, Serialize, Deserialize)]
pub struct Shown {
    pub phase: Option<Phase>,
    pub expression: Option<String>,
}

/// On `focus/<name>`, and with a row of `values` for each point on `views/` and `signatures/`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Glimpses {
    /// From 0 to 1 from the top left, in the order in which they were looked at.
    pub points: Vec<[f32; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values: Option<Packed>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Babble {
    expressions: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize)]
struct Saved<M> {
    vision: Vision,
    memory: M,
}

pub struct Imitation {
    game: Game,
    scene: Option<u64>,
}

impl Plugin for Imitation {
    type Settings = Settings;

    fn describe(settings: &Settings) -> Descriptor {
        let frames = Input::frames(WIDTH as u32, HEIGHT as u32, PixelFormat::Grey);
        let mut descriptor = Descriptor::new("imitation", env!("CARGO_PKG_VERSION"))
            .about("Learns expressions, and what a face is, from a partner who imitates the robot")
            .input(frames.max_rate_hz(15.0))
            .output(Output::state(EXPRESSION).results())
            .output(Output::state(RHYTHM).results())
            .output(Output::state(RECOGNITION).results())
            .output(Output::state(FOCUS).sensitive())
            .output(Output::state(VIEWS).sensitive())
            .output(Output::state(SIGNATURES).sensitive())
            .command("babble", "Shows `expressions` in turn, and learns from their imitation")
            .teaching_command("mirror", "Shows the expression that it sees")
            .teaching_command("idle", "Shows nothing and learns nothing")
            .command("memory", "Tells how much it has learned")
            .on_demand()
            .state_version(1)
            .state_holds_pixels(settings.features != Features::Gabor);
        // The first recognition after a restore rehearses the whole memory.
        descriptor.limits.call_timeout_s = Some(60.0);
        descriptor
    }

    fn create(settings: Settings, _: &Setup) -> Result<Self> {
        Ok(Self { game: Game::new(settings)?, scene: None })
    }

    fn message(&mut self, message: &Message, turn: &mut Turn) -> Result<()> {
        let frame: PerFrame<Image> = message.decode()?;
        let Image { width, height, format, pixels } = &frame.value;
        ensure!(
            (*width, *height, *format) == (WIDTH as u32, HEIGHT as u32, PixelFormat::Grey),
            "a frame must be {WIDTH}x{HEIGHT} and grey"
        );
        let grey = Mat::new_rows_cols_with_data(HEIGHT, WIDTH, pixels)?.try_clone()?;
        if self.scene.replace(frame.footage.scene) != Some(frame.footage.scene) {
            self.game.interrupt();
        }
        let must_look = [RECOGNITION, FOCUS, VIEWS, SIGNATURES].iter().any(|it| turn.wants(it));
        let Outcome { show, rhythm, seen } =
            self.game.frame(frame.captured_ns as f64 / 1e9, &grey, must_look)?;

        let shown = Shown { phase: Some(self.game.phase()), expression: show };
        turn.publish(EXPRESSION, &frame.with(shown))?;
        turn.publish(RHYTHM, &frame.with(rhythm))?;
        if let Some((sight, recognition)) = seen {
            turn.publish(RECOGNITION, &frame.with(recognition))?;
            publish_sight(&sight, &frame, turn)?;
        }
        Ok(())
    }

    fn command(&mut self, command: &Command, _: &mut Turn) -> Result<Value> {
        match command.name {
            "babble" => {
                let Babble { expressions } = command.args::<Option<_>>()?.unwrap_or_default();
                self.game.babble(expressions)?;
            }
            "mirror" => self.game.enter(Phase::Mirror),
            "idle" => self.game.enter(Phase::Idle),
            _ => {}
        }
        attune_sdk::to_value(&self.game.memory.summary())
    }

    fn save(&self) -> Result<Vec<u8>> {
        attune_sdk::encode(&Saved { vision: self.game.vision(), memory: &self.game.memory })
    }

    fn restore(&mut self, _: u32, state: &[u8]) -> Result<()> {
        let Saved::<Memory> { vision, memory } = attune_sdk::decode(state)?;
        Ok(self.game.remember(vision, memory)?)
    }
}

fn publish_sight(sight: &Sight, frame: &PerFrame<Image>, turn: &mut Turn) -> Result<()> {
    let place = |pixel: i32, side: i32| (pixel as f32 + 0.5) / side as f32;
    let glimpses = |values| {
        let points = sight.points.iter().map(|it| [place(it.x, WIDTH), place(it.y, HEIGHT)]);
        frame.with(Glimpses { points: points.collect(), values })
    };
    if turn.wants(FOCUS) {
        turn.publish(FOCUS, &glimpses(None))?;
    }
    if turn.wants(VIEWS) {
        let views = local_views(&sight.retina, &sight.points)?;
        turn.publish(VIEWS, &glimpses(Some(Packed::new(&views))))?;
    }
    if turn.wants(SIGNATURES) {
        turn.publish(SIGNATURES, &glimpses(Some(Packed::new(&sight.signatures))))?;
    }
    Ok(())
}
