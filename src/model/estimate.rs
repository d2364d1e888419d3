//! Runs a [`Tape`] on plain floats. That is several times faster than intervals, and proves nothing.

use super::Tape;
use super::tape::Step;
use crate::enclose::{Binary, Interval, LANES, Unary, each, sine, tanh, vectorized};

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Register([f64; LANES]);

/// The registers for evaluating a tape at [`LANES`] points at once.
pub struct Estimates<'t> {
    tape: &'t Tape,
    registers: Vec<Register>,
}

#[inline(always)]
fn unary(op: Unary, x: &[f64; LANES]) -> [f64; LANES] {
    let flag = |holds: bool| if holds { 1.0 } else { 0.0 };
    match op {
        Unary::Abs => each(|lane| x[lane].abs()),
        Unary::Recip => each(|lane| 1.0 / x[lane]),
        Unary::Sqrt => each(|lane| x[lane].sqrt()),
        Unary::Power(exponent @ ..=8) => (1..exponent).fold(*x, |power, _| each(|lane| power[lane] * x[lane])),
        Unary::Sin => each(
            #[inline(always)]
            |lane| sine(x[lane], 0.0),
        ),
        Unary::Cos => each(
            #[inline(always)]
            |lane| sine(x[lane], 0.5),
        ),
        Unary::Tanh => each(
            #[inline(always)]
            |lane| tanh(x[lane]),
        ),
        Unary::Sigmoid => each(
            #[inline(always)]
            |lane| 0.5 + 0.5 * tanh(0.5 * x[lane]),
        ),
        Unary::Negative => each(|lane| flag(x[lane] < 0.0)),
        Unary::NotPositive => each(|lane| flag(x[lane] <= 0.0)),
        _ => each(|lane| op.enclose(Interval::point(x[lane])).mid()),
    }
}

#[inline(always)]
fn binary(op: Binary, a: &[f64; LANES], b: &[f64; LANES]) -> [f64; LANES] {
    let point = Interval::point;
    match op {
        Binary::Mul => each(|lane| a[lane] * b[lane]),
        Binary::Min => each(|lane| point(a[lane]).min(point(b[lane])).lo),
        Binary::Max => each(|lane| point(a[lane]).max(point(b[lane])).lo),
        Binary::Inside => [0.0; LANES],
        _ => each(|lane| op.enclose(point(a[lane]), point(b[lane])).mid()),
    }
}

impl Tape {
    pub fn estimates(&self) -> Estimates<'_> {
        Estimates { tape: self, registers: vec![Register([0.0; LANES]); self.registers] }
    }
}

impl Estimates<'_> {
    /// The lanes of the variable at `slot` in [`Tape::vars`]. They keep their values across runs.
    #[inline]
    pub fn slot(&mut self, slot: usize) -> &mut [f64; LANES] {
        &mut self.registers[slot].0
    }

    #[inline]
    pub fn output(&self, output: usize) -> &[f64; LANES] {
        &self.registers[self.tape.outputs[output]].0
    }

    /// The first output, where `states` has the lanes of each state.
    pub fn at(&mut self, states: &[[f64; LANES]]) -> &[f64; LANES] {
        for (register, var) in self.registers.iter_mut().zip(self.tape.vars()) {
            register.0 = var.state().map_or([f64::NAN; LANES], |state| states[state]);
        }
        self.run();
        self.output(0)
    }

    pub fn run(&mut self) {
        vectorized(
            #[inline(always)]
            || {
                for (target, step) in &self.tape.steps {
                    let at = |register: &usize| &self.registers[*register].0;
                    let result = match step {
                        Step::Sum(constant, terms) => {
                            let mut sum = [constant.floats.lo; LANES];
                            for (term, factor) in terms {
                                let term = at(term);
                                sum = each(|lane| sum[lane] + factor.floats.lo * term[lane]);
                            }
                            sum
                        }
                        Step::Enclosed(value) => [value.mid(); LANES],
                        Step::Unary(op, a) => unary(*op, at(a)),
                        Step::Binary(op, a, b) => binary(*op, at(a), at(b)),
                        Step::Select(condition, yes, no) => {
                            let (condition, yes, no) = (at(condition), at(yes), at(no));
                            each(|lane| if condition[lane] == 1.0 { yes[lane] } else { no[lane] })
                        }
                    };
                    self.registers[*target].0 = result;
                }
            },
        );
    }
}
