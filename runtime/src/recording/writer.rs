//! Writes a recording that is a whole MCAP file after every message.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use mcap::records::{MessageHeader, op};
use mcap::write::NoSeek;

use super::{ENCODING, Entry, PROFILE};
use crate::plugin::private_file;

/// The most that a power cut loses.
const SYNC_INTERVAL: Duration = Duration::from_secs(1);

pub struct Recorder {
    writer: mcap::Writer<NoSeek<AlwaysWhole>>,
    file: File,
    synced: Instant,
}

impl Recorder {
    pub fn create(path: &Path) -> Result<Self> {
        let file =
            private_file(path).with_context(|| format!("cannot create {}", path.display()))?;
        let sink = AlwaysWhole { file: file.try_clone()?, length: 0, pending: Vec::new() };
        // A chunk is readable only once it is finished.
        let options = mcap::WriteOptions::new().profile(PROFILE).use_chunks(false);
        let mut writer = options.disable_seeking(true).create(NoSeek::new(sink))?;
        writer.flush()?;
        Ok(Self { writer, file, synced: Instant::now() })
    }

    pub fn add(&mut self, Entry { time_ns, topic, packet }: &Entry) -> Result<()> {
        let about = BTreeMap::from([
            ("delivery".into(), topic.delivery.to_string()),
            ("class".into(), topic.class.to_string()),
        ]);
        let channel_id = self.writer.add_channel(0, &topic.name, ENCODING, &about)?;
        let log_time = u64::try_from(*time_ns)?;
        let header = MessageHeader { channel_id, sequence: 0, log_time, publish_time: log_time };
        self.writer.write_to_known_channel(&header, packet.payload())?;
        self.writer.flush()?;
        if self.synced.elapsed() > SYNC_INTERVAL {
            self.file.sync_data()?;
            self.synced = Instant::now();
        }
        Ok(())
    }

    /// Adds the summary.
    pub fn finish(mut self) -> Result<()> {
        self.writer.finish()?;
        let mut sink = self.writer.into_inner().into_inner();
        sink.flush()?;
        self.file.set_len(sink.length)?;
        Ok(self.file.sync_all()?)
    }
}

/// Ends each write with the records that end a file, and starts the next one on top of them.
/// Other readers refuse a file without them.
struct AlwaysWhole {
    file: File,
    length: u64,
    pending: Vec<u8>,
}

impl Write for AlwaysWhole {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut bytes = std::mem::take(&mut self.pending);
        let added = bytes.len() as u64;
        // Zeros mean no checksum and no summary.
        for (opcode, size) in [(op::DATA_END, 4u64), (op::FOOTER, 20)] {
            bytes.push(opcode);
            bytes.extend(size.to_le_bytes());
            bytes.extend((0..size).map(|_| 0));
        }
        bytes.extend(mcap::MAGIC);
        self.file.write_all_at(&bytes, self.length)?;
        self.length += added;
        Ok(())
    }
}
