//! States, inputs and disturbances, and the constants that bound them.

use super::values::{DeclaredState, Reads, Scope};
use super::{Checker, all};
use crate::diagnostic::Diagnostic;
use crate::kernel::arithmetic::{Exact, Interval, Precision};
use crate::kernel::{Disturbance, Id, Input, State, Var};
use crate::span::Span;
use crate::syntax::ast::{Block, Domain, EntryKind, Expr, Item, Name};

/// The most states, the most inputs and the most disturbances of a spec.
const MAX_VARIABLES: usize = 32;
/// Ranges stay inside this, so that float32 and products of a few values do not overflow.
const MAX_MAGNITUDE: f64 = 1e30;

/// Where a constant such as `sqrt(2)` goes when it has to be exact.
#[derive(Clone, Copy)]
pub(super) enum Round {
    Down,
    Up,
}

impl<'a> Checker<'a> {
    /// Fails if there are too many to go on with.
    pub(super) fn declare_variables(&mut self) -> Option<()> {
        for item in self.items {
            let (name, count) = match item {
                Item::State { name, range, wrapping } if self.defines(name) => {
                    let wrapping = wrapping.as_ref().map_or("", |word| word.text.as_str());
                    let state = self.state(name, range, wrapping == "periodic");
                    self.states.push(DeclaredState { name, saturating: wrapping == "saturating", state });
                    (name, self.states.len())
                }
                Item::Input { name, domain } if self.defines(name) => {
                    let input = self.input(name, domain);
                    self.inputs.push((name, input));
                    (name, self.inputs.len())
                }
                Item::Disturbance { name, range } if self.defines(name) => {
                    let ends = self.range_ends(range).and_then(|[lo, hi]| self.exact_ends([hi, lo], range.span));
                    self.disturbances.push(ends.map(|[hi, lo]| Disturbance { lo, hi, is_sensor_error: false }));
                    (name, self.disturbances.len())
                }
                _ => continue,
            };
            if count > MAX_VARIABLES {
                let hint = format!("a spec has at most {MAX_VARIABLES} each of states, inputs and disturbances");
                return self.fail(name.span, "too many variables", hint);
            }
        }
        if self.states.is_empty() {
            self.missing::<()>("the spec has no state", "declare one, as in `state x in [0, 10]`");
        }
        Some(())
    }

    fn state(&mut self, name: &Name, range: &'a Expr, periodic: bool) -> Option<State> {
        let ends = self.range_ends(range)?;
        let [lo, hi] = self.proper_range(ends, range.span)?;
        if ends.iter().any(|&end| self.graph.exact(end).is_none()) {
            let hint = "cells need ends that are rational or multiples of `pi`";
            if periodic {
                return self.fail(range.span, "the period of this state is not exact", hint);
            }
            let message = format!("this range is rounded inward to [{}, {}]", lo.approximate(), hi.approximate());
            self.report::<()>(Diagnostic::warning(range.span, message, hint));
        }
        Some(State { name: name.text.clone(), lo, hi, periodic, overshoot: Exact::ZERO })
    }

    fn input(&mut self, name: &Name, domain: &'a Domain) -> Option<Input> {
        let name = name.text.clone();
        match domain {
            Domain::Range(range) => {
                let [lo, hi] = self.range_ends(range).and_then(|ends| self.proper_range(ends, range.span))?;
                Some(Input { name, lo, hi, values: Vec::new() })
            }
            Domain::Values(block) => {
                let values = self.discrete_values(block)?;
                let input = Input { name, lo: values.first()?.clone(), hi: values.last()?.clone(), values };
                if !input.fits(Precision::Float64) {
                    return self.fail(block.span, "floats cannot tell two of these values apart", "remove one of them");
                }
                Some(input)
            }
        }
    }

    fn discrete_values(&mut self, block: &'a Block) -> Option<Vec<Exact>> {
        const USAGE: &str = "list the values, as in `input mode in {1, 2}`";
        let values = block.entries.iter().map(|entry| match &entry.kind {
            EntryKind::Expr(value) => {
                self.evaluate_number(value, Reads::Constants).and_then(|id| self.exact(id, Round::Down, value.span))
            }
            EntryKind::Broken { .. } => None,
            _ => self.fail(entry.span, "expected a value", USAGE),
        });
        let mut values = all(values).filter(|_| !block.damaged)?;
        values.sort();
        values.dedup();
        if values.is_empty() { self.fail(block.span, "this input has no value", USAGE) } else { Some(values) }
    }

    pub(super) fn range_ends(&mut self, range: &'a Expr) -> Option<[Id; 2]> {
        let value = self.evaluate(range, &Scope::new(), Reads::Constants)?;
        self.pair(&value, range.span)
    }

    /// The first rounded up and the second down: inward for a range, outward for a reversed one.
    pub(super) fn exact_ends(&mut self, [first, second]: [Id; 2], span: Span) -> Option<[Exact; 2]> {
        Some([self.exact(first, Round::Up, span)?, self.exact(second, Round::Down, span)?])
    }

    /// A range with room inside it, in every precision.
    fn proper_range(&mut self, ends: [Id; 2], span: Span) -> Option<[Exact; 2]> {
        let [lo, hi] = self.exact_ends(ends, span)?;
        if lo < hi && Precision::Float64.ceil(&lo) < Precision::Float64.floor(&hi) {
            return Some([lo, hi]);
        }
        self.fail(span, "this range has no width", "make the lower end smaller than the upper one, or use a `const`")
    }

    pub(super) fn exact(&mut self, constant: Id, round: Round, span: Span) -> Option<Exact> {
        let floats = self.graph.constant(constant)?;
        if floats.magnitude() > MAX_MAGNITUDE {
            return self.fail(
                span,
                "this is too large",
                format!("choose units in which values stay below {MAX_MAGNITUDE:e}"),
            );
        }
        let rounded = || Exact::from_float(if let Round::Down = round { floats.lo } else { floats.hi });
        self.graph.exact(constant).cloned().or_else(rounded)
    }

    /// A constant whole number from `least` to `most`.
    pub(super) fn whole(&mut self, expr: &'a Expr, what: &str, least: usize, most: usize) -> Option<usize> {
        let id = self.evaluate_number(expr, Reads::Constants)?;
        self.whole_value(id, expr.span, what, least, most)
    }

    pub(super) fn whole_value(&mut self, id: Id, span: Span, what: &str, least: usize, most: usize) -> Option<usize> {
        let whole = self.graph.exact(id).and_then(Exact::to_integer).and_then(|whole| usize::try_from(whole).ok());
        whole.filter(|whole| (least..=most).contains(whole)).or_else(|| {
            let found = self.graph.constant(id)?.mid();
            self.fail(span, format!("{what} cannot be {found}"), format!("give a whole number from {least} to {most}"))
        })
    }

    /// All values of a declared variable; undefined if its declaration failed.
    pub(super) fn range_of(&self, var: Var) -> Interval {
        let range = || match var {
            Var::State(i) => self.states.get(i)?.state.as_ref().map(State::range),
            Var::Input(i) => self.inputs.get(i)?.1.as_ref().map(Input::range),
            Var::Disturbance(i) => self.disturbances.get(i)?.as_ref().map(Disturbance::range),
            _ => None,
        };
        range().unwrap_or(Interval::UNDEFINED)
    }
}
