//! What the units' own errors do to the outputs of a restriction.
//!
//! A bound that is carried forwards takes each weight's magnitude, and grows with every layer. Here each error is
//! weighed backwards, by the signed slope of an objective along its unit.

use std::ops::Range;

use super::budgets::NEGLIGIBLE;
use super::tile::{Kind, Row, Tile, WIDTH, add_scaled};
use crate::kernel::arithmetic::each;

/// Bounds the rounding of a traced error, as a share of the one that is carried forwards.
const ROUNDING: f64 = 1e-6;

/// Where a unit of the whole function gets its error on a box.
#[derive(Clone, Default)]
pub struct Origin {
    /// The positions of the live sources that it reads.
    pub read: Range<usize>,
    /// Its weight for a source is in the row `rows` plus that source's number, wrapping, and there in `lane`.
    pub rows: usize,
    pub lane: usize,
    /// It passes on this share of its sources' errors, and adds `fresh`.
    pub factor: f64,
    pub fresh: f64,
}

/// The origins of the errors of one restriction.
#[derive(Default)]
pub struct Trace {
    /// For each live source.
    pub sources: Vec<Origin>,
    /// For each of them, a bound on its magnitude.
    pub sizes: Vec<f64>,
    /// For the `z` of each kink and each output.
    pub kept: Vec<Origin>,
    /// For each live source, how its fresh error changes the units at hand.
    changes: Vec<Row>,
}

impl Trace {
    pub fn clear(&mut self) {
        self.sources.clear();
        self.sizes.clear();
        self.kept.clear();
    }

    /// Works out the changes of some of the kept units, and gives the sums of their magnitudes.
    #[inline(always)]
    fn follow(&mut self, weights: &[Row], live: &[usize], units: &[usize]) -> Row {
        let weight = |origin: &Origin, source: usize| weights[origin.rows.wrapping_add(source)][origin.lane];
        self.changes.clear();
        for (lane, origin) in units.iter().map(|&unit| &self.kept[unit]).enumerate() {
            self.changes.resize(self.changes.len().max(origin.read.end), [0.0; WIDTH]);
            for position in origin.read.clone() {
                self.changes[position][lane] = weight(origin, live[position]);
            }
        }
        let mut total = [0.0; WIDTH];
        for (position, origin) in self.sources[..self.changes.len()].iter().enumerate().rev() {
            let slope = self.changes[position];
            self.changes[position] = each(|lane| origin.fresh * slope[lane]);
            add_scaled(&mut total, origin.fresh, &each(|lane| slope[lane].abs()));
            let slope = each(|lane| origin.factor * slope[lane]);
            for (change, &source) in self.changes[origin.read.clone()].iter_mut().zip(&live[origin.read.clone()]) {
                add_scaled(change, weight(origin, source), &slope);
            }
        }
        total
    }

    /// Gives the kinks among a restriction's `tiles` their traced errors, and moves those of its outputs to the result.
    ///
    /// `weights` are those of the whole function.
    #[inline(always)]
    pub fn tighten(&mut self, weights: &[Row], live: &[usize], tiles: &mut [Tile]) -> Effects {
        let places =
            tiles.iter().enumerate().flat_map(|(number, tile)| (0..tile.units).map(move |lane| (number, lane)));
        let places: Vec<_> = places.collect();
        let first_output = places.partition_point(|place| tiles[place.0].kind != Kind::Output);
        let matters = |&unit: &usize| {
            let (tile, lane) = places[unit];
            tiles[tile].error[lane] > NEGLIGIBLE * tiles[tile].radius[lane]
        };
        let units: Vec<_> = (first_output..places.len()).chain((0..first_output).rev().filter(matters)).collect();
        let mut effects = Effects { changes: Vec::new(), totals: Vec::new(), kinks: first_output };
        for units in units.chunks(WIDTH) {
            let totals = self.follow(weights, live, units);
            for (&unit, total) in units.iter().zip(totals) {
                let (tile, lane) = (&mut tiles[places[unit].0], places[unit].1);
                let traced = if tile.kind == Kind::Output { 0.0 } else { total };
                let error = traced + self.kept[unit].fresh + ROUNDING * tile.error[lane];
                tile.toll[lane] += error - std::mem::replace(&mut tile.error[lane], error) * (1.0 - ROUNDING);
            }
            if units[0] >= first_output {
                self.changes.resize(live.len(), [0.0; WIDTH]);
                effects.changes.push(self.changes.clone());
                effects.totals.push(totals);
            }
        }
        effects
    }
}

#[derive(Debug)]
pub struct Effects {
    /// For each row of outputs and each source, the outputs' change when that source's fresh error is greatest.
    changes: Vec<Vec<Row>>,
    /// For each row of outputs, the sum of those changes' magnitudes.
    totals: Vec<Row>,
    /// How many kinks the restriction had on which they were traced.
    pub kinks: usize,
}

impl Effects {
    /// About the greatest error of an output among `tiles`.
    pub fn greatest(&self, tiles: &[Tile]) -> f64 {
        let outputs = tiles.iter().filter(|tile| tile.kind == Kind::Output).zip(&self.totals);
        let errors = outputs.flat_map(|(tile, totals)| (0..tile.units).map(|lane| tile.error[lane] + totals[lane]));
        errors.fold(0.0, f64::max)
    }

    /// Lowers the bounds `least` on the weighted sums of outputs in `mix` by what the errors can do to them.
    #[inline(always)]
    pub fn lower(&self, least: Row, mix: &[(usize, Row)]) -> Row {
        let mut loss = [0.0; WIDTH];
        for (output, weights) in mix {
            add_scaled(&mut loss, self.totals[output / WIDTH][output % WIDTH], &each(|lane| weights[lane].abs()));
        }
        // Errors that outputs share may cancel, which is worth working out only where it decides a sign.
        if (0..WIDTH).any(|lane| 0.0 < least[lane] && least[lane] <= loss[lane]) {
            loss = [0.0; WIDTH];
            for source in 0..self.changes[0].len() {
                let mut change = [0.0; WIDTH];
                for (output, weights) in mix {
                    add_scaled(&mut change, self.changes[output / WIDTH][source][output % WIDTH], weights);
                }
                add_scaled(&mut loss, 1.0, &each(|lane| change[lane].abs()));
            }
        }
        each(|lane| least[lane] - loss[lane])
    }
}
