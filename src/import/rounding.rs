//! Writes the roundings of a float computation into the graph, as error terms.
//!
//! Rounding `n` is `Var::Disturbance(n)`, anywhere in [-1, 1], times a bound that follows the operands' sizes.
//! With every such variable at zero, the graph is the exact function.
//!
//! A long sum of ReLUs gets a tighter bound. Adding a zero is exact, and no partial sum is larger than the total of
//! the terms of one sign, which is half of the terms' magnitudes plus half of the sum's own.

use super::Refusal;
use crate::kernel::arithmetic::{Binary, Exact, Precision, Unary};
use crate::kernel::{Graph, Id, Node, Var};

/// The most terms that all sums together may hold.
const MAX_TERMS: usize = 8 * crate::import::MAX_WEIGHTS;
/// More than all the operations of one sum can lose by flushing subnormal numbers to zero.
const FLUSHED: f64 = f32::MIN_POSITIVE as f64 * (8 * MAX_TERMS) as f64;
/// Covers the rounding of the bounds themselves.
const SLACK: f64 = 1.0001;
/// Among fewer ReLUs, counting those that are zero gains too little.
const MIN_RECTIFIED: usize = 8;

/// The sizes of the terms of a sum. Its error bound holds however a runtime orders, fuses or distributes it.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    /// Each stands for its node's magnitude times the weight.
    parts: Vec<(Id, f64)>,
    constant: f64,
    /// The unit roundoffs of all the roundings that one term may go through, added up.
    roundoff: f64,
    /// The part of `roundoff` that stands for additions, with one unit roundoff for each.
    additions: f64,
    /// The terms that are often zero, each with the unit roundoff of the addition that it then spares.
    rectified: Vec<(Id, f64)>,
    /// Bounds every sum of products of its constants that may be formed on the way.
    gain: f64,
}

impl Terms {
    pub fn of(graph: &Graph, id: Id) -> Self {
        Self::default().with(graph, id, 1.0)
    }

    /// With one more term, `weight` times `id`.
    pub fn with(mut self, graph: &Graph, id: Id, weight: f64) -> Self {
        let constant = graph.constant(id).map(|value| value.magnitude());
        match constant {
            Some(size) => self.constant += weight.abs() * size,
            None => self.parts.push((id, weight.abs())),
        }
        self.gain += weight.abs().max(1.0) * constant.map_or(1.0, |size| size.max(1.0));
        self
    }

    pub fn plus(mut self, other: Self) -> Self {
        self.parts.extend(other.parts);
        self.constant += other.constant;
        self.roundoff += other.roundoff;
        self.additions += other.additions;
        self.rectified.extend(other.rectified);
        self.gain += other.gain;
        self
    }

    pub fn times(mut self, factor: f64) -> Self {
        self.parts.iter_mut().for_each(|part| part.1 *= factor.abs());
        self.constant *= factor.abs();
        self.gain *= factor.abs().max(1.0);
        self
    }

    /// The same sum, where a partial result may be scaled by up to `factor` and back.
    pub fn by_way_of(self, factor: f64) -> Self {
        Self { gain: self.gain * factor, ..self }
    }

    pub fn rounded(self, times: usize, precision: Precision) -> Self {
        Self { roundoff: self.roundoff + times as f64 * precision.unit_roundoff(), ..self }
    }

    /// Notes that of its roundings, one fewer than `summands` are the additions that join those.
    pub fn joining(mut self, graph: &Graph, summands: &[Id], precision: Precision) -> Self {
        let is_rectified = |id: &&Id| matches!(graph.node(**id), Node::Binary(Binary::Max | Binary::Min, ..));
        self.rectified.extend(summands.iter().filter(is_rectified).map(|&id| (id, precision.unit_roundoff())));
        self.additions += summands.len().saturating_sub(1) as f64 * precision.unit_roundoff();
        self
    }
}

/// The roundings of one graph.
#[derive(Debug, Default)]
pub struct Roundings {
    count: usize,
    /// Since the last [`Self::guarded`]: the magnitudes of all terms, the greatest gain, and how many terms were held.
    sizes: Vec<Id>,
    gain: f64,
    held: usize,
}

impl Roundings {
    /// Counts a sum that is kept. Returns whether all of them are within the limit.
    pub(super) fn hold(&mut self, terms: &Terms) -> bool {
        self.held += terms.parts.len();
        self.held <= MAX_TERMS
    }

    /// At least `constant` plus the weighted `parts`, none of which is negative.
    fn bound(&mut self, graph: &mut Graph, constant: f64, parts: Vec<(Id, f64)>) -> Id {
        let mut exact = |bound: f64| {
            Exact::from_float(SLACK * bound).unwrap_or_else(|| {
                self.gain = f64::INFINITY;
                Exact::ZERO
            })
        };
        graph.sum(exact(constant), parts.into_iter().map(|(id, weight)| (id, exact(weight))))
    }

    fn within(&mut self, graph: &mut Graph, bound: Id) -> Id {
        let share = graph.var(Var::Disturbance(self.count));
        self.count += 1;
        graph.mul(share, bound)
    }

    /// How far a float evaluation of a sum may be from its exact `value`, unless it overflows.
    pub fn error(&mut self, graph: &mut Graph, terms: &Terms, value: Option<Id>) -> Id {
        // A runtime may move an earlier factor behind this sum, where it scales what was flushed.
        self.gain = if terms.roundoff < 0.5 { self.gain.max(terms.gain) } else { f64::INFINITY };
        let flushed = FLUSHED * self.gain;
        let relative = terms.roundoff / (1.0 - terms.roundoff);
        let sizes: Vec<_> = terms.parts.iter().map(|&(id, weight)| (graph.unary(Unary::Abs, id), weight)).collect();
        self.sizes.extend(sizes.iter().map(|size| size.0));
        let scaled = |factor: f64, floor: f64| sizes.iter().map(move |&(id, weight)| (id, factor * weight + floor));
        let Some(value) = value.filter(|_| terms.rectified.len() >= MIN_RECTIFIED) else {
            let bound = self.bound(graph, relative * terms.constant + flushed, scaled(relative, flushed).collect());
            return self.within(graph, bound);
        };
        // Earlier errors enlarge a partial sum, and later ones the error that it leaves.
        let half = 0.5 * (1.0 + 2.0 * relative).powi(3);
        let spared: f64 = terms.rectified.iter().map(|term| term.1).sum();
        // A product's error is a share of its own term, and the terms together are at most twice the larger total.
        let least_rate = 2.0 * (terms.roundoff - terms.additions) + terms.additions - spared;
        let is_nonzero = |&(id, roundoff): &(Id, f64)| {
            let sign = graph.unary(Unary::Sign, id);
            (graph.unary(Unary::Abs, sign), roundoff)
        };
        let counted = terms.rectified.iter().map(is_nonzero).collect();
        let rate = self.bound(graph, least_rate, counted);
        let floor = flushed / least_rate;
        let parts = scaled(half, floor).chain([(graph.unary(Unary::Abs, value), half)]).collect();
        let larger_total = self.bound(graph, half * terms.constant + floor, parts);
        let bound = graph.mul(rate, larger_total);
        self.within(graph, bound)
    }

    /// `results`, without a value wherever one of the sums since the last call may overflow `precision`.
    pub fn guarded(&mut self, graph: &mut Graph, results: &[Id], precision: Precision) -> Result<Vec<Id>, Refusal> {
        let largest = if precision == Precision::Float32 { f32::MAX.into() } else { f64::MAX };
        let mut sizes = std::mem::take(&mut self.sizes);
        sizes.sort_unstable();
        sizes.dedup();
        // Rounding at most doubles a sum.
        let share = 4.0 * self.gain / largest;
        (self.gain, self.held) = (0.0, 0);
        if share >= 1.0 {
            let hint = "its weights are too large for their type, or its sums too long";
            return Err(Refusal::new("its rounding errors have no bound", hint));
        }
        if sizes.is_empty() {
            return Ok(results.to_vec());
        }
        let bound = self.bound(graph, share, sizes.into_iter().map(|size| (size, share)).collect());
        let used = self.within(graph, bound);
        let room = graph.sum(Exact::ONE, [(used, (-1).into())]);
        let guard = graph.unary(Unary::Sqrt, room);
        Ok(results.iter().map(|&result| graph.sum(Exact::ZERO, [(result, Exact::ONE), (guard, Exact::ZERO)])).collect())
    }
}
