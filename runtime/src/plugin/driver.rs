//! Calls one plugin, on the clock that it is given. The same calls give the same output.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use attune_protocol::{Value, wire};
use attune_sdk::host::Call;
use attune_sdk::{CommandInfo, Descriptor, Setup, abi};
use tempfile::TempDir;

use super::code::{Code, Snapshot};
use super::contract::Contract;
use super::intake::Intake;
use super::launch::{Site, Spec};
use super::line::{self, Request, Said};
use super::process::{Audience, Process};
use super::settings::overlay;
use super::vault::Saved;
use crate::bus::{Packet, Ports};
use crate::clock::MILLISECOND_NS;
use crate::config::{Seconds, suggest};

const DEFAULT_CALL_TIMEOUT: Duration = Duration::from_secs(5);
const DESTROY_TIMEOUT: Duration = Duration::from_secs(1);
const SHORTEST_TICK_NS: i64 = MILLISECOND_NS;
const LOCK: &str = "the privacy lock refuses";
const PIXELS_IN_STATE: &str = "a plugin whose saved state holds pictures, or parts of them";

/// The plugin turned one input down, and can go on. After any other error it cannot.
#[derive(Debug, thiserror::Error)]
#[error("{0:.1000}")]
pub struct Refusal(String);

pub struct Driver {
    pub(super) process: Process,
    pub(super) snapshot: Snapshot,
    contract: Contract,
    descriptor: Descriptor,
    intake: Intake,
    call_timeout: Duration,
    start_timeout: Duration,
    wanted: Vec<String>,
    /// Unknown until it is first given.
    now_ns: Option<i64>,
    wake_ns: Option<i64>,
    published: Vec<Packet>,
    is_sound: bool,
    privacy_lock: bool,
    pub(super) asked_for_checkpoint: bool,
    pub(super) trouble: Option<String>,
    offline_folder: Option<TempDir>,
}

impl Driver {
    /// Offline, with every output wanted. The plugin is killed when the calling thread ends.
    pub fn start(spec: &Spec) -> Result<Self> {
        let start = || {
            let folder = tempfile::tempdir()?;
            let audience =
                if spec.debugger.is_some() { Audience::Debugger } else { Audience::StandardError };
            let site = Site::prepare(folder.path(), audience)?;
            let snapshot = Snapshot::take(&Code::find(spec.plugin(), None)?, &site.scratch)?;
            let mut driver = Self::create(site.spawn(spec, &snapshot)?, snapshot, spec, &site)?;
            driver.offline_folder = Some(folder);
            anyhow::Ok(driver)
        };
        start().with_context(|| format!("cannot load {}", spec.plugin().display()))
    }

    /// Has a fresh process load the code, describe it and create an instance.
    pub(super) fn create(
        process: Process,
        snapshot: Snapshot,
        spec: &Spec,
        site: &Site,
    ) -> Result<Self> {
        let options = &spec.options;
        let mut driver = Self {
            process,
            snapshot,
            contract: Contract::default(),
            descriptor: Descriptor::default(),
            intake: Intake::default(),
            call_timeout: DEFAULT_CALL_TIMEOUT,
            start_timeout: options.start_timeout_s.0,
            wanted: Vec::new(),
            now_ns: None,
            wake_ns: None,
            published: Vec::new(),
            is_sound: false,
            privacy_lock: options.surroundings.privacy_lock,
            asked_for_checkpoint: false,
            trouble: None,
            offline_folder: None,
        };
        driver.process.memory_limit_mb =
            options.memory_mb.unwrap_or(driver.process.memory_limit_mb);
        driver.process.allow(driver.start_timeout);
        line::send(&mut driver.process, &driver.snapshot.load(), &[])?;

        let mut settings = driver.describe(&Value::Nil)?.settings.unwrap_or(Value::Map(Vec::new()));
        options.settings.iter().try_for_each(|given| overlay(&mut settings, given))?;
        let descriptor = driver.describe(&settings)?;
        driver.contract = Contract::new(&descriptor, &spec.name, &spec.source)?;
        if driver.privacy_lock {
            let is_bundled = driver.snapshot.copy().is_none();
            ensure!(
                is_bundled || !driver.contract.sees_pixels,
                "{LOCK} a plugin from outside that takes or makes anything but attune's own results"
            );
            ensure!(!descriptor.state_holds_pixels, "{LOCK} {PIXELS_IN_STATE}");
        }
        driver.intake = Intake::new(&driver.contract.inputs)?;
        driver.wanted = driver.contract.names_of(|_| true);
        let asked = descriptor.limits.call_timeout_s.map(Seconds::try_from).transpose();
        let asked = asked.map_err(|why| anyhow!("its `call_timeout_s`: {why}"))?;
        driver.call_timeout =
            options.call_timeout_s.or(asked).map_or(DEFAULT_CALL_TIMEOUT, |it| it.0);
        if let Some(memory_mb) = options.memory_mb.or(descriptor.limits.memory_mb) {
            driver.process.memory_limit_mb = memory_mb;
        }

        let (name, source, folder) = (spec.name.clone(), spec.source.clone(), site.files.clone());
        let (live, base) = (site.is_live(), options.surroundings.base.clone());
        let setup = Setup { name, source, live, folder, base, settings: Some(settings) };
        driver.call(Call::Create, &wire::encode_payload(&setup)?)?;
        (driver.descriptor, driver.wake_ns) = (descriptor, Some(i64::MIN));
        Ok(driver)
    }

    fn describe(&mut self, settings: &Value) -> Result<Descriptor> {
        let answer = self.call(Call::Describe, &wire::encode_payload(settings)?)?;
        let read =
            wire::check(&answer, wire::MAX_RESULT_BYTES).and_then(|()| wire::decode(&answer));
        read.context("its descriptor is wrong")
    }

    pub fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    pub fn ports(&self) -> Ports {
        self.contract.ports()
    }

    pub fn next_tick_ns(&self) -> Option<i64> {
        self.wake_ns
    }

    /// Runs the ticks that are due by `now_ns`, each at its own time, and gives all that has been
    /// published since it was last given.
    pub fn advance(&mut self, now_ns: i64) -> Result<Vec<Packet>> {
        self.tick_if_new(now_ns)?;
        while let Some(wake_ns) = self.wake_ns.filter(|wake_ns| *wake_ns <= now_ns) {
            self.tick(wake_ns)?;
        }
        self.set_clock(now_ns);
        Ok(self.take_published())
    }

    /// Advances, then delivers the message if the plugin takes it.
    pub fn feed(&mut self, packet: &Packet, now_ns: i64) -> Result<Vec<Packet>> {
        self.published = self.advance(now_ns)?;
        self.deliver(packet, now_ns)?;
        Ok(self.take_published())
    }

    /// Advances, then gives the command's result and what was published.
    pub fn command(
        &mut self,
        name: &str,
        args: &Value,
        now_ns: i64,
    ) -> Result<(Value, Vec<Packet>)> {
        self.published = self.advance(now_ns)?;
        Ok((self.obey(name, args, now_ns)?, self.take_published()))
    }

    pub fn save(&mut self) -> Result<Saved> {
        let (plugin, version) = (self.descriptor.name.clone(), self.descriptor.state_version);
        let state = self.call(Call::Save, &[])?;
        Ok(Saved { plugin, version, holds_pixels: self.descriptor.state_holds_pixels, state })
    }

    pub fn restore(&mut self, saved: &Saved) -> Result<()> {
        ensure!(!(self.privacy_lock && saved.holds_pixels), "{LOCK} {PIXELS_IN_STATE}");
        saved.check_readable_by(&self.descriptor)?;
        self.call(Call::Restore { version: saved.version }, &saved.state).map(drop)
    }

    /// The first tick comes before any message or command.
    pub(super) fn tick_if_new(&mut self, now_ns: i64) -> Result<()> {
        if self.now_ns.is_none() { self.tick(now_ns) } else { Ok(()) }
    }

    pub(super) fn tick_if_due(&mut self, now_ns: i64) -> Result<()> {
        let is_due = self.wake_ns.is_some_and(|wake_ns| wake_ns <= now_ns);
        if is_due { self.tick(now_ns) } else { Ok(()) }
    }

    fn tick(&mut self, now_ns: i64) -> Result<()> {
        let soonest_ns = self.set_clock(now_ns).saturating_add(SHORTEST_TICK_NS);
        self.wake_ns = None;
        self.call(Call::Tick, &[])?;
        self.wake_ns = self.wake_ns.map(|wake_ns| wake_ns.max(soonest_ns));
        Ok(())
    }

    pub(super) fn deliver(&mut self, packet: &Packet, now_ns: i64) -> Result<()> {
        let now_ns = self.set_clock(now_ns);
        let prepared = self.intake.prepare(packet, now_ns);
        match prepared.map_err(|error| Refusal(format!("{error:#}")))? {
            Some(packet) => self.deliver_as_it_is(packet.topic(), packet.payload()),
            None => Ok(()),
        }
    }

    pub(super) fn deliver_as_it_is(&mut self, topic: &str, payload: &[u8]) -> Result<()> {
        self.call(Call::Message { topic: topic.into() }, payload).map(drop)
    }

    pub(super) fn declared(&self, command: &str) -> Result<&CommandInfo, Refusal> {
        let commands = &self.descriptor.commands;
        commands.iter().find(|known| known.name == command).ok_or_else(|| {
            let names: Vec<_> = commands.iter().map(|known| known.name.as_str()).collect();
            let hint = if names.is_empty() { String::new() } else { suggest(command, &names) };
            Refusal(format!("`{}` has no command `{command}`{hint}", self.descriptor.name))
        })
    }

    pub(super) fn obey(&mut self, name: &str, args: &Value, now_ns: i64) -> Result<Value> {
        self.declared(name)?;
        self.set_clock(now_ns);
        let result =
            self.call(Call::Command { name: name.into() }, &wire::encode_payload(args)?)?;
        if result.is_empty() {
            return Ok(Value::Nil);
        }
        // Checked as it will be sent: as the one value of a map.
        wire::check(&[b"\x81\xa2ok", &result[..]].concat(), wire::MAX_MESSAGE_BYTES)
            .map_err(|error| Refusal(format!("it gave a bad result: {error}")))?;
        Ok(wire::decode(&result)?)
    }

    /// The outputs, by their full names, that the plugin is told have a subscriber.
    pub fn want(&mut self, wanted: &BTreeSet<String>) {
        self.wanted = self.contract.names_of(|topic| wanted.contains(topic));
    }

    pub(super) fn take_published(&mut self) -> Vec<Packet> {
        std::mem::take(&mut self.published)
    }

    fn set_clock(&mut self, now_ns: i64) -> i64 {
        *self.now_ns.insert(self.now_ns.map_or(now_ns, |last_ns| last_ns.max(now_ns)))
    }

    fn call(&mut self, call: Call, body: &[u8]) -> Result<Vec<u8>> {
        let (name, now_ns) = (call.name(), self.now_ns.unwrap_or_default());
        let may_refuse = matches!(call, Call::Message { .. } | Call::Command { .. });
        self.process.allow(match call {
            Call::Message { .. } | Call::Command { .. } | Call::Tick => self.call_timeout,
            Call::Destroy => DESTROY_TIMEOUT,
            _ => self.start_timeout,
        });
        self.is_sound = false;
        let mut converse = || {
            line::send(
                &mut self.process,
                &Request { call: call.clone(), now_ns, wanted: self.wanted.clone() },
                body,
            )?;
            loop {
                match line::receive(&mut self.process)? {
                    (Said::Publish(topic), payload) => {
                        self.published.push(self.contract.admit(&topic, &payload, now_ns)?);
                    }
                    (Said::Done(done), answer) => return anyhow::Ok((done, answer)),
                }
            }
        };
        let (done, answer) = converse().map_err(|error| anyhow!("in `{name}`, it {error:#}"))?;
        self.wake_ns = done.wake_ns.or(self.wake_ns);
        self.asked_for_checkpoint |= done.checkpoint;
        if let Some(trouble) = done.trouble {
            self.trouble = (!trouble.is_empty()).then(|| format!("{trouble:.1000}"));
        }
        self.is_sound = matches!(done.status, abi::OK | abi::ERROR);
        let text = || String::from_utf8_lossy(&answer).into_owned();
        match done.status {
            abi::OK => Ok(answer),
            abi::ERROR if may_refuse => Err(Refusal(text()).into()),
            abi::ERROR if matches!(call, Call::Describe) => bail!("{:.1000}", text()),
            _ => bail!("in `{name}`: {:.1000}", text()),
        }
    }

    /// Whether its last call ended in good order, be it with an error.
    pub(super) fn is_sound(&self) -> bool {
        self.is_sound
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        let was_created = !self.descriptor.name.is_empty();
        if self.is_sound && was_created {
            self.call(Call::Destroy, &[]).ok();
        }
    }
}
