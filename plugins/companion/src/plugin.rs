//! The companion as a plugin: its settings, its commands and its clock.

use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, bail, ensure};
use attune_sdk::protocol::topic::{ACTION, ARRIVED, EMOTION, LEFT, RECOGNIZED};
use attune_sdk::protocol::{Event, People, Version};
use attune_sdk::{
    Command, Descriptor, Input, Message, Output, Plugin, Setup, Turn, Value, to_value,
};
use serde::{Deserialize, Serialize};

use crate::SECOND_NS;
use crate::button::Button;
use crate::indicator::Leds;
use crate::mode::{Colour, Mode};
use crate::record::{Row, Shelf};
use crate::scribe::Scribe;
use crate::speaker::Speaker;
use crate::voice::Voice;

pub const NAME: &str = "companion";
const STATUS: &str = "companion/{name}";
const REACTION: &str = "events/reaction";
const EVENTS: [&str; 5] = [ARRIVED, LEFT, RECOGNIZED, EMOTION, ACTION];
/// How often the button and the speaker are looked at.
const TICK: Duration = Duration::from_millis(100);
/// With the time that a save takes, this bounds what a power cut loses.
const SAVE_INTERVAL_NS: i64 = SECOND_NS;

#[derive(Serialize, Deserialize)]
pub struct Settings {
    reactions: Option<PathBuf>,
    /// False leaves it to the robot to voice `events/reaction`.
    sound: bool,
    sound_device: String,
    /// An age public key.
    therapist: Option<String>,
    leds: Leds,
    button: Option<PathBuf>,
    button_key: Option<u16>,
}

impl Default for Settings {
    fn default() -> Self {
        let (reactions, therapist, leds, button, button_key) = Default::default();
        let sound_device = "default".into();
        Self { reactions, sound: true, sound_device, therapist, leds, button, button_key }
    }
}

/// The message of `companion/<node>`, and the reply to `mode`.
#[derive(Clone, PartialEq, Serialize)]
struct Status {
    v: Version,
    mode: Mode,
    colour: Colour,
    session: Option<String>,
    trouble: Option<String>,
}

/// The reply to `download`.
#[derive(Serialize, Deserialize)]
pub struct Download {
    #[serde(with = "serde_bytes")]
    pub record: Vec<u8>,
}

#[derive(Deserialize)]
struct ChosenMode {
    mode: Option<Mode>,
}

#[derive(Deserialize)]
struct ChosenSession {
    id: String,
}

pub struct Companion {
    source: String,
    is_live: bool,
    folder: PathBuf,
    mode: Mode,
    voice: Voice,
    scribe: Scribe,
    button: Option<Button>,
    button_trouble: Option<String>,
    /// `None` until the first tick.
    save_due_ns: Option<i64>,
    told: Option<Status>,
}

impl Plugin for Companion {
    type Settings = Settings;

    fn describe(_: &Settings) -> Descriptor {
        let descriptor = Descriptor::new(NAME, env!("CARGO_PKG_VERSION"))
            .about("Answers emotions with a voice, and keeps encrypted session records")
            .input(Input::from("people/{source}").max_rate_hz(1.0))
            .output(Output::state(STATUS))
            .output(Output::event(REACTION))
            .command("mode", "Sets `mode` to play, record or play_and_record, and tells the state")
            .command("sessions", "Lists the records")
            .command("download", "Gives the record `id`, still encrypted")
            .command("delete", "Erases the record `id`");
        EVENTS.iter().fold(descriptor, |it, kind| it.input(&*format!("events/{kind}")))
    }

    fn create(settings: Settings, setup: &Setup) -> Result<Self> {
        let Settings { reactions, sound, sound_device, therapist, leds, button, button_key } =
            settings;
        leds.check()?;
        let (leds, seed) = if setup.live { (leds, fastrand::u64(..)) } else { Default::default() };
        let speaker = (sound && setup.live).then(|| Speaker::new(sound_device));
        let button = button.filter(|_| setup.live);
        let voice = Voice::new(reactions.map(|file| setup.base.join(file)), speaker, seed)?;
        // A doll must go on with a mistake in its file, and a check must not.
        if let ([Some(mistake), _], false) = (voice.troubles(), setup.live) {
            bail!("{mistake}");
        }
        Ok(Self {
            source: setup.source.clone(),
            is_live: setup.live,
            folder: setup.folder.clone(),
            mode: Mode::kept_in(&setup.folder),
            voice,
            scribe: Scribe::new(Shelf::within(&setup.folder), therapist.as_deref(), leds)?,
            button: button.map(|device| Button::new(device, button_key)),
            button_trouble: None,
            save_due_ns: None,
            told: None,
        })
    }

    fn message(&mut self, message: &Message, turn: &mut Turn) -> Result<()> {
        if message.family() == "people" {
            let People { people, captured_ns, .. } = message.decode()?;
            let time = self.time_of(captured_ns, turn);
            let samples: Vec<_> =
                people.iter().map(|person| Row::of_person(time, person)).collect();
            return self.scribe.note(&samples);
        }
        let event: Event = message.decode()?;
        if event.source == self.source {
            self.scribe.note(&[Row::of_event(self.time_of(event.captured_ns, turn), &event)])?;
            self.voice.conversation.hear(&event, turn.now_ns());
            self.react(turn)?;
        }
        Ok(())
    }

    fn tick(&mut self, turn: &mut Turn) -> Result<()> {
        turn.wake_in(TICK);
        if self.save_due_ns.is_none() {
            self.voice.conversation.begin(turn.now_ns());
        }
        self.read_button(turn);
        if self.save_due_ns.is_none_or(|due_ns| due_ns <= turn.now_ns()) {
            self.voice.follow_file();
            self.keep_up(turn);
        }
        self.react(turn)?;
        self.tell(turn)
    }

    fn command(&mut self, command: &Command, turn: &mut Turn) -> Result<Value> {
        let id = || command.args().map(|ChosenSession { id }| id);
        match command.name {
            "mode" => {
                if let ChosenMode { mode: Some(mode) } = command.args()? {
                    self.switch(mode, turn)?;
                    self.tell(turn)?;
                }
                to_value(&self.status())
            }
            "sessions" => {
                let mut entries = self.scribe.shelf.list()?;
                for entry in &mut entries {
                    entry.recording = self.scribe.session() == Some(&entry.id);
                }
                to_value(&entries)
            }
            "download" => to_value(&Download { record: self.scribe.shelf.read(&id()?)? }),
            "delete" => {
                let id = id()?;
                let is_open = self.scribe.session() == Some(&id);
                ensure!(!is_open, "`{id}` is being recorded: switch to play first");
                self.scribe.shelf.delete(&id)?;
                self.scribe.try_the_disk_again();
                Ok(Value::Nil)
            }
            other => bail!("there is no command `{other}`"),
        }
    }
}

impl Companion {
    /// By the wall clock, which may have been set since the host's own clock started.
    fn time_of(&self, time_ns: i64, turn: &Turn) -> SystemTime {
        let span = |ns: i64| Duration::from_nanos(ns.try_into().unwrap_or(0));
        match self.is_live {
            true => {
                SystemTime::now() - span(turn.now_ns().saturating_sub(time_ns).min(60 * SECOND_NS))
            }
            false => UNIX_EPOCH + span(time_ns),
        }
    }

    fn switch(&mut self, mode: Mode, turn: &mut Turn) -> Result<()> {
        if mode.records() {
            self.scribe.check_can_record()?;
        }
        match (self.mode.plays(), mode.plays()) {
            (false, true) => self.voice.conversation.begin(turn.now_ns()),
            (true, false) => self.voice.fall_silent(),
            _ => {}
        }
        self.mode = mode;
        self.scribe.try_the_disk_again();
        self.keep_up(turn);
        mode.keep_in(&self.folder).context("the mode has changed, but will not outlast a restart")
    }

    fn read_button(&mut self, turn: &mut Turn) {
        let Some(button) = &mut self.button else { return };
        let presses = button.presses();
        let pressed = presses.and_then(|presses| {
            (0..presses).try_for_each(|_| {
                let next = self.mode.next();
                // With no key, the button must still lead out of a mode that records.
                self.switch(next, turn)
                    .or_else(|error| self.switch(Mode::Play, turn).and(Err(error)))
            })
        });
        self.button_trouble = pressed.err().map(|error| format!("the button: {error:#}"));
    }

    fn keep_up(&mut self, turn: &Turn) {
        self.scribe.keep_up(self.mode, self.time_of(turn.now_ns(), turn));
        (self.save_due_ns, self.told) = (Some(turn.now_ns() + SAVE_INTERVAL_NS), None);
    }

    fn react(&mut self, turn: &mut Turn) -> Result<()> {
        if self.mode.plays()
            && let Some(reacted) = self.voice.react(&self.source, turn.now_ns())
        {
            let label = reacted.say.clone().or(reacted.sound.clone());
            let event = Event { label, ..reacted.event.clone() };
            self.scribe.note(&[Row::of_event(self.time_of(turn.now_ns(), turn), &event)])?;
            turn.publish(REACTION, &reacted)?;
        }
        Ok(())
    }

    fn status(&self) -> Status {
        let troubles = [self.scribe.trouble(), self.button_trouble.as_deref()];
        let troubles: Vec<_> =
            troubles.into_iter().chain(self.voice.troubles()).flatten().collect();
        Status {
            v: Version,
            mode: self.mode,
            colour: self.mode.colour(self.scribe.session().is_some()),
            session: self.scribe.session().map(String::from),
            trouble: (!troubles.is_empty()).then(|| troubles.join("; ")),
        }
    }

    fn tell(&mut self, turn: &mut Turn) -> Result<()> {
        let status = self.status();
        if self.told.as_ref() != Some(&status) {
            turn.trouble(status.trouble.as_deref());
            turn.publish(STATUS, &status)?;
            self.told = Some(status);
        }
        Ok(())
    }
}
