//! A piecewise-linear function, and its restriction to a smaller box.
//!
//! Each unit's input `z` is an affine form in the sources before it: the box's coordinates from its centre,
//! then the earlier units. On a box, most units keep their sign and fold into the forms of their users. One
//! that does not becomes the source `relu(z) - lean * z - radius`, which lies within its `radius` of zero.
//! The result is the same function on that box, with fewer units, and it can be restricted again.

use std::ops::Range;
use std::sync::Arc;

use super::TINY;
use super::budgets::STALE_KINKS;
use super::effects::{Effects, Origin, Trace};
use super::tile::{Growth, Kind, Row, Tile, WIDTH, add_scaled};
use crate::kernel::arithmetic::{Interval, each, vectorized};

#[derive(Clone, Debug, Default)]
pub struct Piecewise {
    pub(super) centre: Vec<f64>,
    /// For each source. Only a restriction has them.
    pub(super) radii: Vec<f64>,
    pub(super) tiles: Vec<Tile>,
    pub(super) weights: Vec<Row>,
    /// For each weight, what its source adds to the error. Empty if all are zero, as in a restriction.
    pub(super) spreads: Vec<Row>,
    /// For each tile, if there are spreads.
    pub(super) growths: Vec<Growth>,
    /// What the spreads add to a restriction's outputs, beside their `error`.
    pub(super) effects: Option<Arc<Effects>>,
    /// The relative rounding error of its longest sum.
    pub(super) rounding: f64,
}

/// The memory that [`Piecewise::restrict`] works in.
#[derive(Default)]
pub struct Scratch {
    /// The sources that are not zero on the box, rising.
    live: Vec<usize>,
    /// For each of them, its own error and the rounding of the sums that read it.
    doubts: Vec<f64>,
    /// The positions of those that the tile at hand reads.
    read: Range<usize>,
    /// Their forms, in blocks of [`WIDTH`] coefficients, the constant first. A block starts with the
    /// first live source that needs it.
    blocks: Vec<(usize, Vec<Row>)>,
    used_blocks: usize,
    /// The forms of one tile: a row for the constant, then one for each new source.
    forms: Vec<Row>,
    spare: Vec<Row>,
    /// Empty unless the function has spreads.
    trace: Trace,
}

/// Restrictions to ever smaller boxes, each made from the one before.
#[derive(Default)]
pub struct Restrictions {
    levels: Vec<Piecewise>,
    scratch: Scratch,
}

impl Restrictions {
    /// Restricts `whole` to `sides`. Unless `is_fresh`, they must lie in the last box of the level below.
    pub fn restrict(&mut self, whole: &Piecewise, sides: &[Interval], level: usize, is_fresh: bool) -> &Piecewise {
        self.levels.resize_with(self.levels.len().max(level + 1), Piecewise::default);
        let (outer, inner) = self.levels.split_at_mut(level);
        outer.last().filter(|_| !is_fresh).unwrap_or(whole).restrict(sides, &mut self.scratch, &mut inner[0]);
        &inner[0]
    }
}

/// What is known of a tile's `z` on the box.
struct Bounds {
    lo: Row,
    hi: Row,
    size: Row,
    error: Row,
    /// The part of `error` that does not come from the sources' own.
    fresh: Row,
}

/// How far the forms, whose first row is the constant, may be from that constant.
#[inline(always)]
fn reach(forms: &[Row], radii: &[f64]) -> Row {
    let mut sum = [0.0; WIDTH];
    for (row, &radius) in forms[1..].iter().zip(radii) {
        add_scaled(&mut sum, radius, &each(|lane| row[lane].abs()));
    }
    sum
}

impl Scratch {
    /// Adds a live source with a form of zeros, of which `length` may be set.
    #[inline(always)]
    fn push(&mut self, source: usize, doubt: f64, length: usize) {
        while self.used_blocks * WIDTH < length {
            if self.blocks.len() == self.used_blocks {
                self.blocks.push(Default::default());
            }
            self.blocks[self.used_blocks].0 = self.live.len();
            self.blocks[self.used_blocks].1.clear();
            self.used_blocks += 1;
        }
        for (_, rows) in &mut self.blocks[..self.used_blocks] {
            rows.push([0.0; WIDTH]);
        }
        self.live.push(source);
        self.doubts.push(doubt);
    }

    /// Adds to a coefficient of the last live source.
    #[inline(always)]
    fn add(&mut self, index: usize, value: f64) {
        if let Some(row) = self.blocks[index / WIDTH].1.last_mut() {
            row[index % WIDTH] += value;
        }
    }

    /// The error that a tile's spreads cause, where `z` is at most `size` without it.
    #[inline(always)]
    fn spread_error(&self, tile: &Tile, spreads: &[Row], growth: &Growth, size: Row) -> Row {
        let mut total: Row = each(|lane| growth.floor[lane] + growth.share[lane] * size[lane]);
        let spreads = &spreads[tile.first_row..][..tile.sources.len()];
        for (source, &size) in self.live[self.read.clone()].iter().zip(&self.trace.sizes[self.read.clone()]) {
            add_scaled(&mut total, size, &spreads[source - tile.sources.start]);
        }
        each(|lane| (growth.least_rate[lane] + growth.step[lane] * self.read.len() as f64) * total[lane])
    }

    /// Works out a tile's forms of `length` rows, and adds to `doubt` what its sources pass on.
    #[inline(always)]
    fn multiply(&mut self, tile: &Tile, weights: &[Row], length: usize, mut doubt: Row) -> Row {
        let weights = &weights[tile.first_row..][..tile.sources.len()];
        let Range { start: first, end } = self.read;
        self.forms.clear();
        for (start, rows) in &self.blocks[..length.div_ceil(WIDTH)] {
            let (mut sums, from) = ([[0.0; WIDTH]; WIDTH], first.max(*start).min(end));
            for (source, factors) in self.live[from..end].iter().zip(&rows[from.saturating_sub(*start)..]) {
                let row = weights[source - tile.sources.start];
                for index in 0..WIDTH {
                    add_scaled(&mut sums[index], factors[index], &row);
                }
            }
            self.forms.extend_from_slice(&sums);
        }
        self.forms.truncate(length);
        add_scaled(&mut self.forms[0], 1.0, &tile.bias);
        for (source, &own) in self.live[first..end].iter().zip(&self.doubts[first..end]) {
            let row = &weights[source - tile.sources.start];
            add_scaled(&mut doubt, own, &each(|lane| row[lane].abs()));
        }
        doubt
    }
}

impl Piecewise {
    pub fn inputs(&self) -> usize {
        self.centre.len()
    }

    /// The centre of a restriction's box.
    pub fn centre(&self) -> &[f64] {
        &self.centre
    }

    /// How many units of a restriction may change sign on its box.
    pub fn kinks(&self) -> usize {
        self.radii.len() - self.inputs()
    }

    /// About the greatest error of an output, if that was sized on a looser restriction, and else zero.
    pub fn stale_error(&self) -> f64 {
        let stale = self.effects.as_ref().filter(|own| own.kinks >= self.kinks() + STALE_KINKS);
        stale.map_or(0.0, |effects| effects.greatest(&self.tiles))
    }

    /// Makes `into` this function on `sides`, which must lie in its own box.
    pub fn restrict(&self, sides: &[Interval], scratch: &mut Scratch, into: &mut Self) {
        vectorized(
            #[inline(always)]
            || {
                self.begin(sides, scratch, into);
                let (mut stage, mut known) = (0, sides.len());
                let has_spreads = !self.spreads.is_empty();
                for (number, tile) in self.tiles.iter().enumerate() {
                    if tile.stage != stage {
                        (stage, known) = (tile.stage, into.radii.len());
                    }
                    scratch.read = tile.among(&scratch.live);
                    let doubt = scratch.multiply(tile, &self.weights, 1 + known, tile.error);
                    let spreads = has_spreads.then(|| (&self.spreads[..], &self.growths[number]));
                    let bounds = into.bound_tile(tile, doubt, spreads, scratch);
                    for lane in 0..tile.units {
                        // Most units of a whole network are zero on a small box.
                        if !(tile.kind == Kind::Rectified && bounds.hi[lane] <= 0.0 && tile.radius[lane] == 0.0) {
                            into.take_unit(tile, lane, &bounds, has_spreads, scratch);
                        }
                    }
                }
                if has_spreads {
                    into.effects = Some(Arc::new(scratch.trace.tighten(&self.weights, &scratch.live, &mut into.tiles)));
                }
            },
        );
    }

    #[inline(always)]
    fn begin(&self, sides: &[Interval], scratch: &mut Scratch, into: &mut Self) {
        into.rounding = self.rounding;
        into.effects.clone_from(&self.effects);
        into.centre.clear();
        into.radii.clear();
        into.tiles.clear();
        into.weights.clear();
        scratch.live.clear();
        scratch.doubts.clear();
        scratch.trace.clear();
        scratch.used_blocks = 0;
        for (axis, side) in sides.iter().enumerate() {
            let (centre, shift) = (side.mid(), side.mid() - self.centre[axis]);
            let radius = side.radius();
            into.centre.push(centre);
            into.radii.push(radius);
            let size = shift.abs() + radius;
            scratch.push(axis, self.rounding * size, axis + 2);
            if !self.spreads.is_empty() {
                scratch.trace.sizes.push(size);
                scratch.trace.sources.push(Origin { fresh: self.rounding * size, ..Origin::default() });
            }
            scratch.add(0, shift);
            scratch.add(1 + axis, 1.0);
        }
    }

    #[inline(always)]
    fn bound_tile(&self, tile: &Tile, doubt: Row, spreads: Option<(&[Row], &Growth)>, scratch: &mut Scratch) -> Bounds {
        let (centre, spread) = (scratch.forms[0], reach(&scratch.forms, &self.radii));
        let size: Row = each(|lane| centre[lane].abs() + spread[lane]);
        let added = match spreads {
            Some((spreads, growth)) => {
                scratch.spread_error(tile, spreads, growth, each(|lane| size[lane] + doubt[lane]))
            }
            None => [0.0; WIDTH],
        };
        let doubt: Row = each(|lane| doubt[lane] + added[lane]);
        let Scratch { forms, spare, .. } = scratch;
        let rounded: Row = each(|lane| self.rounding * (doubt[lane] + size[lane] + tile.bias[lane].abs()) + TINY);
        let error: Row = each(|lane| doubt[lane] + rounded[lane]);
        let mut lo: Row = each(|lane| centre[lane] - spread[lane] - error[lane]);
        let mut hi: Row = each(|lane| centre[lane] + spread[lane] + error[lane]);
        let is_open = |lane: usize| lo[lane] < 0.0 && hi[lane] > 0.0;
        if tile.kind == Kind::Rectified && forms.len() > 1 + self.inputs() && (0..tile.units).any(is_open) {
            for (sign, end) in [(1.0, &mut lo), (-1.0, &mut hi)] {
                spare.resize(forms.len(), [0.0; WIDTH]);
                for (own, row) in spare.iter_mut().zip(&*forms) {
                    *own = each(|lane| sign * row[lane]);
                }
                let least = self.substitute(spare, error, |tile, lane| [tile.likelier_side(lane); WIDTH]);
                *end = each(|lane| if least[lane] > sign * end[lane] { sign * least[lane] } else { end[lane] });
            }
        }
        Bounds { lo, hi, size, error, fresh: each(|lane| tile.error[lane] + added[lane] + rounded[lane]) }
    }

    /// Gives a unit of the function that is being restricted its form, and keeps it if its sign is open.
    #[inline(always)]
    fn take_unit(&mut self, tile: &Tile, lane: usize, bounds: &Bounds, has_spreads: bool, scratch: &mut Scratch) {
        let (lo, hi, size, error) = (bounds.lo[lane], bounds.hi[lane], bounds.size[lane], bounds.error[lane]);
        let is_settled = tile.kind == Kind::Linear || (tile.kind == Kind::Rectified && (lo >= 0.0 || hi <= 0.0));
        let (lean, radius) = match tile.kind {
            Kind::Rectified if !is_settled => {
                let lean = hi / (hi - lo);
                (lean, 0.5 * (-lean * lo + ((1.0 - lean) * hi + lean * lo).abs()) * (1.0 + self.rounding) + TINY)
            }
            _ => (f64::from(tile.kind == Kind::Linear || lo >= 0.0), 0.0),
        };
        let origin = |read: &Range<usize>, factor: f64, fresh: f64| Origin {
            read: read.clone(),
            rows: tile.first_row.wrapping_sub(tile.sources.start),
            lane,
            factor,
            fresh,
        };
        if !is_settled {
            scratch.trace.kept.extend(has_spreads.then(|| origin(&scratch.read, 1.0, bounds.fresh[lane])));
            let toll = error + self.rounding * (size + error + radius);
            self.keep(tile, lane, &scratch.forms, [error, lean, radius, toll]);
        }
        let (factor, shift) = (lean - tile.lean[lane], radius - tile.radius[lane]);
        if tile.kind == Kind::Output || (is_settled && factor == 0.0 && shift == 0.0) {
            return;
        }
        let rounded = self.rounding * (size + error + 2.0 * radius + tile.radius[lane]);
        scratch.push(tile.first_unit + lane, factor.abs() * error + rounded, 1 + self.radii.len());
        if has_spreads {
            scratch.trace.sizes.push(if tile.kind == Kind::Linear { hi.max(-lo) } else { hi });
            scratch.trace.sources.push(origin(&scratch.read, factor, factor.abs() * bounds.fresh[lane] + rounded));
        }
        for (rows, (_, block)) in scratch.forms.chunks(WIDTH).zip(&mut scratch.blocks) {
            let Some(own) = block.last_mut() else { continue };
            for (own, row) in own.iter_mut().zip(rows) {
                *own = factor * row[lane];
            }
        }
        scratch.add(0, shift);
        if !is_settled {
            scratch.add(self.radii.len(), 1.0);
        }
    }

    #[inline(always)]
    fn keep(&mut self, from: &Tile, lane: usize, forms: &[Row], facts: [f64; 4]) {
        if self.tiles.last().is_none_or(|last| last.stage != from.stage || last.units == WIDTH) {
            self.tiles.push(Tile::new(from.kind, from.stage, self.radii.len(), 0..forms.len() - 1, self.weights.len()));
            self.weights.resize(self.weights.len() + forms.len() - 1, [0.0; WIDTH]);
        }
        let Some(tile) = self.tiles.last_mut() else { return };
        let own = tile.units;
        tile.units += 1;
        tile.bias[own] = forms[0][lane];
        [tile.error[own], tile.lean[own], tile.radius[own], tile.toll[own]] = facts;
        for (row, form) in self.weights[tile.first_row..].iter_mut().zip(&forms[1..]) {
            row[own] = form[lane];
        }
        if from.kind == Kind::Rectified {
            self.radii.push(tile.radius[own]);
        }
    }

    /// Lower bounds on `forms`, each of which is within `error` of its true value.
    ///
    /// A source lies above `slope * z - radius` for every slope from `-lean` to `1 - lean`. Last source first,
    /// each positive coefficient is replaced by that line. What is left in `forms` bounds them from below.
    #[inline(always)]
    pub(super) fn substitute(&self, forms: &mut [Row], error: Row, mut slope: impl FnMut(&Tile, usize) -> Row) -> Row {
        let (mut toll, known) = (error, forms.len() - 1);
        for tile in self.tiles.iter().rev().filter(|tile| tile.kind == Kind::Rectified && tile.first_unit < known) {
            let mut factors = [[0.0; WIDTH]; WIDTH];
            for (unit, factor) in factors.iter_mut().enumerate().take(tile.units) {
                let (own, slopes) = (&mut forms[1 + tile.first_unit + unit], slope(tile, unit));
                let used: Row = each(|lane| if own[lane] > 0.0 { own[lane] } else { 0.0 });
                *own = each(|lane| own[lane] - used[lane]);
                *factor = each(|lane| used[lane] * slopes[lane]);
                add_scaled(&mut forms[0], tile.bias[unit], factor);
                add_scaled(&mut forms[0], -tile.radius[unit], &used);
                add_scaled(&mut toll, tile.toll[unit], &used);
            }
            let rows = forms[1..].iter_mut().zip(&self.weights[tile.first_row..][..tile.sources.len()]);
            for (form, weights) in rows {
                if tile.units <= WIDTH / 2 {
                    mix::<{ WIDTH / 2 }>(form, weights, &factors);
                } else {
                    mix::<WIDTH>(form, weights, &factors);
                }
            }
        }
        forms[0] = each(|lane| forms[0][lane] - toll[lane] * (1.0 + self.rounding));
        let spread = reach(forms, &self.radii);
        each(|lane| forms[0][lane] - spread[lane])
    }
}

#[inline(always)]
fn mix<const UNITS: usize>(form: &mut Row, weights: &Row, factors: &[Row; WIDTH]) {
    let mut sum = *form;
    for unit in 0..UNITS {
        add_scaled(&mut sum, weights[unit], &factors[unit]);
    }
    *form = sum;
}
