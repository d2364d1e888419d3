//! A [`Program`] as an ONNX graph. Each value is a tensor with one column, and a row for each state of a batch.

mod builder;
mod functions;

use prost::Message;

pub(crate) use builder::{Builder, Tensor};

use crate::format::proto::{self, Element};
use crate::kernel::arithmetic::Interval;
use crate::kernel::program::{Controller, DenseLayer, Extent, Instruction, Op, Program, Tables, Value};

/// The file's `model_version`.
const VERSION: i64 = 2;
/// A longer sum is a product of matrices.
const MAX_SHORT_SUM: usize = 3;

impl Controller {
    /// The contents of `controller.onnx`.
    pub fn to_onnx(&self) -> Vec<u8> {
        self.program().to_onnx("controller")
    }
}

impl Program {
    pub fn to_onnx(&self, name: &str) -> Vec<u8> {
        self.onnx_model(name).encode_to_vec()
    }

    pub(crate) fn onnx_model(&self, name: &str) -> proto::Model {
        let mut onnx = Builder::new(name, self.precision);
        let state = onnx.input("state", &self.states);
        onnx.spread_constants_like(state);
        let mut tensors = Vec::new();
        for (_, instruction) in self.instructions() {
            tensors.push(onnx.instruction(self, instruction, state, &tensors));
        }
        for output in &self.outputs {
            let columns: Vec<_> = output.values.iter().map(|value| tensors[value.index()]).collect();
            let element = if self.count(output.values[0]).is_some() { Element::Int64 } else { onnx.real };
            let joined = match output.columns {
                Some(_) => onnx.op_with("Concat", &columns, "axis", 1),
                None => onnx.sum(columns[0]),
            };
            onnx.output(output.name, joined, element, output.columns.as_deref());
        }
        onnx.finish(VERSION)
    }
}

impl Builder {
    /// `tensors` are those of the earlier instructions.
    pub fn instruction(
        &mut self,
        program: &Program,
        instruction: &Instruction,
        state: Tensor,
        tensors: &[Tensor],
    ) -> Tensor {
        let of = |value: &Value| tensors[value.index()];
        let name = instruction.name.as_deref().unwrap_or_default();
        match &instruction.op {
            Op::State(column) => self.columns(state, &[*column]),
            Op::Constant(float, _) => self.real(*float),
            Op::Sum(constant, terms) => {
                let is_constant = |term: &(Value, f64)| matches!(program.instruction(term.0).op, Op::Constant(..));
                let is_product = terms.len() > MAX_SHORT_SUM && !terms.iter().any(is_constant);
                let terms = terms.iter().map(|(term, factor)| (of(term), *factor));
                if is_product { self.long_sum(*constant, terms.unzip()) } else { self.short_sum(*constant, terms) }
            }
            Op::Unary(op, x) => self.unary(*op, of(x)),
            Op::Binary(op, a, b) => self.binary(*op, of(a), of(b)),
            Op::Select(condition, yes, no) => {
                let threshold =
                    if program.count(*condition).is_some() { self.integers(&[], [0]) } else { self.real(0.5) };
                let holds = self.op("Greater", &[of(condition), threshold]);
                self.op("Where", &[holds, of(yes), of(no)])
            }
            Op::Reduce(x, extent) => self.reduce(of(x), extent),
            Op::Between(x, ends) => {
                let inside = self.is_between(of(x), *ends);
                self.cast(inside, Element::Int64)
            }
            Op::Search(x, entries) => self.search(of(x), entries),
            Op::Index(offset, terms) => {
                let offset = self.integers(&[], [i64::from(*offset)]);
                terms.iter().fold(self.spread(offset), |sum, (term, factor)| {
                    let factor = self.integers(&[], [i64::from(*factor)]);
                    let product = self.op("Mul", &[of(term), factor]);
                    self.op("Add", &[sum, product])
                })
            }
            Op::Lookup(position, entries) => {
                let bound = instruction.most.map_or(0, |most| most as usize + 1);
                self.look_up(name, entries.iter().copied(), bound, of(position))
            }
            Op::Scale { value, cell, centres, scales } => {
                let [centre, scale] = [centres, scales].map(|entries| {
                    let table = self.reals(&[entries.len()], entries.iter().copied());
                    self.op("Gather", &[table, of(cell)])
                });
                let offset = self.op("Sub", &[of(value), centre]);
                self.op("Mul", &[offset, scale])
            }
            Op::Layer(layer) => self.layer(name, layer, of(&layer.network), layer.inputs.iter().map(of).collect()),
            Op::Unit(layer, unit) => {
                let unit = self.integers(&[], [*unit as i64]);
                self.op_with("Gather", &[of(layer), unit], "axis", 2)
            }
        }
    }

    fn short_sum(&mut self, constant: f64, terms: impl Iterator<Item = (Tensor, f64)>) -> Tensor {
        terms.fold(self.real(constant), |sum, (term, factor)| {
            let scaled = if factor == 1.0 { term } else { self.with("Mul", term, factor) };
            self.op("Add", &[sum, scaled])
        })
    }

    /// The units of a dense layer all read one matrix of their operands.
    fn long_sum(&mut self, constant: f64, (terms, factors): (Vec<Tensor>, Vec<f64>)) -> Tensor {
        let parts = [self.joined(terms), self.reals(&[factors.len(), 1], factors)];
        let product = self.op("MatMul", &parts);
        self.with("Add", product, constant)
    }

    fn is_between(&mut self, x: Tensor, Interval { lo, hi }: Interval) -> Tensor {
        let tests = [self.with("GreaterOrEqual", x, lo), self.with("LessOrEqual", x, hi)];
        self.op("And", &tests)
    }

    fn reduce(&mut self, x: Tensor, &Extent { ends, accepted, period }: &Extent) -> Tensor {
        let mut reduced = x;
        if period != 0.0 {
            let shifted = self.with("Sub", x, ends.lo);
            let turns = self.with("Div", shifted, period);
            let turns = self.op("Floor", &[turns]);
            let excess = self.with("Mul", turns, period);
            reduced = self.op("Sub", &[x, excess]);
        }
        let [lo, hi] = [ends.lo, ends.hi].map(|end| self.real(end));
        let parts = [self.is_between(x, accepted), self.clamp(reduced, lo, hi), x];
        let parts = [self.is_between(x, ends), x, self.op("Where", &parts)];
        self.op("Where", &parts)
    }

    fn search(&mut self, x: Tensor, entries: &[f64]) -> Tensor {
        let zero = self.integers(&[], [0]);
        let mut found = self.spread(zero);
        let table = (entries.len() > 1).then(|| self.reals(&[entries.len()], entries.iter().copied()));
        let mut left = entries.len();
        while let Some(table) = table.filter(|_| left > 1) {
            let step = self.integers(&[], [left as i64 / 2]);
            let probe = self.op("Add", &[found, step]);
            let entry = self.op("Gather", &[table, probe]);
            let reached = self.op("GreaterOrEqual", &[x, entry]);
            found = self.op("Where", &[reached, probe, found]);
            left -= left / 2;
        }
        found
    }

    /// Its shape is `[batch, 1, units]`.
    fn layer(&mut self, name: &str, layer: &DenseLayer, network: Tensor, inputs: Vec<Tensor>) -> Tensor {
        let (count, width) = (layer.weights.len() / layer.size(), inputs.len());
        let rows = || layer.weights.chunks_exact(width + 1);
        let biases = self.named(Tables::biases_name(name)).reals(&[count, layer.units], rows().map(|row| row[width]));
        let mut sums = self.op("Gather", &[biases, network]);
        if width > 0 {
            let weights = rows().flat_map(|row| row[..width].iter().copied());
            let weights = self.named(Tables::weights_name(name)).reals(&[count, layer.units, width], weights);
            let parts = [self.joined(inputs), self.integers(&[2], [1, 2])];
            let factors = [self.op("Gather", &[weights, network]), self.op("Unsqueeze", &parts)];
            let products = self.op("Mul", &factors);
            let parts = [self.sum(products), sums];
            sums = self.op("Add", &parts);
        }
        if layer.rectifies { self.op("Relu", &[sums]) } else { sums }
    }
}
