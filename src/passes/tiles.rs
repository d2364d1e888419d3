//! Tiles: boxes of cells that are trained, and reused, together.

use std::ops::Range;

use rayon::prelude::*;

use super::assign::{Action, Assignment};
use super::cells::{CellSet, Layout, join_words};
use super::fixpoint::Predecessors;
use super::reach::Reach;
use crate::kernel::{Coordinates, for_each_in_box};

const MIN_TILE_CELLS: usize = 256;
const MAX_TILES: usize = 1024;
/// The offset of a cell that a window does not hold. Any sum with it is past the end.
const OUTSIDE: usize = 1 << (usize::BITS - 8);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tiling {
    pub layout: Layout,
    /// The cells of a tile on each axis; the last tile may have fewer.
    extents: Vec<usize>,
    counts: Vec<usize>,
    /// How far below and above a cell its successors, and their neighbours, may lie.
    halos: Vec<(i64, i64)>,
    periodic: Vec<bool>,
}

impl Tiling {
    pub fn new(reach: &Reach) -> Self {
        let (layout, sizes) = (reach.layout.clone(), &reach.layout.sizes);
        let mut halos = vec![(0, 0); sizes.len()];
        for (axis, (least, most)) in reach.all_tables().map(|(axis, table)| (axis, table.hull())) {
            halos[axis] = (halos[axis].0.min(least - 1), halos[axis].1.max(most + 1));
        }
        let mut extents = vec![1; sizes.len()];
        let counts = |extents: &[usize]| {
            sizes.iter().zip(extents).map(|(size, extent)| size.div_ceil(*extent)).collect::<Vec<_>>()
        };
        // Tiles are longest where steps are, which keeps the tiles that one depends on few.
        while extents.iter().product::<usize>() < MIN_TILE_CELLS
            || counts(&extents).iter().product::<usize>() > MAX_TILES
        {
            let steps_across = |&axis: &usize| 1000 * extents[axis] as i64 / (halos[axis].1 - halos[axis].0);
            let Some(axis) = (0..sizes.len()).filter(|&axis| extents[axis] < sizes[axis]).min_by_key(steps_across)
            else {
                break;
            };
            extents[axis] = (2 * extents[axis]).min(sizes[axis]);
        }
        Self {
            counts: counts(&extents),
            periodic: reach.tables.iter().map(|table| table.periodic).collect(),
            layout,
            extents,
            halos,
        }
    }

    pub fn tiles(&self) -> usize {
        self.counts.iter().product()
    }

    fn ranges(&self, mut tile: usize) -> Vec<Range<usize>> {
        let mut ranges = vec![0..0; self.counts.len()];
        for axis in (0..ranges.len()).rev() {
            let first = tile % self.counts[axis] * self.extents[axis];
            ranges[axis] = first..(first + self.extents[axis]).min(self.layout.sizes[axis]);
            tile /= self.counts[axis];
        }
        ranges
    }

    /// Visits each run of a tile's cells along the word axis: its first cell's coordinates, and its cells.
    pub fn for_each_run(&self, tile: usize, mut visit: impl FnMut(&[usize], Range<usize>)) {
        let (ranges, along) = (self.ranges(tile), self.layout.word_axis);
        let sizes: Coordinates =
            ranges.iter().enumerate().map(|(axis, range)| if axis == along { 1 } else { range.len() }).collect();
        let mut at = sizes.clone();
        for_each_in_box(&sizes, |steps| {
            at.iter_mut().zip(steps.iter().zip(&ranges)).for_each(|(index, (step, range))| *index = range.start + step);
            let first = self.layout.cell(&at);
            visit(&at, first..first + ranges[along].len());
        });
    }

    /// The actions of a tile's cells, run after run.
    pub fn strategy(&self, tile: usize, assignment: &Assignment) -> Vec<Action> {
        let mut strategy = Vec::with_capacity(self.extents.iter().product());
        self.for_each_run(tile, |_, cells| strategy.extend_from_slice(&assignment.strategy[cells]));
        strategy
    }

    /// On each axis, the cells of a tile and of its halo.
    fn surroundings(&self, tile: usize) -> Vec<Vec<usize>> {
        let around = |(axis, range): (usize, Range<usize>)| {
            let size = self.layout.sizes[axis] as i64;
            let indices = range.start as i64 + self.halos[axis].0..range.end as i64 + self.halos[axis].1;
            let mut cells: Vec<_> = indices
                .filter(|index| self.periodic[axis] || (0..size).contains(index))
                .map(|index| index.rem_euclid(size) as usize)
                .collect();
            cells.sort_unstable();
            cells.dedup();
            cells
        };
        self.ranges(tile).into_iter().enumerate().map(around).collect()
    }

    /// The cells with an action in their halo that differs between two assignments.
    pub fn affected(&self, before: &Assignment, after: &Assignment) -> CellSet {
        let differing =
            before.strategy.par_iter().zip(&after.strategy).enumerate().filter(|(_, (before, after))| before != after);
        let mut changed: Vec<_> = differing.map(|(cell, _)| self.layout.bit(cell)).collect();
        join_words(&mut changed);
        let hull: Vec<_> = self.halos.iter().map(|&(below, above)| (below as i32, above as i32)).collect();
        let mut affected = CellSet::empty(&self.layout);
        affected.add(&Predecessors::within(&self.layout, &hull, &self.periodic).of(&changed));
        affected
    }

    /// The tiles that hold a cell of this tile's halo, itself included.
    pub fn neighbours(&self, tile: usize) -> Vec<usize> {
        let mut tiles = vec![0];
        for (axis, mut indices) in self.surroundings(tile).into_iter().enumerate() {
            indices.iter_mut().for_each(|index| *index /= self.extents[axis]);
            indices.dedup();
            tiles = tiles
                .iter()
                .flat_map(|tile| indices.iter().map(move |index| tile * self.counts[axis] + index))
                .collect();
        }
        tiles
    }

    /// Gathers what a tile can see from the `strategy` of its [`Self::neighbours`].
    pub fn window<'p>(&self, tile: usize, strategy: impl IntoIterator<Item = (usize, &'p [Action])>) -> Window {
        let mut offsets: Vec<_> = self.layout.sizes.iter().map(|&size| vec![OUTSIDE; size]).collect();
        let mut size = 1;
        for (axis, indices) in self.surroundings(tile).into_iter().enumerate().rev() {
            indices.iter().enumerate().for_each(|(position, &index)| offsets[axis][index] = position * size);
            size *= indices.len();
        }
        let unrolled = |(axis, range): (usize, Range<usize>)| {
            let (size, first) = (self.layout.sizes[axis] as i64, range.start as i64 + self.halos[axis].0);
            let cell = |index: i64| if self.periodic[axis] { index.rem_euclid(size) } else { index.clamp(0, size - 1) } as usize;
            (
                first,
                (first..range.end as i64 + self.halos[axis].1).map(|index| offsets[axis][cell(index)] as u32).collect(),
            )
        };
        let unrolled = self.ranges(tile).into_iter().enumerate().map(unrolled).collect();
        let mut window = Window { unrolled, halos: self.halos.clone(), strategy: vec![Action::BLOCKED; size] };
        let along = self.layout.word_axis;
        for (neighbour, mut rest) in strategy {
            self.for_each_run(neighbour, |at, cells| {
                let (run, after) = rest.split_at(cells.len());
                let row: usize = (0..at.len()).filter(|&axis| axis != along).map(|axis| offsets[axis][at[axis]]).sum();
                for (action, offset) in run.iter().zip(&offsets[along][at[along]..]).take_while(|_| row < size) {
                    window.strategy.get_mut(row + offset).into_iter().for_each(|slot| *slot = *action);
                }
                rest = after;
            });
        }
        window
    }
}

/// The actions of a tile and its halo.
pub struct Window {
    /// For each axis, the first index of the halo, and what each from there on adds to a position in `strategy`.
    /// Past an end of the axis, indices wrap or are held.
    unrolled: Vec<(i64, Vec<u32>)>,
    halos: Vec<(i64, i64)>,
    strategy: Vec<Action>,
}

impl Window {
    /// The offsets of the halo of cell `index` on `axis`, and the cell's own position among them.
    /// A training set reads no more than this, so it depends on no cell outside its halo.
    #[inline]
    pub fn halo(&self, axis: usize, index: usize) -> (&[u32], usize) {
        let ((first, offsets), (below, above)) = (&self.unrolled[axis], self.halos[axis]);
        (&offsets[(index as i64 + below - first) as usize..][..(above - below + 1) as usize], -below as usize)
    }

    /// The action at a sum of offsets, one for each axis.
    #[inline]
    pub fn at(&self, offset: usize) -> Action {
        self.strategy.get(offset).copied().unwrap_or(Action::BLOCKED)
    }
}
