//! A VNN-LIB property, as alternatives that are each a box of inputs and some linear inequalities.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::terms::{self, Kind, Term};
use super::variables::{Declaration, Variable, Variables, refuse};
use crate::diagnostic::Diagnostic;
use crate::kernel::arithmetic::{Exact, Precision};
use crate::span::Span;

/// The most inequalities in all alternatives together, once `and` is multiplied out over `or`.
const MAX_EXPANSION: usize = 4_000_000;
const MAX_BITS: usize = 16_384;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    pub constant: Exact,
    pub terms: BTreeMap<Variable, Exact>,
}

impl Linear {
    fn of(variable: Variable) -> Self {
        Self { terms: [(variable, Exact::ONE)].into(), ..Self::default() }
    }

    fn plus(mut self, other: &Self) -> Self {
        self.constant = &self.constant + &other.constant;
        for (variable, factor) in &other.terms {
            let own = self.terms.remove(variable).map_or_else(|| factor.clone(), |own| &own + factor);
            self.terms.extend((!own.is_zero()).then_some((*variable, own)));
        }
        self
    }

    fn times(&self, factor: &Exact) -> Self {
        let times = |own: &Exact| own.checked_mul(factor).unwrap_or_default();
        let terms = self.terms.iter().filter(|_| !factor.is_zero()).map(|(variable, own)| (*variable, times(own)));
        Self { constant: times(&self.constant), terms: terms.collect() }
    }

    fn minus(self, other: &Self) -> Self {
        self.plus(&other.times(&(-1).into()))
    }
}

/// `excess <= 0`, or `excess < 0`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inequality {
    pub excess: Linear,
    pub is_strict: bool,
}

/// An operation on floats, whose error is at most `times` roundings of the sum of its terms' magnitudes.
#[derive(Clone, Debug)]
pub struct Rounding {
    pub terms: Vec<Linear>,
    /// The most that its constant factors can scale a partial result, up or down.
    pub gain: f64,
    pub times: usize,
}

/// The alternatives that share a box.
#[derive(Clone, Debug)]
pub struct Case {
    pub ranges: Vec<[Exact; 2]>,
    /// Each lists inequalities that must all hold.
    pub clauses: Vec<Vec<usize>>,
}

/// It is satisfied by an input that meets any clause of any case.
#[derive(Clone, Debug)]
pub struct Property {
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// The type of all variables and numbers, unless they are real.
    pub precision: Option<Precision>,
    pub(super) tensors: Vec<Declaration>,
    pub(super) roundings: Vec<Rounding>,
    pub(super) inequalities: Vec<Inequality>,
    pub(super) cases: Vec<Case>,
}

/// Any of these lists of inequalities holds.
type Alternatives = Vec<Vec<usize>>;

#[derive(Default)]
struct Reader {
    variables: Variables,
    inequalities: Vec<Inequality>,
    numbers: FxHashMap<Inequality, usize>,
    expansion: usize,
    roundings: Vec<Rounding>,
}

impl Reader {
    /// A number of the declared type. `near` gives the float64 that rounds to it.
    fn number(&self, term: &Term<'_>, exact: Exact, near: impl Fn(Precision) -> f64) -> Result<Linear, Diagnostic> {
        let constant = self.variables.precision.map_or(Some(exact), |own| Exact::from_float(own.round(near(own))));
        let Some(constant) = constant else { return refuse(term, "this is too large for its type", "use `Real`") };
        Ok(Linear { constant, ..Linear::default() })
    }

    fn linear(&mut self, term: &Term<'_>) -> Result<Linear, Diagnostic> {
        const USAGE: &str = "use sums of variables, each times a number";
        if let Kind::Word(word, index) = term.kind {
            if let Some(constant) = Exact::from_signed(word).filter(|_| index.is_none()) {
                return self.number(term, constant, |precision| match precision {
                    Precision::Float32 => word.parse::<f32>().map_or(f64::NAN, f64::from),
                    Precision::Float64 => word.parse().unwrap_or(f64::NAN),
                });
            }
            return Ok(Linear::of(self.variables.find(term, word, index)?));
        }
        let Some((op @ ("+" | "-" | "*" | "/"), parts @ [_, ..])) = term.call() else {
            return refuse(term, "expected a number, a variable or arithmetic", USAGE);
        };
        let operands = parts.iter().map(|part| self.linear(part)).collect::<Result<Vec<_>, _>>()?;
        if let [only] = &operands[..] {
            return Ok(if op == "-" { Linear::default().minus(only) } else { only.clone() });
        }
        let result = operands[1..].iter().try_fold(operands[0].clone(), |left, right| {
            let inverse = || Exact::ONE.checked_div(&right.constant).filter(|_| right.terms.is_empty());
            let result = match op {
                "+" => return Ok(left.plus(right)),
                "-" => return Ok(left.minus(right)),
                "*" if right.terms.is_empty() => Some(left.times(&right.constant)),
                "*" => left.terms.is_empty().then(|| right.times(&left.constant)),
                _ => inverse().map(|inverse| left.times(&inverse)),
            };
            let is_sane = |own: &Linear| own.terms.values().chain([&own.constant]).all(|x| x.bits() <= MAX_BITS);
            result.filter(is_sane).map_or_else(|| refuse(term, "this is not linear, or has no value", USAGE), Ok)
        })?;
        if self.variables.precision.is_none() {
            return Ok(result);
        }
        if let [a, b] = &operands[..]
            && a.terms.is_empty()
            && b.terms.is_empty()
        {
            let [a, b] = [a, b].map(|operand| operand.constant.approximate());
            return self.number(term, result.constant, |_| match op {
                "+" => a + b,
                "-" => a - b,
                "*" => a * b,
                _ => a / b,
            });
        }
        let times = operands.len() - 1;
        let constants = operands.iter().filter(|own| own.terms.is_empty()).map(|own| own.constant.approximate().abs());
        self.roundings.push(if ["+", "-"].contains(&op) {
            Rounding { terms: operands, gain: 1.0, times }
        } else {
            let gain = constants.filter(|&size| size > 0.0).map(|size| size.max(size.recip())).product();
            Rounding { terms: vec![result.clone()], gain, times }
        });
        Ok(result.plus(&Linear::of(Variable::Rounding(self.roundings.len() - 1))))
    }

    fn inequality(&mut self, low: &Linear, high: &Linear, is_strict: bool) -> Alternatives {
        let inequality = Inequality { excess: low.clone().minus(high), is_strict };
        let number = *self.numbers.entry(inequality.clone()).or_insert(self.inequalities.len());
        self.inequalities.extend((number == self.inequalities.len()).then_some(inequality));
        vec![vec![number]]
    }

    /// Both if `is_and`, and else either.
    fn join(
        &mut self,
        term: &Term<'_>,
        is_and: bool,
        mut a: Alternatives,
        b: Alternatives,
    ) -> Result<Alternatives, Diagnostic> {
        let size = |own: &Alternatives| own.iter().map(|clause| clause.len() + 1).sum::<usize>();
        self.expansion +=
            if is_and { a.len() * size(&b) + if b.len() > 1 { b.len() * size(&a) } else { 0 } } else { 1 };
        if self.expansion > MAX_EXPANSION {
            let hint =
                format!("with `and` multiplied out over `or`, a property has at most {MAX_EXPANSION} inequalities");
            return refuse(term, "this has too many alternatives", hint);
        }
        match &b[..] {
            _ if !is_and => a.extend(b),
            [only] => a.iter_mut().for_each(|clause| clause.extend(only)),
            _ => a = a.iter().flat_map(|left| b.iter().map(move |right| [&left[..], right].concat())).collect(),
        }
        Ok(a)
    }

    /// Where the condition has the value `holds`.
    fn condition(&mut self, term: &Term<'_>, holds: bool) -> Result<Alternatives, Diagnostic> {
        let constant = |value: bool| if value { vec![Vec::new()] } else { Vec::new() };
        match (term.word(), term.call()) {
            (Some(word @ ("true" | "false")), _) => Ok(constant((word == "true") == holds)),
            (_, Some(("not", [inner]))) => self.condition(inner, !holds),
            (_, Some((op @ ("and" | "or"), parts))) => {
                let is_and = (op == "and") == holds;
                parts.iter().try_fold(constant(is_and), |so_far, part| {
                    let own = self.condition(part, holds)?;
                    self.join(term, is_and, so_far, own)
                })
            }
            (_, Some(("!=", [_, _, _, ..]))) => refuse(term, "`!=` compares two terms", "join several with `and`"),
            (_, Some((op @ ("<=" | "<" | ">=" | ">" | "=" | "==" | "!="), parts @ [_, _, ..]))) => {
                let sides = parts.iter().map(|part| self.linear(part)).collect::<Result<Vec<_>, _>>()?;
                let holds = holds != (op == "!=");
                let pairs = sides.windows(2).flat_map(|pair| match op {
                    "<=" | "<" => vec![(&pair[0], &pair[1])],
                    ">=" | ">" => vec![(&pair[1], &pair[0])],
                    _ => vec![(&pair[0], &pair[1]), (&pair[1], &pair[0])],
                });
                pairs.into_iter().try_fold(constant(holds), |so_far, (low, high)| {
                    let is_strict = !op.contains('=');
                    let own = if holds {
                        self.inequality(low, high, is_strict)
                    } else {
                        self.inequality(high, low, !is_strict)
                    };
                    self.join(term, holds, so_far, own)
                })
            }
            _ => refuse(term, "expected a condition", "use `and`, `or`, `not`, and comparisons such as `(<= X_0 1)`"),
        }
    }

    /// A clause's box and its other inequalities, unless it is plain that they cannot hold.
    fn separate(&self, mut clause: Vec<usize>) -> Result<Option<Case>, Diagnostic> {
        let names = &self.variables.names[0];
        let (mut ends, mut is_possible): (Vec<[Option<Exact>; 2]>, _) = (vec![[None, None]; names.len()], true);
        clause.sort_unstable();
        clause.dedup();
        clause.retain(|&number| {
            let Inequality { excess: Linear { constant, terms }, is_strict } = &self.inequalities[number];
            match terms.first_key_value() {
                None => is_possible &= *constant < Exact::ZERO || (constant.is_zero() && !is_strict),
                Some((Variable::Input(input), factor)) if terms.len() == 1 => {
                    let (end, is_upper) = ((-constant).checked_div(factor).unwrap_or_default(), *factor > Exact::ZERO);
                    let own = ends[*input][usize::from(is_upper)].get_or_insert_with(|| end.clone());
                    *own = if is_upper { end.min(own.clone()) } else { end.max(own.clone()) };
                    return *is_strict;
                }
                Some(_) => return true,
            }
            false
        });
        if !is_possible || ends.iter().any(|[lo, hi]| lo.is_some() && hi.is_some() && lo > hi) {
            return Ok(None);
        }
        let range = |([lo, hi], name): ([Option<Exact>; 2], &String)| {
            let message = format!("`{name}` has no {} bound", if lo.is_none() { "lower" } else { "upper" });
            let hint = format!("bound every input in every alternative, as in `(assert (<= {name} 1))`");
            let range = lo.zip(hi).filter(|(lo, hi)| lo.enclosure().hull(hi.enclosure()).magnitude() < 1e100);
            range.map(Into::into).ok_or_else(|| Diagnostic::error(Span::default(), message, hint))
        };
        Ok(Some(Case {
            ranges: ends.into_iter().zip(names).map(range).collect::<Result<_, _>>()?,
            clauses: vec![clause],
        }))
    }
}

impl Property {
    /// Reads VNN-LIB 1.0, or 2.0 with one network.
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let (mut reader, mut all) = (Reader::default(), vec![Vec::new()]);
        let mut is_asked = false;
        for term in &terms::parse(text)? {
            match term.call() {
                Some(("check-sat" | "exit", _)) => is_asked = true,
                Some(("assert", _)) if is_asked => {
                    return refuse(term, "this follows `check-sat` or `exit`", "ask one question in each file");
                }
                Some(("vnnlib-version", [version])) if version.word() == Some("<2.0>") => {}
                Some(("vnnlib-version", _)) => {
                    return refuse(term, "this version is not supported", "use 1.0 or `<2.0>`");
                }
                Some(("set-logic" | "set-info" | "get-model", _)) => {}
                Some(("declare-const", parts)) => reader.variables.declare_constant(term, parts)?,
                Some(("declare-network", parts)) => reader.variables.declare_network(term, parts)?,
                Some(("assert", [condition])) => {
                    let own = reader.condition(condition, true)?;
                    all = reader.join(term, true, all, own)?;
                }
                _ => {
                    return refuse(
                        term,
                        "expected a declaration, or `assert` with one condition",
                        "write `(assert (<= X_0 1))`",
                    );
                }
            }
        }
        for (names, kind) in reader.variables.names.iter().zip(["input", "output"]) {
            if let Some(gap) = names.iter().position(String::is_empty).or(names.is_empty().then_some(0)) {
                let hint = "declare each input and each output of the network";
                return Err(Diagnostic::error(Span::default(), format!("{kind} {gap} is not declared"), hint));
            }
        }
        let (mut cases, mut by_box) = (Vec::new(), FxHashMap::default());
        for clause in all {
            let Some(Case { ranges, clauses }) = reader.separate(clause)? else { continue };
            let index = *by_box.entry(ranges.clone()).or_insert(cases.len());
            cases.extend((index == cases.len()).then_some(Case { ranges, clauses: Vec::new() }));
            cases[index].clauses.extend(clauses);
        }
        let Reader { variables, inequalities, roundings, .. } = reader;
        let Variables { names: [inputs, outputs], tensors, precision, .. } = variables;
        Ok(Self { inputs, outputs, precision, tensors, roundings, inequalities, cases })
    }
}
