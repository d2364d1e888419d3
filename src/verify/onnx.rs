//! Checks that an ONNX file computes what a given model does, however it names, orders and stores its parts.

use prost::Message;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::digest::Digest;
use crate::format::proto::{Attribute, Element, Graph, Model, Node, Tensor, ValueInfo};

/// What a tensor is, as far as the order of the terms of a sum plays no part.
#[derive(Clone)]
enum Meaning {
    /// With its dimensions and its data, if it is stored.
    Stored(Digest, Vec<i64>, prost::bytes::Bytes),
    /// A single number, maybe spread over the batch; and whether it is a float of 1.
    Scalar(Digest, bool),
    /// A scalar, and the terms that have been added to it.
    Sum(Digest, Vec<Digest>),
    Columns(Vec<Digest>),
    Other(Digest),
}

fn sorted<T: Ord + std::hash::Hash>(mut parts: Vec<T>) -> Digest {
    parts.sort_unstable();
    Digest::of(&parts)
}

impl Meaning {
    fn digest(&self) -> Digest {
        match self {
            Self::Stored(digest, ..) | Self::Scalar(digest, _) | Self::Other(digest) => *digest,
            Self::Sum(first, terms) => Digest::of(&("sum", first, sorted(terms.clone()))),
            Self::Columns(columns) => Digest::of(&("columns", columns)),
        }
    }

    /// None unless all of its data is in one field of this file.
    fn of_tensor(tensor: &Tensor) -> Option<Self> {
        let typed =
            [tensor.float_data.len(), tensor.double_data.len(), tensor.int32_data.len(), tensor.int64_data.len()];
        (tensor.data_location == 0 && typed == [0; 4]).then_some(())?;
        let digest = Digest::of(&(tensor.data_type, &tensor.dims, Digest::of_bytes(&tensor.raw_data)));
        let is_one = *tensor.raw_data == 1_f32.to_le_bytes() || *tensor.raw_data == 1_f64.to_le_bytes();
        Some(match tensor.dims.is_empty() {
            true => Self::Scalar(
                digest,
                is_one && [Element::Float as i32, Element::Double as i32].contains(&tensor.data_type),
            ),
            false => Self::Stored(digest, tensor.dims.clone(), tensor.raw_data.clone()),
        })
    }

    fn of_node(node: &Node, inputs: &[&Self]) -> Self {
        let digests = || inputs.iter().map(|input| input.digest()).collect::<Vec<_>>();
        let attributes: Vec<_> = node.attribute.iter().map(|own| (&own.name[..], own.r#type, own.i)).collect();
        let plain = |operands: Digest| Digest::of(&(&node.op_type, &node.domain, &attributes, operands));
        let joins_columns = attributes == [("axis", Attribute::INTEGER, Some(1))];
        let is_bare = attributes.is_empty();
        match (node.op_type.as_str(), inputs) {
            _ if !node.domain.is_empty() => Self::Other(plain(Digest::of(&digests()))),
            ("Concat", _) if joins_columns => Self::Columns(digests()),
            ("Expand", [Self::Scalar(_, is_one), _]) => Self::Scalar(plain(Digest::of(&digests())), *is_one),
            ("Add", [Self::Scalar(first, _), term]) if is_bare => Self::Sum(*first, vec![term.digest()]),
            ("Add", [Self::Sum(first, terms), term]) if is_bare => {
                Self::Sum(*first, [terms, &[term.digest()][..]].concat())
            }
            ("Mul", [only, Self::Scalar(_, true)]) if is_bare => Self::Other(only.digest()),
            ("MatMul", [Self::Columns(columns), Self::Stored(_, dims, data)])
                if *dims == [columns.len() as i64, 1]
                    && !data.is_empty()
                    && data.len().is_multiple_of(columns.len()) =>
            {
                Self::Other(plain(sorted(columns.iter().zip(data.chunks(data.len() / columns.len())).collect())))
            }
            ("Mul" | "Min" | "Max", _) => Self::Other(plain(sorted(digests()))),
            _ => Self::Other(plain(Digest::of(&digests()))),
        }
    }
}

/// Each tensor's name and meaning, in the order of the file. The error is a tensor that is defined amiss.
fn meanings(graph: &Graph) -> Result<Vec<(&str, Meaning)>, &str> {
    let mut meanings: Vec<(&str, Meaning)> = Vec::new();
    let mut positions = FxHashMap::default();
    let inputs = graph.input.iter().map(|input| (&input.name, Some(Meaning::Other(Digest::of(&input.name)))));
    for (name, meaning) in inputs.chain(graph.initializer.iter().map(|own| (&own.name, Meaning::of_tensor(own)))) {
        let is_new = positions.insert(name, meanings.len()).is_none();
        meanings.push((name, meaning.filter(|_| is_new).ok_or(name.as_str())?));
    }
    let read: FxHashSet<_> =
        graph.node.iter().flat_map(|node| &node.input).chain(graph.output.iter().map(|output| &output.name)).collect();
    for node in &graph.node {
        let [name] = &node.output[..] else { return Err(&node.op_type) };
        let inputs: Option<Vec<_>> = node.input.iter().map(|input| Some(&meanings[*positions.get(input)?].1)).collect();
        let meaning = Meaning::of_node(node, &inputs.ok_or(name.as_str())?);
        // A node that nothing reads could still fail when it runs.
        if positions.insert(name, meanings.len()).is_some() || !read.contains(name) {
            return Err(name);
        }
        meanings.push((name, meaning));
    }
    Ok(meanings)
}

/// The error says where the file differs.
pub fn compare(bytes: &[u8], expected: &Model) -> Result<(), String> {
    let found = Model::decode(bytes).map_err(|_| "it is no ONNX file")?;
    let (Some(graph), Some(wanted)) = (&found.graph, &expected.graph) else { return Err("it has no graph".into()) };
    let ports = |graph: &Graph| {
        let port = |port: &ValueInfo| (port.name.clone(), port.r#type.clone());
        [&graph.input, &graph.output].map(|ports| ports.iter().map(port).collect::<Vec<_>>())
    };
    let versions = |model: &Model| (model.ir_version, model.model_version, model.opset_import.clone());
    if versions(&found) != versions(expected) || ports(graph) != ports(wanted) {
        return Err("its versions, inputs or outputs differ".into());
    } else if !(found.functions.is_empty() && graph.sparse_initializer.is_empty() && graph.value_info.is_empty()) {
        return Err("it has functions, sparse tensors or shapes of its own".into());
    }
    let place = |name: &str| format!("it differs at tensor `{name}`");
    let (found, wanted) = (meanings(graph).map_err(place)?, meanings(wanted).map_err(place)?);
    let digest_of =
        |meanings: &[(&str, Meaning)], name: &str| meanings.iter().rfind(|own| own.0 == name).map(|own| own.1.digest());
    let Some(output) = graph.output.iter().find(|own| digest_of(&found, &own.name) != digest_of(&wanted, &own.name))
    else {
        return Ok(());
    };
    let known: FxHashSet<_> = wanted.iter().map(|own| own.1.digest()).collect();
    let first = found.iter().find(|own| !known.contains(&own.1.digest()));
    Err(place(first.map_or(&output.name, |own| own.0)))
}
