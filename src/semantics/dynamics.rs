//! The `dynamics` block, lowered to each state's next value.

use super::advice::BINDERS;
use super::evaluate::MAX_NODES;
use super::values::{Reads, Scope};
use super::{Checker, all};
use crate::diagnostic::Diagnostic;
use crate::kernel::{Equation, Flow, Function, Id, Rates, Tape, Var};
use crate::lower::Method;
use crate::span::Span;
use crate::syntax::ast::{Block, EntryKind, Expr, ExprKind, Item, Name, Pattern};

const MAX_SUBSTEPS: usize = 1000;

/// The right-hand side for each state or input, where one was written.
pub(super) type Equations = Vec<Option<(Span, Option<Id>)>>;

impl<'a> Checker<'a> {
    /// Where no claim is about motion, the block may be left out, and the states then stand still.
    pub(super) fn dynamics(&mut self, is_needed: bool) -> Option<(Function, Option<Flow>)> {
        let found = self.only("dynamics", |item| match item {
            Item::Dynamics { keyword, period, method, block } => Some((*keyword, (period, method, block))),
            _ => None,
        });
        let Some((keyword, (period, method, block))) = found else {
            if !is_needed {
                let states: Vec<_> = (0..self.states.len()).map(|state| self.graph.var(Var::State(state))).collect();
                return Some((self.graph.extract(&states), None));
            }
            return self.missing("the spec has no `dynamics`", "add a block such as `dynamics { next x = x + u }`");
        };
        self.places.dynamics = keyword;
        self.partial_operations.clear();
        let sides = self.equations(keyword, block, if period.is_some() { "der" } else { "next" });
        self.note_partial_operations();
        let (mut next, flow) = match (period, method) {
            (Some(period), Some(method)) => (self.integrated(sides, period, method)?, None),
            (Some(period), None) => self.flow(sides, period).map(|(next, flow)| (next, Some(flow)))?,
            _ => (sides?, None),
        };
        for (value, declared) in next.iter_mut().zip(&self.states).filter(|(_, declared)| declared.saturating) {
            let state = declared.state.as_ref()?;
            let (lo, hi) = (self.graph.number(state.lo.clone()), self.graph.number(state.hi.clone()));
            *value = self.graph.clamp(*value, lo, hi);
        }
        Some((self.graph.extract(&next), flow))
    }

    /// The right-hand side of each state's equation.
    fn equations(&mut self, keyword: Span, block: &'a Block, binder: &str) -> Option<Vec<Id>> {
        let mut scope = Scope::new();
        let mut equations: Equations = vec![None; self.states.len()];
        let mut complete = !block.damaged;
        for entry in &block.entries {
            match &entry.kind {
                EntryKind::Binding { binder, pattern, value } if binder.text == "let" => {
                    self.bind(pattern, value, &mut scope, Reads::Disturbances);
                }
                EntryKind::Binding { binder: written, pattern, value } => {
                    if written.text != binder {
                        let message = format!("expected `{binder}`, found `{}`", written.text);
                        self.report_once::<()>(BINDERS, Diagnostic::error(written.span, message, BINDERS));
                    }
                    complete &=
                        self.equate(pattern, value, &scope, Reads::Disturbances, Self::state_index, &mut equations);
                }
                EntryKind::Assignment { pattern, value } => {
                    complete &= !self.report_missing_binder(pattern, binder);
                    self.bind(pattern, value, &mut scope, Reads::Disturbances);
                }
                EntryKind::Broken { words } => scope.extend(words.iter().map(|word| (word.as_str(), None))),
                // This may be the rest of an equation that did not parse.
                EntryKind::Expr(_) if block.damaged => {}
                _ => {
                    complete = false;
                    self.error(
                        entry.span,
                        "expected an equation",
                        format!("write `{binder} x = ...` for a state, or `let a = ...`"),
                    );
                }
            }
        }
        let unequated = self.states.iter().zip(&equations).filter(|(_, equation)| complete && equation.is_none());
        let unequated: Vec<_> = unequated.map(|(declared, _)| declared.name).collect();
        self.report_missing_equations(&unequated, keyword, block, binder);
        equations.into_iter().map(|equation| equation?.1).collect()
    }

    /// Adds the names of a `let` to `scope`.
    pub(super) fn bind(&mut self, pattern: &'a Pattern, expr: &'a Expr, scope: &mut Scope<'a>, reads: Reads) {
        self.check_distinct(&pattern.names);
        let values = self.evaluate(expr, scope, reads).and_then(|value| self.destructure(pattern, value, expr.span));
        self.local_values.extend(pattern.names.iter().map(|name| name.span).zip(values.iter().flatten().cloned()));
        let value = |index: usize| values.as_ref().map(|values| values[index].clone());
        scope.extend(pattern.names.iter().enumerate().map(|(index, name)| (name.text.as_str(), value(index))));
    }

    /// Records `pattern = expr` for the variables that `index_of` finds. Returns whether it found all.
    pub(super) fn equate(
        &mut self,
        pattern: &Pattern,
        expr: &'a Expr,
        scope: &Scope<'a>,
        reads: Reads,
        index_of: fn(&mut Self, &Name) -> Option<usize>,
        equations: &mut Equations,
    ) -> bool {
        let values = self.evaluate(expr, scope, reads).and_then(|value| self.destructure(pattern, value, expr.span));
        let targets = all(pattern.names.iter().enumerate().map(|(position, name)| {
            let side = values.as_ref().and_then(|values| self.number(&values[position], expr.span));
            let (first, _) = *equations[index_of(self, name)?].get_or_insert((name.span, side));
            if first == name.span {
                return Some(());
            }
            let error =
                Diagnostic::error(name.span, format!("`{}` has two equations", name.text), "remove one of them");
            self.report(error.with(first, "the first"))
        }));
        targets.is_some()
    }

    fn note_partial_operations(&mut self) {
        let sites = std::mem::take(&mut self.partial_operations);
        let ids: Vec<_> = sites.iter().map(|site| site.0).collect();
        let values = Tape::new(&self.graph, &ids).enclose(|var| self.range_of(var));
        let risky = sites.into_iter().zip(values).filter(|(_, value)| !value.is_defined());
        self.places.partial_operations = risky.map(|((_, span, risk), _)| (span, risk.to_owned())).take(4).collect();
    }

    fn integrated(&mut self, rates: Option<Vec<Id>>, period: &'a Expr, method: &'a Expr) -> Option<Vec<Id>> {
        let (duration, scheme) = (self.period(period), self.method(method));
        let (rates, states) = (self.graph.extract(&rates?), self.declared_states()?);
        let (scheme, substeps) = scheme?;
        if rates.graph.bulk() * scheme.stages() * substeps > MAX_NODES {
            return self.fail(method.span, "these substeps expand to too many operations", "use fewer substeps");
        }
        let step = self.graph.scale(duration?, crate::kernel::arithmetic::Exact::ONE.scaled(1, substeps as u64));
        let rates = Rates::new(&rates, &states);
        let start: Vec<_> = (0..states.len()).map(|i| self.graph.var(Var::State(i))).collect();
        Some((0..substeps).fold(start, |at, _| scheme.advance(&mut self.graph, &rates, &at, step)))
    }

    fn flow(&mut self, rates: Option<Vec<Id>>, period: &'a Expr) -> Option<(Vec<Id>, Flow)> {
        let duration = self.period(period)?;
        let equation = Equation {
            rates: &self.graph.extract(&rates?),
            period: &self.graph.extract(&[duration]),
            states: &self.declared_states()?,
            saturating: &self.states.iter().map(|declared| declared.saturating).collect::<Vec<_>>(),
            disturbances: &self.disturbances.iter().cloned().collect::<Option<Vec<_>>>()?,
        };
        let Ok((next, flow)) = equation.enclose(&|var| self.range_of(var), MAX_NODES) else {
            let hint = "shorten the period, simplify the rates, or name a discretisation, as in `every 0.1 by rk4(10)`";
            return self.fail(period.span, "this flow expands to too many operations", hint);
        };
        Some((self.graph.call(&next, |_, _| None), flow))
    }

    fn period(&mut self, period: &'a Expr) -> Option<Id> {
        let id = self.evaluate_number(period, Reads::Constants)?;
        if self.graph.constant(id)?.lo > 0.0 {
            return Some(id);
        }
        self.fail(
            period.span,
            "the sampling period must be positive",
            "give the time between two samples, as in `every 0.1`",
        )
    }

    fn method(&mut self, method: &'a Expr) -> Option<(Method, usize)> {
        let (scheme, substeps) = match &method.kind {
            ExprKind::Call(name, arguments) if name.text == "euler" && arguments.len() == 1 => {
                (Method::Euler, &arguments[0])
            }
            ExprKind::Call(name, arguments) if name.text == "rk4" && arguments.len() == 1 => {
                (Method::RungeKutta4, &arguments[0])
            }
            _ => {
                return self.fail(
                    method.span,
                    "unknown discretisation",
                    "write `euler(n)` or `rk4(n)`, for n substeps",
                );
            }
        };
        Some((scheme, self.whole(substeps, "the number of substeps", 1, MAX_SUBSTEPS)?))
    }
}
