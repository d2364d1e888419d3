//! Runs an ONNX graph on a batch of one, with nodes of the expression graph in place of numbers.

mod arithmetic;
mod layers;
mod shapes;
mod tensor;

use prost::Message;
use rustc_hash::FxHashMap;

use super::proto::{self, Element};
use super::{MAX_VALUES, MAX_WEIGHTS, Network, Refusal};
use crate::model::{Graph, Var};
use tensor::{Entry, Tensor};

const FIRST_OPSET: i64 = 6;
const DAMAGED: &str = "the file may be cut short or damaged; export it again";
/// The most entries that all operators together may write.
const MAX_ENTRIES: usize = 8 * MAX_WEIGHTS;

type Outcome<T> = Result<T, Refusal>;

fn wrong_shape(reason: impl Into<String>) -> Refusal {
    Refusal::new(reason, "check that the file runs in onnxruntime on a batch of one")
}

/// One operator's inputs and attributes, and the graph that its results go into.
struct Call<'c> {
    node: &'c proto::Node,
    inputs: Vec<Option<&'c Tensor>>,
    opset: i64,
    graph: &'c mut Graph,
    weights: &'c mut usize,
}

impl<'c> Call<'c> {
    fn optional(&self, index: usize) -> Option<&'c Tensor> {
        self.inputs.get(index).copied().flatten()
    }

    fn input(&self, index: usize) -> Outcome<&'c Tensor> {
        self.optional(index).ok_or_else(|| Refusal::new(format!("it lacks input {index}"), DAMAGED))
    }

    fn attribute(&self, name: &str) -> Option<&'c proto::Attribute> {
        self.node.attribute.iter().find(|attribute| attribute.name == name)
    }

    fn integer(&self, name: &str, default: i64) -> i64 {
        self.attribute(name).map_or(default, |attribute| attribute.i.unwrap_or(0))
    }

    fn real(&self, name: &str, default: f32) -> Outcome<Entry> {
        Entry::finite(self.attribute(name).map_or(default, |attribute| attribute.f.unwrap_or(0.0)).into())
    }

    /// A list that older opsets give as an attribute, and newer ones as input `index`.
    fn integers(&self, name: &str, index: usize) -> Outcome<Option<Vec<i64>>> {
        let listed = self.attribute(name).map(|attribute| Ok(attribute.ints.clone()));
        listed.or_else(|| self.optional(index).map(Tensor::integers)).transpose()
    }

    /// Counts weights before they are used, so that a huge layer is refused at once.
    fn spend(&mut self, weights: usize) -> Outcome<()> {
        *self.weights = self.weights.saturating_add(weights);
        if *self.weights > MAX_WEIGHTS { Err(Refusal::too_large()) } else { Ok(()) }
    }

    fn run(&mut self) -> Outcome<Vec<Tensor>> {
        let op = self.node.op_type.as_str();
        let result = match op {
            _ if !["", "ai.onnx"].contains(&self.node.domain.as_str()) => None,
            "Split" => return self.split(),
            _ => self.arithmetic(op).or_else(|| self.layer(op)).or_else(|| self.reshaping(op)),
        };
        let hint = "rav reads dense and convolutional layers, their usual activations, and reshaping";
        Ok(vec![result.ok_or_else(|| Refusal::new("this operator is not supported", hint))??])
    }
}

/// A size that the file leaves open is the batch's if it comes first.
fn declared_shape(input: &proto::ValueInfo) -> Outcome<Vec<usize>> {
    let tensor = input.r#type.as_ref().and_then(|kind| kind.tensor_type.as_ref());
    let hint = "export the network with real inputs of a fixed shape; only the batch size may be open";
    let refuse = |problem: &str| Refusal::new(format!("its input `{}` {problem}", input.name), hint);
    let tensor =
        tensor.filter(|tensor| Element::is_real(tensor.elem_type)).ok_or_else(|| refuse("is not of floats"))?;
    let size = |(axis, dimension): (usize, &proto::Dimension)| match dimension.dim_value {
        Some(size @ 1..) => usize::try_from(size).map_err(|_| Refusal::too_large()),
        _ if axis == 0 => Ok(1),
        _ => Err(refuse(&format!("has no size on axis {axis}"))),
    };
    tensor.shape.as_ref().ok_or_else(|| refuse("has no shape"))?.dim.iter().enumerate().map(size).collect()
}

pub(super) fn read(bytes: &[u8]) -> Outcome<Network> {
    let not_onnx = || Refusal::new("it is not a whole ONNX file", DAMAGED);
    let model = proto::Model::decode(bytes).map_err(|_| not_onnx())?;
    let standard = model.opset_import.iter().find(|set| ["", "ai.onnx"].contains(&set.domain.as_str()));
    let (file, opset) = model.graph.as_ref().zip(standard.map(|set| set.version)).ok_or_else(not_onnx)?;
    if opset < FIRST_OPSET {
        return Err(Refusal::new(format!("it uses opset {opset}"), format!("export it with {FIRST_OPSET} or later")));
    }
    let mut values: FxHashMap<&str, Tensor> = FxHashMap::default();
    let (mut graph, mut inputs, mut weights, mut entries) = (Graph::default(), 0, 0, 0);
    for stored in &file.initializer {
        let tensor = Tensor::stored(stored).map_err(|refusal| refusal.at(&format!("tensor `{}`", stored.name)))?;
        entries += tensor.entries.len();
        values.insert(&stored.name, tensor);
        if entries > MAX_ENTRIES {
            return Err(Refusal::too_large());
        }
    }
    for input in &file.input {
        if values.contains_key(input.name.as_str()) {
            continue;
        }
        let tensor = Tensor::from_fn(declared_shape(input)?, |_| {
            inputs += 1;
            if inputs > MAX_VALUES {
                Err(Refusal::too_large())
            } else {
                Ok(Entry::Node(graph.var(Var::State(inputs - 1))))
            }
        })?;
        values.insert(&input.name, tensor);
    }
    let missing = |name: &str| Refusal::new(format!("nothing computes `{name}` before it is used"), DAMAGED);
    for (index, node) in file.node.iter().enumerate() {
        let find = |name: &String| (!name.is_empty()).then(|| values.get(name.as_str()).ok_or_else(|| missing(name)));
        let operands = node.input.iter().map(|name| find(name).transpose()).collect::<Outcome<_>>();
        let results =
            operands.and_then(|inputs| Call { node, inputs, opset, graph: &mut graph, weights: &mut weights }.run());
        let name = if node.name.is_empty() { String::new() } else { format!(" `{}`", node.name) };
        let results = results.map_err(|refusal| refusal.at(&format!("node {index} ({}{name})", node.op_type)))?;
        entries += results.iter().map(|tensor| tensor.entries.len()).sum::<usize>();
        values.extend(node.output.iter().map(String::as_str).zip(results));
        if entries > MAX_ENTRIES || graph.size() > 4 * MAX_VALUES {
            return Err(Refusal::too_large());
        }
    }
    let mut outputs = Vec::new();
    for output in &file.output {
        let tensor = values.get(output.name.as_str()).ok_or_else(|| missing(&output.name))?;
        outputs.extend(tensor.entries.iter().map(|entry| entry.node(&mut graph)));
    }
    if inputs == 0 || outputs.is_empty() {
        return Err(Refusal::new("it has no input or no output", DAMAGED));
    }
    Ok(Network { inputs, function: graph.extract(&outputs) })
}
