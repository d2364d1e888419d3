//! One attempt at the proof, for fixed networks: bound, rank, split what is left, and again.

use super::images::Imager;
use super::mesh::Mesh;
use super::ranking::{Ranking, UNWON};
use super::{Claim, Proof, Repairs};
use crate::kernel::Grid;
use crate::passes::compose::Composition;
use crate::search::Monitor;

/// The most pieces, decided or not, that the refined cells are cut into.
const MAX_PIECES: usize = 1 << 23;
const MAX_HALVINGS: usize = 8;
const MAX_FINE_CELLS: usize = 1 << 16;
/// The work of ranking a piece, beside that of bounding it.
const RANKING_COST: u64 = 200;

pub struct Attempt {
    pub proof: Proof,
    pub start_is_certified: bool,
    /// The share of the grid's volume that the refined cells leave unproven.
    pub unproven_share: f64,
    /// The cells of the cycles that block the rest.
    pub on_cycles: Vec<usize>,
}

impl Attempt {
    pub fn merit(&self) -> (bool, f64) {
        (self.start_is_certified, -self.unproven_share)
    }
}

pub struct Prover<'a> {
    claim: Claim<'a>,
    composition: &'a Composition,
    imager: Imager<'a>,
    monitor: &'a dyn Monitor,
}

impl<'a> Prover<'a> {
    pub fn new(claim: Claim<'a>, composition: &'a Composition, monitor: &'a dyn Monitor) -> Self {
        Self { claim, composition, imager: Imager::new(claim.plant, composition), monitor }
    }

    fn work(&self, pieces: usize) -> u64 {
        pieces as u64 * (self.imager.cost() + RANKING_COST)
    }

    /// Whether `cells` can be halved `rounds` times on every axis before the first bound.
    pub fn can_afford(&self, cells: usize, rounds: usize, budget: u64) -> bool {
        let pieces = cells << (rounds * self.imager.moving.len()).min(32);
        rounds < MAX_HALVINGS && pieces <= MAX_PIECES && self.work(pieces) <= budget
    }

    /// Halves the queue on the axis that has been halved least. Returns whether there was one.
    fn split(&self, mesh: &mut Mesh, fine: &mut Grid) -> bool {
        let has_slack =
            |&axis: &usize| mesh.splits().halvings(axis) < MAX_HALVINGS && fine.axes[axis].cells() < MAX_FINE_CELLS;
        let Some(axis) =
            self.imager.moving.iter().copied().filter(has_slack).min_by_key(|&axis| mesh.splits().halvings(axis))
        else {
            return false;
        };
        mesh.split(axis);
        fine.axes[axis] = fine.axes[axis].refined(2);
        true
    }

    /// `budgets` are the work allowed before `start` is certified, and after.
    pub fn attempt(&self, cells: &[usize], repairs: &Repairs, first_rounds: usize, budgets: [u64; 2]) -> Attempt {
        let Claim { plant, layout, strategy, horizon, start, .. } = self.claim;
        let root =
            |cell: &usize| Some((layout.coordinates(*cell), &**repairs.get(cell).or(self.composition.network(*cell))?));
        let roots: Vec<_> = cells.iter().filter_map(root).collect();
        let (mut mesh, mut fine, mut ranking) =
            (Mesh::new(cells.len()), plant.grid.clone(), Ranking::new(self.claim, cells));
        (0..first_rounds * self.imager.moving.len()).for_each(|_| _ = self.split(&mut mesh, &mut fine));
        let (mut work, mut start_is_certified) = (0, false);
        let (late, cycles) = loop {
            ranking.refine(self.claim, mesh.splits());
            self.monitor.expect(mesh.queue().len());
            work += self.work(mesh.queue().len());
            let (queue, images) = (mesh.queue().to_vec(), self.imager.bound(&mesh, &fine, &roots, self.monitor));
            ranking.solve(&queue, &images);
            let late = ranking.retract_late(&queue);
            let cell_of = |piece: usize| cells[piece / mesh.splits().pieces_per_root()];
            let in_start = |pieces: &mut dyn Iterator<Item = usize>| {
                start.first_touched(&fine, layout, mesh.splits(), pieces.map(|piece| (cell_of(piece), piece)))
            };
            let is_unproven = |&piece: &usize| ranking.ranks[piece] == UNWON && strategy[cell_of(piece)].rank > horizon;
            let unproven: Vec<_> = queue.iter().copied().filter(is_unproven).collect();
            start_is_certified = start_is_certified
                || match start.is_given() {
                    true => in_start(&mut unproven.iter().copied()).is_none(),
                    false => unproven.len() < ranking.ranks.len() || self.claim.has_ranked_cell(),
                };
            let affordable = work + self.work(2 * unproven.len()) <= budgets[usize::from(start_is_certified)];
            let late = in_start(&mut late.iter().map(|late| late.0))
                .and_then(|piece| late.iter().find(|late| late.0 == piece))
                .map(|late| late.1);
            // Splitting only the late pieces cannot mend the ranks that they inherit.
            let hopeless = late.is_some();
            let per_root = mesh.splits().pieces_per_root();
            mesh.retain(|piece| ranking.ranks[piece] == UNWON && strategy[cells[piece / per_root]].rank > horizon);
            if unproven.is_empty()
                || hopeless
                || !affordable
                || 2 * ranking.ranks.len() > MAX_PIECES
                || !self.split(&mut mesh, &mut fine)
            {
                break (late, if unproven.is_empty() { Vec::new() } else { ranking.cycles(&queue, &images) });
            }
        };

        let per_root = mesh.splits().pieces_per_root();
        let cells_of = |pieces: &mut dyn Iterator<Item = &usize>, sorted: bool| {
            let mut found: Vec<_> = pieces.map(|piece| cells[piece / per_root]).collect();
            if sorted {
                found.sort_unstable();
            }
            found.dedup();
            found
        };
        let ranks =
            || ranking.ranks.iter().enumerate().map(|(piece, &rank)| rank.min(strategy[cells[piece / per_root]].rank));
        let mut repairs: Vec<_> = repairs.iter().map(|(cell, network)| (*cell, network.clone())).collect();
        repairs.sort_by_key(|repair| repair.0);
        let proof = Proof {
            cells: cells.to_vec(),
            splits: mesh.splits().clone(),
            ranks: ranks().collect(),
            max_steps: ranks().filter(|&rank| rank <= horizon).max().unwrap_or(0),
            cycle: cycles
                .iter()
                .min_by_key(|cycle| (cycle.len(), cycle[0]))
                .map_or_else(Vec::new, |cycle| cells_of(&mut cycle.iter(), false)),
            repairs,
            late,
            start_was_open: false,
        };
        let shares: Vec<_> = roots.iter().map(|root| plant.grid.share(&root.0) / per_root as f64).collect();
        Attempt {
            proof,
            start_is_certified,
            unproven_share: mesh.queue().iter().map(|piece| shares[piece / per_root]).sum(),
            on_cycles: cells_of(&mut cycles.iter().flatten(), true),
        }
    }
}
