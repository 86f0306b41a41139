//! `attune actions`. Clips are read here, and only their skeletons go to the plugin.

mod clips;
mod keeper;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use attune_actions::classroom::{Plan, Stage};
use attune_actions::commands::{Clip, Entry, Exported, Forget, Learned, Listing, Teach};
use attune_actions::label;
use attune_actions::repertoire::Taught;
use attune_protocol::{Action, wire};
use clap::{Args, Subcommand};
use serde_json::json;

pub use self::clips::Skeletons;
use self::keeper::{Keeper, batches};
use super::Folders;
use super::connection::Remote;
use super::interrupt::{catch_first_interrupt, is_interrupted};
use super::output::{print_json, print_table};
use crate::config::{Config, Overrides, Port, Settings};
use crate::media::list_files;
use crate::plugin::private_file;

const POLL: Duration = Duration::from_millis(100);

#[derive(Args)]
pub struct Actions {
    #[command(subcommand)]
    task: Task,
    /// Which node, when there is one for each camera
    #[arg(long, global = true, value_name = "NAME", default_value = attune_actions::NAME)]
    node: String,
    /// Use the perceivers of this configuration and, with no host running, its plugin settings
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Any setting of the file, such as nodes.actions.settings.method=icarl
    #[arg(long, global = true, value_name = "KEY=VALUE")]
    set: Vec<String>,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Subcommand)]
enum Task {
    /// Learn an action from clips or, with no clips, from the live camera
    Teach {
        label: String,
        clips: Vec<PathBuf>,
        /// It is a held pose, not a movement
        #[arg(long)]
        pose: bool,
        /// Live: how many demonstrations
        #[arg(long, default_value_t = Plan::default().count, conflicts_with = "clips")]
        count: usize,
        /// Live: the seconds before it starts to watch
        #[arg(long, value_name = "SECONDS", default_value_t = Plan::default().countdown_s, conflicts_with = "clips")]
        countdown: f32,
        /// Live: whom to watch [default: the largest in the picture]
        #[arg(long, value_name = "ID", conflicts_with = "clips")]
        person: Option<String>,
    },
    /// Name the taught action in each clip, as JSON lines
    Classify {
        #[arg(required = true)]
        clips: Vec<PathBuf>,
    },
    /// Show what has been taught
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Erase an action
    Forget { label: String },
    /// Write all that has been taught to a new file
    Export { file: PathBuf },
    /// Add the actions of such a file
    Import { file: PathBuf },
}

impl Actions {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let overrides = Overrides { settings: Settings { set: self.set }, ..Overrides::default() };
        let load = || Config::load(self.config.as_deref(), &overrides);
        let keeper = |saves| Keeper::find(&self.node, &self.remote, &load()?, folders, saves);
        match self.task {
            Task::Teach { label, clips, pose, count, countdown, person } if clips.is_empty() => {
                let plan = Plan {
                    label,
                    person,
                    held: pose,
                    count,
                    countdown_s: countdown,
                    ..Plan::default()
                };
                lead_lesson(keeper(false)?, &plan)
            }
            Task::Teach { label, clips, pose, .. } => {
                label::check(&label::tidy(&label))?;
                let (files, mut skeletons) = (files_in(&clips)?, Skeletons::new(load()?, folders)?);
                let clips = files.iter().map(|file| read_clip(file, &mut skeletons));
                let clips = batches(clips.collect::<Result<_>>()?)?;
                let teach =
                    |clips| Teach { label: label.clone(), held: pose.then_some(true), clips };
                learn(keeper(true)?, "teach", clips.into_iter().map(teach))
            }
            Task::Classify { clips } => {
                classify(keeper(false)?, &files_in(&clips)?, Skeletons::new(load()?, folders)?)
            }
            Task::List { json } => list(keeper(false)?, json),
            Task::Forget { label } => keeper(true)?.call("forget", &Forget { label }),
            Task::Export { file } => {
                let exported: Exported = keeper(false)?.call("export", &json!({}))?;
                let bytes = wire::encode_payload(&exported)?;
                let write = |mut file: std::fs::File| file.write_all(&bytes).and(file.sync_all());
                private_file(&file)
                    .and_then(write)
                    .with_context(|| format!("cannot write {}", file.display()))
            }
            Task::Import { file } => {
                let parts = read_export(&file).with_context(|| {
                    format!("cannot read {} as exported actions", file.display())
                })?;
                learn(keeper(true)?, "import", parts.into_iter())
            }
        }
    }
}

fn files_in(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    paths.iter().flat_map(|path| list_files(path)).collect()
}

fn read_clip(file: &Path, skeletons: &mut Skeletons) -> Result<Clip> {
    Ok(Clip { name: file.display().to_string(), shown: skeletons.in_file(file)? })
}

/// In parts that each fit in a command.
fn read_export(file: &Path) -> Result<Vec<Exported>> {
    let whole: Exported = wire::decode(&std::fs::read(file)?)?;
    whole.check()?;
    let Exported { format, actions } = whole;
    let mut parts = Vec::new();
    for (label, Taught { held, demonstrations }) in actions {
        parts.extend(batches(demonstrations)?.into_iter().map(|demonstrations| Exported {
            format,
            actions: [(label.clone(), Taught { held, demonstrations })].into(),
        }));
    }
    Ok(parts)
}

fn learn(
    mut keeper: Keeper,
    command: &str,
    parts: impl Iterator<Item = impl serde::Serialize>,
) -> Result<()> {
    let mut count = 0;
    for part in parts {
        count += match keeper.call(command, &part) {
            Err(error) if count > 0 => {
                bail!("only the first {count} demonstrations were learned: {error:#}")
            }
            learned => warn_of(learned?),
        };
    }
    conclude(keeper, count)
}

/// Gives the number of demonstrations.
fn warn_of(Learned { demonstrations, warnings }: Learned) -> usize {
    warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    demonstrations
}

/// Waits until the lesson is usable.
fn conclude(mut keeper: Keeper, demonstrations: usize) -> Result<()> {
    let mut told = None;
    while let Listing { training: Some(share), .. } = keeper.call("list", &json!({}))? {
        ensure!(!is_interrupted(), "the lesson is stored, and its training goes on");
        let percent = (share * 10.) as u32 * 10;
        if told.replace(percent) != Some(percent) {
            tracing::info!("training: {percent}%");
        }
        sleep(POLL);
    }
    tracing::info!(
        "learned from {demonstrations} demonstration{}",
        if demonstrations == 1 { "" } else { "s" }
    );
    Ok(())
}

fn lead_lesson(mut keeper: Keeper, plan: &Plan) -> Result<()> {
    let Keeper::Host { connection, node } = &keeper else {
        bail!("name some clips, or start `attune run` to use its camera");
    };
    // The plugin sees people only while something subscribes to it.
    let _subscription = connection.address(Port::Results).every(&format!("lesson/{node}"))?;
    catch_first_interrupt();
    let (mut stage, mut told) = (keeper.call::<Stage>("lesson", plan)?, Stage::Idle);
    loop {
        match stage.clone() {
            Stage::Countdown { .. } | Stage::Watching { .. } if is_interrupted() => {
                keeper.call::<()>("cancel", &json!({}))?;
            }
            same if same == told && same != Stage::Idle => sleep(POLL),
            Stage::Countdown { seconds, .. } => tracing::info!("{seconds}"),
            Stage::Watching { person: None, .. } => {}
            Stage::Watching { seen, count, .. } if seen == count => {}
            Stage::Watching { seen, count, .. } => {
                tracing::info!("show it, then rest: {} of {count}", seen + 1)
            }
            Stage::Learned { demonstrations, warnings, .. } => {
                return conclude(keeper, warn_of(Learned { demonstrations, warnings }));
            }
            Stage::Failed { reason, .. } => bail!("nothing was learned: {reason}"),
            Stage::Idle => bail!("the lesson was cancelled, or the plugin was restarted"),
        }
        told = std::mem::replace(&mut stage, keeper.call("lesson_state", &json!({}))?);
    }
}

/// A file that cannot be read is reported, and the others are still classified.
fn classify(mut keeper: Keeper, files: &[PathBuf], mut skeletons: Skeletons) -> Result<()> {
    let mut failures = 0;
    for file in files {
        let clip = match read_clip(file, &mut skeletons) {
            Err(error) if files.len() > 1 => {
                tracing::error!("{error:#}");
                failures += 1;
                continue;
            }
            clip => clip?,
        };
        let action: Option<Action> = keeper.call("classify", &clip)?;
        let (label, score) =
            action.map(|it| (it.label, (f64::from(it.score) * 1e3).round() / 1e3)).unzip();
        print_json(&json!({"file": clip.name, "label": label, "score": score}))?;
    }
    ensure!(failures == 0, "{failures} of the clips could not be read");
    Ok(())
}

fn list(mut keeper: Keeper, json: bool) -> Result<()> {
    let Listing { actions, .. } = keeper.call("list", &json!({}))?;
    if json {
        return print_json(&actions);
    }
    let row = |Entry { label, held, demonstrations }| {
        [label, if held { "pose" } else { "movement" }.into(), demonstrations.to_string()]
    };
    print_table(["label", "kind", "demonstrations"], actions.into_iter().map(row))
}
