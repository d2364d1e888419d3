//! Proves the boxes of the states' ranges on which a label cannot change.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use serde::{Deserialize, Serialize};

use crate::kernel::arithmetic::{Exact, Interval, LANES};
use crate::kernel::relax::{LabelBounds, Labeller};
use crate::kernel::{Piece, Stability, State};
use crate::parallel::in_tasks;
use crate::search::Monitor;

/// The budget and the coverage are looked at after this many pieces of the queue.
const PIECES_PER_ROUND: usize = 256;
/// How many halvings deep a piece of the queue is followed at once.
const DIVE: usize = 7;
/// More than the faces' and the sum's rounding can add to a share.
const SHARE_ERROR: f64 = 1e-12;
const PROGRESS_STEPS: usize = 1 << 20;

/// Why the mesh went no further.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// No box is left to halve.
    MinWidth,
    Coverage,
    Budget,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
    pub stop: Stop,
    pub covers_all: bool,
}

impl Stable {
    pub fn share(&self) -> f64 {
        self.shares.values().fold(0.0, |sum, share| sum + share)
    }

    /// Whether it meets `coverage`, or without one has any box.
    pub fn covers(&self, coverage: Option<&Exact>) -> bool {
        self.covers_all || self.share() - SHARE_ERROR >= coverage.map_or(0.0, |share| share.enclosure().hi)
    }

    /// Each box's pieces of the axes, and its label.
    pub fn boxes(&self) -> impl Iterator<Item = (&[u32], i64)> {
        self.pieces.chunks((self.pieces.len() / self.labels.len().max(1)).max(1)).zip(self.labels.iter().copied())
    }
}

/// What became of some pieces and their parts.
#[derive(Default)]
struct Findings {
    proven: Vec<(Piece, i64)>,
    /// Each with its [`price`].
    open: Vec<Reverse<(u32, Piece)>>,
    bounded: usize,
    has_given_up: bool,
}

/// Grows with the work that proving a unit of volume in this piece will take. The cheapest pieces go first.
fn price(piece: &Piece, looseness: f64) -> u32 {
    const PER_HALVING: u32 = 10;
    const PER_DOUBLING: u32 = 7;
    // An integer logarithm orders the queue alike on every machine. The square resolves half doublings.
    let half_doublings = ((looseness * looseness) as u64).max(1).ilog2().min(40);
    piece.depth() as u32 * PER_HALVING + half_doublings * PER_DOUBLING / 2
}

struct Explorer {
    ranges: Vec<Interval>,
    max_halvings: Vec<u32>,
}

impl Explorer {
    /// Bounds `pieces` and their parts. Generations are counted back from the finest, so that the last is whole.
    fn explore(&self, label_bounds: &mut LabelBounds<'_>, pieces: &[Piece]) -> Findings {
        let finest: usize = self.max_halvings.iter().map(|&halvings| halvings as usize).sum();
        let (mut findings, mut stack) = (Findings::default(), Vec::new());
        stack.extend(pieces.iter().rev().map(|piece| (piece.clone(), 0)));
        let mut batch: Vec<(Piece, usize)> = Vec::new();
        while !stack.is_empty() {
            batch.extend(stack.drain(stack.len().saturating_sub(label_bounds.batch_size())..));
            findings.bounded += batch.len();
            label_bounds.bound(batch.iter().map(|(piece, level)| (piece.sides(&self.ranges), *level)));
            for (lane, (piece, level)) in batch.drain(..).enumerate() {
                if let Some(label) = label_bounds.label(lane) {
                    findings.proven.push((piece, label));
                    continue;
                }
                match piece.axis_to_split(
                    |&axis| piece.halvings(axis) < self.max_halvings[axis],
                    label_bounds.branching_scores(lane),
                ) {
                    None => findings.has_given_up = true,
                    Some(axis) if (finest - piece.depth()).is_multiple_of(DIVE) => {
                        let price = price(&piece, label_bounds.looseness(lane));
                        findings.open.extend(piece.halves(axis).map(|half| Reverse((price, half))));
                    }
                    Some(axis) => stack.extend(piece.halves(axis).into_iter().rev().map(|half| (half, level + 1))),
                }
            }
        }
        findings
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
    let (pieces, labels, shares) = Default::default();
    let mut stable = Stable { pieces, labels, shares, bounded: 0, stop: Stop::MinWidth, covers_all: false };
    let (mut queue, mut has_given_up, mut shown) =
        (BinaryHeap::from([Reverse((0, Piece::whole(states.len())))]), false, 0);
    monitor.expect(PROGRESS_STEPS);
    while !queue.is_empty() {
        let affordable = (claim.budget.saturating_sub(stable.bounded) >> DIVE).max(1);
        let round: Vec<_> =
            std::iter::from_fn(|| Some(queue.pop()?.0.1)).take(PIECES_PER_ROUND.min(affordable)).collect();
        let explore = |label_bounds: &mut LabelBounds<'_>, pieces: &[Piece]| explorer.explore(label_bounds, pieces);
        for findings in in_tasks(&round, LANES / 8, || labeller.start(), explore) {
            for (piece, label) in findings.proven {
                *stable.shares.entry(label).or_default() += 0.5_f64.powi(piece.depth() as i32);
                stable.pieces.extend(piece.0);
                stable.labels.push(label);
            }
            queue.extend(findings.open);
            stable.bounded += findings.bounded;
            has_given_up |= findings.has_given_up;
        }
        let wanted = claim.coverage.as_ref().map_or(1.0, Exact::approximate);
        let done = (stable.share() / wanted).max(stable.bounded as f64 / claim.budget as f64);
        let steps = (done.min(1.0) * PROGRESS_STEPS as f64) as usize;
        monitor.advance(steps.saturating_sub(std::mem::replace(&mut shown, steps)));
        stable.stop = match claim.coverage.as_ref() {
            _ if queue.is_empty() => break,
            wanted @ Some(_) if stable.covers(wanted) => Stop::Coverage,
            _ if stable.bounded >= claim.budget => Stop::Budget,
            _ => continue,
        };
        break;
    }
    Stable { covers_all: queue.is_empty() && !has_given_up, ..stable }
}
