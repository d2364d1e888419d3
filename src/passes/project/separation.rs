//! Shows that a region misses the cell. A linear program proposes the proof; intervals check it.

use minilp::{ComparisonOp, OptimizationDirection, Problem};

use crate::kernel::arithmetic::Interval;

/// Encloses an affine map on the cell.
pub(super) fn range(map: &[Interval]) -> Interval {
    let (constant, slopes) = (map[map.len() - 1], &map[..map.len() - 1]);
    slopes.iter().fold(constant, |sum, slope| sum + Interval::symmetric(slope.magnitude()))
}

/// Whether no point of the cell makes all `walls`, affine maps of length `width`, non-negative.
pub fn is_empty(walls: &[Interval], width: usize) -> bool {
    let walls: Vec<_> = walls.chunks_exact(width).collect();
    let refutes = |weights: Vec<f64>| {
        let entry = |index: usize| {
            walls
                .iter()
                .zip(&weights)
                .fold(Interval::ZERO, |sum, (wall, &weight)| sum + Interval::point(weight) * wall[index])
        };
        range(&(0..width).map(entry).collect::<Vec<_>>()).hi < 0.0
    };
    walls.len() > 1 && mixture(&walls).is_some_and(refutes)
}

/// Non-negative weights for the walls whose sum has the least maximum on the cell.
fn mixture(walls: &[&[Interval]]) -> Option<Vec<f64>> {
    let constant = walls[0].len() - 1;
    // minilp is only reliable with bounded variables and rows of one scale.
    let scales: Vec<_> =
        walls.iter().map(|wall| 1.0 / wall.iter().map(|entry| entry.mid().abs()).sum::<f64>()).collect();
    if !scales.iter().all(|scale| scale.is_finite() && *scale > 0.0) {
        return None;
    }
    let entry = |wall: usize, index: usize| {
        Some(walls[wall][index].mid() * scales[wall]).filter(|entry| entry.abs() > 1e-6).unwrap_or(0.0)
    };
    let mut problem = Problem::new(OptimizationDirection::Minimize);
    let weights: Vec<_> = (0..walls.len()).map(|wall| problem.add_var(entry(wall, constant), (0.0, 1.0))).collect();
    problem.add_constraint(weights.iter().map(|&weight| (weight, 1.0)), ComparisonOp::Eq, 1.0);
    for index in 0..constant {
        let (above, below) = (problem.add_var(1.0, (0.0, 2.0)), problem.add_var(1.0, (0.0, 2.0)));
        let slope =
            weights.iter().enumerate().map(|(wall, &weight)| (weight, entry(wall, index))).filter(|term| term.1 != 0.0);
        problem.add_constraint(slope.chain([(above, -1.0), (below, 1.0)]), ComparisonOp::Eq, 0.0);
    }
    let solution = problem.solve().ok().filter(|solution| solution.objective() < 0.0)?;
    Some(weights.iter().zip(scales).map(|(&weight, scale)| solution[weight].max(0.0) * scale).collect())
}
