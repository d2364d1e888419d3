//! Halves the inputs' boxes until every clause is refuted on each, taking first those nearest to a witness.

use std::collections::BinaryHeap;

use smallvec::SmallVec;

use super::kinked::Kinked;
use super::smooth::Smooth;
use super::witness::Replay;
use super::{Answer, Problem};
use crate::diagnostic::Diagnostic;
use crate::kernel::Sides;
use crate::kernel::arithmetic::Interval;
use crate::kernel::axis_to_split;
use crate::kernel::relax::{Piecewise, Relaxation};
use crate::parallel::in_tasks;
use crate::search::random::Random;
use crate::span::Span;

const BOXES_PER_ROUND: usize = 16;
const SAMPLES_PER_ROUND: usize = 768;
/// Past this much memory the newest boxes come first, so that the queue grows no further.
const MAX_QUEUE_BYTES: usize = 256 << 20;
const MAX_BATCH_BYTES: usize = 1 << 30;
/// Once rounding has ruled out `unsat`, a witness is sought for this many more rounds.
const LAST_ROUNDS: usize = 64;

#[derive(Clone)]
pub struct Open {
    pub sides: Sides,
    /// The clauses that are not yet refuted on it.
    pub clauses: SmallVec<[u32; 4]>,
    /// How far the best point seen in its parent was from meeting a clause.
    pub miss: f64,
}

/// What became of a box and its parts.
#[derive(Default)]
pub struct Findings {
    pub open: Vec<Open>,
    /// A clause, and a point that seems to meet it.
    pub candidates: Vec<(usize, Vec<f64>)>,
    pub has_given_up: bool,
}

impl Findings {
    /// The most candidates that are replayed.
    pub const MAX_CANDIDATES: usize = 4;

    /// How far `excesses`, those of `point`, are from meeting one of `clauses`.
    pub fn probe(
        &mut self,
        problem: &Problem<'_>,
        clauses: &[u32],
        point: &[f64],
        excess: impl Fn(usize) -> f64,
    ) -> f64 {
        let miss = |&clause: &u32| {
            let excesses = problem.clauses[clause as usize].1.iter().map(|&own| excess(own));
            (excesses.fold(f64::MIN, |most, own| if own <= most { most } else { own }), clause as usize)
        };
        let Some((miss, clause)) = clauses.iter().map(miss).min_by(|a, b| a.0.total_cmp(&b.0)) else { return f64::MAX };
        if miss <= 0.0 {
            self.candidates.push((clause, point.to_vec()));
        }
        miss
    }

    /// The halves of a box, on the axis with the most `branching_scores`.
    pub fn halve(&mut self, open: Open, branching_scores: &[f64]) -> impl Iterator<Item = Open> + use<> {
        let has_room = |&axis: &usize| {
            open.sides[axis].lo < open.sides[axis].mid() && open.sides[axis].mid() < open.sides[axis].hi
        };
        let axis = axis_to_split(
            (0..open.sides.len()).filter(has_room),
            |axis| branching_scores[axis],
            |axis| open.sides[axis].width(),
        );
        if axis.is_none() {
            self.has_given_up = true;
            let point: Vec<_> = open.sides.iter().map(|side| side.mid()).collect();
            self.candidates.extend(open.clauses.iter().map(|&clause| (clause as usize, point.clone())));
        }
        let halves = axis.map(|axis| {
            let (mut lower, mut upper) = (open.clone(), open);
            let middle = lower.sides[axis].mid();
            (lower.sides[axis].hi, upper.sides[axis].lo) = (middle, middle);
            [lower, upper]
        });
        halves.into_iter().flatten()
    }
}

/// Narrows `sides` to where `constant + Σ slope * (x - centre) <= 0` can hold. Returns whether it can.
pub fn narrow(sides: &mut [Interval], centre: &[f64], constant: Interval, slope: impl Fn(usize) -> Interval) -> bool {
    let term = |axis: usize, side: Interval| slope(axis) * (side - Interval::point(centre[axis]));
    let least = (0..sides.len()).fold(constant, |sum, axis| sum + Interval::point(term(axis, sides[axis]).lo));
    for (axis, side) in sides.iter_mut().enumerate() {
        // From its best end, an axis may go on until it has used up what the others leave.
        let room = Interval::point(-least.lo) * slope(axis).abs().recip();
        if room.hi < side.width() && slope(axis).lo > 0.0 {
            side.hi = side.hi.min((Interval::point(side.lo) + room).hi.max(side.lo));
        } else if room.hi < side.width() {
            side.lo = side.lo.max((Interval::point(side.hi) - room).lo.min(side.hi));
        }
    }
    least.lo <= 0.0 || least.lo.is_nan()
}

/// Keeps the clauses that `remains` leaves a box for, and narrows `open` to the hull of those boxes.
pub fn keep_possible(open: &mut Open, mut remains: impl FnMut(usize, &mut Sides) -> bool) {
    let (mut hull, mut position): (Option<Sides>, _) = (None, 0);
    open.clauses.retain(|_| {
        let mut sides = open.sides.clone();
        position += 1;
        if !remains(position - 1, &mut sides) {
            return false;
        }
        hull.iter().flatten().zip(&mut sides).for_each(|(earlier, side)| *side = side.hull(*earlier));
        hull = Some(sides);
        true
    });
    open.sides = hull.unwrap_or_default();
}

struct Ranked(Open);

impl Ord for Ranked {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        other.0.miss.total_cmp(&self.0.miss)
    }
}

impl PartialOrd for Ranked {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Ranked {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Ranked {}

pub trait Prover {
    /// Bounds a box and some of its parts.
    fn explore(&mut self, root: &Open) -> Findings;
    /// Tries points of a box.
    fn sample(&mut self, root: &Open, points: &[Vec<f64>]) -> Findings;
}

enum Task<'t> {
    Explore(Open),
    Sample(&'t Open, Random),
}

impl Task<'_> {
    fn run(&self, prover: &mut impl Prover) -> Findings {
        match self {
            Self::Explore(open) => prover.explore(open),
            Self::Sample(root, random) => {
                let mut random = random.clone();
                let point = |_| root.sides.iter().map(|side| random.favouring_ends(side.lo, side.hi)).collect();
                prover.sample(root, &(0..SAMPLES_PER_ROUND).map(point).collect::<Vec<_>>())
            }
        }
    }
}

fn run<P: Prover>(
    problem: &Problem<'_>,
    roots: &[Open],
    is_late: &(dyn Fn() -> bool + Sync),
    prover: impl Fn() -> P + Sync,
) -> Answer {
    let max_queued = MAX_QUEUE_BYTES / (size_of::<Open>() + problem.network.inputs * size_of::<Interval>());
    let (mut queue, mut newest): (BinaryHeap<_>, _) = (roots.iter().cloned().map(Ranked).collect(), Vec::new());
    let (mut replay, mut random, mut has_given_up) = (Replay::new(problem), Random(0), false);
    let is_rounded = problem.property.precision.is_some();
    let mut rounds_left = LAST_ROUNDS;
    while !(queue.is_empty() && newest.is_empty()) && rounds_left > 0 {
        rounds_left -= usize::from(is_rounded && has_given_up);
        // No halving gets below the rounding errors. A single point shows whether they are all that is left.
        let point = queue.peek().filter(|_| is_rounded).map(|Ranked(best): &Ranked| {
            let sides = best.sides.iter().map(|side| Interval::point(side.mid())).collect();
            Task::Explore(Open { sides, ..best.clone() })
        });
        // Bounds give no direction where a network is flat, so each round also tries random points.
        let sample = Task::Sample(&roots[random.below(roots.len())], Random(random.bits()));
        let next = || newest.pop().or_else(|| queue.pop().map(|ranked| ranked.0)).map(Task::Explore);
        let round: Vec<_> = std::iter::from_fn(next).take(BOXES_PER_ROUND).chain([sample]).chain(point).collect();
        for findings in in_tasks(&round, 1, &prover, |prover, task| (!is_late()).then(|| task[0].run(prover))) {
            let Some(findings) = findings else { return Answer::Timeout };
            let mut candidates = findings.candidates.iter().take(Findings::MAX_CANDIDATES);
            if let Some(answer) = candidates.find_map(|(clause, point)| replay.witness(*clause, point)) {
                return answer;
            }
            has_given_up |= findings.has_given_up;
            if queue.len() < max_queued {
                queue.extend(findings.open.into_iter().map(Ranked))
            } else {
                newest.extend(findings.open)
            }
        }
    }
    if has_given_up { Answer::Unknown } else { Answer::Unsat }
}

pub fn search(problem: &Problem<'_>, is_late: &(dyn Fn() -> bool + Sync)) -> Result<Answer, Diagnostic> {
    let mut numbers = 0..;
    let root = |case: &crate::analyses::vnnlib::Case| Open {
        sides: case.sides().collect(),
        clauses: numbers.by_ref().take(case.clauses.len()).collect(),
        miss: f64::MIN,
    };
    let roots: Vec<_> = problem.property.cases.iter().map(root).collect();
    let hull = |a: Sides, b: Sides| a.iter().zip(b).map(|(a, b)| a.hull(b)).collect();
    let Some(ranges) = roots.iter().map(|root| root.sides.clone()).reduce(hull) else { return Ok(Answer::Unsat) };
    if let Some(function) = Piecewise::new(&problem.excesses, &ranges) {
        return Ok(run(problem, &roots, is_late, || Kinked::new(problem, &function)));
    }
    let relaxation = Relaxation::new(&problem.excesses, ranges.len());
    if relaxation.bytes() > MAX_BATCH_BYTES {
        let hint = "rav halves boxes of inputs, which suits networks with few inputs";
        return Err(Diagnostic::error(Span::default(), "this network has too many inputs for its size", hint));
    }
    Ok(run(problem, &roots, is_late, || Smooth::new(problem, &relaxation)))
}
