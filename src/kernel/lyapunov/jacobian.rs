//! A function together with its Jacobian.

use super::matrix::Matrix;
use crate::kernel::arithmetic::Interval;
use crate::kernel::relax::Relaxation;
use crate::kernel::{Function, Var};

pub struct Jacobian {
    relaxation: Relaxation,
    outputs: usize,
    columns: usize,
}

impl Jacobian {
    /// The Jacobian has a column for each of `states`, then one for each of `inputs`.
    pub fn new(function: &Function, states: usize, inputs: usize) -> Self {
        let Function { mut graph, mut outputs } = function.clone();
        let one = graph.number(1);
        for own in (0..states).map(Var::State).chain((0..inputs).map(Var::Input)) {
            outputs.extend(graph.derivatives(&function.outputs, |var| (var == own).then_some(one)));
        }
        let relaxation = Relaxation::new(&Function { graph, outputs }, states);
        Self { relaxation, outputs: function.outputs.len(), columns: states + inputs }
    }

    /// Encloses the values on a box, and every slope that the mean-value theorem may pick there.
    pub fn on(
        &self,
        states: &[Interval],
        inputs: &[Interval],
        others: impl Fn(Var) -> Interval,
    ) -> (Vec<Interval>, Matrix) {
        let mut relaxed = self.relaxation.batch();
        relaxed.run(|_, var| match var {
            Var::State(state) => states[state],
            Var::Input(input) => inputs[input],
            other => others(other),
        });
        let mut all: Vec<_> =
            (0..self.outputs * (1 + self.columns)).map(|output| relaxed.affine(output).range.get(0)).collect();
        let jacobian = Matrix::from_vec(self.outputs, self.columns, all.split_off(self.outputs));
        (all, jacobian)
    }
}
