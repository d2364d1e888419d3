//! Halves the inputs' boxes until every clause is refuted on each, taking first those nearest to a witness.

use std::ops::ControlFlow;

use super::boxes::{Findings, Open, Prover};
use super::budgets::{
    BOXES_PER_ROUND, LAST_ROUNDS, MAX_BATCH_BYTES, MAX_CANDIDATES, MAX_QUEUE_BYTES, SAMPLES_PER_ROUND,
};
use super::kinked::Kinked;
use super::problem::Problem;
use super::property::Case;
use super::smooth::Smooth;
use super::witness::{Answer, Replay};
use crate::diagnostic::Diagnostic;
use crate::kernel::Sides;
use crate::kernel::arithmetic::Interval;
use crate::kernel::relax::{Piecewise, Relaxation};
use crate::search::random::Random;
use crate::search::{Queue, Search, Stop, branch_and_bound};
use crate::span::Span;

enum Job<'t> {
    Explore(Open),
    Sample(&'t Open, Random),
}

impl Job<'_> {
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

/// Its queue has each box by its `miss`.
struct Refutation<'r> {
    problem: &'r Problem<'r>,
    roots: &'r [Open],
    replay: Replay<'r>,
    random: Random,
    witness: Option<Answer>,
    has_given_up: bool,
    rounds_left: usize,
}

impl<'r> Search for Refutation<'r> {
    type Open = Open;
    type Job = Job<'r>;
    /// None after the timeout.
    type Findings = Option<Findings>;
    const JOBS_PER_TASK: usize = 1;

    fn select(&mut self, queue: &mut Queue<Open>) -> ControlFlow<Stop, Vec<Job<'r>>> {
        if self.rounds_left == 0 {
            return ControlFlow::Break(Stop::Stalled);
        }
        let is_rounded = self.problem.property.precision.is_some();
        self.rounds_left -= usize::from(is_rounded && self.has_given_up);
        let boxes = queue.take(BOXES_PER_ROUND, |_| true);
        // No halving gets below the rounding errors. A single point shows whether they are all that is left.
        let point = boxes.first().filter(|_| is_rounded).map(|(_, best)| {
            let sides = best.sides.iter().map(|side| Interval::point(side.mid())).collect();
            Job::Explore(Open { sides, ..best.clone() })
        });
        // Bounds give no direction where a network is flat, so each round also tries random points.
        let sample = Job::Sample(&self.roots[self.random.below(self.roots.len())], Random(self.random.bits()));
        let dives = boxes.into_iter().map(|(_, open)| Job::Explore(open));
        ControlFlow::Continue(dives.chain([sample]).chain(point).collect())
    }

    fn branch(&mut self, _: &[Job<'r>], findings: Option<Findings>, queue: &mut Queue<Open>) -> ControlFlow<Stop> {
        let Some(findings) = findings else { return ControlFlow::Break(Stop::OutOfWork) };
        let mut candidates = findings.candidates.iter().take(MAX_CANDIDATES);
        self.witness = candidates.find_map(|(clause, point)| self.replay.witness(*clause, point));
        self.has_given_up |= findings.has_given_up;
        let box_bytes = size_of::<Open>() + self.problem.network.inputs * size_of::<Interval>();
        for open in findings.open {
            let is_full = queue.count() * box_bytes >= MAX_QUEUE_BYTES;
            queue.push(if is_full { f64::NEG_INFINITY } else { open.miss }, open);
        }
        if self.witness.is_some() { ControlFlow::Break(Stop::Found) } else { ControlFlow::Continue(()) }
    }
}

fn run<P: Prover>(
    problem: &Problem<'_>,
    roots: &[Open],
    is_late: &(dyn Fn() -> bool + Sync),
    prover: impl Fn() -> P + Sync,
) -> Answer {
    let mut search = Refutation {
        problem,
        roots,
        replay: Replay::new(problem),
        random: Random(0),
        witness: None,
        has_given_up: false,
        rounds_left: LAST_ROUNDS,
    };
    let mut queue = Queue::of(f64::MIN, roots.iter().cloned());
    match branch_and_bound(&mut search, &mut queue, prover, |own, job| (!is_late()).then(|| job[0].run(own))) {
        Stop::Settled if !search.has_given_up => Answer::Unsat,
        Stop::OutOfWork => Answer::Timeout,
        _ => search.witness.unwrap_or(Answer::Unknown),
    }
}

pub fn search(problem: &Problem<'_>, is_late: &(dyn Fn() -> bool + Sync)) -> Result<Answer, Diagnostic> {
    let mut numbers = 0..;
    let root = |case: &Case| Open {
        sides: case.ranges.iter().map(|[lo, hi]| lo.enclosure().hull(hi.enclosure())).collect(),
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
