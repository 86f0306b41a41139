//! Reads a recording from start to end, or to where it was cut off.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use attune_protocol::topic::Topic;
use attune_protocol::wire;
use mcap::McapError;
use mcap::records::{Channel, Record};
use mcap::sans_io::linear_reader::{LinearReadEvent, LinearReader, LinearReaderOptions};
use serde_json::json;

use super::{ENCODING, Entry, PROFILE};
use crate::bus::Packet;

pub struct Recording {
    path: PathBuf,
    file: BufReader<File>,
    records: LinearReader,
    topics: HashMap<u16, Topic>,
    has_header: bool,
}

impl Recording {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let limit = 2 * wire::MAX_MESSAGE_BYTES;
        let options = LinearReaderOptions::default().with_record_length_limit(limit);
        Ok(Self {
            path: path.into(),
            file: BufReader::new(file),
            records: LinearReader::new_with_options(options),
            topics: HashMap::new(),
            has_header: false,
        })
    }

    fn next_entry(&mut self) -> Result<Option<Entry>> {
        while let Some(event) = self.records.next_event() {
            let (opcode, data) = match event {
                Ok(LinearReadEvent::Record { opcode, data }) => (opcode, data),
                Ok(LinearReadEvent::ReadRequest(needed)) => {
                    let size = self.file.read(self.records.insert(needed))?;
                    self.records.notify_read(size);
                    continue;
                }
                Err(McapError::UnexpectedEof) if self.has_header => {
                    tracing::warn!(
                        "{} was cut off; what came before is whole",
                        self.path.display()
                    );
                    break;
                }
                Err(error) => return Err(error.into()),
            };
            match mcap::parse_record(opcode, data)? {
                Record::Header(header) => {
                    let profile = header.profile;
                    ensure!(profile == PROFILE, "its profile is `{profile}`, not `{PROFILE}`");
                    self.has_header = true;
                }
                Record::Channel(channel) if channel.message_encoding == ENCODING => {
                    self.topics.insert(channel.id, topic_of(&channel)?);
                }
                Record::Message { header, data } => {
                    let Some(topic) = self.topics.get(&header.channel_id).cloned() else {
                        continue;
                    };
                    wire::check(&data, topic.class.size_limit())?;
                    let bytes = [&wire::subscription(&topic.name), &data[..]].concat();
                    let (time_ns, packet) =
                        (header.log_time.try_into()?, Packet::from_bytes(bytes.into())?);
                    return Ok(Some(Entry { time_ns, topic, packet }));
                }
                Record::DataEnd(_) => break,
                _ => {}
            }
        }
        Ok(None)
    }
}

impl Iterator for Recording {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Result<Entry>> {
        let entry = self.next_entry();
        entry
            .with_context(|| format!("cannot read {} as a recording", self.path.display()))
            .transpose()
    }
}

fn topic_of(Channel { topic, metadata, .. }: &Channel) -> Result<Topic> {
    let (delivery, class) = (metadata.get("delivery"), metadata.get("class"));
    serde_json::from_value(json!({ "name": topic, "delivery": delivery, "class": class }))
        .with_context(|| format!("the channel `{topic}` lacks its `delivery` or its `class`"))
}
