//! Reads the weights and the tables out of `controller.onnx`.

use prost::Message;

use crate::format::proto::{Element, Model, Tensor};
use crate::kernel::arithmetic::Precision;
use crate::kernel::check::controller::Ranking;
use crate::kernel::program::{Tables, Topology};
use crate::kernel::{Splits, Status};
use crate::spec::{Control, Spec};

const MAX_LAYERS: usize = 8;
const MAX_WIDTH: usize = 64;

fn entries<const N: usize, T>(tensor: &Tensor, value: impl Fn([u8; N]) -> T) -> Vec<T> {
    tensor.raw_data.as_chunks::<N>().0.iter().copied().map(value).collect()
}

fn integers(tensor: &Tensor) -> Option<Vec<u32>> {
    match Element::from_number(tensor.data_type)? {
        Element::Uint8 => Some(entries(tensor, |[byte]| byte.into())),
        Element::Uint16 => Some(entries(tensor, |bytes| u16::from_le_bytes(bytes).into())),
        Element::Int32 => Some(entries(tensor, u32::from_le_bytes)),
        _ => None,
    }
}

fn reals(tensor: &Tensor, precision: Precision) -> Vec<f64> {
    match precision {
        Precision::Float32 => entries(tensor, |bytes| f32::from_le_bytes(bytes).into()),
        Precision::Float64 => entries(tensor, f64::from_le_bytes),
    }
}

/// None if a table is missing, or does not fit the others or the number of `cells`.
pub fn tables(bytes: &[u8], spec: &Spec, ranking: &Ranking, cells: usize) -> Option<Tables> {
    let (stored, precision) = (Model::decode(bytes).ok()?.graph?.initializer, spec.architecture.precision);
    let tensor = |name: &str| stored.iter().find(|tensor| tensor.name == name);
    let is_given = spec.control != Control::Synthesised;
    let (reads, hidden) = (if is_given { Vec::new() } else { spec.plant.read_states() }, ranking.hidden.clone());
    (hidden.len() <= MAX_LAYERS && hidden.iter().all(|width| (1..=MAX_WIDTH).contains(width))).then_some(())?;
    let topology = Topology { reads, carried: Vec::new(), hidden, outputs: spec.plant.system.inputs.len() };
    let (layers, size) = (topology.layers(), topology.weights());

    let last = tensor(&Tables::biases_name(layers.len() - 1)).filter(|_| !is_given);
    let count = last.map_or(0, |biases| reals(biases, precision).len() / topology.outputs);
    let mut weights =
        vec![0.0; count.checked_mul(size).filter(|&total| topology.reads.is_empty() || total <= bytes.len())?];
    // A network that reads no state is its last biases.
    for (depth, layer) in layers
        .iter()
        .enumerate()
        .filter(|(depth, _)| count > 0 && (!topology.reads.is_empty() || depth + 1 == layers.len()))
    {
        let biases = Some(reals(tensor(&Tables::biases_name(depth))?, precision))
            .filter(|own| own.len() == count * layer.units)?;
        let factors = if topology.reads.is_empty() {
            vec![0.0; biases.len() * layer.inputs]
        } else {
            reals(tensor(&Tables::weights_name(depth))?, precision)
        };
        (factors.len() == biases.len() * layer.inputs
            && factors.iter().chain(&biases).all(|weight| weight.is_finite()))
        .then_some(())?;
        for (index, &bias) in biases.iter().enumerate() {
            let row = &mut weights[index / layer.units * size..][layer.unit(index % layer.units)];
            row[..layer.inputs].copy_from_slice(&factors[index * layer.inputs..][..layer.inputs]);
            row[layer.inputs] = bias;
        }
    }
    let by_cell = |name: &str, bound: usize| {
        integers(tensor(name)?).filter(|own| own.len() == cells && own.iter().all(|&entry| (entry as usize) < bound))
    };
    let network_of_cell = if count > 0 { by_cell(Tables::NETWORK_OF_CELL, count)? } else { vec![0; cells] };
    let (splits, patterns) = match tensor(Tables::PATTERNS) {
        Some(own) => (
            Splits(ranking.splits.clone()),
            integers(own)?.iter().map(|&status| Status::ALL.get(status as usize).copied()).collect::<Option<_>>()?,
        ),
        None => (Splits::default(), Status::ALL.to_vec()),
    };
    let pattern_of_cell = by_cell(Tables::PATTERN_OF_CELL, patterns.len() / splits.pieces_per_root())?;
    Some(Tables {
        precision,
        topology,
        strides: ranking.strides.clone(),
        splits,
        weights,
        network_of_cell,
        pattern_of_cell,
        patterns,
    })
}
