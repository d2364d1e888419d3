//! Small matrices of intervals.

use nalgebra::DMatrix;

use crate::kernel::arithmetic::Interval;

pub type Matrix = DMatrix<Interval>;

pub fn exactly(matrix: &DMatrix<f64>) -> Matrix {
    matrix.map(|x| Interval::new(x, x))
}

pub fn product(a: &Matrix, b: &Matrix) -> Matrix {
    let entry =
        |row, column| (0..a.ncols()).fold(Interval::ZERO, |sum, inner| sum + a[(row, inner)] * b[(inner, column)]);
    Matrix::from_fn(a.nrows(), b.ncols(), entry)
}

pub fn sum(a: &Matrix, b: &Matrix) -> Matrix {
    a.zip_map(b, |a, b| a + b)
}

pub fn column(entries: &[Interval]) -> Matrix {
    Matrix::from_column_slice(entries.len(), 1, entries)
}

/// Encloses the greatest sum of a row's magnitudes.
pub fn norm(matrix: &Matrix) -> Interval {
    let sums = matrix.row_iter().map(|row| row.iter().fold(Interval::ZERO, |sum, entry| sum + entry.abs()));
    sums.fold(Interval::ZERO, Interval::max)
}
