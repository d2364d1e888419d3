//! Intervals with exact ends that may be open. Slow, and used only to settle ties at cell faces.

use std::cmp::Ordering;

use super::{Binary, Exact, Interval, Unary};

/// Ends that need more bits are rounded outward.
const MAX_BITS: usize = 2048;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct End {
    pub value: Exact,
    /// The value itself is never taken.
    pub open: bool,
}

/// A defined interval. Operations return `None` where a float interval would be undefined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExactInterval {
    pub lo: End,
    pub hi: End,
}

impl End {
    pub fn closed(value: Exact) -> Self {
        Self { value, open: false }
    }

    fn negated(&self) -> Self {
        Self { value: -&self.value, open: self.open }
    }

    fn plus(&self, other: &Self) -> Self {
        Self { value: &self.value + &other.value, open: self.open || other.open }
    }

    fn times(&self, other: &Self) -> Option<Self> {
        let annuls = |end: &Self| !end.open && end.value.is_zero();
        let open = (self.open || other.open) && !annuls(self) && !annuls(other);
        Some(Self { value: self.value.checked_mul(&other.value)?, open })
    }

    /// The end on the `side` of the other. Of two equal ends, it is open if both are.
    fn outer(&self, other: &Self, side: Ordering) -> Self {
        self.choose(other, side, self.open && other.open)
    }

    /// As [`Self::outer`], but of two equal ends it is open if either is.
    fn inner(&self, other: &Self, side: Ordering) -> Self {
        self.choose(other, side, self.open || other.open)
    }

    fn choose(&self, other: &Self, side: Ordering, open_if_equal: bool) -> Self {
        match self.value.cmp(&other.value) {
            Ordering::Equal => Self { value: self.value.clone(), open: open_if_equal },
            order if order == side => self.clone(),
            _ => other.clone(),
        }
    }
}

impl ExactInterval {
    pub fn closed(lo: Exact, hi: Exact) -> Self {
        Self { lo: End::closed(lo), hi: End::closed(hi) }
    }

    pub fn point(value: Exact) -> Self {
        Self::closed(value.clone(), value)
    }

    pub fn from_floats(x: Interval) -> Option<Self> {
        Some(Self::closed(Exact::from_float(x.lo)?, Exact::from_float(x.hi)?))
    }

    pub fn enclosure(&self) -> Interval {
        Interval::new(self.lo.value.enclosure().lo, self.hi.value.enclosure().hi)
    }

    /// The same interval without its ends.
    pub fn interior(mut self) -> Self {
        (self.lo.open, self.hi.open) = (true, true);
        self
    }

    fn negated(&self) -> Self {
        Self { lo: self.hi.negated(), hi: self.lo.negated() }
    }

    pub fn add(&self, other: &Self) -> Self {
        Self { lo: self.lo.plus(&other.lo), hi: self.hi.plus(&other.hi) }
    }

    fn hull(&self, other: &Self) -> Self {
        Self { lo: self.lo.outer(&other.lo, Ordering::Less), hi: self.hi.outer(&other.hi, Ordering::Greater) }
    }

    fn min(&self, other: &Self) -> Self {
        Self { lo: self.lo.outer(&other.lo, Ordering::Less), hi: self.hi.inner(&other.hi, Ordering::Less) }
    }

    fn max(&self, other: &Self) -> Self {
        Self { lo: self.lo.inner(&other.lo, Ordering::Greater), hi: self.hi.outer(&other.hi, Ordering::Greater) }
    }

    fn meet(&self, other: &Self) -> Self {
        Self { lo: self.lo.inner(&other.lo, Ordering::Greater), hi: self.hi.inner(&other.hi, Ordering::Less) }
    }

    fn abs(&self) -> Self {
        self.max(&self.negated()).max(&Self::point(Exact::ZERO))
    }

    fn mul(&self, other: &Self) -> Option<Self> {
        let by = |end: &End| {
            let (a, b) = (end.times(&other.lo)?, end.times(&other.hi)?);
            Some(Self { lo: a.outer(&b, Ordering::Less), hi: a.outer(&b, Ordering::Greater) })
        };
        let product = if self.lo == self.hi { by(&self.lo)? } else { by(&self.lo)?.hull(&by(&self.hi)?) };
        (product.lo.value.bits().max(product.hi.value.bits()) <= MAX_BITS).then_some(product)
    }

    fn recip(&self) -> Option<Self> {
        let flip = |end: &End| Some(End { value: Exact::ONE.checked_div(&end.value)?, open: end.open });
        let one_sign = self.lo.value > Exact::ZERO || self.hi.value < Exact::ZERO;
        one_sign.then(|| Some(Self { lo: flip(&self.hi)?, hi: flip(&self.lo)? }))?
    }

    fn sqrt(&self) -> Option<Self> {
        let floats = Self::from_floats(self.enclosure().sqrt())?;
        let root = |end: &End, rounded: End| {
            let guess = Exact::from_decimal(&format!("{:.12e}", end.value.approximate().sqrt()));
            let exact = guess.filter(|root| root.checked_mul(root).as_ref() == Some(&end.value));
            exact.map_or(rounded, |value| End { value, open: end.open })
        };
        Some(Self { lo: root(&self.lo, floats.lo), hi: root(&self.hi, floats.hi) })
    }

    /// Exact at the multiples of π/6 where the sine is rational.
    fn sin(&self) -> Option<Self> {
        const HALVES: [Option<i64>; 6] = [Some(0), Some(1), None, Some(2), None, Some(1)];
        let at = |end: &End| {
            let sixths = end.value.checked_div(&Exact::PI.scaled(1, 6)).and_then(|n| n.to_integer());
            let known = sixths
                .and_then(|n| Some(HALVES[n.rem_euclid(6) as usize]? * if n.rem_euclid(12) < 6 { 1 } else { -1 }));
            let exact = known.map(|halves| End { value: Exact::ONE.scaled(halves, 2), open: end.open });
            exact.map_or_else(
                || Self::from_floats(end.value.enclosure().sin()),
                |end| Some(Self { lo: end.clone(), hi: end }),
            )
        };
        let floats = self.enclosure();
        if floats.width() > 7.0 || floats.magnitude() > 1e6 || !floats.is_defined() {
            return None;
        }
        let mut range = at(&self.lo)?.hull(&at(&self.hi)?);
        let first = (floats.lo / std::f64::consts::PI) as i64 - 2;
        for branch in first..first + 7 {
            let extremum = Exact::PI.scaled(2 * branch + 1, 2);
            if self.lo.value < extremum && extremum < self.hi.value {
                range = range.hull(&Self::point((1 - 2 * branch.rem_euclid(2)).into()));
            }
        }
        Some(range)
    }

    fn is_negative(&self) -> bool {
        self.hi.value < Exact::ZERO || (self.hi.value.is_zero() && self.hi.open)
    }

    fn is_positive(&self) -> bool {
        self.negated().is_negative()
    }

    /// What `op` gives on an operand of known signs.
    fn by_sign(&self, op: Unary) -> Option<Self> {
        let lo = if self.is_positive() { 1.0 } else { -f64::from(self.lo.value < Exact::ZERO) };
        let hi = if self.is_negative() { -1.0 } else { f64::from(self.hi.value > Exact::ZERO) };
        Self::from_floats(op.enclose(Interval::new(lo, hi)))
    }

    pub fn unary(op: Unary, x: Option<&Self>) -> Option<Self> {
        let x = x?;
        let exact = match op {
            Unary::Fence(_) => Some(x.clone()),
            Unary::Abs => Some(x.abs()),
            Unary::Recip => x.recip(),
            Unary::Sqrt => x.sqrt(),
            Unary::Power(2) => x.abs().mul(&x.abs()),
            Unary::Sin => x.sin(),
            Unary::Cos => x.add(&Self::point(Exact::PI.scaled(1, 2))).sin(),
            Unary::Sign | Unary::Negative | Unary::NotPositive | Unary::IsZero => x.by_sign(op),
            _ => None,
        };
        exact.or_else(|| Self::from_floats(op.enclose(x.enclosure())))
    }

    pub fn binary(op: Binary, a: Option<&Self>, b: Option<&Self>) -> Option<Self> {
        let exact = match (op, a, b) {
            (Binary::Mul, Some(a), Some(b)) => a.mul(b),
            (Binary::Min, Some(a), Some(b)) => Some(a.min(b)),
            (Binary::Max, Some(a), Some(b)) => Some(a.max(b)),
            (Binary::Hull, Some(a), Some(b)) => Some(a.hull(b)),
            (Binary::Meet, Some(a), b) => Some(b.map_or_else(|| a.clone(), |b| a.meet(b))),
            _ => None,
        };
        exact.or_else(|| Self::from_floats(op.enclose(Self::floats(a), Self::floats(b))))
    }

    pub fn select(condition: Option<&Self>, yes: Option<&Self>, no: Option<&Self>) -> Option<Self> {
        match condition? {
            always if always.lo.value == Exact::ONE => yes.cloned(),
            never if never.hi.value.is_zero() => no.cloned(),
            _ => Some(yes?.hull(no?)),
        }
    }

    /// The float enclosure of a result that may be undefined.
    pub fn floats(x: Option<&Self>) -> Interval {
        x.map_or(Interval::UNDEFINED, Self::enclosure)
    }
}
