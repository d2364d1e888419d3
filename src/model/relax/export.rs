//! How far an export's floating-point result of one operation may be from the exact one.

use super::smooth::Step;
use crate::enclose::{Binary, Precision, Unary};

/// A runtime's elementary functions are taken to be within this many roundings.
const ELEMENTARY: usize = 16;

/// The error is at most `relative` times the size of the terms, plus `absolute`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Noise {
    pub relative: f64,
    pub absolute: f64,
}

impl Noise {
    pub fn sum(terms: usize, precision: Precision) -> Self {
        Self { relative: 1.01 * (terms + 4) as f64 * precision.unit_roundoff(), absolute: f32::MIN_POSITIVE.into() }
    }

    pub fn elementary(precision: Precision) -> Self {
        let error = ELEMENTARY as f64 * precision.unit_roundoff();
        Self { relative: error, absolute: error }
    }

    pub(super) fn of(step: &Step, precision: Precision) -> Self {
        use Unary::*;
        match step {
            Step::Axis(_) | Step::Same(_) | Step::Given(_) | Step::Extreme(..) | Step::Select(..) => Self::default(),
            Step::Unary(op, _) if op.is_test() || matches!(op, Abs | Sign | Steady) => Self::default(),
            Step::Binary(Binary::And | Binary::Or, _) => Self::default(),
            Step::Constant(value) if value.lo == value.hi && precision.round(value.lo) == value.lo => Self::default(),
            Step::Constant(_) | Step::Binary(Binary::Mul, _) | Step::Unary(Recip | Sqrt, _) => Self::sum(0, precision),
            Step::Sum(_, terms, _) => Self::sum(terms.len(), precision),
            Step::Products(_, terms) => Self::sum(terms.len() + ELEMENTARY, precision),
            Step::Unary(Power(_), _) => Self::sum(ELEMENTARY, precision),
            // These go by way of `sqrt(1 - x^2)`, which loses half of the digits near the ends.
            Step::Unary(Asin | Acos, _) => {
                Self { absolute: ELEMENTARY as f64 * precision.unit_roundoff().sqrt(), ..Self::elementary(precision) }
            }
            Step::Unary(..) | Step::Binary(..) => Self::elementary(precision),
        }
    }
}
