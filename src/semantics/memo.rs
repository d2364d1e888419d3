//! The costly steps of a thread's last check, kept so that the check after a keystroke repeats few of them.
//!
//! Each is a pure function of its key, so this changes no result. The threads are a compiler's own, and end with it.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::evaluate::Cost;
use crate::digest::Digest;
use crate::kernel::arithmetic::Interval;
use crate::kernel::{Function, Interior, find_interior};
use crate::syntax::ast::Item;
use crate::syntax::{Piece, Tree};

#[derive(Clone)]
pub(super) struct Evaluated {
    pub condition: Arc<Function>,
    pub cost: Cost,
}

#[derive(Default)]
struct Work {
    /// By the file's name.
    trees: FxHashMap<String, Tree>,
    /// By the obstacle's meaning.
    conditions: FxHashMap<Digest, Evaluated>,
    /// By the condition and the ranges.
    interiors: FxHashMap<Digest, bool>,
}

thread_local! {
    static LAST: Cell<Work> = Cell::default();
}

pub(super) struct Memo {
    last: Work,
    now: Work,
    /// For each item that is lent: its position among the spec's items, its file's name, and its position there.
    loans: Vec<(usize, Rc<str>, usize)>,
    /// Of the text of each of the spec's items.
    pub digests: Vec<Digest>,
}

impl Memo {
    pub fn recall() -> Self {
        Self { last: LAST.take(), now: Work::default(), loans: Vec::new(), digests: Vec::new() }
    }

    /// Takes back the spec's `items`, and keeps what this check used and nothing older.
    pub fn keep(mut self, mut items: Vec<Item>) {
        for (position, name, piece) in self.loans {
            let Some(tree) = self.now.trees.get_mut(&*name) else { return };
            std::mem::swap(&mut items[position], &mut tree.pieces[piece].item);
        }
        LAST.set(self.now);
    }

    pub fn tree(&mut self, name: &str, text: &str, file: usize) -> &Tree {
        let parse = || self.last.trees.remove(name).unwrap_or_default().edited(text, file);
        self.now.trees.entry(name.to_owned()).or_insert_with(parse)
    }

    /// Moves an item from its tree to the end of `items`, since copying all would take a seventh of a check.
    /// A `use` stays, and is returned.
    pub fn lend(&mut self, name: &Rc<str>, piece: usize, items: &mut Vec<Item>) -> Option<Item> {
        let Piece { item, digest, .. } = &mut self.now.trees.get_mut(&**name)?.pieces[piece];
        if matches!(item, Item::UseFile { .. } | Item::UseLibrary { .. }) {
            return Some(item.clone());
        }
        self.digests.push(*digest);
        self.loans.push((items.len(), name.clone(), piece));
        items.push(std::mem::replace(item, Item::Broken { words: Vec::new() }));
        None
    }

    pub fn evaluated(&mut self, meaning: Digest) -> Option<Evaluated> {
        let known = self.last.conditions.remove(&meaning)?;
        self.note(meaning, known.clone());
        Some(known)
    }

    pub fn note(&mut self, meaning: Digest, evaluated: Evaluated) {
        self.now.conditions.insert(meaning, evaluated);
    }

    /// `meaning` saves reading the whole condition.
    pub fn has_interior(&mut self, condition: &Function, meaning: Option<Digest>, ranges: &[Interval]) -> bool {
        let ends: Vec<_> = ranges.iter().map(|range| [range.lo, range.hi].map(f64::to_bits)).collect();
        let key = meaning.map_or_else(|| Digest::of(&(false, condition, &ends)), |own| Digest::of(&(true, own, &ends)));
        *self.now.interiors.entry(key).or_insert_with(|| {
            let known = self.last.interiors.get(&key).copied();
            known.unwrap_or_else(|| matches!(find_interior(condition, ranges), Interior::Found(_)))
        })
    }
}
