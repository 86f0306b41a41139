//! Topics in MCAP files. Each channel is one topic, with no schema and the encoding `msgpack`.

mod reader;
mod writer;

use attune_protocol::topic::Topic;

pub use self::reader::Recording;
pub use self::writer::Recorder;
use crate::bus::Packet;

/// The header's `profile`, which carries the version of our conventions.
const PROFILE: &str = "attune/1";
const ENCODING: &str = "msgpack";

pub struct Entry {
    /// When it was published.
    pub time_ns: i64,
    pub topic: Topic,
    pub packet: Packet,
}

#[cfg(test)]
mod tests {
    use std::fs;

    use attune_protocol::topic;

    use super::*;

    fn times_in(bytes: &[u8]) -> anyhow::Result<Vec<i64>> {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, bytes)?;
        Recording::open(file.path())?.map(|entry| Ok(entry?.time_ns)).collect()
    }

    #[test]
    fn a_recording_is_whole_after_every_message_and_opens_wherever_it_is_cut() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.mcap");
        let mut recorder = Recorder::create(&path).unwrap();
        let start = fs::read(&path).unwrap().len();
        for (time_ns, topic) in (0..6).zip([topic::people("a"), topic::crops("a")].iter().cycle()) {
            let packet =
                Packet::from_bytes([topic.name.as_bytes(), b"\0\x80"].concat().into()).unwrap();
            recorder.add(&Entry { time_ns, topic: topic.clone(), packet }).unwrap();
            let bytes = fs::read(&path).unwrap();
            let strictly = mcap::MessageStream::new(&bytes).unwrap().map(Result::unwrap);
            assert_eq!(strictly.count() as i64, time_ns + 1);
        }
        recorder.finish().unwrap();

        let (bytes, mut longest) = (fs::read(&path).unwrap(), 0);
        for length in start..=bytes.len() {
            let times = times_in(&bytes[..length]).unwrap();
            assert!(times.len() >= longest && times.iter().copied().eq(0..times.len() as i64));
            longest = times.len();
        }
        assert_eq!(longest, 6);
        let classes = Recording::open(&path).unwrap().map(|entry| entry.unwrap().topic);
        assert_eq!(classes.take(2).collect::<Vec<_>>(), [topic::people("a"), topic::crops("a")]);
        assert!(times_in(b"not a recording, but long enough to be one").is_err());
    }
}
