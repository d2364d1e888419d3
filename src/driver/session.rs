//! What a running build tells the outside: its progress, and the work that it did. It may be cancelled in return.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crate::output::{Build, ClaimReport, PassReport, Results};
use crate::passes::Pass;
use crate::search::Monitor;

/// Follows a build. Its methods are called from the worker threads.
pub trait Progress: Send + Sync {
    fn start_pass(&self, pass: Pass);
    /// A stretch of `total` units of work starts. A pass may have several, or none.
    fn expect(&self, total: usize);
    fn advance(&self, done: usize);
}

/// Stops the running build of a compiler from another thread, or else its next one.
#[derive(Clone, Debug, Default)]
pub struct Canceller(pub(super) Arc<AtomicBool>);

impl Canceller {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// What a cancelled build unwinds with.
pub(super) struct Cancelled;

/// A poisoned lock only means that a build was cancelled; the data is whole between calls.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone, Copy, Default)]
struct Tally {
    seconds: f64,
    computed: usize,
}

#[derive(Default)]
pub(super) struct Session {
    progress: Option<Arc<dyn Progress>>,
    pub canceller: Canceller,
    tallies: Mutex<[Tally; Pass::ALL.len()]>,
    claims_computed: AtomicUsize,
}

impl Session {
    pub fn new(progress: Option<Arc<dyn Progress>>) -> Self {
        Self { progress, ..Self::default() }
    }

    pub fn start_build(&self) {
        *lock(&self.tallies) = Default::default();
    }

    fn timed<T>(&self, pass: Pass, work: impl FnOnce() -> T) -> (T, f64) {
        self.progress.iter().for_each(|progress| progress.start_pass(pass));
        self.advance(0);
        let start = Instant::now();
        (work(), start.elapsed().as_secs_f64())
    }

    /// Runs `work` as a part of `pass`.
    pub fn run<T>(&self, pass: Pass, work: impl FnOnce() -> T) -> T {
        let (result, seconds) = self.timed(pass, work);
        lock(&self.tallies)[pass as usize].seconds += seconds;
        result
    }

    pub fn count(&self, pass: Pass, cells: usize) {
        let computed = &mut lock(&self.tallies)[pass as usize].computed;
        *computed = computed.saturating_add(cells);
    }

    pub fn count_all(&self, pass: Pass) {
        self.count(pass, usize::MAX);
    }

    /// Runs `work` for a `lyapunov` or `stability` block, which is reused unless it calls [`Self::count_claim`].
    pub fn run_claim<T>(&self, name: &str, work: impl FnOnce() -> T) -> (T, ClaimReport) {
        let before = self.claims_computed.load(Ordering::Relaxed);
        let (result, seconds) = self.timed(Pass::Prove, work);
        (
            result,
            ClaimReport {
                name: name.to_owned(),
                seconds,
                reused: self.claims_computed.load(Ordering::Relaxed) == before,
            },
        )
    }

    pub fn count_claim(&self) {
        self.claims_computed.fetch_add(1, Ordering::Relaxed);
    }

    pub fn reports(&self, build: &Build) -> Vec<PassReport> {
        let tallies = *lock(&self.tallies);
        let counted = |pass: Pass| tallies[pass as usize].computed;
        let cells = build.summary.cells;
        let refined = build.synthesis().and_then(|own| own.proof.as_ref()).map_or(0, |proof| proof.cells.len());
        let computed = |pass| match pass {
            Pass::Compose => counted(pass).max(counted(Pass::Project)),
            // Outside the mesh a cell's proof is its rank, which is new where `assign` changed a tile.
            Pass::Prove => counted(pass) + counted(Pass::Compose).min(cells.safe - refined),
            _ => counted(pass),
        };
        let report = |name| {
            let total =
                if name <= Pass::SafeFixpoint || build.synthesis().is_none() { cells.total } else { cells.safe };
            let computed = computed(name).min(total);
            PassReport { name, seconds: tallies[name as usize].seconds, computed, reused: total - computed }
        };
        let has_run = |&pass: &Pass| match build.results {
            Results::Synthesised(_) => pass <= build.summary.until,
            Results::Given(..) => pass == Pass::Prove,
            Results::Absent => false,
        };
        Pass::ALL.into_iter().filter(has_run).map(report).collect()
    }
}

impl Monitor for Session {
    fn expect(&self, total: usize) {
        self.progress.iter().for_each(|progress| progress.expect(total));
    }

    fn advance(&self, done: usize) {
        if self.canceller.0.load(Ordering::Relaxed) {
            std::panic::resume_unwind(Box::new(Cancelled));
        }
        self.progress.iter().filter(|_| done > 0).for_each(|progress| progress.advance(done));
    }
}
