//! How far one operation of an export may be from its exact result, on any runtime.

use super::{Binary, Precision, Unary};

/// A runtime's sin, cos, tanh, exp, ln and pow are within this many roundings of 1 + |result|.
const ELEMENTARY: usize = 16;
/// The same for the functions that an export may make of several of those.
const COMPOSITE: usize = 64;
/// Above the least normal float32, so it covers one result that is flushed to zero, in either precision.
pub const UNDERFLOW: f64 = 1.2e-38;

/// The error of one operation is at most `relative` times the size of its terms, plus `absolute`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Noise {
    pub relative: f64,
    pub absolute: f64,
    /// From this size on it may overflow, and has no bound.
    pub limit: f64,
}

impl Noise {
    pub const NONE: Self = Self { relative: 0.0, absolute: 0.0, limit: f64::INFINITY };

    /// The four spare roundings cover those of the factors and the constant, and a product that is fused into the sum.
    pub fn sum(terms: usize, precision: Precision) -> Self {
        let roundings = (terms + 4) as f64 * precision.unit_roundoff();
        Self {
            relative: if roundings < 0.5 { 1.01 * roundings / (1.0 - roundings) } else { f64::INFINITY },
            absolute: (2 * terms + 1) as f64 * UNDERFLOW,
            // A float64 factor that underflowed, times a term below the limit, is below `UNDERFLOW`.
            limit: if precision == Precision::Float32 { 1e36 } else { 1e270 },
        }
    }

    fn function(roundings: usize, precision: Precision) -> Self {
        let error = roundings as f64 * precision.unit_roundoff();
        Self { relative: error, absolute: error, ..Self::sum(0, precision) }
    }

    pub fn elementary(precision: Precision) -> Self {
        Self::function(ELEMENTARY, precision)
    }

    /// The error where the terms' magnitudes add up to `size`. NaN if the operation may overflow.
    #[inline(always)]
    pub fn at(self, size: f64) -> f64 {
        if size < self.limit { self.relative * size + self.absolute } else { f64::NAN }
    }

    pub fn of_unary(op: Unary, precision: Precision) -> Option<Self> {
        use Unary::*;
        Some(match op {
            Abs | Sign | Negative | NotPositive | IsZero | Not | Steady | Fence(_) => return None,
            Recip | Sqrt | Power(2) => Self::sum(0, precision),
            Power(_) => Self::sum(ELEMENTARY, precision),
            Sin | Cos | Tanh | Exp | Ln => Self::elementary(precision),
            Tan | Atan | Sinh | Cosh | Sigmoid => Self::function(COMPOSITE, precision),
            // These may go by way of `sqrt(1 - x^2)`, which loses half of the digits near the ends.
            Asin | Acos => Self {
                absolute: ELEMENTARY as f64 * precision.unit_roundoff().sqrt(),
                ..Self::function(COMPOSITE, precision)
            },
        })
    }

    pub fn of_binary(op: Binary, precision: Precision) -> Option<Self> {
        match op {
            Binary::Mul => Some(Self::sum(0, precision)),
            Binary::Pow => Some(Self::elementary(precision)),
            Binary::Atan2 => Some(Self::function(COMPOSITE, precision)),
            _ => None,
        }
    }
}
