//! Builds an ONNX graph, operator by operator.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::format::proto::{self, Element};
use crate::kernel::arithmetic::Precision;

const IR_VERSION: i64 = 8;
const OPSET: i64 = 17;

/// A tensor of the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tensor(usize);

pub struct Builder {
    graph: proto::Graph,
    names: Vec<String>,
    /// Those that were given, and not made up.
    named: FxHashSet<String>,
    next_name: Option<String>,
    /// The shape of one column, once constants are spread over the batch.
    batch: Option<Tensor>,
    constants: FxHashMap<u64, Tensor>,
    matrices: FxHashMap<Vec<Tensor>, Tensor>,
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
            batch: None,
            constants: FxHashMap::default(),
            matrices: FxHashMap::default(),
            real,
        }
    }

    /// Gives the next tensor this name, unless another has it.
    pub fn named(&mut self, name: impl Into<String>) -> &mut Self {
        self.next_name = Some(name.into());
        self
    }

    fn fresh(&mut self, name: Option<&str>) -> (Tensor, String) {
        let given = name.map(str::to_owned).or(self.next_name.take());
        let given = given.filter(|given| !given.is_empty() && self.named.insert(given.clone()));
        let name = given.unwrap_or_else(|| format!("t{}", self.names.len()));
        self.names.push(name.clone());
        (Tensor(self.names.len() - 1), name)
    }

    /// A tensor with one row for each state of a batch.
    fn describe(name: &str, element: Element, columns: Option<usize>, doc: String) -> proto::ValueInfo {
        let batch = proto::Dimension { dim_param: Some("batch".to_owned()), dim_value: None };
        let columns = columns.map(|count| proto::Dimension { dim_value: Some(count as i64), dim_param: None });
        let shape = Some(proto::Shape { dim: [batch].into_iter().chain(columns).collect() });
        let tensor_type = Some(proto::TensorType { elem_type: element as i32, shape });
        proto::ValueInfo { name: name.to_owned(), r#type: Some(proto::Type { tensor_type }), doc_string: doc }
    }

    pub fn input(&mut self, name: &str, columns: &[String]) -> Tensor {
        self.graph.input.push(Self::describe(name, self.real, Some(columns.len()), columns.join(", ")));
        self.fresh(Some(name)).0
    }

    pub fn output(&mut self, name: &str, value: Tensor, element: Element, columns: Option<&[String]>) {
        self.graph.output.push(Self::describe(
            name,
            element,
            columns.map(<[_]>::len),
            columns.unwrap_or_default().join(", "),
        ));
        self.node("Identity", &[value], &[], Some(name));
    }

    fn node(&mut self, op: &str, inputs: &[Tensor], attributes: &[(&str, i64)], name: Option<&str>) -> Tensor {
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

    pub fn op(&mut self, op: &str, inputs: &[Tensor]) -> Tensor {
        self.node(op, inputs, &[], None)
    }

    pub fn op_with(&mut self, op: &str, inputs: &[Tensor], attribute: &str, setting: i64) -> Tensor {
        self.node(op, inputs, &[(attribute, setting)], None)
    }

    pub fn cast(&mut self, value: Tensor, to: Element) -> Tensor {
        self.op_with("Cast", &[value], "to", to as i64)
    }

    /// Adds up the last axis, which goes.
    pub fn sum(&mut self, value: Tensor) -> Tensor {
        let axis = self.integers(&[1], [-1]);
        self.op_with("ReduceSum", &[value, axis], "keepdims", 0)
    }

    /// Some columns of a batch.
    pub fn columns(&mut self, value: Tensor, columns: &[usize]) -> Tensor {
        let indices = self.integers(&[columns.len()], columns.iter().map(|&column| column as i64));
        self.op_with("Gather", &[value, indices], "axis", 1)
    }

    pub fn clamp(&mut self, value: Tensor, lo: Tensor, hi: Tensor) -> Tensor {
        let raised = self.op("Max", &[value, lo]);
        self.op("Min", &[raised, hi])
    }

    fn tensor<const N: usize>(
        &mut self,
        element: Element,
        dims: &[usize],
        values: impl Iterator<Item = [u8; N]>,
    ) -> Tensor {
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

    pub fn reals(&mut self, dims: &[usize], values: impl IntoIterator<Item = f64>) -> Tensor {
        match self.real {
            Element::Float => {
                self.tensor(self.real, dims, values.into_iter().map(|value| (value as f32).to_le_bytes()))
            }
            _ => self.tensor(self.real, dims, values.into_iter().map(f64::to_le_bytes)),
        }
    }

    /// From now on, each constant is a column of the batch.
    ///
    /// An optimiser then cannot see its value. onnxruntime's compares scalars in float32, and so would drop a factor
    /// of 1.00000002, or take a formula for a function that it has a kernel for.
    pub fn spread_constants_like(&mut self, input: Tensor) {
        let column = self.columns(input, &[0]);
        self.batch = Some(self.op("Shape", &[column]));
    }

    pub fn spread(&mut self, scalar: Tensor) -> Tensor {
        self.batch.map_or(scalar, |shape| self.op("Expand", &[scalar, shape]))
    }

    pub fn real(&mut self, value: f64) -> Tensor {
        if let Some(&known) = self.constants.get(&value.to_bits()) {
            return known;
        }
        let scalar = self.reals(&[], [value]);
        let constant = self.spread(scalar);
        self.constants.insert(value.to_bits(), constant);
        constant
    }

    /// A matrix of these columns.
    pub fn joined(&mut self, columns: Vec<Tensor>) -> Tensor {
        let known = self.matrices.get(&columns).copied();
        let matrix = known.unwrap_or_else(|| self.op_with("Concat", &columns, "axis", 1));
        *self.matrices.entry(columns).or_insert(matrix)
    }

    pub fn integers(&mut self, dims: &[usize], values: impl IntoIterator<Item = i64>) -> Tensor {
        self.tensor(Element::Int64, dims, values.into_iter().map(i64::to_le_bytes))
    }

    /// Looks `indices` up in a table of numbers below `bound`, which is stored as narrowly as it can be.
    pub fn look_up(
        &mut self,
        name: &str,
        table: impl ExactSizeIterator<Item = u32>,
        bound: usize,
        indices: Tensor,
    ) -> Tensor {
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

    /// Drops what no output needs, since runtimes warn of it.
    fn prune(&mut self) {
        let mut needed: FxHashSet<_> = self.graph.output.iter().map(|output| output.name.clone()).collect();
        for node in self.graph.node.iter().rev() {
            if node.output.iter().any(|name| needed.contains(name)) {
                needed.extend(node.input.iter().cloned());
            }
        }
        self.graph.node.retain(|node| node.output.iter().any(|name| needed.contains(name)));
        self.graph.initializer.retain(|tensor| needed.contains(&tensor.name));
    }

    pub fn finish(mut self, version: i64) -> proto::Model {
        self.prune();
        let opset_import = vec![proto::OperatorSet { version: OPSET, domain: String::new() }];
        proto::Model {
            ir_version: IR_VERSION,
            producer_name: "rav".to_owned(),
            model_version: version,
            graph: Some(self.graph),
            opset_import,
            ..Default::default()
        }
    }
}
