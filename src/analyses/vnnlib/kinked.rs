//! Refutes clauses for a piecewise-linear network. A dive goes depth first, on ever smaller restrictions.

use std::array::from_fn;

use super::boxes::{Findings, Open, Prover, keep_possible, narrow};
use super::budgets::{BOXES_PER_DIVE, FIRST_STEP, MAX_CANDIDATES, MAX_LEVELS, ROUNDS, SLOPE_WEIGHT, STEP_DECAY};
use super::problem::Problem;
use crate::kernel::Floats;
use crate::kernel::arithmetic::Interval;
use crate::kernel::relax::{Objectives, Piecewise, Restrictions, Row, WIDTH};
use crate::search::dive;

/// A way to refute a clause: by one of its inequalities, or by a weighted sum of all.
#[derive(Clone, Copy)]
struct Attempt {
    /// Among the box's clauses.
    position: usize,
    excess: Option<usize>,
    /// The best lower bound that it found.
    least: f64,
}

pub struct Kinked<'k> {
    problem: &'k Problem<'k>,
    whole: &'k Piecewise,
    objectives: Objectives,
    attempts: Vec<Attempt>,
    /// For each attempt, the slopes of its best bound along the axes.
    slopes: Vec<f64>,
    /// For each attempt, what each axis costs it.
    branching_scores: Vec<f64>,
    mix: Vec<(usize, Row)>,
    values: [Vec<f64>; 3],
}

impl<'k> Kinked<'k> {
    pub fn new(problem: &'k Problem<'k>, whole: &'k Piecewise) -> Self {
        Self {
            problem,
            whole,
            objectives: Objectives::default(),
            attempts: Vec::new(),
            slopes: Vec::new(),
            branching_scores: Vec::new(),
            mix: Vec::new(),
            values: Default::default(),
        }
    }

    fn excesses(&self, open: &Open, position: usize) -> &'k [usize] {
        &self.problem.clauses[open.clauses[position] as usize].1
    }

    fn plan(&mut self, open: &Open) {
        self.attempts.clear();
        for position in 0..open.clauses.len() {
            let excesses = self.excesses(open, position);
            let ways = excesses.iter().copied().map(Some).chain((excesses.len() > 1).then_some(None));
            self.attempts.extend(ways.map(|excess| Attempt { position, excess, least: f64::MIN }));
        }
        for list in [&mut self.slopes, &mut self.branching_scores] {
            list.clear();
            list.resize(self.attempts.len() * open.sides.len(), 0.0);
        }
    }

    /// Improves the bounds of up to [`WIDTH`] attempts from `first` on. Spare lanes repeat them from other lines.
    fn optimise(&mut self, function: &Piecewise, open: &Open, first: usize) {
        let (count, axes) = (WIDTH.min(self.attempts.len() - first), function.inputs());
        let of_lane: [usize; WIDTH] = from_fn(|lane| first + lane % count);
        self.mix.clear();
        for (lane, Attempt { position, excess, .. }) in
            of_lane.map(|attempt| self.attempts[attempt]).into_iter().enumerate()
        {
            let excesses = if excess.is_some() { excess.as_slice() } else { self.excesses(open, position) };
            for &own in excesses {
                let index = self.mix.iter().position(|entry| entry.0 == own).unwrap_or(self.mix.len());
                self.mix.extend((index == self.mix.len()).then_some((own, [0.0; WIDTH])));
                self.mix[index].1[lane] = 1.0 / excesses.len() as f64;
            }
        }
        self.objectives.reset(function, from_fn(|lane| 1.0 / (1 + lane / count) as f64));
        let mut step = FIRST_STEP;
        for round in 0..ROUNDS {
            if round > 0 {
                self.objectives.improve(function, step);
                self.reweigh(function, &of_lane, step);
                step *= STEP_DECAY;
            }
            for (lane, least) in self.objectives.bound(function, &self.mix).into_iter().enumerate() {
                if least > self.attempts[of_lane[lane]].least {
                    self.attempts[of_lane[lane]].least = least;
                    let slopes = self.slopes[of_lane[lane] * axes..][..axes].iter_mut();
                    slopes.enumerate().for_each(|(axis, slope)| *slope = self.objectives.slope(lane, axis));
                }
            }
            let refuted =
                |own: &Attempt| self.attempts.iter().any(|other| other.position == own.position && other.least > 0.0);
            if self.attempts[first..first + count].iter().all(refuted) {
                return;
            }
        }
        for lane in 0..count {
            let own = self.attempts[first + lane];
            if own.least <= 0.0
                && self.attempts.iter().all(|other| other.position != own.position || other.least <= own.least)
            {
                self.objectives.branching_scores(
                    function,
                    &self.mix,
                    lane,
                    &mut self.branching_scores[(first + lane) * axes..][..axes],
                );
            }
        }
    }

    /// Shifts each weighted sum towards the inequality that is most violated where its bound is least.
    fn reweigh(&mut self, function: &Piecewise, of_lane: &[usize; WIDTH], step: f64) {
        let is_mixed = of_lane.map(|attempt| self.attempts[attempt].excess.is_none());
        if !is_mixed.contains(&true) {
            return;
        }
        let mut most = [(f64::MIN, 0); WIDTH];
        for (index, (excess, weights)) in self.mix.iter().enumerate() {
            for (lane, value) in self.objectives.at_worst(function, *excess).into_iter().enumerate() {
                most[lane] = if weights[lane] > 0.0 && value > most[lane].0 { (value, index) } else { most[lane] };
            }
        }
        for lane in (0..WIDTH).filter(|&lane| is_mixed[lane] && most[lane].0 > f64::MIN) {
            let share = step * (0.75 + 0.1 * lane as f64);
            self.mix.iter_mut().for_each(|(_, weights)| weights[lane] *= 1.0 - share);
            self.mix[most[lane].1].1[lane] += share;
        }
    }

    /// Drops the refuted clauses, and narrows the box to where the bounds leave room for the others.
    fn narrow(&self, function: &Piecewise, open: &mut Open) {
        let axes = function.inputs();
        let radii: Floats = open.sides.iter().map(|side| side.radius()).collect();
        keep_possible(open, |position, sides| {
            let own = self.attempts.iter().zip(self.slopes.chunks(axes)).filter(|(own, _)| own.position == position);
            own.clone().all(|(attempt, _)| attempt.least <= 0.0)
                && own.into_iter().all(|(attempt, slopes)| {
                    let rises = || slopes.iter().zip(&radii);
                    if -attempt.least > 2.0 * rises().map(|(slope, radius)| slope.abs() * radius).sum::<f64>() {
                        return true;
                    }
                    let rise = |(slope, radius): (&f64, &f64)| Interval::point(slope.abs()) * Interval::point(*radius);
                    let constant = rises().map(rise).fold(Interval::point(attempt.least), |sum, rise| sum + rise);
                    narrow(sides, function.centre(), constant, |axis| Interval::point(slopes[axis]))
                })
        });
    }

    /// For each of `clauses` that `open` still has, the attempt that came nearest.
    fn nearest(&self, clauses: &[u32], open: &Open) -> impl Iterator<Item = usize> + Clone {
        let left = (0..clauses.len()).filter(|&position| open.clauses.contains(&clauses[position]));
        left.filter_map(|position| {
            let own = (0..self.attempts.len()).filter(|&attempt| self.attempts[attempt].position == position);
            own.max_by(|&a, &b| self.attempts[a].least.total_cmp(&self.attempts[b].least))
        })
    }

    /// Narrows a box and probes it. Unless that refutes all its clauses, it gives each axis's branching score.
    fn bound(&mut self, function: &Piecewise, open: &mut Open, findings: &mut Findings) -> Option<Floats> {
        self.plan(open);
        (0..self.attempts.len()).step_by(WIDTH).for_each(|first| self.optimise(function, open, first));
        let Open { sides: whole, clauses, .. } = open.clone();
        self.narrow(function, open);
        if open.clauses.is_empty() {
            return None;
        }
        let axes = function.inputs();
        let nearest: smallvec::SmallVec<[_; 8]> = self.nearest(&clauses, open).collect();
        let hardest = nearest.iter().min_by(|&&a, &&b| self.attempts[a].least.total_cmp(&self.attempts[b].least));
        let [point, sources, excesses] = &mut self.values;
        let slope = |axis: usize| hardest.map_or(0.0, |attempt| self.slopes[attempt * axes + axis]);
        open.miss = f64::MAX;
        for is_corner in [false, true] {
            point.clear();
            point.extend(open.sides.iter().enumerate().map(|(axis, side)| match is_corner {
                true if slope(axis) > 0.0 => side.lo,
                true => side.hi,
                false => side.mid(),
            }));
            function.estimate(point, sources, excesses);
            open.miss = open.miss.min(findings.probe(self.problem, &open.clauses, point, |excess| excesses[excess]));
        }
        let branching_scores = |axis: usize| {
            let of = |attempt: &usize| {
                self.branching_scores[attempt * axes + axis]
                    + SLOPE_WEIGHT * self.slopes[attempt * axes + axis].abs() * whole[axis].radius()
            };
            nearest.iter().map(of).sum::<f64>() * open.sides[axis].width() / whole[axis].width()
        };
        Some((0..axes).map(branching_scores).collect())
    }
}

impl Prover for Kinked<'_> {
    fn sample(&mut self, root: &Open, points: &[Vec<f64>]) -> Findings {
        let mut findings = Findings::default();
        let mut restrictions = Restrictions::default();
        let function = restrictions.restrict(self.whole, &root.sides, 0, true);
        let [_, sources, excesses] = &mut self.values;
        for point in points {
            function.estimate(point, sources, excesses);
            findings.probe(self.problem, &root.clauses, point, |excess| excesses[excess]);
        }
        findings
    }

    fn explore(&mut self, root: &Open) -> Findings {
        let mut findings = Findings::default();
        let mut restrictions = Restrictions::default();
        let left = dive(vec![(root.clone(), 0)], 1, BOXES_PER_DIVE, |batch, stack| {
            for (mut open, level) in batch.drain(..) {
                if level == MAX_LEVELS || findings.candidates.len() >= MAX_CANDIDATES {
                    findings.open.push(open);
                    continue;
                }
                let function = restrictions.restrict(self.whole, &open.sides, level, false);
                if let Some(branching_scores) = self.bound(function, &mut open, &mut findings) {
                    stack.extend(findings.halve(open, &branching_scores).map(|half| (half, level + 1)));
                }
            }
        });
        findings.open.extend(left.into_iter().map(|(open, _)| open));
        findings
    }
}
