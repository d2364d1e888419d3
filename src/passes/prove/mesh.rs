//! The cells of a grid, all halved on the same axes into pieces.
//!
//! A piece's number is its cell's, followed by the bits of its path: one for each halving.

use crate::kernel::arithmetic::LANES;
use crate::kernel::{Coordinates, Grid, Splits};
use crate::passes::cells::Layout;

/// The first and the last index of a box on one axis. On a periodic axis the last may lie up to a period past the end.
pub type Side = [u32; 2];

pub struct Mesh<'l> {
    pub layout: &'l Layout,
    pub splits: Splits,
    /// The grid whose cells are the pieces.
    pub fine: Grid,
    /// For each axis and each of its fine indices, twice over: what it adds to a piece's number.
    numbers: Vec<Vec<usize>>,
}

/// Where a piece of a cell lies on the grid that `splits` refine.
#[inline]
pub fn fine_coordinates(layout: &Layout, splits: &Splits, cell: usize, path: usize) -> Coordinates {
    let mut at = layout.coordinates(cell);
    let indices = &mut at[..];
    for (bit, &axis) in splits.0.iter().rev().enumerate().rev() {
        indices[axis] = 2 * indices[axis] + (path >> bit & 1);
    }
    at
}

fn numbers(layout: &Layout, splits: &Splits) -> Vec<Vec<usize>> {
    let of_axis = |axis: usize| {
        let paths = splits.paths(axis);
        let stride = layout.strides[axis] << splits.0.len();
        let cells = (0..layout.sizes[axis]).chain(0..layout.sizes[axis]);
        cells.flat_map(|cell| paths.iter().map(move |path| cell * stride + path)).collect()
    };
    (0..layout.sizes.len()).map(of_axis).collect()
}

impl<'l> Mesh<'l> {
    pub fn new(grid: &Grid, layout: &'l Layout, splits: Splits) -> Self {
        Self { fine: splits.refine(grid), numbers: numbers(layout, &splits), layout, splits }
    }

    /// Piece `p` becomes `2p` and `2p + 1`.
    pub fn halve(&mut self, axis: usize) {
        self.splits.0.push(axis);
        self.fine.axes[axis] = self.fine.axes[axis].refined(2);
        self.numbers = numbers(self.layout, &self.splits);
    }

    /// How many bits a path has.
    #[inline]
    pub fn depth(&self) -> usize {
        self.splits.0.len()
    }

    #[inline]
    pub fn cell(&self, piece: usize) -> usize {
        piece >> self.depth()
    }

    /// The piece at the same place in another cell.
    #[inline]
    pub fn moved(&self, piece: usize, cell: usize) -> usize {
        cell << self.depth() | piece & ((1 << self.depth()) - 1)
    }

    pub fn pieces(&self, cell: usize) -> std::ops::Range<usize> {
        cell << self.depth()..(cell + 1) << self.depth()
    }

    /// Where a piece lies on the fine grid.
    #[inline]
    pub fn place(&self, piece: usize) -> Coordinates {
        fine_coordinates(self.layout, &self.splits, self.cell(piece), piece)
    }

    /// For each axis, the fine index of the piece in each lane. Spare lanes repeat the first piece.
    pub fn places(&self, pieces: &[usize]) -> Vec<[usize; LANES]> {
        let mut places: Vec<_> = self.place(pieces[0]).iter().map(|&index| [index; LANES]).collect();
        for (lane, &piece) in pieces.iter().enumerate().skip(1) {
            places.iter_mut().zip(&self.place(piece)[..]).for_each(|(lanes, &index)| lanes[lane] = index);
        }
        places
    }

    /// Calls `visit` with each piece of a box, the last axis fastest, until it fails.
    #[inline]
    pub fn try_for_each<E>(&self, sides: &[Side], mut visit: impl FnMut(usize) -> Result<(), E>) -> Result<(), E> {
        self.visit(sides, 0, &mut visit)
    }

    fn visit<E>(&self, sides: &[Side], base: usize, visit: &mut impl FnMut(usize) -> Result<(), E>) -> Result<(), E> {
        let [first, last] = sides[0];
        let mut numbers = self.numbers[self.numbers.len() - sides.len()][first as usize..=last as usize].iter();
        match &sides[1..] {
            [] => numbers.try_for_each(|number| visit(base + number)),
            rest => numbers.try_for_each(|number| self.visit(rest, base + number, visit)),
        }
    }
}
