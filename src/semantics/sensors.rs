//! `sensor` items.

use super::declarations::Round;
use super::values::Reads;
use super::{Checker, all};
use crate::kernel::State;
use crate::kernel::arithmetic::Exact;
use crate::lower::Sensor;
use crate::syntax::ast::Item;

impl Checker<'_> {
    pub(super) fn sensors(&mut self) -> Option<Vec<Sensor>> {
        let items = self
            .items
            .iter()
            .filter_map(|item| if let Item::Sensor { state, error } = item { Some((state, error)) } else { None });
        self.check_distinct(items.clone().map(|(state, _)| state));
        let sensors = items.map(|(name, size)| {
            let (state, error) = (self.state_index(name), self.evaluate_number(size, Reads::Constants));
            let (error, State { lo, hi, .. }) =
                (self.exact(error?, Round::Up, size.span)?, self.states[state?].state.clone()?);
            if error < Exact::ZERO || error.scaled(2, 1) >= &hi - &lo {
                return self.fail(
                    size.span,
                    "this error is negative, or half of the range or more",
                    "give the largest error, as in `sensor x +- 0.01`",
                );
            }
            Some(Sensor { state: state?, error, saturating: self.states[state?].saturating, span: name.span })
        });
        let mut sensors = all(sensors)?;
        sensors.retain(|sensor| !sensor.error.is_zero());
        sensors.sort_by_key(|sensor| sensor.state);
        Some(sensors)
    }
}
