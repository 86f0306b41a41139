//! `attune record`.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use attune_protocol::client::{Address, Subscriber};
use attune_protocol::topic::{Class, Delivery, Topic};
use bytes::Bytes;
use clap::Args;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Folders;
use super::connection::{Connection, Remote};
use super::interrupt::{catch_interrupts, is_interrupted};
use crate::bus::Packet;
use crate::config::{Port, Seconds, suggest};
use crate::recording::{Entry, Recorder};

#[derive(Args)]
pub struct Record {
    /// The MCAP file to make
    file: PathBuf,
    /// Topics, or the starts of several [default: people/ events/, and frames/ with --pixels]
    topics: Vec<String>,
    /// Also record sensitive topics: frames, face crops and landmarks
    #[arg(long)]
    pixels: bool,
    /// Stop after this long [default: at Ctrl-C]
    #[arg(long, value_name = "SECONDS")]
    duration: Option<Seconds>,
    #[command(flatten)]
    remote: Remote,
}

impl Record {
    pub fn run(mut self, folders: &Folders) -> Result<()> {
        let connection = self.remote.connect(folders)?;
        if self.pixels {
            connection.check_gives_pixels()?;
        }
        if !connection.is_subscriber() {
            self.check_topics(&connection.ask_host::<Vec<Topic>>("topics")?)?;
        }
        if self.topics.is_empty() {
            self.topics = vec!["people/".into(), "events/".into()];
            self.topics.extend(self.pixels.then(|| "frames/".into()));
        }
        // With overlapping prefixes on sockets of their own, a message would be recorded twice.
        self.topics.sort();
        self.topics.dedup_by(|later, earlier| later.starts_with(&**earlier));
        let mut recorder = Recorder::create(&self.file)?;
        let tap = Tap::every(&connection, &self.topics, self.classes())?;
        catch_interrupts();
        tracing::info!("recording {} to {}", self.topics.join(" "), self.file.display());

        let (started, mut messages) = (Instant::now(), 0);
        while !is_interrupted() && self.duration.is_none_or(|it| started.elapsed() < it.0) {
            if let Ok(entry) = tap.entries.recv_timeout(Duration::from_millis(50)) {
                recorder.add(&entry?)?;
                messages += 1;
            }
        }
        tracing::info!("recorded {messages} messages");
        recorder.finish()
    }

    fn classes(&self) -> &'static [Class] {
        if self.pixels { &[Class::Results, Class::Sensitive] } else { &[Class::Results] }
    }

    fn check_topics(&self, known: &[Topic]) -> Result<()> {
        for prefix in &self.topics {
            let named: Vec<_> =
                known.iter().filter(|topic| topic.name.starts_with(prefix)).collect();
            if named.is_empty() {
                let names: Vec<_> = known.iter().map(|topic| topic.name.as_str()).collect();
                bail!("no topic starts with `{prefix}`{}", suggest(prefix, &names));
            }
            let is_allowed = named.iter().any(|topic| self.classes().contains(&topic.class));
            ensure!(is_allowed, "`{prefix}` is sensitive: add --pixels to put it on disk");
        }
        Ok(())
    }
}

/// Several subscriptions to a host, as one stream.
pub struct Tap {
    pub entries: Receiver<Result<Entry>>,
    /// Keeps the stream open when there is no subscription at all.
    sender: SyncSender<Result<Entry>>,
}

impl Tap {
    /// Every message that starts with one of the prefixes.
    pub fn every(connection: &Connection, prefixes: &[String], classes: &[Class]) -> Result<Self> {
        Self::open(connection, prefixes, classes, 64, |address, prefix| Ok(address.every(prefix)?))
    }

    /// A plugin's inputs, with no backlog of frames after a stop at a breakpoint.
    pub fn newest(connection: &Connection, inputs: &[String], classes: &[Class]) -> Result<Self> {
        Self::open(connection, inputs, classes, 0, |address, input| {
            let queues = input.ends_with('/') || input.starts_with("events/");
            Ok(if queues { address.every(input) } else { address.newest(input) }?)
        })
    }

    fn open(
        connection: &Connection,
        topics: &[String],
        classes: &[Class],
        capacity: usize,
        subscribe: impl Fn(&Address, &str) -> Result<Subscriber>,
    ) -> Result<Self> {
        let (sender, entries) = sync_channel(capacity);
        let tap = Self { entries, sender };
        for &class in classes {
            let port = if class == Class::Results { Port::Results } else { Port::Sensitive };
            let address = connection.address(port);
            for topic in topics {
                let (subscriber, sender) = (subscribe(&address, topic)?, tap.sender.clone());
                std::thread::spawn(move || {
                    while next_entry(&subscriber, class)
                        .transpose()
                        .is_none_or(|it| sender.send(it).is_ok())
                    {}
                });
            }
        }
        Ok(tap)
    }
}

fn next_entry(subscriber: &Subscriber, class: Class) -> Result<Option<Entry>> {
    /// What a host stamps on the messages that leave it. Only events are numbered within a run.
    #[derive(Deserialize)]
    struct Stamps {
        published_ns: i64,
        run: Option<IgnoredAny>,
        seq: Option<IgnoredAny>,
    }

    let Some(received) = subscriber.receive_within(Duration::from_secs(1))? else {
        return Ok(None);
    };
    let Stamps { published_ns, run, seq } = received.decode()?;
    let packet = Packet::from_bytes(Bytes::copy_from_slice(received.bytes()))?;
    let delivery = if run.and(seq).is_some() { Delivery::Event } else { Delivery::State };
    Ok(Some(Entry {
        time_ns: published_ns,
        topic: Topic { name: received.topic, delivery, class },
        packet,
    }))
}
