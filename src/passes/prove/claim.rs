//! What `prove` is asked about the composed networks, and its answer.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::budgets::{Budget, NEEDED_WORK, OPTIONAL_WORK};
use super::start::Start;
use crate::kernel::Splits;
use crate::passes::assign::Action;
use crate::passes::cells::Layout;
use crate::passes::project::LocalNetwork;
use crate::search::Stop;
use crate::spec::Plant;

/// All that a proof depends on, but for the networks.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub plant: &'a Plant,
    pub layout: &'a Layout,
    pub strategy: &'a [Action],
    /// The most steps that status 2 allows.
    pub horizon: u32,
    pub start: &'a Start,
    /// The proof is given up if it takes other networks in more cells than this.
    pub max_repairs: usize,
}

impl Claim<'_> {
    /// The horizon of a spec without `within`. No rank gets this high.
    pub const UNBOUNDED: u32 = 1 << 30;

    /// The safe cells that may reach the goal in time, though no worst-case rank says so.
    pub fn open_cells(&self) -> Vec<usize> {
        let is_open =
            |action: &Action| action.needs_network() && action.rank > self.horizon && action.value < Action::HOPELESS;
        self.strategy.iter().enumerate().filter(|(_, action)| is_open(action)).map(|(cell, _)| cell).collect()
    }

    fn start_strategy(&self) -> impl Iterator<Item = Action> {
        self.start.cells.cells(self.layout).map(|cell| self.strategy[cell])
    }

    /// Whether `start` needs the mesh, and refining could certify all of it.
    pub(super) fn start_is_open(&self) -> bool {
        let possible =
            self.start_strategy().all(|action| action.rank <= self.horizon || action.value < Action::HOPELESS);
        if self.start.is_given() {
            possible && self.start_strategy().any(|action| action.rank > self.horizon)
        } else {
            !self.has_ranked_cell()
        }
    }

    pub(super) fn has_ranked_cell(&self) -> bool {
        self.strategy.iter().any(|action| (1..=self.horizon).contains(&action.rank))
    }

    /// The work for one attempt on `open` cells.
    pub(super) fn budget(&self, open: usize) -> Budget {
        let safe = self.strategy.iter().filter(|action| action.needs_network()).count();
        let optional = OPTIONAL_WORK / (safe / (10 * open).max(1)).max(1).next_power_of_two() as u64;
        let wants_everything = self.max_repairs < usize::MAX;
        let work = |is_needed: bool| if is_needed || wants_everything { NEEDED_WORK } else { optional };
        Budget { before_start_is_certified: work(self.start_is_open()), after: work(false) }
    }

    pub(super) fn share(&self, cells: &[usize]) -> f64 {
        cells.iter().map(|&cell| self.plant.grid.share(&self.layout.coordinates(cell))).sum()
    }
}

/// What the mesh adds to the worst-case ranks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    /// The cells that were refined, rising.
    pub cells: Vec<usize>,
    pub splits: Splits,
    /// For each piece of each of them, its rank or one of [`Action`]'s marks.
    #[serde(with = "crate::passes::plain_data")]
    pub ranks: Vec<u32>,
    /// The most steps from a piece that reaches the goal in time.
    pub max_steps: u32,
    /// The networks that replace those of the composition.
    pub repairs: Vec<(usize, Arc<LocalNetwork>)>,
    /// The cells of a cycle that blocks the rest, in order.
    pub cycle: Vec<usize>,
    /// The fewest steps shown for a piece of `start` that misses the horizon.
    pub late: Option<u32>,
    /// Whether the verdict hung on the mesh.
    pub start_was_open: bool,
    /// Why the pieces were refined no further.
    pub stop: Stop,
}

impl Proof {
    /// The highest of `ranks` within the horizon, and zero if there is none.
    pub(super) fn most_steps(ranks: &[u32], horizon: u32) -> u32 {
        ranks.iter().copied().filter(|&rank| rank <= horizon).fold(0, u32::max)
    }
}
