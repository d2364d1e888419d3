//! `controller.onnx`: one search for the cell, then that cell's network alone.

mod builder;
mod domain;
mod formula;
mod region;

use builder::{Builder, Value};

use super::Tables;
use super::controller::{Controller, Formula, Lookup};
use crate::import::proto::Element;
use crate::model::Status;

/// The file's `model_version`.
const VERSION: i64 = 1;

impl Controller {
    /// The contents of `controller.onnx`.
    pub fn to_onnx(&self) -> Vec<u8> {
        let mut builder = Builder::new("controller", self.precision());
        let onnx = &mut builder;
        let given = onnx.input("state", &self.plant.states.iter().map(|state| state.name.as_str()).collect::<Vec<_>>());
        let state = onnx.reduce(&self.domain, given);
        let (inside, safe_state) = onnx.confine(&self.domain, state);
        let pieces = self.search(onnx, safe_state);
        let cell = self.add_up(onnx, pieces, |lookup| &lookup.cells);
        let mut status = self.status(onnx, pieces, cell, inside);

        let mut law = |formula: &Formula| {
            let columns = onnx.formula(&formula.function, state);
            self.legal_columns(onnx, &columns)
        };
        let (fallback, policy) = (law(&self.fallback), self.policy.as_ref().map(law));
        let local = policy.unwrap_or_else(|| self.local_network(onnx, safe_state, pieces, cell));
        let (none, arrived) =
            (onnx.integers(&[], [Status::Uncertified as i64]), onnx.integers(&[], [Status::InGoal as i64]));
        let tests = [onnx.op("Greater", &[status, none]), onnx.op("Less", &[status, arrived])];
        let steers = onnx.op("And", &tests);
        let steers = onnx.unsqueeze(steers, 1);
        let mut control = onnx.op("Where", &[steers, local, fallback]);
        for handover in self.handovers.iter().rev() {
            let state = onnx.reduce(&self.range, given);
            let (inside, columns) = (onnx.confine(&self.range, state).0, onnx.formula(&handover.function, state));
            let holds = onnx.sum(columns[0]);
            let tests = [onnx.with("Greater", holds, 0.5), onnx.op("Greater", &[inside, none])];
            let takes_over = onnx.op("And", &tests);
            status = onnx.op("Where", &[takes_over, arrived, status]);
            let parts = [onnx.unsqueeze(takes_over, 1), self.legal_columns(onnx, &columns[1..]), control];
            control = onnx.op("Where", &parts);
        }
        let lo = onnx.reals(&[self.limits.len()], self.limits.iter().map(|limits| limits.lo));
        let hi = onnx.reals(&[self.limits.len()], self.limits.iter().map(|limits| limits.hi));
        let control = onnx.clamp(control, lo, hi);

        let inputs: Vec<_> = self.plant.inputs.iter().map(|input| input.name.as_str()).collect();
        onnx.output("control", control, onnx.real, Some(&inputs));
        onnx.output("status", status, Element::Int64, None);
        builder.finish(VERSION)
    }

    /// Each axis has a stretch of this length in the tables that go by piece.
    fn stretch(&self) -> usize {
        self.lookups.iter().map(|lookup| lookup.starts.len().next_power_of_two()).max().unwrap_or(1)
    }

    fn table<'s, T: Copy + 's>(
        &'s self,
        part: impl Fn(&Lookup) -> &[T] + 's,
        padding: T,
    ) -> impl Iterator<Item = T> + 's {
        let stretch = self.stretch();
        self.lookups
            .iter()
            .flat_map(move |lookup| part(lookup).iter().copied().chain(std::iter::repeat(padding)).take(stretch))
    }

    fn gather_reals(&self, onnx: &mut Builder, part: impl Fn(&Lookup) -> &[f64], pieces: Value) -> Value {
        let table = onnx.reals(&[self.lookups.len() * self.stretch()], self.table(part, 0.0));
        onnx.op("Gather", &[table, pieces])
    }

    /// A binary search on all axes at once. It only compares, so it is exact.
    fn search(&self, onnx: &mut Builder, state: Value) -> Value {
        let (axes, stretch) = (self.lookups.len(), self.stretch());
        let starts = onnx.reals(&[axes * stretch], self.table(|lookup| &lookup.starts, f64::INFINITY));
        let (firsts, shape) =
            (onnx.integers(&[axes], (0..axes).map(|axis| (axis * stretch) as i64)), onnx.op("Shape", &[state]));
        (0..stretch.ilog2()).rev().fold(onnx.op("Expand", &[firsts, shape]), |found, bit| {
            let step = onnx.integers(&[], [1 << bit]);
            let probe = onnx.op("Add", &[found, step]);
            let start = onnx.op("Gather", &[starts, probe]);
            let reached = onnx.op("GreaterOrEqual", &[state, start]);
            let reached = onnx.cast(reached, Element::Int64);
            let advance = onnx.op("Mul", &[reached, step]);
            onnx.op("Add", &[found, advance])
        })
    }

    fn add_up(&self, onnx: &mut Builder, pieces: Value, part: impl Fn(&Lookup) -> &[usize]) -> Value {
        let table =
            onnx.integers(&[self.lookups.len() * self.stretch()], self.table(part, 0).map(|entry| entry as i64));
        let parts = onnx.op("Gather", &[table, pieces]);
        onnx.sum(parts)
    }

    fn status(&self, onnx: &mut Builder, pieces: Value, cell: Value, inside: Value) -> Value {
        let (tables, per_cell) = (&self.tables, self.tables.splits.pieces_per_root());
        let mut status = onnx.look_up(
            Tables::PATTERN_OF_CELL,
            tables.pattern_of_cell.iter().copied(),
            tables.patterns.len() / per_cell,
            cell,
        );
        if per_cell > 1 {
            let (length, path) =
                (onnx.integers(&[], [per_cell as i64]), self.add_up(onnx, pieces, |lookup| &lookup.paths));
            let first = onnx.op("Mul", &[status, length]);
            let index = onnx.op("Add", &[first, path]);
            status = onnx.look_up(
                Tables::PATTERNS,
                tables.patterns.iter().map(|&status| status as u32),
                Status::ALL.len(),
                index,
            );
        }
        onnx.op("Mul", &[status, inside])
    }

    fn local_network(&self, onnx: &mut Builder, state: Value, pieces: Value, cell: Value) -> Value {
        let (topology, count) = (&self.tables.topology, self.tables.networks());
        if count == 0 {
            return onnx.real(0.0);
        }
        let (network, layers) = (
            onnx.look_up(Tables::NETWORK_OF_CELL, self.tables.network_of_cell.iter().copied(), count, cell),
            topology.layers(),
        );
        let parameters = |onnx: &mut Builder, depth: usize, are_biases: bool| {
            let (layer, networks) = (layers[depth], self.tables.weights.chunks(topology.weights()));
            let rows = networks.flat_map(|weights| weights[layer.start..layer.end()].chunks_exact(layer.inputs + 1));
            let table = match are_biases {
                true => onnx
                    .named(Tables::biases_name(depth))
                    .reals(&[count, layer.units], rows.map(|row| row[layer.inputs])),
                false => onnx.named(Tables::weights_name(depth)).reals(
                    &[count, layer.units, layer.inputs],
                    rows.flat_map(|row| row[..layer.inputs].iter().copied()),
                ),
            };
            onnx.op("Gather", &[table, network])
        };
        if topology.reads.is_empty() {
            return parameters(onnx, layers.len() - 1, true);
        }
        let (centres, scales) = (
            self.gather_reals(onnx, |lookup| &lookup.centres, pieces),
            self.gather_reals(onnx, |lookup| &lookup.scales, pieces),
        );
        let offsets = onnx.op("Sub", &[state, centres]);
        let places = onnx.op("Mul", &[offsets, scales]);
        (0..layers.len()).fold(onnx.columns(places, &topology.reads), |values, depth| {
            let factors = [parameters(onnx, depth, false), onnx.unsqueeze(values, 1)];
            let products = onnx.op("Mul", &factors);
            let parts = [onnx.sum(products), parameters(onnx, depth, true)];
            let sums = onnx.op("Add", &parts);
            if depth + 1 < layers.len() { onnx.op("Relu", &[sums]) } else { sums }
        })
    }

    /// A formula's inputs, with zero for no value, and for a discrete input the nearest of its values.
    fn legal_columns(&self, onnx: &mut Builder, columns: &[Value]) -> Value {
        let (mut columns, zero) = (columns.to_vec(), onnx.real(0.0));
        for (column, choices) in columns.iter_mut().zip(&self.choices) {
            let magnitude = onnx.op("Abs", &[*column]);
            let finite = onnx.with("Less", magnitude, f64::INFINITY);
            let value = onnx.op("Where", &[finite, *column, zero]);
            let nearest = choices.first().map(|&least| {
                choices.windows(2).fold(onnx.real(least), |below, pair| {
                    let (past, next) = (onnx.with("Greater", value, pair[0].midpoint(pair[1])), onnx.real(pair[1]));
                    onnx.op("Where", &[past, next, below])
                })
            });
            let shape = onnx.op("Shape", &[value]);
            *column = onnx.op("Expand", &[nearest.unwrap_or(value), shape]);
        }
        onnx.op_with("Concat", &columns, "axis", 1)
    }
}
