//! A checked spec: everything that the passes need, and nothing of its text but places.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::Laws;
use crate::kernel::arithmetic::{Exact, Precision};
use crate::kernel::lyapunov::ExportedRegion;
use crate::kernel::{Attraction, Function, Grid, Input, Region, Requirements, Stability, System};
use crate::span::Span;

/// A system with the partitions of its states and of its laws: all that `reach` depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Plant {
    pub system: Arc<System>,
    pub grid: Grid,
    pub laws: Laws,
}

impl Plant {
    /// The states that a local network reads: those with a gain, or all if some input has none.
    pub fn read_states(&self) -> Vec<usize> {
        let gains = self.laws.gains();
        let is_free =
            |(index, input): (usize, &Input)| !input.is_discrete() && gains.iter().all(|gain| gain.0 != index);
        let all = self.system.inputs.iter().enumerate().any(is_free);
        (0..self.system.states.len()).filter(|&state| all || gains.iter().any(|gain| gain.1 == state)).collect()
    }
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
    pub policy: Span,
}

/// Where the controller comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Control {
    Synthesised,
    /// Each input, from the states, before it saturates.
    Given(Arc<Function>),
    /// The spec claims only its regions of attraction and its stable labels.
    Unclaimed,
}

/// A named claim. Its result depends on `problem`, and not on its name or its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Named<T> {
    pub name: String,
    pub span: Span,
    /// The field that a failure is most likely about: the equilibrium, or the coverage.
    pub detail: Span,
    pub problem: Arc<T>,
}

/// A spec with sensors, in its true states.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sensing {
    pub system: Arc<System>,
    pub obstacles: Vec<Region>,
    /// For each state, the most that a reading is off.
    pub errors: Vec<Exact>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spec {
    pub plant: Arc<Plant>,
    pub requirements: Requirements,
    pub control: Control,
    pub attractions: Vec<Named<Attraction>>,
    pub stabilities: Vec<Named<Stability>>,
    /// For each input, its value where nothing is proven, if the spec gives one.
    pub fallback: Vec<Option<Function>>,
    /// The regions of attraction that are goals, once they are proven.
    pub handovers: Vec<Arc<ExportedRegion>>,
    /// Present if the plant and the regions above are in readings.
    pub sensing: Option<Sensing>,
    pub architecture: Architecture,
    pub training: Training,
    pub open: Open,
    pub places: Places,
}

impl Spec {
    pub fn policy(&self) -> Option<&Function> {
        if let Control::Given(policy) = &self.control { Some(policy) } else { None }
    }
}
