//! `attune schema`.

use std::io::{self, Write};

use anyhow::Result;
use attune_protocol::{self as protocol, PerFrame};
use clap::{Args, ValueEnum};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};

use crate::config;

#[derive(Args)]
pub struct PrintSchema {
    /// The configuration file, a family of topics, a command or a reply
    #[arg(value_enum, default_value = "config")]
    of: Subject,
}

#[derive(Clone, Copy, ValueEnum)]
enum Subject {
    Config,
    People,
    Events,
    Health,
    History,
    Faces,
    Bodies,
    Emotions,
    Identities,
    Motion,
    Segments,
    Landmarks,
    Frames,
    Crops,
    Fields,
    Imu,
    Command,
    Reply,
    Status,
}

impl PrintSchema {
    pub fn run(self) -> Result<()> {
        // The draft that most editors and code generators know.
        let draft = SchemaSettings::draft07();
        let mut schema = match self.of {
            Subject::Config => config::schema(draft),
            Subject::People => sent::<protocol::People>(draft),
            Subject::Events => sent::<protocol::Event>(draft),
            Subject::Health => sent::<protocol::Health>(draft),
            Subject::History => sent::<protocol::History>(draft),
            Subject::Faces => sent::<PerFrame<protocol::Faces>>(draft),
            Subject::Bodies => sent::<PerFrame<protocol::Bodies>>(draft),
            Subject::Emotions => sent::<PerFrame<protocol::Emotions>>(draft),
            Subject::Identities => sent::<PerFrame<protocol::Identities>>(draft),
            Subject::Motion => sent::<PerFrame<protocol::Motion>>(draft),
            Subject::Segments => sent::<PerFrame<protocol::Segments>>(draft),
            Subject::Landmarks => sent::<PerFrame<protocol::Landmarks>>(draft),
            Subject::Frames => sent::<PerFrame<protocol::Image>>(draft),
            Subject::Crops => sent::<PerFrame<protocol::Crops>>(draft),
            Subject::Fields => taken::<protocol::Fields>(draft),
            Subject::Imu => taken::<protocol::Imu>(draft),
            Subject::Command => taken::<protocol::Command>(draft),
            Subject::Reply => sent::<protocol::Reply>(draft),
            Subject::Status => sent::<protocol::Status>(draft),
        };
        let name = self.of.to_possible_value().unwrap_or_default();
        schema.insert("title".into(), format!("attune {}", name.get_name()).into());
        Ok(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&schema)?)?)
    }
}

/// As the host writes it, with null for what is not known.
fn sent<T: JsonSchema>(draft: SchemaSettings) -> Schema {
    taken::<T>(draft.for_serialize())
}

/// As the host reads it, with what may be left out.
fn taken<T: JsonSchema>(draft: SchemaSettings) -> Schema {
    draft.into_generator().into_root_schema_for::<T>()
}
