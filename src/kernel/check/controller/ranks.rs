//! The certificate's ranks, by cell and by piece.

use serde::{Deserialize, Serialize};

use crate::kernel::{Axis, Coordinates, Grid, Piece, Splits, Status};

/// Ranks, as pairs of a rank and how often it repeats.
///
/// A rank is the most steps to the goal, and so 0 inside it, or one of the two marks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ranks(pub Vec<(i32, u32)>);

impl Ranks {
    pub const UNCERTIFIED: i32 = -1;
    /// Safe, with no bound on the steps.
    pub const SAFE: i32 = -2;

    pub fn count(&self) -> u64 {
        self.0.iter().map(|run| u64::from(run.1)).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = i32> {
        self.0.iter().flat_map(|&(rank, count)| std::iter::repeat_n(rank, count as usize))
    }
}

impl FromIterator<i32> for Ranks {
    fn from_iter<I: IntoIterator<Item = i32>>(ranks: I) -> Self {
        let mut runs: Vec<(i32, u32)> = Vec::new();
        for rank in ranks {
            match runs.last_mut() {
                Some((last, count)) if *last == rank => *count += 1,
                _ => runs.push((rank, 1)),
            }
        }
        Self(runs)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ranking {
    /// For each state, into how many equal parts each of the spec's cells is cut. An axis that it leaves out has one.
    pub parts: Vec<usize>,
    /// For each state, what a step to the next cell adds to a cell's number.
    pub strides: Vec<usize>,
    /// The local networks' hidden layers.
    pub hidden: Vec<usize>,
    pub cells: Ranks,
    /// The cells, rising, whose pieces have ranks of their own.
    pub refined: Vec<usize>,
    /// The axes on which those are halved, in order. A piece's number has a bit for each, the first highest.
    pub splits: Vec<usize>,
    pub pieces: Ranks,
    /// For a true flow, 0 for each cell that it may pass through between samples, and else the mark for uncertified.
    pub clear: Ranks,
}

/// The most steps to the goal. The two marks come after every number, so that lower is always better.
pub type Rank = u32;
pub const UNCERTIFIED: Rank = Ranks::UNCERTIFIED as Rank;
pub const SAFE: Rank = Ranks::SAFE as Rank;

const MAX_PIECES: usize = 1 << 26;
const MAX_FINE_CELLS: usize = 1 << 17;
const WHOLE: u32 = u32::MAX;

pub fn status(rank: Rank) -> Status {
    match rank {
        0 => Status::InGoal,
        SAFE => Status::Safe,
        UNCERTIFIED => Status::Uncertified,
        _ => Status::Reaching,
    }
}

/// The first and the last fine index on each axis. Periodic ones need not be wrapped.
pub type Block = smallvec::SmallVec<[[i64; 2]; 6]>;

/// A box in a cell, all of whose pieces have one rank.
#[derive(Clone)]
pub struct Part {
    pub cell: usize,
    pub at: Coordinates,
    pub piece: Piece,
    pub rank: Rank,
}

/// How many cells have each status throughout, as `summary.json` counts them.
#[derive(Default)]
pub struct Census {
    pub cells: usize,
    pub goal: usize,
    pub safe: usize,
    pub reaching: usize,
    /// Of the safe volume.
    pub reaching_share: f64,
}

pub struct Map {
    pub grid: Grid,
    pub fine: Grid,
    pub splits: Splits,
    strides: Vec<usize>,
    pub halvings: Vec<usize>,
    paths: Vec<Vec<usize>>,
    /// For each cell, the least and the greatest rank of its pieces, and its number among the refined ones.
    cells: Vec<([Rank; 2], u32)>,
    pieces: Vec<Rank>,
}

impl Map {
    /// None if the certificate's sizes do not fit one another, or the spec's `grid`.
    pub fn new(grid: &Grid, ranking: &Ranking) -> Option<Self> {
        let Ranking { parts, strides, refined, .. } = ranking;
        let (axes, splits) = (0..grid.axes.len(), Splits(ranking.splits.clone()));
        let is_sane = |axis: usize| {
            let fine =
                (grid.axes[axis].cells() as f64 * parts[axis] as f64) * 2.0_f64.powi(splits.halvings(axis) as i32);
            (1.0..=MAX_FINE_CELLS as f64).contains(&fine)
        };
        ([parts.len(), strides.len()] == [axes.len(); 2] && axes.clone().all(is_sane)).then_some(())?;
        (splits.0.len() < MAX_PIECES.ilog2() as usize && splits.0.iter().all(|axis| axes.contains(axis)))
            .then_some(())?;
        let grid = Grid { axes: grid.axes.iter().zip(parts).map(|(axis, &parts)| axis.refined(parts)).collect() };
        // The strides must number each cell once.
        let mut order: Vec<_> = axes.clone().filter(|&axis| grid.axes[axis].cells() > 1).collect();
        order.sort_by_key(|&axis| strides[axis]);
        let count = order.iter().try_fold(1, |stride: usize, &axis| {
            stride.checked_mul(grid.axes[axis].cells()).filter(|_| strides[axis] == stride)
        })?;
        let pieces = refined.len().checked_mul(splits.pieces_per_root()).filter(|&pieces| pieces <= MAX_PIECES)?;
        let are_ranks = ranking.cells.0.iter().chain(&ranking.pieces.0).all(|run| run.0 >= Ranks::SAFE);
        let are_cells = refined.is_sorted_by(|a, b| a < b)
            && refined.last().is_none_or(|&last| last < count)
            && strides.iter().all(|&stride| (1..=count).contains(&stride));
        (count <= Grid::MAX_CELLS
            && [ranking.cells.count(), ranking.pieces.count()] == [count as u64, pieces as u64]
            && are_ranks
            && are_cells)
            .then_some(())?;

        let mut cells: Vec<_> = ranking.cells.iter().map(|rank| ([rank as Rank; 2], WHOLE)).collect();
        let pieces: Vec<_> = ranking.pieces.iter().map(|rank| rank as Rank).collect();
        for ((&cell, own), number) in refined.iter().zip(pieces.chunks(splits.pieces_per_root())).zip(0..) {
            cells[cell] = ([*own.iter().min()?, *own.iter().max()?], number);
        }
        let (halvings, paths) = axes.map(|axis| (splits.halvings(axis), splits.paths(axis))).unzip();
        Some(Self {
            fine: splits.refine(&grid),
            grid,
            splits,
            strides: strides.clone(),
            halvings,
            paths,
            cells,
            pieces,
        })
    }

    pub fn cells(&self) -> usize {
        self.cells.len()
    }

    pub fn coordinates(&self, cell: usize) -> Coordinates {
        self.grid.axes.iter().zip(&self.strides).map(|(axis, stride)| cell / stride % axis.cells()).collect()
    }

    /// A rank for each piece of a cell, or one for all of them.
    pub fn of_cell(&self, cell: usize) -> &[Rank] {
        match &self.cells[cell] {
            (ranks, _) if ranks[0] == ranks[1] => &ranks[..1],
            (_, number) => {
                &self.pieces[*number as usize * self.splits.pieces_per_root()..][..self.splits.pieces_per_root()]
            }
        }
    }

    pub fn census(&self) -> Census {
        let mut census = Census { cells: self.cells(), ..Census::default() };
        let is_uniform = self.grid.axes.iter().all(Axis::is_uniform);
        let (mut reaching_volume, mut safe_volume) = (0.0, 0.0);
        for (cell, &([least, most], _)) in self.cells.iter().enumerate().filter(|(_, own)| own.0[0] != UNCERTIFIED) {
            census.goal += usize::from(most == 0);
            census.safe += usize::from(most != 0 && most != UNCERTIFIED);
            census.reaching += usize::from(least > 0 && most < SAFE);
            let ranks = self.of_cell(cell);
            let volume = if is_uniform { 1.0 } else { self.grid.share(&self.coordinates(cell)) } / ranks.len() as f64;
            let below = |end: Rank| volume * ranks.iter().filter(|&rank| (1..end).contains(rank)).count() as f64;
            reaching_volume += below(SAFE);
            safe_volume += below(UNCERTIFIED);
        }
        Census { reaching_share: if safe_volume > 0.0 { reaching_volume / safe_volume } else { 0.0 }, ..census }
    }

    pub fn whole(&self) -> Block {
        self.fine.axes.iter().map(|axis| [0, axis.cells() as i64 - 1]).collect()
    }

    /// The fine index of a piece of `block` whose rank is at least `least` and at most `most`.
    pub fn find(&self, block: &[[i64; 2]], [least, most]: [Rank; 2]) -> Option<Coordinates> {
        let mut at: Coordinates = smallvec::smallvec![0; block.len()];
        self.find_cell(block, [least, most], &mut [0; 32][..block.len()], 0, 0, &mut at).then_some(at)
    }

    /// `unwrapped` has the cell's index on each axis so far, as `block` counts it.
    fn find_cell(
        &self,
        block: &[[i64; 2]],
        wanted: [Rank; 2],
        unwrapped: &mut [i64],
        axis: usize,
        cell: usize,
        at: &mut [usize],
    ) -> bool {
        let Some(&[first, last]) = block.get(axis) else {
            let [least, most] = self.cells[cell].0;
            return most >= wanted[0]
                && least <= wanted[1]
                && self.find_piece(block, wanted, unwrapped, 0, (self.of_cell(cell), 0), at);
        };
        (first >> self.halvings[axis]..=last >> self.halvings[axis]).any(|index| {
            unwrapped[axis] = index;
            let own = wrapped(&self.grid.axes[axis], index) * self.strides[axis];
            self.find_cell(block, wanted, unwrapped, axis + 1, cell + own, at)
        })
    }

    fn find_piece(
        &self,
        block: &[[i64; 2]],
        wanted: [Rank; 2],
        cell: &[i64],
        axis: usize,
        (ranks, path): (&[Rank], usize),
        at: &mut [usize],
    ) -> bool {
        let Some(&[first, last]) = block.get(axis) else {
            return (wanted[0]..=wanted[1]).contains(&ranks[path % ranks.len()]);
        };
        let start = cell[axis] << self.halvings[axis];
        (first.max(start)..=last.min(start + self.paths[axis].len() as i64 - 1)).any(|index| {
            at[axis] = wrapped(&self.fine.axes[axis], index);
            self.find_piece(
                block,
                wanted,
                cell,
                axis + 1,
                (ranks, path + self.paths[axis][(index - start) as usize]),
                at,
            )
        })
    }
}

#[inline]
fn wrapped(axis: &Axis, index: i64) -> usize {
    if (0..axis.cells() as i64).contains(&index) {
        index as usize
    } else {
        index.rem_euclid(axis.cells() as i64) as usize
    }
}
