//! Turns a TFLite network, or the weights of a ResNet-18, into ONNX that ONNX Runtime runs fast.
//!
//! It takes milliseconds, so it is done at each load and never stored: no import can be stale.

mod calibration;
mod flatbuffer;
mod float;
mod graph;
mod int8;
mod onnx;
mod resnet;
mod rewrite;
mod tensor;
mod tflite;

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

/// The ONNX form of a model file; one that is neither TFLite nor safetensors is taken to be ONNX already.
pub fn to_onnx(file: Vec<u8>, manifest: &Manifest, device: Device) -> Result<Vec<u8>> {
    let onnx = if manifest.source.file_name().ends_with(".safetensors") {
        resnet::write(&file, &manifest.input, (device == Device::Cpu).then_some(1))
    } else if file.get(4..8) == Some(b"TFL3") {
        import(&file, manifest, device)
    } else {
        Ok(file)
    };
    onnx.map_err(|Refusal(cause)| Error::Import { name: manifest.name.clone(), cause })
}

fn import(file: &[u8], manifest: &Manifest, device: Device) -> Result<Vec<u8>, Refusal> {
    let graph = rewrite::fold_padding(tflite::read(file, manifest.outputs.values())?);
    if device != Device::Cpu {
        return Ok(float::write(graph, None));
    }
    let graph = rewrite::keep_blocked_layout(graph);
    Ok(if manifest.int8 && int8::suits_this_cpu() {
        int8::write(graph, &calibration::Calibration::of(manifest)?)
    } else {
        float::write(graph, Some(1))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Cache;

    #[test]
    fn damaged_files_are_imported_or_refused_and_never_panic() {
        let mut random = fastrand::Rng::with_seed(7);
        for name in ["face-detector", "face-mesh"] {
            let manifest = Manifest::find(name).unwrap();
            let whole = Cache::new(Cache::default_dir()).read(name, &manifest.source).unwrap();
            assert!(import(&whole, &manifest, Device::Cuda).is_ok());
            assert!(import(&whole[..whole.len() / 2], &manifest, Device::Cpu).is_err());
            let damaged = (0..200).map(|_| {
                let mut file = whole.clone();
                // The structure follows the weights.
                for _ in 0..random.usize(1..6) {
                    file[random.usize(whole.len() - 40_000..whole.len())] =
                        random.u8(..) >> random.u8(..8);
                }
                import(&file, &manifest, Device::Cpu)
            });
            let refused = damaged.filter(Result::is_err).count();
            assert!((20..200).contains(&refused), "{name}: {refused} refused");
        }
    }
}
