//! The ranks of the pieces of some cells, among cells that keep their own. A piece's successors are its image's box.

use super::claim::Claim;
use super::law::Images;
use super::mesh::{Mesh, Side};
use crate::passes::assign::Action;
use crate::search::ranks::{self, Blocker, UNRANKED};

/// Set for a cell that is refined; the other bits are then its position among those.
const REFINED: u32 = 1 << 31;
/// A cell without a rank that is not refined.
const NEVER: u32 = REFINED - 1;

pub struct Ranking {
    /// For each cell, its rank or its position.
    cells: Vec<u32>,
    /// For each piece of each refined cell. These are the graph's nodes.
    pub ranks: Vec<u32>,
}

/// The highest rank in a box.
#[inline]
fn highest(cells: &[u32], ranks: &[u32], mesh: &Mesh<'_>, sides: &[Side]) -> Result<u32, Blocker> {
    let mut most = 0;
    mesh.try_for_each(sides, |piece| {
        most = most.max(match cells[mesh.cell(piece)] {
            NEVER => return Err(Blocker::Lasting),
            rank @ ..REFINED => rank,
            entry => ranks::rank_of(ranks, mesh.moved(piece, (entry - REFINED) as usize))?,
        });
        Ok(())
    })?;
    Ok(most)
}

impl Ranking {
    /// For a mesh that is not yet halved.
    pub fn new(claim: Claim<'_>, refined: &[usize]) -> Self {
        // Safe cells have no unsafe successor, so one that an image meets is only slack in the bound.
        let rank = |action: &Action| if action.rank == Action::UNSAFE { 0 } else { action.rank.min(NEVER) };
        let mut cells: Vec<_> = claim.strategy.iter().map(rank).collect();
        refined.iter().enumerate().for_each(|(position, &cell)| cells[cell] = REFINED | position as u32);
        Self { cells, ranks: vec![UNRANKED; refined.len()] }
    }

    /// The halves of a piece inherit its rank.
    pub fn halve(&mut self) {
        self.ranks = self.ranks.iter().flat_map(|&rank| [rank; 2]).collect();
    }

    /// Ranks what it can of the `open` nodes, whose images are given, though it be past the horizon.
    pub fn solve(&mut self, mesh: &Mesh<'_>, open: &[usize], images: &Images) {
        ranks::solve(&mut self.ranks, open, |position, ranks| {
            highest(&self.cells, ranks, mesh, images.get(position).or(Err(Blocker::Lasting))?)
        });
    }

    /// The cycles in which each open node without a rank leads to the middle of its image, or else to what blocks it.
    pub fn cycles(&self, mesh: &Mesh<'_>, open: &[usize], images: &Images) -> Vec<Vec<usize>> {
        let leads_to = |position: usize| {
            let image = images.get(position).ok().filter(|_| self.ranks[open[position]] == UNRANKED)?;
            let middle: Vec<_> = image.iter().map(|&[first, last]| [first.midpoint(last); 2]).collect();
            let scan = |sides| highest(&self.cells, &self.ranks, mesh, sides);
            let Err(Blocker::Node(blocker)) = scan(&middle).and_then(|_| scan(image)) else { return None };
            open.binary_search(&blocker).ok()
        };
        let mut cycles = ranks::cycles((0..open.len()).map(leads_to));
        cycles.iter_mut().flatten().for_each(|position| *position = open[*position]);
        cycles
    }
}
