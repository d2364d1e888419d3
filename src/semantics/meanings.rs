//! Tells which obstacles an edit leaves alone, so that the check after it need not evaluate them.
//!
//! An item's meaning is a digest of its text and of the meaning of each name in it.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Checker;
use crate::digest::Digest;
use crate::kernel::arithmetic::Interval;
use crate::kernel::{Function, Interior, find_interior};
use crate::syntax::ast::{Block, Entry, EntryKind, Expr, Name};

impl<'a> Checker<'a> {
    /// Of the item at `position`. Absent if it reads a network, or a name that has no value.
    pub(super) fn meaning(
        &self,
        position: usize,
        exprs: impl IntoIterator<Item = &'a Expr>,
        parameters: &[Name],
    ) -> Option<Digest> {
        let (mut parts, mut is_known) = (SmallVec::<[_; 16]>::new(), true);
        let mut visit = |name: &str, span| {
            let is_own = parameters.iter().any(|parameter| parameter.text == name) || self.loader.is_library(span);
            let meaning = self.meanings.get(name).filter(|_| !is_own);
            is_known &= is_own || meaning.is_some() || !self.names.contains_key(name);
            parts.push(meaning);
        };
        exprs.into_iter().for_each(|expr| expr.for_each_name(&mut visit));
        is_known.then(|| Digest::of(&(self.loader.digests[position], parts)))
    }

    /// Absent for a block with `let`, whose values the editor shows.
    pub(super) fn block_meaning(&self, position: usize, block: &'a Block) -> Option<Digest> {
        let condition = |entry: &'a Entry| if let EntryKind::Expr(expr) = &entry.kind { Some(expr) } else { None };
        let conditions: SmallVec<[_; 8]> = block.entries.iter().map(condition).collect::<Option<_>>()?;
        if block.damaged { None } else { self.meaning(position, conditions, &[]) }
    }

    /// The last check's condition with this meaning, or else what `evaluate` gives.
    pub(super) fn recall_or(
        &mut self,
        meaning: Option<Digest>,
        evaluate: impl FnOnce(&mut Self) -> Option<Arc<Function>>,
    ) -> Option<Arc<Function>> {
        let Some(meaning) = meaning else { return evaluate(self) };
        if let Some((condition, cost)) = self.earlier.conditions.get(&meaning).cloned()
            && self.spend_again(cost)
        {
            self.memo.conditions.insert(meaning, (condition.clone(), cost));
            return Some(condition);
        }
        let before = self.spent();
        let reports = self.reports;
        let condition = evaluate(self)?;
        // A warning must be given again.
        if self.reports == reports {
            self.memo.conditions.insert(meaning, (condition.clone(), self.spent() - before));
        }
        Some(condition)
    }

    /// `meaning` saves reading the whole condition.
    pub(super) fn has_interior(&mut self, condition: &Function, meaning: Option<Digest>, ranges: &[Interval]) -> bool {
        let ends: Vec<_> = ranges.iter().map(|range| [range.lo, range.hi].map(f64::to_bits)).collect();
        let key = meaning.map_or_else(|| Digest::of(&(false, condition, &ends)), |own| Digest::of(&(true, own, &ends)));
        *self.memo.interiors.entry(key).or_insert_with(|| {
            let known = self.earlier.interiors.get(&key).copied();
            known.unwrap_or_else(|| matches!(find_interior(condition, ranges), Interior::Found(_)))
        })
    }
}
