//! The blocks that give each input as a formula of the states: `policy` and `fallback`.

use super::dynamics::Equations;
use super::values::{Reads, Scope};
use super::{Checker, all};
use crate::diagnostic::Diagnostic;
use crate::kernel::Function;
use crate::span::Span;
use crate::syntax::ast::{Block, EntryKind, Expr};

impl<'a> Checker<'a> {
    /// The formulas of a block, and whether all of it was understood.
    fn input_formulas(&mut self, block: Option<&'a Block>) -> (Equations, bool) {
        let mut equations: Equations = vec![None; self.inputs.len()];
        let (mut scope, mut complete) = (Scope::new(), block.is_none_or(|block| !block.damaged));
        for entry in block.iter().flat_map(|block| &block.entries) {
            match &entry.kind {
                EntryKind::Assignment { pattern, value } => {
                    complete &= self.equate(pattern, value, &scope, Reads::States, Self::input_index, &mut equations);
                }
                EntryKind::Binding { binder, pattern, value } if binder.text == "let" => {
                    self.bind(pattern, value, &mut scope, Reads::States);
                }
                EntryKind::Broken { words } => scope.extend(words.iter().skip(1).map(|word| (word.as_str(), None))),
                _ => {
                    complete = false;
                    self.error(entry.span, "expected an input's value", "write `u = -x`");
                }
            }
        }
        (equations, complete)
    }

    pub(super) fn fallback(&mut self) -> Option<Vec<Option<Function>>> {
        let block = self.only_block("fallback").map(|(_, block)| block);
        let equations = self.input_formulas(block).0;
        all(equations.into_iter().map(|equation| match equation {
            Some((_, side)) => side.map(|side| Some(self.graph.extract(&[side]))),
            None => Some(None),
        }))
    }

    /// The outer `None` is a failure, and the inner one a spec without a `policy`.
    pub(super) fn policy(&mut self) -> Option<Option<Function>> {
        let Some((keyword, block)) = self.only_block("policy") else { return Some(None) };
        self.places.policy = keyword;
        for excluded in ["training", "architecture"] {
            if let Some((span, _)) = self.only_block(excluded) {
                let hint = "a `policy` is verified as it is; for a proven copy of it, remove the `policy` and write `training { imitate: ... }`";
                let error = Diagnostic::error(span, format!("`{excluded}` cannot go with a `policy`"), hint);
                self.report::<()>(error.with(keyword, "the policy"));
            }
        }
        let (equations, complete) = self.input_formulas(Some(block));
        let controls = all(equations.into_iter().enumerate().map(|(input, equation)| match equation {
            Some((_, side)) => side,
            None => complete.then(|| self.unset_input(keyword, input))?,
        }))?;
        Some(Some(self.graph.extract(&controls)))
    }

    fn unset_input<T>(&mut self, keyword: Span, input: usize) -> Option<T> {
        let name = self.inputs[input].0;
        let message = format!("the policy does not set `{}`", name.text);
        let error = Diagnostic::error(keyword, message, format!("add `{} = ...`", name.text));
        self.report(error.with(name.span, "declared here"))
    }

    /// One expression that gives every input.
    pub(super) fn all_inputs(&mut self, expr: &'a Expr) -> Option<Function> {
        let value = self.evaluate(expr, &Scope::new(), Reads::States)?;
        let controls = self.numbers(&value, expr.span)?;
        if controls.len() != self.inputs.len() {
            let message =
                format!("expected a value for each of {} inputs, found {}", self.inputs.len(), value.describe());
            return self.fail(expr.span, message, "give a tuple in the order of the inputs");
        }
        Some(self.graph.extract(&controls))
    }
}
