//! Writes a graph as float ONNX, channels first.

use super::graph::{Activation, Graph, Layer, Op, Shape, Window};
use super::onnx::{Attribute, Writer, int, ints, text};

/// With no `batch`, the network takes any number of pictures at once.
pub fn write(graph: Graph, batch: Option<usize>) -> Vec<u8> {
    let mut onnx = Writer::default();
    let mut values: Vec<String> = Vec::new();
    for layer in &graph.layers {
        let inputs: Vec<_> =
            layer.inputs.iter().map(|&id| (values[id].as_str(), graph.layers[id].shape)).collect();
        values.push(write_layer(&mut onnx, layer, &inputs, batch));
    }
    for (name, id) in &graph.outputs {
        onnx.output(name, &values[*id], &[batch, Some(graph.layers[*id].shape.channels)]);
    }
    onnx.finish()
}

pub fn write_layer(
    onnx: &mut Writer,
    layer: &Layer,
    inputs: &[(&str, Shape)],
    batch: Option<usize>,
) -> String {
    let to = layer.shape;
    let (x, from) = inputs.first().copied().unwrap_or(("", to));
    let all: Vec<_> = inputs.iter().map(|&(value, _)| value).collect();
    let value = match &layer.op {
        Op::Input => onnx
            .input::<f32>("picture", &[batch, Some(to.channels), Some(to.height), Some(to.width)]),
        Op::Conv(conv) => {
            let weights = onnx.constant(&conv.weight_dims(), &conv.weights);
            let bias = onnx.constant(&[to.channels], &conv.bias);
            let mut attributes = window_attributes(&conv.window);
            attributes.push(int("group", if conv.depthwise { to.channels } else { 1 }));
            onnx.node("Conv", &[x, &weights, &bias], attributes)
        }
        Op::Add => onnx.node("Add", &all, vec![]),
        Op::PRelu { slopes } => {
            let slopes = onnx.constant(&[to.channels, 1, 1], slopes);
            onnx.node("PRelu", &[x, &slopes], vec![])
        }
        &Op::Pad([top, left, bottom, right]) => {
            let counts = [0, 0, top, left, 0, to.channels - from.channels, bottom, right]
                .map(|count| count as i64);
            let counts = onnx.constant(&[8], &counts);
            onnx.node("Pad", &[x, &counts], vec![])
        }
        Op::MaxPool(window) => onnx.node("MaxPool", &[x], window_attributes(window)),
        Op::Resize => {
            let scales = [
                1.0,
                1.0,
                to.height as f32 / from.height as f32,
                to.width as f32 / from.width as f32,
            ];
            let scales = onnx.constant(&[4], &scales);
            onnx.node("Resize", &[x, "", &scales], vec![text("mode", "linear")])
        }
        Op::DepthToSpace { block } => {
            onnx.node("DepthToSpace", &[x], vec![int("blocksize", *block)])
        }
        Op::Sigmoid => onnx.node("Sigmoid", &[x], vec![]),
        Op::Flatten => {
            let channels_last = onnx.node("Transpose", &[x], vec![ints("perm", &[0, 2, 3, 1])]);
            onnx.node("Flatten", &[&channels_last], vec![])
        }
        Op::Concat => onnx.node("Concat", &all, vec![int("axis", 1)]),
    };
    match layer.activation {
        Activation::None => value,
        Activation::Relu => onnx.node("Relu", &[&value], vec![]),
        Activation::Relu6 => {
            let [low, high] = [0.0f32, 6.0].map(|limit| onnx.constant(&[], &[limit]));
            onnx.node("Clip", &[&value, &low, &high], vec![])
        }
    }
}

pub fn window_attributes(window: &Window) -> Vec<Attribute> {
    vec![
        ints("kernel_shape", &window.size),
        ints("strides", &window.stride),
        ints("pads", &window.padding),
    ]
}
