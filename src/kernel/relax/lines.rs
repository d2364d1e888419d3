//! For each operation, a line through its graph on a range, and how far the operation strays from it.

use super::quadratic::positive;
use crate::kernel::arithmetic::{Interval, Unary};

/// The operation is `slopes[0] * a + slopes[1] * b` plus some value in `rest`.
#[derive(Clone, Copy)]
pub struct Line {
    pub slopes: [f64; 2],
    pub rest: Interval,
}

#[inline(always)]
fn times(factor: f64, x: Interval) -> Interval {
    Interval::point(factor) * x
}

/// Encloses the second derivative on `x`, where the operation's values are `y`.
#[inline(always)]
fn curvature(op: Unary, x: Interval, y: Interval) -> Interval {
    use Unary::*;
    let one = Interval::ONE;
    match op {
        Sin | Cos => -y,
        Exp | Sinh | Cosh => y,
        Tanh => (times(2.0, y) * (y.square() - one)).meet(Interval::symmetric(0.77)),
        Sigmoid => (y * (one - y) * (one - times(2.0, y))).meet(Interval::symmetric(0.097)),
        Power(2) => Interval::point(2.0),
        Power(n) => times(f64::from(n), times(f64::from(n - 1), x.powi(n - 2))),
        Recip => times(2.0, y * y.square()),
        Sqrt => times(-0.25, y.powi(3).recip()),
        Ln => -x.square().recip(),
        Tan => times(2.0, y) * (one + y.square()),
        Atan => times(-2.0, x) * (one + x.square()).square().recip(),
        Asin => x * (one - x.square()).sqrt().powi(3).recip(),
        Acos => -x * (one - x.square()).sqrt().powi(3).recip(),
        _ => Interval::UNDEFINED,
    }
}

/// The chord's slope, and the hull of the function less that slope's line at both ends.
#[inline(always)]
fn chord(x: Interval, [left, right]: [Interval; 2]) -> (f64, Interval) {
    let slope = if x.hi > x.lo { (right.mid() - left.mid()) / x.width() } else { 0.0 };
    (slope, (left - times(slope, Interval::point(x.lo))).hull(right - times(slope, Interval::point(x.hi))))
}

/// For a function that is straight on both sides of the origin.
#[inline(always)]
fn kinked(x: Interval, ends: [f64; 2]) -> (f64, Interval) {
    let (slope, rest) = chord(x, [Interval::point(ends[0]), Interval::point(ends[1])]);
    (slope, Interval::pick((x.lo < 0.0) & (x.hi > 0.0), rest.hull(Interval::ZERO), rest))
}

impl Line {
    /// The operation's values on `x`, and its line.
    #[inline(always)]
    pub fn unary(op: Unary, x: Interval) -> (Interval, Self) {
        if op == Unary::Abs {
            let (slope, rest) = kinked(x, [x.lo.abs(), x.hi.abs()]);
            return (x.abs(), Self { slopes: [slope, 0.0], rest });
        }
        let ends = [op.enclose(Interval::point(x.lo)), op.enclose(Interval::point(x.hi))];
        let rises = matches!(op, Unary::Tanh | Unary::Sigmoid | Unary::Exp | Unary::Atan);
        let y = if rises { ends[0].hull(ends[1]) } else { op.enclose(x) };
        let ((slope, at_ends), width) = (chord(x, ends), Interval::point(x.hi) - Interval::point(x.lo));
        let sag = curvature(op, x, y).hull(Interval::ZERO) * times(0.125, width * width);
        (y, Self { slopes: [slope, 0.0], rest: at_ends - sag })
    }

    /// The greater of two operands, or else the lesser, where the first exceeds the second by `lead`.
    #[inline(always)]
    pub fn extreme(is_max: bool, lead: Interval) -> Self {
        let (slope, rest) = kinked(lead, [positive(lead.lo), positive(lead.hi)]);
        let (slopes, rest) = if is_max { ([slope, 1.0 - slope], rest) } else { ([1.0 - slope, slope], -rest) };
        Self { slopes, rest }
    }

    #[inline(always)]
    pub fn product(a: Interval, b: Interval) -> Self {
        let (a_mid, b_mid) = (Interval::point(a.mid()), Interval::point(b.mid()));
        Self { slopes: [b.mid(), a.mid()], rest: (a - a_mid) * (b - b_mid) - a_mid * b_mid }
    }

    #[inline(always)]
    pub fn choice(condition: Interval) -> Self {
        let rest = Interval::pick(condition.lo == condition.hi, Interval::ZERO, Interval::UNDEFINED);
        Self { slopes: [condition.lo, 1.0 - condition.lo], rest }
    }

    /// This line, or a level one through `values` if that is closer.
    #[inline(always)]
    pub fn or_level(self, values: Interval) -> Self {
        let is_closer = self.rest.width() < values.width();
        let slopes = if is_closer { self.slopes } else { [0.0; 2] };
        Self { slopes, rest: Interval::pick(is_closer, self.rest, values) }
    }
}
