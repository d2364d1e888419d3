//! Results by their keys, in memory and in the disk [`Cache`]. What it holds changes how long a query takes, and never
//! what it gives.
//!
//! A *family* is many small results of one computation, such as the networks of one shape. On disk they lie in a few packs.
//! A *lineage* is the results of one computation for successive versions of a spec. A computation may copy from the latest
//! of its lineage, if it gives the same without.

use std::any::Any;
use std::hash::Hash;
use std::sync::{Arc, Mutex, Weak};

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::budgets::{MAX_IDLE_BUILDS, MAX_PACKS};
use super::cache::Cache;
use super::keyed::{Keyed, key_of};
use super::session::{Session, lock};
use crate::digest::Digest;

pub(super) trait Storable: Any + Send + Sync + Serialize + DeserializeOwned {}

impl<T: Any + Send + Sync + Serialize + DeserializeOwned> Storable for T {}

/// Each result, and for how many builds nothing else has held it.
#[derive(Default)]
struct Memory(FxHashMap<Digest, (Arc<dyn Any + Send + Sync>, u8)>);

impl Memory {
    fn get<T: Storable>(&self, key: Digest) -> Option<Arc<T>> {
        self.0.get(&key)?.0.clone().downcast().ok()
    }

    fn insert<T: Storable>(&mut self, key: Digest, value: Arc<T>) {
        self.0.insert(key, (value, 0));
    }
}

/// Some members of a family, and those of them that the store held.
pub(super) struct Batch<T> {
    family: Digest,
    keys: Vec<Digest>,
    known: Vec<Option<Arc<T>>>,
}

impl<T> Batch<T> {
    /// The positions of the members that must be computed.
    pub fn missing(&self) -> Vec<usize> {
        (0..self.known.len()).filter(|&index| self.known[index].is_none()).collect()
    }
}

pub(super) struct Store {
    pub cache: Option<Cache>,
    /// All that a computation gets beside its input. It takes reports, and tells nothing.
    pub session: Session,
    memory: Mutex<Memory>,
    latest: Mutex<FxHashMap<Digest, Weak<dyn Any + Send + Sync>>>,
}

fn packs(cache: &Cache, family: Digest) -> Vec<String> {
    cache.names_from(&format!("{family}-"))
}

impl Store {
    pub fn new(cache: Option<Cache>, session: Session) -> Self {
        Self { cache, session, memory: Mutex::default(), latest: Mutex::default() }
    }

    /// Forgets the results that neither salsa nor a build has held for a while.
    pub fn start_build(&self) {
        lock(&self.memory).0.retain(|_, (value, idle)| {
            *idle = if Arc::strong_count(value) > 1 { 0 } else { *idle + 1 };
            *idle <= MAX_IDLE_BUILDS
        });
        lock(&self.latest).retain(|_, value| value.strong_count() > 0);
    }

    fn find<T: Storable>(&self, key: Digest) -> Option<Arc<T>> {
        let in_memory = lock(&self.memory).get(key);
        in_memory.or_else(|| self.cache.as_ref()?.get(&key.to_string()).map(Arc::new))
    }

    fn find_or<T: Storable, E>(&self, key: Digest, compute: impl FnOnce() -> Result<T, E>) -> Result<Keyed<T>, E> {
        let save = |value: &T| self.cache.iter().for_each(|cache| cache.put(&key.to_string(), value));
        let value = self.find(key).map_or_else(|| compute().inspect(save).map(Arc::new), Ok)?;
        lock(&self.memory).insert(key, value.clone());
        Ok(Keyed { key, value })
    }

    /// What `compute` gives for `input`. It runs only if the store does not hold that.
    #[track_caller]
    pub fn stored<I: Hash, T: Storable, E>(
        &self,
        input: I,
        compute: fn(I, &Session) -> Result<T, E>,
    ) -> Result<Keyed<T>, E> {
        self.find_or(key_of(&input), || compute(input, &self.session))
    }

    fn latest<T: Any + Send + Sync>(&self, lineage: Digest) -> Option<Arc<T>> {
        lock(&self.latest).get(&lineage)?.upgrade()?.downcast().ok()
    }

    fn set_latest<T: Any + Send + Sync>(&self, lineage: Digest, value: &Arc<T>) {
        lock(&self.latest).insert(lineage, Arc::<T>::downgrade(value));
    }

    /// Runs `compute` on the latest result of `lineage` that this process still holds.
    #[track_caller]
    pub fn after_latest<T: Any + Send + Sync>(
        &self,
        lineage: impl Hash,
        compute: impl FnOnce(Option<&T>) -> T,
    ) -> Arc<T> {
        let lineage = key_of(&lineage);
        let value = Arc::new(compute(self.latest(lineage).as_deref()));
        self.set_latest(lineage, &value);
        value
    }

    /// Both [`Self::stored`] and [`Self::after_latest`], whose latest result may then be another process's.
    #[track_caller]
    pub fn stored_after_latest<I: Hash, T: Storable, E>(
        &self,
        lineage: impl Hash,
        input: I,
        compute: fn(I, Option<&T>, &Session) -> Result<T, E>,
    ) -> Result<Keyed<T>, E> {
        let lineage = key_of(&lineage);
        let latest = || self.latest(lineage).or_else(|| self.find(self.cache.as_ref()?.get(&lineage.to_string())?));
        let result = self.find_or(key_of(&input), || compute(input, latest().as_deref(), &self.session))?;
        self.set_latest(lineage, &result.value);
        self.cache.iter().for_each(|cache| cache.put(&lineage.to_string(), &result.key));
        Ok(result)
    }

    /// Looks for the results that depend on `shared`, and each on one more input. `members` are the digests of those.
    #[track_caller]
    pub fn look_up<T: Storable>(&self, shared: impl Hash, members: impl IntoIterator<Item = Digest>) -> Batch<T> {
        let family = key_of(&shared);
        // While the process holds a batch of the family, it has read the packs.
        let has_read = self.latest::<Vec<Arc<T>>>(family).is_some();
        let mut memory = lock(&self.memory);
        if let Some(cache) = self.cache.as_ref().filter(|_| !has_read) {
            let packs = packs(cache, family).into_iter().filter_map(|pack| cache.get::<Vec<(Digest, Arc<T>)>>(&pack));
            // A member in memory stays, since only its own count tells that a query holds it.
            packs.flatten().for_each(|(key, value)| _ = memory.0.entry(key).or_insert((value, 0)));
        }
        // Both are random bits already, and a third digest for each member would take longer than the search.
        let key = |member: Digest| Digest(std::array::from_fn(|byte| family.0[byte] ^ member.0[byte]));
        let keys: Vec<_> = members.into_iter().map(key).collect();
        Batch { family, known: keys.iter().map(|&key| memory.get(key)).collect(), keys }
    }

    /// Every member of `batch`, given the `fresh` results of its missing ones.
    pub fn complete<T: Storable>(&self, batch: &Batch<T>, fresh: Vec<Arc<T>>) -> Keyed<Vec<Arc<T>>> {
        let Batch { family, keys, known } = batch;
        let missing = batch.missing();
        assert_eq!(missing.len(), fresh.len());
        let mut fresh = fresh.into_iter();
        let values = Arc::new(Vec::from_iter(known.iter().filter_map(|known| known.clone().or_else(|| fresh.next()))));
        self.set_latest(*family, &values);
        let mut memory = lock(&self.memory);
        missing.iter().for_each(|&index| memory.insert(keys[index], values[index].clone()));
        drop(memory);
        let key = Digest::of(&(family, keys));
        if let Some(cache) = self.cache.as_ref().filter(|_| !missing.is_empty()) {
            let mut packed = missing;
            let earlier = packs(cache, *family);
            if earlier.len() >= MAX_PACKS {
                earlier.iter().for_each(|pack| cache.remove(pack));
                packed = (0..keys.len()).collect();
            }
            let pack: Vec<_> = packed.iter().map(|&index| (keys[index], &values[index])).collect();
            cache.put(&format!("{family}-{}", Digest::of(&(key, packed))), &pack);
        }
        Keyed { key, value: values }
    }
}
