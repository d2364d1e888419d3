//! The `safe-fixpoint` pass, and the worst-case ranks. Both revisit only the words near a change.

use rayon::prelude::*;

use super::Monitor;
use super::cells::CellSet;
use super::classify::Terrain;
use super::reach::Moves;

/// Fewer words than this are not worth waking another thread for.
const WORDS_PER_TASK: usize = 512;

/// Some cells, as words and the bits in them.
pub type Layer = Vec<(usize, u64)>;

/// Finds the words that may have a successor in some given ones.
pub struct Predecessors<'m> {
    moves: &'m Moves,
    seen: Vec<bool>,
}

impl<'m> Predecessors<'m> {
    pub fn new(moves: &'m Moves) -> Self {
        Self { moves, seen: vec![false; moves.layout.words()] }
    }

    /// Grows the set by the hull of all moves, one axis after the other.
    pub fn of(&mut self, changed: impl Iterator<Item = usize>) -> Vec<usize> {
        let layout = &self.moves.layout;
        let mut words: Vec<usize> = changed.collect();
        for (axis, &(least, most)) in self.moves.hull.iter().enumerate().filter(|(_, hull)| **hull != (0, 0)) {
            let (periodic, along) = (self.moves.is_periodic(axis), axis == layout.word_axis);
            let (size, stride) = if along {
                (layout.row_words, 1)
            } else {
                (layout.sizes[axis], layout.row_strides[axis] * layout.row_words)
            };
            let (back, ahead) = match along {
                // The last word of a row is short, so a wrap may skip one more.
                true => {
                    ((-most).div_euclid(64) - i32::from(periodic), (63 - least).div_euclid(64) + i32::from(periodic))
                }
                false => (-most, -least),
            };
            let ahead = if periodic { ahead.min(back + size as i32 - 1) } else { ahead };
            if size == 1 {
                continue;
            } else if words.len() * (ahead - back + 1) as usize > 8 * layout.words() {
                return (0..layout.words()).collect();
            }
            let mut grown = Vec::with_capacity(2 * words.len());
            for &word in &words {
                let own = (word as u32 / stride as u32 % size as u32) as i32;
                let (first, last) = if periodic {
                    (own + back, own + ahead)
                } else {
                    ((own + back).max(0), (own + ahead).min(size as i32 - 1))
                };
                let mut index = first.rem_euclid(size as i32) as usize;
                for _ in first..=last {
                    let source = word - own as usize * stride + index * stride;
                    if !std::mem::replace(&mut self.seen[source], true) {
                        grown.push(source);
                    }
                    index = if index + 1 == size { 0 } else { index + 1 };
                }
            }
            grown.iter().for_each(|&word| self.seen[word] = false);
            words = grown;
        }
        words
    }
}

/// The bits that `test` gives for each of `words`, where there are any.
fn sift(words: &[usize], test: impl Fn(usize) -> u64 + Sync) -> Layer {
    let found = |&word: &usize| Some((word, test(word))).filter(|&(_, bits)| bits != 0);
    if words.len() < 2 * WORDS_PER_TASK {
        return words.iter().filter_map(found).collect();
    }
    words.par_iter().with_min_len(WORDS_PER_TASK).filter_map(found).collect()
}

/// The largest set of free cells that some partition keeps inside itself. Goal cells belong to it.
pub fn safe_fixpoint(moves: &Moves, terrain: &Terrain, monitor: &dyn Monitor) -> CellSet {
    let mut safe = terrain.blocked.complement(&moves.layout);
    let mut predecessors = Predecessors::new(moves);
    let mut suspects: Vec<_> = (0..moves.layout.words()).collect();
    while !suspects.is_empty() {
        monitor.advance(0);
        let lost = sift(&suspects, |word| match safe.words[word] & !terrain.goal.words[word] {
            0 => 0,
            cells => cells & !moves.word(word).controllable(cells, &safe),
        });
        lost.iter().for_each(|&(word, cells)| safe.words[word] &= !cells);
        suspects = predecessors.of(lost.iter().map(|lost| lost.0));
    }
    safe
}

/// Layer `k` holds the cells that some partition takes to the goal in `k + 1` steps, whatever happens.
pub fn rank_layers(moves: &Moves, goal: &CellSet, safe: &CellSet, monitor: &dyn Monitor) -> Vec<Layer> {
    let mut won = goal.clone();
    let mut predecessors = Predecessors::new(moves);
    let mut hopefuls = predecessors.of(goal.occupied().map(|(word, _)| word));
    let mut layers = Vec::new();
    loop {
        monitor.advance(0);
        let layer = sift(&hopefuls, |word| match safe.words[word] & !won.words[word] {
            0 => 0,
            cells => moves.word(word).controllable(cells, &won),
        });
        if layer.is_empty() {
            return layers;
        }
        layer.iter().for_each(|&(word, cells)| won.words[word] |= cells);
        hopefuls = predecessors.of(layer.iter().map(|gained| gained.0));
        layers.push(layer);
    }
}
