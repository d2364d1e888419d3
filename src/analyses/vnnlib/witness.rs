//! Turns a promising point into a witness, by replaying the very digits that are printed.

use std::fmt;

use super::budgets::{MAX_EXACT_REPLAYS, MAX_FLOAT_REPLAYS};
use super::problem::{Problem, excesses};
use super::variables::Declaration;
use crate::kernel::arithmetic::{Exact, ExactInterval, Interval, Precision};
use crate::kernel::{ROUNDING, Tape, Var};

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Sat(Witness),
    Unsat,
    Timeout,
    /// Floats are too coarse to decide it, or the answer depends on how the network rounds.
    Unknown,
}

/// As VNN-COMP's result files have it.
impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sat(witness) => write!(f, "sat\n{witness}"),
            Self::Unsat => f.write_str("unsat"),
            Self::Timeout => f.write_str("timeout"),
            Self::Unknown => f.write_str("unknown"),
        }
    }
}

/// Inputs for which the property is proven to hold, as digits, and about the outputs there.
#[derive(Clone, Debug, PartialEq)]
pub struct Witness {
    /// Each variable's name and value.
    pub inputs: Vec<(String, String)>,
    pub outputs: Vec<(String, String)>,
    tensors: Vec<Declaration>,
}

/// In the form of the property's version.
impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.tensors.is_empty() {
            let pairs = self.inputs.iter().chain(&self.outputs).map(|(name, value)| format!("({name} {value})"));
            return write!(f, "({})", pairs.collect::<Vec<_>>().join("\n "));
        }
        let lines = self.tensors.iter().flat_map(|Declaration { heading, is_output, positions }| {
            let values = if *is_output { &self.outputs } else { &self.inputs };
            [heading.as_str()].into_iter().chain(values[positions.clone()].iter().map(|(_, value)| value.as_str()))
        });
        f.write_str(&lines.collect::<Vec<_>>().join("\n"))
    }
}

pub struct Replay<'p> {
    problem: &'p Problem<'p>,
    tape: Option<Tape>,
    slow_replays: usize,
}

/// Digits for about `x` in `range`, and their value. A float of `precision` is taken if the range holds one.
fn spelled(x: f64, [lo, hi]: &[Exact; 2], precision: Precision) -> Option<(String, Exact)> {
    let near = precision.round(x).max(precision.ceil(lo)).min(precision.floor(hi));
    let floats = [near, -precision.before(-near), precision.before(near)].into_iter().map(|x| format!("{:?}", x + 0.0));
    let end = std::iter::once_with(|| lo.to_decimal()).take(usize::from(precision == Precision::Float64)).flatten();
    floats.chain(end).find_map(|digits| {
        Exact::from_signed(&digits).filter(|value| lo <= value && value <= hi).map(|value| (digits, value))
    })
}

/// Digits for the float nearest to `x` in a range of floats, and its value. They are its own as a float64 too.
fn float(x: f64, [lo, hi]: &[Exact; 2], precision: Precision) -> Option<(String, Exact)> {
    let near = precision.round(x).max(precision.ceil(lo)).min(precision.floor(hi)) + 0.0;
    Exact::from_float(near).filter(|value| lo <= value && value <= hi).map(|value| (format!("{near:?}"), value))
}

impl<'p> Replay<'p> {
    pub fn new(problem: &'p Problem<'p>) -> Self {
        Self { problem, tape: None, slow_replays: 0 }
    }

    /// The answer, if a point near this one is proven to meet the clause. Most networks take float32.
    pub fn witness(&mut self, clause: usize, point: &[f64]) -> Option<Answer> {
        match self.problem.property.precision {
            Some(declared) => self.replay(clause, point, declared),
            None => {
                [Precision::Float32, Precision::Float64].into_iter().find_map(|own| self.replay(clause, point, own))
            }
        }
    }

    /// The excesses and the outputs at `inputs`, as tightly as can be, while such replays are left.
    fn slowly(&mut self, inputs: &[Exact]) -> Option<Vec<Interval>> {
        let Problem { network, property, used, .. } = self.problem;
        self.slow_replays += 1;
        if property.precision.is_none() {
            let tape = self.tape.as_ref().filter(|_| self.slow_replays <= MAX_EXACT_REPLAYS)?;
            let exact = tape.enclose_exactly(|var| ExactInterval::point(inputs[var.axis()].clone()));
            return Some(exact.iter().map(|value| ExactInterval::floats(value.as_ref())).collect());
        }
        let run = (self.slow_replays <= MAX_FLOAT_REPLAYS).then(|| excesses(network, property, used, Some(inputs)));
        let (excesses, outputs) = run?.ok()?;
        Some(Tape::new(&excesses.graph, &[excesses.outputs, outputs].concat()).enclose(|_| ROUNDING))
    }

    fn replay(&mut self, clause: usize, point: &[f64], precision: Precision) -> Option<Answer> {
        let Problem { property, excesses, outputs, is_strict, clauses, .. } = self.problem;
        let (case, inequalities) = &clauses[clause];
        let is_rounded = property.precision.is_some();
        let spell = |(&x, range)| match is_rounded {
            true => float(x, range, precision),
            false => spelled(x, range, precision).or_else(|| spelled(x, range, Precision::Float64)),
        };
        let (digits, inputs): (Vec<_>, Vec<_>) = point.iter().zip(&case.ranges).map(spell).collect::<Option<_>>()?;
        let all = || Tape::new(&excesses.graph, &[&excesses.outputs[..], outputs].concat());
        let input = |var: Var| var.state().map_or(ROUNDING, |input| inputs[input].enclosure());
        let mut values = self.tape.get_or_insert_with(all).enclose(input);
        let holds = |values: &[Interval]| {
            inequalities.iter().all(|&own| values[own].hi < 0.0 || (values[own].hi == 0.0 && !is_strict[own]))
        };
        if !holds(&values) && inequalities.iter().all(|&own| values[own].lo <= 0.0) {
            values = self.slowly(&inputs)?;
        } else if is_rounded && holds(&values) {
            values = self.slowly(&inputs).filter(|tight| holds(tight)).unwrap_or(values);
        }
        let near = |value: &Interval| format!("{:?}", property.precision.unwrap_or_default().round(value.mid()) + 0.0);
        holds(&values).then(|| {
            Answer::Sat(Witness {
                inputs: property.inputs.iter().cloned().zip(digits).collect(),
                outputs: property
                    .outputs
                    .iter()
                    .cloned()
                    .zip(values[excesses.outputs.len()..].iter().map(near))
                    .collect(),
                tensors: property.tensors.clone(),
            })
        })
    }
}
