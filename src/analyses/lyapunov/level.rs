//! Finds the greatest level below which a candidate's obligations hold, by taking the lowest boxes first.

use std::ops::ControlFlow;

use super::budgets::{HEADROOM, LEAST_GAIN, MAX_ATTEMPTS, MAX_CLOSE_CALLS, MAX_ROUND, PATIENCE, RESOLUTION, SHORTFALL};
use crate::kernel::Piece;
use crate::kernel::arithmetic::{Exact, Interval, Precision};
use crate::kernel::lyapunov::{Checks, Finding, Flaw, Obligations};
use crate::search::{Monitor, Queue, Search, Stop, branch_and_bound};

#[derive(Clone, Debug, Default)]
pub struct Level {
    /// Zero if none is proven.
    pub level: f64,
    pub bounded: usize,
    /// The equilibrium lies in it. Empty if that is not shown.
    pub equilibrium: Vec<Interval>,
    /// What stopped it, unless the budget or the expected level did, and where.
    pub flaws: Vec<(Flaw, Vec<f64>)>,
    pub stop: Stop,
    /// The centres of some of the lowest boxes that were left open.
    pub close_calls: Vec<Vec<f64>>,
}

pub struct Prover<'p> {
    pub obligations: &'p Obligations,
    pub ranges: &'p [Interval],
    /// The most boxes for one attempt.
    pub budget: usize,
    pub monitor: &'p dyn Monitor,
}

/// One search up to an expected level. Its queue has each box by a lower bound on v.
struct Attempt<'a> {
    prover: &'a Prover<'a>,
    result: Level,
    /// For each box that a disturbance may push upward, its lower bound and the least level at which it is in order.
    needs: Vec<(f64, f64)>,
    /// After how many boxes the gain is looked at next, and the lowest bound when it last was.
    next_look: usize,
    last_lowest: f64,
}

/// Rounds a bound that is not negative down, so that boxes of about equal bounds share a priority.
fn coarse(least: f64) -> f64 {
    f64::from_bits(least.to_bits() & (!0 << 42))
}

impl Search for Attempt<'_> {
    type Open = Piece;
    type Job = (f64, Piece);
    type Findings = Vec<Finding>;
    const JOBS_PER_TASK: usize = MAX_ROUND / 4;

    fn select(&mut self, queue: &mut Queue<Piece>) -> ControlFlow<Stop, Vec<Self::Job>> {
        let result = &mut self.result;
        if result.bounded >= self.prover.budget {
            return ControlFlow::Break(Stop::OutOfWork);
        }
        let Some(lowest) = queue.lowest().filter(|&lowest| lowest <= result.level) else {
            return ControlFlow::Break(Stop::Found);
        };
        if result.bounded >= self.next_look {
            if lowest < self.last_lowest * (1.0 + LEAST_GAIN) {
                return ControlFlow::Break(Stop::Stalled);
            }
            self.next_look = result.bounded * 3 / 2;
            self.last_lowest = lowest;
        }
        let round = queue.take(MAX_ROUND, |least| least <= result.level);
        result.bounded += round.len();
        self.prover.monitor.advance(round.len());
        ControlFlow::Continue(round)
    }

    fn branch(&mut self, boxes: &[Self::Job], findings: Vec<Finding>, queue: &mut Queue<Piece>) -> ControlFlow<Stop> {
        let result = &mut self.result;
        for ((inherited, piece), finding) in boxes.iter().zip(findings) {
            let [least, most] = [finding.value[0].max(*inherited), finding.value[1]];
            let Some(flaw) = finding.flaw.filter(|_| least <= result.level) else {
                self.needs.extend((finding.needs > 0.0).then_some((least, finding.needs)));
                continue;
            };
            let mut limit = |level: f64| {
                result.level = result.level.min(level);
                result.flaws.push((flaw, piece.centre(self.prover.ranges)));
            };
            if finding.rises {
                limit(SHORTFALL * most);
            }
            match piece.split(&finding.branching_scores).filter(|_| most - least > RESOLUTION * least) {
                Some(halves) => halves.into_iter().for_each(|half| queue.push(coarse(least), half)),
                None => limit(least.next_down()),
            }
        }
        ControlFlow::Continue(())
    }
}

impl Prover<'_> {
    /// Also gives the least level at which the boxes that a disturbance may push upward are in order.
    fn attempt(&self, expected: f64) -> (Level, f64) {
        let Self { obligations, ranges, .. } = *self;
        let result = Level { level: expected, equilibrium: obligations.equilibrium.clone(), ..Level::default() };
        let mut attempt = Attempt { prover: self, result, needs: Vec::new(), next_look: PATIENCE, last_lowest: 0.0 };
        let mut queue = Queue::of(0.0, [Piece::whole(ranges.len())]);
        let check = |checks: &mut Checks<'_>, boxes: &[(f64, Piece)]| {
            checks.check(boxes.iter().map(|(_, piece)| piece), ranges, HEADROOM * expected)
        };
        self.monitor.expect(self.budget);
        attempt.result.stop = branch_and_bound(&mut attempt, &mut queue, || obligations.checks(), check);
        let Attempt { mut result, needs, .. } = attempt;
        // Exports of either precision hold the level exactly.
        let below_open = queue.lowest().map_or(f64::MAX, f64::next_down);
        let level = Exact::from_float(result.level.min(below_open).min(f32::MAX.into()));
        result.level = Precision::Float32.floor(&level.unwrap_or_default()).max(0.0);
        let left = queue.take(MAX_ROUND, |least| least <= expected);
        result.close_calls =
            left.iter().step_by(left.len() / MAX_CLOSE_CALLS + 1).map(|(_, piece)| piece.centre(ranges)).collect();
        let needed = needs.into_iter().filter(|need| need.0 <= result.level).fold(0.0, |most, need| need.1.max(most));
        (result, needed)
    }

    /// `expected` is the least value of v at which sampling found a fault.
    pub fn prove(&self, expected: f64) -> Level {
        let mut expected = SHORTFALL * expected;
        let mut failure = Level::default();
        for _ in 0..MAX_ATTEMPTS {
            let (mut result, needed) = self.attempt(expected);
            failure.bounded += result.bounded;
            failure.flaws.append(&mut result.flaws);
            if needed <= result.level {
                return Level { bounded: failure.bounded, flaws: failure.flaws, ..result };
            }
            expected = result.level;
        }
        failure.flaws.extend(
            failure
                .flaws
                .is_empty()
                .then(|| (Flaw::Invariance, self.obligations.equilibrium.iter().map(|x| x.mid()).collect())),
        );
        failure
    }
}
