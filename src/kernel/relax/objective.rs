//! Lower bounds on weighted sums of a restriction's outputs, one sum in each lane.

use super::piecewise::Piecewise;
use super::tile::{Kind, Row, Tile, WIDTH, add_scaled};
use crate::kernel::arithmetic::{each, vectorized};

#[derive(Default)]
pub struct Objectives {
    /// For each kink, the slope of the line below it.
    slopes: Vec<Row>,
    /// The last bounds as affine forms: the constant, then a row for each source.
    forms: Vec<Row>,
    /// For each source, where the last bounds are least.
    worst: Vec<Row>,
}

impl Piecewise {
    /// An output's tile, and its lane there.
    #[inline(always)]
    fn output(&self, output: usize) -> (&Tile, usize) {
        let first = self.tiles.partition_point(|tile| tile.kind != Kind::Output);
        (&self.tiles[first + output / WIDTH], output % WIDTH)
    }

    #[inline(always)]
    fn rows(&self, tile: &Tile) -> &[Row] {
        &self.weights[tile.first_row..][..tile.sources.len()]
    }

    #[inline(always)]
    fn rectified(&self) -> impl Iterator<Item = &Tile> {
        self.tiles.iter().take_while(|tile| tile.kind != Kind::Output)
    }

    /// About the outputs of a restriction at a point of its box. `sources` is room to work in.
    pub fn estimate(&self, point: &[f64], sources: &mut Vec<f64>, outputs: &mut Vec<f64>) {
        sources.clear();
        outputs.clear();
        sources.extend(point.iter().zip(&self.centre).map(|(x, centre)| x - centre));
        vectorized(
            #[inline(always)]
            || {
                for tile in &self.tiles {
                    let mut z = tile.bias;
                    for (row, &source) in self.rows(tile).iter().zip(&*sources) {
                        add_scaled(&mut z, source, row);
                    }
                    if tile.kind == Kind::Output {
                        outputs.extend(&z[..tile.units]);
                    } else {
                        let values: Row = each(|unit| z[unit].max(0.0) - tile.lean[unit] * z[unit] - tile.radius[unit]);
                        sources.extend(&values[..tile.units]);
                    }
                }
            },
        );
    }
}

impl Objectives {
    /// Starts on a new restriction. In each lane, a kink's line lies the share `boldness` of the way from
    /// the chord's slope to that of the kink's likelier side.
    pub fn reset(&mut self, function: &Piecewise, boldness: Row) {
        self.slopes.clear();
        for tile in function.rectified() {
            self.slopes
                .extend((0..tile.units).map(|unit| -> Row { each(|lane| boldness[lane] * tile.likelier_side(unit)) }));
        }
    }

    /// In each lane, a lower bound on the sum of the outputs in `mix`, each times its weight there.
    pub fn bound(&mut self, function: &Piecewise, mix: &[(usize, Row)]) -> Row {
        vectorized(
            #[inline(always)]
            || {
                self.forms.clear();
                self.forms.resize(1 + function.radii.len(), [0.0; WIDTH]);
                let mut error = [0.0; WIDTH];
                for (output, weights) in mix {
                    let (tile, unit) = function.output(*output);
                    add_scaled(&mut self.forms[0], tile.bias[unit], weights);
                    for (form, row) in self.forms[1..].iter_mut().zip(function.rows(tile)) {
                        add_scaled(form, row[unit], weights);
                    }
                    add_scaled(&mut error, tile.toll[unit], &each(|lane| weights[lane].abs()));
                }
                let slope = |tile: &Tile, unit: usize| self.slopes[tile.first_unit + unit - function.inputs()];
                let least = function.substitute(&mut self.forms, error, slope);
                match &function.effects {
                    Some(effects) => effects.lower(least, mix),
                    None => least,
                }
            },
        )
    }

    /// Turns each line by `step` towards the side on which its kink lies where the last bound is least.
    pub fn improve(&mut self, function: &Piecewise, step: f64) {
        vectorized(
            #[inline(always)]
            || {
                let inputs = function.inputs();
                self.worst.clear();
                for (form, &radius) in self.forms[1..=inputs].iter().zip(&function.radii) {
                    self.worst.push(each(|lane| if form[lane] > 0.0 { -radius } else { radius }));
                }
                for tile in function.rectified() {
                    let mut z: [Row; WIDTH] = each(|unit| [tile.bias[unit]; WIDTH]);
                    for (row, source) in function.rows(tile).iter().zip(&self.worst) {
                        for unit in 0..WIDTH {
                            add_scaled(&mut z[unit], row[unit], source);
                        }
                    }
                    for (unit, z) in z.iter().enumerate().take(tile.units) {
                        let (source, lean, radius) = (tile.first_unit + unit, tile.lean[unit], tile.radius[unit]);
                        let (left, slopes) = (&self.forms[1 + source], &mut self.slopes[source - inputs]);
                        self.worst.push(each(
                            |lane| {
                                if left[lane] < 0.0 { radius } else { slopes[lane] * z[lane] - radius }
                            },
                        ));
                        *slopes = each(|lane| {
                            let turned = slopes[lane] + if z[lane] > 0.0 { step } else { -step };
                            let turned = if turned < -lean { -lean } else { turned };
                            if turned > 1.0 - lean { 1.0 - lean } else { turned }
                        });
                    }
                }
            },
        );
    }

    /// An output's relaxed value at the points that the last [`Self::improve`] found.
    pub fn at_worst(&self, function: &Piecewise, output: usize) -> Row {
        let (tile, unit) = function.output(output);
        let mut value = [tile.bias[unit]; WIDTH];
        for (row, source) in function.rows(tile).iter().zip(&self.worst) {
            add_scaled(&mut value, row[unit], source);
        }
        value
    }

    /// The slope of a lane's last bound along an axis of the box.
    pub fn slope(&self, lane: usize, axis: usize) -> f64 {
        self.forms[1 + axis][lane]
    }

    /// Adds to each axis about what a lane's last bound loses to the kinks through that axis's width.
    pub fn branching_scores(&self, function: &Piecewise, mix: &[(usize, Row)], lane: usize, shares: &mut [f64]) {
        let radii = &function.radii[..function.inputs()];
        for tile in function.rectified() {
            let (mut pull, mut spread) = ([0.0; WIDTH], [f64::MIN_POSITIVE; WIDTH]);
            for (output, weights) in mix.iter().filter(|(_, weights)| weights[lane] != 0.0) {
                let (last, own) = function.output(*output);
                let rows = &function.rows(last)[tile.first_unit..][..tile.units];
                pull.iter_mut().zip(rows).for_each(|(pull, row)| *pull += weights[lane] * row[own]);
            }
            let parts = || {
                function
                    .rows(tile)
                    .iter()
                    .zip(radii)
                    .map(|(row, radius)| -> Row { each(|unit| row[unit].abs() * radius) })
            };
            parts().for_each(|part| add_scaled(&mut spread, 1.0, &part));
            let loss: Row = each(|unit| pull[unit].abs() * tile.radius[unit] / spread[unit]);
            for (share, part) in shares.iter_mut().zip(parts()) {
                *share += part.iter().zip(&loss).map(|(part, loss)| part * loss).sum::<f64>();
            }
        }
    }
}
