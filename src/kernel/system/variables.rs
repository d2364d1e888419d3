//! A system's states, inputs and disturbances.

use crate::kernel::arithmetic::{Binary, Exact, Interval, Precision, Unary};
use crate::kernel::{Function, Graph, Id, Var};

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

/// The constants between which a state's next value is held.
pub type Limits = [Option<Exact>; 2];

impl Input {
    /// `law` held in the range. An export holds it at a float just inside; this covers that of either precision.
    pub fn saturated(&self, graph: &mut Graph, law: Id) -> Id {
        let narrow = Some(self.limits(Precision::Float32)).filter(|limits| limits.is_defined());
        let floats = narrow.unwrap_or_else(|| self.limits(Precision::Float64));
        let [lo, hi] = [(&self.lo, floats.lo), (&self.hi, floats.hi)].map(|(end, float)| {
            let (end, float) =
                (graph.number(end.clone()), graph.number(Exact::from_float(float).unwrap_or_else(|| end.clone())));
            graph.binary(Binary::Hull, end, float)
        });
        graph.clamp(law, lo, hi)
    }

    /// The value that `law` asks for: held in the range, or the nearest of a discrete input's. Between the exact
    /// threshold and that of an export it is either.
    pub(super) fn applied(&self, graph: &mut Graph, law: Id, precision: Precision) -> Id {
        let Some(least) = self.values.first() else { return self.saturated(graph, law) };
        let switches = self.values.windows(2).zip(self.switches(precision));
        switches.fold(graph.number(least.clone()), |below, (pair, [exported, _])| {
            let exact = (&pair[0] + &pair[1]).scaled(1, 2);
            let ends =
                [Exact::from_float(exported).unwrap_or_else(|| exact.clone()), exact].map(|end| graph.number(end));
            let threshold = graph.binary(Binary::Hull, ends[0], ends[1]);
            let is_past = graph.below(threshold, law);
            let above = graph.number(pair[1].clone());
            graph.select(is_past, above, below)
        })
    }
}

impl Graph {
    /// `function` of `point`, in nodes that nothing else folds into.
    pub fn call_apart(&mut self, function: &Function, point: &[Id]) -> Vec<Id> {
        let fence = Unary::Fence(u32::MAX);
        let outputs = self.call(function, |graph, var| var.state().map(|state| graph.unary(fence, point[state])));
        outputs.into_iter().map(|output| self.unary(fence, output)).collect()
    }

    pub fn held(&mut self, value: Id, [lo, hi]: &Limits) -> Id {
        [(Binary::Max, lo), (Binary::Min, hi)].into_iter().fold(value, |value, (op, end)| {
            end.clone().map(|end| self.number(end)).map_or(value, |end| self.binary(op, value, end))
        })
    }

    pub fn states(&mut self, count: usize) -> Vec<Id> {
        (0..count).map(|state| self.var(Var::State(state))).collect()
    }
}
