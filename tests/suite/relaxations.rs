//! Linear relaxations against point values, which plain intervals enclose to a few ulps.

use crate::common::{between, spec};
use rav::kernel::arithmetic::{Binary, Exact, Interval, LANES, Unary};
use rav::kernel::relax::{Objectives, Piecewise, Relaxation, Scratch, WIDTH};
use rav::kernel::{Function, Graph, Id, Var};

const AXES: usize = 3;

/// Three random expressions of three states, which share their parts.
fn function(random: &mut fastrand::Rng, forms: &[&str]) -> Function {
    let mut text =
        "state a0 in [-2, 2]\nstate a1 in [-2, 2]\nstate a2 in [-2, 2]\ninput u in [0, 1]\ndynamics {\n".to_owned();
    let count = random.usize(8..40);
    for name in AXES..count {
        let mut form = forms[random.usize(..forms.len())].to_owned();
        while form.contains('#') {
            let terms = (0..[1, 1, 2, 9][random.usize(..4)])
                .map(|_| format!("{:.3} * a{} + ", between(random, -1.0, 1.0), random.usize(..name)));
            form = form.replacen('#', &format!("({}{:.2})", terms.collect::<String>(), between(random, -0.5, 0.5)), 1);
        }
        text += &format!("let a{name} = {form}\n");
    }
    let last = count - 1;
    spec(&format!("{text}next (a0, a1, a2) = (a{last}, a{} - a{last}, a{})\n}}", last - 1, last - 2))
        .plant
        .system
        .next
        .clone()
}

fn within(random: &mut fastrand::Rng, outer: &[Interval], share: f64) -> Vec<Interval> {
    let side = |outer: &Interval| {
        let lo = between(random, outer.lo, outer.hi - share * outer.width()).max(outer.lo);
        Interval::new(lo, (lo + share * outer.width()).min(outer.hi))
    };
    outer.iter().map(side).collect()
}

fn point(random: &mut fastrand::Rng, sides: &[Interval]) -> Vec<f64> {
    sides
        .iter()
        .map(|side| between(random, side.lo - 0.3 * side.width(), side.hi + 0.3 * side.width()).clamp(side.lo, side.hi))
        .collect()
}

fn meet(a: Interval, b: Interval) -> bool {
    a.lo <= b.hi && b.lo <= a.hi
}

#[test]
fn affine_forms_hold_every_value() {
    let forms = "tanh(3 * #)|sigmoid(#)|sin(4 * #)|cos(#)|# * #|# * # + 2 * #^2 - #^2|#^2 + #^2|#^3|abs(#)|relu(#)|min(#, #)|max(#, #)\
        |1 / (2 + #^2)|sqrt(3 + #)|ln(3 + #)|exp(sin(#))|atan(3 * #)|tan(0.4 * #)|asin(0.3 * #)|acos(0.3 * #)|sinh(cos(#))|cosh(sin(#))\
        |if # < # then # else #|sign(#)|atan2(#, #)";
    let (mut random, mut compared, mut sharper) = (fastrand::Rng::with_seed(1), 0, 0);
    for _ in 0..300 {
        let function = function(&mut random, &forms.split('|').collect::<Vec<_>>());
        let (tape, relaxation) = (function.tape(), Relaxation::new(&function, AXES));
        let boxes: Vec<_> = (0..LANES)
            .map(|lane| {
                within(&mut random, &[Interval::symmetric(2.0); AXES], [0.0, 1e-9, 1e-3, 0.02, 0.1, 0.5][lane % 6])
            })
            .collect();
        let mut relaxed = relaxation.batch();
        relaxed.run(|lane, var| boxes[lane][var.state().unwrap()]);
        for output in 0..AXES {
            let form = relaxed.affine(output);
            for (lane, sides) in boxes.iter().enumerate().filter(|(lane, _)| form.range.get(*lane).is_defined()) {
                sharper += usize::from(
                    form.range.get(lane).width()
                        < 0.9 * tape.enclose(|var| sides[var.state().unwrap()])[output].width(),
                );
                for x in std::iter::repeat_with(|| point(&mut random, sides)).take(4) {
                    let value = tape.enclose(|var| Interval::point(x[var.state().unwrap()]))[output];
                    let rise = |axis: usize| {
                        let scaled = (Interval::point(x[axis]) - Interval::point(sides[axis].mid()))
                            * Interval::point(sides[axis].radius().max(1e-300)).recip();
                        Interval::point(form.rise(lane, axis)) * scaled
                    };
                    let line = (0..AXES).fold(form.offset(lane), |sum, axis| sum + rise(axis));
                    assert!(
                        !value.is_defined() || (meet(value, form.range.get(lane)) && meet(value, line)),
                        "{value:?} {line:?}"
                    );
                    compared += usize::from(value.width() < 1e-9);
                }
            }
        }
    }
    assert!(compared > 80_000 && sharper > 8_000, "{compared} {sharper}");
}

#[test]
fn restrictions_of_restrictions_bound_every_value_and_become_exact() {
    let mut random = fastrand::Rng::with_seed(2);
    let (mut scratch, mut objectives, mut exact) = (Scratch::default(), Objectives::default(), 0);
    for _ in 0..200 {
        let function = function(
            &mut random,
            &["relu(#)", "relu(#)", "abs(#)", "min(#, #)", "max(#, 0.1 * #)", "#", "sqrt(2) * #"],
        );
        let mut sides = vec![Interval::symmetric(2.0); AXES];
        let (tape, mut outer) = (function.tape(), Piecewise::new(&function, &sides).unwrap());
        for _ in 0..14 {
            let mut inner = Piecewise::default();
            outer.restrict(&sides, &mut scratch, &mut inner);
            let mix: Vec<_> =
                (0..AXES).map(|output| (output, [(); WIDTH].map(|()| between(&mut random, -1.0, 1.0)))).collect();
            let value = |x: &[f64], lane: usize| {
                let values = tape.enclose(|var| Interval::point(x[var.state().unwrap()]));
                mix.iter().fold(Interval::ZERO, |sum, (output, weights)| {
                    sum + Interval::point(weights[lane]) * values[*output]
                })
            };
            objectives.reset(&inner, [0.0, 1.0, 0.5, 1.0, 0.2, 1.0, 0.0, 1.0]);
            for step in [0.5, 0.2, 0.1] {
                for (lane, least) in objectives.bound(&inner, &mix).into_iter().enumerate() {
                    let corner: Vec<_> = (0..AXES)
                        .map(|axis| if objectives.slope(lane, axis) > 0.0 { sides[axis].lo } else { sides[axis].hi })
                        .collect();
                    assert!(least <= value(&corner, lane).hi && least <= value(&point(&mut random, &sides), lane).hi);
                    assert!(inner.kinks() > 0 || value(&corner, lane).lo - least < 1e-7);
                }
                objectives.improve(&inner, step);
            }
            exact += usize::from(inner.kinks() == 0);
            (outer, sides) = (inner, within(&mut random, &sides, 0.6));
        }
    }
    assert!(exact > 500, "{exact}");
}

/// The reference takes each error at one of its ends. On a small box, the worst such choice must come near the bound.
#[test]
fn error_terms_are_bounded_soundly_and_tightly() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut scratch = Scratch::default();
    let mut objectives = Objectives::default();
    let mut tight = [0; 2];
    for trial in 0..80 {
        let graph = &mut Graph::default();
        let mut values: Vec<_> = (0..AXES).map(|axis| graph.var(Var::State(axis))).collect();
        let mut errors = 0;
        for (units, is_last) in [(5, false), (9, false), (4, false), (10, true)] {
            let unit = |_| {
                let terms: Vec<_> = values.iter().map(|&value| (value, random.i64(-9..=9))).collect();
                let size = |&(value, weight): &(Id, i64)| {
                    (graph.unary(Unary::Abs, value), Exact::ONE.scaled(weight.abs(), 900))
                };
                let sizes: Vec<_> = terms.iter().map(size).collect();
                let scaled = terms.iter().map(|&(value, weight)| (value, Exact::ONE.scaled(weight, 9)));
                let sum = graph.sum(Exact::ONE.scaled(1, 4), scaled);
                let mut size = graph.sum(Exact::ONE.scaled(1, 1000), sizes.clone());
                // Every other trial counts the terms that are not zero. Some size their errors by another sum.
                if trial % 2 == 1 {
                    let own = if trial % 8 == 1 { graph.scale(sum, 3) } else { sum };
                    let own = (graph.unary(Unary::Abs, own), Exact::ONE.scaled(1, 100));
                    size = graph.sum(Exact::ONE.scaled(1, 1000), sizes.into_iter().chain([own]));
                    let is_nonzero = |&(value, _): &(Id, i64)| {
                        let sign = graph.unary(Unary::Sign, value);
                        (graph.unary(Unary::Abs, sign), Exact::ONE.scaled(1, 50))
                    };
                    let counted: Vec<_> = terms.iter().filter(|term| term.1 != 0).map(is_nonzero).collect();
                    let rate = graph.sum(Exact::ONE.scaled(1, 100), counted);
                    size = graph.mul(rate, size);
                }
                let share = graph.var(Var::Disturbance(errors));
                errors += 1;
                let error = graph.mul(share, size);
                let sum = graph.add(sum, error);
                let zero = graph.number(0);
                if is_last { sum } else { graph.binary(Binary::Max, sum, zero) }
            };
            values = (0..units).map(unit).collect();
        }
        let function = graph.extract(&values);
        let tape = function.tape();
        let mut sides = vec![Interval::symmetric(2.0); AXES];
        let whole = Piecewise::new(&function, &sides).unwrap();
        let mut outer = whole.clone();
        let mix = [(0, [1.0; WIDTH]), (9, [-1.0; WIDTH])];
        for level in 0..16 {
            let mut inner = Piecewise::default();
            if level % 3 == 0 { &whole } else { &outer }.restrict(&sides, &mut scratch, &mut inner);
            let x = point(&mut random, &sides);
            let value = |shares: &[f64]| {
                let values = tape.enclose(|var| match var {
                    Var::Disturbance(error) => Interval::point(shares[error]),
                    _ => Interval::point(x[var.state().unwrap()]),
                });
                (values[0] - values[9]).hi
            };
            let mut shares = vec![0.0; errors];
            let exact = value(&shares);
            for error in 0..errors {
                let before = value(&shares);
                shares[error] = 1.0;
                shares[error] = if value(&shares) < before { 1.0 } else { -1.0 };
            }
            objectives.reset(&inner, [1.0; WIDTH]);
            let least = objectives.bound(&inner, &mix)[0];
            assert!(least <= value(&shares), "{least} is above {}", value(&shares));
            tight[trial % 2] += usize::from(level == 15 && exact - least < 2.0 * (exact - value(&shares)));
            (outer, sides) = (inner, within(&mut random, &sides, 0.5));
        }
    }
    assert!(tight[0] > 20 && tight[1] > 15, "{tight:?}");
}
