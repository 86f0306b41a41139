//! An accelerometer of Linux's IIO, as a sensor plugin.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use attune_sdk::protocol::{Imu, Version};
use attune_sdk::{Descriptor, Output, Plugin, Setup, Turn};
use serde::{Deserialize, Serialize};

const OUTPUT: &str = "imu/{name}";
const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Serialize, Deserialize)]
pub struct Settings {
    device: PathBuf,
    /// The chip's axes that point along the camera's forward, left and up, each as `x` or `-x`.
    axes: [String; 3],
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            device: "/sys/bus/iio/devices/iio:device0".into(),
            axes: ["x", "y", "z"].map(String::from),
        }
    }
}

pub struct ImuPlugin {
    settings: Settings,
    is_live: bool,
}

impl ImuPlugin {
    /// IIO gives each axis its own `scale` and `offset`, or all of them one, or none.
    fn attribute(&self, axis: &str, name: &str) -> Result<Option<f32>> {
        let files = [format!("in_accel_{axis}_{name}"), format!("in_accel_{name}")];
        let mut paths = files.iter().map(|file| self.settings.device.join(file));
        let Some(path) = paths.find(|path| path.exists()) else { return Ok(None) };
        let read = || anyhow::Ok(fs::read_to_string(&path)?.trim().parse()?);
        read().map(Some).with_context(|| format!("cannot read {}", path.display()))
    }

    fn along(&self, signed_axis: &str) -> Result<f32> {
        let (sign, axis) =
            signed_axis.strip_prefix('-').map_or((1.0, signed_axis), |it| (-1.0, it));
        let raw = self.attribute(axis, "raw")?.with_context(|| {
            format!("there is no accelerometer at {}", self.settings.device.display())
        })?;
        let offset = self.attribute(axis, "offset")?.unwrap_or(0.0);
        Ok(sign * (raw + offset) * self.attribute(axis, "scale")?.unwrap_or(1.0))
    }

    fn read(&self) -> Result<[f32; 3]> {
        let [forward, left, up] = &self.settings.axes;
        Ok([self.along(forward)?, self.along(left)?, self.along(up)?])
    }
}

impl Plugin for ImuPlugin {
    type Settings = Settings;

    fn describe(_: &Settings) -> Descriptor {
        Descriptor::new("imu", env!("CARGO_PKG_VERSION"))
            .about("Reads an accelerometer, so that frames can be turned upright")
            .output(Output::state(OUTPUT))
    }

    fn create(settings: Settings, setup: &Setup) -> Result<Self> {
        let mut axes = settings.axes.each_ref().map(|axis| axis.strip_prefix('-').unwrap_or(axis));
        axes.sort_unstable();
        ensure!(axes == ["x", "y", "z"], "`axes` names x, y and z once each, such as z, -x, y");
        Ok(Self { settings, is_live: setup.live })
    }

    fn tick(&mut self, turn: &mut Turn) -> Result<()> {
        if !self.is_live {
            return Ok(());
        }
        turn.wake_in(INTERVAL);
        let reading = self.read();
        turn.trouble(reading.as_ref().err().map(|error| format!("{error:#}")).as_deref());
        reading.into_iter().try_for_each(|acceleration_m_s2| {
            turn.publish(OUTPUT, &Imu { v: Version, captured_ns: turn.now_ns(), acceleration_m_s2 })
        })
    }
}
