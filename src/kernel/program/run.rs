//! Runs a [`Program`] in Rust.

use smallvec::SmallVec;

use super::{Op, Program, Value};
use crate::kernel::arithmetic::{Binary, Interval, Precision, Unary, tanh};

/// The result of each operation: a whole number, or the bits of a float.
pub struct Results(SmallVec<[u64; 128]>);

impl Results {
    pub fn float(&self, value: Value) -> f64 {
        f64::from_bits(self.0[value.index()])
    }

    pub fn whole(&self, value: Value) -> usize {
        self.0[value.index()] as usize
    }
}

/// A sum with this many terms is added in four parts, which do not wait for each other.
const LONG_SUM: usize = 8;

#[inline]
fn unary(op: Unary, x: f64) -> f64 {
    use Unary::*;
    match op {
        Abs => x.abs(),
        Sign => f64::from(x > 0.0) - f64::from(x < 0.0),
        Recip => 1.0 / x,
        Sqrt => x.sqrt(),
        Power(2) => x * x,
        Power(exponent) => pxfm::f_pow(x, exponent.into()),
        Sin => pxfm::f_sin(x),
        Cos => pxfm::f_cos(x),
        Tan => pxfm::f_tan(x),
        Asin => pxfm::f_asin(x),
        Acos => pxfm::f_acos(x),
        Atan => pxfm::f_atan(x),
        Sinh => pxfm::f_sinh(x),
        Cosh => pxfm::f_cosh(x),
        Tanh if x.is_nan() => x,
        // Its relative error is within the bound on a runtime's up to 0.8, and is damped from there on.
        Tanh => tanh(x),
        Exp => pxfm::f_exp(x),
        Ln => pxfm::f_log(x),
        Sigmoid => 1.0 / (1.0 + pxfm::f_exp(-x)),
        Negative => (x < 0.0).into(),
        NotPositive => (x <= 0.0).into(),
        IsZero => (x == 0.0).into(),
        Not => 1.0 - x,
        Steady | Fence(_) => f64::NAN,
    }
}

#[inline]
fn binary(op: Binary, a: f64, b: f64) -> f64 {
    use Binary::*;
    match op {
        Mul => a * b,
        Min | And if a < b || a.is_nan() => a,
        Max | Or if a > b || a.is_nan() => a,
        Min | And | Max | Or => b,
        // Adding zero turns -0 into +0, which atan2 tells apart.
        Atan2 => pxfm::f_atan2(a + 0.0, b + 0.0),
        Pow => pxfm::f_pow(a, b),
        Meet | Hull | Inside => f64::NAN,
    }
}

impl Program {
    /// What `read` takes from the results. `state` has a number for each state, which is rounded to the precision.
    #[inline]
    pub fn run<T>(&self, state: &[f64], read: impl FnOnce(&Results) -> T) -> T {
        let mut results = Results(smallvec::smallvec![0; self.instructions.len()]);
        match self.precision {
            Precision::Float32 => self.run_rounding(state, &mut results.0, |x| f64::from(x as f32)),
            Precision::Float64 => self.run_rounding(state, &mut results.0, |x| x),
        }
        read(&results)
    }

    fn run_rounding(&self, state: &[f64], all: &mut [u64], round: impl Fn(f64) -> f64) {
        for (index, instruction) in self.instructions.iter().enumerate() {
            let bits = |value: &Value| all[value.index()];
            let of = |value: &Value| f64::from_bits(bits(value));
            let position = |value: &Value| bits(value) as usize;
            let add = |sum: f64, factor: f64, term: &Value| round(sum + round(factor * of(term)));
            all[index] = match &instruction.op {
                Op::State(column) => round(state[*column]).to_bits(),
                Op::Constant(float, _) => float.to_bits(),
                Op::Sum(constant, terms) => {
                    let (fours, rest) =
                        if terms.len() < LONG_SUM { (&[][..], &terms[..]) } else { terms.as_chunks::<4>() };
                    let first = rest.iter().fold(*constant, |sum, (term, factor)| add(sum, *factor, term));
                    let parts = fours.iter().fold([first, 0.0, 0.0, 0.0], |parts, four| {
                        std::array::from_fn(|part| add(parts[part], four[part].1, &four[part].0))
                    });
                    let total = || round(round(parts[0] + parts[1]) + round(parts[2] + parts[3]));
                    (if fours.is_empty() { first } else { total() }).to_bits()
                }
                Op::Unary(op, x) => round(unary(*op, of(x))).to_bits(),
                Op::Binary(op, a, b) => round(binary(*op, of(a), of(b))).to_bits(),
                Op::Select(condition, yes, no) => {
                    let is_positive = (1..=f64::INFINITY.to_bits()).contains(&bits(condition));
                    std::hint::select_unpredictable(is_positive, bits(yes), bits(no))
                }
                Op::Reduce(x, extent) => extent.reduce(of(x), self.precision).to_bits(),
                Op::Between(x, Interval { lo, hi }) => ((*lo <= of(x)) & (of(x) <= *hi)).into(),
                Op::Search(x, entries) => {
                    let x = of(x);
                    entries[1..].partition_point(|&entry| entry <= x) as u64
                }
                Op::Index(offset, terms) => {
                    terms.iter().fold((*offset).into(), |sum, (term, factor)| sum + bits(term) * u64::from(*factor))
                }
                Op::Lookup(at, entries) => entries[position(at)].into(),
                Op::Scale { value, cell, centres, scales } => {
                    round(round(of(value) - centres[position(cell)]) * scales[position(cell)]).to_bits()
                }
                // Where the network's weights begin.
                Op::Layer(layer) => (position(&layer.network) * layer.size()) as u64,
                Op::Unit(start, unit) => {
                    let Op::Layer(layer) = &self.instruction(*start).op else { continue };
                    let row = &layer.weights[position(start) + unit * (layer.inputs.len() + 1)..];
                    let terms = row.iter().zip(&layer.inputs);
                    let sum = terms.fold(row[layer.inputs.len()], |sum, (weight, input)| add(sum, *weight, input));
                    (if layer.rectifies { sum.max(0.0) } else { sum }).to_bits()
                }
            };
        }
    }
}
