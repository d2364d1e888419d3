//! The `assign` pass: one safe partition for each safe cell.
//!
//! A cell with a worst-case rank takes only partitions whose successors all rank lower, so it keeps
//! that rank under every network. Among those, and elsewhere, the expected cost to the goal decides.

mod action;
mod advantage;
mod budgets;
mod choose;
mod costs;
mod ranks;
mod spread;
mod values;

use serde::{Deserialize, Serialize};

pub use action::Action;
pub use choose::{Arena, Chooser};

use super::reach::TooLarge;
use super::targets::Targets;
use crate::search::Monitor;
use crate::spec::{Guide, Plant};
use advantage::Advantages;
use budgets::{LEAST_COST, NEGLIGIBLE, TOLERANCES};
use costs::Costs;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    /// One for each cell.
    #[serde(with = "crate::passes::plain_data")]
    pub strategy: Vec<Action>,
    /// The cells that keep a rank at a price to the guide, if that price is high on the whole.
    pub overruled: Option<usize>,
    /// Absent if a guide has changed the ranked actions.
    trail: Option<ranks::Trail>,
}

/// How far a cost, a policy or data may pull a cell away from the partitions that keep its rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Freedom {
    /// Every cell that can have a worst-case rank has one.
    #[default]
    Ranked,
    /// Every cell gets the safe partition that suits it best, and `prove` must do the rest, with few repairs.
    Unranked { max_repairs: usize },
}

/// Returns the assignment, and how many cells it worked out rather than copied.
///
/// No cell that the fewest worst-case steps bring within `horizon` is lost to the guide. An `earlier`
/// assignment for the same plant and guide saves work, and has no effect on the actions.
pub fn assign(
    arena: Arena<'_>,
    horizon: u32,
    freedom: Freedom,
    earlier: Option<&Assignment>,
    monitor: &dyn Monitor,
) -> Result<(Assignment, usize), TooLarge> {
    let chooser = Chooser::new(arena)?;
    let earlier = earlier.and_then(|earlier| Some((&earlier.strategy[..], earlier.trail.as_ref()?)));
    let (mut strategy, trail, computed) = ranks::strategy_by_rank(&chooser, earlier, monitor);
    let mut unranked = arena.safe.without(&arena.labelling.goal);
    let everything = unranked.count();
    trail.layers.iter().for_each(|layer| unranked.remove(layer));
    values::settle(&chooser, &unranked, &mut strategy, monitor);
    let targets = Targets::new(arena.plant, &arena.reach.layout, arena.guide);
    if targets.is_empty() && (arena.guide.cost.is_none() || trail.layers.is_empty()) {
        return Ok((Assignment { strategy, overruled: None, trail: Some(trail) }, computed + unranked.count()));
    }

    let mut free = strategy.clone();
    if arena.guide.cost.is_some() {
        values::settle(&chooser, &arena.safe.without(&arena.labelling.goal), &mut free, monitor);
    }
    let advantages = Advantages::new(&chooser, &targets, &free, monitor)?;
    if freedom == Freedom::Ranked {
        for tolerance in TOLERANCES {
            let layers = advantages.layers(arena, tolerance, u8::MAX, monitor);
            let guided = advantages.follow(&chooser, strategy.clone(), &layers, monitor);
            if guided.iter().zip(&strategy).all(|(guided, plain)| guided.rank <= horizon || plain.rank > horizon) {
                strategy = guided;
                break;
            }
        }
    } else {
        free.iter_mut().filter(|action| action.needs_network()).for_each(|action| action.rank = Action::UNRANKED);
        let layers = advantages.layers(arena, NEGLIGIBLE, 0, monitor);
        unranked = arena.safe.without(&arena.labelling.goal);
        layers.iter().for_each(|layer| unranked.remove(layer));
        strategy = advantages.follow(&chooser, free, &layers, monitor);
    }
    values::settle(&chooser, &unranked, &mut strategy, monitor);
    if !targets.is_empty() {
        // The values stay those of the best way to the goal, which repair falls back on.
        let cells: Vec<_> = unranked.occupied().collect();
        for (cell, partition, _) in chooser.best_of(&cells, arena.safe, &strategy, Some(&advantages.table)) {
            strategy[cell].partition = partition;
        }
    }
    let overruled = advantages.overruled(&strategy, !targets.is_empty());
    Ok((Assignment { overruled, strategy, trail: None }, everything))
}

/// The expert's cost of a step is the spec's, times this scale and no less than the floor.
pub fn cost_scale(plant: &Plant, guide: &Guide) -> Result<(f64, f64), TooLarge> {
    Costs::new(plant, guide).map(|costs| (costs.scale, LEAST_COST))
}
