//! Runs a [`Tape`] on plain floats. That is several times faster than intervals, and proves nothing.

use crate::kernel::arithmetic::{Binary, Interval, LANES, Unary, each, sine, tanh, vectorized};
use crate::kernel::{Coefficient, Number, RoundedSum, Tape};

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Register([f64; LANES]);

/// The registers for evaluating a tape at [`LANES`] points at once.
pub struct Estimates<'t> {
    tape: &'t Tape,
    registers: Vec<Register>,
}

impl<const N: usize> Number for [f64; N] {
    #[inline(always)]
    fn constant(value: &Coefficient) -> Self {
        [value.nearest; N]
    }

    #[inline(always)]
    fn enclosed(value: Interval) -> Self {
        [value.mid(); N]
    }

    #[inline(always)]
    fn add_scaled(&mut self, factor: &Coefficient, term: &Self) {
        *self = each(|lane| self[lane] + factor.nearest * term[lane]);
    }

    #[inline(always)]
    fn rounded<'n>(rounded: &RoundedSum, terms: impl Iterator<Item = &'n Self> + Clone) -> Self {
        let mut sum = [rounded.constant; N];
        for (term, (_, factor)) in terms.zip(&rounded.terms) {
            sum = each(|lane| sum[lane] + factor * term[lane]);
        }
        sum
    }

    #[inline(always)]
    fn unary(op: Unary, x: &Self) -> Self {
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
    fn binary(op: Binary, a: &Self, b: &Self) -> Self {
        let point = Interval::point;
        match op {
            Binary::Mul => each(|lane| a[lane] * b[lane]),
            Binary::Min => each(|lane| point(a[lane]).min(point(b[lane])).lo),
            Binary::Max => each(|lane| point(a[lane]).max(point(b[lane])).lo),
            Binary::Inside => [0.0; N],
            _ => each(|lane| op.enclose(point(a[lane]), point(b[lane])).mid()),
        }
    }

    #[inline(always)]
    fn select(condition: &Self, yes: &Self, no: &Self) -> Self {
        each(|lane| if condition[lane] == 1.0 { yes[lane] } else { no[lane] })
    }
}

impl Tape {
    /// About the outputs at one point. NaN where they have no value.
    pub fn estimate(&self, value: impl Fn(crate::kernel::Var) -> f64) -> Vec<f64> {
        self.evaluate(|var| [value(var)], [0.0]).map(|[output]| output).collect()
    }

    pub fn estimates(&self) -> Estimates<'_> {
        Estimates { tape: self, registers: vec![Register([0.0; LANES]); self.registers()] }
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
        &self.registers[self.tape.outputs()[output]].0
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
            || self.tape.walk(bytemuck::cast_slice_mut::<_, [f64; LANES]>(&mut self.registers)),
        );
    }
}
