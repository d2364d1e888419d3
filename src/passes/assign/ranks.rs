//! Worst-case ranks, and the best partition that keeps each, layer by layer outward from the goal.
//!
//! A cell's action depends only on the actions of its possible successors. So where none of those differs
//! from an earlier build's, the cell's action is copied, and the result is the same as without that build.

use serde::{Deserialize, Serialize};

use super::action::Action;
use super::choose::{Arena, Chooser, quantised};
use crate::passes::cells::{CellSet, bits, join_words};
use crate::passes::fixpoint::{Layer, Predecessors, next_layer};
use crate::search::Monitor;

/// What a later build needs to tell which ranked actions still hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trail {
    goal: CellSet,
    free: CellSet,
    safe: CellSet,
    /// Layer `k` holds the cells of rank `k + 1`.
    pub layers: Vec<Layer>,
}

/// The actions of the ranked cells, their trail, and how many of them were not copied.
pub(super) fn strategy_by_rank(
    chooser: &Chooser<'_>,
    earlier: Option<(&[Action], &Trail)>,
    monitor: &dyn Monitor,
) -> (Vec<Action>, Trail, usize) {
    let Arena { transitions, labelling, safe, .. } = chooser.arena;
    let (layout, mut predecessors) = (&transitions.layout, Predecessors::new(transitions));
    let mut strategy = Action::unranked(layout, labelling, safe);
    let mut stale = earlier.map_or_else(|| safe.clone(), |(_, trail)| trail.safe.difference(safe));
    let mut changed: Layer = earlier
        .iter()
        .flat_map(|(_, trail)| trail.goal.difference(&labelling.goal).occupied().collect::<Layer>())
        .collect();
    stale.add(&changed);
    if let Some((_, trail)) = earlier.filter(|_| !chooser.arena.reach.sweeps.is_empty()) {
        // A changed obstacle also changes which cells have a free way, and so which may enter any set.
        stale.add(&predecessors.of(&trail.free.difference(&labelling.free).occupied().collect::<Layer>()));
    }
    // Only a cell that a stale one may reach can make that one hopeful.
    let backward: Vec<_> = transitions.hull.iter().map(|&(least, most)| (-most, -least)).collect();
    let (mut successors, mut watched) =
        (Predecessors::within(layout, &backward, &transitions.periodic), CellSet::empty(layout));
    watched.add(&successors.of(&stale.occupied().collect::<Layer>()));

    let (mut won, mut layers, mut computed) = (labelling.goal.clone(), Vec::<Layer>::new(), 0);
    let goal: Layer = won.occupied().collect();
    monitor.expect(safe.count() - won.count());
    for rank in 1.. {
        let spoiled = predecessors.of(&changed);
        stale.add(&spoiled);
        watched.add(&successors.of(&spoiled));
        let hopefuls = safe.among(stale.among(predecessors.of(&watched.among(layers.last().unwrap_or(&goal).clone()))));
        let mut layer = next_layer(transitions, labelling, &hopefuls, &won);
        changed.clear();
        for (cell, partition, cost) in chooser.best_of(&layer, &won, &strategy, None) {
            strategy[cell] = Action { rank, partition, value: quantised(cost) };
            changed.extend(earlier.filter(|(old, _)| old[cell] != strategy[cell]).map(|_| layout.bit(cell)));
            computed += 1;
        }
        won.add(&layer);
        if let Some((old, trail)) = earlier {
            for &(word, cells) in trail.layers.get(rank as usize - 1).into_iter().flatten() {
                let (kept, first) = (cells & !stale.words[word], layout.first_cell(word));
                bits(kept).for_each(|bit| strategy[first + bit] = old[first + bit]);
                won.words[word] |= kept;
                layer.extend((kept != 0).then_some((word, kept)));
                changed.extend(Some((word, cells & !won.words[word])).filter(|late| late.1 != 0));
            }
            join_words(&mut changed);
        }
        if layer.is_empty() {
            break;
        }
        monitor.advance(layer.iter().map(|(_, cells)| cells.count_ones() as usize).sum());
        layers.push(layer);
    }
    let trail = Trail { goal: labelling.goal.clone(), free: labelling.free.clone(), safe: safe.clone(), layers };
    (strategy, trail, computed)
}
