//! Looks for a box on which a condition holds throughout.

use super::cover::{Order, Outcome, cover};
use super::{Sides, halved};
use crate::kernel::arithmetic::{Interval, LANES, Truth};
use crate::kernel::relax::Relaxation;
use crate::kernel::{Function, Tape};

/// The editor asks on each change, so a search ends within milliseconds.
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
    let Some(whole) = tape.vars().iter().map(|var| Some(ranges[var.state()?])).collect::<Option<Sides>>() else {
        return Interior::NotFound;
    };
    let mut batch = tape.batch();
    let mut batches_left = MAX_BATCHES;
    let mut verdict = Interior::Empty;
    let covered = cover([(whole, 0)], Order::BothEnds(LANES), |boxes, _| {
        batches_left = batches_left.checked_sub(1).ok_or(Interior::NotFound)?;
        for (lane, (sides, _)) in boxes.iter().enumerate() {
            sides.iter().enumerate().for_each(|(slot, &side)| batch.slot(slot).set(lane, side));
        }
        batch.run();
        let outcome = |(lane, (sides, depth)): (usize, &(Sides, usize))| {
            let truths = (0..conditions).map(|output| batch.output(output).get(lane).truth());
            match truths.fold(Truth::Always, Truth::min) {
                Truth::Always => Err(Interior::Found(sides.iter().map(|side| side.mid()).collect())),
                Truth::Never => Ok(Outcome::Settled),
                _ if *depth >= MAX_HALVINGS * sides.len() => {
                    verdict = Interior::NotFound;
                    Ok(Outcome::Settled)
                }
                _ => Ok(Outcome::Halved(halved(sides, depth % sides.len()).map(|half| (half, depth + 1)))),
            }
        };
        boxes.iter().enumerate().map(outcome).collect()
    });
    covered.err().unwrap_or(verdict)
}

impl Relaxation {
    /// For each box, what is known there of all of the outputs together, which are conditions on the states.
    pub fn truths(&self, boxes: &[Sides]) -> Vec<Truth> {
        let mut relaxed = self.batch();
        let batch = |boxes: &[Sides]| {
            relaxed.run_on(boxes.len(), Interval::UNDEFINED, |lane, axis| boxes[lane][axis]);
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
pub fn may_hold_in_parts(conditions: &Relaxation, sides: Sides, axes: &[usize], max_open: usize) -> bool {
    let mut turns = axes.iter().cycle().take(MAX_HALVINGS * axes.len());
    let covered = cover([sides], Order::All, |parts, _| {
        let truths = conditions.truths(parts);
        let open = truths.iter().filter(|&&truth| truth != Truth::Never).count();
        let axis = turns.next().filter(|_| open <= max_open && !truths.contains(&Truth::Always));
        let outcome = |(part, truth): (&Sides, Truth)| match truth {
            Truth::Never => Ok(Outcome::Settled),
            _ => axis.map(|&axis| Outcome::Halved(halved(part, axis))).ok_or(()),
        };
        parts.iter().zip(truths).map(outcome).collect()
    });
    covered.is_err()
}
