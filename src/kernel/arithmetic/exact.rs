//! Exact numbers of the form a + b·π, with rational a and b: literals, cuts and cell centres.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Neg, Sub};
use std::sync::LazyLock;

use dashu_base::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

use super::Interval;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Exact {
    rational: RBig,
    pi: RBig,
}

const FIRST_PI_BITS: usize = 96;

/// Rationals on both sides of π, by Machin's formula in fixed point.
fn pi_bounds(bits: usize) -> [RBig; 2] {
    let unit = UBig::ONE << bits;
    let arccot = |x: u32| {
        let (mut power, mut sum, mut odd) = (IBig::from(unit.clone()) / x, IBig::ZERO, 1u32);
        while power != IBig::ZERO {
            sum += &power / odd;
            (power, odd) = (-power / (x * x), odd + 2);
        }
        sum
    };
    let pi = arccot(5) * 16 - arccot(239) * 4;
    // Each series has under bits / 4 terms, and each term errs by under 3 units.
    let error = IBig::from(32 * bits);
    [&pi - &error, &pi + &error].map(|side| RBig::from_parts(side, unit.clone()))
}

/// The floats next to `x`, which are equal if it is one. Infinite beyond their range.
fn bracket(x: &RBig) -> (f64, f64) {
    // Most numbers are stored weights, which are floats already.
    if let (Ok(numerator), Ok(denominator)) = (i64::try_from(x.numerator()), u64::try_from(x.denominator()))
        && numerator.unsigned_abs() < 1 << f64::MANTISSA_DIGITS
        && denominator.is_power_of_two()
    {
        let exact = numerator as f64 / denominator as f64;
        return (exact, exact);
    }
    let near = x.to_f64().value();
    match RBig::try_from(near).map(|exact| exact.cmp(x)) {
        Ok(Ordering::Less) => (near, near.next_up()),
        Ok(Ordering::Greater) => (near.next_down(), near),
        _ => (near, near),
    }
}

impl Exact {
    pub const ZERO: Self = Self { rational: RBig::ZERO, pi: RBig::ZERO };
    pub const ONE: Self = Self { rational: RBig::ONE, pi: RBig::ZERO };
    pub const PI: Self = Self { rational: RBig::ZERO, pi: RBig::ONE };
    /// The largest decimal exponent, and the most digits, of a literal.
    pub const MAX_DIGITS: usize = 300;

    fn rational(rational: RBig) -> Self {
        Self { rational, pi: RBig::ZERO }
    }

    pub fn from_float(x: f64) -> Option<Self> {
        RBig::try_from(x).ok().map(Self::rational)
    }

    /// The value of a literal such as `1.5e-3`, unless it is past [`Self::MAX_DIGITS`].
    pub fn from_decimal(text: &str) -> Option<Self> {
        let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let exponent: isize = exponent.parse().ok()?;
        let is_plain = whole.bytes().chain(fraction.bytes()).all(|digit| digit.is_ascii_digit());
        if !is_plain || digits.len().max(exponent.unsigned_abs()) > Self::MAX_DIGITS {
            return None;
        }
        let scale = RBig::from(10).pow(exponent - fraction.len() as isize);
        let digits: IBig = format!("{whole}{fraction}").parse().ok()?;
        Some(Self::rational(RBig::from(digits) * scale))
    }

    /// A decimal that may have a sign.
    pub fn from_signed(text: &str) -> Option<Self> {
        match text.strip_prefix('-') {
            Some(magnitude) => Self::from_decimal(magnitude).map(|value| -&value),
            None => Self::from_decimal(text.strip_prefix('+').unwrap_or(text)),
        }
    }

    /// Its digits, if they end.
    pub fn to_decimal(&self) -> Option<String> {
        let shifted = |places: usize| {
            Some(&self.rational * RBig::from(10).pow(places as isize)).filter(RBig::is_int).map(|whole| (whole, places))
        };
        let (whole, places) = (0..=Self::MAX_DIGITS).find_map(shifted).filter(|_| self.is_rational())?;
        let digits = format!("{:0>width$}", whole.numerator().unsigned_abs().to_string(), width = places + 1);
        let (before, after) = digits.split_at(digits.len() - places);
        Some(format!("{}{before}.{after:0<1}", if *self < Self::ZERO { "-" } else { "" }))
    }

    pub fn is_zero(&self) -> bool {
        self.rational.is_zero() && self.pi.is_zero()
    }

    pub fn is_rational(&self) -> bool {
        self.pi.is_zero()
    }

    pub fn to_integer(&self) -> Option<i64> {
        (self.is_rational() && self.rational.is_int()).then(|| i64::try_from(self.rational.numerator()).ok())?
    }

    /// The storage that it takes, to stop constant folding from running away.
    pub fn bits(&self) -> usize {
        let size = |x: &RBig| x.numerator().unsigned_abs().bit_len() + x.denominator().bit_len();
        size(&self.rational) + size(&self.pi)
    }

    /// `self * numerator / denominator`, for a positive denominator.
    pub fn scaled(&self, numerator: i64, denominator: u64) -> Self {
        self.times_rational(&RBig::from_parts(numerator.into(), denominator.max(1).into()))
    }

    fn times_rational(&self, factor: &RBig) -> Self {
        let times = |x: &RBig| if x.is_zero() || factor.is_one() { x.clone() } else { x * factor };
        Self { rational: times(&self.rational), pi: times(&self.pi) }
    }

    /// The product, if it has this form.
    pub fn checked_mul(&self, other: &Self) -> Option<Self> {
        if other.is_rational() {
            Some(self.times_rational(&other.rational))
        } else {
            self.is_rational().then(|| other.times_rational(&self.rational))
        }
    }

    /// The quotient, if it exists and has this form.
    pub fn checked_div(&self, other: &Self) -> Option<Self> {
        if other.is_rational() {
            return (!other.is_zero()).then(|| self.times_rational(&(RBig::ONE / &other.rational)));
        }
        let ratio = &self.pi / &other.pi;
        (self.rational == &other.rational * &ratio).then(|| Self::rational(ratio))
    }

    /// Narrows π until `judge` says the same on both sides. π is irrational, so that ends.
    fn settle<T: PartialEq>(&self, judge: impl Fn(&RBig) -> T) -> T {
        static FIRST: LazyLock<[RBig; 2]> = LazyLock::new(|| pi_bounds(FIRST_PI_BITS));
        if self.is_rational() {
            return judge(&self.rational);
        }
        let (mut bounds, mut bits) = (FIRST.clone(), FIRST_PI_BITS);
        loop {
            let [below, above] = bounds.map(|pi| judge(&(&self.rational + &self.pi * pi)));
            if below == above {
                return below;
            }
            bits *= 2;
            bounds = pi_bounds(bits);
        }
    }

    /// The tightest float interval around it.
    pub fn enclosure(&self) -> Interval {
        let (lo, hi) = self.settle(bracket);
        Interval::new(lo, hi)
    }

    /// The float nearest to it.
    pub fn approximate(&self) -> f64 {
        self.settle(|x| x.to_f64().value())
    }
}

impl From<i64> for Exact {
    fn from(whole: i64) -> Self {
        Self::rational(whole.into())
    }
}

impl Ord for Exact {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.pi == other.pi {
            self.rational.cmp(&other.rational)
        } else if self.rational == other.rational {
            self.pi.cmp(&other.pi)
        } else {
            (self - other).settle(|x| x.cmp(&RBig::ZERO))
        }
    }
}

impl PartialOrd for Exact {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Add for &Exact {
    type Output = Exact;

    fn add(self, other: Self) -> Exact {
        Exact { rational: &self.rational + &other.rational, pi: &self.pi + &other.pi }
    }
}

impl Sub for &Exact {
    type Output = Exact;

    fn sub(self, other: Self) -> Exact {
        Exact { rational: &self.rational - &other.rational, pi: &self.pi - &other.pi }
    }
}

impl Neg for &Exact {
    type Output = Exact;

    fn neg(self) -> Exact {
        Exact { rational: -&self.rational, pi: -&self.pi }
    }
}

/// An expression of the spec language with exactly this value.
impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |x: &RBig| {
            let decimal = x.to_f64().value().to_string();
            let is_exact = Self::from_signed(&decimal).is_some_and(|read| read.rational == *x);
            if is_exact { decimal } else { format!("{} / {}", x.numerator(), x.denominator()) }
        };
        match (self.rational.is_zero(), self.pi.is_zero()) {
            (_, true) => write!(f, "{}", spell(&self.rational)),
            (true, false) => write!(f, "{} * pi", spell(&self.pi)),
            (false, false) => write!(f, "{} + {} * pi", spell(&self.rational), spell(&self.pi)),
        }
    }
}
