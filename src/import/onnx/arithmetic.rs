//! The operators that work entry by entry.

use super::call::Call;
use super::floats::ELEMENTARY;
use super::tensor::{Entry, Tensor, broadcast, position};
use crate::import::refusal::{Outcome, wrong_shape};
use crate::import::{Refusal, Terms};
use crate::kernel::arithmetic::{Binary, Exact, Precision, Unary};
use crate::kernel::{Graph, Id};

const MAX_EXPONENT: i64 = 64;
/// A power that goes by way of a logarithm loses as many roundings as its own logarithm is large.
const POWER_ROUNDINGS: usize = 2048;

fn relu(graph: &mut Graph, x: Id) -> Id {
    let zero = graph.number(0);
    graph.binary(Binary::Max, x, zero)
}

fn leaky(graph: &mut Graph, x: Id, slope: Id) -> Id {
    let positive = relu(graph, x);
    let negative = graph.sub(x, positive);
    let leak = graph.mul(slope, negative);
    graph.add(positive, leak)
}

fn elu(graph: &mut Graph, x: Id, alpha: Id) -> Id {
    let positive = relu(graph, x);
    let zero = graph.number(0);
    let negative = graph.binary(Binary::Min, x, zero);
    let decay = graph.unary(Unary::Exp, negative);
    let tail = graph.sum((-1).into(), [(decay, Exact::ONE)]);
    let tail = graph.mul(alpha, tail);
    graph.add(positive, tail)
}

fn softplus(graph: &mut Graph, x: Id) -> Id {
    let grown = graph.unary(Unary::Exp, x);
    let sum = graph.sum(Exact::ONE, [(grown, Exact::ONE)]);
    graph.unary(Unary::Ln, sum)
}

fn power(graph: &mut Graph, base: Id, exponent: Id) -> Id {
    match graph.exact(exponent).and_then(Exact::to_integer) {
        Some(whole @ 0..=MAX_EXPONENT) => graph.power(base, whole as u32),
        _ => graph.binary(Binary::Pow, base, exponent),
    }
}

impl Call<'_, '_> {
    pub(super) fn arithmetic(&mut self, op: &str) -> Option<Outcome<Tensor>> {
        let unary = |op: Unary| move |graph: &mut Graph, x| graph.unary(op, x);
        Some(match op {
            "Relu" => self.exact(relu),
            "Abs" => self.exact(unary(Unary::Abs)),
            "Sign" => self.exact(unary(Unary::Sign)),
            "Neg" => self.exact(|graph, x| graph.scale(x, -1)),
            "Tanh" => self.elementary(unary(Unary::Tanh)),
            "Sigmoid" => self.elementary(unary(Unary::Sigmoid)),
            "Exp" => self.elementary(unary(Unary::Exp)),
            "Log" => self.elementary(unary(Unary::Ln)),
            "Sqrt" => self.elementary(unary(Unary::Sqrt)),
            "Reciprocal" => self.elementary(unary(Unary::Recip)),
            "Softplus" => self.elementary(softplus),
            "Sin" | "Cos" => self.map(|call, x| {
                let value = call.graph.unary(if op == "Sin" { Unary::Sin } else { Unary::Cos }, x);
                call.near(value, ELEMENTARY, &[x])
            }),
            "LeakyRelu" => {
                self.real("alpha", 0.01).and_then(|alpha| self.map(|call, x| call.leaky(Entry::Node(x), alpha)))
            }
            "Elu" => self.real("alpha", 1.0).and_then(|alpha| {
                let alpha = alpha.node(self.graph);
                self.map(|call, x| {
                    let value = elu(call.graph, x, alpha);
                    call.near(value, ELEMENTARY, &[alpha])
                })
            }),
            "Add" | "Sum" => self.fold(i64::checked_add, |call, a, b| call.sum(a, b, 1)),
            "Sub" => self.fold(i64::checked_sub, |call, a, b| call.sum(a, b, -1)),
            "Mul" => self.fold(i64::checked_mul, Self::times),
            "Div" => self.fold(i64::checked_div, Self::quotient),
            "Min" => self.fold(|a, b| Some(a.min(b)), |call, a, b| Ok(call.extreme(Binary::Min, a, b))),
            "Max" => self.fold(|a, b| Some(a.max(b)), |call, a, b| Ok(call.extreme(Binary::Max, a, b))),
            "PRelu" => self.fold(|_, _| None, Self::leaky),
            "Pow" => self.fold(
                |_, _| None,
                |call, base, exponent| {
                    let [base, exponent] = [base, exponent].map(|operand| call.read(operand));
                    let value = power(call.graph, base, exponent);
                    call.near(value, POWER_ROUNDINGS, &[])
                },
            ),
            "Clip" => self.clip(),
            "Cast" => self.cast(),
            _ => return None,
        })
    }

    fn map(&mut self, mut function: impl FnMut(&mut Self, Id) -> Outcome<Entry>) -> Outcome<Tensor> {
        let x = self.input(0)?;
        let apply = |&entry: &Entry| {
            let operand = self.read(entry);
            function(self, operand)
        };
        Ok(Tensor { shape: x.shape.clone(), entries: x.entries.iter().map(apply).collect::<Outcome<_>>()? })
    }

    /// A function that floats compute without error.
    fn exact(&mut self, function: impl Fn(&mut Graph, Id) -> Id) -> Outcome<Tensor> {
        self.map(|call, x| Ok(Entry::Node(function(call.graph, x))))
    }

    fn elementary(&mut self, function: impl Fn(&mut Graph, Id) -> Id) -> Outcome<Tensor> {
        self.map(|call, x| {
            let value = function(call.graph, x);
            call.near(value, ELEMENTARY, &[])
        })
    }

    /// `value` but for `times` roundings of one, of itself and of each of `others`.
    pub(super) fn near(&mut self, value: Id, times: usize, others: &[Id]) -> Outcome<Entry> {
        self.rounded(value, times, |call| {
            let one = call.terms(Entry::Real(1.0));
            others.iter().chain([&value]).fold(one, |terms, &own| terms.with(call.graph, own, 1.0))
        })
    }

    /// A product or a quotient. Its `factors` may overflow or be flushed, but add nothing to its size.
    fn product_of(&mut self, value: Id, factors: [Id; 2]) -> Outcome<Entry> {
        self.rounded(value, 3, |call| {
            factors.into_iter().fold(Terms::of(call.graph, value), |terms, own| terms.with(call.graph, own, 0.0))
        })
    }

    fn leaky(&mut self, x: Entry, slope: Entry) -> Outcome<Entry> {
        let [x, slope] = [x, slope].map(|operand| self.read(operand));
        let value = leaky(self.graph, x, slope);
        self.product_of(value, [x, slope])
    }

    fn extreme(&mut self, op: Binary, a: Entry, b: Entry) -> Entry {
        let [a, b] = [a, b].map(|operand| self.read(operand));
        Entry::Node(self.graph.binary(op, a, b))
    }

    pub(super) fn sum(&mut self, a: Entry, b: Entry, sign: i64) -> Outcome<Entry> {
        if let Some(sum) = self.replayed([a, b], sign as f64) {
            return Ok(sum);
        }
        let terms = [(a.node(self.graph), Exact::ONE), (b.node(self.graph), sign.into())];
        let value = self.graph.sum(Exact::ZERO, terms);
        self.rounded(value, 1, |call| call.terms(a).plus(call.terms(b)))
    }

    /// `value`, which is `x` times about `factor`. onnxruntime's optimiser keeps a lone factor in float32.
    fn scaled(&mut self, value: Id, x: Entry, factor: f64) -> Outcome<Entry> {
        let is_lone = self.inputs.iter().flatten().any(|input| matches!(input.entries[..], [Entry::Real(_)]));
        let narrowings = 3 * usize::from(is_lone && Precision::Float32.round(factor) != factor);
        let factor = if narrowings > 0 && factor.abs() > f32::MAX.into() { f64::INFINITY } else { factor };
        self.rounded(value, 3, |call| call.terms(x).times(factor).rounded(narrowings, Precision::Float32))
    }

    pub(super) fn times(&mut self, a: Entry, b: Entry) -> Outcome<Entry> {
        if let (x, known @ Entry::Real(factor)) | (known @ Entry::Real(factor), x) = (a, b) {
            let [a, b] = [x, known].map(|operand| operand.node(self.graph));
            let value = self.graph.mul(a, b);
            return self.scaled(value, x, factor);
        }
        let [a, b] = [a, b].map(|operand| self.read(operand));
        let value = self.graph.mul(a, b);
        self.product_of(value, [a, b])
    }

    fn quotient(&mut self, a: Entry, b: Entry) -> Outcome<Entry> {
        if let Entry::Real(divisor) = b
            && divisor.abs() >= f32::MIN_POSITIVE.into()
        {
            let [dividend, b] = [a, b].map(|operand| operand.node(self.graph));
            let value = self.graph.div(dividend, b);
            return self.scaled(value, a, divisor.recip());
        }
        let [a, b] = [a, b].map(|operand| self.read(operand));
        let value = self.graph.div(a, b);
        let inverse = self.graph.unary(Unary::Recip, b);
        self.product_of(value, [a, inverse])
    }

    fn fold(
        &mut self,
        whole: fn(i64, i64) -> Option<i64>,
        real: fn(&mut Self, Entry, Entry) -> Outcome<Entry>,
    ) -> Outcome<Tensor> {
        self.input(1).or_else(|missing| if self.node.op_type == "Sum" { self.input(0) } else { Err(missing) })?;
        let mut result = self.input(0)?.clone();
        for index in 1..self.inputs.len() {
            let mut other = self.input(index)?.clone();
            // Before opset 7, the second shape is laid against the first from `axis` on.
            let legacy = self.attribute("axis").map(|axis| axis.i.unwrap_or(0));
            if let Some(axis) = legacy.or((self.node.op_type == "PRelu" && other.shape.len() == 1).then_some(1))
                && self.opset < 7
                && other.entries.len() > 1
            {
                other.shape.resize(other.shape.len().max(result.shape.len() - position(axis, result.shape.len())?), 1);
            }
            result =
                Tensor::from_fn(broadcast(&result.shape, &other.shape)?, |at| match (result.at(at), other.at(at)) {
                    (Entry::Integer(a), Entry::Integer(b)) => {
                        whole(a, b).map(Entry::Integer).ok_or_else(|| wrong_shape("its integers have no result"))
                    }
                    (a, b) => real(self, a, b),
                })?;
        }
        Ok(result)
    }

    fn clip(&mut self) -> Outcome<Tensor> {
        let mut end = |name: &str, index: usize, open: f32| {
            let stated = self.attribute(name).map(|end| end.f.unwrap_or(0.0)).filter(|&end| end != open);
            let given = self.optional(index).and_then(|end| end.entries.first().copied());
            Outcome::Ok(stated.map(|end| Entry::finite(end.into())).transpose()?.or(given).map(|end| self.read(end)))
        };
        let ends = [(Binary::Max, end("min", 1, f32::NEG_INFINITY)?), (Binary::Min, end("max", 2, f32::INFINITY)?)];
        self.exact(|graph, x| ends.iter().fold(x, |x, &(op, end)| end.map_or(x, |end| graph.binary(op, x, end))))
    }

    /// In exact arithmetic, a cast to floats changes nothing.
    fn cast(&mut self) -> Outcome<Tensor> {
        let x = self.input(0)?;
        let cast = |&entry: &Entry| match (entry, self.element.precision()) {
            (Entry::Integer(_), None) => Ok(entry),
            (_, None) => Err(Refusal::new("this cast is not supported", "keep the network in float32 or float64")),
            (Entry::Integer(whole), Some(_)) if whole.unsigned_abs() <= 1 << f32::MANTISSA_DIGITS => {
                Ok(Entry::Real(whole as f64))
            }
            (Entry::Real(_), Some(_)) if self.floats.is_none() => Ok(entry),
            (_, Some(precision)) => {
                let value = self.read(entry);
                match &mut self.floats {
                    Some(floats) => floats.stored(self.graph, value, precision),
                    None => Ok(Entry::Node(value)),
                }
            }
        };
        Ok(Tensor { shape: x.shape.clone(), entries: x.entries.iter().map(cast).collect::<Outcome<_>>()? })
    }
}
