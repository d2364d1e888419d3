//! One attempt at the proof, for a fixed law that keeps every cell safe: bound, rank, halve what is left, and again.

use super::budgets::{Budget, MAX_FINE_CELLS, MAX_HALVINGS, MAX_PIECES, SCAN_COST};
use super::claim::{Claim, Proof};
use super::law::{Images, Law};
use super::mesh::Mesh;
use super::ranking::Ranking;
use crate::kernel::Splits;
use crate::search::ranks::UNRANKED;
use crate::search::{Monitor, Stop};

pub struct Attempt {
    pub proof: Proof,
    pub start_is_certified: bool,
    /// The share of the grid's volume that the refined cells leave unproven.
    pub unproven_share: f64,
    /// The cells of the cycles that block the rest, rising.
    pub on_cycles: Vec<usize>,
}

impl Attempt {
    /// The better of two, or else this one.
    pub fn or_better(self, other: Self) -> Self {
        let merit = |attempt: &Self| (attempt.start_is_certified, -attempt.unproven_share);
        if merit(&other) > merit(&self) { other } else { self }
    }
}

/// The work of bounding and ranking some pieces.
pub fn work(law: &impl Law, pieces: usize) -> u64 {
    pieces as u64 * (law.cost() + SCAN_COST)
}

/// A node is a refined cell's position in `cells`, followed by the bits of a piece's path.
pub struct Refinement<'r> {
    claim: Claim<'r>,
    cells: &'r [usize],
    /// The axes that are worth halving.
    axes: &'r [usize],
    mesh: Mesh<'r>,
    ranking: Ranking,
    /// The nodes to bound next, rising.
    open: Vec<usize>,
    start_is_certified: bool,
}

impl<'r> Refinement<'r> {
    /// Each of `cells` is first halved `rounds` times on each of `axes`.
    pub fn new(claim: Claim<'r>, cells: &'r [usize], axes: &'r [usize], rounds: usize) -> Self {
        let mut refinement = Self {
            claim,
            cells,
            axes,
            mesh: Mesh::new(&claim.plant.grid, claim.layout, Splits::default()),
            ranking: Ranking::new(claim, cells),
            open: (0..cells.len()).collect(),
            start_is_certified: false,
        };
        for _ in 0..rounds * axes.len() {
            let Some(axis) = refinement.axis_to_halve() else { break };
            refinement.halve(axis);
        }
        refinement
    }

    pub fn run(mut self, law: &impl Law, budget: Budget, monitor: &dyn Monitor) -> Attempt {
        let mut spent = 0;
        loop {
            let images = self.bound(law, monitor);
            self.ranking.solve(&self.mesh, &self.open, &images);
            let late = self.retract_late_ranks();
            let unproven = self.unproven();
            self.start_is_certified = self.start_is_certified || self.certifies_start(&unproven);

            spent += work(law, self.open.len());
            let allowed = if self.start_is_certified { budget.after } else { budget.before_start_is_certified };
            let stop = match self.axis_to_halve() {
                _ if unproven.is_empty() => Stop::Settled,
                // Halving only the late pieces cannot mend the ranks that they inherit.
                _ if late.is_some() => Stop::Stalled,
                _ if spent + work(law, 2 * unproven.len()) > allowed => Stop::OutOfWork,
                _ if 2 * self.ranking.ranks.len() > MAX_PIECES => Stop::OutOfMemory,
                None => Stop::Stalled,
                Some(axis) => {
                    self.open = unproven;
                    self.halve(axis);
                    continue;
                }
            };
            return self.conclude(stop, late, &unproven, &images);
        }
    }

    fn cell(&self, node: usize) -> usize {
        self.cells[node >> self.mesh.depth()]
    }

    fn bound(&self, law: &impl Law, monitor: &dyn Monitor) -> Images {
        let pieces: Vec<_> = self.open.iter().map(|&node| self.mesh.moved(node, self.cell(node))).collect();
        monitor.expect(pieces.len());
        Images::of(law, &self.mesh, &pieces, monitor)
    }

    /// The first of `nodes` that may hold a state of `start`.
    fn first_in_start(&self, nodes: &[usize]) -> Option<usize> {
        let Mesh { fine, layout, splits, .. } = &self.mesh;
        self.claim.start.first_touched(fine, layout, splits, nodes.iter().map(|&node| (self.cell(node), node)))
    }

    /// Takes back the ranks past the horizon, so that those pieces are refined further. Returns one that `start` had.
    fn retract_late_ranks(&mut self) -> Option<u32> {
        let is_late =
            |&node: &usize| self.ranking.ranks[node] > self.claim.horizon && self.ranking.ranks[node] != UNRANKED;
        let late: Vec<_> = self.open.iter().copied().filter(is_late).collect();
        let of_start = self.first_in_start(&late).map(|node| self.ranking.ranks[node]);
        late.iter().for_each(|&node| self.ranking.ranks[node] = UNRANKED);
        of_start
    }

    /// The open nodes that neither their own rank nor their cell's brings to the goal in time.
    fn unproven(&self) -> Vec<usize> {
        let Claim { strategy, horizon, .. } = self.claim;
        let is_unproven =
            |&node: &usize| self.ranking.ranks[node] == UNRANKED && strategy[self.cell(node)].rank > horizon;
        self.open.iter().copied().filter(is_unproven).collect()
    }

    /// Without a `start`, any state that reaches the goal will do.
    fn certifies_start(&self, unproven: &[usize]) -> bool {
        match self.claim.start.is_given() {
            true => self.first_in_start(unproven).is_none(),
            false => unproven.len() < self.ranking.ranks.len() || self.claim.has_ranked_cell(),
        }
    }

    /// The axis that has been halved least, of those that may be halved again.
    fn axis_to_halve(&self) -> Option<usize> {
        let Mesh { fine, splits, .. } = &self.mesh;
        let has_room = |&axis: &usize| splits.halvings(axis) < MAX_HALVINGS && fine.axes[axis].cells() < MAX_FINE_CELLS;
        self.axes.iter().copied().filter(has_room).min_by_key(|&axis| splits.halvings(axis))
    }

    fn halve(&mut self, axis: usize) {
        self.mesh.halve(axis);
        self.ranking.halve();
        self.open = self.open.iter().flat_map(|node| [2 * node, 2 * node + 1]).collect();
    }

    fn conclude(self, stop: Stop, late: Option<u32>, unproven: &[usize], images: &Images) -> Attempt {
        let Claim { plant, layout, strategy, horizon, .. } = self.claim;
        let cycles =
            if stop == Stop::Settled { Vec::new() } else { self.ranking.cycles(&self.mesh, &self.open, images) };
        let shortest = cycles.iter().min_by_key(|cycle| (cycle.len(), cycle[0]));
        let mut cycle: Vec<_> = shortest.into_iter().flatten().map(|&node| self.cell(node)).collect();
        cycle.dedup();
        let mut on_cycles: Vec<_> = cycles.iter().flatten().map(|&node| self.cell(node)).collect();
        on_cycles.sort_unstable();
        on_cycles.dedup();

        let per_cell = self.mesh.splits.pieces_per_root() as f64;
        let shares: Vec<_> = self.cells.iter().map(|&cell| plant.grid.share(&layout.coordinates(cell))).collect();
        let unproven_share = unproven.iter().map(|node| shares[node >> self.mesh.depth()] / per_cell).sum();
        let ranks = self.ranking.ranks.iter().enumerate();
        let ranks: Vec<_> = ranks.map(|(node, &rank)| rank.min(strategy[self.cell(node)].rank)).collect();
        let proof = Proof {
            cells: self.cells.to_vec(),
            splits: self.mesh.splits,
            max_steps: Proof::most_steps(&ranks, horizon),
            ranks,
            cycle,
            late,
            stop,
            ..Proof::default()
        };
        Attempt { proof, start_is_certified: self.start_is_certified, unproven_share, on_cycles }
    }
}
