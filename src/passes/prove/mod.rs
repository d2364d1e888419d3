//! The `prove` pass: shows that the trained network reaches the goal where no worst-case rank does.
//!
//! It ranks pieces of those cells on the adaptive mesh. Where that fails, it gives the cells that block
//! the proof other networks, and tries again. Budgets count work, so results never depend on time.

mod coverage;
mod images;
mod mesh;
mod ranking;
mod refine;
mod repair;
mod rollouts;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use crate::kernel::Status;
pub(super) use coverage::fine_coordinates;
pub use coverage::{Coverage, Start};

use super::assign::Action;
use super::cells::Layout;
use super::compose::Composition;
use super::project::LocalNetwork;
use crate::kernel::Splits;
use crate::search::Monitor;
use crate::spec::Plant;
use refine::{Attempt, Prover};
use repair::{Repairs, Substitutes, Workshop};

/// The work, in interval additions, for one attempt while `start` is not certified.
const NEEDED_WORK: u64 = 6_000_000_000;
/// The work for one attempt after that, if a tenth or more of the safe cells lack a rank.
const OPTIONAL_WORK: u64 = 600_000_000;
/// How often simulation may find traps to repair, and after how many of those rounds a repair may be broad.
const SIMULATED_ROUNDS: usize = 16;
const NARROW_ROUNDS: usize = 3;
/// How often the mesh is tried again after a repair of the cycles that block it.
const MESH_ROUNDS: usize = 3;
/// If more than this share is trapped or unproven, the repair is broad: every open cell goes to its best partition.
const BROAD_SHARE: f64 = 0.25;
/// Once `start` is certified, the mesh is tried again only if more than this share of its volume is left.
const TOLERATED_SHARE: f64 = 0.05;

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
    fn start_is_open(&self) -> bool {
        let possible =
            self.start_strategy().all(|action| action.rank <= self.horizon || action.value < Action::HOPELESS);
        if self.start.is_given() {
            possible && self.start_strategy().any(|action| action.rank > self.horizon)
        } else {
            !self.has_ranked_cell()
        }
    }

    fn has_ranked_cell(&self) -> bool {
        self.strategy.iter().any(|action| (1..=self.horizon).contains(&action.rank))
    }

    /// The work for one attempt on `open` cells, before `start` is settled and after.
    fn budgets(&self, open: usize) -> [u64; 2] {
        let safe = self.strategy.iter().filter(|action| action.needs_network()).count();
        let optional = OPTIONAL_WORK / (safe / (10 * open).max(1)).max(1).next_power_of_two() as u64;
        let wants_everything = self.max_repairs < usize::MAX;
        [self.start_is_open() || wants_everything, wants_everything]
            .map(|is_needed| if is_needed { NEEDED_WORK } else { optional })
    }

    fn share(&self, cells: &[usize]) -> f64 {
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
}

/// `open` are the claim's [`Claim::open_cells`].
pub fn prove(
    claim: Claim<'_>,
    open: &[usize],
    composition: &Composition,
    substitutes: &Substitutes<'_>,
    monitor: &dyn Monitor,
) -> Proof {
    let (prover, budgets) = (Prover::new(claim, composition, monitor), claim.budgets(open.len()));
    if !prover.can_afford(open.len(), 1, budgets[0]) && !claim.start_is_open() {
        return Proof::default();
    }
    let mut workshop = Workshop::new(claim.strategy, substitutes);
    let mut fewest_traps = (f64::INFINITY, workshop.clone());
    for round in 0..SIMULATED_ROUNDS {
        let traps = rollouts::traps(claim, open, composition, &workshop.repairs, monitor);
        if traps.share < fewest_traps.0 {
            fewest_traps = (traps.share, workshop.clone());
        }
        let is_broad = round == NARROW_ROUNDS && traps.share > BROAD_SHARE;
        if !workshop.repair(if is_broad { open } else { &traps.cores }, is_broad) && !is_broad {
            break;
        } else if workshop.repairs.len() > claim.max_repairs {
            return Proof::default();
        }
    }
    let mut workshop = fewest_traps.1;

    let keep_better = |best: Attempt, attempt: Attempt| if attempt.merit() > best.merit() { attempt } else { best };
    let mut best = prover.attempt(open, &workshop.repairs, 0, budgets);
    let mut blocking = best.on_cycles.clone();
    for round in 1..=MESH_ROUNDS {
        let (is_settled, left) =
            (best.start_is_certified || !claim.start_is_open(), best.unproven_share / claim.share(open));
        if is_settled && left <= TOLERATED_SHARE {
            break;
        }
        let is_broad = left > BROAD_SHARE || round == MESH_ROUNDS;
        let moved = (is_broad && workshop.repair(open, true))
            || (best.proof.late.is_none() && workshop.repair(&blocking, false));
        if !moved || workshop.repairs.len() > claim.max_repairs {
            break;
        }
        let attempt = prover.attempt(
            open,
            &workshop.repairs,
            0,
            budgets.map(|budget| budget.min(budgets[0] / 2).max(budgets[1])),
        );
        blocking.clone_from(&attempt.on_cycles);
        best = keep_better(best, attempt);
    }

    let repairs: Repairs = best.proof.repairs.iter().cloned().collect();
    // Ranks of whole cells are pessimistic. If they alone miss the horizon, rank finer pieces throughout.
    let steers = |cell: &usize| claim.strategy[*cell].needs_network() && claim.strategy[*cell].value < Action::HOPELESS;
    for rounds in 0.. {
        if best.start_is_certified || best.proof.late.is_none() || !claim.start_is_open() {
            break;
        }
        let everything: Vec<_> = (0..claim.strategy.len()).filter(steers).collect();
        if !prover.can_afford(everything.len(), rounds, budgets[0]) {
            break;
        }
        best = keep_better(best, prover.attempt(&everything, &repairs, rounds, budgets));
    }
    Proof { start_was_open: claim.start_is_open(), ..best.proof }
}
