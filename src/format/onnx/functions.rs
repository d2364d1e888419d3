//! The functions of one and of two floats, as ONNX operators. A condition is 0 or 1.
//!
//! Runtimes lack some functions in float64, so those are rewritten in terms of the others.

use std::f64::consts::{FRAC_PI_2, PI};

use super::builder::{Builder, Tensor};
use crate::format::proto::Element;
use crate::kernel::arithmetic::{Binary, Unary};

impl Builder {
    /// `x op constant`.
    pub fn with(&mut self, op: &str, x: Tensor, constant: f64) -> Tensor {
        let constant = self.real(constant);
        self.op(op, &[x, constant])
    }

    fn test(&mut self, op: &str, x: Tensor) -> Tensor {
        let holds = self.with(op, x, 0.0);
        self.cast(holds, self.real)
    }

    fn one_minus(&mut self, x: Tensor) -> Tensor {
        let one = self.real(1.0);
        self.op("Sub", &[one, x])
    }

    pub(super) fn unary(&mut self, op: Unary, x: Tensor) -> Tensor {
        use Unary::*;
        match op {
            Abs => self.op("Abs", &[x]),
            Sign => self.op("Sign", &[x]),
            Recip => self.op("Reciprocal", &[x]),
            Sqrt => self.op("Sqrt", &[x]),
            Power(2) => self.op("Mul", &[x, x]),
            Power(exponent) => self.with("Pow", x, exponent.into()),
            Sin => self.op("Sin", &[x]),
            Cos => self.op("Cos", &[x]),
            Tanh => self.op("Tanh", &[x]),
            Exp => self.op("Exp", &[x]),
            Ln => self.op("Log", &[x]),
            Sigmoid => {
                // A runtime's own sigmoid has no correct digit in its tail.
                let falling = self.op("Neg", &[x]);
                let falling = self.op("Exp", &[falling]);
                let total = self.with("Add", falling, 1.0);
                self.op("Reciprocal", &[total])
            }
            Tan => {
                let parts = [self.op("Sin", &[x]), self.op("Cos", &[x])];
                self.op("Div", &parts)
            }
            Atan => {
                let one = self.real(1.0);
                self.angle(x, one)
            }
            Asin | Acos => {
                let square = self.op("Mul", &[x, x]);
                let rest = self.one_minus(square);
                let other = self.op("Sqrt", &[rest]);
                if op == Asin { self.angle(x, other) } else { self.angle(other, x) }
            }
            Sinh | Cosh => {
                let rising = self.op("Exp", &[x]);
                let falling = self.op("Reciprocal", &[rising]);
                let twice = self.op(if op == Sinh { "Sub" } else { "Add" }, &[rising, falling]);
                self.with("Mul", twice, 0.5)
            }
            Negative => self.test("Less", x),
            NotPositive => self.test("LessOrEqual", x),
            IsZero => self.test("Equal", x),
            Not => self.one_minus(x),
            Steady | Fence(_) => self.real(f64::NAN),
        }
    }

    pub(super) fn binary(&mut self, op: Binary, a: Tensor, b: Tensor) -> Tensor {
        use Binary::*;
        match op {
            Mul => self.op("Mul", &[a, b]),
            Min | And => self.op("Min", &[a, b]),
            Max | Or => self.op("Max", &[a, b]),
            Pow => self.op("Pow", &[a, b]),
            Atan2 => self.angle(a, b),
            Meet | Hull | Inside => self.real(f64::NAN),
        }
    }

    /// atan2: a float32 arc tangent, moved to its quadrant and sharpened by a step of Newton's method.
    fn angle(&mut self, y: Tensor, x: Tensor) -> Tensor {
        let (rise, run) = (self.op("Abs", &[y]), self.op("Abs", &[x]));
        let (least, most) = (self.op("Min", &[rise, run]), self.op("Max", &[rise, run]));
        let parts = [self.with("Greater", most, 0.0), most, self.real(1.0)];
        let most = self.op("Where", &parts);
        let slope = self.op("Div", &[least, most]);
        let narrow = self.cast(slope, Element::Float);
        let rough = self.op("Atan", &[narrow]);
        let rough = self.cast(rough, self.real);
        let (sine, cosine) = (self.op("Sin", &[rough]), self.op("Cos", &[rough]));
        let (along, across) = (self.op("Mul", &[slope, cosine]), self.op("Mul", &[slope, sine]));
        let parts = [self.op("Sub", &[along, sine]), self.op("Add", &[cosine, across])];
        let correction = self.op("Div", &parts);
        let mut angle = self.op("Add", &[rough, correction]);
        let steep = self.op("Greater", &[rise, run]);
        for (mirrors, about) in [(steep, FRAC_PI_2), (self.with("Less", x, 0.0), PI), (self.with("Less", y, 0.0), 0.0)]
        {
            let about = self.real(about);
            let mirrored = self.op("Sub", &[about, angle]);
            angle = self.op("Where", &[mirrors, mirrored, angle]);
        }
        angle
    }
}
