//! `attune replay`.

use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};
use attune_protocol::topic::{self, Class, LEFT};
use clap::Args;
use serde::Deserialize;

use super::echo::print_message;
use super::plugin::Trial;
use crate::bus::{Outlet, Packet, Ports, Published, Router, socket};
use crate::clock::{Clock, MILLISECOND_NS};
use crate::config::LocalEndpoint;
use crate::node::random_tag;
use crate::plugin::{DEFAULT_SOURCE, Driver, Vault};
use crate::recording::{Entry, Recording};

/// Its members' names on the bus, which numbers their events as a host would.
const RECORDING: &str = "recording";
const PLUGIN: &str = "plugin";
/// For the first subscriber's other subscriptions to arrive.
const SETTLE: Duration = Duration::from_millis(200);

#[derive(Args)]
pub struct Replay {
    /// A file from `attune record`
    file: PathBuf,
    /// Feed it to this .so or .py file or bundled plugin, and print that one's output
    #[arg(long, value_name = "PATH")]
    plugin: Option<PathBuf>,
    /// Serve it as a live robot, from when the first subscriber comes
    #[arg(long, value_name = "ENDPOINT", num_args = 0..=1, default_missing_value = "tcp://127.0.0.1:7400")]
    publish: Option<String>,
    /// Times real time [default: 1 with --publish, and else as fast as it goes]
    #[arg(long, value_name = "FACTOR")]
    speed: Option<f64>,
    /// Play it again and again
    #[arg(long = "loop", requires = "publish")]
    looped: bool,
    /// The camera that the plugin is for [default: the first in the recording]
    #[arg(long, value_name = "NAME", requires = "plugin")]
    source: Option<String>,
    /// Start the plugin from this exported state
    #[arg(long, value_name = "FILE", requires = "plugin")]
    load: Option<PathBuf>,
    /// Write what the plugin has learned to this new file, for `attune plugin import`
    #[arg(long, value_name = "FILE", requires = "plugin", conflicts_with = "looped")]
    save: Option<PathBuf>,
    #[command(flatten)]
    trial: Trial,
}

impl Replay {
    pub fn run(self) -> Result<()> {
        ensure!(self.speed.is_none_or(|speed| speed >= 1e-3), "--speed must be at least 0.001");
        if let Some(file) = &self.save {
            ensure!(!file.exists(), "{} is already there", file.display());
        }
        let Some(first) = Recording::open(&self.file)?.next().transpose()? else {
            anyhow::bail!("{} holds no messages", self.file.display());
        };
        let mut driver = self.start_plugin()?;
        let mut outlet = self.publish.clone().map(await_subscriber).transpose()?;
        loop {
            let run = if outlet.is_some() { random_tag() } else { "replay".into() };
            let speed = self.speed.or(outlet.is_some().then_some(1.0));
            let (router, clock) = (Router::new(&run), Clock::start());
            let pace = Pace { speed, clock, began_ns: clock.now_ns(), first_ns: first.time_ns };
            self.play(Stage { router, outlet: outlet.as_mut(), pace }, driver.as_mut())?;
            if !self.looped {
                break;
            }
            driver = self.start_plugin()?;
        }
        // Closing the socket then waits for the last messages to leave.
        drop(outlet);
        self.save
            .iter()
            .zip(&mut driver)
            .try_for_each(|(file, driver)| Vault::write(file, &driver.save()?))
    }

    fn start_plugin(&self) -> Result<Option<Driver>> {
        #[derive(Deserialize)]
        struct Sourced {
            source: String,
        }

        let Some(plugin) = &self.plugin else { return Ok(None) };
        let mut entries = Recording::open(&self.file)?.map_while(Result::ok);
        let recorded =
            || entries.find_map(|entry| Some(entry.packet.decode::<Sourced>().ok()?.source));
        let source = self.source.clone().or_else(recorded).unwrap_or(DEFAULT_SOURCE.into());
        self.trial.start(plugin, &source, self.load.as_deref()).map(Some)
    }

    fn play(&self, mut stage: Stage, mut driver: Option<&mut Driver>) -> Result<()> {
        let shows_recording = stage.outlet.is_some() || driver.is_none();
        let plugin = driver.as_ref().map(|driver| driver.ports()).unwrap_or_default();
        stage.router.declare(PLUGIN, Ports { outputs: plugin.outputs.clone(), ..Ports::default() });
        // A recording may end before anybody has left.
        let mut recorded = Ports { outputs: vec![topic::events(LEFT)], ..Ports::default() };
        stage.router.declare(RECORDING, recorded.clone());
        let mut last_ns = stage.pace.first_ns;
        for entry in Recording::open(&self.file)? {
            let Entry { time_ns, topic, packet } = entry?;
            last_ns = last_ns.max(time_ns);
            // What an earlier run of the plugin said gives way to what it says now.
            if plugin.outputs.contains(&topic) {
                continue;
            }
            if !recorded.outputs.contains(&topic) {
                recorded.outputs.push(topic.clone());
                stage.router.declare(RECORDING, recorded.clone());
            }
            if let Some(driver) = driver.as_deref_mut() {
                while let Some(due_ns) = driver.next_tick_ns().filter(|due_ns| *due_ns < last_ns) {
                    let due_ns = due_ns.max(stage.pace.first_ns);
                    stage.show(PLUGIN, driver.advance(due_ns)?, due_ns)?;
                }
            }
            match &stage.outlet {
                Some(_) => stage.show(RECORDING, vec![packet.clone()], last_ns)?,
                None if shows_recording => {
                    stage.emit(Published { topic, packet: packet.clone() }, last_ns)?
                }
                None => {}
            }
            if let Some(driver) = driver.as_deref_mut() {
                stage.show(PLUGIN, Trial::feed(driver, &packet, last_ns)?, last_ns)?;
            }
        }
        let unheard = plugin.inputs.iter().filter(|input| {
            !recorded.outputs.iter().any(|topic| topic::matches(input, &topic.name))
        });
        unheard
            .for_each(|input| tracing::warn!("the plugin takes `{input}`, which was not recorded"));
        let farewells = stage.router.close_visits(RECORDING, last_ns)?;
        farewells.into_iter().try_for_each(|left| stage.emit(left, last_ns))
    }
}

fn await_subscriber(endpoint: String) -> Result<Outlet> {
    let LocalEndpoint(endpoint) = endpoint.try_into().map_err(anyhow::Error::msg)?;
    let mut outlet = Outlet::new(&zmq::Context::new(), Class::Results)?;
    socket::bind(&outlet.socket, &endpoint)?;
    tracing::info!("waiting for a subscriber at {endpoint}");
    while outlet.listen()?.is_none() {
        outlet.socket.poll(zmq::POLLIN, -1)?;
    }
    sleep(SETTLE);
    Ok(outlet)
}

/// From the recording's clock to ours.
struct Pace {
    speed: Option<f64>,
    clock: Clock,
    began_ns: i64,
    first_ns: i64,
}

impl Pace {
    /// Waits for that moment of the recording, and gives its time on our clock.
    fn reach(&self, recorded_ns: i64) -> i64 {
        let Some(speed) = self.speed else { return recorded_ns };
        let due_ns =
            self.began_ns.saturating_add(((recorded_ns - self.first_ns) as f64 / speed) as i64);
        sleep(self.clock.until(due_ns));
        due_ns.max(self.clock.now_ns() - MILLISECOND_NS)
    }
}

/// Where messages are shown: on a socket, or else as JSON lines.
struct Stage<'a> {
    router: Router,
    outlet: Option<&'a mut Outlet>,
    pace: Pace,
}

impl Stage<'_> {
    fn show(&mut self, member: &str, packets: Vec<Packet>, time_ns: i64) -> Result<()> {
        for packet in packets {
            let published = self.router.publish(member, packet)?;
            published.into_iter().try_for_each(|published| self.emit(published, time_ns))?;
        }
        Ok(())
    }

    fn emit(&mut self, Published { topic, packet }: Published, time_ns: i64) -> Result<()> {
        let now_ns = self.pace.reach(time_ns);
        let Some(outlet) = &mut self.outlet else {
            return print_message(packet.topic(), packet.decode()?);
        };
        while outlet.listen()?.is_some() {}
        if !outlet.carries(&topic) {
            return Ok(());
        }
        // Each message is as old as it was on the robot.
        outlet.send(packet.edited(|fields| {
            fields.shift_capture_time(now_ns - time_ns);
            fields.set("published_ns", now_ns);
        })?)
    }
}
