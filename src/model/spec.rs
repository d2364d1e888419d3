//! A checked spec: everything that the passes need, and nothing of its text but places.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::basin::RegionOfAttraction;
use super::{Attraction, Flow, Function, Graph, Grid, Laws, Named, Node, Stability, Var};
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

    /// Whether `values` keep off both ends of the range.
    pub fn surrounds(&self, values: Interval) -> bool {
        self.lo.enclosure().hi < values.lo && values.hi < self.hi.enclosure().lo
    }

    /// `values` less whole periods. Undefined if they lie on both sides of the seam.
    pub fn wrapped(&self, values: Interval) -> Interval {
        if !self.periodic {
            return values;
        }
        let (lo, hi) = (self.lo.enclosure(), self.hi.enclosure());
        let turns = ((values.mid() - lo.mid()) / self.range().width()).floor();
        let wrapped = if turns == 0.0 { values } else { values - Interval::point(turns) * (hi - lo) };
        Interval::pick(lo.hi <= wrapped.lo && wrapped.hi < hi.lo, wrapped, Interval::UNDEFINED)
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

    /// For each of a discrete input's values but the least: the float above which an export takes it, and its float.
    pub fn switches(&self, precision: Precision) -> Vec<[f64; 2]> {
        let floats: Vec<_> = self.values.iter().map(|value| self.float_for(value, precision)).collect();
        floats.windows(2).map(|pair| [precision.round(pair[0].midpoint(pair[1])), pair[1]]).collect()
    }

    /// Whether floats of `precision` tell its ends, and its values, apart.
    pub fn fits(&self, precision: Precision) -> bool {
        self.limits(precision).is_defined()
            && self.switches(precision).iter().all(|[threshold, value]| threshold < value)
    }

    pub fn nearest_to_zero(&self) -> Exact {
        let nearest = self.values.iter().min_by_key(|&value| value.clone().max(-value));
        nearest.cloned().unwrap_or_else(|| Exact::ZERO.clamp(self.lo.clone(), self.hi.clone()))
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
    /// It stands for a `sensor`'s error, and not for a `disturbance` of the spec.
    pub is_sensor_error: bool,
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

/// To six digits, for messages.
pub fn rounded(value: f64) -> f64 {
    format!("{value:.5e}").parse().unwrap_or(value) + 0.0
}

impl Plant {
    pub fn state_names(&self) -> Vec<String> {
        self.states.iter().map(|state| state.name.clone()).collect()
    }

    pub fn input_names(&self) -> Vec<String> {
        self.inputs.iter().map(|input| input.name.clone()).collect()
    }

    /// A value for each state, for messages.
    pub fn describe(&self, point: &[f64]) -> String {
        let parts: Vec<_> =
            self.states.iter().zip(point).map(|(state, &x)| format!("{} = {}", state.name, rounded(x))).collect();
        parts.join(", ")
    }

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
    /// One condition on the states. A part of `start` may have a second: that no region's law acts there.
    pub condition: Arc<Function>,
}

impl Region {
    /// The conditions alone, in an order that does not depend on the spec's.
    pub fn shapes(regions: &[Self]) -> Vec<Arc<Function>> {
        let mut shapes: Vec<_> = regions.iter().map(|region| region.condition.clone()).collect();
        shapes.sort_by_key(|shape| shape.graph.fingerprint(shape.outputs[0]));
        shapes
    }

    /// The region of attraction that it is, if it is one.
    pub fn attraction(&self) -> Option<usize> {
        match self.condition.graph.node(self.condition.outputs[0]) {
            Node::Var(Var::Region(index)) => Some(*index),
            _ => None,
        }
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

/// A spec with sensors, in its true states.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sensing {
    pub plant: Arc<Plant>,
    pub obstacles: Vec<Region>,
    /// For each state, the most that a reading is off.
    pub errors: Vec<Exact>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spec {
    pub plant: Arc<Plant>,
    pub control: Control,
    pub attractions: Vec<Named<Attraction>>,
    pub stabilities: Vec<Named<Stability>>,
    pub obstacles: Vec<Region>,
    /// How many of the last `obstacles` only keep a sensor's readings off the ends of a range.
    pub margins: usize,
    pub goals: Vec<Region>,
    pub starts: Vec<Region>,
    /// The most steps to the goal that status 2 allows.
    pub horizon: Option<u32>,
    /// For each input, its value where nothing is proven, if the spec gives one.
    pub fallback: Vec<Option<Function>>,
    /// The regions of attraction that are goals, once they are proven.
    pub handovers: Vec<Arc<RegionOfAttraction>>,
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

    /// Each input where nothing is proven: as the spec gives it, or else as `default` does, or else nearest to zero.
    pub fn fallback(&self, default: Option<&Function>) -> Function {
        if let Some(default) = default.filter(|_| self.fallback.iter().all(Option::is_none)) {
            return default.clone();
        }
        let graph = &mut Graph::default();
        let defaults = match default {
            Some(default) => graph.call(default, |_, _| None),
            None => self.plant.inputs.iter().map(|input| graph.number(input.nearest_to_zero())).collect(),
        };
        let input = |(given, default): (&Option<Function>, _)| {
            given.as_ref().map_or(default, |given| graph.call(given, |_, _| None)[0])
        };
        let inputs: Vec<_> = self.fallback.iter().zip(defaults).map(input).collect();
        graph.extract(&inputs)
    }
}
