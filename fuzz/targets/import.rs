//! A damaged TFLite network is imported or refused.
#![no_main]

use std::sync::LazyLock;

use attune_models::{Cache, Device, Manifest};

static MODELS: LazyLock<[(Manifest, Vec<u8>); 3]> = LazyLock::new(|| {
    ["face-detector", "face-mesh", "body-landmarks"].map(|name| {
        let file = Cache::new(Cache::default_dir()).file(name).unwrap();
        (Manifest::find(name).unwrap(), std::fs::read(file).unwrap())
    })
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((choice, edits)) = bytes.split_first() else { return };
    let (manifest, file) = &MODELS[usize::from(choice / 2) % MODELS.len()];
    let device = if choice % 2 == 0 { Device::Cpu } else { Device::Cuda };
    attune_models::to_onnx(attune_fuzz::edited(file, edits), manifest, device).ok();
});
