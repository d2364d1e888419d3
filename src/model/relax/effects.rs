//! What the units' own errors do to the outputs of a restriction.
//!
//! A bound that is carried forwards takes each weight's magnitude, and grows with every layer. Here each error is
//! weighed backwards, by the signed slope of an objective along its unit.

use super::piecewise::{Kind, Piecewise, Row, WIDTH, add_scaled};
use crate::enclose::each;

/// Where a source of the whole function gets its error on a box.
pub struct Origin {
    /// Its tile and its lane, unless it is an input.
    pub unit: Option<(usize, usize)>,
    /// Bounds its magnitude.
    pub size: f64,
    /// It passes on this share of its sources' errors, and adds `fresh`.
    pub factor: f64,
    pub fresh: f64,
}

#[derive(Debug)]
pub struct Effects {
    /// For each tile of outputs and each source, the outputs' change when that source's fresh error is greatest.
    changes: Vec<Vec<Row>>,
    /// For each tile of outputs, the sum of those changes' magnitudes.
    totals: Vec<Row>,
}

impl Effects {
    /// Bounds their own rounding, as a share of the error that is carried forwards.
    pub const ROUNDING: f64 = 1e-6;

    #[inline(always)]
    pub fn new(whole: &Piecewise, live: &[usize], origins: &[Origin]) -> Self {
        let mut effects = Self { changes: Vec::new(), totals: Vec::new() };
        for outputs in whole.tiles.iter().filter(|tile| tile.kind == Kind::Output) {
            let mut slopes = vec![[0.0; WIDTH]; live.len()];
            for position in outputs.among(live) {
                slopes[position] = whole.weights[outputs.first_row + live[position] - outputs.sources.start];
            }
            let mut total = [0.0; WIDTH];
            for (position, origin) in origins.iter().enumerate().rev() {
                let slope = slopes[position];
                slopes[position] = each(|output| origin.fresh * slope[output]);
                add_scaled(&mut total, origin.fresh, &each(|output| slope[output].abs()));
                let Some((tile, lane)) = origin.unit.map(|(tile, lane)| (&whole.tiles[tile], lane)) else { continue };
                for source in tile.among(live) {
                    let weight = whole.weights[tile.first_row + live[source] - tile.sources.start][lane];
                    add_scaled(&mut slopes[source], origin.factor * weight, &slope);
                }
            }
            effects.changes.push(slopes);
            effects.totals.push(total);
        }
        effects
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
