//! What a walk over a graph can compute with. A new kind of bound is a new [`Number`].

use crate::kernel::RoundedSum;
use crate::kernel::arithmetic::{Binary, Exact, ExactInterval, Interval, LANES, Lanes, Unary};

/// A constant of a sum, in the form that each kind of number needs.
#[derive(Clone, Debug)]
pub struct Coefficient {
    pub exact: Exact,
    pub floats: Interval,
    pub nearest: f64,
}

impl Coefficient {
    pub(super) fn new(exact: &Exact) -> Self {
        let floats = exact.enclosure();
        let nearest = if floats.lo == floats.hi { floats.lo } else { exact.approximate() };
        Self { exact: exact.clone(), floats, nearest }
    }
}

/// The meaning of each kind of node. To gain from vector instructions, the methods must be inlined.
pub trait Number: Sized + 'static {
    fn constant(value: &Coefficient) -> Self;
    /// A constant that has no exact form.
    fn enclosed(value: Interval) -> Self;
    fn add_scaled(&mut self, factor: &Coefficient, term: &Self);
    fn rounded<'n>(sum: &RoundedSum, terms: impl Iterator<Item = &'n Self> + Clone) -> Self;
    fn unary(op: Unary, x: &Self) -> Self;
    fn binary(op: Binary, a: &Self, b: &Self) -> Self;
    fn select(condition: &Self, yes: &Self, no: &Self) -> Self;
}

/// Intervals, for many boxes at once.
impl Number for Lanes {
    #[inline(always)]
    fn constant(value: &Coefficient) -> Self {
        Self::splat(value.floats)
    }

    #[inline(always)]
    fn enclosed(value: Interval) -> Self {
        Self::splat(value)
    }

    #[inline(always)]
    fn add_scaled(&mut self, factor: &Coefficient, term: &Self) {
        self.add_scaled(factor.floats, term);
    }

    #[inline(always)]
    fn rounded<'n>(sum: &RoundedSum, terms: impl Iterator<Item = &'n Self> + Clone) -> Self {
        let mut result = Self::splat(Interval::ZERO);
        for lane in 0..LANES {
            result.set(lane, sum.enclose(terms.clone().map(|term| term.get(lane))));
        }
        result
    }

    #[inline(always)]
    fn unary(op: Unary, x: &Self) -> Self {
        let mut result = Self::splat(Interval::ZERO);
        result.unary(op, x);
        result
    }

    #[inline(always)]
    fn binary(op: Binary, a: &Self, b: &Self) -> Self {
        let mut result = Self::splat(Interval::ZERO);
        result.binary(op, a, b);
        result
    }

    #[inline(always)]
    fn select(condition: &Self, yes: &Self, no: &Self) -> Self {
        let mut result = Self::splat(Interval::ZERO);
        result.select(condition, yes, no);
        result
    }
}

/// An interval with exact ends wherever the operations allow. None is undefined.
impl Number for Option<ExactInterval> {
    fn constant(value: &Coefficient) -> Self {
        Some(ExactInterval::point(value.exact.clone()))
    }

    fn enclosed(value: Interval) -> Self {
        ExactInterval::from_floats(value)
    }

    fn add_scaled(&mut self, factor: &Coefficient, term: &Self) {
        *self = self.take().and_then(|sum| Some(sum.add(&Self::binary(Binary::Mul, &Self::constant(factor), term)?)));
    }

    fn rounded<'n>(sum: &RoundedSum, terms: impl Iterator<Item = &'n Self> + Clone) -> Self {
        Self::enclosed(sum.enclose(terms.map(|term| ExactInterval::floats(term.as_ref()))))
    }

    fn unary(op: Unary, x: &Self) -> Self {
        ExactInterval::unary(op, x.as_ref())
    }

    fn binary(op: Binary, a: &Self, b: &Self) -> Self {
        ExactInterval::binary(op, a.as_ref(), b.as_ref())
    }

    fn select(condition: &Self, yes: &Self, no: &Self) -> Self {
        ExactInterval::select(condition.as_ref(), yes.as_ref(), no.as_ref())
    }
}
