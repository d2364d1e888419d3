//! The `prove` pass: shows that the trained network reaches the goal where no worst-case rank does.
//!
//! It ranks pieces of those cells on the adaptive mesh. Where that fails, it gives the cells that block
//! the proof other networks, and tries again. Budgets count work, so results never depend on time.

mod coverage;
mod images;
mod ranking;
mod refine;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use coverage::{Coverage, Start, Status};

use super::Monitor;
use super::assign::Plan;
use super::cells::Layout;
use super::compose::Composition;
use super::project::LocalNetwork;
use crate::mesh::Splits;
use crate::model::Plant;
use refine::{Attempt, Prover};

/// The work, in interval additions, for one attempt while `start` is not certified.
const NEEDED_WORK: u64 = 6_000_000_000;
/// The work for one attempt after that, if a tenth or more of the safe cells lack a rank.
const OPTIONAL_WORK: u64 = 800_000_000;
/// An attempt that only looks for what to repair gets this fraction of the optional work.
const QUICK_ATTEMPTS: u64 = 4;
const MAX_REPAIRS: usize = 8;
/// After this many repairs of the blocking cycles alone, every cell with an unproven piece is repaired once.
const NARROW_REPAIRS: usize = 2;
/// Once `start` is certified, repair stops when no more than this share of the refined volume is left.
const TOLERATED_SHARE: f64 = 0.25;

/// All that a proof depends on, but for the networks.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub plant: &'a Plant,
    pub layout: &'a Layout,
    pub plans: &'a [Plan],
    /// The most steps that status 2 allows.
    pub horizon: u32,
    pub start: &'a Start,
}

impl Claim<'_> {
    /// The horizon of a spec without `within`. No rank gets this high.
    pub const UNBOUNDED: u32 = 1 << 30;

    /// The safe cells that may reach the goal in time, though no worst-case rank says so.
    pub fn open_cells(&self) -> Vec<usize> {
        let is_open = |plan: &Plan| plan.needs_network() && plan.rank > self.horizon && plan.value < Plan::HOPELESS;
        self.plans.iter().enumerate().filter(|(_, plan)| is_open(plan)).map(|(cell, _)| cell).collect()
    }

    fn start_plans(&self) -> impl Iterator<Item = Plan> {
        self.start.cells.cells(self.layout).map(|cell| self.plans[cell])
    }

    /// Whether `start` needs the mesh, and refining could certify all of it.
    fn start_is_open(&self) -> bool {
        let possible = self.start_plans().all(|plan| plan.rank <= self.horizon || plan.value < Plan::HOPELESS);
        if self.start.is_given() {
            possible && self.start_plans().any(|plan| plan.rank > self.horizon)
        } else {
            !self.has_ranked_cell()
        }
    }

    fn has_ranked_cell(&self) -> bool {
        self.plans.iter().any(|plan| (1..=self.horizon).contains(&plan.rank))
    }

    /// The work for one attempt on `open` cells, before `start` is settled and after.
    fn budgets(&self, open: usize) -> [u64; 2] {
        let safe = self.plans.iter().filter(|plan| plan.needs_network()).count();
        let optional = OPTIONAL_WORK / (safe / (10 * open).max(1)).max(1).next_power_of_two() as u64;
        [if self.start_is_open() { NEEDED_WORK } else { optional }, optional]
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
    /// For each piece of each of them, whether it reaches the goal in time.
    #[serde(with = "super::plain_data")]
    pub reaches: Vec<u8>,
    /// The most steps from such a piece.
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

type Repairs = FxHashMap<usize, Arc<LocalNetwork>>;

/// Gives a cell's `n`th substitute network, while there is one. Each keeps the cell safe.
pub type Substitutes<'a> = dyn Fn(usize, usize) -> Option<Arc<LocalNetwork>> + Sync + 'a;

/// `open` are the claim's [`Claim::open_cells`].
pub fn prove(
    claim: Claim<'_>,
    open: &[usize],
    composition: &Composition,
    substitutes: &Substitutes<'_>,
    monitor: &dyn Monitor,
) -> Proof {
    let [needed, optional] = claim.budgets(open.len());
    let prover = Prover::new(claim, composition, monitor);
    let quick = [optional / QUICK_ATTEMPTS; 2];

    // Quick attempts find what to repair, so that the full budget goes to networks that can succeed.
    let mut best = prover.attempt(open, &Repairs::default(), 0, quick);
    let (mut repairs, mut tries, mut blame) = (Repairs::default(), FxHashMap::default(), best.blame.clone());
    let mut last_tried = Repairs::default();
    for round in 0..MAX_REPAIRS {
        if best.start_is_certified && best.unproven_share <= TOLERATED_SHARE * claim.share(open) {
            break;
        }
        // A ranked cell keeps its network, since its rank rests on its partition.
        let is_broad = round == NARROW_REPAIRS;
        let suspects = if is_broad { &blame.unproven } else { &blame.on_cycles };
        for &cell in suspects.iter().filter(|&&cell| claim.plans[cell].rank == Plan::UNRANKED) {
            let tried =
                tries.entry(cell).and_modify(|tried| *tried = if is_broad { 0 } else { *tried + 1 }).or_insert(0);
            repairs.extend(substitutes(cell, *tried).map(|network| (cell, network)));
        }
        if repairs == last_tried {
            continue;
        }
        last_tried.clone_from(&repairs);
        let attempt = prover.attempt(open, &repairs, 0, quick);
        blame = attempt.blame.clone();
        if attempt.merit() > best.merit() {
            best = attempt;
        }
    }

    let repairs: Repairs = best.proof.repairs.iter().cloned().collect();
    let keep_better = |best: Attempt, attempt: Attempt| if attempt.merit() >= best.merit() { attempt } else { best };
    if best.unproven_share > 0.0 && best.proof.late.is_none() {
        best = keep_better(best, prover.attempt(open, &repairs, 0, [needed, optional]));
    }
    // Ranks of whole cells are pessimistic. If they alone miss the horizon, rank finer pieces throughout.
    let steers = |cell: &usize| claim.plans[*cell].needs_network() && claim.plans[*cell].value < Plan::HOPELESS;
    for rounds in 0.. {
        if best.start_is_certified || best.proof.late.is_none() || !claim.start_is_open() {
            break;
        }
        let everything: Vec<_> = (0..claim.plans.len()).filter(steers).collect();
        if !prover.can_afford(everything.len(), rounds, needed) {
            break;
        }
        best = keep_better(best, prover.attempt(&everything, &repairs, rounds, [needed, optional]));
    }
    Proof { start_was_open: claim.start_is_open(), ..best.proof }
}
