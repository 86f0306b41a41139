//! Writes a graph as ONNX whose calibrated layers run on bytes, and the others on floats.

use super::calibration::{Calibration, Code};
use super::float::{window_attributes, write_layer};
use super::graph::{Conv, Graph, Op};
use super::onnx::{Writer, int};

/// ONNX Runtime's fast int8 kernels take channels in whole blocks.
const CHANNEL_BLOCK: usize = 16;

/// Without VNNI, x86 sums pairs of byte products in 16 bits, which a larger weight would saturate.
/// Depthwise kernels widen first. One limit for all processors gives all the same results.
const LARGEST_MIXING_WEIGHT: f32 = 64.0;

/// Arm has not been measured.
pub fn suits_this_cpu() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

struct Bytes {
    name: String,
    code: Code,
    /// With the unused ones that fill the last block.
    channels: usize,
}

/// A layer's result in both forms. The writer drops a conversion that nothing reads.
struct Value {
    floats: String,
    bytes: Option<Bytes>,
}

pub fn write(graph: Graph, calibration: &Calibration) -> Vec<u8> {
    let mut onnx = Writer::default();
    let mut values: Vec<Value> = Vec::new();
    for layer in &graph.layers {
        let inputs: Option<Vec<_>> =
            layer.inputs.iter().map(|&id| values[id].bytes.as_ref()).collect();
        let bytes = match (&layer.op, inputs.as_deref(), calibration.code(layer)) {
            (Op::Conv(conv), Some([input]), Some(code)) => convolve(&mut onnx, conv, input, code),
            (Op::Add, Some([a, b]), Some(code)) => add(&mut onnx, a, b, code),
            (_, _, code) => {
                let inputs = layer
                    .inputs
                    .iter()
                    .map(|&id| (values[id].floats.as_str(), graph.layers[id].shape));
                let floats = write_layer(&mut onnx, layer, &inputs.collect::<Vec<_>>(), Some(1));
                values.push(Value {
                    bytes: code.map(|code| encode(&mut onnx, &floats, code)),
                    floats,
                });
                continue;
            }
        };
        values.push(Value { floats: decode(&mut onnx, &bytes), bytes: Some(bytes) });
    }
    for (name, id) in &graph.outputs {
        onnx.output(name, &values[*id].floats, &[Some(1), Some(graph.layers[*id].shape.channels)]);
    }
    onnx.finish()
}

/// Both codes are folded into the weights, so the operator's own scales are 1.
/// Zero padding would not stand for zero under an offset; only pointwise layers read such codes.
fn convolve(onnx: &mut Writer, conv: &Conv, input: &Bytes, code: Code) -> Bytes {
    let [filters, depth, height, width] = conv.weight_dims();
    let (channels, padded_depth) = match conv.depthwise {
        true => (input.channels, 1),
        false => (filters.next_multiple_of(CHANNEL_BLOCK), input.channels),
    };
    let (area, from) = (height * width, &input.code);
    let mut weights = vec![0i8; channels * padded_depth * area];
    let (mut scales, mut biases) = (vec![1.0f32; channels], vec![0i32; channels]);
    for (filter, exact) in conv.weights.chunks(depth * area).enumerate() {
        let source = |tap: usize| if conv.depthwise { filter } else { tap / area };
        let per_step = |tap: usize| exact[tap] * from.steps[source(tap)];
        let largest =
            (0..exact.len()).map(|tap| per_step(tap).abs()).fold(f32::MIN_POSITIVE, f32::max);
        let mut bias = conv.bias[filter] - code.offsets[filter];
        // The floor keeps the bias of a dead filter within 32 bits.
        let limit = if conv.depthwise { 127.0 } else { LARGEST_MIXING_WEIGHT };
        let scale = (largest / limit).max(bias.abs() * 1e-9).max(1e-12);
        for (tap, weight) in
            weights[filter * padded_depth * area..][..exact.len()].iter_mut().enumerate()
        {
            let (channel, wanted) = (source(tap), per_step(tap) / scale);
            *weight = (wanted + 0.5f32.copysign(wanted)) as i8;
            // The bias takes up the input's offset, and the mean effect of rounding the weight.
            let mean_steps = (from.means[channel] - from.offsets[channel]) / from.steps[channel];
            bias += exact[tap] * from.means[channel] - f32::from(*weight) * scale * mean_steps;
        }
        (scales[filter], biases[filter]) =
            (scale / code.steps[filter], (bias / scale).round() as i32);
    }

    let [one, weight_zero] = [onnx.constant(&[], &[1.0f32]), onnx.constant(&[], &[0i8])];
    let [input_zero, zero] = [from.zero, code.zero].map(|zero| onnx.constant(&[], &[zero]));
    let weights = onnx.constant(&[channels, padded_depth, height, width], &weights);
    let [scales, biases] =
        [onnx.constant(&[channels], &scales), onnx.constant(&[channels], &biases)];
    let mut attributes = window_attributes(&conv.window);
    attributes.push(int("group", if conv.depthwise { channels } else { 1 }));
    let inputs =
        [&input.name, &one, &input_zero, &weights, &scales, &weight_zero, &one, &zero, &biases];
    Bytes {
        name: onnx.node("QLinearConv", &inputs.map(String::as_str), attributes),
        code,
        channels,
    }
}

/// The calibration keeps the three codes' steps in proportion, and means add up, so one scale each is enough.
fn add(onnx: &mut Writer, a: &Bytes, b: &Bytes, code: Code) -> Bytes {
    let [[a_scale, a_zero], [b_scale, b_zero], [scale, zero]] =
        [&a.code, &b.code, &code].map(|code| scalars(onnx, code));
    let name = onnx.runtime_node(
        "QLinearAdd",
        &[&a.name, &a_scale, &a_zero, &b.name, &b_scale, &b_zero, &scale, &zero],
    );
    Bytes { name, code, channels: a.channels }
}

/// Only ever applied after a ReLU6, whose code is the same for all channels.
fn encode(onnx: &mut Writer, floats: &str, code: Code) -> Bytes {
    let [scale, zero] = scalars(onnx, &code);
    Bytes {
        name: onnx.node("QuantizeLinear", &[floats, &scale, &zero], vec![]),
        channels: code.steps.len(),
        code,
    }
}

fn decode(onnx: &mut Writer, Bytes { name, code, .. }: &Bytes) -> String {
    let channels = code.steps.len();
    let [start, end, axis] = [0, channels as i64, 1].map(|value| onnx.constant(&[1], &[value]));
    let [one, zero] = [onnx.constant(&[], &[1.0f32]), onnx.constant(&[], &[code.zero])];
    let [steps, offsets] =
        [&code.steps, &code.offsets].map(|values| onnx.constant(&[channels, 1, 1], values));
    let used = onnx.node("Slice", &[name, &start, &end, &axis], vec![]);
    let counts = onnx.node("DequantizeLinear", &[&used, &one, &zero], vec![]);
    let scaled = onnx.node("Mul", &[&counts, &steps], vec![]);
    onnx.node("Add", &[&scaled, &offsets], vec![])
}

fn scalars(onnx: &mut Writer, code: &Code) -> [String; 2] {
    [onnx.constant(&[], &code.steps[..1]), onnx.constant(&[], &[code.zero])]
}
