//! Work on all threads, whose result does not depend on them.

use rayon::prelude::*;

/// Runs `bound` on all threads, on `per_task` boxes at a time. Results come in the boxes' order.
pub fn in_tasks<B: Sync, S, T: Send>(
    boxes: &[B],
    per_task: usize,
    worker: impl Fn() -> S + Sync + Send,
    bound: impl Fn(&mut S, &[B]) -> T + Sync + Send,
) -> Vec<T> {
    boxes.par_chunks(per_task).map_init(worker, bound).collect()
}
