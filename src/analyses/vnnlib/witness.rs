//! Turns a promising point into a witness, by replaying the very digits that are printed.

use super::{Answer, Problem};
use crate::enclose::{Exact, ExactInterval, Interval, Precision};
use crate::model::{Tape, Var};

/// Exact arithmetic settles ties, but it is slow.
const MAX_EXACT_REPLAYS: usize = 8;

pub struct Replay<'p> {
    problem: &'p Problem<'p>,
    tape: Option<Tape>,
    exact_replays: usize,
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

impl<'p> Replay<'p> {
    pub fn new(problem: &'p Problem<'p>) -> Self {
        Self { problem, tape: None, exact_replays: 0 }
    }

    /// The answer, if a point near this one is proven to meet the clause. Most networks take float32.
    pub fn witness(&mut self, clause: usize, point: &[f64]) -> Option<Answer> {
        [Precision::Float32, Precision::Float64].into_iter().find_map(|precision| self.replay(clause, point, precision))
    }

    fn replay(&mut self, clause: usize, point: &[f64], precision: Precision) -> Option<Answer> {
        let Problem { network, property, excesses, is_strict, clauses } = self.problem;
        let (case, inequalities) = &clauses[clause];
        let spell = |(&x, range)| spelled(x, range, precision).or_else(|| spelled(x, range, Precision::Float64));
        let (digits, inputs): (Vec<_>, Vec<_>) = point.iter().zip(&case.ranges).map(spell).collect::<Option<_>>()?;
        let all = || Tape::new(&excesses.graph, &[&excesses.outputs[..], &network.function.outputs].concat());
        let (tape, input) = (self.tape.get_or_insert_with(all), |var: Var| &inputs[var.state().unwrap_or(0)]);
        let mut values = tape.enclose(|var| input(var).enclosure());
        let holds = |values: &[Interval]| {
            inequalities.iter().all(|&own| values[own].hi < 0.0 || (values[own].hi == 0.0 && !is_strict[own]))
        };
        let is_tie = !holds(&values) && inequalities.iter().all(|&own| values[own].lo <= 0.0);
        if is_tie && self.exact_replays < MAX_EXACT_REPLAYS {
            self.exact_replays += 1;
            let exact = tape.enclose_exactly(|var| ExactInterval::point(input(var).clone()));
            values = exact.iter().map(|value| ExactInterval::floats(value.as_ref())).collect();
        }
        let outputs = values[excesses.outputs.len()..].iter().map(|value| format!("{:?}", value.mid() + 0.0));
        let names = property.inputs.iter().chain(&property.outputs).cloned();
        holds(&values).then(|| Answer::Sat(names.zip(digits.into_iter().chain(outputs)).collect()))
    }
}
