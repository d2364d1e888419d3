//! Writes the roundings of a float computation into the graph, as error terms.
//!
//! Rounding `n` is `Var::Disturbance(n)`, anywhere in [-1, 1], times a bound that follows the operands' sizes.
//! With every such variable at zero, the graph is the exact function.

use super::Refusal;
use crate::kernel::arithmetic::{Exact, Precision, Unary};
use crate::kernel::{Graph, Id, Var};

/// The most terms that all sums together may hold.
const MAX_TERMS: usize = 8 * crate::import::MAX_WEIGHTS;
/// More than all the operations of one sum can lose by flushing subnormal numbers to zero.
const FLUSHED: f64 = f32::MIN_POSITIVE as f64 * (8 * MAX_TERMS) as f64;
/// Covers the rounding of the bounds themselves.
const SLACK: f64 = 1.0001;

/// The sizes of the terms of a sum. Its error bound holds however a runtime orders, fuses or distributes it.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    /// Each stands for its node's magnitude times the weight.
    parts: Vec<(Id, f64)>,
    constant: f64,
    /// The unit roundoffs of all the roundings that one term may go through, added up.
    roundoff: f64,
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

    fn within(&mut self, graph: &mut Graph, constant: f64, parts: Vec<(Id, f64)>) -> Id {
        let mut exact = |bound: f64| {
            Exact::from_float(SLACK * bound).unwrap_or_else(|| {
                self.gain = f64::INFINITY;
                Exact::ZERO
            })
        };
        let bound = graph.sum(exact(constant), parts.into_iter().map(|(id, weight)| (id, exact(weight))));
        let share = graph.var(Var::Disturbance(self.count));
        self.count += 1;
        graph.mul(share, bound)
    }

    /// How far a float evaluation of a sum may be from its exact value, unless it overflows.
    pub fn error(&mut self, graph: &mut Graph, terms: &Terms) -> Id {
        // A runtime may move an earlier factor behind this sum, where it scales what was flushed.
        self.gain = if terms.roundoff < 0.5 { self.gain.max(terms.gain) } else { f64::INFINITY };
        let flushed = FLUSHED * self.gain;
        let relative = terms.roundoff / (1.0 - terms.roundoff);
        let part = |&(id, weight): &(Id, f64)| (graph.unary(Unary::Abs, id), relative * weight + flushed);
        let parts: Vec<_> = terms.parts.iter().map(part).collect();
        self.sizes.extend(parts.iter().map(|part| part.0));
        self.within(graph, relative * terms.constant + flushed, parts)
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
        let used = self.within(graph, share, sizes.into_iter().map(|size| (size, share)).collect());
        let room = graph.sum(Exact::ONE, [(used, (-1).into())]);
        let guard = graph.unary(Unary::Sqrt, room);
        Ok(results.iter().map(|&result| graph.sum(Exact::ZERO, [(result, Exact::ONE), (guard, Exact::ZERO)])).collect())
    }
}
