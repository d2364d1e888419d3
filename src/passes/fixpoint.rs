//! The `safe-fixpoint` pass, and one step of the worst-case ranks. Both revisit only cells near a change.

use rayon::prelude::*;

use super::cells::{CellSet, Layout};
use super::classify::Labelling;
use super::reach::Transitions;
use crate::search::Monitor;

/// Fewer words than this are not worth waking another thread for.
const WORDS_PER_TASK: usize = 512;

/// Some cells, as words and the bits in them.
pub type Layer = Vec<(usize, u64)>;

/// Finds the cells that may have a successor among some given ones.
pub struct Predecessors<'m> {
    layout: &'m Layout,
    /// The least and the greatest offset of a successor on each axis.
    hull: &'m [(i32, i32)],
    periodic: &'m [bool],
    /// All zero between calls.
    found: Vec<u64>,
    touched: Vec<usize>,
}

impl<'m> Predecessors<'m> {
    pub fn new(transitions: &'m Transitions) -> Self {
        Self::within(&transitions.layout, &transitions.hull, &transitions.periodic)
    }

    pub fn within(layout: &'m Layout, hull: &'m [(i32, i32)], periodic: &'m [bool]) -> Self {
        Self { layout, hull, periodic, found: vec![0; layout.words()], touched: Vec::new() }
    }

    #[inline]
    fn add(&mut self, word: usize, cells: u64) {
        if self.found[word] == 0 && cells != 0 {
            self.touched.push(word);
        }
        self.found[word] |= cells;
    }

    fn take(&mut self) -> Layer {
        self.touched.drain(..).map(|word| (word, std::mem::take(&mut self.found[word]))).collect()
    }

    /// Grows the set by the hull of all moves, one axis after the other. Bits past a row's end may be set.
    pub fn of(&mut self, changed: &[(usize, u64)]) -> Layer {
        let layout = self.layout;
        let mut cells = self.along_rows(changed);
        for (axis, &(least, most)) in
            self.hull.iter().enumerate().filter(|&(axis, hull)| axis != layout.word_axis && *hull != (0, 0))
        {
            let (size, stride) = (layout.sizes[axis] as i32, layout.row_strides[axis] * layout.row_words);
            if cells.len() * (most - least + 1).min(size) as usize > 8 * layout.words() {
                return (0..layout.words()).map(|word| (word, u64::MAX)).collect();
            }
            for (word, bits) in cells {
                let own = (word as u32 / stride as u32 % size as u32) as i32;
                let (mut index, count) = match self.periodic[axis] {
                    true => ((own - most).rem_euclid(size), (most - least + 1).min(size)),
                    false => ((own - most).max(0), (own - least).min(size - 1) - (own - most).max(0) + 1),
                };
                for _ in 0..count {
                    self.add(word - own as usize * stride + index as usize * stride, bits);
                    index = if index + 1 == size { 0 } else { index + 1 };
                }
            }
            cells = self.take();
        }
        cells
    }

    fn along_rows(&mut self, changed: &[(usize, u64)]) -> Layer {
        let layout = self.layout;
        let ((least, most), length) = (self.hull[layout.word_axis], layout.row_length as i32);
        let shifts = if self.periodic[layout.word_axis] { &[-length, 0, length][..] } else { &[0] };
        for &(word, bits) in changed.iter().filter(|changed| changed.1 != 0) {
            let (part, row) = ((word % layout.row_words) as i32, word - word % layout.row_words);
            let (first, last) =
                (64 * part + bits.trailing_zeros() as i32 - most, 64 * part + bits.ilog2() as i32 - least);
            if layout.row_words == 1 && shifts.len() == 1 && most - least < 16 {
                // A short row may hold several separate frontiers, so each bit is spread on its own.
                let moved = |by: i32| {
                    if by < 0 { bits.unbounded_shl(by.unsigned_abs()) } else { bits.unbounded_shr(by as u32) }
                };
                self.add(word, (least..=most).map(moved).fold(0, |all, bits| all | bits));
                continue;
            }
            let whole_row = last - first >= length && shifts.len() > 1;
            for shift in shifts {
                let (first, last) =
                    if whole_row { (0, length - 1) } else { ((first + shift).max(0), (last + shift).min(length - 1)) };
                for part in (first / 64..=last / 64).filter(|_| first <= last) {
                    self.add(
                        row + part as usize,
                        u64::MAX << (first - 64 * part).max(0) & u64::MAX >> (63 - (last - 64 * part).min(63)),
                    );
                }
            }
        }
        self.take()
    }
}

/// The bits that `test` gives for each of some words, where there are any.
fn sift(cells: &[(usize, u64)], test: impl Fn(usize, u64) -> u64 + Sync) -> Layer {
    let found = |&(word, bits): &(usize, u64)| Some((word, test(word, bits))).filter(|&(_, bits)| bits != 0);
    if cells.len() < 2 * WORDS_PER_TASK || rayon::current_num_threads() == 1 {
        return cells.iter().filter_map(found).collect();
    }
    cells.par_iter().with_min_len(WORDS_PER_TASK).filter_map(found).collect()
}

/// The largest set of free cells that some partition keeps inside itself. Goal cells belong to it.
pub fn safe_fixpoint(transitions: &Transitions, labelling: &Labelling, monitor: &dyn Monitor) -> CellSet {
    let mut safe = labelling.free.clone();
    let mut predecessors = Predecessors::new(transitions);
    let mut suspects: Layer = safe.occupied().collect();
    while !suspects.is_empty() {
        monitor.advance(0);
        let lost = sift(&suspects, |word, bits| match bits & safe.words[word] & !labelling.goal.words[word] {
            0 => 0,
            cells => cells & !transitions.word(word, labelling).controllable(cells, &safe),
        });
        safe.remove(&lost);
        suspects = predecessors.of(&lost);
    }
    safe
}

/// Those of `hopefuls` outside `won` that some partition takes into it, whatever happens.
pub fn next_layer(transitions: &Transitions, labelling: &Labelling, hopefuls: &[(usize, u64)], won: &CellSet) -> Layer {
    sift(hopefuls, |word, bits| match bits & !won.words[word] {
        0 => 0,
        cells => transitions.word(word, labelling).controllable(cells, won),
    })
}
