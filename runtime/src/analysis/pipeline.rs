//! Drives the same nodes as a live host, on one thread, dropping nothing.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use attune_models::{Cache, Picture, image_of};
use attune_protocol::topic::{self, Class};
use attune_protocol::{Event, Footage, People, PerFrame, Segments};
use opencv::core::Mat;

use super::start_with_lessons;
use crate::bus::{Packet, Ports, Published, Reader, Router};
use crate::config::Config;
use crate::engine::Engine;
use crate::media::{Framer, Rotation, Upright};
use crate::node::{Node, Turn, Workshop};
use crate::nodes::Kind;
use crate::plugin::Spec;

pub struct Pipeline {
    router: Router,
    nodes: Vec<Driven>,
    source: String,
    framer: Framer,
    /// With the rotation that each file starts from.
    upright: Option<(Upright, Rotation)>,
    scene: u64,
    /// The nodes' time runs on from file to file, while each file's own starts at 0.
    scene_start_ns: i64,
    captured_ns: i64,
}

struct Driven {
    name: String,
    node: Box<dyn Node>,
    spent: Duration,
}

/// What one frame gave.
pub struct Seen {
    pub frame: Packet,
    pub people: People,
    pub events: Vec<Event>,
    /// If they were [asked for](Pipeline::read_segments), and this frame ended a segment.
    pub segments: Option<PerFrame<Segments>>,
}

impl Pipeline {
    /// Files take the place of the configuration's first source.
    pub fn new(config: &Config, state: &Path, cache: Cache) -> Result<Self> {
        let first_source = config.nodes.iter().find_map(|node| match &node.kind {
            Kind::Source(settings) => Some((node.name.clone(), settings)),
            _ => None,
        });
        let (source, settings) = first_source.context("the configuration has no source")?;
        // All on this computer, wherever the configuration places them.
        let here = &config.hosts[0];
        let nodes = config
            .nodes
            .iter()
            .filter(|node| node.input == source && !matches!(node.kind, Kind::Plugin(_)));
        let blueprints: Vec<_> = nodes.map(|node| config.blueprint(node, &here.name)).collect();
        let engine = Engine::new(cache, here.engine.clone()).prepare(&blueprints)?;
        let upright = settings.upright(&engine)?.map(|upright| (upright, settings.rotate));
        let workshop = Workshop::offline(engine, state);

        let (mut router, mut nodes) = (Router::new("offline"), Vec::new());
        for blueprint in blueprints {
            // Offline nothing idles, so the source listens to nobody.
            let inputs = if blueprint.name == source { Vec::new() } else { blueprint.ports.inputs };
            router.declare(&blueprint.name, Ports { inputs, ..blueprint.ports });
            if blueprint.name != source {
                let node = (blueprint.build)(&workshop);
                let node = node.with_context(|| format!("`{}` cannot start", blueprint.name))?;
                nodes.push(Driven { name: blueprint.name, node, spent: Duration::ZERO });
            }
        }
        // Other plugins may use devices. `attune replay` runs those offline.
        for node in config.nodes.iter().filter(|node| node.input == source) {
            if let Kind::Plugin(options) = &node.kind
                && options.plugin.as_deref().unwrap_or(node.name.as_ref())
                    == Path::new(attune_actions::NAME)
            {
                let driver =
                    start_with_lessons(Spec::new(&node.name, &source, options.clone()), state)?;
                router.declare(&node.name, driver.ports());
                let (name, node) = (node.name.clone(), Box::new(driver));
                nodes.push(Driven { name, node, spent: Duration::ZERO });
            }
        }
        router.set_readers(result_readers().into());
        let framer = Framer::new(&source, settings.view());
        Ok(Self {
            router,
            nodes,
            source,
            framer,
            upright,
            scene: 0,
            scene_start_ns: 0,
            captured_ns: 0,
        })
    }

    /// Puts the `segments` node to work, if there is one.
    pub fn read_segments(&mut self) {
        let segments = Reader { class: Class::Sensitive, prefix: "segments/".into() };
        self.router.set_readers(result_readers().into_iter().chain([segments]).collect());
    }

    pub fn see(&mut self, picture: &Mat, captured_ns: i64, still: bool) -> Result<Seen> {
        let footage = Footage { scene: self.scene, still, lens: None };
        let image = image_of(picture)?;
        if let Some((upright, _)) = &mut self.upright {
            self.framer.view.rotate = upright.rotation_for(&Picture::new(&image)?, captured_ns)?;
        }
        let frame = self.framer.frame(&image, footage, captured_ns)?;
        self.framer.next_index += 1;
        self.captured_ns = captured_ns;
        self.router.publish(&self.source, frame.clone())?;

        let published = self.settle()?;
        let on = |topic| published.iter().find(|it| it.topic == topic).map(|it| &it.packet);
        let people = on(topic::people(&self.source));
        let people = people.context("the configuration has no `people` node")?.decode()?;
        let segments = on(topic::segments(&self.source)).map(Packet::decode).transpose()?;
        Ok(Seen { frame, people, events: events_among(&published)?, segments })
    }

    /// Ends the file, and with it the visits of all who are still in view.
    pub fn cut(&mut self) -> Result<Vec<Event>> {
        let mut published = Vec::new();
        for Driven { name, .. } in &self.nodes {
            published.extend(self.router.close_visits(name, self.captured_ns)?);
        }
        self.upright.iter_mut().for_each(|(upright, first)| upright.start_afresh(*first));
        self.scene += 1;
        self.scene_start_ns += std::mem::take(&mut self.captured_ns);
        self.framer.next_index = 0;
        events_among(&published)
    }

    /// Each node's name, its device, and the time that it has taken.
    pub fn costs(&self) -> impl Iterator<Item = (&str, Option<String>, Duration)> {
        self.nodes.iter().map(|it| (&*it.name, it.node.condition().device, it.spent))
    }

    /// Gives each node its turn, round and round, until none has anything to say.
    fn settle(&mut self) -> Result<Vec<Published>> {
        let now_ns = self.scene_start_ns + self.captured_ns;
        let mut published = Vec::new();
        while let Some(Driven { name, node, spent }) =
            self.nodes.iter_mut().find(|it| self.router.has_mail(&it.name))
        {
            let began = Instant::now();
            let mail = self.router.take_mail(name);
            let mut turn = Turn::new(now_ns, &mail.wanted);
            let mut take_turn = |packets: Vec<Packet>| {
                packets.into_iter().try_for_each(|packet| node.receive(packet, &mut turn))?;
                if node.is_due(now_ns) { node.tick(&mut turn) } else { Ok(()) }
            };
            take_turn(mail.packets).with_context(|| format!("`{name}` failed"))?;
            *spent += began.elapsed();
            for packet in turn.published {
                published.extend(self.router.publish(name, packet)?);
            }
        }
        Ok(published)
    }
}

fn result_readers() -> [Reader; 2] {
    ["people/", "events/"].map(|prefix| Reader { class: Class::Results, prefix: prefix.into() })
}

fn events_among(published: &[Published]) -> Result<Vec<Event>> {
    let events = published.iter().filter(|published| published.topic.name.starts_with("events/"));
    Ok(events.map(|event| event.packet.decode()).collect::<Result<_, _>>()?)
}
