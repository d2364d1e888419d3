//! Upper bounds on a quadratic over the box [-1, 1]ⁿ, in each lane. Matrices are symmetric, and listed row by row.

use super::rounding;
use super::smooth::{Floats, add_scaled};
use crate::kernel::arithmetic::{LANES, each};

const SWEEPS: usize = 6;

/// `max(x, 0)`, but NaN stays NaN.
#[inline(always)]
pub fn positive(x: f64) -> f64 {
    if x < 0.0 { 0.0 } else { x }
}

/// Bounds `sign * xᵀ matrix x` by Gershgorin's discs, up to rounding.
#[inline(always)]
pub fn discs(sign: f64, matrix: &[Floats], size: usize) -> Floats {
    let mut total = [0.0; LANES];
    for (own, row) in matrix.chunks_exact(size).enumerate() {
        let mut edge = [0.0; LANES];
        for (column, entry) in row.iter().enumerate() {
            add_scaled(
                &mut edge,
                1.0,
                &each(|lane| if column == own { sign * entry[lane] } else { entry[lane].abs() }),
            );
        }
        add_scaled(&mut total, 1.0, &each(|lane| positive(edge[lane])));
    }
    total
}

#[inline(always)]
fn add_product(sum: &mut Floats, factor: f64, a: &Floats, b: &Floats) {
    add_scaled(sum, factor, &each(|lane| a[lane] * b[lane]));
}

/// Bounds `slopes · x + xᵀ matrix x`. It is tight where that is concave. Both are used up, and `work` is room.
///
/// The matrix is `R - L Lᵀ`, for any `L`. For any `y`, `-|Lᵀx|²` is at most `|y|² - 2 y · Lᵀx`, which is linear.
#[inline(always)]
pub fn greatest(slopes: &mut [Floats], matrix: &mut [Floats], work: &mut Vec<Floats>) -> Floats {
    let size = slopes.len();
    work.clear();
    work.resize(2 * size, [0.0; LANES]);
    let (peak, column) = work.split_at_mut(size);
    for own in (0..SWEEPS).flat_map(|_| 0..size) {
        let (mut slope, bend) = (slopes[own], &matrix[own * size + own]);
        for other in (0..size).filter(|&other| other != own) {
            add_product(&mut slope, 2.0, &matrix[own * size + other], &peak[other]);
        }
        peak[own] = each(|lane| {
            slope[lane]
                / (positive(-2.0 * bend[lane] - slope[lane].abs()) + slope[lane].abs() + crate::kernel::relax::TINY)
        });
    }
    let (mut total, mut scale) = ([0.0; LANES], [0.0; LANES]);
    for entry in slopes.iter().chain(&*matrix) {
        add_scaled(&mut scale, 1.0, &each(|lane| entry[lane].abs()));
    }
    for own in 0..size {
        let (mut y, mut length, bend) = ([0.0; LANES], [0.0; LANES], matrix[own * size + own]);
        let factor: Floats =
            each(|lane| if -bend[lane] > 1e-6 * scale[lane] { 1.0 / (-bend[lane]).sqrt() } else { 0.0 });
        for row in own..size {
            column[row] = each(|lane| factor[lane] * matrix[row * size + own][lane]);
            add_product(&mut y, 1.0, &column[row], &peak[row]);
            add_scaled(&mut length, 1.0, &each(|lane| column[row][lane].abs()));
        }
        for row in own..size {
            add_product(&mut slopes[row], -2.0, &column[row], &y);
            for other in own..size {
                add_product(&mut matrix[row * size + other], 1.0, &column[row], &column[other]);
            }
        }
        add_product(&mut total, 1.0, &y, &y);
        add_product(&mut scale, 4.0, &length, &length);
    }
    for slope in &*slopes {
        add_scaled(&mut total, 1.0, &each(|lane| slope[lane].abs()));
    }
    add_scaled(&mut total, 1.0, &discs(1.0, matrix, size));
    add_scaled(&mut total, rounding(4 * size), &scale);
    total
}
