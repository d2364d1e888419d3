//! The states that an export answers for, and how others are brought there.

use super::{Extent, Op, Program, Value};
use crate::kernel::arithmetic::{Exact, Precision};
use crate::kernel::{Grid, System};

#[derive(Clone, Debug, PartialEq)]
pub struct Domain(pub Vec<Extent>);

impl Domain {
    fn new<'e>(system: &'e System, ends: impl Fn(usize) -> [&'e Exact; 2], precision: Precision) -> Self {
        let states = system.states.iter().zip(system.unclamped().1).enumerate();
        Self(states.map(|(index, (state, limits))| Extent::new(state, ends(index), &limits, precision)).collect())
    }

    pub fn of_ranges(system: &System, precision: Precision) -> Self {
        Self::new(system, |index| [&system.states[index].lo, &system.states[index].hi], precision)
    }

    pub fn of_cells(system: &System, grid: &Grid, precision: Precision) -> Self {
        let axes = &grid.axes;
        Self::new(system, |index| [0, axes[index].cells()].map(|cut| &axes[index].cuts()[cut]), precision)
    }
}

impl Program {
    /// Brings each of `readings` that `domain` accepts onto its axis.
    pub fn reduce(&mut self, domain: &Domain, readings: &[Value]) -> Vec<Value> {
        let reduce = |(extent, &reading): (&Extent, &Value)| match extent.accepted == extent.ends {
            true => reading,
            false => self.named("state", Op::Reduce(reading, *extent)),
        };
        domain.0.iter().zip(readings).map(reduce).collect()
    }

    /// The whole number `value` where `states` lie in `domain`, and else zero.
    pub fn within(&mut self, domain: &Domain, states: &[Value], value: Value) -> Value {
        let zero = self.whole(0);
        domain.0.iter().zip(states).fold(value, |value, (extent, &state)| {
            let inside = self.named("inside", Op::Between(state, extent.ends));
            self.push(Op::Select(inside, value, zero))
        })
    }
}
