//! Planes through the equilibrium, for drawing a region beside the simulated one.

use serde::{Deserialize, Serialize};

use super::simulate::{Finish, Points, World};
use crate::kernel::lyapunov::LyapunovFunction;

/// Pixels over two states, row by row from the bottom.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slice {
    pub axes: [usize; 2],
    pub size: usize,
    /// v in hundredths of its level, the same for the quadratic, and whether a simulation converges.
    pub layers: [Vec<u8>; 3],
}

/// `regions` are the proven one and the quadratic's, each with its level.
pub fn slices(world: &World<'_>, finish: &Finish, regions: [(&LyapunovFunction, f64); 2]) -> Vec<Slice> {
    let (centre, tapes) = (&regions[0].0.centre, regions.map(|(lyapunov, level)| (lyapunov.tape(), level)));
    let size = if centre.len() <= 2 { 200 } else { 96 };
    let slice = |axes: [usize; 2]| {
        let mut points = Points { axes: centre.len(), values: centre.repeat(size * size) };
        for (pixel, point) in points.values.chunks_mut(centre.len()).enumerate() {
            for (axis, index) in [(axes[1], pixel / size), (axes[0], pixel % size)] {
                point[axis] = world.ranges[axis].lo + world.ranges[axis].width() * (index as f64 + 0.5) / size as f64;
            }
        }
        let [proven, quadratic] = tapes.each_ref().map(|(tape, level)| {
            points.evaluate(tape).into_iter().map(|value| (100.0 * value / level).ceil().min(255.0) as u8).collect()
        });
        let converges = world.costs(&points, finish).into_iter().map(|cost| cost.is_finite().into()).collect();
        Slice { axes, size, layers: [proven, quadratic, converges] }
    };
    crate::kernel::views(centre.len()).into_iter().map(slice).collect()
}
