//! Turns rates into the discrete-time map that a fixed-step integrator computes.

use crate::kernel::arithmetic::Exact;
use crate::kernel::{Graph, Id, Rates};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Euler,
    RungeKutta4,
}

impl Method {
    /// How often one substep evaluates the rates.
    pub fn stages(self) -> usize {
        match self {
            Self::Euler => 1,
            Self::RungeKutta4 => 4,
        }
    }

    /// The states after one substep of length `step`, from `states`.
    pub fn advance(self, graph: &mut Graph, rates: &Rates, states: &[Id], step: Id) -> Vec<Id> {
        let increments = |graph: &mut Graph, at: &[Id]| -> Vec<Id> {
            rates.at(graph, at).into_iter().map(|rate| graph.mul(step, rate)).collect()
        };
        let moved = |graph: &mut Graph, weighted: &[(&[Id], u64)]| -> Vec<Id> {
            let parts = |i: usize| weighted.iter().map(move |(by, divisor)| (by[i], Exact::ONE.scaled(1, *divisor)));
            (0..states.len()).map(|i| graph.sum(Exact::ZERO, parts(i).chain([(states[i], Exact::ONE)]))).collect()
        };
        let first = increments(graph, states);
        if self == Self::Euler {
            return moved(graph, &[(&first, 1)]);
        }
        let mut stage = |previous: &[Id], divisor| {
            let at = moved(graph, &[(previous, divisor)]);
            increments(graph, &at)
        };
        let second = stage(&first, 2);
        let third = stage(&second, 2);
        let fourth = stage(&third, 1);
        moved(graph, &[(&first, 6), (&second, 3), (&third, 3), (&fourth, 6)])
    }
}
