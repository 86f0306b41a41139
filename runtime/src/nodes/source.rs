//! Publishes a camera, a stream or files as frames, in real time.

use anyhow::{Context, Result, bail};
use attune_models::{Picture, image_of};
use attune_protocol::topic::{self, Topic};
use attune_protocol::{Command, Imu, NodeState, People, Value};
use serde::{Deserialize, Serialize};

use crate::bus::Packet;
use crate::clock::{MILLISECOND_NS, SECOND_NS};
use crate::media::{Framer, Idler, Player, SourceSettings, Upright};
use crate::node::{Condition, Live, Node, Turn, Workshop};

const RECONNECT_NS: i64 = SECOND_NS / 2;
/// A recording that has fallen this far behind goes on from now instead of catching up.
const MAX_LAG_NS: i64 = 500 * MILLISECOND_NS;
const STATE_VERSION: u32 = 1;

/// Whoever pauses a camera must be able to rely on it, restart or not.
#[derive(Default, Serialize, Deserialize)]
struct Stored {
    paused: bool,
}

pub struct Source {
    name: String,
    settings: SourceSettings,
    live: Live,
    framer: Framer,
    upright: Option<Upright>,
    idler: Option<Idler>,
    output: Topic,
    phase: Phase,
}

enum Phase {
    Playing { player: Box<Player>, next: Next },
    Reconnecting { at_ns: i64, cause: String },
    Paused,
    Finished,
}

/// Decoding and publishing take a tick each, so that a frame never waits for the next to decode.
#[derive(Clone, Copy)]
enum Next {
    Advance { last_due_ns: i64 },
    Publish { due_ns: i64 },
}

impl Source {
    pub fn new(name: &str, settings: SourceSettings, workshop: &Workshop) -> Result<Self> {
        let live = workshop.live.clone().context("a source can only run live")?;
        let stored: Stored = live.store.load(name, STATE_VERSION)?.unwrap_or_default();
        let (framer, output) = (Framer::new(name, settings.view()), topic::frames(name));
        let (upright, idler) =
            (settings.upright(&workshop.engine)?, settings.idle.then(Idler::default));
        let mut source = Self {
            name: name.into(),
            settings,
            live,
            framer,
            upright,
            idler,
            output,
            phase: Phase::Paused,
        };
        if stored.paused {
            tracing::warn!("`{name}` is paused until `attune call {name} resume`");
        } else if let Err(error) = source.open() {
            if !source.settings.wait && workshop.is_first_start {
                return Err(error);
            }
            source.lose(error);
        }
        Ok(source)
    }

    fn open(&mut self) -> Result<()> {
        let player = Box::new(Player::open(&self.settings)?);
        self.phase = Phase::Playing { player, next: Next::Advance { last_due_ns: 0 } };
        Ok(())
    }

    /// Cameras get unplugged and streams drop, so this is no failure and has no limit.
    fn lose(&mut self, error: anyhow::Error) {
        let cause = format!("{error:#}");
        if !matches!(&self.phase, Phase::Reconnecting { cause: known, .. } if *known == cause) {
            tracing::warn!("`{}` is waiting: {cause}", self.name);
        }
        self.phase = Phase::Reconnecting { at_ns: self.live.clock.now_ns() + RECONNECT_NS, cause };
    }

    fn play(&mut self, turn: &mut Turn) -> Result<()> {
        let Phase::Playing { player, next } = &mut self.phase else { return self.open() };
        let due_ns = match *next {
            Next::Publish { due_ns } => due_ns,
            Next::Advance { last_due_ns } => {
                let Some(interval_ns) = player.advance()? else {
                    self.phase = Phase::Finished;
                    return Ok(());
                };
                let (due_ns, now_ns) = (last_due_ns + interval_ns, self.live.clock.now_ns());
                if due_ns > now_ns {
                    *next = Next::Publish { due_ns };
                    return Ok(());
                }
                if now_ns - due_ns > MAX_LAG_NS { now_ns } else { due_ns }
            }
        };
        *next = Next::Advance { last_due_ns: due_ns };
        if turn.wants(&self.output) {
            turn.published.extend(self.frame()?);
        }
        self.framer.next_index += 1;
        Ok(())
    }

    /// `None` for a frame that is idled away.
    fn frame(&mut self) -> Result<Option<Packet>> {
        let now_ns = self.live.clock.now_ns();
        let is_wanted = self.idler.as_ref().is_none_or(|idler| idler.wants_picture(now_ns));
        let (Phase::Playing { player, .. }, true) = (&mut self.phase, is_wanted) else {
            return Ok(None);
        };
        let footage = player.footage(now_ns);
        let image = image_of(player.picture()?)?;
        let picture = Picture::new(&image)?;
        if let Some(idler) = &mut self.idler
            && !idler.lets_through(&picture, now_ns)?
        {
            return Ok(None);
        }
        if let Some(upright) = &mut self.upright
            && self.idler.as_ref().is_none_or(|idler| idler.is_awake(now_ns))
        {
            self.framer.view.rotate = upright.rotation_for(&picture, now_ns)?;
        }
        self.framer.frame(&image, footage, now_ns).map(Some)
    }
}

impl Node for Source {
    fn receive(&mut self, packet: Packet, turn: &mut Turn) -> Result<()> {
        if Some(packet.topic()) == self.settings.imu.as_deref() {
            let Imu { acceleration_m_s2: felt, .. } = packet.decode()?;
            self.upright.iter_mut().for_each(|upright| upright.feel(felt, turn.now_ns));
            self.idler.iter_mut().for_each(|idler| idler.feel(felt, turn.now_ns));
        } else if !packet.decode::<People>()?.people.is_empty() {
            self.idler.iter_mut().for_each(|idler| idler.wake(turn.now_ns));
        }
        Ok(())
    }

    fn next_tick_ns(&self) -> Option<i64> {
        match self.phase {
            Phase::Playing { next: Next::Advance { .. }, .. } => Some(i64::MIN),
            Phase::Playing { next: Next::Publish { due_ns }, .. } => Some(due_ns),
            Phase::Reconnecting { at_ns, .. } => Some(at_ns),
            Phase::Paused | Phase::Finished => None,
        }
    }

    fn tick(&mut self, turn: &mut Turn) -> Result<()> {
        self.play(turn).unwrap_or_else(|error| self.lose(error));
        Ok(())
    }

    fn command(&mut self, command: &Command, _: &mut Turn) -> Result<Value> {
        let paused = match command.command.as_str() {
            "pause" => true,
            "resume" => false,
            other => bail!("a source has no command `{other}`; it has pause and resume"),
        };
        if paused {
            self.phase = Phase::Paused;
        }
        self.live.store.save(&self.name, STATE_VERSION, &Stored { paused })?;
        if !paused && matches!(self.phase, Phase::Paused) {
            self.open().unwrap_or_else(|error| self.lose(error));
        }
        Ok(Value::Nil)
    }

    fn condition(&self) -> Condition {
        let (state, trouble) = match &self.phase {
            Phase::Playing { .. } => (NodeState::Running, None),
            Phase::Reconnecting { cause, .. } => (NodeState::Waiting, Some(cause.clone())),
            Phase::Paused => (NodeState::Paused, None),
            Phase::Finished => (NodeState::Finished, None),
        };
        Condition { state, trouble, device: None }
    }
}
