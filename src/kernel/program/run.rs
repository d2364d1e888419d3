//! Runs a [`Program`] in Rust.

use smallvec::SmallVec;

use super::{Op, Program, Value};
use crate::kernel::arithmetic::{Binary, Interval, Unary};

/// The result of each operation. A whole number is held exactly.
pub struct Results(SmallVec<[f64; 96]>);

impl std::ops::Index<Value> for Results {
    type Output = f64;

    #[inline]
    fn index(&self, value: Value) -> &f64 {
        &self.0[value.index()]
    }
}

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
        Tanh => pxfm::f_tanh(x),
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
    /// `state` has a number for each state. Each is first rounded to the program's precision.
    pub fn run(&self, state: &[f64]) -> Results {
        match self.precision {
            crate::kernel::arithmetic::Precision::Float32 => self.run_rounding(state, |x| f64::from(x as f32)),
            crate::kernel::arithmetic::Precision::Float64 => self.run_rounding(state, |x| x),
        }
    }

    #[inline(always)]
    fn run_rounding(&self, state: &[f64], round: impl Fn(f64) -> f64) -> Results {
        let mut results = Results(smallvec::smallvec![0.0; self.instructions.len()]);
        let all = &mut results.0[..];
        for (index, instruction) in self.instructions.iter().enumerate() {
            let of = |value: &Value| all[value.index()];
            let position = |value: &Value| all[value.index()] as u32 as usize;
            let add = |sum: f64, factor: f64, term: &Value| round(sum + round(factor * of(term)));
            all[index] = match &instruction.op {
                Op::State(column) => round(state[*column]),
                Op::Constant(float, _) => *float,
                Op::Sum(constant, terms) => terms.iter().fold(*constant, |sum, (term, factor)| add(sum, *factor, term)),
                Op::Unary(op, x) => round(unary(*op, of(x))),
                Op::Binary(op, a, b) => round(binary(*op, of(a), of(b))),
                Op::Select(condition, yes, no) => std::hint::select_unpredictable(of(condition) > 0.0, of(yes), of(no)),
                Op::Reduce(x, extent) => extent.reduce(of(x), self.precision),
                Op::Between(x, ends) => ends.contains(Interval::point(of(x))).into(),
                Op::Search(x, entries) => (entries[1..].partition_point(|&entry| entry <= of(x)) as u32).into(),
                Op::Index(offset, terms) => {
                    terms.iter().fold((*offset).into(), |sum, (term, factor)| sum + of(term) * f64::from(*factor))
                }
                Op::Lookup(at, entries) => entries[position(at)].into(),
                Op::Scale { value, cell, centres, scales } => {
                    round(round(of(value) - centres[position(cell)]) * scales[position(cell)])
                }
                Op::Layer(_) => 0.0,
                Op::Unit(layer, unit) => {
                    let Op::Layer(layer) = &self.instruction(*layer).op else { continue };
                    let row =
                        &layer.weights[position(&layer.network) * layer.size() + unit * (layer.inputs.len() + 1)..];
                    let terms = row.iter().zip(&layer.inputs);
                    let sum = terms.fold(row[layer.inputs.len()], |sum, (weight, input)| add(sum, *weight, input));
                    if layer.rectifies { sum.max(0.0) } else { sum }
                }
            };
        }
        results
    }
}
