//! The operators that work entry by entry.

use super::tensor::{Entry, Tensor, broadcast, position};
use super::{Call, Outcome, wrong_shape};
use crate::enclose::{Binary, Exact, Unary};
use crate::import::Refusal;
use crate::import::proto::Element;
use crate::model::{Graph, Id};

const MAX_EXPONENT: i64 = 64;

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

impl Call<'_> {
    pub(super) fn arithmetic(&mut self, op: &str) -> Option<Outcome<Tensor>> {
        let unary = |op: Unary| move |graph: &mut Graph, x| graph.unary(op, x);
        Some(match op {
            "Relu" => self.map(relu),
            "Tanh" => self.map(unary(Unary::Tanh)),
            "Sigmoid" => self.map(unary(Unary::Sigmoid)),
            "Abs" => self.map(unary(Unary::Abs)),
            "Sign" => self.map(unary(Unary::Sign)),
            "Exp" => self.map(unary(Unary::Exp)),
            "Log" => self.map(unary(Unary::Ln)),
            "Sqrt" => self.map(unary(Unary::Sqrt)),
            "Sin" => self.map(unary(Unary::Sin)),
            "Cos" => self.map(unary(Unary::Cos)),
            "Reciprocal" => self.map(unary(Unary::Recip)),
            "Neg" => self.map(|graph, x| graph.scale(x, -1)),
            "LeakyRelu" => self.with_alpha(0.01, leaky),
            "Elu" => self.with_alpha(1.0, |graph, x, alpha| {
                let positive = relu(graph, x);
                let zero = graph.number(0);
                let negative = graph.binary(Binary::Min, x, zero);
                let decay = graph.unary(Unary::Exp, negative);
                let tail = graph.sum((-1).into(), [(decay, Exact::ONE)]);
                let tail = graph.mul(alpha, tail);
                graph.add(positive, tail)
            }),
            "Softplus" => self.map(|graph, x| {
                let grown = graph.unary(Unary::Exp, x);
                let sum = graph.sum(Exact::ONE, [(grown, Exact::ONE)]);
                graph.unary(Unary::Ln, sum)
            }),
            "Add" | "Sum" => self.fold(i64::checked_add, Graph::add),
            "Sub" => self.fold(i64::checked_sub, Graph::sub),
            "Mul" => self.fold(i64::checked_mul, Graph::mul),
            "Div" => self.fold(i64::checked_div, Graph::div),
            "Min" => self.fold(|a, b| Some(a.min(b)), |graph, a, b| graph.binary(Binary::Min, a, b)),
            "Max" => self.fold(|a, b| Some(a.max(b)), |graph, a, b| graph.binary(Binary::Max, a, b)),
            "PRelu" => self.fold(|_, _| None, leaky),
            "Pow" => self.fold(
                |_, _| None,
                |graph, base, exponent| match graph.exact(exponent).and_then(Exact::to_integer) {
                    Some(whole @ 0..=MAX_EXPONENT) => graph.power(base, whole as u32),
                    _ => graph.binary(Binary::Pow, base, exponent),
                },
            ),
            "Clip" => self.clip(),
            "Cast" => self.cast(),
            _ => return None,
        })
    }

    fn map(&mut self, mut function: impl FnMut(&mut Graph, Id) -> Id) -> Outcome<Tensor> {
        let x = self.input(0)?;
        let apply = |entry: &Entry| {
            let node = entry.node(self.graph);
            Entry::Node(function(self.graph, node))
        };
        Ok(Tensor { shape: x.shape.clone(), entries: x.entries.iter().map(apply).collect() })
    }

    fn with_alpha(&mut self, default: f32, function: fn(&mut Graph, Id, Id) -> Id) -> Outcome<Tensor> {
        let alpha = self.real("alpha", default)?.node(self.graph);
        self.map(|graph, x| function(graph, x, alpha))
    }

    fn fold(&mut self, whole: fn(i64, i64) -> Option<i64>, real: fn(&mut Graph, Id, Id) -> Id) -> Outcome<Tensor> {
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
                    (a, b) => {
                        let (a, b) = (a.node(self.graph), b.node(self.graph));
                        Ok(Entry::Node(real(self.graph, a, b)))
                    }
                })?;
        }
        Ok(result)
    }

    fn clip(&mut self) -> Outcome<Tensor> {
        let mut end = |name: &str, index: usize| {
            let stated =
                self.attribute(name).map(|end| f64::from(end.f.unwrap_or(0.0))).filter(|end| !end.is_infinite());
            let given = self.optional(index).and_then(|end| end.entries.first().copied());
            Outcome::Ok(stated.map(Entry::finite).transpose()?.or(given).map(|end| end.node(self.graph)))
        };
        let ends = [(Binary::Max, end("min", 1)?), (Binary::Min, end("max", 2)?)];
        self.map(|graph, x| ends.iter().fold(x, |x, &(op, end)| end.map_or(x, |end| graph.binary(op, x, end))))
    }

    /// Claims are about exact arithmetic, so a change of precision changes nothing.
    fn cast(&mut self) -> Outcome<Tensor> {
        let (x, target) = (self.input(0)?, self.integer("to", 0) as i32);
        let is_whole = matches!(Element::from_number(target), Some(Element::Int32 | Element::Int64));
        let cast = |&entry: &Entry| match entry {
            Entry::Integer(_) if is_whole => Ok(entry),
            Entry::Integer(whole) if Element::is_real(target) => Ok(Entry::Real(whole as f64)),
            _ if Element::is_real(target) => Ok(entry),
            _ => Err(Refusal::new("this cast is not supported", "keep the network in float32 or float64")),
        };
        Ok(Tensor { shape: x.shape.clone(), entries: x.entries.iter().map(cast).collect::<Outcome<_>>()? })
    }
}
