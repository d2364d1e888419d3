//! Enclosures against 256-bit arithmetic from an independent library.

use crate::common::between;
use astro_float::{BigFloat, Consts, RoundingMode};
use rav::kernel::arithmetic::{Binary, Exact, ExactInterval, Interval, Precision, Unary};

const BITS: usize = 256;
const NEAREST: RoundingMode = RoundingMode::ToEven;

fn big(x: f64) -> BigFloat {
    BigFloat::from_f64(x, BITS)
}

fn holds(range: Interval, value: &BigFloat) -> bool {
    !range.is_defined() || (!value.is_nan() && big(range.lo) <= *value && *value <= big(range.hi))
}

/// Intervals of all sizes, many with an end at zero, at one or near a multiple of π/2.
fn interval(random: &mut fastrand::Rng) -> Interval {
    let scale = [1e-200, 1e-8, 1.0, 1.0, 7.0, 300.0, 1e6][random.usize(..7)];
    let start = match random.u8(..5) {
        0 => f64::from(random.i8(-1..=1)),
        1 => (scale * between(random, -1.0, 1.0)).round() * std::f64::consts::FRAC_PI_2,
        _ => scale * between(random, -1.0, 1.0),
    };
    let other = start + [0.0, 1e-12, 0.1, 3.0, scale][random.usize(..5)] * between(random, -1.0, 1.0);
    Interval::new(start.min(other), start.max(other))
}

fn point_in(random: &mut fastrand::Rng, range: Interval) -> f64 {
    [range.lo, range.hi, between(random, range.lo, range.hi).clamp(range.lo, range.hi)][random.usize(..3)]
}

#[test]
fn unary_enclosures_contain_high_precision_values() {
    use Unary::*;
    let (mut random, c) = (fastrand::Rng::with_seed(1), &mut Consts::new().unwrap());
    for op in [
        Abs,
        Recip,
        Sqrt,
        Power(2),
        Power(3),
        Power(6),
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
    ] {
        let mut defined = 0;
        for _ in 0..600 {
            let range = interval(&mut random);
            let x = big(point_in(&mut random, range));
            if matches!(op, Sinh | Cosh | Tanh | Exp | Sigmoid) && range.magnitude() > 1e4 {
                continue;
            }
            let value = match op {
                Abs => x.abs(),
                Recip => x.reciprocal(BITS, NEAREST),
                Sqrt => x.sqrt(BITS, NEAREST),
                Power(n) => x.powi(n as usize, BITS, NEAREST),
                Sin => x.sin(BITS, NEAREST, c),
                Cos => x.cos(BITS, NEAREST, c),
                Tan => x.tan(BITS, NEAREST, c),
                Asin => x.asin(BITS, NEAREST, c),
                Acos => x.acos(BITS, NEAREST, c),
                Atan => x.atan(BITS, NEAREST, c),
                Sinh => x.sinh(BITS, NEAREST, c),
                Cosh => x.cosh(BITS, NEAREST, c),
                Tanh => x.tanh(BITS, NEAREST, c),
                Exp => x.exp(BITS, NEAREST, c),
                Ln => x.ln(BITS, NEAREST, c),
                _ => x.neg().exp(BITS, NEAREST, c).add(&big(1.0), BITS, NEAREST).reciprocal(BITS, NEAREST),
            };
            let exact =
                ExactInterval::floats(ExactInterval::unary(op, ExactInterval::from_floats(range).as_ref()).as_ref());
            assert!(holds(op.enclose(range), &value) && holds(exact, &value), "{op:?} of {x} in {range:?}");
            defined += usize::from(op.enclose(range).is_defined());
        }
        assert!(defined > 100, "{op:?} is hardly ever defined");
    }
}

#[test]
fn binary_enclosures_contain_high_precision_values() {
    let (mut random, c) = (fastrand::Rng::with_seed(2), &mut Consts::new().unwrap());
    for _ in 0..3000 {
        let (a, b) = (interval(&mut random), interval(&mut random));
        let (x, y) = (point_in(&mut random, a), point_in(&mut random, b));
        assert!(
            holds(a + b, &big(x).add(&big(y), 2048, NEAREST)) && holds(a - b, &big(x).sub(&big(y), 2048, NEAREST)),
            "{a:?} {b:?}"
        );
        let product = big(x).mul(&big(y), BITS, NEAREST);
        let exact = ExactInterval::binary(
            Binary::Mul,
            ExactInterval::from_floats(a).as_ref(),
            ExactInterval::from_floats(b).as_ref(),
        );
        assert!(
            (a * b).is_defined() && holds(a * b, &product) && holds(ExactInterval::floats(exact.as_ref()), &product),
            "{a:?} * {b:?}"
        );
        if y != 0.0 {
            let turn = if y > 0.0 {
                big(0.0)
            } else {
                c.pi(BITS, NEAREST).mul(&big(if x < 0.0 { -1.0 } else { 1.0 }), BITS, NEAREST)
            };
            let angle = big(x).div(&big(y), BITS, NEAREST).atan(BITS, NEAREST, c).add(&turn, BITS, NEAREST);
            assert!(holds(a.atan2(b), &angle), "atan2 of {a:?} {b:?}");
        }
        if x > 0.0 && b.magnitude() < 50.0 {
            let power = big(x).ln(BITS, NEAREST, c).mul(&big(y), BITS, NEAREST).exp(BITS, NEAREST, c);
            assert!(holds(a.pow(b), &power), "{a:?} ^ {b:?}");
        }
    }
}

#[test]
fn sine_is_tight() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..1000 {
        assert!(Interval::point(between(&mut random, -1e5, 1e5)).sin().width() < 3e-14);
    }
}

#[test]
fn undefined_operands_stay_undefined() {
    let (bad, fine) = (Interval::new(-1.0, 1.0).ln(), Interval::new(1.0, 2.0));
    assert!(!bad.is_defined() && !(Interval::point(1e300) * Interval::point(1e300)).is_defined());
    for op in [Binary::Mul, Binary::Min, Binary::Max, Binary::Hull, Binary::Atan2, Binary::Pow, Binary::Inside] {
        assert!(!op.enclose(bad, fine).is_defined() && !op.enclose(fine, bad).is_defined(), "{op:?}");
    }
    for op in [
        Unary::Abs,
        Unary::Sign,
        Unary::Sin,
        Unary::Cosh,
        Unary::Tanh,
        Unary::Exp,
        Unary::Negative,
        Unary::IsZero,
        Unary::Power(3),
    ] {
        assert!(!op.enclose(bad).is_defined(), "{op:?}");
    }
}

#[test]
fn exact_numbers_compare_and_round_as_reals() {
    let decimal = |text: &str| Exact::from_decimal(text).unwrap();
    assert_eq!(&decimal("0.1") + &decimal("0.2"), decimal("3e-1"));
    let digits = "3.14159265358979323846264338327950288419716939937510582097494459230781640628620899";
    assert!(decimal(digits) < Exact::PI && Exact::PI < decimal(&format!("{digits}9")));
    assert_eq!(Exact::PI.enclosure(), Interval { lo: std::f64::consts::PI, hi: std::f64::consts::PI.next_up() });
    assert_eq!(Precision::Float64.ceil(&decimal("0.3")), 0.3f64.next_up());
    assert_eq!(Precision::Float32.ceil(&decimal("0.1")), f64::from(0.1f32));
    assert_eq!(Precision::Float32.floor(&decimal("0.1")), f64::from(0.1f32.next_down()));
}

#[test]
fn sine_is_exactly_zero_at_pi() {
    let half_turn = ExactInterval::closed(Exact::PI, Exact::PI.scaled(7, 6));
    let sine = ExactInterval::unary(Unary::Sin, Some(&half_turn));
    assert_eq!(sine, Some(ExactInterval::closed(Exact::ONE.scaled(-1, 2), Exact::ZERO)));
}
