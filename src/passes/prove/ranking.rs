//! Ranks pieces: a piece is won when all that its image meets are, one step later than the last of them.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::Claim;
use super::images::{Stretch, UNKNOWN};
use crate::kernel::Splits;
use crate::passes::assign::Action;

pub const UNWON: u32 = u32::MAX;
/// Set for a cell that is a root of the mesh; the other bits are then its number there.
const ROOT: u32 = 1 << 31;
const END: u32 = u32::MAX;

/// What keeps a piece from being won.
enum Blocker {
    Piece(usize),
    /// A safe cell outside the mesh with no rank, or a missing enclosure.
    Lasting,
}

pub struct Ranking {
    /// For each cell, its rank or its root.
    cells: Vec<u32>,
    /// For each piece of each root.
    pub ranks: Vec<u32>,
    depth: usize,
    /// For each axis and each of its fine indices, twice over: what it adds to a cell and to a path.
    parts: Vec<Vec<(u32, u32)>>,
    horizon: u32,
}

impl Ranking {
    pub fn new(claim: Claim<'_>, roots: &[usize]) -> Self {
        // Safe cells have no unsafe successor, so one that an image meets is only slack in the bound.
        let rank = |action: &Action| if action.rank == Action::UNSAFE { 0 } else { action.rank.min(ROOT - 1) };
        let mut cells: Vec<_> = claim.strategy.iter().map(rank).collect();
        roots.iter().enumerate().for_each(|(root, &cell)| cells[cell] = ROOT | root as u32);
        let mut ranking =
            Self { cells, ranks: vec![UNWON; roots.len()], depth: 0, parts: Vec::new(), horizon: claim.horizon };
        ranking.refine(claim, &Splits::default());
        ranking
    }

    /// Follows the mesh to `splits`. The parts of a piece inherit its rank.
    pub fn refine(&mut self, Claim { layout, .. }: Claim<'_>, splits: &Splits) {
        let copies = 1 << (splits.0.len() - self.depth);
        self.ranks = self.ranks.iter().flat_map(|&rank| std::iter::repeat_n(rank, copies)).collect();
        self.depth = splits.0.len();
        let parts = |axis: usize| {
            let paths = splits.paths(axis);
            let cells = (0..2 * layout.sizes[axis]).map(|index| index % layout.sizes[axis] * layout.strides[axis]);
            cells.flat_map(|cell| paths.iter().map(move |&path| (cell as u32, path as u32))).collect()
        };
        self.parts = (0..layout.sizes.len()).map(parts).collect();
    }

    #[inline]
    fn rank_at(&self, cell: u32, path: u32) -> Result<u32, Blocker> {
        let entry = self.cells[cell as usize];
        if entry & ROOT == 0 {
            return if entry == ROOT - 1 { Err(Blocker::Lasting) } else { Ok(entry) };
        }
        let piece = ((entry & !ROOT) as usize) << self.depth | path as usize;
        if self.ranks[piece] == UNWON { Err(Blocker::Piece(piece)) } else { Ok(self.ranks[piece]) }
    }

    /// The greatest rank in an image.
    fn scan(&self, image: &[Stretch], axis: usize, cell: u32, path: u32) -> Result<u32, Blocker> {
        let [first, last] = image[axis];
        if image[axis] == UNKNOWN {
            return Err(Blocker::Lasting);
        }
        let mut parts = self.parts[axis][first as usize..=last as usize].iter();
        if axis + 1 == image.len() {
            parts.try_fold(0, |most, part| Ok(most.max(self.rank_at(cell + part.0, path + part.1)?)))
        } else {
            parts.try_fold(0, |most, part| Ok(most.max(self.scan(image, axis + 1, cell + part.0, path + part.1)?)))
        }
    }

    /// Ranks what it can of `queue`, though it be past the horizon. Each piece waits on one blocker at a time.
    pub fn solve(&mut self, queue: &[usize], images: &[Stretch]) {
        let axes = self.parts.len();
        let (mut waiting_on, mut next) = (vec![END; self.ranks.len()], vec![END; queue.len()]);
        let mut ready: Vec<u32> = (0..queue.len() as u32).collect();
        while let Some(position) = ready.pop() {
            let index = position as usize;
            match self.scan(&images[index * axes..][..axes], 0, 0, 0) {
                Ok(most) => {
                    self.ranks[queue[index]] = most + 1;
                    let first = Some(waiting_on[queue[index]]).filter(|&waiter| waiter != END);
                    ready.extend(std::iter::successors(first, |&waiter| {
                        Some(next[waiter as usize]).filter(|&waiter| waiter != END)
                    }));
                }
                Err(Blocker::Piece(blocker)) => next[index] = std::mem::replace(&mut waiting_on[blocker], position),
                Err(Blocker::Lasting) => {}
            }
        }
    }

    /// Takes back the ranks past the horizon, so that those pieces are refined further, and returns them.
    pub fn retract_late(&mut self, queue: &[usize]) -> Vec<(usize, u32)> {
        let is_late = |&&piece: &&usize| self.ranks[piece] > self.horizon && self.ranks[piece] != UNWON;
        let late: Vec<_> = queue.iter().filter(is_late).map(|&piece| (piece, self.ranks[piece])).collect();
        late.iter().for_each(|&(piece, _)| self.ranks[piece] = UNWON);
        late
    }

    /// The cycles in which each unwon piece leads to the middle of its image, or else to what blocks it.
    pub fn cycles(&self, queue: &[usize], images: &[Stretch]) -> Vec<Vec<usize>> {
        let mut leads_to = DiGraph::<(), ()>::with_capacity(queue.len(), queue.len());
        queue.iter().for_each(|_| _ = leads_to.add_node(()));
        for (index, image) in
            images.chunks_exact(self.parts.len()).enumerate().filter(|(index, _)| self.ranks[queue[*index]] == UNWON)
        {
            let middle: Vec<_> = image
                .iter()
                .map(|&side @ [first, last]| if side == UNKNOWN { side } else { [first.midpoint(last); 2] })
                .collect();
            if let Err(Blocker::Piece(blocker)) = self.scan(&middle, 0, 0, 0).and_then(|_| self.scan(image, 0, 0, 0))
                && let Ok(target) = queue.binary_search(&blocker)
            {
                leads_to.add_edge(NodeIndex::new(index), NodeIndex::new(target), ());
            }
        }
        let cycles = kosaraju_scc(&leads_to)
            .into_iter()
            .filter(|group| group.len() > 1 || leads_to.contains_edge(group[0], group[0]));
        let in_order = |group: Vec<NodeIndex>| {
            let walk = std::iter::successors(group.iter().min().copied(), |&node| leads_to.neighbors(node).next());
            walk.take(group.len()).map(|node| queue[node.index()]).collect()
        };
        cycles.map(in_order).collect()
    }
}
