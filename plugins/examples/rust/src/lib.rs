//! Learns to tell views apart. Point the camera at something, and name it:
//!
//! ```sh
//! attune call scenes teach '{"label": "kitchen"}'
//! attune echo scenes/
//! ```

use attune_sdk::anyhow::Context;
use attune_sdk::protocol::{Image, PerFrame, PixelFormat};
use attune_sdk::{Command, Descriptor, Input, Message, Output, Plugin, Result, Setup, Turn, Value};
use serde::{Deserialize, Serialize};

const OUTPUT: &str = "{name}/{source}";

#[derive(Serialize, Deserialize)]
pub struct Settings {
    /// The least correlation with an example that counts as the same view.
    min_score: f32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { min_score: 0.7 }
    }
}

pub struct Learner {
    settings: Settings,
    examples: Vec<(String, Vec<f32>)>,
    view: Option<Vec<f32>>,
}

#[derive(Serialize)]
struct Verdict<'a> {
    captured_ns: i64,
    label: Option<&'a str>,
    score: Option<f32>,
}

#[derive(Deserialize)]
struct Lesson {
    label: String,
}

impl Plugin for Learner {
    type Settings = Settings;

    fn describe(_: &Settings) -> Descriptor {
        Descriptor::new("scenes", env!("CARGO_PKG_VERSION"))
            .about("Names the view that the camera has")
            .input(Input::frames(16, 12, PixelFormat::Grey).max_rate_hz(10.0))
            // What takes pixels has to say which of its outputs anybody may read.
            .output(Output::state(OUTPUT).results())
            .teaching_command("teach", "Calls the present view `label`")
            .state_version(1)
            .state_holds_pixels(true)
    }

    fn create(settings: Settings, _: &Setup) -> Result<Self> {
        Ok(Self { settings, examples: Vec::new(), view: None })
    }

    fn message(&mut self, message: &Message, turn: &mut Turn) -> Result<()> {
        let frame: PerFrame<Image> = message.decode()?;
        let view = self.view.insert(normalised(&frame.value.pixels));
        let scores = self.examples.iter().map(|(label, example)| (label, dot(example, view)));
        let best = scores.max_by(|a, b| a.1.total_cmp(&b.1));
        let (label, score) = best.filter(|best| best.1 >= self.settings.min_score).unzip();
        let label = label.map(String::as_str);
        turn.publish(OUTPUT, &Verdict { captured_ns: frame.captured_ns, label, score })
    }

    fn command(&mut self, command: &Command, _: &mut Turn) -> Result<Value> {
        let Lesson { label } = command.args()?;
        self.examples.push((label, self.view.clone().context("it has seen no frame yet")?));
        Ok(self.examples.len().into())
    }

    fn save(&self) -> Result<Vec<u8>> {
        attune_sdk::encode(&self.examples)
    }

    fn restore(&mut self, _version: u32, state: &[u8]) -> Result<()> {
        self.examples = attune_sdk::decode(state)?;
        Ok(())
    }
}

/// Without its brightness and contrast, which change with the light.
fn normalised(pixels: &[u8]) -> Vec<f32> {
    let mean = pixels.iter().copied().map(f32::from).sum::<f32>() / pixels.len() as f32;
    let centred: Vec<_> = pixels.iter().map(|&pixel| f32::from(pixel) - mean).collect();
    let length = dot(&centred, &centred).sqrt().max(1.0);
    centred.iter().map(|value| value / length).collect()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

attune_sdk::export!(Learner);
