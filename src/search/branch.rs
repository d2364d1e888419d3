//! Branch and bound: rounds of the most promising boxes, bounded on all threads, and halved where that decides nothing.
//!
//! A round is chosen, and its findings are taken in, on one thread and in order. So no result depends on the threads.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use super::Stop;
use crate::parallel::in_tasks;

/// The open boxes. The lowest priority comes first, and among equals the newest.
pub struct Queue<B> {
    buckets: BTreeMap<i64, Vec<B>>,
    len: usize,
}

/// Orders the bits of floats as `f64::total_cmp` does. It is its own inverse.
fn ordered(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

impl<B> Queue<B> {
    pub fn of(priority: f64, roots: impl IntoIterator<Item = B>) -> Self {
        let mut queue = Self { buckets: BTreeMap::new(), len: 0 };
        roots.into_iter().for_each(|root| queue.push(priority, root));
        queue
    }

    pub fn push(&mut self, priority: f64, open: B) {
        // Often just the two halves of a box share a priority.
        self.buckets.entry(ordered(priority.to_bits() as i64)).or_insert_with(|| Vec::with_capacity(2)).push(open);
        self.len += 1;
    }

    pub fn count(&self) -> usize {
        self.len
    }

    pub fn lowest(&self) -> Option<f64> {
        self.buckets.first_key_value().map(|(&key, _)| f64::from_bits(ordered(key) as u64))
    }

    /// The first `count` boxes, each with its priority, as far as that is `wanted`.
    pub fn take(&mut self, count: usize, wanted: impl Fn(f64) -> bool) -> Vec<(f64, B)> {
        let mut round = Vec::new();
        while let Some(priority) = self.lowest().filter(|&lowest| round.len() < count && wanted(lowest))
            && let Some(mut bucket) = self.buckets.first_entry()
        {
            let kept = bucket.get().len().saturating_sub(count - round.len());
            round.extend(bucket.get_mut().drain(kept..).map(|open| (priority, open)));
            if kept == 0 {
                bucket.remove();
            }
        }
        self.len -= round.len();
        round
    }
}

/// The choices of one search, and what it has found so far.
pub trait Search {
    type Open;
    /// Work for a thread: as a rule an open box.
    type Job: Sync;
    type Findings: Send;
    const JOBS_PER_TASK: usize;

    /// The next round from a queue that is not empty, or else why there is none.
    fn select(&mut self, queue: &mut Queue<Self::Open>) -> ControlFlow<Stop, Vec<Self::Job>>;

    /// Takes in the findings of one task, and queues the boxes that they leave open.
    fn branch(
        &mut self,
        jobs: &[Self::Job],
        findings: Self::Findings,
        queue: &mut Queue<Self::Open>,
    ) -> ControlFlow<Stop>;
}

/// Each thread calls `bound` with a `worker` of its own. The stop is `Settled` once the queue is empty.
pub fn branch_and_bound<S: Search, W>(
    search: &mut S,
    queue: &mut Queue<S::Open>,
    worker: impl Fn() -> W + Sync,
    bound: impl Fn(&mut W, &[S::Job]) -> S::Findings + Sync,
) -> Stop {
    let mut round = || {
        if queue.count() == 0 {
            return ControlFlow::Break(Stop::Settled);
        }
        let jobs = search.select(queue)?;
        let findings = in_tasks(&jobs, S::JOBS_PER_TASK, &worker, &bound);
        jobs.chunks(S::JOBS_PER_TASK)
            .zip(findings)
            .try_for_each(|(jobs, findings)| search.branch(jobs, findings, queue))
    };
    loop {
        if let ControlFlow::Break(stop) = round() {
            return stop;
        }
    }
}

/// Follows boxes depth first within one task, and gives those that are left after `max_batches`.
///
/// `bound` drains a batch of the newest boxes, and pushes the parts that it leaves open.
pub fn dive<B>(
    mut open: Vec<B>,
    batch_size: usize,
    max_batches: usize,
    mut bound: impl FnMut(&mut Vec<B>, &mut Vec<B>),
) -> Vec<B> {
    let mut batch = Vec::with_capacity(batch_size);
    for _ in 0..max_batches {
        if open.is_empty() {
            break;
        }
        batch.extend(open.drain(open.len().saturating_sub(batch_size)..));
        bound(&mut batch, &mut open);
        assert!(batch.is_empty(), "each box of a batch is decided or left open");
    }
    open
}
