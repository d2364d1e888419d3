//! Builds an ONNX graph, operator by operator.

use prost::Message;
use rustc_hash::FxHashSet;

use crate::enclose::Precision;
use crate::import::proto::{self, Element};

const IR_VERSION: i64 = 8;
const OPSET: i64 = 17;

/// A tensor of the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(usize);

pub struct Builder {
    graph: proto::Graph,
    names: Vec<String>,
    /// Those that were given, and not made up.
    named: FxHashSet<String>,
    next_name: Option<String>,
    /// The type of every real number.
    pub real: Element,
}

impl Builder {
    pub fn new(name: &str, precision: Precision) -> Self {
        let real = if precision == Precision::Float32 { Element::Float } else { Element::Double };
        Self {
            graph: proto::Graph { name: name.to_owned(), ..Default::default() },
            names: Vec::new(),
            named: FxHashSet::default(),
            next_name: None,
            real,
        }
    }

    /// Gives the next tensor a name of its own.
    pub fn named(&mut self, name: impl Into<String>) -> &mut Self {
        self.next_name = Some(name.into());
        self
    }

    fn fresh(&mut self, name: Option<&str>) -> (Value, String) {
        let given = name.map(str::to_owned).or(self.next_name.take());
        self.named.extend(given.clone());
        let name = given.unwrap_or_else(|| format!("t{}", self.names.len()));
        self.names.push(name.clone());
        (Value(self.names.len() - 1), name)
    }

    /// A tensor with one row for each state of a batch.
    fn describe(name: &str, element: Element, columns: Option<usize>, doc: String) -> proto::ValueInfo {
        let batch = proto::Dimension { dim_param: Some("batch".to_owned()), dim_value: None };
        let columns = columns.map(|count| proto::Dimension { dim_value: Some(count as i64), dim_param: None });
        let shape = Some(proto::Shape { dim: [batch].into_iter().chain(columns).collect() });
        let tensor_type = Some(proto::TensorType { elem_type: element as i32, shape });
        proto::ValueInfo { name: name.to_owned(), r#type: Some(proto::Type { tensor_type }), doc_string: doc }
    }

    pub fn input(&mut self, name: &str, columns: &[&str]) -> Value {
        self.graph.input.push(Self::describe(name, self.real, Some(columns.len()), columns.join(", ")));
        self.fresh(Some(name)).0
    }

    pub fn output(&mut self, name: &str, value: Value, element: Element, columns: Option<&[&str]>) {
        self.graph.output.push(Self::describe(
            name,
            element,
            columns.map(<[_]>::len),
            columns.unwrap_or_default().join(", "),
        ));
        self.node("Identity", &[value], &[], Some(name));
    }

    fn node(&mut self, op: &str, inputs: &[Value], attributes: &[(&str, i64)], name: Option<&str>) -> Value {
        let (value, name) = self.fresh(name);
        let attribute = |&(name, i): &(&str, i64)| proto::Attribute {
            name: name.to_owned(),
            i: Some(i),
            r#type: proto::Attribute::INTEGER,
            ..Default::default()
        };
        self.graph.node.push(proto::Node {
            input: inputs.iter().map(|input| self.names[input.0].clone()).collect(),
            output: vec![name],
            op_type: op.to_owned(),
            attribute: attributes.iter().map(attribute).collect(),
            ..Default::default()
        });
        value
    }

    pub fn op(&mut self, op: &str, inputs: &[Value]) -> Value {
        self.node(op, inputs, &[], None)
    }

    pub fn op_with(&mut self, op: &str, inputs: &[Value], attribute: &str, setting: i64) -> Value {
        self.node(op, inputs, &[(attribute, setting)], None)
    }

    pub fn cast(&mut self, value: Value, to: Element) -> Value {
        self.op_with("Cast", &[value], "to", to as i64)
    }

    /// Adds up the last axis, which goes.
    pub fn sum(&mut self, value: Value) -> Value {
        let axis = self.integers(&[1], [-1]);
        self.op_with("ReduceSum", &[value, axis], "keepdims", 0)
    }

    /// Adds an axis of length one at `position`.
    pub fn unsqueeze(&mut self, value: Value, position: i64) -> Value {
        let axis = self.integers(&[1], [position]);
        self.op("Unsqueeze", &[value, axis])
    }

    /// Some columns of a batch.
    pub fn columns(&mut self, value: Value, columns: &[usize]) -> Value {
        let indices = self.integers(&[columns.len()], columns.iter().map(|&column| column as i64));
        self.op_with("Gather", &[value, indices], "axis", 1)
    }

    pub fn clamp(&mut self, value: Value, lo: Value, hi: Value) -> Value {
        let raised = self.op("Max", &[value, lo]);
        self.op("Min", &[raised, hi])
    }

    fn tensor<const N: usize>(
        &mut self,
        element: Element,
        dims: &[usize],
        values: impl Iterator<Item = [u8; N]>,
    ) -> Value {
        let (value, name) = self.fresh(None);
        let mut data = Vec::with_capacity(dims.iter().product());
        values.for_each(|bytes| data.push(bytes));
        let dims = dims.iter().map(|&dim| dim as i64).collect();
        self.graph.initializer.push(proto::Tensor {
            dims,
            data_type: element as i32,
            name,
            raw_data: data.into_flattened().into(),
            ..Default::default()
        });
        value
    }

    pub fn reals(&mut self, dims: &[usize], values: impl IntoIterator<Item = f64>) -> Value {
        match self.real {
            Element::Float => {
                self.tensor(self.real, dims, values.into_iter().map(|value| (value as f32).to_le_bytes()))
            }
            _ => self.tensor(self.real, dims, values.into_iter().map(f64::to_le_bytes)),
        }
    }

    pub fn real(&mut self, value: f64) -> Value {
        self.reals(&[], [value])
    }

    pub fn integers(&mut self, dims: &[usize], values: impl IntoIterator<Item = i64>) -> Value {
        self.tensor(Element::Int64, dims, values.into_iter().map(i64::to_le_bytes))
    }

    /// Looks `indices` up in a table of numbers below `bound`, which is stored as narrowly as it can be.
    pub fn look_up(
        &mut self,
        name: &str,
        table: impl ExactSizeIterator<Item = u32>,
        bound: usize,
        indices: Value,
    ) -> Value {
        let dims = [table.len()];
        self.named(name);
        let table = match bound {
            ..=0x100 => self.tensor(Element::Uint8, &dims, table.map(|entry| [entry as u8])),
            0x101..=0x1_0000 => self.tensor(Element::Uint16, &dims, table.map(|entry| (entry as u16).to_le_bytes())),
            _ => self.tensor(Element::Int32, &dims, table.map(u32::to_le_bytes)),
        };
        let found = self.op("Gather", &[table, indices]);
        self.cast(found, Element::Int64)
    }

    /// Drops what no output needs, since runtimes warn of it. Named tensors stay for `rav verify`.
    fn prune(&mut self) {
        let mut needed = std::mem::take(&mut self.named);
        for node in self.graph.node.iter().rev() {
            if node.output.iter().any(|name| needed.contains(name)) {
                needed.extend(node.input.iter().cloned());
            }
        }
        self.graph.node.retain(|node| node.output.iter().any(|name| needed.contains(name)));
        self.graph.initializer.retain(|tensor| needed.contains(&tensor.name));
    }

    pub fn finish(mut self, version: i64) -> Vec<u8> {
        self.prune();
        let opset_import = vec![proto::OperatorSet { version: OPSET, domain: String::new() }];
        proto::Model {
            ir_version: IR_VERSION,
            producer_name: "rav".to_owned(),
            model_version: version,
            graph: Some(self.graph),
            opset_import,
        }
        .encode_to_vec()
    }
}
