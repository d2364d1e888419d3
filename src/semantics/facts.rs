//! What checking found out about the value of each name, for an editor to show.

use std::fmt;

use rustc_hash::FxHashMap;

use super::Checker;
use super::values::{Definition, Value};
use crate::kernel::arithmetic::{Exact, Interval, Truth};
use crate::kernel::{Id, Tape, Var, rounded};
use crate::span::Span;

/// The most parts of a tuple that are kept.
const MAX_PARTS: usize = 12;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fact {
    Exact(Exact),
    /// The bits of bounds on a number over the variables' ranges, if it has a value throughout.
    Bounds(Option<[u64; 2]>),
    Range(Exact, Exact),
    Values(Vec<Exact>),
    /// Whether it holds, if that is the same everywhere.
    Condition(Option<bool>),
    /// With the count of the parts that are left out.
    Tuple(Vec<Fact>, usize),
}

fn listed(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}

/// With its decimal, unless it is one.
fn spelt(number: &Exact) -> String {
    let exact = number.to_string();
    if exact.contains(' ') { format!("{exact} ≈ {}", rounded(number.approximate())) } else { exact }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact(number) => f.write_str(&spelt(number)),
            Self::Bounds(None) => f.write_str("a number that may be undefined"),
            Self::Bounds(Some(bits)) => match bits.map(|bits| rounded(f64::from_bits(bits))) {
                [lo, hi] if lo == hi => write!(f, "≈ {lo}"),
                [lo, hi] => write!(f, "within about [{lo}, {hi}]"),
            },
            Self::Range(lo, hi) => write!(f, "from {} to {}", spelt(lo), spelt(hi)),
            Self::Values(values) => write!(f, "one of {}", listed(values.iter().map(spelt))),
            Self::Condition(None) => f.write_str("a condition"),
            Self::Condition(Some(holds)) => f.write_str(if *holds { "always true" } else { "never true" }),
            Self::Tuple(parts, more) => {
                let rest = (*more > 0).then(|| format!("and {more} more"));
                write!(f, "({})", listed(parts.iter().map(Self::to_string).chain(rest)))
            }
        }
    }
}

fn leaves(value: &Value, ids: &mut Vec<Id>) {
    match value {
        Value::Number(id) | Value::Condition(id) => ids.push(*id),
        Value::Tuple(tuple) => tuple.parts.iter().take(MAX_PARTS).for_each(|part| leaves(part, ids)),
    }
}

impl Checker<'_> {
    /// By the place of the name in its definition, in that order.
    pub(super) fn facts(&mut self) -> Vec<(Span, Fact)> {
        let (mut values, mut facts) = (std::mem::take(&mut self.local_values), Vec::new());
        for (span, definition) in self.names.values() {
            match definition {
                Definition::Constant(value) => values.push((*span, value.clone())),
                Definition::Variable(var) => facts.extend(self.domain(*var).map(|domain| (*span, domain))),
                _ => {}
            }
        }
        values.sort_by_key(|(span, _)| *span);
        let mut ids = Vec::new();
        values.iter().for_each(|(_, value)| leaves(value, &mut ids));
        ids.retain(|&id| self.graph.constant(id).is_none());
        let enclosures = Tape::new(&self.graph, &ids).enclose(|var| self.range_of(var));
        let bounds = ids.into_iter().zip(enclosures).collect();
        // A name in an obstacle has a value for each row.
        for rows in values.chunk_by(|a, b| a.0 == b.0) {
            let fact = self.fact(&rows.iter().map(|(_, value)| value).collect::<Vec<_>>(), &bounds);
            facts.extend(fact.map(|fact| (rows[0].0, fact)));
        }
        facts.sort_by_key(|(span, _)| *span);
        facts
    }

    fn domain(&self, var: Var) -> Option<Fact> {
        let range = |lo: &Exact, hi: &Exact| Fact::Range(lo.clone(), hi.clone());
        match var {
            Var::State(i) => self.states.get(i)?.state.as_ref().map(|state| range(&state.lo, &state.hi)),
            Var::Disturbance(i) => self.disturbances.get(i)?.as_ref().map(|own| range(&own.lo, &own.hi)),
            Var::Input(i) => self.inputs.get(i)?.1.as_ref().map(|input| {
                if input.is_discrete() { Fact::Values(input.values.clone()) } else { range(&input.lo, &input.hi) }
            }),
            _ => None,
        }
    }

    /// What holds of all `values`. Absent if their shapes differ.
    fn fact(&self, values: &[&Value], bounds: &FxHashMap<Id, Interval>) -> Option<Fact> {
        let first = *values.first()?;
        if values.iter().any(|other| other.describe() != first.describe()) {
            return None;
        }
        if let Value::Tuple(tuple) = first {
            let part = |index| self.fact(&values.iter().map(|own| &own.parts()[index]).collect::<Vec<_>>(), bounds);
            let parts: Vec<_> = (0..tuple.parts.len().min(MAX_PARTS)).map(part).collect::<Option<_>>()?;
            return Some(Fact::Tuple(parts, tuple.parts.len().saturating_sub(MAX_PARTS)));
        }
        let mut ids = Vec::new();
        values.iter().for_each(|value| leaves(value, &mut ids));
        let each = ids.iter().map(|id| self.graph.constant(*id).or_else(|| bounds.get(id).copied()));
        let hull = each.map(|own| own.filter(|own| own.is_defined())).reduce(|a, b| Some(a?.hull(b?)))?;
        let exact = self.graph.exact(ids[0]).filter(|_| ids.iter().all(|id| *id == ids[0]));
        Some(match (first, exact) {
            (Value::Condition(_), _) => {
                let truth = hull.map(Interval::truth).filter(|truth| *truth != Truth::Maybe);
                Fact::Condition(truth.map(|truth| truth == Truth::Always))
            }
            (_, Some(exact)) => Fact::Exact(exact.clone()),
            _ => Fact::Bounds(hull.map(|hull| [hull.lo, hull.hi].map(f64::to_bits))),
        })
    }
}
