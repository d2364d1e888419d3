//! Writes an expression as a C function. Conditions are 0 or 1, as in the graph.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use super::tables::Tables;
use crate::enclose::{Binary, Exact, Precision, Unary};
use crate::model::{Function, Id, Node};

/// A longer sum is a loop over a table.
const MAX_SPELLED_TERMS: usize = 8;

impl Tables {
    /// A function of `math.h`, in the export's precision.
    pub fn math(&self, name: &str, arguments: &str) -> String {
        format!("{name}{}({arguments})", if self.precision == Precision::Float32 { "f" } else { "" })
    }

    fn unary(&self, op: Unary, x: &str) -> String {
        use Unary::*;
        let name = match op {
            Fence(_) => return x.to_owned(),
            Sign => return format!("(real)(({x} > 0) - ({x} < 0))"),
            Recip => return format!("1 / {x}"),
            Power(2) => return format!("{x} * {x}"),
            Power(exponent) => return self.math("pow", &format!("{x}, {}", self.real(exponent.into()))),
            Sigmoid => return format!("1 / (1 + {})", self.math("exp", &format!("-{x}"))),
            Negative => return format!("(real)({x} < 0)"),
            NotPositive => return format!("(real)({x} <= 0)"),
            IsZero => return format!("(real)({x} == 0)"),
            Not => return format!("1 - {x}"),
            Steady => return format!("0 * {x}"),
            Abs => "fabs",
            Ln => "log",
            Sqrt | Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh | Exp => &format!("{op:?}").to_lowercase(),
        };
        self.math(name, x)
    }

    fn binary(&self, op: Binary, a: &str, b: &str) -> String {
        use Binary::*;
        match op {
            Mul => format!("{a} * {b}"),
            // As in ONNX, NaN wins.
            Min | And => format!("({a} < {b} || isnan({a})) ? {a} : {b}"),
            Max | Or => format!("({a} > {b} || isnan({a})) ? {a} : {b}"),
            Pow => self.math("pow", &format!("{a}, {b}")),
            // Adding zero turns -0 into +0, which atan2 tells apart.
            Atan2 => self.math("atan2", &format!("{a} + 0, {b} + 0")),
            Meet | Hull | Inside => format!("{a} + 0 * {b}"),
        }
    }

    /// `static void name(const real *x, real *y)`.
    pub fn formula(&mut self, name: &str, function: &Function) -> String {
        let (graph, mut body) = (&function.graph, String::new());
        let (mut values, mut lists) = (vec![String::new(); graph.size()], FxHashMap::default());
        for id in graph.needed_by(&function.outputs) {
            let (of, own) = (|operand: &Id| values[operand.index()].as_str(), format!("t{}", id.index()));
            let value = match graph.node(id) {
                _ if let Some(constant) = graph.constant(id) => {
                    values[id.index()] = self.real(constant.mid());
                    continue;
                }
                Node::Var(var) => format!("x[{}]", var.state().unwrap_or(0)),
                Node::Sum(constant, terms) if terms.len() > MAX_SPELLED_TERMS => {
                    let operands = terms.iter().map(|term| of(&term.0)).collect::<Vec<_>>().join(", ");
                    let list = lists.entry(operands).or_insert_with_key(|operands| {
                        writeln!(body, "    const real {own}_terms[] = {{{operands}}};").ok();
                        format!("{own}_terms")
                    });
                    self.reals(
                        &format!("{name}_{own}"),
                        &terms.iter().map(|term| term.1.approximate()).collect::<Vec<_>>(),
                    );
                    writeln!(body, "    real {own} = {};", self.real(constant.approximate())).ok();
                    writeln!(
                        body,
                        "    for (int i = 0; i < {}; i++) {own} += (real){name}_{own}[i] * {list}[i];",
                        terms.len()
                    )
                    .ok();
                    values[id.index()] = own;
                    continue;
                }
                Node::Sum(constant, terms) => {
                    terms.iter().fold(self.real(constant.approximate()), |sum, (term, factor)| match factor {
                        _ if *factor == Exact::ONE => format!("{sum} + {}", of(term)),
                        _ => format!("{sum} + {} * {}", self.real(factor.approximate()), of(term)),
                    })
                }
                Node::Unary(op, x) => self.unary(*op, of(x)),
                Node::Binary(op, a, b) => self.binary(*op, of(a), of(b)),
                Node::Select(condition, yes, no) => format!("{} > 0 ? {} : {}", of(condition), of(yes), of(no)),
            };
            writeln!(body, "    const real {own} = {value};").ok();
            values[id.index()] = own;
        }
        for (index, output) in function.outputs.iter().enumerate() {
            writeln!(body, "    y[{index}] = {};", values[output.index()]).ok();
        }
        format!("static void {name}(const real *x, real *y) {{\n    (void)x;\n{body}}}\n\n")
    }
}
