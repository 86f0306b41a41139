//! Face crops in, names out. It also keeps the gallery, by command.

mod enrolment;

use std::thread::JoinHandle;

use anyhow::{Context, Result, anyhow, bail, ensure};
use attune_models::{Embedder, IdentitySettings, Recognizer, Roster, check_likeness};
use attune_protocol::topic::{self, Topic};
use attune_protocol::{Command, Crops, FaceCrop, Identities, NodeState, PerFrame, Value, wire};
use serde::Deserialize;

use self::enrolment::Enrolment;
pub use self::enrolment::{Enroll, MAX_VIEWS, Progress};
use crate::bus::Packet;
use crate::clock::MILLISECOND_NS;
use crate::engine::Engine;
use crate::gallery::{Gallery, Name};
use crate::node::{Condition, Node, Turn, Workshop, arguments, result};

/// How often the gallery is checked for others' changes, and an enrolment for its end.
const CHECK_NS: i64 = 200 * MILLISECOND_NS;

pub struct Identity {
    settings: IdentitySettings,
    engine: Engine,
    output: Topic,
    gallery: Gallery,
    /// Not loaded, nor even fetched, until somebody is enrolled.
    embedder: Option<Embedder>,
    loading: Option<JoinHandle<Result<Embedder>>>,
    recognizer: Recognizer,
    revision: u64,
    trouble: Option<String>,
    checked_ns: i64,
    enrolment: Option<Enrolment>,
    last_enrolment: Option<Progress>,
}

#[derive(Deserialize)]
struct Person {
    name: Name,
    to: Option<Name>,
}

impl Identity {
    pub fn new(source: &str, settings: IdentitySettings, workshop: &Workshop) -> Result<Self> {
        ensure!(
            (0.05..1.0).contains(&settings.threshold),
            "`threshold` is a cosine from 0.05 to 1"
        );
        let mut node = Self {
            recognizer: Recognizer::new(Roster::default(), settings.threshold),
            settings,
            engine: workshop.engine.clone(),
            output: topic::identities(source),
            gallery: Gallery::new(&workshop.state),
            embedder: None,
            loading: None,
            revision: 0,
            trouble: None,
            checked_ns: 0,
            enrolment: None,
            last_enrolment: None,
        };
        let read = node.gallery.has_changed().and_then(|_| node.read_gallery());
        if workshop.live.is_some() {
            node.note(read)
        } else {
            read?
        }
        Ok(node)
    }

    /// A robot that cannot read its gallery goes on without names.
    fn note(&mut self, read: Result<()>) {
        if let Err(error) = read {
            tracing::error!("nobody will be named: {error:#}");
            self.trouble = Some(format!("{error:#}"));
        }
    }

    fn read_gallery(&mut self) -> Result<()> {
        let enrolled = self.gallery.list()?;
        if self.embedder.is_none() && !enrolled.is_empty() {
            self.embedder = Some(Embedder::new(&self.engine.library()?, &self.settings)?);
        }
        let roster =
            self.embedder.as_ref().map(|embedder| self.gallery.roster(embedder)).transpose()?;
        self.recognizer = Recognizer::new(roster.unwrap_or_default(), self.settings.threshold);
        self.trouble = None;
        self.revision = crc32fast::hash(&wire::encode_payload(&enrolled)?).into();
        Ok(())
    }

    fn begin_enrolment(&mut self, command: &Command, now_ns: i64) -> Result<()> {
        ensure!(self.enrolment.is_none(), "another enrolment is under way");
        let args = wire::encode_payload(&command.args)?;
        let request: Enroll = wire::decode(&args).context("bad arguments to `enroll`")?;
        self.enrolment = Some(Enrolment::new(request, now_ns)?);
        // On a thread, since a download may take longer than a node is allowed to.
        if self.embedder.is_none() && self.loading.is_none() {
            let (engine, settings) = (self.engine.clone(), self.settings.clone());
            self.loading =
                Some(std::thread::spawn(move || Ok(Embedder::new(&engine.library()?, &settings)?)));
        }
        Ok(())
    }

    fn finish(&mut self, enrolment: Enrolment) -> Result<usize> {
        if let Some(loading) = self.loading.take() {
            self.embedder =
                Some(loading.join().map_err(|_| anyhow!("loading the model panicked"))??);
        }
        let embedder = self.embedder.as_mut().context("the model is not loaded")?;
        let (name, crops) = enrolment.into_views()?;
        let views = crops.iter().map(|crop| embedder.embed(crop)).collect::<Result<Vec<_>, _>>()?;
        check_likeness(
            name.as_str(),
            &views,
            &self.gallery.roster(embedder)?,
            self.settings.threshold,
        )?;
        self.gallery.add(&name, &views, embedder)?;
        Ok(views.len())
    }
}

/// The commands that need no model, and so work on a gallery whatever made it.
pub fn manage(gallery: &mut Gallery, command: &Command) -> Result<Value> {
    match command.command.as_str() {
        "list" => return result(&gallery.list()?),
        "forget" => gallery.forget(&arguments::<Person>(command)?.name)?,
        "rename" => {
            let Person { name, to } = arguments(command)?;
            gallery.rename(&name, &to.context("`rename` needs `to`")?)?;
        }
        other => bail!(
            "`identity` has no command `{other}`; it has enroll, enrolment, list, rename and forget"
        ),
    }
    Ok(Value::Nil)
}

impl Node for Identity {
    fn receive(&mut self, packet: Packet, turn: &mut Turn) -> Result<()> {
        let crops: PerFrame<Crops> = packet.decode()?;
        if self.trouble.is_none() && turn.now_ns >= self.checked_ns + CHECK_NS {
            self.checked_ns = turn.now_ns;
            let read = self
                .gallery
                .has_changed()
                .and_then(|has_changed| if has_changed { self.read_gallery() } else { Ok(()) });
            self.note(read);
        }
        self.enrolment
            .iter_mut()
            .try_for_each(|enrolment| enrolment.watch(&crops.value, turn.now_ns))?;
        if self.trouble.is_some() {
            return turn.publish(&self.output, &crops.with(Identities::default()));
        }
        let identities = self.recognizer.recognize(
            &crops,
            self.embedder.as_mut().map(|embedder| |crop: &FaceCrop| embedder.embed(crop)),
        )?;
        turn.publish(&self.output, &crops.with(Identities { revision: self.revision, identities }))
    }

    fn next_tick_ns(&self) -> Option<i64> {
        self.enrolment.as_ref().map(|enrolment| enrolment.due_ns)
    }

    fn tick(&mut self, turn: &mut Turn) -> Result<()> {
        let Some(mut enrolment) = self.enrolment.take() else { return Ok(()) };
        if self.loading.as_ref().is_some_and(|loading| !loading.is_finished()) {
            enrolment.due_ns = turn.now_ns + CHECK_NS / 10;
            self.enrolment = Some(enrolment);
            return Ok(());
        }
        self.last_enrolment = Some(match self.finish(enrolment) {
            Ok(views) => self.read_gallery().map(|()| Progress::Done { views })?,
            Err(error) => Progress::Refused { reason: format!("{error:#}") },
        });
        Ok(())
    }

    fn command(&mut self, command: &Command, turn: &mut Turn) -> Result<Value> {
        match command.command.as_str() {
            "enroll" => self.begin_enrolment(command, turn.now_ns).map(|()| Value::Nil),
            "enrolment" => {
                let progress = self
                    .enrolment
                    .as_ref()
                    .map(Enrolment::progress)
                    .or(self.last_enrolment.clone());
                result(&progress.context("no enrolment has been begun since this node started")?)
            }
            "list" => manage(&mut self.gallery, command),
            _ => manage(&mut self.gallery, command)
                .and_then(|done| self.read_gallery().map(|()| done)),
        }
    }

    fn condition(&self) -> Condition {
        Condition {
            state: if self.trouble.is_some() { NodeState::Waiting } else { NodeState::Running },
            device: self.embedder.as_ref().map(|embedder| embedder.device().to_string()),
            trouble: self.trouble.clone(),
        }
    }
}
