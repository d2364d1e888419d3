//! The costly steps of a thread's last check, kept so that the check after a keystroke repeats few of them.
//!
//! Each is a pure function of its key, so this changes no result. The threads are a compiler's own, and end with it.

use std::cell::Cell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::enclose::Interval;
use crate::model::{Function, Interior, find_interior};
use crate::syntax::Tree;

#[derive(Default)]
struct Work {
    /// By the file's name.
    trees: FxHashMap<String, Tree>,
    /// By the condition and the bits of the ranges.
    interiors: FxHashMap<(Arc<Function>, Vec<[u64; 2]>), bool>,
}

thread_local! {
    static LAST: Cell<Work> = Cell::default();
}

pub(super) struct Memo {
    last: Work,
    now: Work,
}

impl Memo {
    pub fn recall() -> Self {
        Self { last: LAST.take(), now: Work::default() }
    }

    /// Keeps what this check used, and nothing older.
    pub fn keep(self) {
        LAST.set(self.now);
    }

    pub fn tree(&mut self, name: &str, text: &str, file: usize) -> &Tree {
        let parse = || self.last.trees.remove(name).unwrap_or_default().edited(text, file);
        self.now.trees.entry(name.to_owned()).or_insert_with(parse)
    }

    pub fn has_interior(&mut self, condition: &Arc<Function>, ranges: &[Interval]) -> bool {
        let key = (condition.clone(), ranges.iter().map(|range| [range.lo, range.hi].map(f64::to_bits)).collect());
        *self.now.interiors.entry(key).or_insert_with_key(|key| {
            let known = self.last.interiors.get(key).copied();
            known.unwrap_or_else(|| matches!(find_interior(condition, ranges), Interior::Found(_)))
        })
    }
}
