//! The statement of C for each operation.

use super::reader::{Holes, Reader};
use crate::format::c as frame;
use crate::kernel::arithmetic::{Binary, Interval, Unary};
use crate::kernel::program::{DenseLayer, Extent, Op, Program, Value};

/// An export holds no more than this.
const MAX_WEIGHTS: usize = 1 << 28;

/// `VALUE` is the same operand throughout.
const UNARY: [(&str, Unary); 21] = [
    ("math_tanh(VALUE);", Unary::Tanh),
    ("VALUE * VALUE;", Unary::Power(2)),
    ("(real)((VALUE > 0) - (VALUE < 0));", Unary::Sign),
    ("1 / VALUE;", Unary::Recip),
    ("1 / (1 + math_exp(-VALUE));", Unary::Sigmoid),
    ("(real)(VALUE < 0);", Unary::Negative),
    ("(real)(VALUE <= 0);", Unary::NotPositive),
    ("(real)(VALUE == 0);", Unary::IsZero),
    ("1 - VALUE;", Unary::Not),
    ("math_fabs(VALUE);", Unary::Abs),
    ("math_log(VALUE);", Unary::Ln),
    ("math_sqrt(VALUE);", Unary::Sqrt),
    ("math_sin(VALUE);", Unary::Sin),
    ("math_cos(VALUE);", Unary::Cos),
    ("math_tan(VALUE);", Unary::Tan),
    ("math_asin(VALUE);", Unary::Asin),
    ("math_acos(VALUE);", Unary::Acos),
    ("math_atan(VALUE);", Unary::Atan),
    ("math_sinh(VALUE);", Unary::Sinh),
    ("math_cosh(VALUE);", Unary::Cosh),
    ("math_exp(VALUE);", Unary::Exp),
];

const LEAST: &str = "(VALUE < VALUE || isnan(VALUE)) ? VALUE : VALUE;";
const MOST: &str = "(VALUE > VALUE || isnan(VALUE)) ? VALUE : VALUE;";

/// With the operand that each `VALUE` is.
const BINARY: [(&str, &[usize], Binary); 7] = [
    ("VALUE * VALUE;", &[0, 1], Binary::Mul),
    (LEAST, &[0, 1, 0, 0, 1], Binary::Min),
    (LEAST, &[0, 1, 0, 0, 1], Binary::And),
    (MOST, &[0, 1, 0, 0, 1], Binary::Max),
    (MOST, &[0, 1, 0, 0, 1], Binary::Or),
    ("math_pow(VALUE, VALUE);", &[0, 1], Binary::Pow),
    ("math_atan2(VALUE + 0, VALUE + 0);", &[0, 1], Binary::Atan2),
];

impl<'t> Reader<'t> {
    /// Reads the body of a function that computes `expected` from the array `input`. Each of `results` is the
    /// template of a statement that gives one of the outputs' values.
    pub fn function(&mut self, expected: &Program, input: &str, results: impl Iterator<Item = String>) -> Option<()> {
        let wanted = expected.meanings();
        (self.program, self.wanted) = (Program::new(self.precision, Vec::new()), wanted.iter().copied().collect());
        self.meanings.clear();
        self.variables.clear();
        self.lists.clear();
        while self.has_item() && matches!({ self.tokens }.next(), Some("const" | "real")) {
            self.statement(input)?;
        }
        results.zip(expected.outputs.iter().flat_map(|output| &output.values)).try_for_each(|(result, value)| {
            self.has_item();
            let found = self.form(&result)?.values[0];
            (self.meanings[found.index()] == wanted[value.index()]).then_some(())
        })
    }

    pub(super) fn operand(&mut self) -> Option<Value> {
        if let Some(&variable) = { self.tokens }.next().and_then(|name| self.variables.get(name)) {
            return self.tokens.next().and(Some(variable));
        }
        let float = self.tokens.float(self.precision)?;
        self.push(Op::Constant(float, Interval::point(float)))
    }

    /// Adds `op` if the function should have it.
    fn push(&mut self, op: Op) -> Option<Value> {
        let meaning =
            self.program.fits(&op).then(|| op.meaning(&self.meanings)).filter(|own| self.wanted.contains(own))?;
        self.meanings.push(meaning);
        Some(self.program.push(op))
    }

    fn statement(&mut self, input: &str) -> Option<()> {
        let is_constant = self.tokens.skip_over("const");
        let (kind, name) = (self.tokens.next()?, self.new_name()?);
        if (is_constant, kind) == (true, "real") && self.expect("[] = {").is_some() {
            let entries = self.entries(usize::MAX, Self::operand)?;
            self.lists.insert(name, entries);
            return Some(());
        }
        let value = match is_constant {
            true => self.expect("=").and_then(|()| self.expression(input)),
            false => self.long_sum(name).or_else(|| self.layer(name)).and_then(|op| self.push(op)),
        }?;
        self.variables.insert(name, value);
        (kind == if self.program.count(value).is_some() { "uint32_t" } else { "real" }).then_some(())
    }

    /// Reads `template` if `op` makes of its holes an operation that the function should have.
    fn attempt(&mut self, template: &str, op: impl FnOnce(&mut Self, Holes<'t>) -> Option<Op>) -> Option<Value> {
        let start = self.tokens;
        let value = self.form(template).and_then(|holes| op(self, holes)).and_then(|op| self.push(op));
        if value.is_none() {
            self.tokens = start;
        }
        value
    }

    /// Whether each of `values` is the one at its position in `pattern`.
    fn repeat(&self, values: &[Value], pattern: impl Iterator<Item = usize>) -> bool {
        values
            .iter()
            .zip(pattern)
            .all(|(own, first)| self.meanings[own.index()] == self.meanings[values[first].index()])
    }

    fn expression(&mut self, input: &str) -> Option<Value> {
        if let Some(alias) = self.form("VALUE;") {
            return Some(alias.values[0]);
        }
        let unary = |reader: &mut Self, (template, op): (&str, Unary)| {
            reader.attempt(template, |reader, Holes { values, .. }| {
                reader.repeat(&values, std::iter::repeat(0)).then(|| Op::Unary(op, values[0]))
            })
        };
        let binary = |reader: &mut Self, (template, pattern, op): (&str, &[usize], Binary)| {
            reader.attempt(template, |reader, Holes { values, .. }| {
                reader.repeat(&values, pattern.iter().copied()).then(|| Op::Binary(op, values[0], values[1]))
            })
        };
        self.attempt("REAL", |reader, holes| reader.short_sum(holes.floats[0]))
            .or_else(|| BINARY.into_iter().find_map(|form| binary(self, form)))
            .or_else(|| UNARY.into_iter().find_map(|form| unary(self, form)))
            .or_else(|| {
                self.attempt("math_pow(VALUE, REAL);", |_, Holes { values, floats, .. }| {
                    (floats[0] > 2.0 && f64::from(floats[0] as u32) == floats[0])
                        .then(|| Op::Unary(Unary::Power(floats[0] as u32), values[0]))
                })
            })
            .or_else(|| {
                self.attempt("VALUE > 0 ? VALUE : VALUE;", |_, Holes { values, .. }| {
                    Some(Op::Select(values[0], values[1], values[2]))
                })
            })
            .or_else(|| self.attempt(&format!("{input}[COUNT];"), |_, holes| Some(Op::State(holes.wholes[0] as usize))))
            .or_else(|| self.cell_expression())
    }

    /// The operations that find a cell and run its network.
    fn cell_expression(&mut self) -> Option<Value> {
        let interval = |ends: &[f64]| Interval { lo: ends[0], hi: ends[1] };
        self.attempt("reduce(VALUE, REAL, REAL, REAL, REAL, REAL);", |_, Holes { values, floats, .. }| {
            Some(Op::Reduce(
                values[0],
                Extent { ends: interval(&floats), accepted: interval(&floats[2..]), period: floats[4] },
            ))
        })
        .or_else(|| {
            self.attempt("(uint32_t)(VALUE >= REAL && VALUE <= REAL);", |reader, Holes { values, floats, .. }| {
                reader.repeat(&values, std::iter::repeat(0)).then(|| Op::Between(values[0], interval(&floats)))
            })
        })
        .or_else(|| {
            self.attempt("NAME(NAME, WHOLE, VALUE);", |reader, Holes { values, wholes, names, .. }| {
                let entries = reader.stored_for(names[0], "search_", names[1])?;
                (entries.len() == wholes[0] as usize).then(|| Op::Search(values[0], entries.to_vec()))
            })
        })
        .or_else(|| {
            self.attempt("(VALUE - (real)NAME[VALUE]) * (real)NAME[VALUE];", |reader, Holes { values, names, .. }| {
                let [centres, scales] = [reader.floats(names[0])?.1.to_vec(), reader.floats(names[1])?.1.to_vec()];
                (values[1] == values[2]).then(|| Op::Scale { value: values[0], cell: values[1], centres, scales })
            })
        })
        .or_else(|| self.attempt("VALUE[COUNT];", |_, holes| Some(Op::Unit(holes.values[0], holes.wholes[0] as usize))))
        .or_else(|| {
            self.attempt("WHOLE", |reader, offset| {
                let terms = std::iter::from_fn(|| reader.form("+ VALUE * WHOLE"))
                    .map(|term| (term.values[0], term.wholes[0]))
                    .collect();
                reader.expect(";").map(|()| Op::Index(offset.wholes[0], terms))
            })
        })
        .or_else(|| {
            self.attempt("(", |reader, _| {
                let (position, entries) = reader.lookup()?;
                reader.expect(");").map(|()| Op::Lookup(position, entries))
            })
        })
    }

    /// The floats of an array, if `function` is the helper of that `family` for their type.
    fn stored_for(&self, function: &str, family: &str, array: &str) -> Option<&[f64]> {
        let (stored, floats) = self.floats(array)?;
        (function.strip_prefix(family)? == frame::real_type(stored)).then_some(floats)
    }

    /// An expression in one whole variable: that variable, and the result for each of its values.
    fn lookup(&mut self) -> Option<(Value, Vec<u32>)> {
        let mut position = None;
        let entries = self.sum(
            &mut |reader, name| {
                let variable = *reader.variables.get(name)?;
                reader.program.count(variable).filter(|_| *position.get_or_insert(variable) == variable)
            },
            0,
        )?;
        Some((position?, entries))
    }

    fn short_sum(&mut self, constant: f64) -> Option<Op> {
        let mut terms = Vec::new();
        while let Some(term) = self.form("+ REAL * VALUE").or_else(|| self.form("+ VALUE")) {
            terms.push((term.values[0], term.floats.first().copied().unwrap_or(1.0)));
        }
        self.expect(";").map(|()| Op::Sum(constant, terms))
    }

    fn long_sum(&mut self, name: &str) -> Option<Op> {
        let Holes { floats, wholes, names, .. } =
            self.form("= REAL; for (int i = 0; i < COUNT; i++) NAME += (real)NAME[i] * NAME[i];")?;
        let (factors, terms) = (self.floats(names[1])?.1, self.lists.get(names[2])?);
        (names[0] == name && [factors.len(), terms.len()] == [wholes[0] as usize; 2])
            .then(|| Op::Sum(floats[0], terms.iter().copied().zip(factors.iter().copied()).collect()))
    }

    fn layer(&mut self, name: &str) -> Option<Op> {
        let head = self.form("[COUNT]; NAME(NAME, WHOLE, NAME + (")?;
        let (network, rows) = self.lookup()?;
        let tail = self.form(") * WHOLE, NAME, WHOLE, COUNT);")?;
        let inputs = if tail.names[0] == "0" { Vec::new() } else { self.lists.get(tail.names[0])?.clone() };
        let (units, stored) = (head.wholes[0] as usize, self.stored_for(head.names[0], "layer_", head.names[2])?);
        let mut layer = DenseLayer { network, inputs, units, rectifies: tail.wholes[2] != 0, weights: Vec::new() };
        let sizes = [head.wholes[1], tail.wholes[0], tail.wholes[1]].map(|size| size as usize);
        (head.names[1] == name && sizes == [units, layer.size(), layer.inputs.len()]).then_some(())?;
        (rows.len().checked_mul(layer.size())? <= MAX_WEIGHTS).then_some(())?;
        for row in rows {
            layer.weights.extend(stored.get(row as usize * layer.size()..)?.get(..layer.size())?);
        }
        Some(Op::Layer(layer))
    }
}
