//! The successors of a cell, each weighted by the share of the image's volume that it takes.

use super::budgets::MAX_ROWS;
use crate::passes::reach::{Entry, Reach, Side};

#[inline]
fn weights(entry: Entry, side: Side) -> impl Iterator<Item = (i64, f32)> {
    let (head, tail) = (f32::from(entry.head), f32::from(entry.tail));
    let scale = 1.0 / if side.first == side.last { head } else { head + tail + 255.0 * (side.count() - 2) as f32 };
    (side.first..side.last + 1).map(move |index| {
        (
            index,
            scale
                * if index == side.first {
                    head
                } else if index == side.last {
                    tail
                } else {
                    255.0
                },
        )
    })
}

/// The rows are worked out once, and then serve each cell of a run along the word axis.
#[derive(Default)]
pub struct Spread {
    /// The first cell of each row, and the row's weight.
    rows: Vec<(usize, f32)>,
    spare: Vec<(usize, f32)>,
    along: Entry,
}

impl Spread {
    /// `bases` are the cell's [`Reach::bases`]. Without successors in the grid, the spread is empty.
    #[inline]
    pub fn set(&mut self, reach: &Reach, at: &[usize], bases: &[usize], partition: usize) {
        self.rows.clear();
        self.rows.push((0, 1.0));
        for (axis, table) in reach.tables.iter().enumerate() {
            let (entry, stride) = (table.entry(bases[axis], partition), reach.layout.strides[axis]);
            if axis == reach.layout.word_axis {
                self.along = entry;
                continue;
            }
            self.spare.clear();
            let side = table.side(at[axis], entry).map(|side| {
                let middle = (side.first + side.last + i64::from(entry.tail > entry.head)).div_euclid(2);
                if self.rows.len() * side.count() > MAX_ROWS { Side { first: middle, last: middle } } else { side }
            });
            for (index, weight) in side.into_iter().flat_map(|side| weights(entry, side)) {
                let offset = table.wrap(index) * stride;
                self.spare.extend(self.rows.iter().map(|&(row, share)| (row + offset, share * weight)));
            }
            std::mem::swap(&mut self.rows, &mut self.spare);
        }
    }

    /// Visits the successors of the cell at `position` in the row, with their weights.
    #[inline]
    pub fn for_each(&self, reach: &Reach, position: usize, mut visit: impl FnMut(usize, f32)) {
        let table = &reach.tables[reach.layout.word_axis];
        let Some(side) = table.side(position, self.along) else { return };
        for (index, weight) in weights(self.along, side) {
            let index = table.wrap(index);
            self.rows.iter().for_each(|&(row, share)| visit(row + index, share * weight));
        }
    }
}
