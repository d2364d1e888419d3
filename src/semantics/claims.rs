//! The `lyapunov` and `stability` blocks.

use std::sync::Arc;

use nalgebra::DMatrix;
use rustc_hash::FxHashMap;

use super::declarations::Round;
use super::values::{Reads, Scope, Value};
use super::{Checker, all};
use crate::diagnostic::Diagnostic;
use crate::import::Roundings;
use crate::kernel::arithmetic::{Binary, Exact, Unary};
use crate::kernel::{Attraction, Candidate, Function, Id, Label, Node, Regulator, Stability};
use crate::span::Span;
use crate::spec::Named;
use crate::syntax::ast::{Block, Expr, ExprKind, Item, Name};

const MAX_CLAIMS: usize = 64;
const MAX_LAYERS: usize = 6;
const MAX_WIDTH: usize = 256;
const DEFAULT_BUDGET: usize = 4_000_000;
const MAX_BUDGET: usize = 40_000_000;

impl<'a> Checker<'a> {
    pub(super) fn claim_items(&self, wanted: &'a str) -> impl Iterator<Item = (&'a Name, &'a Block)> + use<'a> {
        self.items.iter().filter_map(move |item| match item {
            Item::Claim { keyword, name, block } if keyword.text == wanted => Some((name, block)),
            _ => None,
        })
    }

    /// Each claim writes `NAME.extension`, and some file systems ignore case.
    fn check_file_names(&mut self, keyword: &'a str, extension: &str) {
        let mut taken = FxHashMap::default();
        for (index, (name, _)) in self.claim_items(keyword).enumerate() {
            let file = format!("{}.{extension}", name.text.to_lowercase());
            let earlier = taken.insert(file.clone(), name);
            if index == MAX_CLAIMS {
                self.error(name.span, "too many claims", format!("a spec has at most {MAX_CLAIMS} of each kind"));
            } else if let Some(earlier) = earlier.filter(|earlier| earlier.text == name.text) {
                self.report_duplicate(name, earlier.span);
            } else if earlier.is_some() || file == "controller.onnx" {
                self.error(name.span, format!("this name collides with the output file {file}"), "choose another name");
            }
        }
    }

    fn lacks<T>(&mut self, (name, block): (&Name, &Block), field: &str, example: &str) -> Option<T> {
        let message = format!("`{}` has no `{field}`", name.text);
        (!block.damaged).then(|| self.fail(name.span, message, format!("add one, as in `{field}: {example}`")))?
    }

    pub(super) fn stabilities(&mut self) -> Option<Vec<Named<Stability>>> {
        self.check_file_names("stability", "csv");
        all(self.claim_items("stability").map(|item| self.stability(item)))
    }

    fn stability(&mut self, item @ (name, block): (&'a Name, &'a Block)) -> Option<Named<Stability>> {
        let (mut label, mut min_widths, mut coverage, mut budget, mut detail) = (None, None, None, None, name.span);
        let keys = ["label", "min_width", "coverage", "budget"];
        all(self.known_fields("stability", block, &keys)?.into_iter().map(|(key, value, span)| {
            let expr = self.field_expr(value, span)?;
            match key {
                "label" => label = Some(self.label(expr)?),
                "min_width" => min_widths = Some(self.min_widths(expr)?),
                "budget" => budget = Some(self.whole(expr, "the budget", 1, MAX_BUDGET)?),
                _ => {
                    let share = self.evaluate_number(expr, Reads::Constants)?;
                    let share = self.exact(share, Round::Up, expr.span)?;
                    if share <= Exact::ZERO || share > Exact::ONE {
                        return self.fail(expr.span, "this is not a share", "give a number above 0, up to 1");
                    }
                    (coverage, detail) = (Some(share), span);
                }
            }
            Some(())
        }))?;
        let label = label.or_else(|| self.lacks(item, "label", "argmin(net(x, y))"))?;
        let has_end = coverage.is_some() || budget.is_some();
        let min_widths = min_widths.or_else(|| has_end.then(|| vec![Exact::ZERO; self.states.len()]));
        let min_widths = min_widths.or_else(|| self.lacks(item, "min_width", "0.01"))?;
        let problem = Stability { label, min_widths, coverage, budget: budget.unwrap_or(DEFAULT_BUDGET) };
        Some(Named { name: name.text.clone(), span: name.span, detail, problem: Arc::new(problem) })
    }

    fn label(&mut self, expr: &'a Expr) -> Option<Label> {
        self.roundings = Some(Roundings::default());
        let value = self.evaluate(expr, &Scope::new(), Reads::States);
        self.roundings = None;
        let label = match value? {
            Value::Condition(condition) => condition,
            other => self.number(&other, expr.span)?,
        };
        if let Some((extreme, scores)) = self.positions.get(&label).cloned() {
            let sign = if extreme == Binary::Min { 1 } else { -1 };
            let scores: Vec<_> = scores.into_iter().map(|score| self.graph.scale(score, sign)).collect();
            return Some(Label::Least(self.graph.extract(&scores)));
        }
        let function = self.graph.extract(&[label]);
        let (graph, mut is_whole) = (&function.graph, vec![false; function.graph.size()]);
        for id in graph.needed_by(&function.outputs) {
            let whole = |operand: &Id| is_whole[operand.index()];
            is_whole[id.index()] = match graph.node(id) {
                Node::Sum(constant, terms) => {
                    constant.to_integer().is_some()
                        && terms
                            .iter()
                            .all(|term| term.1.is_zero() || (whole(&term.0) && term.1.to_integer().is_some()))
                }
                Node::Unary(op, _) => op.is_test() || *op == Unary::Sign,
                Node::Binary(Binary::And | Binary::Or | Binary::Min | Binary::Max | Binary::Mul, a, b)
                | Node::Select(_, a, b) => whole(a) && whole(b),
                _ => false,
            };
        }
        if !is_whole[function.outputs[0].index()] {
            let hint = "use `argmin`, `argmax`, a condition, or an `if` between whole numbers";
            return self.fail(expr.span, "a label must be a whole number", hint);
        }
        Some(Label::Cases(function))
    }

    fn one_for_each_state(&mut self, numbers: Vec<Id>, span: Span) -> Option<Vec<Id>> {
        let message = format!("expected a number for each of {} states, found {}", self.states.len(), numbers.len());
        let fits = numbers.len() == self.states.len();
        if fits { Some(numbers) } else { self.fail(span, message, "give a tuple in the order of the states") }
    }

    fn min_widths(&mut self, expr: &'a Expr) -> Option<Vec<Exact>> {
        let widths = self.constants(expr)?;
        let widths = if let [all] = widths[..] { vec![all; self.states.len()] } else { widths };
        let widths = self.one_for_each_state(widths, expr.span)?;
        let widths = all(widths.into_iter().map(|width| self.exact(width, Round::Up, expr.span)))?;
        if widths.iter().any(|width| *width <= Exact::ZERO) {
            return self.fail(expr.span, "a width must be positive", "write `min_width: 0.01`");
        }
        Some(widths)
    }

    /// `policy` and `seed` are the spec's, which a block may override.
    pub(super) fn attractions(
        &mut self,
        policy: Option<Option<&Function>>,
        seed: u64,
    ) -> Option<Vec<Named<Attraction>>> {
        self.check_file_names("lyapunov", "onnx");
        all(self.claim_items("lyapunov").map(|item| self.attraction(item, policy, seed)))
    }

    fn attraction(
        &mut self,
        item @ (name, block): (&'a Name, &'a Block),
        policy: Option<Option<&Function>>,
        mut seed: u64,
    ) -> Option<Named<Attraction>> {
        let (mut equilibrium, mut hidden, mut regulator, mut is_quadratic) = (None, None, None, false);
        let keys = ["equilibrium", "hidden", "candidate", "policy", "seed"];
        all(self.known_fields("lyapunov", block, &keys)?.into_iter().map(|(key, value, span)| {
            let expr = self.field_expr(value, span)?;
            match key {
                "equilibrium" => equilibrium = Some((self.equilibrium(expr)?, expr.span)),
                "hidden" => hidden = Some(self.candidate_layers(expr)?),
                "candidate" => is_quadratic = self.keyword(value, span, &["learned", "quadratic"])? == 1,
                "policy" => regulator = Some(self.regulator(expr)?),
                _ => seed = self.seed(expr)?,
            }
            Some(())
        }))?;
        let (equilibrium, detail) = equilibrium.or_else(|| self.lacks(item, "equilibrium", "(0, 0)"))?;
        let regulator = match (regulator, policy?) {
            (Some(own), _) => own,
            (None, Some(policy)) => Regulator::Formula(policy.clone()),
            (None, None) if self.inputs.is_empty() => Regulator::Formula(Function::default()),
            (None, None) if self.may_be_unread("policy") => return None,
            (None, None) => return self.lacks(item, "policy", "lqr(1, 1)"),
        };
        let candidate = if is_quadratic { Candidate::Quadratic } else { Candidate::Learned { hidden, seed } };
        let problem = Arc::new(Attraction { equilibrium, regulator, candidate });
        Some(Named { name: name.text.clone(), span: name.span, detail, problem })
    }

    fn equilibrium(&mut self, expr: &'a Expr) -> Option<Function> {
        let point = self.constants(expr).and_then(|point| self.one_for_each_state(point, expr.span))?;
        for (index, &value) in point.iter().enumerate() {
            let (state, value) = (self.states[index].state.as_ref()?, self.graph.constant(value)?);
            if !state.periodic && (value.lo <= state.range().lo || value.hi >= state.range().hi) {
                let message = format!("this is not inside the range of `{}`", state.name);
                let error = Diagnostic::error(expr.span, message, "a region needs room on all sides; widen the range");
                return self.report(error.with(self.states[index].name.span, "declared here"));
            }
        }
        Some(self.graph.extract(&point))
    }

    fn candidate_layers(&mut self, expr: &'a Expr) -> Option<Vec<usize>> {
        let widths = self.constants(expr)?;
        if !(1..=MAX_LAYERS).contains(&widths.len()) {
            return self.fail(expr.span, "too many or too few hidden layers", format!("give from 1 to {MAX_LAYERS}"));
        }
        all(widths.into_iter().map(|id| self.whole_value(id, expr.span, "a layer's width", 1, MAX_WIDTH)))
    }

    fn regulator(&mut self, expr: &'a Expr) -> Option<Regulator> {
        let ExprKind::Call(Name { text, .. }, arguments) = &expr.kind else {
            return self.all_inputs(expr).map(Regulator::Formula);
        };
        if text != "lqr" || self.names.contains_key("lqr") {
            return self.all_inputs(expr).map(Regulator::Formula);
        }
        let [states, inputs] = &arguments[..] else {
            return self.fail(expr.span, "`lqr` takes two arguments", "call it as `lqr(state_weights, input_weights)`");
        };
        if self.inputs.is_empty() || self.declared_inputs()?.iter().any(|input| input.is_discrete()) {
            return self.fail(expr.span, "`lqr` needs inputs, and all of them continuous", "give the law as a formula");
        }
        let weights = [self.weights(states, self.states.len(), false), self.weights(inputs, self.inputs.len(), true)];
        let [state_weights, input_weights] = weights;
        Some(Regulator::Lqr { state_weights: state_weights?, input_weights: input_weights? })
    }

    /// A matrix, from itself, from its diagonal, or from one number for the whole diagonal.
    fn weights(&mut self, expr: &'a Expr, size: usize, definite: bool) -> Option<Function> {
        let value = self.evaluate(expr, &Scope::new(), Reads::Constants)?;
        let rows = value.parts().iter().map(|row| self.numbers(row, expr.span)).collect::<Option<Vec<_>>>()?;
        let (zero, flat) = (self.graph.number(0), rows.concat());
        let diagonal =
            |entry: usize| if entry.is_multiple_of(size + 1) { flat[entry / size % flat.len()] } else { zero };
        let entries: Vec<_> = match flat.len() {
            count if rows.len() == count && [1, size].contains(&count) => (0..size * size).map(diagonal).collect(),
            _ if rows.len() == size && rows.iter().all(|row| row.len() == size) => flat,
            _ => {
                let hint = format!("give one number, a tuple of {size}, or a {size} by {size} matrix");
                return self.fail(expr.span, "these weights have the wrong shape", hint);
            }
        };
        let function = self.graph.extract(&entries);
        let matrix = DMatrix::from_row_slice(size, size, &function.constants());
        let slack = if definite { 0.0 } else { 1e-12 * matrix.amax() + f64::MIN_POSITIVE };
        if matrix != matrix.transpose() || (matrix + DMatrix::identity(size, size) * slack).cholesky().is_none() {
            let kind = if definite { "definite" } else { "semidefinite" };
            let message = format!("these weights are not symmetric and positive {kind}");
            return self.fail(expr.span, message, "give positive numbers, as in `lqr((1, 1), 0.1)`");
        }
        Some(function)
    }
}
