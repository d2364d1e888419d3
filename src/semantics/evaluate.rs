//! Evaluates expressions into the graph, expanding functions and checking types on the way.

use super::values::{Cost, Definition, Reads, Scope, Value};
use super::{Checker, all, builtins};
use crate::diagnostic::Diagnostic;
use crate::kernel::arithmetic::{Exact, Unary};
use crate::kernel::{Id, Var};
use crate::span::Span;
use crate::syntax::ast::{Expr, ExprKind, Name, Pattern};

const MAX_DEPTH: usize = 200;
const MAX_STEPS_PER_EXPRESSION: usize = 200_000;
const MAX_STEPS: usize = 5_000_000;
pub(super) const MAX_NODES: usize = 500_000;
const MAX_TUPLE_PARTS: usize = 65_536;

impl<'a> Checker<'a> {
    /// The value of a whole expression.
    pub(super) fn evaluate(&mut self, expr: &'a Expr, scope: &Scope<'a>, reads: Reads) -> Option<Value> {
        (self.reads, self.budget.steps_before_expression) = (reads, self.budget.steps);
        self.value(expr, scope)
    }

    pub(super) fn evaluate_number(&mut self, expr: &'a Expr, reads: Reads) -> Option<Id> {
        let value = self.evaluate(expr, &Scope::new(), reads)?;
        self.number(&value, expr.span)
    }

    pub(super) fn constants(&mut self, expr: &'a Expr) -> Option<Vec<Id>> {
        let value = self.evaluate(expr, &Scope::new(), Reads::Constants)?;
        self.numbers(&value, expr.span)
    }

    pub(super) fn spent(&self) -> Cost {
        Cost { steps: self.budget.steps, nodes: self.graph.bulk() + self.budget.recalled_nodes }
    }

    /// Counts the work of an earlier check, unless that passes a limit.
    pub(super) fn spend_again(&mut self, Cost { steps, nodes }: Cost) -> bool {
        let (spent, budget) = (self.spent(), &mut self.budget);
        let within = !budget.exhausted && spent.steps + steps <= MAX_STEPS && spent.nodes + nodes <= MAX_NODES;
        if within {
            (budget.steps, budget.recalled_nodes) = (spent.steps + steps, budget.recalled_nodes + nodes);
        }
        within
    }

    /// Counts work, and refuses a spec that expands without bound.
    pub(super) fn spend(&mut self, steps: usize, span: Span) -> Option<()> {
        let budget = &mut self.budget;
        budget.steps += steps;
        let within = budget.depth <= MAX_DEPTH
            && budget.steps - budget.steps_before_expression <= MAX_STEPS_PER_EXPRESSION
            && budget.steps <= MAX_STEPS
            && self.graph.bulk() + budget.recalled_nodes <= MAX_NODES;
        if within || std::mem::replace(&mut budget.exhausted, true) {
            return (!budget.exhausted).then_some(());
        }
        let hint = format!(
            "an expression may expand to {MAX_STEPS_PER_EXPRESSION} operations, {MAX_DEPTH} deep, and a spec to \
             {MAX_STEPS}, or {MAX_NODES} distinct ones; name repeated parts with `let` or `const`"
        );
        self.fail(span, "this expands to too many operations", hint)
    }

    pub(super) fn value(&mut self, expr: &'a Expr, scope: &Scope<'a>) -> Option<Value> {
        self.spend(1, expr.span)?;
        self.budget.depth += 1;
        let value = self.value_of_kind(expr, scope);
        self.budget.depth -= 1;
        match value? {
            Value::Tuple(tuple) if tuple.leaves > MAX_TUPLE_PARTS || tuple.depth > crate::syntax::MAX_NESTING => self
                .fail(expr.span, "this tuple is too large", format!("a tuple holds at most {MAX_TUPLE_PARTS} numbers")),
            Value::Number(id) if self.graph.constant(id).is_some_and(|value| !value.is_defined()) => {
                let hint = "look for a division by zero, a root or logarithm of a negative number, or an overflow";
                self.fail(expr.span, "this has no finite value", hint)
            }
            value => Some(value),
        }
    }

    fn value_of_kind(&mut self, expr: &'a Expr, scope: &Scope<'a>) -> Option<Value> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Broken => None,
            ExprKind::Number(text) => self.literal(text, span).map(Value::Number),
            ExprKind::Text(_) => self.fail(span, "expected a number, found text", "text in quotes only names files"),
            ExprKind::Name(name) => self.lookup(name, span, scope),
            ExprKind::Call(name, arguments) => self.call(name, arguments, span, scope),
            ExprKind::Tuple(parts) => all(parts.iter().map(|part| self.value(part, scope))).map(Value::tuple),
            ExprKind::Index(tuple, index) => match self.value(tuple, scope)? {
                Value::Tuple(tuple) if *index < tuple.parts.len() => Some(tuple.parts[*index].clone()),
                other => {
                    let message = format!("{} has no part {index}", other.describe());
                    self.fail(span, message, "the parts of a tuple are counted from 0")
                }
            },
            ExprKind::Negate(inner) => {
                let (value, factor) = (self.value(inner, scope)?, self.graph.number(-1));
                self.scaled(&value, factor, inner.span)
            }
            ExprKind::Not(inner) => {
                let condition = self.value(inner, scope).and_then(|value| self.condition(&value, inner.span))?;
                Some(Value::Condition(self.graph.unary(Unary::Not, condition)))
            }
            ExprKind::Chain(first, rest) => self.chain(first, rest, scope),
            ExprKind::If(parts) => self.conditional(parts, span, scope),
        }
    }

    fn literal(&mut self, text: &'a str, span: Span) -> Option<Id> {
        if let Some(&id) = self.literals.get(text) {
            return Some(id);
        }
        let Some(number) = Exact::from_decimal(text) else {
            let hint = format!("a number has at most {0} digits, and an exponent within ±{0}", Exact::MAX_DIGITS);
            return self.fail(span, "this number is out of range", hint);
        };
        Some(*self.literals.entry(text).or_insert(self.graph.number(number)))
    }

    fn lookup(&mut self, name: &str, span: Span, scope: &Scope<'a>) -> Option<Value> {
        if let Some((_, value)) = scope.iter().rfind(|(local, _)| *local == name) {
            return value.clone();
        }
        match self.visible(name, span).map(|(_, definition)| definition) {
            Some(Definition::Constant(value)) => Some(value),
            Some(Definition::Variable(var)) => self.variable(name, var, span),
            Some(Definition::Region(index)) if self.sees_regions => {
                Some(Value::Condition(self.graph.var(Var::Region(index))))
            }
            Some(Definition::Region(_)) => {
                let hint = "a region of attraction is a condition for `goal` and `start` alone";
                self.fail(span, format!("the region `{name}` cannot be used here"), hint)
            }
            Some(Definition::Failed) => None,
            None if !builtins::exists(name) => self.unknown(name, span, scope.iter().map(|local| local.0)),
            definition => match builtins::constant(name).filter(|_| definition.is_none()) {
                Some(value) => Some(Value::Number(self.graph.number(value))),
                None => self.fail(span, format!("`{name}` is a function"), format!("call it: `{name}(...)`")),
            },
        }
    }

    fn variable(&mut self, name: &str, var: Var, span: Span) -> Option<Value> {
        let (kind, needs) = match var {
            Var::Input(_) => ("input", Reads::Inputs),
            Var::Disturbance(_) => ("disturbance", Reads::Disturbances),
            _ => ("state", Reads::States),
        };
        let hint = match self.reads {
            reads if reads >= needs => return Some(Value::Number(self.graph.var(var))),
            Reads::Constants => "this must be a constant; for a formula of the states, write a `fn`",
            Reads::States => "only states and constants are known here",
            _ => "only states, inputs and constants are known here",
        };
        self.fail(span, format!("the {kind} `{name}` cannot be used here"), hint)
    }

    fn call(&mut self, name: &Name, arguments: &'a [Expr], span: Span, scope: &Scope<'a>) -> Option<Value> {
        let values = all(arguments.iter().map(|argument| self.value(argument, scope)));
        let placed = |values: Vec<Value>| values.into_iter().zip(arguments.iter().map(|a| a.span)).collect::<Vec<_>>();
        let is_local = scope.iter().any(|(local, _)| *local == name.text);
        match self.visible(&name.text, name.span) {
            Some((_, Definition::Failed)) if !is_local => None,
            Some((defined, Definition::Function { parameters, body })) if !is_local => {
                if parameters.len() != arguments.len() {
                    let names: Vec<_> = parameters.iter().map(|parameter| parameter.text.as_str()).collect();
                    let message = format!("`{}` takes {} arguments, not {}", name.text, names.len(), arguments.len());
                    let error =
                        Diagnostic::error(span, message, format!("call it as `{}({})`", name.text, names.join(", ")));
                    return self.report(error.with(defined, "defined here"));
                }
                let inner =
                    parameters.iter().map(|name| name.text.as_str()).zip(values?.into_iter().map(Some)).collect();
                let known = self.loader.diagnostics.len();
                let result = self.value(body, &inner);
                self.blame_call(known, span);
                result
            }
            Some((defined, Definition::Network(network))) if !is_local => {
                self.call_network((&network, defined), &placed(values?), span)
            }
            None if !is_local && !builtins::exists(&name.text) => self.unknown(&name.text, name.span, [].into_iter()),
            None if !is_local && builtins::constant(&name.text).is_none() => {
                self.call_builtin(&name.text, placed(values?), span)
            }
            _ => {
                let hint = format!(
                    "to multiply, write `{} * (...)`; a name that the spec defines hides a built-in one",
                    name.text
                );
                self.fail(name.span, format!("`{}` is not a function", name.text), hint)
            }
        }
    }

    /// Adds the call's place to the errors from index `first` on, which arose inside its function.
    fn blame_call(&mut self, first: usize, call: Span) {
        for diagnostic in self.loader.diagnostics[first..].iter_mut().filter(|error| error.related.len() < 3) {
            diagnostic.related.push((call, "in this call".to_owned()));
        }
    }

    pub(super) fn number(&mut self, value: &Value, span: Span) -> Option<Id> {
        let hint = match value {
            Value::Number(id) => return Some(*id),
            Value::Condition(_) => "turn a condition into a number with `if c then 1 else 0`",
            Value::Tuple(_) => "take one part of the tuple, as in `t.0`",
        };
        self.fail(span, format!("expected a number, found {}", value.describe()), hint)
    }

    pub(super) fn numbers(&mut self, value: &Value, span: Span) -> Option<Vec<Id>> {
        value.parts().iter().map(|part| self.number(part, span)).collect()
    }

    pub(super) fn condition(&mut self, value: &Value, span: Span) -> Option<Id> {
        if let Value::Condition(id) = value {
            return Some(*id);
        }
        let message = format!("expected a condition, found {}", value.describe());
        self.fail(span, message, "write a comparison, such as `x <= 1` or `x in [0, 1]`")
    }

    /// One value for each name of `pattern`.
    pub(super) fn destructure(&mut self, pattern: &Pattern, value: Value, span: Span) -> Option<Vec<Value>> {
        match pattern.names.len() {
            1 => Some(vec![value]),
            count if count == value.parts().len() => Some(value.parts().to_vec()),
            count => {
                let message = format!("expected a tuple of {count}, found {}", value.describe());
                self.report(
                    Diagnostic::error(span, message, "give one value for each name").with(pattern.span, "the names"),
                )
            }
        }
    }
}
