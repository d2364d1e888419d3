//! The operations of an expression graph, and their meaning on intervals.
//!
//! A condition is a number: 1 where it holds and 0 where it does not.

use super::Interval;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Abs,
    Sign,
    Recip,
    Sqrt,
    /// A whole power of two or more.
    Power(u32),
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Exp,
    Ln,
    Sigmoid,
    Negative,
    NotPositive,
    IsZero,
    Not,
    /// Zero where the operand has one value on the whole box, else undefined. Guards slopes.
    Steady,
    /// The operand itself. Under different numbers, equal operands stand for independent values.
    Fence(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Mul,
    Min,
    Max,
    Atan2,
    Pow,
    And,
    Or,
    /// Two forms of one value. The first says where it is defined.
    Meet,
    /// Any value between the operands.
    Hull,
    /// Zero where the second operand encloses the first, else undefined.
    Inside,
}

/// What is known of a condition on a box.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    Never,
    Maybe,
    Always,
}

impl Interval {
    #[inline(always)]
    pub(super) fn condition(always: bool, possibly: bool) -> Self {
        Self { lo: if always { 1.0 } else { 0.0 }, hi: if possibly { 1.0 } else { 0.0 } }
    }

    pub fn truth(self) -> Truth {
        if self.lo == 1.0 {
            Truth::Always
        } else if self.hi == 0.0 {
            Truth::Never
        } else {
            Truth::Maybe
        }
    }

    /// `if self then yes else no`. A branch that is not taken may be undefined.
    #[inline(always)]
    pub fn select(self, yes: Self, no: Self) -> Self {
        let either = yes.hull(no).only_if(self.is_defined());
        Self::pick(self.lo == 1.0, yes, Self::pick(self.hi == 0.0, no, either))
    }
}

impl Unary {
    #[inline(always)]
    pub fn enclose(self, x: Interval) -> Interval {
        let test = |always, possibly| Interval::condition(always, possibly).only_if(x.is_defined());
        let sign = |end: f64| f64::from(end > 0.0) - f64::from(end < 0.0);
        match self {
            Self::Fence(_) => x,
            Self::Abs => x.abs(),
            Self::Sign => Interval { lo: sign(x.lo), hi: sign(x.hi) }.only_if(x.is_defined()),
            Self::Recip => x.recip(),
            Self::Sqrt => x.sqrt(),
            Self::Power(2) => x.square(),
            Self::Power(exponent) => x.powi(exponent),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Tan => x.tan(),
            Self::Asin => x.asin(),
            Self::Acos => x.acos(),
            Self::Atan => x.atan(),
            Self::Sinh => x.sinh(),
            Self::Cosh => x.cosh(),
            Self::Tanh => x.tanh(),
            Self::Exp => x.exp(),
            Self::Ln => x.ln(),
            Self::Sigmoid => x.sigmoid(),
            Self::Negative => test(x.hi < 0.0, x.lo < 0.0),
            Self::NotPositive => test(x.hi <= 0.0, x.lo <= 0.0),
            Self::IsZero => test(Interval::ZERO.contains(x), x.contains(Interval::ZERO)),
            Self::Not => Interval { lo: 1.0 - x.hi, hi: 1.0 - x.lo },
            Self::Steady => Interval::ZERO.only_if(x.lo == x.hi),
        }
    }

    /// Whether some real operand has no result.
    pub fn is_partial(self) -> bool {
        use Unary::*;
        matches!(self, Recip | Sqrt | Tan | Asin | Acos | Ln | Steady)
    }

    /// Whether the result is a condition.
    pub fn is_test(self) -> bool {
        matches!(self, Self::Negative | Self::NotPositive | Self::IsZero | Self::Not)
    }
}

impl Binary {
    #[inline(always)]
    pub fn enclose(self, a: Interval, b: Interval) -> Interval {
        match self {
            Self::Mul => a * b,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Atan2 => a.atan2(b),
            Self::Pow => a.pow(b),
            // One decisive side is enough, so `x > 0 and ln(x) < 1` is defined everywhere.
            Self::And => Interval::pick((a.hi == 0.0) | (b.hi == 0.0), Interval::ZERO, a.min(b)),
            Self::Or => Interval::pick((a.lo == 1.0) | (b.lo == 1.0), Interval::ONE, a.max(b)),
            Self::Meet => a.meet(b),
            Self::Hull => a.hull(b),
            Self::Inside => Interval::ZERO.only_if(b.contains(a)),
        }
    }

    pub fn commutes(self) -> bool {
        matches!(self, Self::Mul | Self::Min | Self::Max | Self::And | Self::Or | Self::Hull)
    }

    /// Whether some real operands have no result.
    pub fn is_partial(self) -> bool {
        matches!(self, Self::Pow | Self::Inside)
    }
}
