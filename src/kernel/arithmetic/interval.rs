//! Float intervals with outward rounding, written without branches so that they vectorise.

use std::ops::{Add, Mul, Neg, Sub};

/// A closed interval with finite ends, or undefined (both ends NaN).
///
/// Undefined means that the value may not exist somewhere in the operands, or overflowed.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Interval {
    pub lo: f64,
    pub hi: f64,
}

/// Covers underflow, and is large enough that its products are not subnormal, which is slow.
pub(super) const TINY: f64 = 1e-150;

#[inline(always)]
pub(super) fn down(x: f64) -> f64 {
    x - x.abs() * f64::EPSILON
}

#[inline(always)]
pub(super) fn up(x: f64) -> f64 {
    x + x.abs() * f64::EPSILON
}

#[inline(always)]
pub(super) fn least(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline(always)]
pub(super) fn most(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

impl Interval {
    pub const UNDEFINED: Self = Self::point(f64::NAN);
    pub const ZERO: Self = Self::point(0.0);
    pub const ONE: Self = Self::point(1.0);

    #[inline(always)]
    pub const fn point(x: f64) -> Self {
        Self { lo: x, hi: x }
    }

    /// Undefined unless both ends are finite.
    #[inline(always)]
    pub fn new(lo: f64, hi: f64) -> Self {
        let poison = (hi - lo) * 0.0;
        Self { lo: lo + poison, hi: hi + poison }
    }

    #[inline(always)]
    pub fn symmetric(radius: f64) -> Self {
        Self::new(-radius, radius)
    }

    #[inline(always)]
    pub fn is_defined(self) -> bool {
        self.lo <= self.hi
    }

    /// A float near the middle; not a bound.
    #[inline(always)]
    pub fn mid(self) -> f64 {
        0.5 * self.lo + 0.5 * self.hi
    }

    /// A bound on the distance from [`Self::mid`] to either end.
    #[inline(always)]
    pub fn radius(self) -> f64 {
        up(most(self.mid() - self.lo, self.hi - self.mid()))
    }

    /// The width, rounded to nearest; not a bound.
    #[inline(always)]
    pub fn width(self) -> f64 {
        self.hi - self.lo
    }

    #[inline(always)]
    pub fn magnitude(self) -> f64 {
        most(-self.lo, self.hi)
    }

    #[inline(always)]
    pub fn contains(self, other: Self) -> bool {
        (self.lo <= other.lo) & (other.hi <= self.hi)
    }

    /// `a` if `condition` holds, else `b`; a blend rather than a jump.
    #[inline(always)]
    pub fn pick(condition: bool, a: Self, b: Self) -> Self {
        Self { lo: if condition { a.lo } else { b.lo }, hi: if condition { a.hi } else { b.hi } }
    }

    #[inline(always)]
    pub(super) fn only_if(self, condition: bool) -> Self {
        Self::pick(condition, self, Self::UNDEFINED)
    }

    // `least` and `most` pass on a NaN in their second operand, so only the first needs a test.
    #[inline(always)]
    pub fn hull(self, other: Self) -> Self {
        Self { lo: least(self.lo, other.lo), hi: most(self.hi, other.hi) }.only_if(self.is_defined())
    }

    /// Narrows `self` by a second enclosure of the same value, if that one is defined.
    #[inline(always)]
    pub fn meet(self, other: Self) -> Self {
        Self { lo: most(other.lo, self.lo), hi: least(other.hi, self.hi) }
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        Self { lo: least(self.lo, other.lo), hi: least(self.hi, other.hi) }.only_if(self.is_defined())
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self { lo: most(self.lo, other.lo), hi: most(self.hi, other.hi) }.only_if(self.is_defined())
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self { lo: most(0.0, most(self.lo, -self.hi)), hi: self.magnitude() }
    }

    #[inline(always)]
    pub fn square(self) -> Self {
        self.abs() * self.abs()
    }

    #[inline(always)]
    pub fn recip(self) -> Self {
        let nonzero = (self.lo > 0.0) | (self.hi < 0.0);
        Self::new(down(1.0 / self.hi) - TINY, up(1.0 / self.lo) + TINY).only_if(nonzero)
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self::new(down(self.lo.sqrt()), up(self.hi.sqrt()))
    }

    /// `self` to a positive whole power.
    #[inline(always)]
    pub fn powi(self, exponent: u32) -> Self {
        let power = |mut base: Self| {
            let (mut result, mut rest) = (Self::ONE, exponent);
            while rest > 1 {
                if rest % 2 == 1 {
                    result = result * base;
                }
                (base, rest) = (base * base, rest / 2);
            }
            result * base
        };
        if exponent.is_multiple_of(2) {
            power(self.abs())
        } else {
            Self::new(power(Self::point(self.lo)).lo, power(Self::point(self.hi)).hi)
        }
    }
}

impl Add for Interval {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        // A sum that underflows is exact, so a relative step is enough and zero stays zero.
        Self::new(down(self.lo + other.lo), up(self.hi + other.hi))
    }
}

impl Neg for Interval {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { lo: -self.hi, hi: -self.lo }
    }
}

impl Sub for Interval {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Interval {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let (a, b) = (self.lo * other.lo, self.lo * other.hi);
        let (c, d) = (self.hi * other.lo, self.hi * other.hi);
        let (plus, minus) = (self.lo >= 0.0, self.hi <= 0.0);
        let (other_plus, other_minus) = (other.lo >= 0.0, other.hi <= 0.0);
        // Where the sign is known, underflow cannot cross zero: `sqrt(x * x)` stays defined.
        let below = if (plus & other_plus) | (minus & other_minus) { 0.0 } else { TINY };
        let above = if (plus & other_minus) | (minus & other_plus) { 0.0 } else { TINY };
        let (lo, hi) = (least(least(a, b), least(c, d)), most(most(a, b), most(c, d)));
        let flushed = |x: f64| if x.abs() < TINY { 0.0 } else { x };
        Self::new(down(flushed(lo)) - below, up(flushed(hi)) + above)
    }
}
