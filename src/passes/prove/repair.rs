//! Keeps track of which cells have been given which of their substitute networks.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::passes::assign::Action;
use crate::passes::project::LocalNetwork;

pub type Repairs = FxHashMap<usize, Arc<LocalNetwork>>;

/// Gives a cell's `n`th substitute network, while there is one. Each keeps the cell safe.
pub type Substitutes<'a> = dyn Fn(usize, usize) -> Option<Arc<LocalNetwork>> + Sync + 'a;

#[derive(Clone)]
pub struct Workshop<'a> {
    strategy: &'a [Action],
    substitutes: &'a Substitutes<'a>,
    /// Which substitute each repaired cell has.
    tries: FxHashMap<usize, usize>,
    pub repairs: Repairs,
}

impl<'a> Workshop<'a> {
    pub fn new(strategy: &'a [Action], substitutes: &'a Substitutes<'a>) -> Self {
        Self { strategy, substitutes, tries: FxHashMap::default(), repairs: Repairs::default() }
    }

    /// Moves each of `cells` to its next substitute, or with `afresh` to its first. Returns whether any moved.
    pub fn repair(&mut self, cells: &[usize], afresh: bool) -> bool {
        // A ranked cell keeps its network, since its rank rests on its partition.
        let unranked = cells.par_iter().filter(|&&cell| self.strategy[cell].rank == Action::UNRANKED);
        let next = |&cell: &usize| {
            let previous = self.tries.get(&cell).copied();
            let tried = previous.filter(|_| !afresh).map_or(0, |tried| tried + 1);
            (previous != Some(tried)).then(|| Some((cell, tried, (self.substitutes)(cell, tried)?)))?
        };
        let moved: Vec<_> = unranked.filter_map(next).collect();
        self.tries.extend(moved.iter().map(|(cell, tried, _)| (*cell, *tried)));
        self.repairs.extend(moved.iter().map(|(cell, _, network)| (*cell, network.clone())));
        !moved.is_empty()
    }
}
