//! A convolutional network as a list of layers, each after its inputs. The first is the picture.

/// A layer's place in the list.
pub type Id = usize;

#[derive(Clone, Default)]
pub struct Graph {
    pub layers: Vec<Layer>,
    pub outputs: Vec<(String, Id)>,
}

#[derive(Clone)]
pub struct Layer {
    pub op: Op,
    pub inputs: Vec<Id>,
    pub activation: Activation,
    pub shape: Shape,
    /// The TFLite tensor that holds these values, if any does.
    pub tensor: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub height: usize,
    pub width: usize,
    pub channels: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Activation {
    None,
    Relu,
    Relu6,
}

#[derive(Clone)]
pub enum Op {
    Input,
    Conv(Conv),
    Add,
    PRelu {
        slopes: Vec<f32>,
    },
    /// Zeros around the picture, and after the last channel up to the layer's shape.
    Pad(Padding),
    MaxPool(Window),
    /// Bilinear, with pixel centres at halves.
    Resize,
    DepthToSpace {
        block: usize,
    },
    Sigmoid,
    /// To one row, in the order height, width, channels.
    Flatten,
    /// Joins rows end to end.
    Concat,
}

/// Top, left, bottom, right.
pub type Padding = [usize; 4];

#[derive(Clone, Copy, PartialEq)]
pub struct Window {
    pub size: [usize; 2],
    pub stride: [usize; 2],
    pub padding: Padding,
}

#[derive(Clone)]
pub struct Conv {
    pub window: Window,
    pub depthwise: bool,
    /// One filter for each output channel, each in the order input channel, row, column.
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
}

impl Window {
    pub const POINT: Self = Self { size: [1, 1], stride: [1, 1], padding: [0; 4] };

    pub fn area(&self) -> usize {
        self.size[0] * self.size[1]
    }
}

impl Conv {
    pub fn filter_len(&self) -> usize {
        self.weights.len() / self.bias.len()
    }

    pub fn weight_dims(&self) -> [usize; 4] {
        [
            self.bias.len(),
            self.filter_len() / self.window.area(),
            self.window.size[0],
            self.window.size[1],
        ]
    }
}

impl Layer {
    pub fn new(op: Op, inputs: &[Id], shape: Shape) -> Self {
        Self { op, inputs: inputs.to_vec(), activation: Activation::None, shape, tensor: None }
    }

    pub fn is_row(&self) -> bool {
        matches!(self.op, Op::Flatten | Op::Concat)
    }
}

impl Graph {
    pub fn push(&mut self, layer: Layer) -> Id {
        self.layers.push(layer);
        self.layers.len() - 1
    }

    /// Builds a new graph. `replace` gets each layer, its inputs already in the new graph, and says what stands for it.
    pub fn rewrite(self, mut replace: impl FnMut(&mut Self, Layer) -> Id) -> Self {
        let mut graph = Self::default();
        let mut new_ids = Vec::with_capacity(self.layers.len());
        for mut layer in self.layers {
            layer.inputs.iter_mut().for_each(|input| *input = new_ids[*input]);
            new_ids.push(replace(&mut graph, layer));
        }
        graph.outputs = self.outputs.into_iter().map(|(name, id)| (name, new_ids[id])).collect();
        graph
    }

    /// Drops the layers that no output depends on.
    pub fn pruned(self) -> Self {
        let mut needed = vec![false; self.layers.len()];
        self.outputs.iter().for_each(|&(_, id)| needed[id] = true);
        for (id, layer) in self.layers.iter().enumerate().rev() {
            if needed[id] {
                layer.inputs.iter().for_each(|&input| needed[input] = true);
            }
        }
        let mut needed = needed.into_iter();
        self.rewrite(
            |graph, layer| if needed.next() == Some(true) { graph.push(layer) } else { Id::MAX },
        )
    }
}
