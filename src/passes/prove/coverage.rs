//! The status of every state, and whether that covers `start`.

use rustc_hash::FxHashMap;

use super::claim::Proof;
use super::mesh::fine_coordinates;
use super::start::Start;
use crate::kernel::{Coordinates, Grid, Splits, Status};
use crate::passes::assign::Action;
use crate::passes::cells::Layout;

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
        let statuses: Vec<_> = proof.ranks.iter().copied().map(status).collect();
        let mut numbers: FxHashMap<&[Status], u32> = FxHashMap::default();
        let mut mixed: Vec<Status> = Vec::new();
        let mut least = Status::ALL.to_vec();
        for (&cell, pieces) in proof.cells.iter().zip(statuses.chunks_exact(proof.splits.pieces_per_root())) {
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
        let whole = count(Status::Reaching);
        let mut volumes = vec![0.0; shares.len()];
        if shares.len() == Status::ALL.len() && grid.axes.iter().all(|axis| axis.is_uniform()) {
            volumes[Status::Safe as usize] = count(Status::Safe) as f64;
            volumes[Status::Reaching as usize] = whole as f64;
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
