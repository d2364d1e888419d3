//! What the operations of a formula may give on any runtime, as a graph in which each rounding is a node.

use super::{Op, Program, Value};
use crate::kernel::arithmetic::{Binary, Exact, Interval, Precision, Unary};
use crate::kernel::{Function, Graph, Id, RoundedSum, Var};

/// A runtime's sin, cos, tanh, exp, ln and pow are within this many roundings of 1 + |result|.
const ELEMENTARY: usize = 16;
/// The same for the functions that an export may make of several of those.
const COMPOSITE: usize = 64;
/// Above the least normal float32, so it covers one result that is flushed to zero, in either precision.
pub(super) const UNDERFLOW: f64 = 1.2e-38;

/// The error of one operation is at most `relative` times the size of its terms, plus `absolute`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Noise {
    pub relative: f64,
    pub absolute: f64,
    /// From this size on it may overflow, and has no bound.
    pub limit: f64,
}

impl Noise {
    pub const NONE: Self = Self { relative: 0.0, absolute: 0.0, limit: f64::INFINITY };

    /// The four spare roundings cover those of the factors and the constant, and a product that is fused into the sum.
    pub fn sum(terms: usize, precision: Precision) -> Self {
        let roundings = (terms + 4) as f64 * precision.unit_roundoff();
        Self {
            relative: if roundings < 0.5 { 1.01 * roundings / (1.0 - roundings) } else { f64::INFINITY },
            absolute: (2 * terms + 1) as f64 * UNDERFLOW,
            // A float64 factor that underflowed, times a term below the limit, is below `UNDERFLOW`.
            limit: if precision == Precision::Float32 { 1e36 } else { 1e270 },
        }
    }

    fn function(roundings: usize, precision: Precision) -> Self {
        let error = roundings as f64 * precision.unit_roundoff();
        Self { relative: error, absolute: error, ..Self::sum(0, precision) }
    }

    pub fn elementary(precision: Precision) -> Self {
        Self::function(ELEMENTARY, precision)
    }

    /// The error where the terms' magnitudes add up to `size`. NaN if the operation may overflow.
    #[inline(always)]
    pub fn at(self, size: f64) -> f64 {
        if size < self.limit { self.relative * size + self.absolute } else { f64::NAN }
    }

    fn of_unary(op: Unary, precision: Precision) -> Option<Self> {
        use Unary::*;
        Some(match op {
            Abs | Sign | Negative | NotPositive | IsZero | Not | Steady | Fence(_) => return None,
            Recip | Sqrt | Power(2) => Self::sum(0, precision),
            Power(_) => Self::sum(ELEMENTARY, precision),
            Sin | Cos | Tanh | Exp | Ln => Self::elementary(precision),
            Tan | Atan | Sinh | Cosh | Sigmoid => Self::function(COMPOSITE, precision),
            // These may go by way of `sqrt(1 - x^2)`, which loses half of the digits near the ends.
            Asin | Acos => Self {
                absolute: ELEMENTARY as f64 * precision.unit_roundoff().sqrt(),
                ..Self::function(COMPOSITE, precision)
            },
        })
    }

    fn of_binary(op: Binary, precision: Precision) -> Option<Self> {
        match op {
            Binary::Mul => Some(Self::sum(0, precision)),
            Binary::Pow => Some(Self::elementary(precision)),
            Binary::Atan2 => Some(Self::function(COMPOSITE, precision)),
            _ => None,
        }
    }
}

struct Lowering {
    graph: Graph,
    precision: Precision,
}

impl Lowering {
    fn rounded(&mut self, exact: Id, noise: Option<Noise>) -> Id {
        noise.map_or(exact, |noise| {
            self.graph.rounded(RoundedSum { constant: 0.0, terms: [(exact, 1.0)].into(), noise })
        })
    }

    fn no_value(&mut self) -> Id {
        self.graph.rounded(RoundedSum { constant: f64::NAN, terms: Box::default(), noise: Noise::NONE })
    }

    fn constant(&mut self, values: Interval) -> Id {
        let Some(ends) = Exact::from_float(values.lo).zip(Exact::from_float(values.hi)) else { return self.no_value() };
        let [lo, hi] = <[Exact; 2]>::from(ends).map(|end| self.graph.number(end));
        self.graph.binary(Binary::Hull, lo, hi)
    }

    fn unary(&mut self, op: Unary, x: Id) -> Id {
        // A runtime without a tangent divides, and the cosine's absolute error then counts near a pole.
        if op == Unary::Tan {
            let [sine, cosine] = [Unary::Sin, Unary::Cos].map(|op| self.unary(op, x));
            let secant = self.unary(Unary::Recip, cosine);
            return self.binary(Binary::Mul, sine, secant);
        }
        let exact = self.graph.unary(op, x);
        self.rounded(exact, Noise::of_unary(op, self.precision))
    }

    fn binary(&mut self, op: Binary, a: Id, b: Id) -> Id {
        let exact = self.graph.binary(op, a, b);
        self.rounded(exact, Noise::of_binary(op, self.precision))
    }
}

impl Program {
    /// Encloses the first output on every runtime, and in exact arithmetic with the constants as they were written.
    ///
    /// It has no value where an operation may overflow, or is none of a formula. The bounds also hold for readings
    /// that are `periods` away from the states, if the formula repeats with those; only its roundings do not.
    pub fn bounds(&self, periods: &[f64]) -> Function {
        let mut lowering = Lowering { graph: Graph::default(), precision: self.precision };
        let mut nodes: Vec<Id> = Vec::new();
        let mut shifts: Vec<f64> = Vec::new();
        for (_, instruction) in self.instructions() {
            let of = |value: &Value| nodes[value.index()];
            let shift = match &instruction.op {
                Op::State(state) => periods.get(*state).copied().unwrap_or(0.0),
                Op::Sum(_, terms) => terms.iter().map(|(term, factor)| factor.abs() * shifts[term.index()]).sum(),
                _ => 0.0,
            };
            let node = match &instruction.op {
                Op::State(state) => lowering.graph.var(Var::State(*state)),
                Op::Constant(float, real) => lowering.constant(real.hull(Interval::point(*float))),
                Op::Sum(constant, terms) => {
                    let mut noise = Noise::sum(terms.len(), self.precision);
                    noise.absolute += 2.0 * noise.relative * shift;
                    let terms = terms.iter().map(|(term, factor)| (of(term), *factor)).collect();
                    lowering.graph.rounded(RoundedSum { constant: *constant, terms, noise })
                }
                Op::Unary(op, x) => lowering.unary(*op, of(x)),
                Op::Binary(op, a, b) => lowering.binary(*op, of(a), of(b)),
                Op::Select(condition, yes, no) => lowering.graph.select(of(condition), of(yes), of(no)),
                _ => lowering.no_value(),
            };
            nodes.push(node);
            shifts.push(shift);
        }
        let outputs: Vec<_> = self.outputs[0].values.iter().map(|value| nodes[value.index()]).collect();
        lowering.graph.extract(&outputs)
    }
}
