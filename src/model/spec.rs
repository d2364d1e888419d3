//! A checked spec: everything that the passes need, and nothing of its text but places.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Flow, Function, Grid, Laws};
use crate::diagnostic::Span;
use crate::enclose::{Exact, Interval, Precision};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct State {
    pub name: String,
    pub lo: Exact,
    pub hi: Exact,
    pub periodic: bool,
    /// A reading this far outside the range is taken as its end. Only a saturating state with a sensor has any.
    pub overshoot: Exact,
}

impl State {
    pub fn range(&self) -> Interval {
        self.lo.enclosure().hull(self.hi.enclosure())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Input {
    pub name: String,
    pub lo: Exact,
    pub hi: Exact,
    /// The values of a discrete input, rising. Empty for a continuous one.
    pub values: Vec<Exact>,
}

impl Input {
    pub fn is_discrete(&self) -> bool {
        !self.values.is_empty()
    }

    pub fn range(&self) -> Interval {
        self.lo.enclosure().hull(self.hi.enclosure())
    }

    /// The float that stands for a value of a discrete input.
    pub fn float_for(&self, value: &Exact, precision: Precision) -> f64 {
        precision.round(value.enclosure().mid()) + 0.0
    }

    /// The floats at which an export saturates.
    pub fn limits(&self, precision: Precision) -> Interval {
        if self.is_discrete() {
            Interval::new(self.float_for(&self.lo, precision), self.float_for(&self.hi, precision))
        } else {
            Interval::new(precision.ceil(&self.lo), precision.floor(&self.hi))
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Disturbance {
    pub lo: Exact,
    pub hi: Exact,
}

impl Disturbance {
    pub fn range(&self) -> Interval {
        self.lo.enclosure().hull(self.hi.enclosure())
    }
}

/// All that `reach` depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Plant {
    pub states: Vec<State>,
    pub inputs: Vec<Input>,
    pub disturbances: Vec<Disturbance>,
    /// Each state at the next sample, before periodic ones wrap.
    pub next: Function,
    /// Present for a true differential equation, which `next` only approximates.
    pub flow: Option<Flow>,
    pub grid: Grid,
    pub laws: Laws,
}

impl Plant {
    /// The states that a local network reads: those with a gain, or all if some input has none.
    pub fn read_states(&self) -> Vec<usize> {
        let gains = self.laws.gains();
        let is_free =
            |(index, input): (usize, &Input)| !input.is_discrete() && gains.iter().all(|gain| gain.0 != index);
        let all = self.inputs.iter().enumerate().any(is_free);
        (0..self.states.len()).filter(|&state| all || gains.iter().any(|gain| gain.1 == state)).collect()
    }
}

/// An obstacle, a goal or a part of `start`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub name: String,
    pub span: Span,
    /// One condition on the states.
    pub condition: Arc<Function>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Architecture {
    /// Left to the compiler if absent.
    pub hidden: Option<Vec<usize>>,
    pub precision: Precision,
}

/// A state and the inputs that were applied there. All are finite.
#[derive(Clone, Debug, PartialEq)]
pub struct Demonstration {
    pub state: Vec<f64>,
    pub control: Vec<f64>,
}

impl Eq for Demonstration {}

impl Hash for Demonstration {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.state.iter().chain(&self.control).for_each(|value| value.to_bits().hash(hasher));
    }
}

/// What the controller should do where it has a choice.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Guide {
    /// The cost of a step, from states and inputs. One if absent.
    pub cost: Option<Function>,
    /// Each input, from the states.
    pub imitate: Option<Function>,
    pub data: Vec<Demonstration>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Training {
    pub seed: u64,
    pub guide: Arc<Guide>,
}

/// The states and the inputs whose axis the compiler chooses. Until then each has one cell or slice.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Open {
    pub states: Vec<usize>,
    pub offsets: Vec<usize>,
}

/// Where messages about the results point.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Places {
    pub dynamics: Span,
    /// The operations of the dynamics that may have no value somewhere in the ranges.
    pub partial_operations: Vec<(Span, String)>,
    pub partition: Span,
    pub controller: Span,
    pub horizon: Span,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spec {
    pub plant: Arc<Plant>,
    pub obstacles: Vec<Region>,
    pub goals: Vec<Region>,
    pub starts: Vec<Region>,
    /// The most steps to the goal that status 2 allows.
    pub horizon: Option<u32>,
    /// Each input, from the states, where nothing is proven.
    pub fallback: Function,
    pub architecture: Architecture,
    pub training: Training,
    pub open: Open,
    pub places: Places,
}
