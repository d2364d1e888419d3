//! Runs a [`Tape`] on plain floats. That is several times faster than intervals, and proves nothing.

use crate::kernel::arithmetic::{Binary, Interval, LANES, Unary, each, sine, tanh, vectorized};
use crate::kernel::{Step, Tape};

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Register([f64; LANES]);

/// The registers for evaluating a tape at [`LANES`] points at once.
pub struct Estimates<'t> {
    tape: &'t Tape,
    registers: Vec<Register>,
}

#[inline(always)]
fn unary<const N: usize>(op: Unary, x: &[f64; N]) -> [f64; N] {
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
fn binary<const N: usize>(op: Binary, a: &[f64; N], b: &[f64; N]) -> [f64; N] {
    let point = Interval::point;
    match op {
        Binary::Mul => each(|lane| a[lane] * b[lane]),
        Binary::Min => each(|lane| point(a[lane]).min(point(b[lane])).lo),
        Binary::Max => each(|lane| point(a[lane]).max(point(b[lane])).lo),
        Binary::Inside => [0.0; N],
        _ => each(|lane| op.enclose(point(a[lane]), point(b[lane])).mid()),
    }
}

impl Tape {
    /// About the outputs at one point. NaN where they have no value.
    pub fn estimate(&self, value: impl Fn(crate::kernel::Var) -> f64) -> Vec<f64> {
        let mut registers: smallvec::SmallVec<[_; 32]> = self.vars().iter().map(|&var| [value(var)]).collect();
        registers.resize(self.registers, [0.0]);
        self.estimate_in(&mut registers);
        self.outputs.iter().map(|&output| registers[output][0]).collect()
    }

    #[inline(always)]
    fn estimate_in<const N: usize>(&self, registers: &mut [[f64; N]]) {
        for (target, step) in &self.steps {
            let at = |register: &usize| &registers[*register];
            let result = match step {
                Step::Sum(constant, terms) => {
                    let mut sum = [constant.nearest; N];
                    for (term, factor) in terms {
                        let term = at(term);
                        sum = each(|lane| sum[lane] + factor.nearest * term[lane]);
                    }
                    sum
                }
                Step::Rounded(rounded, terms) => {
                    let mut sum = [rounded.constant; N];
                    for (term, (_, factor)) in terms.iter().zip(&rounded.terms) {
                        let term = at(term);
                        sum = each(|lane| sum[lane] + factor * term[lane]);
                    }
                    sum
                }
                Step::Enclosed(value) => [value.mid(); N],
                Step::Unary(op, a) => unary(*op, at(a)),
                Step::Binary(op, a, b) => binary(*op, at(a), at(b)),
                Step::Select(condition, yes, no) => {
                    let (condition, yes, no) = (at(condition), at(yes), at(no));
                    each(|lane| if condition[lane] == 1.0 { yes[lane] } else { no[lane] })
                }
            };
            registers[*target] = result;
        }
    }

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
            || self.tape.estimate_in(bytemuck::cast_slice_mut::<_, [f64; LANES]>(&mut self.registers)),
        );
    }
}
