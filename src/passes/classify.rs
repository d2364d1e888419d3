//! Which cells lie in an obstacle, in the goal, or in `start`.

use std::sync::Arc;

use rayon::prelude::*;

use super::cells::{CellSet, Layout, join_words};
use crate::kernel::arithmetic::{Binary, ExactInterval, Interval, LANES, Truth};
use crate::kernel::relax::Relaxation;
use crate::kernel::{Coordinates, Function, Graph, Grid, Id, Tape, Var, for_each_in_box};

/// A cell shrunk by this share of its width shows whether a face alone leaves it undecided.
const INSET: f64 = 1e-6;
const MAX_PLAIN_COST: usize = 400;

/// When a cell counts as part of a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Membership {
    /// Its interior may meet the region, as for an obstacle.
    Overlaps,
    /// It lies in the region's closure, as for a goal.
    Within,
    /// One of its states may be in the region, as for `start`.
    Touches,
}

/// Conditions that must all hold.
pub struct Conditions {
    tape: Tape,
    /// Present for a network and the like, on which intervals are too loose.
    relaxation: Option<Relaxation>,
    count: usize,
}

impl Conditions {
    pub fn new(graph: &Graph, conditions: &[Id]) -> Self {
        let tape = Tape::new(graph, conditions);
        let axes = tape.vars().iter().filter_map(|var| var.state()).max().map_or(0, |last| last + 1);
        let relaxation = (tape.cost() > MAX_PLAIN_COST).then(|| Relaxation::new(&graph.extract(conditions), axes));
        Self { tape, relaxation, count: conditions.len() }
    }

    fn axes(&self) -> Vec<usize> {
        self.tape.vars().iter().filter_map(|var| var.state()).collect()
    }

    fn joint(truths: impl Iterator<Item = Truth>) -> Truth {
        truths.min().unwrap_or(Truth::Always)
    }

    /// The truth on each of `count` boxes, whose sides `side` gives by box and axis.
    fn on_boxes(&self, count: usize, side: impl Fn(usize, usize) -> Interval) -> Vec<Truth> {
        let (mut batch, mut relaxed) = (self.tape.batch(), self.relaxation.as_ref().map(Relaxation::batch));
        let mut truths = Vec::with_capacity(count);
        for first in (0..count).step_by(LANES) {
            let lanes = 0..LANES.min(count - first);
            let value = |lane: usize, var: Var| {
                var.state().map_or(Interval::UNDEFINED, |axis| side(first + lane % lanes.len(), axis))
            };
            if let Some(relaxed) = &mut relaxed {
                relaxed.run(value);
            } else {
                lanes.clone().for_each(|lane| batch.load(lane, |var| value(lane, var)));
                batch.run();
            }
            let output =
                |output: usize| relaxed.as_ref().map_or_else(|| batch.output(output), |relaxed| relaxed.range(output));
            truths.extend(lanes.map(|lane| Self::joint((0..self.count).map(|own| output(own).get(lane).truth()))));
        }
        truths
    }

    /// Whether each of `cells` is part of the region.
    pub fn members(&self, grid: &Grid, cells: &[Coordinates], membership: Membership) -> Vec<bool> {
        let mut truths = self.on_boxes(cells.len(), |index, axis| grid.axes[axis].cell(cells[index][axis]));
        let undecided: Vec<_> = (0..cells.len()).filter(|&index| truths[index] == Truth::Maybe).collect();
        let inner = self.on_boxes(undecided.len(), |index, axis| {
            let side = grid.axes[axis].cell(cells[undecided[index]][axis]);
            Interval::new(side.lo + INSET * side.width(), side.hi - INSET * side.width())
        });
        for (index, _) in
            undecided.into_iter().zip(inner).filter(|(_, inner)| *inner != Truth::Maybe && self.relaxation.is_none())
        {
            let values = self.tape.enclose_exactly(|var| {
                let axis = var.axis();
                let cell = grid.axes[axis].exact_cell(cells[index][axis]);
                if membership == Membership::Touches { cell } else { cell.interior() }
            });
            truths[index] = Self::joint(values.iter().map(|value| ExactInterval::floats(value.as_ref()).truth()));
        }
        let least = if membership == Membership::Within { Truth::Always } else { Truth::Maybe };
        truths.into_iter().map(|truth| truth >= least).collect()
    }

    /// The member cells, on its own axes alone; zero on the others.
    fn member_cells(&self, grid: &Grid, membership: Membership) -> Vec<Coordinates> {
        // Whole slabs are ruled out first, so a small disc on a large grid costs little.
        let mut candidates = vec![vec![0]; grid.axes.len()];
        for own in self.axes() {
            let slabs = self.on_boxes(grid.axes[own].cells(), |index, axis| {
                if axis == own { grid.axes[axis].cell(index) } else { grid.axes[axis].range() }
            });
            candidates[own] = (0..slabs.len()).filter(|&index| slabs[index] != Truth::Never).collect();
        }
        let mut cells: Vec<Coordinates> = Vec::new();
        let counts: Coordinates = candidates.iter().map(Vec::len).collect();
        for_each_in_box(&counts, |picks| {
            cells.push(picks.iter().zip(&candidates).map(|(&pick, list)| list[pick]).collect())
        });
        let members: Vec<_> =
            cells.par_chunks(4096).flat_map_iter(|chunk| self.members(grid, chunk, membership)).collect();
        cells.into_iter().zip(members).filter_map(|(cell, is_member)| is_member.then_some(cell)).collect()
    }
}

/// Words and masks. Those of sets on different axes combine by adding the words and meeting the masks.
type Factor = Vec<(usize, u64)>;

fn factor(layout: &Layout, axes: &[usize], cells: impl Iterator<Item = usize>) -> Factor {
    let holds_bits = axes.contains(&layout.word_axis);
    let mut words: Factor =
        cells.map(|cell| layout.bit(cell)).map(|(word, bit)| (word, if holds_bits { bit } else { !0 })).collect();
    join_words(&mut words);
    words
}

fn paint(set: &mut CellSet, factors: &[Factor], word: usize, mask: u64) {
    match factors.split_first() {
        Some((first, rest)) => first.iter().for_each(|&(offset, bits)| paint(set, rest, word + offset, mask & bits)),
        None => set.words[word] |= mask,
    }
}

/// The cells that are part of any of `regions`.
pub fn classify(grid: &Grid, layout: &Layout, regions: &[Arc<Function>], membership: Membership) -> CellSet {
    let alternatives = regions.iter().flat_map(|region| {
        region.graph.flatten(Binary::Or, region.outputs[0]).into_iter().map(|condition| (&region.graph, condition))
    });
    let factors_of =
        |(graph, condition): (&Graph, Id)| {
            let groups: Vec<_> =
                graph.independent_conditions(condition).iter().map(|group| Conditions::new(graph, group)).collect();
            let bound = groups.iter().map(|group| {
                factor(layout, &group.axes(), group.member_cells(grid, membership).iter().map(|at| layout.cell(at)))
            });
            let free = (0..grid.axes.len()).filter(|axis| !groups.iter().any(|group| group.axes().contains(axis)));
            bound
                .chain(free.map(|axis| {
                    factor(layout, &[axis], (0..layout.sizes[axis]).map(|index| index * layout.strides[axis]))
                }))
                .collect()
        };
    let mut set = CellSet::empty(layout);
    for chunk in alternatives.collect::<Vec<_>>().chunks(256) {
        for factors in chunk.par_iter().copied().map(factors_of).collect::<Vec<Vec<Factor>>>() {
            paint(&mut set, &factors, 0, !0);
        }
    }
    set
}

/// The cells that the fixpoints start from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Labelling {
    pub blocked: CellSet,
    pub free: CellSet,
    /// Without the blocked cells: obstacles win.
    pub goal: CellSet,
    pub has_goal: bool,
}

impl Labelling {
    pub fn new(grid: &Grid, layout: &Layout, obstacles: &[Arc<Function>], goals: &[Arc<Function>]) -> Self {
        let blocked = classify(grid, layout, obstacles, Membership::Overlaps);
        Self {
            goal: classify(grid, layout, goals, Membership::Within).without(&blocked),
            free: blocked.complement(layout),
            blocked,
            has_goal: !goals.is_empty(),
        }
    }
}
