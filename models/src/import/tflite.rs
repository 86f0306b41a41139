//! Reads the operators of a TFLite file into a graph, checking that their shapes agree.
//! Fields are read by their index in TFLite's `schema.fbs`.

use std::collections::HashMap;

use super::flatbuffer::Table;
use super::graph::{Activation, Conv, Graph, Id, Layer, Op, Shape, Window};
use super::tensor::{MOST_VALUES, Tensor};
use super::{Refusal, require};

const ADD: i32 = 0;
const CONCATENATION: i32 = 2;
const CONV_2D: i32 = 3;
const DEPTHWISE_CONV_2D: i32 = 4;
const DEPTH_TO_SPACE: i32 = 5;
const DEQUANTIZE: i32 = 6;
const LOGISTIC: i32 = 14;
const MAX_POOL_2D: i32 = 17;
const RESHAPE: i32 = 22;
const RESIZE_BILINEAR: i32 = 23;
const PAD: i32 = 34;
const PRELU: i32 = 54;
const DENSIFY: i32 = 124;

const MOST_OPERATORS: usize = 10_000;
const MOST_CHANNELS: usize = 8192;

/// Reads the layers that the named outputs need.
pub fn read<'a>(bytes: &[u8], outputs: impl Iterator<Item = &'a String>) -> Result<Graph, Refusal> {
    let model = Table::root(bytes)?;
    let subgraph = *model.tables(2)?.first().ok_or("the file holds no network")?;
    let buffers = model.tables(4)?;
    let tensors = subgraph.tables(0)?.into_iter().map(|table| Tensor::new(table, &buffers));
    let mut reader = Reader { tensors: tensors.collect::<Result<_, _>>()?, ..Reader::default() };

    let [input] = indices(subgraph, 1)?[..] else {
        return Err("the network must have one input".into());
    };
    reader.add(input, Layer::new(Op::Input, &[], reader.tensor(input)?.shape()?));

    let (codes, operators) = (model.tables(1)?, subgraph.tables(3)?);
    require(operators.len() <= MOST_OPERATORS, "the network has too many operators")?;
    for operator in operators {
        let code =
            codes.get(operator.scalar(0, 0u32)? as usize).ok_or("an operator has no code")?;
        // Older files have only the one-byte code, and newer ones cap it at 127.
        reader.operator(code.scalar(3, 0i32)?.max(code.scalar(0, 0i8)?.into()), operator)?;
    }

    let offered = indices(subgraph, 2)?;
    for name in outputs {
        let is_named = |&&index: &&usize| {
            reader.tensor(index).and_then(|t| t.name()).is_ok_and(|n| n == name.as_bytes())
        };
        let index = offered
            .iter()
            .find(is_named)
            .ok_or_else(|| Refusal(format!("it has no output `{name}`")))?;
        let id = reader.row(reader.layer(*index)?);
        reader.graph.outputs.push((name.clone(), id));
    }
    Ok(reader.graph.pruned())
}

fn indices(table: Table, field: u16) -> Result<Vec<usize>, Refusal> {
    Ok(table.list::<u32>(field)?.into_iter().map(|index| index as usize).collect())
}

#[derive(Default)]
struct Reader<'a> {
    tensors: Vec<Tensor<'a>>,
    layer_of_tensor: HashMap<usize, Id>,
    graph: Graph,
    values_read: usize,
}

impl<'a> Reader<'a> {
    fn operator(&mut self, code: i32, operator: Table) -> Result<(), Refusal> {
        let inputs = indices(operator, 1)?;
        let input = |place: usize| inputs.get(place).copied().ok_or("an operator lacks an input");
        let [output] = indices(operator, 2)?[..] else {
            return Err("an operator must have one output".into());
        };
        let declared = self.tensor(output)?;
        if matches!(code, DEQUANTIZE | DENSIFY) {
            // Both only unpack weights, which `Tensor::floats` does when they are used.
            self.tensors[output] = self.tensor(input(0)?)?;
            return Ok(());
        }

        let mut sources = vec![self.layer(input(0)?)?];
        let options = Options(operator.table(4)?);
        if matches!(code, RESHAPE | CONCATENATION) {
            if code == CONCATENATION {
                require(
                    options.int(0, 0)? == 1 && options.byte(1)? == 0,
                    "only joins along axis 1 are supported",
                )?;
                require(inputs.len() <= 64, "too many tensors are joined")?;
                sources =
                    inputs.iter().map(|&index| self.layer(index)).collect::<Result<_, _>>()?;
            }
            let rows: Vec<_> = sources.into_iter().map(|id| self.row(id)).collect();
            let channels = rows.iter().map(|&id| self.graph.layers[id].shape.channels).sum();
            require(channels == declared.len()?, "a reshape changes the number of values")?;
            let id = match rows[..] {
                [only] => only,
                _ => self.graph.push(Layer::new(
                    Op::Concat,
                    &rows,
                    Shape { height: 1, width: 1, channels },
                )),
            };
            self.layer_of_tensor.insert(output, id);
            return Ok(());
        }

        if code == ADD {
            sources.push(self.layer(input(1)?)?);
        }
        require(
            !sources.iter().any(|&id| self.graph.layers[id].is_row()),
            "layers after a reshape are not supported",
        )?;
        let (from, to) = (self.graph.layers[sources[0]].shape, declared.shape()?);
        require(to.channels <= MOST_CHANNELS, "a layer has too many channels")?;
        let (op, activation, shapes_agree) = match code {
            CONV_2D | DEPTHWISE_CONV_2D => {
                let depthwise = code == DEPTHWISE_CONV_2D;
                let activation_field = if depthwise { 4 } else { 3 };
                let dilation =
                    [options.int(activation_field + 1, 1)?, options.int(activation_field + 2, 1)?];
                require(dilation == [1, 1], "dilated convolutions are not supported")?;
                let conv = self.conv(depthwise, [input(1)?, input(2)?], options, from, to)?;
                (
                    Op::Conv(conv),
                    options.activation(activation_field)?,
                    !depthwise || from.channels == to.channels,
                )
            }
            ADD => (
                Op::Add,
                options.activation(0)?,
                from == to && self.graph.layers[sources[1]].shape == to,
            ),
            PRELU => {
                let slopes = self.floats(input(1)?)?;
                let agree = from == to && slopes.len() == to.channels;
                (Op::PRelu { slopes }, Activation::None, agree)
            }
            PAD => {
                let counts: Vec<_> = self.tensor(input(1)?)?.counts().take(9).collect();
                let [0, 0, top, bottom, left, right, 0, extra] = counts[..] else {
                    return Err(
                        "only padding around the picture and after its channels is supported"
                            .into(),
                    );
                };
                let (height, width) = (from.height + top + bottom, from.width + left + right);
                let agree = to == Shape { height, width, channels: from.channels + extra };
                (Op::Pad([top, left, bottom, right]), Activation::None, agree)
            }
            MAX_POOL_2D => {
                let window = options.window([options.int(4, 0)?, options.int(3, 0)?], from, to)?;
                (Op::MaxPool(window), options.activation(5)?, from.channels == to.channels)
            }
            RESIZE_BILINEAR => {
                require(
                    [options.byte(2)?, options.byte(3)?] == [0, 1],
                    "only half-pixel resizing is supported",
                )?;
                (Op::Resize, Activation::None, from.channels == to.channels)
            }
            DEPTH_TO_SPACE => {
                let block = options.int(0, 0)?.min(MOST_CHANNELS);
                let agree = [from.height * block, from.width * block, from.channels]
                    == [to.height, to.width, to.channels * block * block];
                (Op::DepthToSpace { block }, Activation::None, agree)
            }
            LOGISTIC => (Op::Sigmoid, Activation::None, from == to),
            _ => return Err(Refusal(format!("the built-in operator {code} is not supported"))),
        };
        require(shapes_agree, "an operator's shapes do not agree")?;
        self.add(output, Layer { activation, ..Layer::new(op, &sources, to) });
        Ok(())
    }

    fn conv(
        &mut self,
        depthwise: bool,
        [weights, bias]: [usize; 2],
        options: Options,
        from: Shape,
        to: Shape,
    ) -> Result<Conv, Refusal> {
        let [filters, height, width, depth] = self.tensor(weights)?.dims()?[..] else {
            return Err("a convolution's weights must have four dimensions".into());
        };
        let (stored, bias) = (self.floats(weights)?, self.floats(bias)?);
        let agree = [filters, depth, bias.len()]
            == [if depthwise { 1 } else { to.channels }, from.channels, to.channels];
        require(agree, "a convolution's weights do not fit its shapes")?;
        // TFLite keeps channels last in both kinds of filter.
        let area = height * width;
        let weights = match area {
            1 => stored,
            _ => (stored.chunks(area * depth))
                .flat_map(|filter| {
                    (0..depth)
                        .flat_map(move |channel| filter[channel..].iter().step_by(depth).copied())
                })
                .collect(),
        };
        Ok(Conv { window: options.window([height, width], from, to)?, depthwise, weights, bias })
    }

    fn floats(&mut self, index: usize) -> Result<Vec<f32>, Refusal> {
        let tensor = self.tensor(index)?;
        self.values_read += tensor.len()?;
        require(self.values_read <= MOST_VALUES, "the network has too many weights")?;
        tensor.floats()
    }

    fn tensor(&self, index: usize) -> Result<Tensor<'a>, Refusal> {
        Ok(*self.tensors.get(index).ok_or("an operator names a tensor that is missing")?)
    }

    fn layer(&self, index: usize) -> Result<Id, Refusal> {
        Ok(*self
            .layer_of_tensor
            .get(&index)
            .ok_or("an operator uses a tensor that nothing has computed")?)
    }

    fn add(&mut self, index: usize, layer: Layer) {
        self.layer_of_tensor.insert(index, self.graph.push(Layer { tensor: Some(index), ..layer }));
    }

    fn row(&mut self, id: Id) -> Id {
        let layer = &self.graph.layers[id];
        if layer.is_row() {
            return id;
        }
        let channels = layer.shape.height * layer.shape.width * layer.shape.channels;
        self.graph.push(Layer::new(Op::Flatten, &[id], Shape { height: 1, width: 1, channels }))
    }
}

#[derive(Clone, Copy)]
struct Options<'a>(Option<Table<'a>>);

impl Options<'_> {
    fn int(self, field: u16, default: u32) -> Result<usize, Refusal> {
        Ok(self.0.map_or(Ok(default), |table| table.scalar(field, default))? as usize)
    }

    fn byte(self, field: u16) -> Result<u8, Refusal> {
        self.0.map_or(Ok(0), |table| table.scalar(field, 0))
    }

    fn activation(self, field: u16) -> Result<Activation, Refusal> {
        match self.byte(field)? {
            0 => Ok(Activation::None),
            1 => Ok(Activation::Relu),
            3 => Ok(Activation::Relu6),
            _ => Err("the only activations supported are ReLU, ReLU6 and PReLU".into()),
        }
    }

    /// Convolution and pooling options both start with the padding mode, then the strides across and down.
    fn window(self, size: [usize; 2], from: Shape, to: Shape) -> Result<Window, Refusal> {
        let (same_size, stride) = (self.byte(0)? == 0, [self.int(2, 0)?, self.int(1, 0)?]);
        let mut padding = [0; 4];
        for (axis, (from, to)) in
            [(from.height, to.height), (from.width, to.width)].into_iter().enumerate()
        {
            let (size, stride) = (size[axis], stride[axis]);
            let places = if same_size { from } else { (from + 1).saturating_sub(size) };
            require(
                size > 0 && stride > 0 && places.div_ceil(stride) == to,
                "a window does not fit its shapes",
            )?;
            let total = ((to - 1) * stride + size).saturating_sub(from);
            (padding[axis], padding[axis + 2]) = (total / 2, total - total / 2);
        }
        Ok(Window { size, stride, padding })
    }
}
