//! Bounds how far an export's float evaluation can be from a network in exact arithmetic.
//!
//! The bounds hold for any order of summation, with or without fused multiply-add, and whether or not
//! subnormal numbers are flushed to zero.

use super::Layer;
use crate::kernel::arithmetic::UNDERFLOW;
use crate::kernel::arithmetic::{Interval, Precision};
use crate::kernel::{Axis, Grid, System};

/// Far below the largest float32, so nothing smaller overflows.
const HUGE: f64 = 1e36;

/// A bound on a value's magnitude in exact arithmetic, and on the error of its float.
#[derive(Clone, Copy, Debug)]
pub struct Feature {
    magnitude: f64,
    error: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Rounding {
    pub precision: Precision,
    /// For each input, whether it is discrete.
    pub discrete: Vec<bool>,
    /// For each read state, the error of its scaled coordinate.
    place_errors: Vec<f64>,
}

impl std::hash::Hash for Rounding {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.precision, &self.discrete, bytemuck::cast_slice::<_, u8>(&self.place_errors)).hash(state);
    }
}

impl Rounding {
    /// The floats `c` and `s` with which an export scales a state `x` of a cell to `(x - c) * s`.
    pub fn scaling(precision: Precision, axis: &Axis, cell: usize) -> (f64, f64) {
        (precision.round(axis.centre(cell).mid()), precision.round(1.0 / axis.radius(cell).mid()))
    }

    /// For networks that read the states `reads`.
    pub fn new(system: &System, grid: &Grid, reads: &[usize], precision: Precision) -> Self {
        let rounded = Interval::ONE + Interval::symmetric(precision.unit_roundoff());
        let error = |axis: &Axis, cell: usize| {
            let (centre, scale) = Self::scaling(precision, axis, cell);
            // With x = c + z h exactly, the export has ((c - centre) + z h) * scale, rounded twice.
            let factor = Interval::point(scale) * rounded * rounded;
            let shift = (axis.centre(cell) - Interval::point(centre) + Interval::symmetric(UNDERFLOW)) * factor;
            (shift.abs() + (axis.radius(cell) * factor - Interval::ONE).abs() + Interval::point(UNDERFLOW)).hi
        };
        let worst = |&state: &usize| {
            let axis = &grid.axes[state];
            (0..axis.cells()).map(|cell| Interval::point(error(axis, cell))).fold(Interval::ZERO, Interval::max).hi
        };
        let discrete = system.inputs.iter().map(|input| input.is_discrete()).collect();
        Self { precision, discrete, place_errors: reads.iter().map(worst).collect() }
    }

    fn unit(&self, row: &[f64], inputs: &[Feature]) -> Feature {
        let bias = row[inputs.len()].abs();
        // Zero times a finite value is exactly zero, so a constant has no error.
        if row[..inputs.len()].iter().all(|&weight| weight == 0.0) && (bias == 0.0 || bias > UNDERFLOW) {
            return Feature { magnitude: bias, error: inputs.iter().map(|input| 0.0 * input.error).sum() };
        }
        let (mut magnitude, mut inherited, mut flushed) = (bias, 0.0, 1.0);
        for (weight, input) in row.iter().zip(inputs) {
            magnitude += weight.abs() * input.magnitude;
            inherited += weight.abs() * input.error;
            flushed += 2.0 + weight.abs() + input.magnitude;
        }
        // These sums have under 100 positive terms, so a thousandth covers their own rounding.
        let slack = 1.001;
        let roundings = (inputs.len() + 1) as f64 * self.precision.unit_roundoff();
        let error = slack * (inherited + roundings * (magnitude + inherited) + UNDERFLOW * flushed);
        Feature { magnitude: slack * magnitude, error: if magnitude + error < HUGE { error } else { f64::NAN } }
    }

    /// The inputs of the output layer. A ReLU adds no error.
    pub fn features(&self, layers: &[Layer], weights: &[f64]) -> Vec<Feature> {
        let places = self.place_errors.iter().map(|&error| Feature { magnitude: 1.0, error }).collect();
        layers[..layers.len() - 1].iter().fold(places, |inputs: Vec<Feature>, layer| {
            (0..layer.units).map(|unit| self.unit(&weights[layer.unit(unit)], &inputs)).collect()
        })
    }

    /// The error of an output; NaN if it may overflow.
    pub fn error(&self, row: &[f64], features: &[Feature]) -> f64 {
        self.unit(row, features).error
    }
}
