//! The program that is exported: a list of rounded operations and table lookups, without loops or jumps.
//!
//! A proof is about these operations and no others. C, ONNX and [`Program::run`] render them one for one, so
//! what a controller can do grows here, by a new [`Op`] or by a new use of the old ones, and in no writer.

mod bounds;
mod controller;
mod domain;
mod extent;
mod network;
mod rounding;
mod run;
mod status;
mod tables;

use rustc_hash::FxHashMap;

pub use controller::{Controller, Design};
pub use domain::Domain;
pub use extent::Extent;
pub use network::{Layer, Topology, forward};
pub use rounding::{Feature, Rounding};
pub use status::Status;
pub use tables::{Cuts, Tables};

use super::arithmetic::{Binary, Interval, Precision, Unary};
use super::{Function, Id, Node, Var};
use crate::digest::Digest;

/// The result of an operation: a float of the program's precision, or a whole number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(u32);

impl Value {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A condition is 1 or 0. Every float in an operation is one of the program's precision.
#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// A column of the input.
    State(usize),
    /// With an enclosure of the real number that it stands for.
    Constant(f64, Interval),
    /// A constant plus multiples of values, added in any order, with or without fused multiply-add.
    Sum(f64, Vec<(Value, f64)>),
    Unary(Unary, Value),
    Binary(Binary, Value, Value),
    /// The second if the first is positive, and else the third.
    Select(Value, Value, Value),
    /// [`Extent::reduce`].
    Reduce(Value, Extent),
    /// The whole number 1 if the value lies in the interval, and else 0.
    Between(Value, Interval),
    /// The position of the last entry that is at most the value, or else 0. The entries rise.
    Search(Value, Vec<f64>),
    /// A whole number plus multiples of others.
    Index(u32, Vec<(Value, u32)>),
    /// The entry at a position.
    Lookup(Value, Vec<u32>),
    /// `(value - centres[cell]) * scales[cell]`.
    Scale {
        value: Value,
        cell: Value,
        centres: Vec<f64>,
        scales: Vec<f64>,
    },
    /// It has no result of its own: each of its units has.
    Layer(DenseLayer),
    /// A unit of a layer, summed like [`Op::Sum`].
    Unit(Value, usize),
}

/// One layer of every local network.
#[derive(Clone, Debug, PartialEq)]
pub struct DenseLayer {
    /// Which network is meant.
    pub network: Value,
    pub inputs: Vec<Value>,
    pub units: usize,
    pub rectifies: bool,
    /// For each network and each of its units: a weight for each input, then the bias.
    pub weights: Vec<f64>,
}

impl DenseLayer {
    /// How many weights one network has in it.
    pub fn size(&self) -> usize {
        self.units * (self.inputs.len() + 1)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    pub op: Op,
    /// If the result is a whole number, the most that it can be.
    pub most: Option<u32>,
    /// What the exports call it and its table. It is made of lower-case letters, digits and underscores.
    pub name: Option<String>,
}

/// A result of the whole program.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub name: &'static str,
    pub values: Vec<Value>,
    /// The name of each value. Without names there is one value, which is no list.
    pub columns: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub precision: Precision,
    /// The names of the input's columns.
    pub states: Vec<String>,
    /// Each reads only earlier ones, and no table is read past its end.
    instructions: Vec<Instruction>,
    pub outputs: Vec<Output>,
}

impl Program {
    pub fn new(precision: Precision, states: Vec<String>) -> Self {
        Self { precision, states, instructions: Vec::new(), outputs: Vec::new() }
    }

    /// A program whose one output is `function` of the states.
    pub fn of(function: &Function, precision: Precision, states: usize) -> Self {
        let mut program = Self::new(precision, vec![String::new(); states]);
        let readings = program.readings();
        let values = program.call(function, &readings);
        program.outputs.push(Output { name: "values", values, columns: None });
        program
    }

    pub fn instructions(&self) -> impl ExactSizeIterator<Item = (Value, &Instruction)> {
        self.instructions.iter().enumerate().map(|(index, instruction)| (Value(index as u32), instruction))
    }

    pub fn instruction(&self, value: Value) -> &Instruction {
        &self.instructions[value.index()]
    }

    /// How many values a whole number can take. None for a float.
    pub fn count(&self, value: Value) -> Option<usize> {
        self.instruction(value).most.map(|most| most as usize + 1)
    }

    /// Whether each table of `op` has an entry for each position that can select one.
    pub fn fits(&self, op: &Op) -> bool {
        let holds = |length: usize, position: &Value| self.count(*position).is_some_and(|count| count <= length);
        match op {
            Op::Search(_, entries) => !entries.is_empty(),
            Op::Lookup(position, entries) => holds(entries.len(), position),
            Op::Scale { cell, centres, scales, .. } => holds(centres.len().min(scales.len()), cell),
            Op::Layer(layer) => layer.units > 0 && holds(layer.weights.len() / layer.size(), &layer.network),
            _ => true,
        }
    }

    /// `op` must [fit](Self::fits). Entries that no position selects are dropped.
    pub fn push(&mut self, mut op: Op) -> Value {
        assert!(self.fits(&op), "a table is shorter than its positions");
        let most_of = |value: &Value| self.instruction(*value).most;
        let count = |value: &Value| self.count(*value).unwrap_or(usize::MAX);
        let most = match &mut op {
            Op::Select(_, yes, no) => most_of(yes).max(most_of(no)),
            Op::Between(..) => Some(1),
            Op::Search(_, entries) => Some(entries.len() as u32 - 1),
            Op::Index(offset, terms) => terms.iter().try_fold(*offset, |most, (term, factor)| {
                Some(most.saturating_add(most_of(term)?.saturating_mul(*factor)))
            }),
            Op::Lookup(position, entries) => {
                entries.truncate(count(position));
                entries.iter().copied().max()
            }
            Op::Layer(layer) => {
                layer.weights.truncate(count(&layer.network) * layer.size());
                None
            }
            _ => None,
        };
        self.instructions.push(Instruction { op, most, name: None });
        Value(self.instructions.len() as u32 - 1)
    }

    pub fn named(&mut self, name: impl Into<String>, op: Op) -> Value {
        let value = self.push(op);
        self.instructions[value.index()].name = Some(name.into());
        value
    }

    pub fn readings(&mut self) -> Vec<Value> {
        (0..self.states.len()).map(|state| self.named("reading", Op::State(state))).collect()
    }

    pub fn float(&mut self, float: f64) -> Value {
        self.push(Op::Constant(float, Interval::point(float)))
    }

    pub fn whole(&mut self, whole: u32) -> Value {
        self.push(Op::Index(whole, Vec::new()))
    }

    /// Adds an operation for each node of `function`, which reads only `states`, and gives its outputs.
    pub fn call(&mut self, function: &Function, states: &[Value]) -> Vec<Value> {
        let graph = &function.graph;
        let precision = self.precision;
        let mut values: FxHashMap<Id, Value> = FxHashMap::default();
        // A constant is added when it is first read, so that its own parts never are.
        let value_of = |program: &mut Self, values: &mut FxHashMap<Id, Value>, id: Id| match graph.constant(id) {
            Some(real) => {
                *values.entry(id).or_insert_with(|| program.push(Op::Constant(precision.round(real.mid()), real)))
            }
            None => values[&id],
        };
        for id in graph.needed_by(&function.outputs).into_iter().filter(|&id| graph.constant(id).is_none()) {
            let operands: Vec<_> =
                graph.node(id).operands().into_iter().map(|operand| value_of(self, &mut values, operand)).collect();
            let value = match graph.node(id) {
                Node::Var(Var::State(state)) => states[*state],
                Node::Unary(Unary::Fence(_), _) => operands[0],
                Node::Sum(constant, terms) => {
                    let factors = terms.iter().map(|term| precision.round(term.1.approximate()));
                    self.push(Op::Sum(
                        precision.round(constant.approximate()),
                        operands.into_iter().zip(factors).collect(),
                    ))
                }
                Node::Unary(op, _) => self.push(Op::Unary(*op, operands[0])),
                Node::Binary(op, ..) => self.push(Op::Binary(*op, operands[0], operands[1])),
                Node::Select(..) => self.push(Op::Select(operands[0], operands[1], operands[2])),
                Node::Var(_) | Node::Rounded(_) => self.float(f64::NAN),
            };
            values.insert(id, value);
        }
        function.outputs.iter().map(|&output| value_of(self, &mut values, output)).collect()
    }

    /// The [`Op::meaning`] of each value.
    pub fn meanings(&self) -> Vec<Digest> {
        let mut meanings = Vec::with_capacity(self.instructions.len());
        for instruction in &self.instructions {
            meanings.push(instruction.op.meaning(&meanings));
        }
        meanings
    }
}

impl Op {
    /// A digest of what it computes, from those of the earlier values. Names and the order of terms play no part.
    pub fn meaning(&self, meanings: &[Digest]) -> Digest {
        let of = |value: &Value| meanings[value.index()];
        let floats = |floats: &[f64]| Digest::of_bytes(bytemuck::cast_slice(floats));
        let sorted = |mut terms: Vec<(Digest, u64)>| {
            terms.sort_unstable();
            Digest::of(&terms)
        };
        let parts = match self {
            Self::State(state) => Digest::of(state),
            Self::Constant(float, _) => floats(&[if float.is_nan() { f64::NAN } else { *float }]),
            Self::Sum(constant, terms) => {
                let terms = terms.iter().map(|(term, factor)| (of(term), factor.to_bits()));
                Digest::of(&(constant.to_bits(), sorted(terms.collect())))
            }
            Self::Unary(op, x) => Digest::of(&(op, of(x))),
            Self::Binary(op, a, b) => {
                let place = u64::from(!op.commutes());
                Digest::of(&(op, sorted(vec![(of(a), 0), (of(b), place)])))
            }
            Self::Select(condition, yes, no) => Digest::of(&[of(condition), of(yes), of(no)]),
            Self::Reduce(x, Extent { ends, accepted, period }) => {
                Digest::of(&[of(x), floats(&[ends.lo, ends.hi, accepted.lo, accepted.hi, *period])])
            }
            Self::Between(x, ends) => Digest::of(&[of(x), floats(&[ends.lo, ends.hi])]),
            Self::Search(x, entries) => Digest::of(&[of(x), floats(entries)]),
            Self::Index(offset, terms) => {
                let terms = terms.iter().map(|(term, factor)| (of(term), u64::from(*factor)));
                Digest::of(&(offset, sorted(terms.collect())))
            }
            Self::Lookup(position, entries) => {
                Digest::of(&[of(position), Digest::of_bytes(bytemuck::cast_slice(entries))])
            }
            Self::Scale { value, cell, centres, scales } => {
                Digest::of(&[of(value), of(cell), floats(centres), floats(scales)])
            }
            Self::Layer(DenseLayer { network, inputs, units, rectifies, weights }) => {
                let inputs: Vec<_> = inputs.iter().map(of).collect();
                Digest::of(&(of(network), inputs, units, rectifies, floats(weights)))
            }
            Self::Unit(layer, unit) => Digest::of(&(of(layer), unit)),
        };
        Digest::of(&(std::mem::discriminant(self), parts))
    }
}
