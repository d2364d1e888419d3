//! Refutes clauses for a network with curved activations, a batch of boxes at a time.

use super::boxes::{Findings, Open, Prover, keep_possible, narrow};
use super::budgets::{BATCHES_PER_DIVE, SLOPE_WEIGHT};
use super::problem::Problem;
use crate::kernel::ROUNDING;
use crate::kernel::arithmetic::{Interval, LANES};
use crate::kernel::relax::{Relaxation, Relaxed};
use crate::search::dive;

pub struct Smooth<'s> {
    problem: &'s Problem<'s>,
    relaxed: Relaxed<'s>,
}

/// An excess on a box.
#[derive(Clone, Default)]
struct Bound {
    least: f64,
    /// The least value of the form at the centre.
    offset: f64,
    rises: Vec<f64>,
    branching_scores: Vec<f64>,
}

impl<'s> Smooth<'s> {
    pub fn new(problem: &'s Problem<'s>, relaxation: &'s Relaxation) -> Self {
        Self { problem, relaxed: relaxation.batch() }
    }

    /// For each box, its bound on each excess that some box needs.
    fn bounds(&mut self, boxes: &[Open]) -> Vec<Vec<Bound>> {
        self.relaxed.run_on(boxes.len(), ROUNDING, |lane, axis| boxes[lane].sides[axis]);
        let clauses = boxes.iter().flat_map(|open| &open.clauses);
        let mut needed: Vec<_> = clauses.flat_map(|&clause| &self.problem.clauses[clause as usize].1).collect();
        needed.sort_unstable();
        needed.dedup();
        let axes = 0..boxes[0].sides.len();
        let mut bounds = vec![vec![Bound::default(); self.problem.is_strict.len()]; boxes.len()];
        for &excess in needed {
            let form = self.relaxed.affine(excess);
            for (lane, bounds) in bounds.iter_mut().enumerate() {
                let rises = axes.clone().map(|axis| form.rise(lane, axis)).collect();
                let branching_scores =
                    axes.clone().map(|axis| form.branching_score(lane, axis, SLOPE_WEIGHT)).collect();
                bounds[excess] =
                    Bound { least: form.range.lo[lane], offset: form.offset(lane).lo, rises, branching_scores };
            }
        }
        bounds
    }

    /// Narrows a box, and gives the bound that is nearest to refuting its hardest clause.
    fn refute(&self, open: &mut Open, bounds: &[Bound]) -> Bound {
        let (whole, clauses) = (open.sides.clone(), open.clauses.clone());
        let centre: Vec<_> = whole.iter().map(|side| side.mid()).collect();
        let of_clause = |clause: u32| self.problem.clauses[clause as usize].1.iter().map(|&excess| &bounds[excess]);
        keep_possible(open, |position, sides| {
            of_clause(clauses[position]).all(|Bound { least, offset, rises, .. }| {
                let slope = |axis: usize| match whole[axis].radius() {
                    0.0 => Interval::ZERO,
                    radius => Interval::point(rises[axis]) * Interval::point(radius).recip(),
                };
                (*least <= 0.0 || least.is_nan()) && narrow(sides, &centre, Interval::point(*offset), slope)
            })
        });
        let nearest =
            open.clauses.iter().filter_map(|&clause| of_clause(clause).max_by(|a, b| a.least.total_cmp(&b.least)));
        let level =
            Bound { rises: vec![0.0; whole.len()], branching_scores: vec![0.0; whole.len()], ..Bound::default() };
        nearest.min_by(|a, b| a.least.total_cmp(&b.least)).cloned().unwrap_or(level)
    }
}

impl Prover for Smooth<'_> {
    fn sample(&mut self, root: &Open, points: &[Vec<f64>]) -> Findings {
        let mut findings = Findings::default();
        for points in points.chunks(LANES) {
            self.relaxed.run_on(points.len(), ROUNDING, |lane, axis| Interval::point(points[lane][axis]));
            for (lane, point) in points.iter().enumerate() {
                findings.probe(self.problem, &root.clauses, point, |excess| self.relaxed.range(excess).get(lane).mid());
            }
        }
        findings
    }

    fn explore(&mut self, root: &Open) -> Findings {
        let mut findings = Findings::default();
        let mut tries_corner = false;
        let left = dive(vec![root.clone()], LANES, BATCHES_PER_DIVE, |boxes, stack| {
            tries_corner = !tries_corner;
            let bounds = self.bounds(boxes);
            let guides: Vec<_> =
                boxes.iter_mut().zip(&bounds).map(|(open, bounds)| self.refute(open, bounds)).collect();
            let left: Vec<_> = boxes.drain(..).zip(guides).filter(|(open, _)| !open.clauses.is_empty()).collect();
            // By turns, the corner where the bound is least, and the centre.
            let coordinate = |(side, &rise): (&Interval, &f64)| match rise {
                _ if !tries_corner || rise == 0.0 => side.mid(),
                0.0.. => side.lo,
                _ => side.hi,
            };
            let point = |(open, guide): &(Open, Bound)| open.sides.iter().zip(&guide.rises).map(coordinate).collect();
            let points: Vec<Vec<f64>> = left.iter().map(point).collect();
            if !points.is_empty() {
                self.relaxed.run_on(points.len(), ROUNDING, |lane, axis| Interval::point(points[lane][axis]));
            }
            for (lane, (open, guide)) in left.into_iter().enumerate() {
                let excess = |excess: usize| self.relaxed.range(excess).get(lane).mid();
                let miss = findings.probe(self.problem, &open.clauses, &points[lane], excess);
                stack.extend(findings.halve(Open { miss, ..open }, &guide.branching_scores));
            }
        });
        Findings { open: left, ..findings }
    }
}
