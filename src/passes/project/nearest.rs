//! The quadratic program of projection, by the dual active-set method of Goldfarb and Idnani.
//!
//! It asks for constraints only as they are broken, and its answer is a proposal that is checked.

use nalgebra::{DMatrix, DVector};

use super::budgets::{DEPENDENT, MAX_STEPS};

/// The point nearest to `start`, in the norm of `metric`, for which `broken` gives no constraint
/// `normal · x <= bound`.
pub fn nearest(
    metric: DMatrix<f64>,
    start: &[f64],
    broken: impl Fn(&[f64]) -> Option<(Vec<f64>, f64)>,
) -> Option<Vec<f64>> {
    // With metric = L Lᵀ and y = Lᵀ (x - start), the norm is Euclid's.
    let root = metric.cholesky()?.unpack();
    let mut point = DVector::from_column_slice(start);
    let (mut normals, mut multipliers): (Vec<DVector<f64>>, Vec<f64>) = (Vec::new(), Vec::new());
    for _ in 0..MAX_STEPS {
        let Some((normal, bound)) = broken(point.as_slice()) else { return Some(point.data.into()) };
        let mut normal = DVector::from_vec(normal);
        let excess = normal.dot(&point) - bound;
        root.solve_lower_triangular_mut(&mut normal);
        let (mut excess, mut own) = (excess / normal.normalize_mut(), 0.0);
        loop {
            let gram = DMatrix::from_fn(normals.len(), normals.len(), |row, column| normals[row].dot(&normals[column]));
            let mut shares = DVector::from_iterator(normals.len(), normals.iter().map(|active| active.dot(&normal)));
            gram.cholesky()?.solve_mut(&mut shares);
            let mut direction = normal.clone();
            normals.iter().zip(&shares).for_each(|(active, share)| direction.axpy(-share, active, 1.0));
            let room = direction.norm_squared();
            let full = if room > DEPENDENT { excess / room } else { f64::INFINITY };
            let limits = multipliers.iter().zip(&shares).enumerate().filter(|(_, (_, share))| **share > 0.0);
            let blocking = limits
                .map(|(index, (multiplier, share))| (multiplier / share, index))
                .min_by(|a, b| a.0.total_cmp(&b.0))
                .filter(|limit| limit.0 < full);
            let step = Some(blocking.map_or(full, |limit| limit.0)).filter(|step| step.is_finite())?;
            root.tr_solve_lower_triangular_mut(&mut direction);
            point.axpy(-step, &direction, 1.0);
            multipliers.iter_mut().zip(&shares).for_each(|(multiplier, share)| *multiplier -= step * share);
            (excess, own) = (excess - step * room, own + step);
            let Some((_, index)) = blocking else { break };
            normals.swap_remove(index);
            multipliers.swap_remove(index);
        }
        normals.push(normal);
        multipliers.push(own);
    }
    None
}
