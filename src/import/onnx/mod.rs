//! Runs an ONNX graph on a batch of one, with nodes of the expression graph in place of numbers.

mod arithmetic;
mod call;
mod floats;
mod layers;
mod shapes;
mod tensor;

use prost::Message;
use rustc_hash::FxHashMap;

use super::refusal::{DAMAGED, MAX_VALUES, MAX_WEIGHTS, Outcome, Refusal};
use crate::format::proto::{self, Element};
use crate::kernel::arithmetic::Precision;
use crate::kernel::{Graph, Id};
use call::Call;
pub(super) use floats::Floats;
use tensor::{Entry, Tensor};

const FIRST_OPSET: i64 = 6;
/// The most entries that all operators together may write.
const MAX_ENTRIES: usize = 8 * MAX_WEIGHTS;

impl Call<'_, '_> {
    fn run(&mut self) -> Outcome<Vec<Tensor>> {
        let op = self.node.op_type.as_str();
        let result = match op {
            _ if !["", "ai.onnx"].contains(&self.node.domain.as_str()) => None,
            "Split" => return self.split(),
            _ => self.arithmetic(op).or_else(|| self.layer(op)).or_else(|| self.reshaping(op)),
        };
        let hint = "rav reads dense and convolutional layers, their usual activations, and reshaping";
        let mut result = result.ok_or_else(|| Refusal::new("this operator is not supported", hint))??;
        if self.element.precision().is_none() {
            result.entries = result.entries.iter().map(|&entry| self.whole(entry)).collect::<Outcome<_>>()?;
        }
        Ok(vec![result])
    }

    /// An entry of a result of integers. The graph has worked it out where the operator means the same for reals.
    fn whole(&self, entry: Entry) -> Outcome<Entry> {
        let is_as_for_reals = ["Abs", "Neg", "Sign", "Relu", "Clip", "MatMul"].contains(&self.node.op_type.as_str());
        let whole = match entry {
            Entry::Integer(whole) => Some(whole),
            Entry::Node(id) if is_as_for_reals => self.graph.exact(id).and_then(|value| value.to_integer()),
            _ => return Err(Refusal::new("it is not supported for integers", "cast its inputs to floats")),
        };
        let whole = whole.filter(|&whole| self.element == Element::Int64 || i32::try_from(whole).is_ok());
        whole.map(Entry::Integer).ok_or_else(|| Refusal::new("its integers overflow", "cast its inputs to floats"))
    }
}

fn element(number: i32) -> Outcome<Element> {
    let known = Element::from_number(number).filter(|own| !matches!(own, Element::Uint8 | Element::Uint16));
    known.ok_or_else(|| Refusal::new(format!("it has the element type {number}"), "export in float32 or float64"))
}

/// The type of a node's results, where its first input has the type `first`.
fn result_element(node: &proto::Node, first: Option<Element>) -> Outcome<Element> {
    let attribute = |name: &str| node.attribute.iter().find(|attribute| attribute.name == name);
    match node.op_type.as_str() {
        "Shape" => Ok(Element::Int64),
        "Cast" => element(attribute("to").and_then(|to| to.i?.try_into().ok()).unwrap_or_default()),
        "Constant" if attribute("value_int").or(attribute("value_ints")).is_some() => Ok(Element::Int64),
        _ => match attribute("value").and_then(|value| value.t.as_ref()) {
            Some(stored) => element(stored.data_type),
            None => Ok(first.unwrap_or(Element::Float)),
        },
    }
}

/// An input's type and shape. A size that the file leaves open is the batch's if it comes first.
fn declared(input: &proto::ValueInfo) -> Outcome<(Element, Vec<usize>)> {
    let tensor = input.r#type.as_ref().and_then(|kind| kind.tensor_type.as_ref());
    let hint = "export the network with real inputs of a fixed shape; only the batch size may be open";
    let refuse = |problem: &str| Refusal::new(format!("its input `{}` {problem}", input.name), hint);
    let real = tensor.and_then(|tensor| Element::from_number(tensor.elem_type)).filter(|own| own.precision().is_some());
    let (tensor, real) = tensor.zip(real).ok_or_else(|| refuse("is not of floats"))?;
    let size = |(axis, dimension): (usize, &proto::Dimension)| match dimension.dim_value {
        Some(size @ 1..) => usize::try_from(size).map_err(|_| Refusal::too_large()),
        _ if axis == 0 => Ok(1),
        _ => Err(refuse(&format!("has no size on axis {axis}"))),
    };
    let shape = tensor.shape.as_ref().ok_or_else(|| refuse("has no shape"))?;
    Ok((real, shape.dim.iter().enumerate().map(size).collect::<Outcome<_>>()?))
}

pub(super) struct Evaluation {
    pub inputs: usize,
    pub outputs: Vec<Id>,
    pub precision: Option<Precision>,
}

/// Runs the file on each input's `argument`: in exact arithmetic, unless there are `floats`.
pub(super) fn evaluate(
    bytes: &[u8],
    graph: &mut Graph,
    argument: impl Fn(&mut Graph, usize) -> Id,
    mut floats: Option<Floats<'_>>,
) -> Outcome<Evaluation> {
    let not_onnx = || Refusal::new("it is not a whole ONNX file", DAMAGED);
    let model = proto::Model::decode(bytes).map_err(|_| not_onnx())?;
    let standard = model.opset_import.iter().find(|set| ["", "ai.onnx"].contains(&set.domain.as_str()));
    let (file, opset) = model.graph.as_ref().zip(standard.map(|set| set.version)).ok_or_else(not_onnx)?;
    if opset < FIRST_OPSET {
        return Err(Refusal::new(format!("it uses opset {opset}"), format!("export it with {FIRST_OPSET} or later")));
    }
    let mut values: FxHashMap<&str, (Tensor, Element)> = FxHashMap::default();
    let [mut inputs, mut weights, mut entries] = [0; 3];
    for stored in &file.initializer {
        let typed = element(stored.data_type).and_then(|element| Ok((Tensor::stored(stored)?, element)));
        let typed = typed.map_err(|refusal| refusal.at(&format!("tensor `{}`", stored.name)))?;
        entries += typed.0.entries.len();
        values.insert(&stored.name, typed);
        if entries > MAX_ENTRIES {
            return Err(Refusal::too_large());
        }
    }
    let mut ends = Vec::new();
    for input in &file.input {
        if values.contains_key(input.name.as_str()) {
            continue;
        }
        let (element, shape) = declared(input)?;
        let tensor = Tensor::from_fn(shape, |_| {
            if inputs == MAX_VALUES {
                return Err(Refusal::too_large());
            }
            let value = argument(graph, inputs);
            inputs += 1;
            let stored = floats.as_mut().zip(element.precision());
            stored.map_or(Ok(Entry::Node(value)), |(floats, precision)| floats.stored(graph, value, precision))
        })?;
        values.insert(&input.name, (tensor, element));
        ends.push(element);
    }
    let missing = |name: &str| Refusal::new(format!("nothing computes `{name}` before it is used"), DAMAGED);
    for (index, node) in file.node.iter().enumerate() {
        let find = |name: &String| (!name.is_empty()).then(|| values.get(name.as_str()).ok_or_else(|| missing(name)));
        let operands = node.input.iter().map(|name| find(name).transpose()).collect::<Outcome<Vec<_>>>();
        let results = operands.and_then(|operands| {
            let element = result_element(node, operands.first().copied().flatten().map(|first| first.1))?;
            let inputs = operands.iter().map(|operand| operand.map(|typed| &typed.0)).collect();
            let mut call = Call { node, inputs, element, opset, graph, floats: floats.as_mut(), weights: &mut weights };
            Ok((call.run()?, element))
        });
        let name = if node.name.is_empty() { String::new() } else { format!(" `{}`", node.name) };
        let (results, element) =
            results.map_err(|refusal| refusal.at(&format!("node {index} ({}{name})", node.op_type)))?;
        entries += results.iter().map(|tensor| tensor.entries.len()).sum::<usize>();
        values.extend(node.output.iter().zip(results).map(|(name, tensor)| (name.as_str(), (tensor, element))));
        if entries > MAX_ENTRIES || graph.size() > 4 * MAX_VALUES {
            return Err(Refusal::too_large());
        }
    }
    let mut outputs = Vec::new();
    for output in &file.output {
        let (tensor, element) = values.get(output.name.as_str()).ok_or_else(|| missing(&output.name))?;
        outputs.extend(&tensor.entries);
        ends.push(*element);
    }
    if inputs == 0 || outputs.is_empty() {
        return Err(Refusal::new("it has no input or no output", DAMAGED));
    }
    let outputs = match &mut floats {
        Some(floats) => floats.outputs(graph, &outputs)?,
        None => outputs.iter().map(|entry| entry.node(graph)).collect(),
    };
    let precision = ends[0].precision().filter(|_| ends.iter().all(|&end| end == ends[0]));
    Ok(Evaluation { inputs, outputs, precision })
}
