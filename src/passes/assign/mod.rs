//! The `assign` pass: one safe partition for each safe cell.
//!
//! A cell with a worst-case rank takes only partitions whose successors all rank lower, so it keeps
//! that rank under every network. Among those, and elsewhere, the expected cost to the goal decides.

mod advantage;
mod choose;
mod costs;
mod ranks;
mod spread;
mod values;

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

pub use choose::Chooser;

use super::cells::{CellSet, Layout};
use super::classify::Labelling;
use super::reach::{Reach, TooLarge, Transitions};
use super::targets::Targets;
use crate::search::Monitor;
use crate::spec::{Guide, Plant};
use advantage::Advantages;
use costs::Costs;

/// What `assign` decided for one cell.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Action {
    /// The most steps to the goal under any network in the partitions, or one of the marks below.
    pub rank: u32,
    pub partition: u32,
    /// The expected cost to the goal, in units of an average step.
    pub value: f32,
}

impl Action {
    pub const UNSAFE: u32 = crate::search::ranks::UNSAFE;
    /// Safe, with no worst-case rank.
    pub const UNRANKED: u32 = crate::search::ranks::UNRANKED;
    /// The value of a cell from which the goal is not in sight.
    pub const HOPELESS: f32 = 1e6;

    /// The action of a cell that meets an obstacle.
    pub const BLOCKED: Self = Self { rank: Self::UNSAFE, partition: u32::MAX, value: Self::HOPELESS };

    /// The actions that say no more than which cells are safe, and which are in the goal.
    pub fn unranked(layout: &Layout, labelling: &Labelling, safe: &CellSet) -> Vec<Self> {
        let mut strategy = vec![Self { rank: Self::UNSAFE, partition: 0, value: Self::HOPELESS }; layout.cells()];
        labelling.blocked.cells(layout).for_each(|cell| strategy[cell] = Self::BLOCKED);
        safe.cells(layout).for_each(|cell| strategy[cell].rank = Self::UNRANKED);
        labelling.goal.cells(layout).for_each(|cell| strategy[cell] = Self { rank: 0, partition: 0, value: 0.0 });
        strategy
    }

    /// Whether the cell is safe and outside the goal.
    #[inline]
    pub fn needs_network(self) -> bool {
        self.rank != 0 && self.rank != Self::UNSAFE
    }
}

impl PartialEq for Action {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        bytemuck::bytes_of(self) == bytemuck::bytes_of(other)
    }
}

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

/// The results of the passes before.
#[derive(Clone, Copy)]
pub struct Arena<'a> {
    pub plant: &'a Arc<Plant>,
    pub reach: &'a Reach,
    pub transitions: &'a Transitions,
    pub labelling: &'a Labelling,
    pub safe: &'a CellSet,
    pub guide: &'a Guide,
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
    let (layout, chooser) = (&arena.reach.layout, Chooser::new(arena)?);
    let (mut strategy, trail, computed) = ranks::strategy_by_rank(&chooser, earlier, monitor);
    let mut unranked = arena.safe.without(&arena.labelling.goal);
    let everything = unranked.count();
    trail.layers.iter().for_each(|layer| unranked.remove(layer));
    values::settle(&chooser, &unranked, &mut strategy, monitor);
    let targets = Targets::new(arena.plant, layout, arena.guide);
    if targets.is_empty() && (arena.guide.cost.is_none() || trail.layers.is_empty()) {
        return Ok((Assignment { strategy, overruled: None, trail: Some(trail) }, computed + unranked.count()));
    }

    let mut free = strategy.clone();
    if arena.guide.cost.is_some() {
        values::settle(&chooser, &arena.safe.without(&arena.labelling.goal), &mut free, monitor);
    }
    let advantages = Advantages::new(&chooser, &targets, &free, monitor)?;
    if freedom == Freedom::Ranked {
        for tolerance in advantage::TOLERANCES {
            let guided = chooser.follow(
                strategy.clone(),
                &advantages.layers(arena, tolerance, u8::MAX, monitor),
                &advantages,
                monitor,
            );
            if guided.iter().zip(&strategy).all(|(guided, plain)| guided.rank <= horizon || plain.rank > horizon) {
                strategy = guided;
                break;
            }
        }
    } else {
        free.iter_mut().filter(|action| action.needs_network()).for_each(|action| action.rank = Action::UNRANKED);
        let layers = advantages.layers(arena, advantage::NEGLIGIBLE, 0, monitor);
        unranked = arena.safe.without(&arena.labelling.goal);
        layers.iter().for_each(|layer| unranked.remove(layer));
        strategy = chooser.follow(free, &layers, &advantages, monitor);
    }
    values::settle(&chooser, &unranked, &mut strategy, monitor);
    if !targets.is_empty() {
        // The values stay those of the best way to the goal, which repair falls back on.
        for (cell, partition, _) in
            chooser.best_of(&unranked.occupied().collect::<Vec<_>>(), arena.safe, &strategy, Some(&advantages))
        {
            strategy[cell].partition = partition;
        }
    }
    Ok((
        Assignment { overruled: advantages.overruled(&strategy, !targets.is_empty()), strategy, trail: None },
        everything,
    ))
}

/// The expert's cost of a step is the spec's, times this scale and no less than the floor.
pub fn cost_scale(plant: &Plant, guide: &Guide) -> Result<(f64, f64), TooLarge> {
    Costs::new(plant, guide).map(|costs| (costs.scale, costs::FLOOR))
}
