//! `attune eval actions`: the class-incremental protocol, storing nothing.

mod data;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use attune_actions::evaluation::{Phase, Protocol};
use attune_actions::method::{Method, Settings};
use clap::Args;
use serde_json::json;

use super::canvas::Canvas;
use crate::cli::Folders;
use crate::cli::output::{print_json, print_table};

#[derive(Args)]
pub struct Actions {
    /// A folder with train/LABEL/ and test/LABEL/ of clips, or JSON lines of skeletons
    data: PathBuf,
    /// instant, icarl or fine_tuning [default: instant]
    #[arg(long)]
    method: Option<String>,
    /// How many lessons the classes are shared among [default: one for every two classes]
    #[arg(long)]
    phases: Option<usize>,
    /// How many training clips of each class to use [default: all]
    #[arg(long)]
    examples: Option<usize>,
    /// Report the mean of this many random orders of classes and choices of examples
    #[arg(long, default_value = "1")]
    draws: u64,
    /// The plugin's other settings, such as '{"weights": {"flow": 0.5}}'
    #[arg(long, value_name = "JSON", default_value = "{}")]
    settings: String,
    /// Also draw accuracy and forgetting by phase, as a PNG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Actions {
    pub fn run(self, folders: &Folders) -> Result<()> {
        self.plot.as_deref().map(Canvas::check_name).transpose()?;
        let mut settings: Settings =
            serde_json::from_str(&self.settings).context("bad --settings")?;
        if let Some(method) = &self.method {
            settings.method = serde_json::from_value(json!(method)).context("bad --method")?;
        }
        let fuses = settings.method() == Method::Instant;
        ensure!(fuses || settings.extras().next().is_none(), "only `instant` takes `weights`");
        let data::Splits { train, test } =
            data::read(&self.data, settings.uses_segments(), folders)
                .with_context(|| format!("cannot use {}", self.data.display()))?;
        for (split, clips) in [("training", &train), ("test", &test)] {
            for kind in settings.extras() {
                let is_given = clips.values().flatten().any(|it| it.extra.contains_key(kind));
                ensure!(is_given, "no {split} clip has features called `{kind}`");
            }
        }
        let protocol = Protocol {
            phases: self.phases.unwrap_or((train.len() / 2).max(1)),
            examples: self.examples,
            draws: self.draws,
        };
        let phases = protocol.run(&train, &test, || settings.learner(false))?;
        let last = phases.last().context("there are no phases")?;
        if self.json {
            print_json(
                &json!({"accuracy": last.accuracy, "forgetting": last.forgetting, "phases": phases}),
            )?;
        } else {
            let percent = |share: f64| format!("{:.1}%", 100. * share);
            let row = |it: &Phase| {
                [
                    it.classes.to_string(),
                    percent(it.accuracy),
                    percent(it.forgetting),
                    format!("{:.3} s", it.teaching_s),
                ]
            };
            print_table(["classes", "accuracy", "forgetting", "teaching"], phases.iter().map(row))?;
        }
        let Some(path) = &self.plot else { return Ok(()) };
        let curve = |share: fn(&Phase) -> f64| {
            phases.iter().map(|it| (it.classes as f64, share(it))).collect()
        };
        let mut canvas = Canvas::new(1)?;
        canvas.caption(
            0,
            json!(settings.method()).as_str().unwrap_or_default(),
            "classes taught",
        )?;
        canvas.curves(
            0,
            [("accuracy", curve(|it| it.accuracy)), ("forgetting", curve(|it| it.forgetting))],
        )?;
        canvas.save(path)
    }
}
