//! The adaptive mesh: a queue of boxes, bounded in batches on all threads and halved where a proof fails.
//!
//! It knows nothing of what is being proven. Its roots are any boxes that the user can number.

mod boxes;

use rayon::prelude::*;

pub use boxes::{Piece, Sides, axis_to_split};

use crate::enclose::LANES;
use crate::model::{Coordinates, Grid};

const BATCHES_PER_TASK: usize = 16;

/// Runs `bound` on all threads, on `per_task` boxes at a time. Results come in the boxes' order.
pub fn in_tasks<B: Sync, S, T: Send>(
    boxes: &[B],
    per_task: usize,
    worker: impl Fn() -> S + Sync + Send,
    bound: impl Fn(&mut S, &[B]) -> T + Sync + Send,
) -> Vec<T> {
    boxes.par_chunks(per_task).map_init(worker, bound).collect()
}

/// The axes on which every root is halved, in order. A piece's path has one bit for each.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Splits(pub Vec<usize>);

impl Splits {
    pub fn pieces_per_root(&self) -> usize {
        1 << self.0.len()
    }

    pub fn halvings(&self, axis: usize) -> usize {
        self.0.iter().filter(|&&own| own == axis).count()
    }

    /// The grid of the pieces of `grid`'s cells.
    pub fn refine(&self, grid: &Grid) -> Grid {
        Grid {
            axes: grid.axes.iter().enumerate().map(|(index, axis)| axis.refined(1 << self.halvings(index))).collect(),
        }
    }

    /// A piece's root, and its index inside the root on each of `axes` axes.
    #[inline]
    pub fn locate(&self, piece: usize, axes: usize) -> (usize, Coordinates) {
        let mut inside: Coordinates = smallvec::smallvec![0; axes];
        for (bit, &axis) in self.0.iter().rev().enumerate().rev() {
            inside[axis] = 2 * inside[axis] + (piece >> bit & 1);
        }
        (piece >> self.0.len(), inside)
    }

    /// What each index inside a root on `axis` adds to a piece's number.
    pub fn paths(&self, axis: usize) -> Vec<usize> {
        let bits = self.0.iter().rev().enumerate().rev().filter(|(_, own)| **own == axis);
        bits.fold(vec![0], |paths, (bit, _)| paths.iter().flat_map(|path| [*path, path | 1 << bit]).collect())
    }
}

#[derive(Clone, Debug)]
pub struct Mesh {
    splits: Splits,
    /// The pieces that are still undecided, rising: a root's number, followed by the bits of a path.
    queue: Vec<usize>,
}

impl Mesh {
    pub fn new(roots: usize) -> Self {
        Self { splits: Splits::default(), queue: (0..roots).collect() }
    }

    pub fn splits(&self) -> &Splits {
        &self.splits
    }

    pub fn queue(&self) -> &[usize] {
        &self.queue
    }

    /// Takes the pieces that are decided off the queue.
    pub fn retain(&mut self, undecided: impl Fn(usize) -> bool) {
        self.queue.retain(|&piece| undecided(piece));
    }

    /// Halves each piece of the queue. Piece `p` becomes `2p` and `2p + 1`.
    pub fn split(&mut self, axis: usize) {
        self.splits.0.push(axis);
        self.queue = self.queue.iter().flat_map(|piece| [2 * piece, 2 * piece + 1]).collect();
    }

    /// Gives `width` results for each piece. `bound` gets a worker's state and up to [`LANES`] pieces.
    pub fn bound<S, T: Clone + Default + Send>(
        &self,
        width: usize,
        worker: impl Fn() -> S + Sync,
        bound: impl Fn(&mut S, &[usize], &mut [T]) + Sync,
    ) -> Vec<T> {
        let (mut results, task) = (vec![T::default(); width * self.queue.len()], LANES * BATCHES_PER_TASK);
        self.queue.par_chunks(task).zip(results.par_chunks_mut(width * task)).for_each(|(pieces, results)| {
            let mut state = worker();
            for (pieces, results) in pieces.chunks(LANES).zip(results.chunks_mut(width * LANES)) {
                bound(&mut state, pieces, results);
            }
        });
        results
    }
}
