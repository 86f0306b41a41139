//! Writes the few parts of ONNX's `onnx.proto` that we need.

use std::collections::HashSet;

use prost::Message;

/// The newest that the oldest ONNX Runtime we support reads.
const IR_VERSION: i64 = 8;
const OPSET: i64 = 13;
const MICROSOFT: &str = "com.microsoft";

/// A graph under construction. Its methods return the name of the value that they add.
#[derive(Message)]
pub struct Writer {
    #[prost(message, repeated, tag = 1)]
    nodes: Vec<Node>,
    #[prost(string, tag = 2)]
    name: String,
    #[prost(message, repeated, tag = 5)]
    constants: Vec<Constant>,
    #[prost(message, repeated, tag = 11)]
    inputs: Vec<Port>,
    #[prost(message, repeated, tag = 12)]
    outputs: Vec<Port>,
}

impl Writer {
    /// A dimension of `None` is chosen at each run.
    pub fn input<T: Element>(&mut self, name: &str, dims: &[Option<usize>]) -> String {
        self.inputs.push(Port::new::<T>(name, dims));
        name.to_owned()
    }

    pub fn output(&mut self, name: &str, value: &str, dims: &[Option<usize>]) {
        self.push("", "Identity", &[value], Vec::new(), name.to_owned());
        self.outputs.push(Port::new::<f32>(name, dims));
    }

    pub fn constant<T: Element>(&mut self, dims: &[usize], values: &[T]) -> String {
        let name = format!("constant{}", self.constants.len());
        let dims = dims.iter().map(|&dim| dim as i64).collect();
        self.constants.push(Constant {
            dims,
            element: T::CODE,
            name: name.clone(),
            data: T::bytes(values),
        });
        name
    }

    pub fn node(&mut self, op: &str, inputs: &[&str], attributes: Vec<Attribute>) -> String {
        self.push("", op, inputs, attributes, format!("{op}{}", self.nodes.len()))
    }

    /// An operator that only ONNX Runtime has.
    pub fn runtime_node(&mut self, op: &str, inputs: &[&str]) -> String {
        self.push(MICROSOFT, op, inputs, Vec::new(), format!("{op}{}", self.nodes.len()))
    }

    fn push(
        &mut self,
        domain: &str,
        op: &str,
        inputs: &[&str],
        attributes: Vec<Attribute>,
        output: String,
    ) -> String {
        let inputs = inputs.iter().map(|&input| input.to_owned()).collect();
        let (name, outputs) = (output.clone(), vec![output.clone()]);
        self.nodes.push(Node {
            inputs,
            outputs,
            name,
            op: op.to_owned(),
            attributes,
            domain: domain.to_owned(),
        });
        output
    }

    /// Leaves out what no output depends on, which ONNX Runtime would otherwise run.
    pub fn finish(mut self) -> Vec<u8> {
        let mut needed: HashSet<_> = self.outputs.iter().map(|port| port.name.clone()).collect();
        for node in self.nodes.iter().rev() {
            if needed.contains(&node.name) {
                needed.extend(node.inputs.iter().cloned());
            }
        }
        self.nodes.retain(|node| needed.contains(&node.name));
        self.constants.retain(|constant| needed.contains(&constant.name));
        let opsets = vec![
            Opset { domain: String::new(), version: OPSET },
            Opset { domain: MICROSOFT.into(), version: 1 },
        ];
        Model {
            ir_version: IR_VERSION,
            graph: Some(Self { name: "attune".into(), ..self }),
            opsets,
        }
        .encode_to_vec()
    }
}

pub trait Element: Copy {
    const CODE: i32;
    fn bytes(values: &[Self]) -> Vec<u8>;
}

macro_rules! elements {
    ($($type:ty = $code:literal),*) => {$(
        impl Element for $type {
            const CODE: i32 = $code;
            fn bytes(values: &[Self]) -> Vec<u8> {
                values.iter().map(|value| value.to_le_bytes()).collect::<Vec<_>>().into_flattened()
            }
        }
    )*};
}

elements!(f32 = 1, u8 = 2, i8 = 3, i32 = 6, i64 = 7);

#[derive(Message)]
pub struct Attribute {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(int64, optional, tag = 3)]
    int: Option<i64>,
    #[prost(string, optional, tag = 4)]
    text: Option<String>,
    #[prost(int64, repeated, tag = 8)]
    ints: Vec<i64>,
    #[prost(int32, tag = 20)]
    kind: i32,
}

pub fn int(name: &str, value: usize) -> Attribute {
    Attribute { name: name.into(), int: Some(value as i64), kind: 2, ..Attribute::default() }
}

pub fn text(name: &str, value: &str) -> Attribute {
    Attribute { name: name.into(), text: Some(value.into()), kind: 3, ..Attribute::default() }
}

pub fn ints(name: &str, values: &[usize]) -> Attribute {
    Attribute {
        name: name.into(),
        ints: values.iter().map(|&v| v as i64).collect(),
        kind: 7,
        ..Attribute::default()
    }
}

#[derive(Message)]
struct Model {
    #[prost(int64, tag = 1)]
    ir_version: i64,
    #[prost(message, tag = 7)]
    graph: Option<Writer>,
    #[prost(message, repeated, tag = 8)]
    opsets: Vec<Opset>,
}

#[derive(Message)]
struct Opset {
    #[prost(string, tag = 1)]
    domain: String,
    #[prost(int64, tag = 2)]
    version: i64,
}

#[derive(Message)]
struct Node {
    #[prost(string, repeated, tag = 1)]
    inputs: Vec<String>,
    #[prost(string, repeated, tag = 2)]
    outputs: Vec<String>,
    #[prost(string, tag = 3)]
    name: String,
    #[prost(string, tag = 4)]
    op: String,
    #[prost(message, repeated, tag = 5)]
    attributes: Vec<Attribute>,
    #[prost(string, tag = 7)]
    domain: String,
}

#[derive(Message)]
struct Constant {
    #[prost(int64, repeated, tag = 1)]
    dims: Vec<i64>,
    #[prost(int32, tag = 2)]
    element: i32,
    #[prost(string, tag = 8)]
    name: String,
    #[prost(bytes, tag = 9)]
    data: Vec<u8>,
}

#[derive(Message)]
struct Port {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(message, tag = 2)]
    kind: Option<PortType>,
}

impl Port {
    fn new<T: Element>(name: &str, dims: &[Option<usize>]) -> Self {
        let dim = |size: &Option<usize>| Dim {
            size: size.map(|s| s as i64),
            name: size.is_none().then(|| "N".into()),
        };
        let tensor = TensorType {
            element: T::CODE,
            shape: Some(Dims { dims: dims.iter().map(dim).collect() }),
        };
        Self { name: name.to_owned(), kind: Some(PortType { tensor: Some(tensor) }) }
    }
}

#[derive(Message)]
struct PortType {
    #[prost(message, tag = 1)]
    tensor: Option<TensorType>,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = 1)]
    element: i32,
    #[prost(message, tag = 2)]
    shape: Option<Dims>,
}

#[derive(Message)]
struct Dims {
    #[prost(message, repeated, tag = 1)]
    dims: Vec<Dim>,
}

#[derive(Message)]
struct Dim {
    #[prost(int64, optional, tag = 1)]
    size: Option<i64>,
    #[prost(string, optional, tag = 2)]
    name: Option<String>,
}
