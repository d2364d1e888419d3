//! What the prover needs of a controller: where the pieces of a mesh go in one step under it.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::mesh::{Mesh, Side};
use crate::kernel::Axis;
use crate::kernel::arithmetic::LANES;
use crate::search::Monitor;

/// Why a step has no image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Obstruction {
    Obstacle,
    /// It may leave the cells.
    Edge,
    Undefined,
}

/// A plant in closed loop with a fixed law.
pub trait Law: Sync {
    /// The work for one piece.
    fn cost(&self) -> u64;

    /// One thread's bounder, which gives the images of up to [`LANES`] pieces at a time.
    fn bounder(&self, mesh: &Mesh<'_>) -> impl FnMut(&[usize], &mut [Side], &mut [Option<Obstruction>]);
}

/// For each of some pieces, the box of pieces that its step may end in.
pub struct Images {
    axes: usize,
    sides: Vec<Side>,
    obstructions: Vec<Option<Obstruction>>,
}

impl Images {
    /// Bounds on all threads.
    pub fn of(law: &impl Law, mesh: &Mesh<'_>, pieces: &[usize], monitor: &dyn Monitor) -> Self {
        let axes = mesh.fine.axes.len();
        let mut sides = vec![[0, 0]; axes * pieces.len()];
        let mut obstructions = vec![None; pieces.len()];
        let batches =
            (pieces.par_chunks(LANES), sides.par_chunks_mut(axes * LANES), obstructions.par_chunks_mut(LANES));
        batches.into_par_iter().for_each_init(
            || law.bounder(mesh),
            |bound, (pieces, sides, obstructions)| {
                monitor.advance(pieces.len());
                bound(pieces, sides, obstructions);
            },
        );
        Self { axes, sides, obstructions }
    }

    #[inline]
    pub fn get(&self, index: usize) -> Result<&[Side], Obstruction> {
        self.obstructions[index].map_or_else(|| Ok(&self.sides[index * self.axes..][..self.axes]), Err)
    }
}

/// The side from `first` to `last`, which are not yet wrapped, unless it leaves the axis.
#[inline]
pub fn side_on(axis: &Axis, [first, last]: [i64; 2]) -> Option<Side> {
    let wrapped = axis.wrap(last).and(axis.wrap(first))? as u32;
    Some([wrapped, wrapped + (last - first).clamp(0, axis.cells() as i64 - 1) as u32])
}
