//! Looks for a box on which a condition holds throughout.

use crate::kernel::arithmetic::{Interval, LANES, Truth};
use crate::kernel::relax::Relaxation;
use crate::kernel::{Function, Tape, Var};

const MAX_BATCHES: usize = 2000;
/// How often one axis is halved at most.
const MAX_HALVINGS: usize = 44;

#[derive(Clone, Debug, PartialEq)]
pub enum Interior {
    /// The condition holds nowhere.
    Empty,
    NotFound,
    /// With a state inside.
    Found(Vec<f64>),
}

/// Whether the condition holds on some box within the states' `ranges`.
pub fn find_interior(condition: &Function, ranges: &[Interval]) -> Interior {
    let graph = &condition.graph;
    // Conditions that share no state are searched apart, so a thin wall costs one axis.
    let groups = graph.independent_conditions(condition.outputs[0]);
    let mut point: Vec<_> = ranges.iter().map(|range| range.mid()).collect();
    let mut found = true;
    for parts in groups {
        let tape = Tape::new(graph, &parts);
        match search(&tape, parts.len(), ranges) {
            Interior::Empty => return Interior::Empty,
            Interior::NotFound => found = false,
            Interior::Found(own) => {
                tape.vars().iter().filter_map(|var| var.state()).zip(own).for_each(|(state, x)| point[state] = x);
            }
        }
    }
    if found { Interior::Found(point) } else { Interior::NotFound }
}

/// Halves undecided boxes, by turns the widest and the narrowest: a region may be small, or thin.
fn search(tape: &Tape, conditions: usize, ranges: &[Interval]) -> Interior {
    if tape.vars().iter().any(|var| var.state().is_none()) {
        return Interior::NotFound;
    }
    let range_of = |var: &Var| var.state().map_or(Interval::UNDEFINED, |state| ranges[state]);
    let mut open = std::collections::VecDeque::from([(tape.vars().iter().map(range_of).collect::<Vec<_>>(), 0)]);
    let (mut batch, mut verdict) = (tape.batch(), Interior::Empty);
    for round in 0..MAX_BATCHES {
        let count = open.len().min(LANES);
        let boxes: Vec<_> =
            if round % 2 == 0 { open.drain(..count) } else { open.drain(open.len() - count..) }.collect();
        if boxes.is_empty() {
            return verdict;
        }
        for (lane, (sides, _)) in boxes.iter().enumerate() {
            sides.iter().enumerate().for_each(|(slot, &side)| batch.slot(slot).set(lane, side));
        }
        batch.run();
        for (lane, (sides, depth)) in boxes.into_iter().enumerate() {
            let truths = || (0..conditions).map(|output| batch.output(output).get(lane).truth());
            if truths().all(|truth| truth == Truth::Always) {
                return Interior::Found(sides.iter().map(|side| side.mid()).collect());
            } else if truths().any(|truth| truth == Truth::Never) {
                continue;
            } else if depth >= MAX_HALVINGS * sides.len() {
                verdict = Interior::NotFound;
                continue;
            }
            let axis = depth % sides.len();
            let (side, middle) = (sides[axis], sides[axis].mid());
            for half in [Interval::new(side.lo, middle), Interval::new(middle, side.hi)] {
                let mut child = sides.clone();
                child[axis] = half;
                open.push_back((child, depth + 1));
            }
        }
    }
    Interior::NotFound
}

impl Relaxation {
    /// For each box, what is known there of all of the outputs together, which are conditions on the states.
    pub fn truths(&self, boxes: &[Vec<Interval>]) -> Vec<Truth> {
        let mut relaxed = self.batch();
        let batch = |boxes: &[Vec<Interval>]| {
            relaxed.run(|lane, var| var.state().map_or(Interval::UNDEFINED, |axis| boxes[lane % boxes.len()][axis]));
            let truth = |lane: usize| {
                (0..self.outputs()).fold(Truth::Always, |all, output| all.min(relaxed.range(output).get(lane).truth()))
            };
            (0..boxes.len()).map(truth).collect::<Vec<_>>()
        };
        boxes.chunks(LANES).flat_map(batch).collect()
    }
}

/// False if `conditions` fail on each part of a box, which is halved on `axes` in turn while at most `max_open`
/// parts are undecided.
pub fn may_hold_in_parts(conditions: &Relaxation, sides: Vec<Interval>, axes: &[usize], max_open: usize) -> bool {
    let mut open = vec![sides];
    for &axis in axes.iter().cycle().take(MAX_HALVINGS * axes.len()) {
        let halves = |sides: &Vec<Interval>| {
            let Interval { lo, hi } = sides[axis];
            [(lo, sides[axis].mid()), (sides[axis].mid(), hi)]
                .map(|(lo, hi)| [&sides[..axis], &[Interval { lo, hi }], &sides[axis + 1..]].concat())
        };
        let parts: Vec<_> = open.iter().flat_map(halves).collect();
        let truths = conditions.truths(&parts);
        open = parts
            .into_iter()
            .zip(&truths)
            .filter_map(|(part, &truth)| (truth != Truth::Never).then_some(part))
            .collect();
        if open.is_empty() || open.len() > max_open || truths.contains(&Truth::Always) {
            break;
        }
    }
    !open.is_empty()
}
