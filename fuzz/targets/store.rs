//! A damaged state file gives what was saved, or an error.
#![no_main]

#[allow(dead_code)]
#[path = "../../runtime/src/store.rs"]
mod store;

use store::Store;

const STATE: &str = "all that was learned";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, attune_fuzz::edited(&Store::seal(1, &STATE).unwrap(), bytes)).unwrap();
    if let Ok(state) = Store::read::<String>(file.path(), 1) {
        assert_eq!(state, STATE);
    }
    std::fs::write(&file, bytes).unwrap();
    Store::read::<attune_protocol::Value>(file.path(), 1).ok();
});
