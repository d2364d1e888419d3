//! Brings a batch of states into a [`Domain`].

use super::builder::{Builder, Value};
use crate::emit::domain::{Domain, Extent};
use crate::enclose::Interval;
use crate::import::proto::Element;

impl Builder {
    fn per_axis(&mut self, domain: &Domain, value: impl Fn(&Extent) -> f64) -> Value {
        self.reals(&[domain.extents.len()], domain.extents.iter().map(value))
    }

    fn is_between(&mut self, domain: &Domain, state: Value, range: fn(&Extent) -> Interval) -> (Value, [Value; 2]) {
        let ends = [self.per_axis(domain, |extent| range(extent).lo), self.per_axis(domain, |extent| range(extent).hi)];
        let tests = [self.op("GreaterOrEqual", &[state, ends[0]]), self.op("LessOrEqual", &[state, ends[1]])];
        (self.op("And", &tests), ends)
    }

    /// Brings the accepted states onto the axes. Those on them stay as they are.
    pub fn reduce(&mut self, domain: &Domain, state: Value) -> Value {
        if domain.extents.iter().all(|extent| extent.accepted == extent.ends) {
            return state;
        }
        let (inside, [lo, hi]) = self.is_between(domain, state, |extent| extent.ends);
        let period = self.per_axis(domain, |extent| extent.period);
        let shifted = self.op("Sub", &[state, lo]);
        let divisor = self.per_axis(domain, |extent| if extent.period == 0.0 { 1.0 } else { extent.period });
        let turns = self.op("Div", &[shifted, divisor]);
        let turns = self.op("Floor", &[turns]);
        let excess = self.op("Mul", &[turns, period]);
        let reduced = self.op("Sub", &[state, excess]);
        let reduced = self.clamp(reduced, lo, hi);
        let tests = [self.is_between(domain, state, |extent| extent.accepted).0, self.op("Not", &[inside])];
        let wraps = self.op("And", &tests);
        self.op("Where", &[wraps, reduced, state])
    }

    /// Whether each state is in the domain, as 0 or 1, and the state with a harmless value where it is not.
    pub fn confine(&mut self, domain: &Domain, state: Value) -> (Value, Value) {
        let (inside, [lo, _]) = self.is_between(domain, state, |extent| extent.ends);
        let flags = self.cast(inside, Element::Int64);
        let (count, all) = (self.sum(flags), self.integers(&[], [domain.extents.len() as i64]));
        (self.op("Div", &[count, all]), self.op("Where", &[inside, state, lo]))
    }
}
