//! A live plugin, as a node like any other. It checkpoints the plugin and swaps in new versions.
//! When the plugin fails, so does the node, and the supervisor starts both again.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use attune_protocol::{Command, NodeState, Value};
use attune_sdk::Descriptor;
use serde::{Deserialize, Serialize};

use super::code::Fallback;
use super::driver::{Driver, Refusal};
use super::launch::{Site, Spec};
use super::loader::{Loader, Version};
use super::log::Log;
use super::process::Audience;
use super::registry::Folders;
use super::vault::Vault;
use crate::bus::{Packet, Ports};
use crate::clock::{Clock, MILLISECOND_NS, SECOND_NS, nanoseconds};
use crate::node::{BadInput, Condition, Node, Turn, Workshop, arguments, result};

pub const KIND: &str = "plugin";

/// How often the file, the process and its memory are looked at.
const ROUND_NS: i64 = 100 * MILLISECOND_NS;
const ROUND_WHILE_LOADING: Duration = Duration::from_millis(5);
/// How long the cameras wait at start-up, so that a plugin hears of the first people too.
const HEAD_START_NS: i64 = 2 * SECOND_NS;
/// A replacement that fails sooner than this gives way to the version before it.
const PROBATION_NS: i64 = 3 * SECOND_NS;
/// A spare process is not started while the robot is, nor for a plugin that keeps crashing.
const FIRST_SPARE_NS: i64 = 5 * SECOND_NS;
const FIRST_RETRY_NS: i64 = 5 * SECOND_NS;
const LONGEST_RETRY_NS: i64 = 300 * SECOND_NS;

/// The reply to `plugin.info`.
#[derive(Serialize, Deserialize)]
pub struct Info {
    pub file: Option<PathBuf>,
    /// Of the version that is running.
    pub descriptor: Option<Descriptor>,
    pub pid: Option<u32>,
    pub loading: bool,
    /// How many versions have been swapped in since the node started.
    pub reloads: u32,
    /// Why the newest version is not the one that runs.
    pub load_error: Option<String>,
}

pub struct PluginNode {
    name: String,
    clock: Clock,
    log: Log,
    vault: Vault,
    running: Option<Driver>,
    loader: Loader,
    new_ports: Option<Ports>,
    reloads: u32,
    probation_ends_ns: Option<i64>,
    load_error: Option<String>,
    /// The last thing that went wrong without stopping it.
    complaint: Option<String>,
    /// Found where an error cannot end the node, and held for the next tick.
    failure: Option<anyhow::Error>,
    checkpoint_interval_ns: i64,
    checkpoint_due_ns: Option<i64>,
    spare_due_ns: Option<i64>,
    round_due_ns: i64,
    retry_due_ns: i64,
    retry_delay_ns: i64,
}

impl PluginNode {
    pub fn new(spec: &Spec, workshop: &Workshop) -> Result<Self> {
        let live = workshop.live.as_ref().context("a plugin's node runs only live")?;
        let folders = Folders::new(live.store.state_folder());
        let (log, work) = (folders.log(&spec.name), folders.work(&spec.name));
        let site = Site::prepare(&work, Audience::Log(log.clone()))?;
        let mut node = Self {
            name: spec.name.clone(),
            clock: live.clock,
            log,
            vault: Vault::new(live.store.clone(), &spec.name),
            running: None,
            loader: Loader::new(spec.clone(), site, folders.plugins(), Fallback(work)),
            new_ports: None,
            reloads: 0,
            probation_ends_ns: None,
            load_error: None,
            complaint: None,
            failure: None,
            checkpoint_interval_ns: nanoseconds(spec.options.checkpoint_interval_s.0),
            checkpoint_due_ns: None,
            spare_due_ns: None,
            round_due_ns: i64::MIN,
            retry_due_ns: i64::MIN,
            retry_delay_ns: FIRST_RETRY_NS,
        };
        node.vault.accept_offer()?;
        node.loader.begin(Version::Newest);
        let deadline_ns = node.clock.now_ns() + HEAD_START_NS;
        while node.loader.is_busy() && node.clock.now_ns() < deadline_ns {
            std::thread::sleep(ROUND_WHILE_LOADING);
            node.finish_loading(false);
        }
        Ok(node)
    }

    fn finish_loading(&mut self, wait: bool) {
        let Some((version, loaded)) = self.loader.finish(wait) else { return };
        let Err(error) = loaded.and_then(|driver| self.swap_in(driver, version)) else { return };
        self.retry_due_ns = self.clock.now_ns() + self.retry_delay_ns;
        if version == Version::Newest {
            let file = self.loader.newest().map(|code| format!(" {}", code.path().display()));
            self.turn_down(format!("cannot load{}: {error:#}", file.unwrap_or_default()));
        }
    }

    /// Gives up on the newest version, until its file changes.
    fn turn_down(&mut self, reason: String) {
        if self.load_error.replace(reason.clone()).as_ref() != Some(&reason) {
            tracing::warn!("`{}`: {reason}", self.name);
        }
        self.complain(reason);
        if self.running.is_none() && self.loader.fallback.code().is_some() {
            self.loader.begin(Version::Fallback);
        }
    }

    /// The state goes by way of the disk, so there is no moment at which it could be lost.
    fn swap_in(&mut self, mut new: Driver, version: Version) -> Result<()> {
        if self.running.is_some()
            && let Err(error) = self.checkpoint()
        {
            // A version that cannot even save is no reason to turn its successor down.
            self.failure.take().ok_or(error)?;
            self.running = None;
        }
        if let Some(saved) = self.vault.load()? {
            new.restore(&saved).with_context(|| {
                let name = &self.name;
                format!("its saved state is kept (`attune plugin reset {name}` sets it aside)")
            })?;
        }

        let is_untried = self.loader.fallback.differs_from(&new.snapshot);
        self.probation_ends_ns = is_untried.then(|| self.clock.now_ns() + PROBATION_NS);
        if !is_untried {
            self.loader.fallback.replace(&new.snapshot)?;
        }
        if version == Version::Newest {
            (self.load_error, self.complaint) = (None, None);
        }
        self.reloads += u32::from(self.running.is_some());
        let delay_ns = if self.running.is_some() { 0 } else { FIRST_SPARE_NS };
        self.spare_due_ns = Some(self.clock.now_ns() + delay_ns);
        let Descriptor { name, version, .. } = new.descriptor();
        self.log.note(&format!("running {name} {version}"));
        self.new_ports = Some(new.ports());
        self.running = Some(new);
        Ok(())
    }

    /// Sorts out what a call of the plugin led to. The error is for whoever caused the call.
    fn with_plugin<T>(&mut self, call: impl FnOnce(&mut Driver) -> Result<T>) -> Result<T> {
        let Some(driver) = self.running.as_mut().filter(|_| self.failure.is_none()) else {
            let reason = self.load_error.as_deref().unwrap_or("it is starting");
            return Err(anyhow!("`{}` is not running: {reason}", self.name));
        };
        call(driver).inspect_err(|error| {
            if !error.is::<Refusal>() {
                self.failure = Some(anyhow!("{error:#}"));
            }
        })
    }

    /// A call that may publish and learn.
    fn take_turn<T>(
        &mut self,
        turn: &mut Turn,
        call: impl FnOnce(&mut Driver) -> Result<T>,
    ) -> Result<T> {
        let outcome = self.with_plugin(|driver| {
            driver.want(turn.wanted());
            driver.tick_if_new(turn.now_ns)?;
            call(driver)
        });
        if let Some(driver) = self.running.as_mut().filter(|driver| driver.is_sound()) {
            turn.published.extend(driver.take_published());
            let is_urgent = std::mem::take(&mut driver.asked_for_checkpoint);
            let due_ns = turn.now_ns + if is_urgent { 0 } else { self.checkpoint_interval_ns };
            self.checkpoint_due_ns = Some(due_ns.min(self.checkpoint_due_ns.unwrap_or(i64::MAX)));
        }
        outcome
    }

    fn checkpoint(&mut self) -> Result<()> {
        self.checkpoint_due_ns = None;
        let saved = self.with_plugin(Driver::save)?;
        // The version before may not be able to read what is saved now.
        self.end_probation()?;
        self.vault.save(&saved)
    }

    fn end_probation(&mut self) -> Result<()> {
        let proven = self.probation_ends_ns.take().and(self.running.as_ref());
        proven.map_or(Ok(()), |driver| self.loader.fallback.replace(&driver.snapshot))
    }

    fn make_round(&mut self, now_ns: i64) -> Result<()> {
        if self.running.is_none() && !self.loader.is_busy() && self.retry_due_ns <= now_ns {
            self.retry_delay_ns = (self.retry_delay_ns * 2).min(LONGEST_RETRY_NS);
            self.loader.begin(Version::Newest);
        } else if self.loader.has_changed() {
            self.loader.begin(Version::Newest);
        }
        self.finish_loading(false);
        if self.running.is_some() {
            self.with_plugin(|driver| {
                driver.process.look_in().map_err(|what| anyhow!("it {what}"))
            })?;
        }
        if let Some(driver) = &self.running
            && self.spare_due_ns.take_if(|due_ns| *due_ns <= now_ns).is_some()
        {
            self.loader.keep_spare(&driver.snapshot);
        }
        if self.probation_ends_ns.is_some_and(|ends_ns| ends_ns <= now_ns) {
            self.end_probation()?;
        }
        Ok(())
    }

    fn do_what_is_due(&mut self, turn: &mut Turn) -> Result<()> {
        let now_ns = turn.now_ns;
        let is_due = |due_ns: Option<i64>| due_ns.is_some_and(|due_ns| due_ns <= now_ns);
        if is_due(self.running.as_ref().and_then(Driver::next_tick_ns)) {
            self.take_turn(turn, |driver| driver.tick_if_due(now_ns))?;
        }
        if self.running.is_some() && is_due(self.checkpoint_due_ns) {
            self.checkpoint()?;
        }
        if self.round_due_ns <= now_ns {
            let outcome = self.make_round(now_ns);
            let is_loading = self.loader.is_busy();
            let delay_ns = if is_loading { nanoseconds(ROUND_WHILE_LOADING) } else { ROUND_NS };
            self.round_due_ns = self.clock.now_ns() + delay_ns;
            outcome?;
        }
        Ok(())
    }

    fn complain(&mut self, text: String) {
        if self.complaint.as_ref() != Some(&text) {
            self.log.note(&text);
            self.complaint = Some(text);
        }
    }

    /// Until a version runs, or none is being tried.
    fn await_start(&mut self) {
        while self.running.is_none() && self.loader.is_busy() {
            self.finish_loading(true);
        }
    }

    fn info(&self) -> Info {
        Info {
            file: self.loader.newest().ok().map(|code| code.path().into()),
            descriptor: self.running.as_ref().map(|driver| driver.descriptor().clone()),
            pid: self.running.as_ref().map(|driver| driver.process.id()),
            loading: self.loader.is_busy(),
            reloads: self.reloads,
            load_error: self.load_error.clone(),
        }
    }
}

impl Node for PluginNode {
    fn receive(&mut self, packet: Packet, turn: &mut Turn) -> Result<()> {
        let now_ns = turn.now_ns;
        self.take_turn(turn, |driver| driver.deliver(&packet, now_ns)).map_err(|error| {
            if error.is::<Refusal>() {
                self.complain(format!("refused a message on `{}`: {error}", packet.topic()));
            }
            BadInput.into()
        })
    }

    fn next_tick_ns(&self) -> Option<i64> {
        let plugin_ns = self.running.as_ref().and_then(Driver::next_tick_ns);
        let checkpoint_ns = self.checkpoint_due_ns.filter(|_| self.running.is_some());
        let failure_ns = self.failure.as_ref().map(|_| i64::MIN);
        [plugin_ns, checkpoint_ns, failure_ns, Some(self.round_due_ns)].into_iter().flatten().min()
    }

    fn tick(&mut self, turn: &mut Turn) -> Result<()> {
        if self.failure.is_none()
            && let Err(error) = self.do_what_is_due(turn)
            && self.failure.is_none()
        {
            // The disk's fault, and no reason to lose what the plugin holds in memory.
            self.complain(format!("{error:#}"));
        }
        let Some(failure) = self.failure.take() else { return Ok(()) };
        self.running = None;
        if self.probation_ends_ns.take().is_none() {
            self.log.note(&format!("failed: {failure}"));
            return Err(failure);
        }
        self.turn_down(format!("the new version failed: {failure}"));
        Ok(())
    }

    fn command(&mut self, command: &Command, turn: &mut Turn) -> Result<Value> {
        #[derive(Deserialize)]
        struct Logs {
            lines: usize,
        }

        let (name, now_ns) = (command.command.as_str(), turn.now_ns);
        match name {
            "plugin.info" => return result(&self.info()),
            "plugin.logs" => {
                return result(&self.log.last_lines(arguments::<Logs>(command)?.lines));
            }
            "plugin.reload" => {
                self.loader.begin(Version::Newest);
                self.round_due_ns = i64::MIN;
                return Ok(Value::Nil);
            }
            _ => self.await_start(),
        }
        if name == "plugin.checkpoint" {
            return self.checkpoint().map(|()| Value::Nil);
        }
        let (teaches, result) = self.take_turn(turn, |driver| {
            Ok((driver.declared(name)?.teaches, driver.obey(name, &command.args, now_ns)?))
        })?;
        if teaches || self.checkpoint_due_ns.is_some_and(|due_ns| due_ns <= now_ns) {
            self.checkpoint().context("it was not saved")?;
        }
        Ok(result)
    }

    fn take_ports(&mut self) -> Option<Ports> {
        self.new_ports.take()
    }

    fn condition(&self) -> Condition {
        let (state, trouble) = match &self.running {
            Some(Driver { trouble: None, .. }) => (NodeState::Running, None),
            Some(Driver { trouble, .. }) => (NodeState::Waiting, trouble.clone()),
            None if self.loader.is_busy() => (NodeState::Starting, None),
            None => (NodeState::Waiting, None),
        };
        Condition { state, trouble: trouble.or(self.complaint.clone()), device: None }
    }
}

impl Drop for PluginNode {
    fn drop(&mut self) {
        if self.running.is_some()
            && let Err(error) = self.checkpoint()
        {
            tracing::error!("`{}` could not save its state: {error:#}", self.name);
        }
    }
}
