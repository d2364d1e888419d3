//! The controller partitions: boxes of affine laws `u = K (x - c) + b`.

use crate::kernel::Coordinates;
use crate::kernel::arithmetic::{Exact, Interval};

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
    /// Floats inside each slice. Their ends cross where a slice is a single number that is no float.
    pub fn inner_floats(&self) -> Vec<Interval> {
        self.slices.iter().map(|(lo, hi)| Interval { lo: lo.enclosure().hi, hi: hi.enclosure().lo }).collect()
    }

    /// Whether slice `index` and the next leave no gap.
    pub fn joins_next(&self, index: usize) -> bool {
        self.slices.get(index + 1).is_some_and(|next| next.0 <= self.slices[index].1)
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

    /// The input and the state of each gain axis.
    pub fn gains(&self) -> Vec<(usize, usize)> {
        self.axes.iter().filter_map(|axis| Some((axis.input, axis.state?))).collect()
    }

    /// For each partition, the [`LawAxis::inner_floats`] of its slices.
    pub fn boxes(&self) -> Vec<Vec<Interval>> {
        let floats: Vec<_> = self.axes.iter().map(LawAxis::inner_floats).collect();
        let sides =
            |partition| self.slices_of(partition).iter().zip(&floats).map(|(&slice, floats)| floats[slice]).collect();
        (0..self.partitions()).map(sides).collect()
    }

    /// The states that a network must pass through: those whose gain can exclude zero. In the world
    /// frame a gain also sets the value at a cell's centre, so there it is all that have one.
    pub fn forced_states(&self) -> Vec<usize> {
        let excludes_zero =
            |(lo, hi): &(Exact, Exact)| *lo > Exact::ZERO || *hi < Exact::ZERO || self.frame == Frame::World;
        let mut states: Vec<_> = self
            .axes
            .iter()
            .filter(|axis| axis.slices.iter().any(excludes_zero))
            .filter_map(|axis| axis.state)
            .collect();
        states.sort_unstable();
        states.dedup();
        states
    }
}
