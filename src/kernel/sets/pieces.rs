//! Boxes that are each halved on axes of their own.

use smallvec::SmallVec;

use crate::kernel::arithmetic::Interval;

pub type Sides = SmallVec<[Interval; 6]>;

/// A box within some ranges. For each axis it holds a 1, then a bit for each halving: 0 for the lower half.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Piece(pub SmallVec<[u32; 6]>);

impl Piece {
    pub const MAX_HALVINGS: u32 = u32::BITS - 1;

    pub fn whole(axes: usize) -> Self {
        Self(smallvec::smallvec![1; axes])
    }

    pub fn halvings(&self, axis: usize) -> u32 {
        self.0[axis].ilog2()
    }

    /// Its share of the ranges is a half to this power.
    pub fn depth(&self) -> usize {
        (0..self.0.len()).map(|axis| self.halvings(axis) as usize).sum()
    }

    pub fn halves(&self, axis: usize) -> [Self; 2] {
        [0, 1].map(|bit| {
            let mut half = self.clone();
            half.0[axis] = 2 * half.0[axis] + bit;
            half
        })
    }

    /// The axis with the highest branching score that is below its `max_halvings`, unless another lags far behind it.
    pub fn axis_to_split(&self, max_halvings: impl Fn(usize) -> u32, branching_scores: &[f64]) -> Option<usize> {
        /// A score is only an estimate, and may never fall on an axis that matters.
        const MAX_LEAD: u32 = 12;
        let axes = || (0..self.0.len()).filter(|&axis| self.halvings(axis) < max_halvings(axis));
        let least = axes().map(|axis| self.halvings(axis)).min()?;
        let axes = axes().filter(|&axis| self.halvings(axis) < least + MAX_LEAD);
        axis_to_split(axes, |axis| branching_scores[axis], |axis| -f64::from(self.halvings(axis)))
    }

    /// The halves on the best axis that can still be halved.
    pub fn split(&self, branching_scores: &[f64]) -> Option<[Self; 2]> {
        self.axis_to_split(|_| Self::MAX_HALVINGS, branching_scores).map(|axis| self.halves(axis))
    }

    /// Neighbours share the very same float as a face, so pieces leave no gap.
    #[inline]
    pub fn side(code: u32, range: Interval) -> Interval {
        let parts = 1 << code.ilog2();
        let face = |index: u32| match index {
            _ if index == parts => range.hi,
            _ => (range.lo + range.width() * (f64::from(index) / f64::from(parts))).min(range.hi),
        };
        Interval { lo: face(code - parts), hi: face(code - parts + 1) }
    }

    pub fn centre(&self, ranges: &[Interval]) -> Vec<f64> {
        self.sides(ranges).iter().map(|side| side.mid()).collect()
    }

    pub fn holds(&self, other: &Self) -> bool {
        self.0
            .iter()
            .zip(&other.0)
            .all(|(&own, &other)| other.ilog2().checked_sub(own.ilog2()).is_some_and(|finer| other >> finer == own))
    }

    pub fn sides(&self, ranges: &[Interval]) -> Sides {
        self.0.iter().zip(ranges).map(|(&code, &range)| Self::side(code, range)).collect()
    }
}

/// The two halves of a box, which share the face between them.
pub fn halved(sides: &[Interval], axis: usize) -> [Sides; 2] {
    let mut halves = [Sides::from(sides), Sides::from(sides)];
    halves[0][axis].hi = sides[axis].mid();
    halves[1][axis].lo = sides[axis].mid();
    halves
}

/// The axis among `axes` with the highest score. Without any, it is the one that is `wider`.
pub fn axis_to_split(
    axes: impl Iterator<Item = usize>,
    branching_scores: impl Fn(usize) -> f64,
    wider: impl Fn(usize) -> f64,
) -> Option<usize> {
    let merit = |axis: usize| (branching_scores(axis).max(0.0), wider(axis), axis);
    axes.map(merit).reduce(|best, own| if (own.0, own.1) > (best.0, best.1) { own } else { best }).map(|best| best.2)
}
