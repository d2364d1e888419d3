//! What the queries share beside salsa: progress, cancellation, the tally of work, and the caches.

use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::shelf::Shelf;
use super::training::{Draft, Taught};
use super::{Cache, ClaimReport};
use crate::digest::Digest;
use crate::passes::Pass;
use crate::passes::assign::Assignment;
use crate::passes::project::LocalNetwork;
use crate::passes::train::TileTrainingSets;
use crate::search::Monitor;

const MAX_IDLE_BUILDS: usize = 3;

type Answer = Arc<dyn Any + Send + Sync>;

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

/// What one pass did in one build. The counts are of cells.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct PassReport {
    pub name: Pass,
    pub seconds: f64,
    pub computed: usize,
    pub reused: usize,
}

/// A poisoned lock only means that a build was cancelled; the data is whole between calls.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub seconds: f64,
    pub computed: usize,
}

pub(super) struct Session {
    pub cache: Option<Cache>,
    pub progress: Option<Arc<dyn Progress>>,
    pub canceller: Canceller,
    pub tallies: Mutex<[Tally; Pass::ALL.len()]>,
    last_assignment: Mutex<Option<(Digest, Arc<Assignment>)>>,
    pub taught: Mutex<Option<Arc<Taught>>>,
    /// Present while tiles are brought up to date.
    pub draft: Mutex<Option<Arc<Draft>>>,
    /// Results that are kept whole, each with how many builds have not asked for it.
    answers: Mutex<FxHashMap<Digest, (usize, Answer)>>,
    pub training_sets: Mutex<Shelf<TileTrainingSets>>,
    pub networks: Mutex<Shelf<LocalNetwork>>,
}

impl Session {
    pub fn new(cache: Option<Cache>, progress: Option<Arc<dyn Progress>>) -> Self {
        let (training_sets, networks) = (Mutex::new(Shelf::new(cache.clone())), Mutex::new(Shelf::new(cache.clone())));
        Self {
            cache,
            progress,
            canceller: Canceller::default(),
            tallies: Mutex::default(),
            last_assignment: Mutex::default(),
            taught: Mutex::default(),
            draft: Mutex::default(),
            answers: Mutex::default(),
            training_sets,
            networks,
        }
    }

    pub fn finish_build(&self) {
        lock(&self.answers).retain(|_, (idle, _)| std::mem::replace(idle, *idle + 1) < MAX_IDLE_BUILDS);
        lock(&self.training_sets).finish_build();
        lock(&self.networks).finish_build();
        self.cache.iter().for_each(Cache::trim);
    }

    /// Runs `work` as a part of `pass`.
    pub fn run<T>(&self, pass: Pass, work: impl FnOnce() -> T) -> T {
        self.progress.iter().for_each(|progress| progress.start_pass(pass));
        self.advance(0);
        let (start, result) = (Instant::now(), work());
        lock(&self.tallies)[pass as usize].seconds += start.elapsed().as_secs_f64();
        result
    }

    pub fn count(&self, pass: Pass, cells: usize) {
        lock(&self.tallies)[pass as usize].computed += cells;
    }

    pub fn computed(&self, pass: Pass) -> usize {
        lock(&self.tallies)[pass as usize].computed
    }

    /// The last assignment of this `lineage`, from this process or else from another.
    pub fn last_assignment(&self, lineage: Digest) -> Option<Arc<Assignment>> {
        let own = lock(&self.last_assignment).clone().filter(|last| last.0 == lineage).map(|last| last.1);
        own.or_else(|| {
            let cache = self.cache.as_ref()?;
            cache.get(&cache.get::<Digest>(&lineage.to_string())?.to_string())
        })
    }

    pub fn remember_assignment(&self, lineage: Digest, key: Digest, assignment: &Arc<Assignment>) {
        *lock(&self.last_assignment) = Some((lineage, assignment.clone()));
        self.cache.iter().for_each(|cache| cache.put(&lineage.to_string(), &key));
    }

    /// The value that this process holds under `key`, or else that of `compute`, which it then holds.
    pub fn remembered<T: Any + Send + Sync>(&self, key: Digest, compute: impl FnOnce() -> T) -> Arc<T> {
        let known = lock(&self.answers).get(&key).and_then(|(_, value)| value.clone().downcast().ok());
        let value: Arc<T> = known.unwrap_or_else(|| Arc::new(compute()));
        lock(&self.answers).insert(key, (0, value.clone()));
        value
    }

    /// Both [`Self::remembered`] and [`Self::cached`].
    pub fn stored<T: Any + Send + Sync + Serialize + DeserializeOwned>(
        &self,
        key: Digest,
        compute: impl FnOnce() -> T,
    ) -> Arc<T> {
        self.remembered(key, || {
            let Ok(value) = self.cached(key, || Ok::<_, std::convert::Infallible>(compute()));
            value
        })
    }

    /// The [`Self::stored`] result of a `lyapunov` or `stability` block.
    pub fn claim<T: Any + Send + Sync + Serialize + DeserializeOwned>(
        &self,
        name: &str,
        key: Digest,
        compute: impl FnOnce() -> T,
    ) -> (Arc<T>, ClaimReport) {
        self.progress.iter().for_each(|progress| progress.start_pass(Pass::Prove));
        let (start, mut reused) = (Instant::now(), true);
        let value = self.stored(key, || {
            reused = false;
            compute()
        });
        (value, ClaimReport { name: name.to_owned(), seconds: start.elapsed().as_secs_f64(), reused })
    }

    /// The value that the disk cache holds under `key`, or else that of `compute`, which it then holds.
    pub fn cached<T: Serialize + DeserializeOwned, E>(
        &self,
        key: Digest,
        compute: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let Some(cache) = &self.cache else { return compute() };
        cache.get(&key.to_string()).map_or_else(|| compute().inspect(|value| cache.put(&key.to_string(), value)), Ok)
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
