//! Rewrites that change a network's speed and not its results.

use super::graph::{Activation, Conv, Graph, Layer, Op, Window};

/// Lets each convolution do its own padding, which saves a copy of its input.
pub fn fold_padding(graph: Graph) -> Graph {
    let folded = graph.rewrite(|graph, mut layer| {
        if let Op::Conv(conv) = &mut layer.op
            && let pad = &graph.layers[layer.inputs[0]]
            && let Op::Pad(padding) = pad.op
            && graph.layers[pad.inputs[0]].shape.channels == pad.shape.channels
        {
            conv.window.padding =
                std::array::from_fn(|side| conv.window.padding[side] + padding[side]);
            layer.inputs = pad.inputs.clone();
        }
        graph.push(layer)
    });
    folded.pruned()
}

/// ONNX Runtime runs convolutions in a blocked layout, and converts to and fro around any layer that it cannot run
/// in it. That costs the face mesh four times its arithmetic, so PReLU and channel padding become convolutions.
pub fn keep_blocked_layout(graph: Graph) -> Graph {
    graph.rewrite(|graph, layer| {
        let channels = layer.shape.channels;
        let pointwise = |depthwise, weights| {
            Op::Conv(Conv { window: Window::POINT, depthwise, weights, bias: vec![0.0; channels] })
        };
        match &layer.op {
            // x + (1 - slope) * relu(-x): the ReLU and the sum each fuse into a convolution.
            Op::PRelu { slopes } => {
                let negate =
                    Layer::new(pointwise(true, vec![-1.0; channels]), &layer.inputs, layer.shape);
                let negative_part = graph.push(Layer { activation: Activation::Relu, ..negate });
                let gains = slopes.iter().map(|slope| 1.0 - slope).collect();
                let correction =
                    graph.push(Layer::new(pointwise(true, gains), &[negative_part], layer.shape));
                graph.push(Layer {
                    op: Op::Add,
                    inputs: vec![correction, layer.inputs[0]],
                    ..layer
                })
            }
            Op::Pad([0, 0, 0, 0]) if channels <= WIDEST_COPY => {
                let kept = graph.layers[layer.inputs[0]].shape.channels;
                let identity = (0..channels * kept)
                    .map(|index| f32::from(index / kept == index % kept))
                    .collect();
                graph.push(Layer { op: pointwise(false, identity), ..layer })
            }
            _ => graph.push(layer),
        }
    })
}

/// Copying by convolution costs the square of the channels, so past this the layout change is cheaper.
const WIDEST_COPY: usize = 128;
