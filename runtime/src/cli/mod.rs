//! The command line. Results go to standard output, and progress and logs to standard error.

mod actions;
mod analyze;
mod bench;
mod check;
mod connection;
mod control;
mod demo;
mod doctor;
mod echo;
mod eval;
mod help;
mod interrupt;
mod keys;
mod models;
mod motion;
mod output;
mod people;
mod plugin;
mod record;
mod replay;
mod run;
mod schema;
mod sessions;
mod status;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Result;
use attune_models::Cache;
use clap::{Args, FromArgMatches, Parser, Subcommand};

use crate::config::{Config, Overrides};

/// A perception runtime for social robots: who is there, how they feel, what they do.
#[derive(Parser)]
#[command(name = "attune", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    folders: Folders,
    /// Log only warnings and errors, and show no progress
    #[arg(long, short, global = true, help_heading = "Common options")]
    quiet: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run the whole system on a sample clip
    Demo(demo::Demo),
    /// Run a host: by default the whole pipeline on camera 0
    Run(run::Run),
    /// Find the people in videos, pictures or folders
    Analyze(analyze::Analyze),
    /// Find the key frames of clips, and their temporal segment features
    Motion(motion::Motion),
    /// Print a running host's messages as JSON lines
    Echo(echo::Echo),
    /// Show how each node of a running host is doing
    Status(status::Status),
    /// Show the same, live
    Top(status::Status),
    /// List the topics of a running host
    Topics(control::Topics),
    /// Send a command to a node
    Call(control::Call),
    /// Restart a node
    #[command(subcommand)]
    Node(control::Node),
    /// Make, check, install and look after plugins
    #[command(subcommand)]
    Plugin(plugin::Plugin),
    /// Write a running host's messages to an MCAP file
    Record(record::Record),
    /// Feed a recording to a plugin, or serve it as a live robot
    Replay(replay::Replay),
    /// Make the keys for a robot's hosts and clients
    Keys(keys::Keys),
    /// Validate a configuration without starting it
    Check(check::Check),
    /// Check that this computer has what a configuration needs
    Doctor(doctor::Doctor),
    /// Measure what each node costs on this computer, and suggest where it should run
    Bench(bench::Bench),
    /// Enrol, list, rename or forget the people who are known by name
    People(people::People),
    /// Teach, classify, list or forget actions
    Actions(actions::Actions),
    /// List, download, export or delete the companion's session records
    Sessions(sessions::Sessions),
    /// Measure a model or a learner on labelled data
    #[command(subcommand)]
    Eval(eval::Eval),
    /// List or fetch models
    #[command(subcommand)]
    Models(models::Models),
    /// Print the JSON Schema of the configuration or of a message
    Schema(schema::PrintSchema),
    /// Print the script with which a shell completes these commands
    Completions(help::Completions),
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
struct Folders {
    /// Holds all that an instance stores, and its control socket [default: ~/.local/state/attune]
    #[arg(long, global = true, env = "ATTUNE_STATE", value_name = "DIR")]
    state: Option<PathBuf>,
    /// Holds the models [default: ~/.cache/attune]
    #[arg(long, global = true, env = "ATTUNE_CACHE", value_name = "DIR")]
    cache: Option<PathBuf>,
}

impl Folders {
    fn state(&self) -> PathBuf {
        let default = || dirs::state_dir().unwrap_or("/var/lib".into()).join("attune");
        self.state.clone().unwrap_or_else(default)
    }

    fn cache(&self) -> Cache {
        Cache::new(self.cache.clone().unwrap_or_else(Cache::default_dir))
    }
}

#[derive(Args)]
struct Setup {
    /// The TOML file that describes the robot
    config: Option<PathBuf>,
    /// Which of the file's hosts this computer is
    #[arg(long, env = "ATTUNE_HOST", value_name = "NAME")]
    host: Option<String>,
    #[command(flatten)]
    overrides: Overrides,
}

impl Setup {
    fn load(&self) -> Result<Config> {
        Ok(Config::load(self.config.as_deref(), &self.overrides)?.on_host(self.host.clone()))
    }
}

pub fn main() -> Result<()> {
    let Cli { command, folders, quiet } = Cli::from_arg_matches(&help::command().get_matches())?;
    tracing_subscriber::fmt()
        .with_max_level(if quiet { tracing::Level::WARN } else { tracing::Level::INFO })
        .with_writer(io::stderr)
        .with_target(false)
        .without_time()
        // Reporting a failed write would panic when standard error is what failed.
        .log_internal_errors(false)
        .init();

    match command {
        Command::Demo(demo) => demo.run(&folders),
        Command::Run(run) => run.run(&folders),
        Command::Analyze(analyze) => analyze.run(&folders, !quiet && io::stderr().is_terminal()),
        Command::Motion(motion) => motion.run(&folders),
        Command::Echo(echo) => echo.run(&folders),
        Command::Status(status) => status.run(&folders),
        Command::Top(status) => status.watch(&folders),
        Command::Node(node) => node.run(&folders),
        Command::Plugin(plugin) => plugin.run(&folders),
        Command::Record(record) => record.run(&folders),
        Command::Replay(replay) => replay.run(),
        Command::Keys(keys) => keys.run(),
        Command::Topics(topics) => topics.run(&folders),
        Command::Call(call) => call.run(&folders),
        Command::Check(check) => check.run(&folders),
        Command::Doctor(doctor) => doctor.run(&folders),
        Command::Bench(bench) => bench.run(&folders),
        Command::People(people) => people.run(&folders),
        Command::Actions(actions) => actions.run(&folders),
        Command::Sessions(sessions) => sessions.run(&folders),
        Command::Eval(eval) => eval.run(&folders),
        Command::Models(models) => models.run(&folders.cache()),
        Command::Schema(schema) => schema.run(),
        Command::Completions(completions) => completions.run(),
    }
}
