//! The plugin: watches everyone in `people`, and takes lessons.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use attune_sdk::protocol::topic::ACTION;
use attune_sdk::protocol::{Attachment, Event, People, Subject};
use attune_sdk::{
    Command, Descriptor, Message, Output, Plugin, Setup, Turn, Value, decode, encode, to_value,
};
use serde::{Deserialize, Serialize};

use crate::classroom::{Classroom, Stage};
use crate::commands::{Clip, Entry, Exported, Forget, Listing, Teach};
use crate::icarl::IcarlSettings;
use crate::looks::Looks;
use crate::method::{Method, Settings};
use crate::repertoire::{Actions, Repertoire, movements};
use crate::skeleton::Pose;
use crate::watcher::Watcher;

pub const NAME: &str = "actions";
const LESSON: &str = "lesson/{name}";
const TICK: Duration = Duration::from_millis(100);
/// Someone who is unseen for longer is watched afresh.
const GAP_NS: i64 = 1_000_000_000;
/// Times are `f32`, so a track that is this old starts afresh when it next rests.
const OLD_S: f32 = 3600.;

pub struct ActionsPlugin {
    settings: Settings,
    live: bool,
    known: Repertoire,
    /// Until then there is nothing to store, not even that all has been forgotten.
    has_learned: bool,
    tracks: BTreeMap<String, Track>,
    looks: Looks,
    has_attached: bool,
    classroom: Option<Classroom>,
    stage: Stage,
    training: Option<f32>,
}

struct Track {
    first_ns: i64,
    last_ns: i64,
    watcher: Watcher,
}

#[derive(Serialize, Deserialize)]
struct State {
    actions: Actions,
    method: Method,
    #[serde(default)]
    icarl: IcarlSettings,
    #[serde(with = "serde_bytes")]
    learner: Vec<u8>,
}

impl Plugin for ActionsPlugin {
    type Settings = Settings;

    fn describe(settings: &Settings) -> Descriptor {
        let descriptor = Descriptor::new(NAME, env!("CARGO_PKG_VERSION"))
            .about(env!("CARGO_PKG_DESCRIPTION"))
            .input("people/{source}")
            .output(Output::event("events/action"))
            .output(Output::state(LESSON).results())
            .attaches_fields()
            .on_demand()
            .state_version(1)
            .teaching_command("teach", "Learn `label` from the skeletons of `clips`")
            .command("classify", "Name the action in a clip's `skeleton`")
            .command("lesson", "Learn `label` live, from `count` demonstrations by `person`")
            .command("lesson_state", "Tell how the live lesson is going")
            .command("cancel", "End the live lesson, and learn nothing from it")
            .command("list", "List what has been taught")
            .teaching_command("forget", "Erase the action `label`")
            .command("export", "Give all that has been taught")
            .teaching_command("import", "Add what `export` gave");
        if settings.uses_segments() { descriptor.input("segments/{source}") } else { descriptor }
    }

    fn create(settings: Settings, setup: &Setup) -> Result<Self> {
        let known = Repertoire::new(settings.learner(setup.live)?, Actions::new());
        Ok(Self {
            settings,
            live: setup.live,
            known,
            has_learned: false,
            tracks: BTreeMap::new(),
            looks: Looks::default(),
            has_attached: false,
            classroom: None,
            stage: Stage::Idle,
            training: None,
        })
    }

    fn message(&mut self, message: &Message, turn: &mut Turn) -> Result<()> {
        if message.family() == "segments" {
            self.looks = Looks(Some(message.decode()?));
            return Ok(());
        }
        let seen: People = message.decode()?;
        if let Some(classroom) = &mut self.classroom {
            classroom.watch(&seen, &self.looks, turn.now_ns());
        }
        self.recognise(&seen, turn)
    }

    fn tick(&mut self, turn: &mut Turn) -> Result<()> {
        let (now_ns, was_in_lesson) = (turn.now_ns(), self.classroom.is_some());
        if let Some(classroom) = self.classroom.take_if(|it| it.is_over(now_ns)) {
            self.stage = classroom.close(&mut self.known);
            turn.checkpoint();
        }
        if was_in_lesson {
            turn.publish(LESSON, &self.stage(now_ns))?;
        }
        self.follow_up(turn);
        Ok(())
    }

    fn command(&mut self, command: &Command, turn: &mut Turn) -> Result<Value> {
        let now_ns = turn.now_ns();
        let result = match command.name {
            "teach" => to_value(&command.args::<Teach>()?.add_to(&mut self.known)?),
            "import" => to_value(&command.args::<Exported>()?.add_to(&mut self.known)?),
            "export" => to_value(&Exported {
                format: Exported::FORMAT,
                actions: self.known.actions().clone(),
            }),
            "forget" => to_value(&self.known.forget(&command.args::<Forget>()?.label)?),
            "list" => to_value(&self.listing()),
            "classify" => {
                let Clip { shown, .. } = command.args()?;
                shown.check_numbers()?;
                to_value(&self.known.clip(shown))
            }
            "lesson" => {
                ensure!(self.classroom.is_none(), "a lesson is going on: `cancel` ends it");
                self.classroom = Some(Classroom::open(command.args()?, &self.known, now_ns)?);
                to_value(&self.stage(now_ns))
            }
            "lesson_state" => return to_value(&self.stage(now_ns)),
            "cancel" => {
                (self.classroom, self.stage) = (None, Stage::Idle);
                turn.publish(LESSON, &self.stage).map(|()| Value::Nil)
            }
            other => bail!("`{other}` is not a command"),
        };
        self.follow_up(turn);
        result
    }

    fn save(&self) -> Result<Vec<u8>> {
        if !self.has_learned {
            return Ok(Vec::new());
        }
        let (actions, method) = (self.known.actions().clone(), self.settings.method());
        encode(&State {
            actions,
            method,
            icarl: self.settings.icarl,
            learner: self.known.learner.save()?,
        })
    }

    fn restore(&mut self, _version: u32, state: &[u8]) -> Result<()> {
        let State { actions, method, icarl, learner: saved } = decode(state)?;
        if !self.live && self.settings.method.is_none() {
            // Or a command that names no configuration would undo a host's training.
            (self.settings.method, self.settings.icarl) = (Some(method), icarl);
        }
        let mut learner = self.settings.learner(self.live)?;
        match method == self.settings.method() {
            true => learner.restore(&saved)?,
            false => learner.teach(&movements(&actions))?,
        }
        (self.known, self.has_learned) = (Repertoire::new(learner, actions), true);
        Ok(())
    }
}

impl ActionsPlugin {
    fn recognise(&mut self, seen: &People, turn: &mut Turn) -> Result<()> {
        let &People { captured_ns, frame, ref source, .. } = seen;
        self.tracks.retain(|_, track| {
            let is_old = track.time_s(captured_ns) > OLD_S && track.watcher.is_idle();
            (0..=GAP_NS).contains(&(captured_ns - track.last_ns)) && !is_old
        });
        let mut attachments = Vec::new();
        for (id, body) in seen.people.iter().filter_map(|it| Some((&it.id, it.body.as_ref()?))) {
            let new = || Track {
                first_ns: captured_ns,
                last_ns: captured_ns,
                watcher: Watcher::default(),
            };
            let track = self.tracks.entry(id.clone()).or_insert_with(new);
            track.last_ns = captured_ns;
            let pose = Pose::of(body, frame, track.time_s(captured_ns));
            let looks = self.looks.of(body, captured_ns);
            if let Some(action) =
                track.watcher.follow(pose, looks, &self.known, self.settings.gestures)
            {
                let (source, person, label) =
                    (source.clone(), Some(id.clone()), Some(action.label));
                turn.event(&Event {
                    source,
                    captured_ns,
                    kind: ACTION.into(),
                    person,
                    label,
                    ..Event::default()
                })?;
            }
            if let Some(doing) = track.watcher.doing() {
                attachments.push(Attachment {
                    about: Subject::Person(id.clone()),
                    fields: to_value(&doing)?,
                });
            }
        }
        let had_attached = std::mem::replace(&mut self.has_attached, !attachments.is_empty());
        if had_attached || self.has_attached {
            turn.attach(source, captured_ns, attachments)?;
        }
        Ok(())
    }

    /// Keeps ticks coming while a lesson or its training goes on.
    fn follow_up(&mut self, turn: &mut Turn) {
        self.has_learned |= !self.known.actions().is_empty();
        let was_training = self.training.is_some();
        self.training = self.known.learner.progress();
        if was_training && self.training.is_none() {
            turn.checkpoint();
        }
        if self.classroom.is_some() {
            turn.wake_in(TICK);
        } else if self.training.is_some() {
            turn.wake_in(TICK * 2);
        }
    }

    fn stage(&self, now_ns: i64) -> Stage {
        self.classroom.as_ref().map_or(self.stage.clone(), |it| it.stage(now_ns))
    }

    fn listing(&mut self) -> Listing {
        let actions = self.known.actions().iter().map(|(label, action)| Entry {
            label: label.clone(),
            held: action.held,
            demonstrations: action.demonstrations.len(),
        });
        Listing { actions: actions.collect(), training: self.known.learner.progress() }
    }
}

impl Track {
    fn time_s(&self, captured_ns: i64) -> f32 {
        (captured_ns - self.first_ns) as f32 / 1e9
    }
}
