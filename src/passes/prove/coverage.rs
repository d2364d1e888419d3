//! The status of every state, and whether that covers `start`.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Proof;
use crate::kernel::relax::Relaxation;
use crate::kernel::{Coordinates, Function, Grid, Splits, Status, may_hold_in_parts};
use crate::parallel::in_tasks;
use crate::passes::assign::Action;
use crate::passes::cells::{CellSet, Layout};
use crate::passes::classify::{Conditions, Membership, classify};

/// The states that must be certified.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Start {
    regions: Vec<Arc<Function>>,
    /// The cells that may hold one.
    pub cells: CellSet,
}

impl Start {
    pub fn new(grid: &Grid, layout: &Layout, regions: &[Arc<Function>]) -> Self {
        let mut start = Self { regions: regions.to_vec(), cells: classify(grid, layout, regions, Membership::Touches) };
        if regions.iter().any(|region| region.outputs.len() > 1) {
            let cells: Vec<_> = start.cells.cells(layout).collect();
            let tests = start.tests();
            let touches = |(): &mut (), cells: &[usize]| {
                tests.touch(grid, &cells.iter().map(|&cell| layout.coordinates(cell)).collect::<Vec<_>>())
            };
            let touches = in_tasks(&cells, 256, || (), touches).concat();
            let spared = cells.into_iter().zip(touches).filter(|(_, touches)| !touches);
            start.cells.remove(&spared.map(|(cell, _)| layout.bit(cell)).collect::<Vec<_>>());
        }
        start
    }

    pub fn tests(&self) -> StartTests {
        let test = |region: &Arc<Function>| {
            let axes: Vec<_> = region.graph.vars(&region.outputs).into_iter().filter_map(|var| var.state()).collect();
            let relaxed = |last: &usize| Relaxation::new(region, last + 1);
            let with_handovers = axes.last().filter(|_| region.outputs.len() > 1).map(relaxed);
            let condition = Conditions::new(&region.graph, &region.outputs[..1]);
            Part { condition, with_handovers: with_handovers.map(|own| (own, axes)) }
        };
        StartTests(self.regions.iter().map(test).collect())
    }

    pub fn is_given(&self) -> bool {
        !self.regions.is_empty()
    }

    /// The first of some pieces, each given with its cell, that may hold a state of `start`.
    pub fn first_touched(
        &self,
        fine: &Grid,
        layout: &Layout,
        splits: &Splits,
        pieces: impl Iterator<Item = (usize, usize)>,
    ) -> Option<usize> {
        let tests = self.tests();
        let mut pieces = pieces.filter(|&(cell, _)| self.cells.contains(layout, cell));
        loop {
            let chunk: Vec<_> = pieces.by_ref().take(256).collect();
            let places: Vec<_> =
                chunk.iter().map(|&(cell, piece)| fine_coordinates(layout, splits, cell, piece)).collect();
            let touched = tests.touch(fine, &places).into_iter().position(|touches| touches);
            if chunk.is_empty() || touched.is_some() {
                return touched.map(|index| chunk[index].1);
            }
        }
    }
}

/// A part of `start`.
struct Part {
    condition: Conditions,
    /// If a region's law may act there: that condition with the one that none does, and the states that they read.
    with_handovers: Option<(Relaxation, Vec<usize>)>,
}

pub struct StartTests(Vec<Part>);

impl StartTests {
    /// Whether each cell of `grid` may hold a state of `start` at which no region's law acts.
    pub fn touch(&self, grid: &Grid, cells: &[Coordinates]) -> Vec<bool> {
        /// Far fewer than the checker allows itself.
        const MAX_OPEN: usize = 64;
        let mut touches = vec![false; cells.len()];
        for Part { condition, with_handovers } in &self.0 {
            for ((touches, is_member), at) in
                touches.iter_mut().zip(condition.members(grid, cells, Membership::Touches)).zip(cells)
            {
                let sides = || grid.axes.iter().zip(at).map(|(axis, &index)| axis.cell(index)).collect();
                *touches = *touches
                    || (is_member
                        && with_handovers
                            .as_ref()
                            .is_none_or(|(both, axes)| may_hold_in_parts(both, sides(), axes, MAX_OPEN)));
            }
        }
        touches
    }
}

/// Where a piece of a cell lies on the grid that `splits` refine.
pub(crate) fn fine_coordinates(layout: &Layout, splits: &Splits, cell: usize, piece: usize) -> Coordinates {
    let (_, inside) = splits.locate(piece, layout.sizes.len());
    layout
        .coordinates(cell)
        .iter()
        .zip(inside)
        .enumerate()
        .map(|(axis, (index, inside))| (index << splits.halvings(axis)) + inside)
        .collect()
}

#[derive(Clone, Debug, PartialEq)]
pub struct Coverage {
    pub splits: Splits,
    /// For each cell, its pattern. Patterns 0 to 3 have that status throughout.
    pub of_cell: Vec<u32>,
    /// For each pattern, the status of each piece.
    pub patterns: Vec<Status>,
    /// For each pattern, its least status.
    least: Vec<Status>,
    pub max_steps: u32,
}

impl Coverage {
    pub fn new(strategy: &[Action], horizon: u32, proof: &Proof) -> Self {
        let status = |rank: u32| match rank {
            0 => Status::InGoal,
            Action::UNSAFE => Status::Uncertified,
            rank if rank <= horizon => Status::Reaching,
            _ => Status::Safe,
        };
        let mut of_cell: Vec<_> = strategy.iter().map(|action| status(action.rank) as u32).collect();
        let (per_cell, statuses): (_, Vec<_>) =
            (proof.splits.pieces_per_root(), proof.ranks.iter().copied().map(status).collect());
        let (mut numbers, mut mixed): (FxHashMap<&[Status], u32>, Vec<Status>) = Default::default();
        let mut least = Status::ALL.to_vec();
        for (&cell, pieces) in proof.cells.iter().zip(statuses.chunks_exact(per_cell)) {
            of_cell[cell] = if pieces.iter().all(|piece| *piece == pieces[0]) {
                pieces[0] as u32
            } else {
                *numbers.entry(pieces).or_insert_with(|| {
                    mixed.extend(pieces);
                    least.extend(pieces.iter().min());
                    least.len() as u32 - 1
                })
            };
        }
        let splits = if mixed.is_empty() { Splits::default() } else { proof.splits.clone() };
        let plain = Status::ALL.iter().flat_map(|&status| std::iter::repeat_n(status, splits.pieces_per_root()));
        // A piece never ranks above its cell, so a refined cell's own rank can be left out.
        let between = [0]
            .into_iter()
            .chain(proof.cells.iter().map(|cell| cell + 1))
            .zip(proof.cells.iter().copied().chain([strategy.len()]));
        let highest = |(first, end): (usize, usize)| {
            strategy[first..end]
                .iter()
                .fold(0, |most, action| most.max(if action.rank <= horizon { action.rank } else { 0 }))
        };
        let max_steps = between.map(highest).fold(proof.max_steps, u32::max);
        Self { patterns: plain.chain(mixed).collect(), least, splits, of_cell, max_steps }
    }

    pub fn pieces(&self, cell: usize) -> &[Status] {
        &self.patterns[self.of_cell[cell] as usize * self.splits.pieces_per_root()..][..self.splits.pieces_per_root()]
    }

    /// The status that all of a cell has at least.
    #[inline]
    pub fn least(&self, cell: usize) -> Status {
        self.least[self.of_cell[cell] as usize]
    }

    /// How many cells reach the goal as a whole, and the share of the safe volume that does.
    pub fn reaching(&self, grid: &Grid, layout: &Layout) -> (usize, f64) {
        let share = |pieces: &[Status], wanted: &[Status]| {
            pieces.iter().filter(|status| wanted.contains(status)).count() as f64 / pieces.len() as f64
        };
        let patterns = self.patterns.chunks_exact(self.splits.pieces_per_root());
        let shares: Vec<_> = patterns
            .map(|pieces| (share(pieces, &[Status::Reaching]), share(pieces, &[Status::Safe, Status::Reaching])))
            .collect();
        let count = |status: Status| self.of_cell.iter().filter(|&&pattern| pattern == status as u32).count();
        let (whole, mut volumes) = (count(Status::Reaching), vec![0.0; shares.len()]);
        if shares.len() == Status::ALL.len() && grid.axes.iter().all(|axis| axis.is_uniform()) {
            (volumes[Status::Safe as usize], volumes[Status::Reaching as usize]) =
                (count(Status::Safe) as f64, whole as f64);
        } else {
            self.of_cell
                .iter()
                .enumerate()
                .for_each(|(cell, &pattern)| volumes[pattern as usize] += grid.share(&layout.coordinates(cell)));
        }
        let (reaching, safe) = shares
            .iter()
            .zip(volumes)
            .fold((0.0, 0.0), |sums, (share, volume)| (sums.0 + share.0 * volume, sums.1 + share.1 * volume));
        (whole, if safe > 0.0 { reaching / safe } else { 0.0 })
    }

    /// Some pieces of `start` with less than the `wanted` status: each one's cell, and its place on the fine grid.
    pub fn misses<'s>(
        &'s self,
        start: &'s Start,
        fine: &'s Grid,
        layout: &'s Layout,
        wanted: Status,
    ) -> impl Iterator<Item = (usize, Coordinates)> + 's {
        start.cells.cells(layout).filter(move |&cell| self.least(cell) < wanted).filter_map(move |cell| {
            let short = self.pieces(cell).iter().enumerate().filter(|(_, status)| **status < wanted);
            let piece = start.first_touched(fine, layout, &self.splits, short.map(|(piece, _)| (cell, piece)))?;
            Some((cell, fine_coordinates(layout, &self.splits, cell, piece)))
        })
    }
}
