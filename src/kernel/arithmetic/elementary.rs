//! Enclosures of the elementary functions. None of them calls the platform's libm.

use std::f64::consts::{FRAC_1_PI, FRAC_PI_2, PI};

use super::interval::{Interval, TINY, down, least, most, up};

/// π is `PI_HEAD + PI_TAIL`. The head has 30 bits, so its product with a half-turn count is exact.
const PI_HEAD: f64 = f64::from_bits(PI.to_bits() & !((1 << 23) - 1));
const PI_TAIL: f64 = (PI - PI_HEAD) + 1.224_646_799_147_353_2e-16;
/// Beyond this size, sine and cosine are only known to lie in [-1, 1].
const REDUCIBLE: f64 = 1_048_576.0;
/// Reduction errs by under 5e-16, the series' remainder by 2e-18 and Horner's rule by 7e-15.
const SINE_ERROR: f64 = 1.0e-14;

/// The Taylor coefficients of sin(r) / r in r², highest first.
const SINE_SERIES: [f64; 11] = {
    let mut series = [1.0; 11];
    let (mut k, mut factorial) = (1, 1.0);
    while k < 11 {
        factorial *= -((2 * k * (2 * k + 1)) as f64);
        series[10 - k] = 1.0 / factorial;
        k += 1;
    }
    series
};

/// Adding this leaves a number's nearest integer in the lowest bits.
const WHOLE_SHIFT: f64 = 6_755_399_441_055_744.0;

#[inline(always)]
fn nearest_whole(x: f64) -> f64 {
    (x + WHOLE_SHIFT) - WHOLE_SHIFT
}

/// sin(x + phase·π), the number of the monotone branch that holds it, and whether that rises.
#[inline(always)]
fn sine_branch(x: f64, phase: f64) -> (f64, f64, bool) {
    let branch = nearest_whole(x * FRAC_1_PI + phase);
    let turns = branch - phase;
    let r = (x - turns * PI_HEAD) - turns * PI_TAIL;
    let mut sum = 0.0;
    for coefficient in SINE_SERIES {
        sum = sum * (r * r) + coefficient;
    }
    let rises = branch == 2.0 * nearest_whole(0.5 * branch);
    (if rises { sum * r } else { -(sum * r) }, branch, rises)
}

/// About sin(x + phase·π).
#[inline(always)]
pub fn sine(x: f64, phase: f64) -> f64 {
    sine_branch(x, phase).0
}

/// ln 2 is `LN_2_HEAD + LN_2_TAIL`, and the head's products with small whole numbers are exact.
const LN_2_HEAD: f64 = 6.931_471_803_691_238e-1;
const LN_2_TAIL: f64 = 1.908_214_929_270_587_7e-10;
/// Beyond this, tanh is within 1e-17 of its limit.
const SATURATED: f64 = 20.0;
/// Relative. The series errs by under 1e-15, undoing the reduction triples that at most, and the rest adds 4e-16.
const TANH_ERROR: f64 = 4.0e-15;

/// The Taylor coefficients of (exp(r) - 1) / r, highest first.
const GROWTH_SERIES: [f64; 13] = {
    let mut series = [1.0; 13];
    let (mut k, mut factorial) = (1, 1.0);
    while k < 13 {
        factorial *= (k + 1) as f64;
        series[12 - k] = 1.0 / factorial;
        k += 1;
    }
    series
};

/// tanh within [`TANH_ERROR`], as g / (g + 2) for g = exp(2|x|) - 1. It vectorises.
#[inline(always)]
pub fn tanh(x: f64) -> f64 {
    let twice = 2.0 * least(SATURATED, x.abs());
    let doublings = nearest_whole(twice * std::f64::consts::LOG2_E);
    let r = (twice - doublings * LN_2_HEAD) - doublings * LN_2_TAIL;
    let mut sum = 0.0;
    for coefficient in GROWTH_SERIES {
        sum = sum * r + coefficient;
    }
    let power = f64::from_bits((doublings + (WHOLE_SHIFT + 1023.0)).to_bits() << 52);
    let growth = power * (sum * r) + (power - 1.0);
    (growth / (growth + 2.0)).copysign(x)
}

/// Widens values of pxfm, which are within an ulp, by twice that or more.
fn padded(lo: f64, hi: f64) -> Interval {
    Interval::new(down(down(down(lo))) - TINY, up(up(up(hi))) + TINY)
}

impl Interval {
    // A branch misjudged by rounding hides an extremum by under 1e-18, which the error covers.
    #[inline(always)]
    fn sine(self, phase: f64) -> Self {
        let (left, first, rises) = sine_branch(self.lo, phase);
        let (right, last, _) = sine_branch(self.hi, phase);
        let everything = (last - first > 1.5) | (self.magnitude() > REDUCIBLE);
        let turns = last > first;
        let lo = if everything | (turns & !rises) { -1.0 } else { least(left, right) - SINE_ERROR };
        let hi = if everything | (turns & rises) { 1.0 } else { most(left, right) + SINE_ERROR };
        Self { lo: most(-1.0, lo), hi: least(1.0, hi) }
    }

    #[inline(always)]
    pub fn sin(self) -> Self {
        self.sine(0.0)
    }

    #[inline(always)]
    pub fn cos(self) -> Self {
        self.sine(0.5)
    }

    fn rising(self, function: fn(f64) -> f64) -> Self {
        let lo = function(self.lo);
        padded(lo, if self.lo == self.hi { lo } else { function(self.hi) })
    }

    /// For a rising function through the origin, whose sign is that of its argument.
    fn rising_odd(self, function: fn(f64) -> f64) -> Self {
        let lo = if self.lo >= 0.0 { 0.0 } else { f64::MIN };
        let hi = if self.hi <= 0.0 { 0.0 } else { f64::MAX };
        self.rising(function).meet(Self { lo, hi })
    }

    fn non_negative(self) -> Self {
        self.max(Self::ZERO)
    }

    pub fn tan(self) -> Self {
        let no_pole = self.cos().recip().is_defined();
        if no_pole { self.rising(pxfm::f_tan) } else { Self::UNDEFINED }
    }

    pub fn asin(self) -> Self {
        self.rising_odd(pxfm::f_asin)
    }

    pub fn acos(self) -> Self {
        padded(pxfm::f_acos(self.hi), pxfm::f_acos(self.lo)).non_negative()
    }

    pub fn atan(self) -> Self {
        self.rising_odd(pxfm::f_atan)
    }

    pub fn sinh(self) -> Self {
        self.rising_odd(pxfm::f_sinh)
    }

    pub fn cosh(self) -> Self {
        self.abs().rising(pxfm::f_cosh).max(Self::ONE)
    }

    #[inline(always)]
    pub fn tanh(self) -> Self {
        let (lo, hi) = (tanh(self.lo), tanh(self.hi));
        let underflow = |crosses: bool| if crosses { TINY } else { 0.0 };
        let (lo, hi) = (if lo.abs() < TINY { 0.0 } else { lo }, if hi.abs() < TINY { 0.0 } else { hi });
        let below = lo - lo.abs() * TANH_ERROR - 2.0 * underflow(self.lo < 0.0);
        let above = hi + hi.abs() * TANH_ERROR + 2.0 * underflow(self.hi > 0.0);
        Self::new(below, above).meet(Self { lo: -1.0, hi: 1.0 })
    }

    pub fn exp(self) -> Self {
        self.rising(pxfm::f_exp).non_negative()
    }

    pub fn ln(self) -> Self {
        self.rising(pxfm::f_log)
    }

    #[inline(always)]
    pub fn sigmoid(self) -> Self {
        let half = Self::point(0.5);
        (half + half * (half * self).tanh()).meet(Self::new(0.0, 1.0))
    }

    fn over_corners(self, other: Self, function: fn(f64, f64) -> f64) -> Self {
        // Adding zero turns -0 into +0, which atan2 tells apart.
        let at = |a: f64, b: f64| function(a + 0.0, b + 0.0);
        let corners = [at(self.lo, other.lo), at(self.lo, other.hi), at(self.hi, other.lo), at(self.hi, other.hi)];
        let hull = corners.map(Self::point).into_iter().reduce(Self::hull).unwrap_or(Self::UNDEFINED);
        padded(hull.lo, hull.hi).only_if(self.is_defined() && other.is_defined())
    }

    /// The angle of the point (`x`, `self`), in (-π, π]. It is 0 at the origin.
    pub fn atan2(self, x: Self) -> Self {
        if self.angle_jumps(x) {
            let reach = if x.lo < 0.0 { PI } else { FRAC_PI_2 };
            return Self::symmetric(up(reach));
        }
        self.over_corners(x, pxfm::f_atan2)
    }

    /// Whether the box holds the origin, or crosses the cut along the negative x axis.
    pub fn angle_jumps(self, x: Self) -> bool {
        let origin = self.contains(Self::ZERO) && x.contains(Self::ZERO);
        origin || (x.lo < 0.0 && self.lo < 0.0 && self.hi >= 0.0)
    }

    /// A real power: of a positive base, or of zero if the exponent is positive.
    pub fn pow(self, exponent: Self) -> Self {
        let exists = self.lo > 0.0 || (self.lo == 0.0 && exponent.lo > 0.0);
        self.over_corners(exponent, pxfm::f_pow).non_negative().only_if(exists)
    }
}
