//! The floats of one state that an export answers for.

use crate::kernel::arithmetic::{Exact, Interval, Precision};
use crate::kernel::{Limits, State};

/// All floats are the export's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    /// The least and the greatest float on the axis.
    pub ends: Interval,
    /// The floats that are brought onto the axis, by whole periods and then to its nearer end.
    pub accepted: Interval,
    /// Zero unless the state is periodic.
    pub period: f64,
}

impl Extent {
    /// The part from `first` to `last` of a state that the dynamics hold within `limits`.
    pub(super) fn new(state: &State, [first, last]: [&Exact; 2], limits: &Limits, precision: Precision) -> Self {
        if state.periodic {
            let largest = precision.before(f64::INFINITY);
            return Self {
                ends: Interval { lo: precision.ceil(first), hi: precision.before(precision.ceil(last)) },
                accepted: Interval { lo: -largest, hi: largest },
                period: precision.round((last - first).approximate()),
            };
        }
        let ends = Interval { lo: precision.ceil(first), hi: precision.floor(last) };
        // A state that is held at an end rests there, and its reading may be the float just past that end.
        let is_held =
            |side: usize, end: &Exact, range_end: &Exact| end == range_end && limits[side].as_ref() == Some(end);
        let accepted = Interval {
            lo: if is_held(0, first, &state.lo) { precision.floor(&(first - &state.overshoot)) } else { ends.lo },
            hi: if is_held(1, last, &state.hi) { precision.ceil(&(last + &state.overshoot)) } else { ends.hi },
        };
        Self { ends, accepted, period: 0.0 }
    }

    /// Brings an accepted float onto the axis. Each operation rounds, and none is fused.
    #[inline]
    pub fn reduce(&self, x: f64, precision: Precision) -> f64 {
        let Self { ends, accepted, period } = *self;
        if ends.contains(Interval::point(x)) || !accepted.contains(Interval::point(x)) {
            return x;
        }
        let round = |x: f64| precision.round(x);
        let turns = if period == 0.0 { 0.0 } else { round(round(x - ends.lo) / period).floor() };
        round(x - round(turns * period)).max(ends.lo).min(ends.hi)
    }
}
