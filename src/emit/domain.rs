//! The states that an export answers for, and how others are brought there.

use crate::enclose::{Exact, Interval, Precision};
use crate::model::{Floats, State};

/// All floats are the export's.
#[derive(Clone, Debug)]
pub struct Extent {
    /// The least and the greatest float on the axis.
    pub ends: Interval,
    /// The floats that are brought onto the axis, by whole periods and then to its nearer end.
    pub accepted: Interval,
    /// Zero unless the state is periodic.
    pub period: f64,
}

#[derive(Clone, Debug)]
pub struct Domain {
    pub extents: Vec<Extent>,
    pub precision: Precision,
}

impl Domain {
    /// `ends` gives the part of each state's range that is covered.
    pub fn new<'e>(states: &'e [State], ends: impl Fn(usize) -> [&'e Exact; 2], precision: Precision) -> Self {
        let extent = |(index, State { lo, hi, overshoot, periodic, .. }): (usize, &State)| {
            let ([first, last], largest) = (ends(index), precision.before(f64::INFINITY));
            if *periodic {
                let ends = Interval { lo: precision.ceil(first), hi: precision.before(precision.ceil(last)) };
                let period = precision.round((last - first).approximate());
                return Extent { ends, accepted: Interval { lo: -largest, hi: largest }, period };
            }
            let inner = |lo: &Exact, hi: &Exact| Interval { lo: precision.ceil(lo), hi: precision.floor(hi) };
            let (least, most) = (
                if first == lo { lo - overshoot } else { first.clone() },
                if last == hi { hi + overshoot } else { last.clone() },
            );
            Extent { ends: inner(first, last), accepted: inner(&least, &most), period: 0.0 }
        };
        Self { extents: states.iter().enumerate().map(extent).collect(), precision }
    }

    pub fn whole(states: &[State], precision: Precision) -> Self {
        Self::new(states, |index| [&states[index].lo, &states[index].hi], precision)
    }

    /// Rounds a state, and brings it onto each axis that accepts it.
    pub fn reduce(&self, state: &[f64]) -> Floats {
        let round = |x: f64| self.precision.round(x);
        let reduced = self.extents.iter().zip(state).map(|(Extent { ends, accepted, period }, &x)| {
            let x = round(x);
            if ends.contains(Interval::point(x)) || !accepted.contains(Interval::point(x)) {
                return x;
            }
            let turns = if *period == 0.0 { 0.0 } else { round(round(x - ends.lo) / period).floor() };
            round(x - round(turns * period)).max(ends.lo).min(ends.hi)
        });
        reduced.collect()
    }

    pub fn contains(&self, reduced: &[f64]) -> bool {
        self.extents.iter().zip(reduced).all(|(extent, &x)| extent.ends.contains(Interval::point(x)))
    }
}
