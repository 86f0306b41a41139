//! `attune bench`: what each node costs on this computer, and where it had best run.

use std::io::{self, Write};
use std::num::NonZeroU16;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde::Serialize;

use super::Folders;
use super::analyze::PipelineOptions;
use super::output::{print_json, print_table};
use crate::analysis::Pipeline;
use crate::media::MediaFile;
use crate::nodes::Kind;

/// Enough for a steady mean, and some searches for newcomers.
const MOST_FRAMES: usize = 450;
/// Of the computer. Speech and motion need the rest.
const SHARE: f64 = 0.5;

#[derive(Args)]
pub struct Bench {
    /// A video from the robot's camera, with people in it [default: the sample clip]
    clip: Option<PathBuf>,
    /// How many people to plan for
    #[arg(long, default_value = "3")]
    people: NonZeroU16,
    /// The frame rate to plan for
    #[arg(long, default_value = "30")]
    fps: NonZeroU16,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pipeline: PipelineOptions,
}

#[derive(Serialize)]
struct Cost {
    node: String,
    device: Option<String>,
    /// A frame of the clip.
    mean_ms: f64,
    /// A frame with the planned number of people.
    planned_ms: f64,
    #[serde(skip)]
    can_move: bool,
}

#[derive(Serialize)]
struct Report {
    cores: usize,
    frames: usize,
    people_in_clip: f64,
    nodes: Vec<Cost>,
    /// The nodes that should run on another computer.
    move_away: Vec<String>,
}

impl Bench {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let report = self.measure(folders)?;
        if self.json {
            return print_json(&report);
        }
        let planned = format!("ms for {} people", self.people);
        let row = |cost: &Cost| {
            let [mean, planned] = [cost.mean_ms, cost.planned_ms].map(|ms| format!("{ms:.2}"));
            [cost.node.clone(), cost.device.clone().unwrap_or_default(), mean, planned]
        };
        print_table(["node", "device", "ms a frame", &planned], report.nodes.iter().map(row))?;
        let busy = report.nodes.iter().map(|cost| cost.planned_ms).sum::<f64>() / self.period_ms();
        let mut output = io::stdout();
        writeln!(
            output,
            "\n{} people at {} fps would keep {busy:.1} of these {} cores busy, beyond decoding.",
            self.people, self.fps, report.cores
        )?;
        if report.move_away.is_empty() {
            return Ok(writeln!(output, "Run everything on this computer.")?);
        }
        writeln!(output, "To keep up and leave half of it free, lower `fps`, or move these:")?;
        report
            .move_away
            .iter()
            .try_for_each(|node| Ok(writeln!(output, "\n[nodes.{node}]\nhost = \"gpu\"")?))
    }

    fn period_ms(&self) -> f64 {
        1000.0 / f64::from(self.fps.get())
    }

    fn measure(&self, folders: &Folders) -> Result<Report> {
        let clip = self.clip.clone().map_or_else(|| folders.cache().file("sample-clip"), Ok)?;
        let file =
            MediaFile::open(&clip).with_context(|| format!("cannot read {}", clip.display()))?;
        let MediaFile::Video(mut video) = file else { bail!("{} is no video", clip.display()) };
        let config = self.pipeline.load()?;
        let mut pipeline = Pipeline::new(&config, &folders.state(), folders.cache())?;
        let (mut frames, mut sightings) = (0, 0);
        while frames < MOST_FRAMES && video.advance()? {
            let captured_ns = video.position_ns.unwrap_or(0);
            sightings += pipeline.see(video.picture()?, captured_ns, false)?.people.people.len();
            frames += 1;
        }
        ensure!(2 * sightings > frames, "the clip must show somebody most of the time");

        let people_in_clip = sightings as f64 / frames as f64;
        let cost = |(node, device, spent): (&str, _, std::time::Duration)| {
            let mean_ms = spent.as_secs_f64() * 1000.0 / frames as f64;
            let kind = config.nodes.iter().find(|it| it.name == node).map(|it| &it.kind);
            Cost {
                node: node.into(),
                device,
                mean_ms,
                planned_ms: mean_ms * f64::from(self.people.get()) / people_in_clip,
                can_move: !matches!(kind, Some(Kind::People(_))),
            }
        };
        let nodes: Vec<_> = pipeline.costs().map(cost).collect();
        let cores = std::thread::available_parallelism()?.get();
        let move_away = too_costly(&nodes, self.period_ms(), cores);
        Ok(Report { cores, frames, people_in_clip, nodes, move_away })
    }
}

/// A node has one thread, so it must fit in a frame by itself, and all of them in our share.
fn too_costly(nodes: &[Cost], period_ms: f64, cores: usize) -> Vec<String> {
    let mut total_ms: f64 = nodes.iter().map(|cost| cost.planned_ms).sum();
    let mut movable: Vec<_> = nodes.iter().filter(|cost| cost.can_move).collect();
    movable.sort_by(|a, b| b.planned_ms.total_cmp(&a.planned_ms));
    let must_move = |cost: &&Cost| {
        let must = cost.planned_ms > period_ms || total_ms > SHARE * cores as f64 * period_ms;
        total_ms -= cost.planned_ms;
        must
    };
    movable.into_iter().take_while(must_move).map(|cost| cost.node.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_costliest_nodes_move_until_the_rest_fit() {
        let nodes = [("faces", 12.0), ("bodies", 30.0), ("people", 1.0)].map(|(node, ms)| {
            let (can_move, node) = (node != "people", node.into());
            Cost { node, device: None, mean_ms: ms, planned_ms: ms, can_move }
        });
        assert!(too_costly(&nodes, 33.0, 4).is_empty());
        assert_eq!(too_costly(&nodes, 33.0, 2), ["bodies"]);
        assert_eq!(too_costly(&nodes, 20.0, 16), ["bodies"]);
        assert_eq!(too_costly(&nodes, 1.0, 1), ["bodies", "faces"]);
    }
}
