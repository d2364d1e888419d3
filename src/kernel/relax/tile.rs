//! The units of a piecewise-linear function, laid out for vector instructions.

use std::ops::Range;

use crate::kernel::arithmetic::each;

/// How many units are bounded at once.
pub const WIDTH: usize = 8;
pub type Row = [f64; WIDTH];

#[inline(always)]
pub(super) fn add_scaled(sum: &mut Row, factor: f64, row: &Row) {
    *sum = each(|lane| sum[lane] + factor * row[lane]);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// Passes `z` on.
    Linear,
    Rectified,
    Output,
}

/// Up to [`WIDTH`] units that do not read one another, nor do the others of their stage.
#[derive(Clone, Debug)]
pub(super) struct Tile {
    pub kind: Kind,
    pub stage: usize,
    pub units: usize,
    /// The number of its first unit as a source.
    pub first_unit: usize,
    pub sources: Range<usize>,
    /// Where its rows of weights begin, one for each of `sources`.
    pub first_row: usize,
    pub bias: Row,
    /// How far `z` may be from its form.
    pub error: Row,
    pub lean: Row,
    pub radius: Row,
    /// The most that `error` and rounding cost a bound for each unit of `z` that it uses.
    pub toll: Row,
}

/// A tile's `z` is off by at most `(least_rate + step * n) * (floor + Σ spread * |source| + share * |z|)`,
/// where `n` of its sources are not zero.
#[derive(Clone, Debug, Default)]
pub(super) struct Growth {
    pub least_rate: Row,
    pub step: Row,
    pub floor: Row,
    pub share: Row,
}

impl Tile {
    pub fn new(kind: Kind, stage: usize, first_unit: usize, sources: Range<usize>, first_row: usize) -> Self {
        let [bias, error, lean, radius, toll] = [[0.0; WIDTH]; 5];
        Self { kind, stage, units: 0, first_unit, sources, first_row, bias, error, lean, radius, toll }
    }

    /// The positions of its sources among `live`, which rises.
    #[inline(always)]
    pub fn among(&self, live: &[usize]) -> Range<usize> {
        let [start, end] = [self.sources.start, self.sources.end].map(|at| live.partition_point(|&own| own < at));
        start..end
    }

    /// The slope of the line that is exact on the larger part of a unit's range.
    #[inline(always)]
    pub fn likelier_side(&self, unit: usize) -> f64 {
        f64::from(self.lean[unit] > 0.5) - self.lean[unit]
    }
}
