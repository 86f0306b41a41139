//! Turns a TFLite network into ONNX that ONNX Runtime runs fast.
//!
//! It takes milliseconds, so it is done at each load and never stored: no import can be stale.

mod flatbuffer;
mod float;
mod graph;
mod onnx;
mod rewrite;
mod tensor;
mod tflite;

pub(crate) use onnx::batched_input;

use crate::{Device, Error, Manifest, Result};

/// Why a file cannot be imported.
#[derive(Debug)]
pub(crate) struct Refusal(String);

impl From<&str> for Refusal {
    fn from(cause: &str) -> Self {
        Self(cause.to_owned())
    }
}

fn require(condition: bool, otherwise: &str) -> Result<(), Refusal> {
    if condition { Ok(()) } else { Err(otherwise.into()) }
}

/// The ONNX form of a model file; one that is not TFLite is taken to be ONNX already.
pub(crate) fn to_onnx(file: Vec<u8>, manifest: &Manifest, device: Device) -> Result<Vec<u8>> {
    if file.get(4..8) != Some(b"TFL3") {
        return Ok(file);
    }
    let graph = tflite::read(&file, manifest.outputs.values())
        .map_err(|Refusal(cause)| Error::Import { name: manifest.name.clone(), cause })?;
    drop(file);
    let graph = rewrite::fold_padding(graph);
    Ok(match device {
        Device::Cpu => float::write(rewrite::keep_blocked_layout(graph), Some(1)),
        _ => float::write(graph, None),
    })
}
