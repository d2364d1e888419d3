//! Linear relaxations: bounds on a box that follow a function's slopes, and so are far tighter than intervals.
//!
//! [`Relaxation`] takes any graph and works on a batch of boxes. [`Piecewise`] takes what is built from sums
//! and kinks alone, such as a ReLU network, and gets cheaper as its box shrinks.

pub(super) mod budgets;
mod effects;
mod labels;
mod lines;
mod lower;
mod objective;
mod piecewise;
mod quadratic;
mod smooth;
mod tile;

pub use labels::{LabelBounds, Labeller};
pub use objective::Objectives;
pub use piecewise::{Piecewise, Restrictions, Scratch};
pub use smooth::{Affine, Relaxation, Relaxed};
pub use tile::{Row, WIDTH};

/// Covers underflow.
const TINY: f64 = 1e-140;

/// Bounds the relative rounding error of a sum of `terms` products, and of the bound's own few operations.
#[inline(always)]
fn rounding(terms: usize) -> f64 {
    2.0 * (terms + 24) as f64 * f64::EPSILON
}
