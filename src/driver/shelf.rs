//! Many small results by content key: in memory, and on disk in a few packs.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Cache;
use crate::digest::Digest;

/// With more packs than this on disk, they are replaced by one that holds what is in use.
const MAX_PACKS: usize = 12;

pub(super) struct Shelf<T> {
    cache: Option<Cache>,
    /// Packs are grouped by topic, so that a build reads only those of its own kind of spec.
    topic: Option<Digest>,
    /// Each item, and the last round in which it was used.
    items: FxHashMap<Digest, (Arc<T>, u64)>,
    round: u64,
    unsaved: Vec<(Digest, Arc<T>)>,
}

impl<T: Serialize + DeserializeOwned> Shelf<T> {
    pub fn new(cache: Option<Cache>) -> Self {
        Self { cache, topic: None, items: FxHashMap::default(), round: 0, unsaved: Vec::new() }
    }

    fn packs(&self) -> Vec<String> {
        let Some((cache, topic)) = self.cache.as_ref().zip(self.topic) else { return Vec::new() };
        cache
            .list()
            .into_iter()
            .filter_map(|entry| entry.name)
            .filter(|name| name.starts_with(&format!("{topic}-")))
            .collect()
    }

    /// Starts a round of use.
    pub fn open(&mut self, topic: Digest) {
        self.round += 1;
        self.switch_to(topic);
    }

    /// Keys need only be distinct within one topic.
    pub fn switch_to(&mut self, topic: Digest) {
        if self.topic.replace(topic) != Some(topic) {
            (self.items, self.unsaved) = Default::default();
            for name in self.packs() {
                let pack: Vec<(Digest, Arc<T>)> =
                    self.cache.as_ref().and_then(|cache| cache.get(&name)).unwrap_or_default();
                self.items.extend(pack.into_iter().map(|(key, item)| (key, (item, self.round - 1))));
            }
        }
    }

    pub fn get(&mut self, key: Digest) -> Option<Arc<T>> {
        let (item, used) = self.items.get_mut(&key)?;
        *used = self.round;
        Some(item.clone())
    }

    pub fn insert(&mut self, key: Digest, item: Arc<T>) {
        self.unsaved.extend(self.cache.as_ref().map(|_| (key, item.clone())));
        self.items.insert(key, (item, self.round));
    }

    /// Saves what is new, and forgets what neither this round nor the one before used.
    pub fn close(&mut self) {
        self.items.retain(|_, (_, used)| *used + 1 >= self.round);
        let Some((cache, topic)) = self.cache.as_ref().zip(self.topic).filter(|_| !self.unsaved.is_empty()) else {
            return;
        };
        let mut pack = std::mem::take(&mut self.unsaved);
        let mut outdated = self.packs();
        if outdated.len() >= MAX_PACKS {
            pack = self
                .items
                .iter()
                .filter(|(_, (_, used))| *used == self.round)
                .map(|(key, (item, _))| (*key, item.clone()))
                .collect();
        } else {
            outdated.clear();
        }
        outdated.iter().for_each(|name| cache.remove(name));
        cache.put(&format!("{topic}-{}", Digest::of(&pack.iter().map(|item| item.0).collect::<Vec<_>>())), &pack);
    }
}
