//! Proves the boxes of the states' ranges on which a label cannot change.

mod budgets;

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use crate::kernel::arithmetic::{Exact, Interval};
use crate::kernel::check::stability::meets;
use crate::kernel::relax::{LabelBounds, Labeller};
use crate::kernel::{Piece, Stability, State};
use crate::search::{Monitor, Queue, Search, Stop, branch_and_bound, dive};
use budgets::{BOXES_PER_ROUND, BOXES_PER_TASK, DIVE, PRICE_PER_DOUBLING, PRICE_PER_HALVING};

const PROGRESS_STEPS: usize = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stable {
    /// The proven [`Piece`]s, one after the other.
    #[serde(with = "crate::passes::plain_data")]
    pub pieces: Vec<u32>,
    #[serde(with = "crate::passes::plain_data")]
    pub labels: Vec<i64>,
    /// Of the whole range, for each label.
    pub shares: BTreeMap<i64, f64>,
    /// How many boxes were bounded.
    pub bounded: usize,
    /// `Settled` if the boxes cover the whole range, and `Stalled` if none of the others may be halved.
    pub stop: Stop,
}

impl Stable {
    pub fn share(&self) -> f64 {
        self.shares.values().fold(0.0, |sum, share| sum + share)
    }

    /// Whether it meets `coverage`, or without one has any box.
    pub fn covers(&self, coverage: Option<&Exact>) -> bool {
        self.stop == Stop::Settled || meets(self.share(), coverage)
    }

    /// Each box's pieces of the axes, and its label.
    pub fn boxes(&self) -> impl Iterator<Item = (&[u32], i64)> {
        self.pieces.chunks((self.pieces.len() / self.labels.len().max(1)).max(1)).zip(self.labels.iter().copied())
    }
}

/// A piece without a label, and the axis on which it is to be halved. The whole range is first tried as it is.
type Open = (Piece, Option<usize>);

/// What became of some pieces and their parts.
#[derive(Default)]
struct Findings {
    proven: Vec<(Piece, i64)>,
    /// Each with its [`price`].
    open: Vec<(u32, Open)>,
    bounded: usize,
    has_given_up: bool,
}

/// Grows with the work that proving a unit of volume in this piece will take. The cheapest pieces go first.
fn price(piece: &Piece, looseness: f64) -> u32 {
    // An integer logarithm orders the queue alike on every machine. The square resolves half doublings.
    let half_doublings = ((looseness * looseness) as u64).max(1).ilog2().min(40);
    piece.depth() as u32 * PRICE_PER_HALVING + half_doublings * PRICE_PER_DOUBLING / 2
}

struct Explorer {
    ranges: Vec<Interval>,
    max_halvings: Vec<u32>,
}

impl Explorer {
    /// Bounds the parts of `roots`. Generations are counted back from the finest, so that the last is whole.
    fn explore(&self, bounds: &mut LabelBounds<'_>, roots: &[Open]) -> Findings {
        let finest: usize = self.max_halvings.iter().map(|&halvings| halvings as usize).sum();
        let mut findings = Findings::default();
        let parts = |(piece, axis): &Open| axis.map_or(vec![piece.clone()], |axis| piece.halves(axis).into());
        // Where boxes come one by one, each is bounded by way of its parent.
        for roots in roots.chunks(bounds.batch_size()) {
            bounds.enter(&roots[0].0.sides(&self.ranges));
            let parts = roots.iter().flat_map(parts).rev().map(|part| (part, 1)).collect();
            dive(parts, bounds.batch_size(), usize::MAX, |batch, open| {
                findings.bounded += batch.len();
                bounds.bound(batch.iter().map(|(piece, level)| (piece.sides(&self.ranges), *level)));
                for (lane, (piece, level)) in batch.drain(..).enumerate() {
                    if let Some(label) = bounds.label(lane) {
                        findings.proven.push((piece, label));
                        continue;
                    }
                    match piece.axis_to_split(|axis| self.max_halvings[axis], bounds.branching_scores(lane)) {
                        None => findings.has_given_up = true,
                        axis if (finest - piece.depth()).is_multiple_of(DIVE) => {
                            findings.open.push((price(&piece, bounds.looseness(lane)), (piece, axis)));
                        }
                        Some(axis) => open.extend(piece.halves(axis).into_iter().rev().map(|half| (half, level + 1))),
                    }
                }
            });
        }
        findings
    }
}

struct Labelling<'l> {
    claim: &'l Stability,
    monitor: &'l dyn Monitor,
    stable: Stable,
    has_given_up: bool,
    /// Of [`PROGRESS_STEPS`].
    shown: usize,
}

impl Search for Labelling<'_> {
    type Open = Open;
    type Job = Open;
    type Findings = Findings;
    const JOBS_PER_TASK: usize = BOXES_PER_TASK;

    fn select(&mut self, queue: &mut Queue<Open>) -> ControlFlow<Stop, Vec<Open>> {
        let Stability { coverage, budget, .. } = self.claim;
        let (share, bounded) = (self.stable.share(), self.stable.bounded);
        let done = (share / coverage.as_ref().map_or(1.0, Exact::approximate)).max(bounded as f64 / *budget as f64);
        let steps = (done.min(1.0) * PROGRESS_STEPS as f64) as usize;
        self.monitor.advance(steps.saturating_sub(std::mem::replace(&mut self.shown, steps)));
        if coverage.is_some() && meets(share, coverage.as_ref()) {
            return ControlFlow::Break(Stop::Found);
        } else if bounded >= *budget {
            return ControlFlow::Break(Stop::OutOfWork);
        }
        let affordable = ((budget - bounded) >> (DIVE + 1)).clamp(1, BOXES_PER_ROUND);
        ControlFlow::Continue(queue.take(affordable, |_| true).into_iter().map(|(_, open)| open).collect())
    }

    fn branch(&mut self, _: &[Open], findings: Findings, queue: &mut Queue<Open>) -> ControlFlow<Stop> {
        for (piece, label) in findings.proven {
            *self.stable.shares.entry(label).or_default() += 0.5_f64.powi(piece.depth() as i32);
            self.stable.pieces.extend(piece.0);
            self.stable.labels.push(label);
        }
        findings.open.into_iter().for_each(|(price, open)| queue.push(price.into(), open));
        self.stable.bounded += findings.bounded;
        self.has_given_up |= findings.has_given_up;
        ControlFlow::Continue(())
    }
}

pub fn stability(states: &[State], claim: &Stability, monitor: &dyn Monitor) -> Stable {
    let halvings = |(state, least): (&State, &Exact)| {
        let is_split = |&halvings: &u32| (&state.hi - &state.lo).scaled(1, 1 << halvings) >= *least;
        (0..Piece::MAX_HALVINGS).take_while(is_split).count() as u32
    };
    let ranges: Vec<_> = states.iter().map(State::range).collect();
    let labeller = Labeller::new(&claim.label, &ranges);
    let explorer = Explorer { ranges, max_halvings: states.iter().zip(&claim.min_widths).map(halvings).collect() };
    let mut search = Labelling { claim, monitor, stable: Stable::default(), has_given_up: false, shown: 0 };
    let mut queue = Queue::of(0.0, [(Piece::whole(states.len()), None)]);
    monitor.expect(PROGRESS_STEPS);
    let stop =
        branch_and_bound(&mut search, &mut queue, || labeller.start(), |own, roots| explorer.explore(own, roots));
    let is_stalled = stop == Stop::Settled && search.has_given_up;
    Stable { stop: if is_stalled { Stop::Stalled } else { stop }, ..search.stable }
}
