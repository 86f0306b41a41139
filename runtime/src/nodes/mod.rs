//! The kinds of node that attune comes with.

mod bodies;
pub mod codec;
mod emotion;
mod faces;
mod fields;
pub mod identity;
mod join;
mod motion;
mod names;
mod people;
mod push;
mod segments;
mod source;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use attune_models::{
    BodySettings, Device, EmotionSettings, FaceSettings, IdentitySettings, MotionSettings, Picture,
    SegmentReader, SegmentSettings, WayUp,
};
use attune_protocol::topic::{self, ACTION, ARRIVED, EMOTION, ENGAGEMENT, LEFT, RECOGNIZED, Topic};
use attune_protocol::{Image, PerFrame};
use schemars::JsonSchema;
use serde::Deserialize;

use self::faces::Framing;
use crate::bus::Ports;
use crate::media::SourceSettings;
use crate::node::{BadInput, Blueprint, Node, Workshop};
use crate::plugin::{self, PluginSettings, Spec};

/// A node's `kind`, with the settings that belong to it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Source(SourceSettings),
    Push(push::PushSettings),
    Faces(FaceSettings),
    /// In place of `faces`, when every picture is one face that is already cropped.
    CroppedFaces(FaceSettings),
    Bodies(BodySettings),
    Motion(MotionSettings),
    Segments(SegmentSettings),
    Emotion(EmotionSettings),
    Identity(IdentitySettings),
    People(NoSettings),
    Plugin(PluginSettings),
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoSettings {}

impl Kind {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Source(_) => "source",
            Self::Push(_) => "push",
            Self::Faces(_) => "faces",
            Self::CroppedFaces(_) => "cropped_faces",
            Self::Bodies(_) => "bodies",
            Self::Motion(_) => "motion",
            Self::Segments(_) => "segments",
            Self::Emotion(_) => "emotion",
            Self::Identity(_) => "identity",
            Self::People(_) => "people",
            Self::Plugin(_) => plugin::KIND,
        }
    }

    pub fn is_source(&self) -> bool {
        matches!(
            self,
            Self::Source(_) | Self::Push(_) | Self::Plugin(PluginSettings { sensor: true, .. })
        )
    }

    /// The same node for a fallback host, which has other devices. `None` if it cannot move.
    pub fn standing_in(&self) -> Option<Self> {
        let mut kind = self.clone();
        match &mut kind {
            Self::Source(_) | Self::Push(_) | Self::Identity(_) | Self::Plugin(_) => return None,
            Self::Faces(FaceSettings { device, .. })
            | Self::CroppedFaces(FaceSettings { device, .. })
            | Self::Bodies(BodySettings { device, .. })
            | Self::Segments(SegmentSettings { device, .. })
            | Self::Emotion(EmotionSettings { device, .. }) => *device = Device::Auto,
            Self::Motion(_) | Self::People(_) => {}
        }
        Some(kind)
    }

    pub fn outputs(&self, source: &str) -> Vec<Topic> {
        match self {
            Self::Source(_) | Self::Push(_) | Self::Plugin(PluginSettings { sensor: true, .. }) => {
                vec![topic::frames(source)]
            }
            // The rest are known only once it runs.
            Self::Plugin(_) => Vec::new(),
            Self::Faces(_) | Self::CroppedFaces(_) => {
                vec![topic::faces(source), topic::crops(source), topic::landmarks(source)]
            }
            Self::Bodies(_) => vec![topic::bodies(source)],
            Self::Motion(_) => vec![topic::motion(source)],
            Self::Segments(_) => vec![topic::segments(source)],
            Self::Emotion(_) => vec![topic::emotions(source)],
            Self::Identity(_) => vec![topic::identities(source)],
            Self::People(_) => {
                let events =
                    [ARRIVED, LEFT, RECOGNIZED, EMOTION, ENGAGEMENT, ACTION].map(topic::events);
                [topic::people(source)].into_iter().chain(events).collect()
            }
        }
    }

    /// It cannot work without one of these, the first of which comes from the kind that is named.
    pub fn needs(&self, source: &str) -> Option<(Vec<Topic>, &'static str)> {
        match self {
            Self::Source(_) | Self::Push(_) | Self::Plugin(_) => None,
            Self::Faces(_) | Self::CroppedFaces(_) | Self::Bodies(_) | Self::Motion(_) => {
                Some((vec![topic::frames(source)], "source"))
            }
            Self::Segments(_) => Some((vec![topic::bodies(source)], "bodies")),
            Self::Emotion(_) | Self::Identity(_) => Some((vec![topic::crops(source)], "faces")),
            Self::People(_) => Some((vec![topic::faces(source), topic::bodies(source)], "faces")),
        }
    }

    /// What it also takes, if something makes it.
    fn welcomes(&self, source: &str) -> Vec<Topic> {
        match self {
            Self::Source(SourceSettings { idle: true, .. }) => vec![topic::people(source)],
            Self::Bodies(_) => vec![topic::faces(source)],
            Self::Segments(_) => vec![topic::frames(source)],
            Self::People(_) => vec![topic::emotions(source), topic::identities(source)],
            _ => Vec::new(),
        }
    }

    fn models(&self) -> Vec<String> {
        match self {
            Self::Source(SourceSettings { upright: true, .. }) => {
                WayUp::MODELS.map(String::from).into()
            }
            Self::Source(_)
            | Self::Push(_)
            | Self::Motion(_)
            | Self::Identity(_)
            | Self::People(_)
            | Self::Plugin(_) => Vec::new(),
            Self::Faces(_) | Self::CroppedFaces(_) => {
                vec!["face-detector".into(), "face-mesh".into(), "face-cover".into()]
            }
            Self::Bodies(_) => vec!["body-detector".into(), "body-landmarks".into()],
            Self::Segments(_) => vec![SegmentReader::MODEL.into()],
            Self::Emotion(settings) => vec![settings.model.clone()],
        }
    }

    /// `produced` is every topic of the robot, and `source` names the camera that this node is for.
    pub fn blueprint(&self, name: &str, source: &str, produced: &[Topic]) -> Blueprint {
        let needs = self.needs(source).into_iter().flat_map(|(topics, _)| topics);
        let inputs = needs.chain(self.welcomes(source)).filter(|topic| produced.contains(topic));
        let pushed = matches!(self, Self::Push(_)).then(|| topic::pushed(source));
        let inputs: Vec<_> = inputs.chain(pushed).map(|topic| topic.name).collect();
        let from_plugins = match self {
            Self::People(_) => Some(topic::fields("").name),
            Self::Source(settings) => settings.imu.clone(),
            _ => None,
        };
        let (kind, node, source) = (self.clone(), name.to_owned(), source.to_owned());
        Blueprint {
            name: name.into(),
            kind: self.name(),
            ports: Ports {
                inputs: inputs.iter().cloned().chain(from_plugins).collect(),
                outputs: self.outputs(&source),
                ..Ports::default()
            },
            models: self.models(),
            blocks_for: match self {
                Self::Source(settings) => settings.blocks_for(),
                // Its node keeps the deadlines itself, since it can kill what misses one.
                Self::Plugin(_) => Duration::from_secs(86_400),
                _ => Duration::ZERO,
            },
            build: Arc::new(move |workshop| kind.build(&node, &source, &inputs, workshop)),
        }
    }

    fn build(
        &self,
        name: &str,
        source: &str,
        inputs: &[String],
        workshop: &Workshop,
    ) -> Result<Box<dyn Node>> {
        let faces = |settings, framing| {
            faces::Faces::new(source, &workshop.engine.library()?, settings, framing)
        };
        Ok(match self.clone() {
            Self::Source(settings) => Box::new(source::Source::new(source, settings, workshop)?),
            Self::Push(settings) => Box::new(push::Push::new(source, &settings, workshop)?),
            Self::Faces(settings) => Box::new(faces(settings, Framing::Scene)?),
            Self::CroppedFaces(settings) => Box::new(faces(settings, Framing::OneFace)?),
            Self::Bodies(settings) => Box::new(bodies::Bodies::new(
                source,
                inputs,
                &workshop.engine.library()?,
                settings,
            )?),
            Self::Motion(settings) => Box::new(motion::Motion::new(source, &settings)?),
            Self::Segments(settings) => {
                Box::new(segments::Segments::new(source, &workshop.engine.library()?, &settings)?)
            }
            Self::Emotion(settings) => {
                Box::new(emotion::Emotion::new(source, &workshop.engine.library()?, settings)?)
            }
            Self::Identity(settings) => {
                Box::new(identity::Identity::new(source, settings, workshop)?)
            }
            Self::People(_) => Box::new(people::People::new(source, inputs, workshop.unique_tag())),
            Self::Plugin(options) => {
                Box::new(plugin::PluginNode::new(&Spec::new(name, source, options), workshop)?)
            }
        })
    }
}

fn picture_in<'a>(frame: &'a PerFrame<Image>) -> Result<PerFrame<Picture<'a>>> {
    Ok(frame.with(Picture::new(&frame.value).context(BadInput)?))
}
