//! Builds a ResNet-18 without its classifier around a file of weights, which holds no graph.
//! The tensors are named as in timm and torchvision.

use safetensors::{Dtype, SafeTensors};

use super::float::window_attributes;
use super::graph::Window;
use super::onnx::Writer;
use super::{Refusal, require};
use crate::Input;

/// Each stage has two blocks.
const STAGE_CHANNELS: [usize; 4] = [64, 128, 256, 512];

struct Builder<'a> {
    weights: SafeTensors<'a>,
    onnx: Writer,
}

/// A value of the graph, and how many channels it has.
type Value = (String, usize);

/// With no `batch`, the network takes any number of pictures at once.
pub fn write(file: &[u8], input: &Input, batch: Option<usize>) -> Result<Vec<u8>, Refusal> {
    let weights = SafeTensors::deserialize(file).map_err(|error| Refusal(error.to_string()))?;
    let mut net = Builder { weights, onnx: Writer::default() };
    let dims = [batch, Some(3), Some(input.height as usize), Some(input.width as usize)];
    let picture = (net.onnx.input::<f32>("picture", &dims), 3);

    let stem = net.convolve(&picture, ["conv1", "bn1"], STAGE_CHANNELS[0], window(7, 2))?;
    let (stem, channels) = net.relu(&stem);
    let mut x = (net.onnx.node("MaxPool", &[&stem], window_attributes(&window(3, 2))), channels);
    for (stage, channels) in (1..).zip(STAGE_CHANNELS) {
        for block in 0..2 {
            x = net.block(&x, &format!("layer{stage}.{block}"), channels)?;
        }
    }
    let pooled = net.onnx.node("GlobalAveragePool", &[&x.0], vec![]);
    let features = net.onnx.node("Flatten", &[&pooled], vec![]);
    net.onnx.output("features", &features, &[batch, Some(x.1)]);
    Ok(net.onnx.finish())
}

fn window(size: usize, stride: usize) -> Window {
    Window { size: [size; 2], stride: [stride; 2], padding: [size / 2; 4] }
}

impl Builder<'_> {
    fn block(&mut self, x: &Value, name: &str, channels: usize) -> Result<Value, Refusal> {
        let stride = if channels == x.1 { 1 } else { 2 };
        let mut convolve = |x: &Value, [conv, norm]: [&str; 2], window| {
            let names = [&*format!("{name}.{conv}"), &*format!("{name}.{norm}")];
            self.convolve(x, names, channels, window)
        };
        let shortcut = match stride {
            1 => x.clone(),
            _ => convolve(x, ["downsample.0", "downsample.1"], window(1, stride))?,
        };
        let inner = convolve(x, ["conv1", "bn1"], window(3, stride))?;
        let inner = self.relu(&inner);
        let names = [&*format!("{name}.conv2"), &*format!("{name}.bn2")];
        let (residual, _) = self.convolve(&inner, names, channels, window(3, 1))?;
        let sum = self.onnx.node("Add", &[&residual, &shortcut.0], vec![]);
        Ok(self.relu(&(sum, channels)))
    }

    /// ONNX Runtime folds the normalisation into the convolution. Its default epsilon is PyTorch's.
    fn convolve(
        &mut self,
        x: &Value,
        [conv, norm]: [&str; 2],
        channels: usize,
        window: Window,
    ) -> Result<Value, Refusal> {
        let [height, width] = window.size;
        let filters = self.tensor(&format!("{conv}.weight"), &[channels, x.1, height, width])?;
        let mut inputs =
            vec![self.onnx.node("Conv", &[&x.0, &filters], window_attributes(&window))];
        for part in ["weight", "bias", "running_mean", "running_var"] {
            inputs.push(self.tensor(&format!("{norm}.{part}"), &[channels])?);
        }
        let inputs: Vec<_> = inputs.iter().map(String::as_str).collect();
        Ok((self.onnx.node("BatchNormalization", &inputs, vec![]), channels))
    }

    fn relu(&mut self, x: &Value) -> Value {
        (self.onnx.node("Relu", &[&x.0], vec![]), x.1)
    }

    fn tensor(&mut self, name: &str, dims: &[usize]) -> Result<String, Refusal> {
        let wanted = format!("a ResNet-18 has a float32 tensor `{name}` of {dims:?}");
        let tensor = self.weights.tensor(name).map_err(|_| wanted.as_str())?;
        require(tensor.dtype() == Dtype::F32 && tensor.shape() == dims, &wanted)?;
        let values = tensor.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
        Ok(self.onnx.constant(dims, &values.collect::<Vec<_>>()))
    }
}

#[cfg(test)]
mod tests {
    use opencv::core::{Mat, MatTraitConst, Vec3b};

    use super::*;
    use crate::{Cache, Device, EngineOptions, Library, Manifest};

    #[test]
    fn it_gives_what_pytorch_gives_with_the_same_weights() {
        let library =
            Library::open(Cache::new(Cache::default_dir()), EngineOptions::default()).unwrap();
        let bytes: Vec<_> = (0..160 * 160 * 3u64).map(|at| (at * at / 7919) as u8).collect();
        let picture = Mat::new_rows_cols_with_bytes::<Vec3b>(160, 160, &bytes).unwrap();
        let mut network = library.load("resnet18", Device::Cpu).unwrap();
        let outputs = network.run(&[picture.try_clone().unwrap()]).unwrap();
        let features = outputs.get(0, "features").unwrap();
        assert_eq!(features.len(), 512);
        let sums = [9.85, 11.0721, 13.8417, 11.7459, 11.5097, 7.1386, 10.9361, 9.5542];
        for (part, sum) in features.chunks(64).zip(sums) {
            assert!((part.iter().sum::<f32>() - sum).abs() < 0.002, "{part:?}");
        }
    }

    #[test]
    fn the_weights_of_another_network_are_refused_by_name() {
        let input = Manifest::find("resnet18").unwrap().input;
        let Refusal(cause) = write(b"\x02\0\0\0\0\0\0\0{}", &input, None).unwrap_err();
        assert!(cause.contains("`conv1.weight`"), "{cause}");
        assert!(write(b"\xff\xff", &input, None).is_err());
    }
}
