//! What the wire refuses, and what it tolerates.

use std::error::Error;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use attune_protocol::{Command, Event, EventGaps, Value, wire};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[cfg(test)]
fn map_of(value: Value) -> Vec<u8> {
    wire::encode_payload(&Value::Map(vec![("x".into(), value)])).unwrap()
}

fn refusal(payload: &[u8]) -> String {
    wire::check(payload, 1000).err().map(|error| error.to_string()).unwrap_or_default()
}

#[test]
fn a_cause_is_told_once() {
    let not_utf8 = Path::new(OsStr::from_bytes(b"\xff"));
    for (error, cause) in [
        (wire::decode::<Event>(&map_of(Value::Nil)).unwrap_err(), "missing field"),
        (wire::encode_payload(&not_utf8).unwrap_err(), "invalid UTF-8"),
    ] {
        assert!(error.to_string().contains(cause), "{error}");
        assert!(error.source().is_none(), "{error}");
    }
}

#[test]
fn each_refusal_names_its_cause() {
    let nested = |depth| (1..depth).fold(Value::Nil, |inner, _| Value::Array(vec![inner]));
    assert_eq!(refusal(&map_of(nested(wire::MAX_DEPTH))), "");
    assert!(refusal(&map_of(nested(wire::MAX_DEPTH + 1))).contains("nested"));
    assert!(refusal(&map_of(f32::NAN.into())).contains("not finite"));
    assert!(refusal(&map_of(Value::Map(vec![(1.into(), 1.into())]))).contains("key"));
    assert!(refusal(&map_of(Value::Ext(1, vec![0]))).contains("extension"));
    assert!(refusal(&map_of(Value::Binary(vec![0; 1000]))).contains("limit is 1000"));
    assert!(refusal(&[map_of(Value::Nil), vec![0]].concat()).contains("1 bytes after"));
    assert!(refusal(&[0x90]).contains("not a MessagePack map"));
    assert!(refusal(b"\x81\xa1x\xc6\xff\xff\xff\xff").contains("cannot read"));
}

#[test]
fn unknown_keys_are_ignored_and_other_versions_are_not() {
    let command = |v: u8| {
        let fields = serde_json::json!({"v": v, "node": "a", "command": "b", "later": [1]});
        wire::decode::<Command>(&wire::encode_payload(&fields).unwrap())
    };
    assert_eq!(command(1).unwrap(), Command::new("a", "b"));
    assert!(command(2).unwrap_err().to_string().contains("protocol version 2"));
}

#[test]
fn gaps_are_counted_by_kind_and_run() {
    let mut gaps = EventGaps::default();
    let mut missed = |kind: &str, run: &str, seq| {
        gaps.missed_before(&Event { kind: kind.into(), run: run.into(), seq, ..Event::default() })
    };
    assert_eq!(missed("left", "a", 4), 0);
    assert_eq!(missed("arrived", "a", 9), 0);
    assert_eq!(missed("left", "a", 5), 0);
    assert_eq!(missed("left", "a", 8), 2);
    assert_eq!(missed("left", "b", 1), 1);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_message_survives_the_wire_and_no_part_of_it_passes(topic in "[^\0]{1,20}", label: String, cut: usize) {
        let event = Event { label: Some(label), ..Event::default() };
        let bytes = wire::encode(&topic, &event).unwrap();
        let (read_topic, payload) = wire::split(&bytes).unwrap();
        prop_assert_eq!(read_topic, topic);
        prop_assert_eq!(refusal(payload), "");
        prop_assert_eq!(wire::decode::<Event>(payload).unwrap(), event);
        prop_assert_ne!(refusal(&payload[..cut % payload.len()]), "");
    }

    #[test]
    fn whatever_passes_the_check_decodes(at: usize, byte: u8) {
        let mut payload = wire::encode_payload(&Event::default()).unwrap();
        let at = at % payload.len();
        payload[at] = byte;
        prop_assert!(!refusal(&payload).is_empty() || wire::decode::<Value>(&payload).is_ok());
    }
}
