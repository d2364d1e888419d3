//! Writes an expression as ONNX operators. Conditions are 0 or 1, as in the graph.
//!
//! Runtimes lack some functions in float64, so those are rewritten in terms of the others.

use std::f64::consts::{FRAC_PI_2, PI};

use rustc_hash::FxHashMap;

use super::builder::{Builder, Value};
use crate::enclose::{Binary, Exact, Unary};
use crate::import::proto::Element;
use crate::model::{Function, Node};

const MAX_SHORT_SUM: usize = 3;

impl Builder {
    /// A column for each output of `function`, from a batch of states.
    pub fn formula(&mut self, function: &Function, states: Value) -> Vec<Value> {
        let (graph, first_column) = (&function.graph, self.columns(states, &[0]));
        let (mut values, shape) = (vec![states; graph.size()], self.op("Shape", &[first_column]));
        let mut joined = FxHashMap::default();
        for id in graph.needed_by(&function.outputs) {
            let of = |operand: &crate::model::Id| values[operand.index()];
            values[id.index()] = match graph.node(id) {
                _ if let Some(constant) = graph.constant(id) => self.real(constant.mid()),
                Node::Var(var) => self.columns(states, &[var.state().unwrap_or(0)]),
                // The units of a dense layer all read one matrix of their operands.
                Node::Sum(constant, terms)
                    if terms.len() > MAX_SHORT_SUM && terms.iter().all(|term| graph.constant(term.0).is_none()) =>
                {
                    let operands: Vec<_> = terms.iter().map(|term| of(&term.0)).collect();
                    let matrix = *joined
                        .entry(operands)
                        .or_insert_with_key(|operands| self.op_with("Concat", operands, "axis", 1));
                    let weights = self.reals(&[terms.len(), 1], terms.iter().map(|term| term.1.approximate()));
                    let sum = self.op("MatMul", &[matrix, weights]);
                    self.with("Add", sum, constant.approximate())
                }
                Node::Sum(constant, terms) => {
                    terms.iter().fold(self.real(constant.approximate()), |sum, (term, factor)| {
                        let scaled = if *factor == Exact::ONE {
                            of(term)
                        } else {
                            self.with("Mul", of(term), factor.approximate())
                        };
                        self.op("Add", &[sum, scaled])
                    })
                }
                Node::Unary(op, x) => self.unary(*op, of(x)),
                Node::Binary(op, a, b) => self.binary(*op, of(a), of(b)),
                Node::Select(condition, yes, no) => {
                    let holds = self.with("Greater", of(condition), 0.5);
                    self.op("Where", &[holds, of(yes), of(no)])
                }
            };
        }
        function.outputs.iter().map(|output| self.op("Expand", &[values[output.index()], shape])).collect()
    }

    /// `x op constant`.
    pub fn with(&mut self, op: &str, x: Value, constant: f64) -> Value {
        let constant = self.real(constant);
        self.op(op, &[x, constant])
    }

    fn test(&mut self, op: &str, x: Value) -> Value {
        let holds = self.with(op, x, 0.0);
        self.cast(holds, self.real)
    }

    fn one_minus(&mut self, x: Value) -> Value {
        let one = self.real(1.0);
        self.op("Sub", &[one, x])
    }

    fn unary(&mut self, op: Unary, x: Value) -> Value {
        use Unary::*;
        match op {
            Fence(_) => x,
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
            Sigmoid => self.op("Sigmoid", &[x]),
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
            Steady => self.real(0.0),
        }
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        use Binary::*;
        match op {
            Mul => self.op("Mul", &[a, b]),
            Min | And => self.op("Min", &[a, b]),
            Max | Or => self.op("Max", &[a, b]),
            Pow => self.op("Pow", &[a, b]),
            Atan2 => self.angle(a, b),
            Meet | Hull => a,
            Inside => self.real(0.0),
        }
    }

    /// atan2: a float32 arc tangent, moved to its quadrant and sharpened by a step of Newton's method.
    fn angle(&mut self, y: Value, x: Value) -> Value {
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
