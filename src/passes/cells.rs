//! How cells are numbered, and sets of them as bits.
//!
//! Cells that differ only on the word axis form a row. Each row starts on a fresh word.

use serde::{Deserialize, Serialize};

use crate::kernel::{Coordinates, Floats, Grid};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Layout {
    pub sizes: Vec<usize>,
    pub word_axis: usize,
    /// What one step on each axis adds to a cell's number.
    pub strides: Vec<usize>,
    /// What it adds to a row's number; zero on the word axis.
    pub row_strides: Vec<usize>,
    pub rows: usize,
    pub row_length: usize,
    pub row_words: usize,
}

impl Layout {
    pub fn new(sizes: &[usize], word_axis: usize) -> Self {
        let (mut row_strides, mut rows) = (vec![0; sizes.len()], 1);
        for axis in (0..sizes.len()).rev().filter(|&axis| axis != word_axis) {
            row_strides[axis] = rows;
            rows *= sizes[axis];
        }
        let row_length = sizes[word_axis];
        let strides = row_strides.iter().map(|&stride| (stride * row_length).max(1)).collect();
        Self {
            sizes: sizes.to_vec(),
            word_axis,
            strides,
            row_strides,
            rows,
            row_length,
            row_words: row_length.div_ceil(64),
        }
    }

    pub fn cells(&self) -> usize {
        self.rows * self.row_length
    }

    pub fn words(&self) -> usize {
        self.rows * self.row_words
    }

    #[inline]
    pub fn cell(&self, at: &[usize]) -> usize {
        at.iter().zip(&self.strides).map(|(index, stride)| index * stride).sum()
    }

    /// The cell of `grid` that holds a state, as near as floats can tell, and the state's place in [-1, 1] on each axis.
    #[inline]
    pub fn locate(&self, grid: &Grid, state: impl Iterator<Item = f64>) -> Option<(usize, Floats)> {
        let located = grid.axes.iter().zip(state).map(|(axis, x)| axis.locate(x));
        let (at, places): (Coordinates, Floats) = located.collect::<Option<_>>()?;
        Some((self.cell(&at), places))
    }

    #[inline]
    pub fn coordinates(&self, cell: usize) -> Coordinates {
        self.in_row(cell / self.row_length, cell % self.row_length)
    }

    #[inline]
    pub fn in_row(&self, row: usize, position: usize) -> Coordinates {
        let mut rest = row as u32;
        let index = |&stride: &usize| match rest.checked_div(stride as u32) {
            Some(index) => {
                rest -= index * stride as u32;
                index as usize
            }
            None => position,
        };
        self.row_strides.iter().map(index).collect()
    }

    /// The word that holds a cell, and the cell's bit in it.
    #[inline]
    pub fn bit(&self, cell: usize) -> (usize, u64) {
        let position = cell % self.row_length;
        (cell / self.row_length * self.row_words + position / 64, 1 << (position % 64))
    }

    /// The cell of a word's lowest bit.
    #[inline]
    pub fn first_cell(&self, word: usize) -> usize {
        word / self.row_words * self.row_length + word % self.row_words * 64
    }

    /// The bits of a word that are cells.
    pub fn full_word(&self, word: usize) -> u64 {
        u64::MAX >> (64 - (self.row_length - word % self.row_words * 64).min(64))
    }
}

/// The positions of the set bits, lowest first.
#[inline]
pub fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        lowest
    })
}

/// Sorts words and their bits, and leaves each word once.
pub fn join_words(words: &mut Vec<(usize, u64)>) {
    words.sort_unstable();
    words.dedup_by(|later, kept| {
        kept.1 |= if later.0 == kept.0 { later.1 } else { 0 };
        later.0 == kept.0
    });
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CellSet {
    #[serde(with = "crate::passes::plain_data")]
    pub words: Vec<u64>,
}

impl CellSet {
    pub fn empty(layout: &Layout) -> Self {
        Self { words: vec![0; layout.words()] }
    }

    pub fn complement(&self, layout: &Layout) -> Self {
        Self { words: self.words.iter().enumerate().map(|(index, word)| !word & layout.full_word(index)).collect() }
    }

    pub fn without(&self, other: &Self) -> Self {
        Self { words: self.words.iter().zip(&other.words).map(|(own, other)| own & !other).collect() }
    }

    /// Those of some cells that are in the set.
    pub fn among(&self, mut cells: Vec<(usize, u64)>) -> Vec<(usize, u64)> {
        cells.retain_mut(|(word, bits)| {
            *bits &= self.words[*word];
            *bits != 0
        });
        cells
    }

    pub fn add(&mut self, cells: &[(usize, u64)]) {
        cells.iter().for_each(|&(word, bits)| self.words[word] |= bits);
    }

    pub fn remove(&mut self, cells: &[(usize, u64)]) {
        cells.iter().for_each(|&(word, bits)| self.words[word] &= !bits);
    }

    /// The cells that are in just one of the two sets.
    pub fn difference(&self, other: &Self) -> Self {
        Self { words: self.words.iter().zip(&other.words).map(|(own, other)| own ^ other).collect() }
    }

    pub fn count(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline]
    pub fn contains(&self, layout: &Layout, cell: usize) -> bool {
        let (word, bit) = layout.bit(cell);
        self.words[word] & bit != 0
    }

    pub fn insert(&mut self, layout: &Layout, cell: usize) {
        let (word, bit) = layout.bit(cell);
        self.words[word] |= bit;
    }

    /// The words that hold a cell, each with its index.
    pub fn occupied(&self) -> impl Iterator<Item = (usize, u64)> + '_ {
        self.words.iter().copied().enumerate().filter(|&(_, word)| word != 0)
    }

    pub fn cells<'s>(&'s self, layout: &'s Layout) -> impl Iterator<Item = usize> + 's {
        self.occupied().flat_map(|(index, word)| {
            let first = layout.first_cell(index);
            bits(word).map(move |bit| first + bit)
        })
    }
}
