//! The adaptive mesh: a queue of pieces of cells, bounded in batches on all threads and halved where a proof fails.

use rayon::prelude::*;

use crate::kernel::Splits;
use crate::kernel::arithmetic::LANES;

const BATCHES_PER_TASK: usize = 16;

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
