//! Many small results by content key: in memory, and on disk in a few packs.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Cache;
use crate::digest::Digest;

/// With this many packs of a topic on disk, they are replaced by one that holds what is in use.
const MAX_PACKS: usize = 12;

/// The items of one topic. Packs go by topic, so that a build reads only those that it may need.
pub(super) struct Topic<T> {
    /// Each item, and the last build that used it.
    items: FxHashMap<Digest, (Arc<T>, u64)>,
    unsaved: Vec<(Digest, Arc<T>)>,
    build: u64,
}

impl<T> Topic<T> {
    pub fn get(&mut self, key: Digest) -> Option<Arc<T>> {
        let (item, used) = self.items.get_mut(&key)?;
        *used = self.build;
        Some(item.clone())
    }

    pub fn insert(&mut self, key: Digest, item: Arc<T>) {
        self.unsaved.push((key, item.clone()));
        self.items.insert(key, (item, self.build));
    }
}

pub(super) struct Shelf<T> {
    cache: Option<Cache>,
    topics: FxHashMap<Digest, Topic<T>>,
    /// Counts the builds that used the shelf.
    build: u64,
}

fn packs(cache: &Cache, topic: Digest) -> Vec<String> {
    cache
        .list()
        .into_iter()
        .filter_map(|entry| entry.name)
        .filter(|name| name.starts_with(&format!("{topic}-")))
        .collect()
}

impl<T: Serialize + DeserializeOwned> Shelf<T> {
    pub fn new(cache: Option<Cache>) -> Self {
        Self { cache, topics: FxHashMap::default(), build: 2 }
    }

    /// Keys need only be distinct within one topic.
    pub fn topic(&mut self, name: Digest) -> &mut Topic<T> {
        let topic = self.topics.entry(name).or_insert_with(|| {
            let stored = self.cache.iter().flat_map(|cache| {
                packs(cache, name).into_iter().filter_map(|pack| cache.get::<Vec<(Digest, Arc<T>)>>(&pack))
            });
            let items = stored.flatten().map(|(key, item)| (key, (item, self.build - 1))).collect();
            Topic { items, unsaved: Vec::new(), build: 0 }
        });
        topic.build = self.build;
        topic
    }

    /// Saves what is new, and forgets what neither this build nor the one before used.
    pub fn finish_build(&mut self) {
        if self.topics.values().all(|topic| topic.build < self.build) {
            return;
        }
        self.topics.retain(|_, topic| topic.build + 1 >= self.build);
        for (&name, topic) in self.topics.iter_mut().filter(|(_, topic)| topic.build == self.build) {
            topic.items.retain(|_, (_, used)| *used + 1 >= self.build);
            let mut pack = std::mem::take(&mut topic.unsaved);
            let Some(cache) = self.cache.as_ref().filter(|_| !pack.is_empty()) else { continue };
            let outdated = packs(cache, name);
            if outdated.len() >= MAX_PACKS {
                let in_use = topic.items.iter().filter(|(_, (_, used))| *used == self.build);
                pack = in_use.map(|(key, (item, _))| (*key, item.clone())).collect();
                outdated.iter().for_each(|pack| cache.remove(pack));
            }
            cache.put(&format!("{name}-{}", Digest::of(&pack.iter().map(|item| item.0).collect::<Vec<_>>())), &pack);
        }
        self.build += 1;
    }
}
