//! Whatever is accepted from a socket can be sent on, and reads the same afterwards.
#![no_main]

use attune_protocol::{
    Bodies, Command, Crops, Event, Faces, Health, Image, People, PerFrame, Reply, Value, wire,
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let payload = wire::split(bytes).map_or(bytes, |(_, payload)| payload);
    if wire::check(payload, wire::MAX_RESULT_BYTES).is_err() {
        return;
    }
    macro_rules! read_as {
        ($($message:ty),*) => {$(
            if let Ok(message) = wire::decode::<$message>(payload) {
                let again = wire::encode_payload(&message).unwrap();
                assert_eq!(wire::decode::<$message>(&again).unwrap(), message);
            }
        )*};
    }
    assert!(wire::decode::<Value>(payload).is_ok());
    read_as!(People, Event, Health, Command, Reply, PerFrame<Image>);
    read_as!(PerFrame<Faces>, PerFrame<Bodies>, PerFrame<Crops>);
});
