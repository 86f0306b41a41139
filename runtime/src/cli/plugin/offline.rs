//! Running a plugin outside any host.

use std::path::{Path, PathBuf};
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use anyhow::{Context, Result};
use attune_protocol::topic::Class;
use clap::Args;

use crate::bus::Packet;
use crate::cli::Folders;
use crate::cli::connection::Remote;
use crate::cli::echo::print_message;
use crate::cli::record::Tap;
use crate::clock::Clock;
use crate::plugin::{
    DEFAULT_SOURCE, Driver, Refusal, Spec, Vault, bare_name, in_project, node_name,
};

#[derive(Args)]
#[command(next_help_heading = "Plugin options")]
pub struct Trial {
    /// One of the plugin's settings, such as rate=0.1
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The interpreter for a Python plugin
    #[arg(long, value_name = "PATH")]
    python: Option<PathBuf>,
    /// Give it the terminal and no deadlines, for Python's breakpoint()
    #[arg(long)]
    debug: bool,
    /// The same, under a debugger such as "gdb --args"
    #[arg(long, value_name = "COMMAND")]
    under: Option<String>,
}

impl Trial {
    pub fn spec(&self, plugin: &Path, source: &str) -> Result<Spec> {
        let mut lines = String::new();
        for setting in &self.set {
            let (key, value) =
                setting.split_once('=').with_context(|| format!("--set {setting} has no `=`"))?;
            let value: toml::Value = value.trim().parse().unwrap_or_else(|_| value.into());
            lines += &format!("{key} = {value}\n");
        }
        let settings = (!lines.is_empty()).then(|| toml::from_str(&lines)).transpose()?;
        let plugin = &in_project(plugin)?;
        let name = node_name(plugin).or(bare_name(plugin)).unwrap_or("plugin");
        let mut spec = Spec::offline(plugin, name, source, settings)?;
        spec.options.python = self.python.clone();
        let words = self.under.as_deref().or(self.debug.then_some(""));
        spec.debugger = words.map(|words| words.split_whitespace().map(String::from).collect());
        Ok(spec)
    }

    /// With what it had learned, if that is given.
    pub fn start(&self, plugin: &Path, source: &str, state: Option<&Path>) -> Result<Driver> {
        let saved = state.map(Vault::read).transpose()?;
        let mut driver = Driver::start(&self.spec(plugin, source)?)?;
        saved.iter().try_for_each(|saved| driver.restore(saved))?;
        Ok(driver)
    }

    /// As on a robot, a plugin goes on after a message that it refuses.
    pub fn feed(driver: &mut Driver, packet: &Packet, now_ns: i64) -> Result<Vec<Packet>> {
        driver.feed(packet, now_ns).or_else(|error| {
            tracing::warn!(
                "refused a message on `{}`: {}",
                packet.topic(),
                error.downcast::<Refusal>()?
            );
            driver.advance(now_ns)
        })
    }
}

#[derive(Args)]
pub struct Run {
    /// A .so or .py file, or the name of a bundled plugin
    path: PathBuf,
    /// The camera that it is for
    #[arg(long, value_name = "NAME", default_value = DEFAULT_SOURCE)]
    source: String,
    /// Start from this exported state
    #[arg(long, value_name = "FILE")]
    load: Option<PathBuf>,
    /// Stop after this many messages of output
    #[arg(long, short = 'n')]
    count: Option<usize>,
    #[command(flatten)]
    remote: Remote,
    #[command(flatten)]
    trial: Trial,
}

impl Run {
    pub fn run(self, folders: &Folders) -> Result<()> {
        let connection = self.remote.connect(folders)?;
        let mut driver = self.trial.start(&self.path, &self.source, self.load.as_deref())?;
        let classes = [Class::Results, Class::Sensitive];
        let tap = Tap::newest(&connection, &driver.ports().inputs, &classes)?;
        let (clock, mut left) = (Clock::start(), self.count.unwrap_or(usize::MAX));
        while left > 0 {
            let patience =
                driver.next_tick_ns().map_or(Duration::MAX, |due_ns| clock.until(due_ns));
            let said = match tap.entries.recv_timeout(patience) {
                Ok(entry) => Trial::feed(&mut driver, &entry?.packet, clock.now_ns())?,
                Err(RecvTimeoutError::Timeout) => driver.advance(clock.now_ns())?,
                Err(closed) => return Err(closed.into()),
            };
            for packet in said.iter().take(left) {
                print_message(packet.topic(), packet.decode()?)?;
                left -= 1;
            }
        }
        Ok(())
    }
}
