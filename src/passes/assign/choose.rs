//! Picks, a word at a time, the best of the partitions that keep a cell inside a set.

use std::sync::Arc;

use rayon::prelude::*;

use super::action::Action;
use super::budgets::{DISCOUNT_WITHOUT_GOAL, QUANTUM, WORDS_PER_TASK};
use super::costs::Costs;
use super::spread::Spread;
use crate::kernel::Coordinates;
use crate::passes::cells::{CellSet, bits};
use crate::passes::classify::Labelling;
use crate::passes::reach::{Reach, TooLarge, Transitions};
use crate::spec::{Guide, Plant};

#[inline]
pub(super) fn quantised(value: f32) -> f32 {
    (value.min(Action::HOPELESS) / QUANTUM + 0.5) as u32 as f32 * QUANTUM
}

/// A cell, its partition, and its expected cost under that.
pub type Choice = (usize, u32, f32);

/// The results of the passes before.
#[derive(Clone, Copy)]
pub struct Arena<'a> {
    pub plant: &'a Arc<Plant>,
    pub reach: &'a Reach,
    pub transitions: &'a Transitions,
    pub labelling: &'a Labelling,
    pub safe: &'a CellSet,
    pub guide: &'a Guide,
}

pub struct Chooser<'a> {
    pub(super) arena: Arena<'a>,
    pub(super) costs: Costs,
    pub(super) discount: f32,
    /// With neither a goal nor a cost, the gentlest partition is the best.
    pub(super) efforts: Option<Vec<f32>>,
    /// Whether cells of one word can differ in their weights or costs.
    varies: bool,
}

impl<'a> Chooser<'a> {
    pub fn new(arena: Arena<'a>) -> Result<Self, TooLarge> {
        let Arena { plant, reach, guide, labelling, .. } = arena;
        let (costs, along) = (Costs::new(plant, guide)?, reach.layout.word_axis);
        let effort = |law: &Vec<crate::kernel::arithmetic::Interval>| {
            let inputs = plant
                .system
                .inputs
                .iter()
                .zip(law)
                .map(|(input, offset)| offset.mid().abs() / input.range().magnitude().max(1e-30));
            (inputs.sum::<f64>()
                + 1e-6 * law[plant.system.inputs.len()..].iter().map(|gain| gain.mid().abs()).sum::<f64>())
                as f32
        };
        Ok(Self {
            arena,
            varies: costs.depends_on(along) || reach.tables.iter().any(|table| table.indexer.depends_on(along)),
            discount: if labelling.has_goal { 1.0 } else { DISCOUNT_WITHOUT_GOAL },
            efforts: (!labelling.has_goal && guide.cost.is_none())
                .then(|| plant.laws.boxes().iter().map(effort).collect()),
            costs,
        })
    }

    /// Calls `visit` with a bit, a partition that keeps that cell in `target`, and its expected cost.
    #[inline]
    pub(super) fn for_each_option(
        &self,
        (word, cells): (usize, u64),
        target: &CellSet,
        strategy: &[Action],
        spread: &mut Spread,
        mut visit: impl FnMut(usize, usize, f32),
    ) {
        let (reach, word) = (self.arena.reach, self.arena.transitions.word(word, self.arena.labelling));
        let mut at = word.at.clone();
        let (at, along) = (&mut at[..], reach.layout.word_axis);
        let (start, mut bases): (_, Coordinates) = (at[along], reach.bases(at));
        for step in word.transitions {
            let entering = word.entering(step, cells, target);
            for partition in step.partitions().take_while(|_| entering != 0) {
                if let Some(efforts) = &self.efforts {
                    bits(entering).for_each(|bit| visit(bit, partition, efforts[partition]));
                    continue;
                }
                for (index, bit) in bits(entering).enumerate() {
                    if self.varies {
                        at[along] = start + bit;
                        bases = reach.bases(at);
                    }
                    if self.varies || index == 0 {
                        spread.set(reach, at, &bases, partition);
                    }
                    let mut expected = 0.0;
                    spread.for_each(reach, start + bit, |cell, weight| expected += weight * strategy[cell].value);
                    visit(bit, partition, self.costs.at(at)[partition] + self.discount * expected);
                }
            }
        }
    }

    /// The best choice for each of `cells`: by least advantage, then by least expected cost.
    /// `advantages` has one for each cell and partition.
    pub(super) fn best_of(
        &self,
        cells: &[(usize, u64)],
        target: &CellSet,
        strategy: &[Action],
        advantages: Option<&[u8]>,
    ) -> Vec<Choice> {
        let best_in =
            |words: &[(usize, u64)]| {
                let (mut choices, mut spread) = (Vec::new(), Spread::default());
                for &(word, cells) in words {
                    let first = self.arena.reach.layout.first_cell(word);
                    // Costs are positive, so their bits order them.
                    let mut best = [u64::MAX; 64];
                    self.for_each_option((word, cells), target, strategy, &mut spread, |bit, partition, cost| {
                        let advantage =
                            advantages.map_or(0, |all| all[(first + bit) * self.arena.reach.partitions + partition]);
                        best[bit] = best[bit]
                            .min(u64::from(advantage) << 48 | u64::from(cost.to_bits()) << 16 | partition as u64);
                    });
                    choices.extend(bits(cells).map(|bit| {
                        (first + bit, u32::from(best[bit] as u16), f32::from_bits((best[bit] >> 16) as u32))
                    }));
                }
                choices
            };
        if cells.len() < 2 * WORDS_PER_TASK || rayon::current_num_threads() == 1 {
            return best_in(cells);
        }
        cells.par_chunks(WORDS_PER_TASK).map(best_in).collect::<Vec<_>>().concat()
    }

    /// The safe partitions of a cell, by rising expected cost.
    pub fn ranked_partitions(&self, cell: usize, strategy: &[Action]) -> Vec<usize> {
        let mut options = Vec::new();
        let place = self.arena.reach.layout.bit(cell);
        self.for_each_option(place, self.arena.safe, strategy, &mut Spread::default(), |_, partition, cost| {
            options.push((cost.to_bits(), partition))
        });
        options.sort_unstable();
        options.into_iter().map(|(_, partition)| partition).collect()
    }
}
