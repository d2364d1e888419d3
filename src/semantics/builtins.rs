//! The built-in constants and functions.

use super::values::Value;
use super::{Checker, all};
use crate::kernel::Id;
use crate::kernel::arithmetic::{Binary, Exact, Unary};
use crate::span::Span;

#[derive(Clone, Copy)]
enum Builtin {
    /// With what may go wrong, if it is not defined everywhere.
    Unary(Unary, &'static str),
    Relu,
    Atan2,
    Clamp,
    Extreme(Binary),
    PositionOf(Binary),
}

const FUNCTIONS: [(&str, Builtin); 22] = [
    ("sin", Builtin::Unary(Unary::Sin, "")),
    ("cos", Builtin::Unary(Unary::Cos, "")),
    ("tan", Builtin::Unary(Unary::Tan, "this angle may be a pole of `tan`")),
    ("asin", Builtin::Unary(Unary::Asin, "this argument may be outside [-1, 1]")),
    ("acos", Builtin::Unary(Unary::Acos, "this argument may be outside [-1, 1]")),
    ("atan", Builtin::Unary(Unary::Atan, "")),
    ("sinh", Builtin::Unary(Unary::Sinh, "")),
    ("cosh", Builtin::Unary(Unary::Cosh, "")),
    ("tanh", Builtin::Unary(Unary::Tanh, "")),
    ("exp", Builtin::Unary(Unary::Exp, "")),
    ("ln", Builtin::Unary(Unary::Ln, "this argument may be zero or negative")),
    ("sqrt", Builtin::Unary(Unary::Sqrt, "this argument may be negative")),
    ("abs", Builtin::Unary(Unary::Abs, "")),
    ("sigmoid", Builtin::Unary(Unary::Sigmoid, "")),
    ("sign", Builtin::Unary(Unary::Sign, "")),
    ("relu", Builtin::Relu),
    ("atan2", Builtin::Atan2),
    ("clamp", Builtin::Clamp),
    ("min", Builtin::Extreme(Binary::Min)),
    ("max", Builtin::Extreme(Binary::Max)),
    ("argmin", Builtin::PositionOf(Binary::Min)),
    ("argmax", Builtin::PositionOf(Binary::Max)),
];

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().map(|(name, _)| *name).chain(["pi", "deg"])
}

pub(super) fn exists(name: &str) -> bool {
    names().any(|known| known == name)
}

pub(super) fn constant(name: &str) -> Option<Exact> {
    match name {
        "pi" => Some(Exact::PI),
        "deg" => Some(Exact::PI.scaled(1, 180)),
        _ => None,
    }
}

/// What a name from Python or MATLAB is called here.
pub(super) fn counterpart(name: &str) -> Option<&'static str> {
    Some(match name {
        "log" => "ln",
        "arcsin" => "asin",
        "arccos" => "acos",
        "arctan" => "atan",
        "arctan2" => "atan2",
        "clip" => "clamp",
        "fabs" => "abs",
        "maximum" => "max",
        "minimum" => "min",
        "π" => "pi",
        _ => return None,
    })
}

impl Checker<'_> {
    pub(super) fn call_builtin(&mut self, name: &str, arguments: Vec<(Value, Span)>, span: Span) -> Option<Value> {
        let (_, builtin) = *FUNCTIONS.iter().find(|(known, _)| *known == name)?;
        let numbers: Vec<Id> = match builtin {
            Builtin::Extreme(_) | Builtin::PositionOf(_) => {
                all(arguments.iter().map(|(value, at)| self.numbers(value, *at)))?.concat()
            }
            _ => all(arguments.iter().map(|(value, at)| self.number(value, *at)))?,
        };
        self.spend(numbers.len(), span)?;
        if let (Builtin::Unary(Unary::Sin | Unary::Cos | Unary::Tan, _), &[angle]) = (builtin, &numbers[..]) {
            self.check_angle(angle, arguments[0].1);
        }
        let graph = &mut self.graph;
        let result = match (builtin, &numbers[..]) {
            (Builtin::Unary(op, risk), &[x]) => {
                let result = graph.unary(op, x);
                return Some(if op.is_partial() { self.partial(result, span, risk) } else { Value::Number(result) });
            }
            (Builtin::Relu, &[x]) => {
                let zero = graph.number(0);
                graph.binary(Binary::Max, x, zero)
            }
            (Builtin::Atan2, &[y, x]) => graph.binary(Binary::Atan2, y, x),
            (Builtin::Clamp, &[x, lo, hi]) => {
                self.pair(&Value::tuple(vec![Value::Number(lo), Value::Number(hi)]), span)?;
                self.graph.clamp(x, lo, hi)
            }
            (Builtin::Extreme(op), &[first, ref rest @ ..]) => {
                rest.iter().fold(first, |best, &x| graph.binary(op, best, x))
            }
            (Builtin::PositionOf(op), &[first, ref rest @ ..]) => {
                let (mut best, mut position) = (first, graph.number(0));
                for (index, &x) in (1..).zip(rest) {
                    let better = if op == Binary::Min { graph.below(x, best) } else { graph.below(best, x) };
                    let index = graph.number(index);
                    (best, position) = (graph.binary(op, best, x), graph.select(better, index, position));
                }
                if graph.constant(position).is_none() {
                    self.positions.insert(position, (op, numbers));
                }
                position
            }
            _ => {
                let usage = match builtin {
                    Builtin::Unary(..) | Builtin::Relu => "x",
                    Builtin::Atan2 => "y, x",
                    Builtin::Clamp => "x, lo, hi",
                    Builtin::Extreme(_) | Builtin::PositionOf(_) => "a, b, ...",
                };
                let message = format!("wrong number of arguments for `{name}`: {}", numbers.len());
                return self.fail(span, message, format!("call it as `{name}({usage})`"));
            }
        };
        Some(Value::Number(result))
    }
}
