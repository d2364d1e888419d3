//! What a spec claims beside its controller.

use super::arithmetic::{Exact, Interval};
use super::{Function, Graph, Var};

/// The range of each disturbance in a label or a property, where it stands for a rounding error of a network.
pub const ROUNDING: Interval = Interval { lo: -1.0, hi: 1.0 };

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Label {
    /// The position of the least of these scores.
    Least(Function),
    /// One whole number, from conditions on the states.
    Cases(Function),
}

impl Label {
    /// The label with its networks in exact arithmetic.
    pub fn exact(&self) -> Self {
        let exact = |function: &Function| {
            let graph = &mut Graph::default();
            let outputs =
                graph.call(function, |graph, var| matches!(var, Var::Disturbance(_)).then(|| graph.number(0)));
            graph.extract(&outputs)
        };
        match self {
            Self::Least(scores) => Self::Least(exact(scores)),
            Self::Cases(function) => Self::Cases(exact(function)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stability {
    pub label: Label,
    /// For each state, the width below which a side is not halved.
    pub min_widths: Vec<Exact>,
    pub coverage: Option<Exact>,
    /// The most boxes that are bounded.
    pub budget: usize,
}

/// The control law inside a region of attraction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Regulator {
    /// Each input, from the states.
    Formula(Function),
    /// Square matrices of constants, row by row.
    Lqr { state_weights: Function, input_weights: Function },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Candidate {
    Quadratic,
    /// The hidden layers are left to the compiler if absent.
    Learned {
        hidden: Option<Vec<usize>>,
        seed: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Attraction {
    /// A constant for each state. It need only be near the true one.
    pub equilibrium: Function,
    pub regulator: Regulator,
    pub candidate: Candidate,
}
