//! Follows the user's cost, policy or data as far as a worst-case rank allows.
//!
//! A partition's advantage is, as costs are minimised, how much worse it suits a cell than the best safe one. Cells are ranked
//! outward from the goal, least advantage first, so that only cells which must give way do.

use rayon::prelude::*;

use super::action::Action;
use super::budgets::{COST_SCALE, HIGH_COST_ADVANTAGE, HIGH_TARGET_ADVANTAGE, LEVEL, NEGLIGIBLE, TARGET_SCALE};
use super::choose::{Arena, Chooser, quantised};
use super::spread::Spread;
use crate::passes::cells::bits;
use crate::passes::fixpoint::{Layer, Predecessors};
use crate::passes::reach::TooLarge;
use crate::passes::targets::Targets;
use crate::search::Monitor;

pub struct Advantages {
    /// For each cell, that of each partition.
    pub table: Vec<u8>,
    partitions: usize,
}

impl Advantages {
    /// `free` holds the values of the best controller that need not keep a rank.
    pub fn new(
        chooser: &Chooser<'_>,
        targets: &Targets,
        free: &[Action],
        monitor: &dyn Monitor,
    ) -> Result<Self, TooLarge> {
        let Arena { reach, safe, labelling, guide, .. } = chooser.arena;
        let (layout, partitions) = (&reach.layout, reach.partitions);
        TooLarge::check(layout.cells(), partitions)?;
        let mut table = vec![0; layout.cells() * partitions];
        monitor.expect(layout.rows);
        table.par_chunks_mut(layout.row_length * partitions).enumerate().for_each_init(
            || targets.sampler(),
            |sampler, (row, advantages)| {
                for (word, advantages) in (row * layout.row_words..).zip(advantages.chunks_mut(64 * partitions)) {
                    let cells = safe.words[word] & !labelling.goal.words[word];
                    let mut costs = vec![f32::INFINITY; advantages.len()];
                    chooser.for_each_option(
                        (word, cells),
                        safe,
                        free,
                        &mut Spread::default(),
                        |bit, partition, cost| costs[bit * partitions + partition] = cost,
                    );
                    for bit in bits(cells) {
                        let scores = &mut costs[bit * partitions..][..partitions];
                        let samples = sampler.samples(layout.first_cell(word) + bit);
                        // Square roots keep small advantages apart.
                        let scale = if !samples.is_empty() {
                            TARGET_SCALE
                        } else if guide.cost.is_some() {
                            COST_SCALE
                        } else {
                            0.0
                        };
                        if !samples.is_empty() {
                            scores
                                .iter_mut()
                                .zip(samples.mismatches())
                                .filter(|(score, _)| score.is_finite())
                                .for_each(|(score, own)| *score = own);
                        }
                        let best = scores.iter().copied().fold(f32::INFINITY, f32::min);
                        advantages[bit * partitions..]
                            .iter_mut()
                            .zip(&*scores)
                            .for_each(|(advantage, score)| *advantage = (scale * (score - best).sqrt()) as u8);
                    }
                }
                monitor.advance(1);
            },
        );
        Ok(Self { table, partitions })
    }

    #[inline]
    pub fn of(&self, cell: usize) -> &[u8] {
        &self.table[cell * self.partitions..][..self.partitions]
    }

    /// Gives actions to each of the `layers` by advantage in turn, with partitions whose successors all lie in those before.
    pub fn follow(
        &self,
        chooser: &Chooser<'_>,
        mut strategy: Vec<Action>,
        layers: &[Layer],
        monitor: &dyn Monitor,
    ) -> Vec<Action> {
        let reach = chooser.arena.reach;
        let mut won = chooser.arena.labelling.goal.clone();
        for layer in layers {
            monitor.advance(0);
            for (cell, partition, cost) in chooser.best_of(layer, &won, &strategy, Some(&self.table)) {
                let Some(sides) = reach.next(&reach.layout.coordinates(cell), partition as usize) else { continue };
                let mut rank = 0;
                reach.for_each_cell(&sides, |next| rank = rank.max(strategy[next].rank + 1));
                strategy[cell] = Action { rank, partition, value: quantised(cost) };
            }
            won.add(layer);
        }
        strategy
    }

    /// How many cells have a partition with an advantage, if the advantages are high on the whole.
    pub fn overruled(&self, strategy: &[Action], has_targets: bool) -> Option<usize> {
        let (scale, high) =
            if has_targets { (TARGET_SCALE, HIGH_TARGET_ADVANTAGE) } else { (COST_SCALE, HIGH_COST_ADVANTAGE) };
        let chosen = || {
            strategy
                .iter()
                .enumerate()
                .filter(|(_, action)| action.needs_network())
                .map(|(cell, action)| self.of(cell)[action.partition as usize])
        };
        let square = |x: f64| x * x;
        let total: f64 = chosen().map(|advantage| square(square(f64::from(advantage) / f64::from(scale)))).sum();
        (total > square(high) * chosen().count() as f64)
            .then(|| chosen().filter(|&advantage| advantage > NEGLIGIBLE).count())
    }

    /// Layers in which each cell has a partition whose successors all lie in earlier ones.
    /// Advantages up to `tolerance` are level 0, and a cell that would need one past `last_level` is left out.
    pub fn layers(
        &self,
        Arena { transitions, labelling, safe, .. }: Arena<'_>,
        tolerance: u8,
        last_level: u8,
        monitor: &dyn Monitor,
    ) -> Vec<Layer> {
        let layout = &transitions.layout;
        let (mut won, mut predecessors) = (labelling.goal.clone(), Predecessors::new(transitions));
        let mut undecided = safe.without(&won);
        let mut levels = vec![u8::MAX; layout.cells()];
        let mut waiting = vec![Vec::new(); usize::from(u8::MAX / LEVEL) + 1];
        let mut layers = vec![labelling.goal.occupied().collect::<Layer>()];
        while let Some(last) = layers.last().filter(|layer| !layer.is_empty()) {
            monitor.advance(0);
            for (index, cells) in undecided.among(predecessors.of(last)) {
                let (word, first) = (transitions.word(index, labelling), layout.first_cell(index));
                for step in word.transitions {
                    for bit in bits(word.entering(step, cells, &won)) {
                        let advantage =
                            step.partitions().map(|partition| self.of(first + bit)[partition]).min().unwrap_or(u8::MAX);
                        let level =
                            if advantage <= tolerance { 0 } else { advantage.div_ceil(LEVEL).min(u8::MAX / LEVEL) };
                        if level < levels[first + bit] {
                            levels[first + bit] = level;
                            waiting[usize::from(level)].push((index, 1u64 << bit));
                        }
                    }
                }
            }
            let mut layer = Layer::new();
            for level in waiting.iter_mut().take(usize::from(last_level) + 1) {
                layer.extend(level.drain(..).filter(|&(word, cell)| won.words[word] & cell == 0));
                if !layer.is_empty() {
                    break;
                }
            }
            crate::passes::cells::join_words(&mut layer);
            won.add(&layer);
            undecided.remove(&layer);
            layers.push(layer);
        }
        layers.pop();
        layers.into_iter().skip(1).collect()
    }
}
