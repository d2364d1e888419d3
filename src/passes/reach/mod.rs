//! The `reach` pass: which cells each cell can reach under each controller partition.
//!
//! The successors form a box. Each of its sides is tabulated over only the axes that it depends on.

mod budgets;
mod tabulate;
mod transitions;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

pub use tabulate::reach;
pub use transitions::{Transitions, Word};

use super::cells::Layout;
use crate::kernel::Coordinates;
use budgets::MAX_TABLE_BYTES;

/// What a pass would need exceeds the memory that it allows itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TooLarge {
    pub bytes: u64,
}

impl TooLarge {
    pub const LIMIT: u64 = MAX_TABLE_BYTES;

    pub fn check(items: usize, item_bytes: usize) -> Result<(), Self> {
        let bytes = (items as u64).saturating_mul(item_bytes as u64);
        if bytes > Self::LIMIT { Err(Self { bytes }) } else { Ok(()) }
    }
}

/// One side of a box of successors, counted from the cell itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    pub first: i16,
    /// Zero where the dynamics may have no value.
    pub count: u16,
    /// How much of the first and the last cell the image covers, in 255ths.
    pub head: u8,
    pub tail: u8,
}

/// Numbers the combinations of some cell axes and some partition axes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Indexer {
    /// For each state axis that counts, what each of its cells adds to the number.
    pub by_cell: Vec<(usize, Vec<u32>)>,
    pub by_partition: Vec<u32>,
}

impl Indexer {
    #[inline]
    pub fn base(&self, at: &[usize]) -> usize {
        self.by_cell.iter().map(|(axis, adds)| adds[at[*axis]] as usize).sum()
    }

    pub fn depends_on(&self, axis: usize) -> bool {
        self.by_cell.iter().any(|(own, _)| *own == axis)
    }
}

/// How one state moves, for every cell and partition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    pub indexer: Indexer,
    #[serde(with = "crate::passes::plain_data")]
    pub entries: Vec<Entry>,
    /// The cells between which the successors are then held.
    pub limits: [i64; 2],
    pub cells: usize,
    pub periodic: bool,
}

/// The cells that a box of successors takes on one axis. On a periodic axis they may need wrapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Side {
    pub first: i64,
    pub last: i64,
}

impl Side {
    #[inline]
    pub fn count(self) -> usize {
        (self.last - self.first + 1) as usize
    }
}

impl Table {
    #[inline]
    pub fn entry(&self, base: usize, partition: usize) -> Entry {
        self.entries[base + self.indexer.by_partition[partition] as usize]
    }

    pub fn is_limited(&self) -> bool {
        self.limits != [i64::MIN, i64::MAX]
    }

    /// Bounds on the offset from a cell to a successor, with zero between them.
    pub fn hull(&self) -> (i64, i64) {
        let ends = |entry: &Entry| (i32::from(entry.first), i32::from(entry.first) + i32::from(entry.count) - 1);
        let (least, most) = self
            .entries
            .iter()
            .map(ends)
            .fold((0, 0), |(least, most), (first, last)| (first.min(least), last.max(most)));
        // A limit inside the axis takes a cell beyond it there in one step.
        (
            i64::from(least).min(self.limits[1].saturating_sub(self.cells as i64 - 1)),
            i64::from(most).max(self.limits[0]),
        )
    }

    /// The side that `entry` gives from cell `own`, unless it has no value or leaves the axis.
    #[inline]
    pub fn side(&self, own: usize, entry: Entry) -> Option<Side> {
        let first = own as i64 + i64::from(entry.first);
        let held = |index: i64| index.max(self.limits[0]).min(self.limits[1]);
        let side = Side { first: held(first), last: held(first + i64::from(entry.count) - 1) };
        (entry.count > 0 && (self.periodic || (side.first >= 0 && side.last < self.cells as i64))).then_some(side)
    }

    /// The index on the axis of a cell of a side.
    #[inline]
    pub fn wrap(&self, index: i64) -> usize {
        (if (index as usize) < self.cells { index } else { index.rem_euclid(self.cells as i64) }) as usize
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reach {
    pub layout: Layout,
    /// One for each state.
    pub tables: Vec<Table>,
    /// For a true flow, one for each state too: the cells that a step passes through, which must be free.
    pub sweeps: Vec<Table>,
    pub partitions: usize,
}

impl Reach {
    /// The tables of the successors, then those of the sweeps, each with its axis.
    pub fn all_tables(&self) -> impl Iterator<Item = (usize, &Table)> + Clone {
        self.tables.iter().enumerate().chain(self.sweeps.iter().enumerate())
    }

    /// Where each table's entries for a cell begin.
    #[inline]
    pub fn bases(&self, at: &[usize]) -> Coordinates {
        self.all_tables().map(|(_, table)| table.indexer.base(at)).collect()
    }

    /// The sides of a cell's successors and then of its sweep, unless the dynamics may have no value or leave the grid.
    pub fn next(&self, at: &[usize], partition: usize) -> Option<Vec<Side>> {
        self.all_tables()
            .map(|(axis, table)| table.side(at[axis], table.entry(table.indexer.base(at), partition)))
            .collect()
    }

    /// Calls `visit` with each cell of the box that the first of `sides` make.
    pub fn for_each_cell(&self, sides: &[Side], mut visit: impl FnMut(usize)) {
        let sides = &sides[..self.tables.len()];
        let counts: Coordinates = sides.iter().map(|side| side.count()).collect();
        crate::kernel::for_each_in_box(&counts, |steps| {
            let index = |axis: usize| self.tables[axis].wrap(sides[axis].first + steps[axis] as i64);
            visit((0..sides.len()).map(|axis| index(axis) * self.layout.strides[axis]).sum());
        });
    }

    /// Whether the dynamics may have no value in a cell, under some partition.
    pub fn is_undefined(&self, at: &[usize]) -> bool {
        let undefined = |table: &Table| (0..self.partitions).any(|p| table.entry(table.indexer.base(at), p).count == 0);
        self.all_tables().any(|(_, table)| undefined(table))
    }

    pub fn has_undefined(&self) -> bool {
        self.all_tables().any(|(_, table)| table.entries.iter().any(|entry| entry.count == 0))
    }
}
