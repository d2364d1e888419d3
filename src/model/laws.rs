//! The controller partitions: boxes of affine laws `u = K (x - c) + b`.

use super::Coordinates;
use crate::enclose::{Exact, Interval};

/// Where `c` lies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Frame {
    /// At the centre of each cell.
    #[default]
    Cell,
    /// At the origin.
    World,
}

/// One entry of `b` or `K`, cut into slices.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LawAxis {
    pub input: usize,
    /// The state that a gain multiplies; none for an offset.
    pub state: Option<usize>,
    /// Closed ranges, in rising order.
    pub slices: Vec<(Exact, Exact)>,
}

impl LawAxis {
    pub fn enclosures(&self) -> Vec<Interval> {
        self.slices.iter().map(|(lo, hi)| lo.enclosure().hull(hi.enclosure())).collect()
    }
}

/// A partition is one slice of each axis. Axis `i` is the offset of input `i`; the gains follow.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Laws {
    pub axes: Vec<LawAxis>,
    pub frame: Frame,
}

impl Laws {
    /// The most partitions of a spec.
    pub const MAX_PARTITIONS: usize = 60_000;

    pub fn sizes(&self) -> Coordinates {
        self.axes.iter().map(|axis| axis.slices.len()).collect()
    }

    pub fn partitions(&self) -> usize {
        self.sizes().iter().product()
    }

    /// The slice that `partition` takes on each axis. The last axis counts fastest.
    pub fn slices_of(&self, mut partition: usize) -> Coordinates {
        let mut slices = self.sizes();
        for size in slices.iter_mut().rev() {
            (partition, *size) = (partition / *size, partition % *size);
        }
        slices
    }

    /// The states whose gain can be one that excludes zero. A network must pass these through.
    pub fn forced_states(&self) -> Vec<usize> {
        let excludes_zero = |(lo, hi): &(Exact, Exact)| *lo > Exact::ZERO || *hi < Exact::ZERO;
        let mut states: Vec<_> =
            self.axes.iter().filter(|axis| axis.slices.iter().any(excludes_zero)).filter_map(|axis| axis.state).collect();
        states.sort_unstable();
        states.dedup();
        states
    }
}
