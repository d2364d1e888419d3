//! What the operations of a formula may give on any runtime, as a graph in which each rounding is a node.

use super::{Op, Program, Value};
use crate::kernel::arithmetic::{Binary, Exact, Interval, Noise, Precision, Unary};
use crate::kernel::{Function, Graph, Id, RoundedSum, Var};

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
