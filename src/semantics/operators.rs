//! What the operators and `if` do to numbers, tuples and conditions.

use super::values::{Scope, Value};
use super::{Checker, all};
use crate::diagnostic::Diagnostic;
use crate::kernel::arithmetic::{Binary, Exact, Truth, Unary};
use crate::kernel::{Id, Node, State, Tape, Var};
use crate::span::Span;
use crate::syntax::ast::{Expr, Operator};

const MAX_WHOLE_EXPONENT: i64 = 4096;
/// How many periods away from a state's range the ends of an arc may lie.
const MAX_ARC_TURNS: f64 = 16.0;

type Located = (Value, Span);

impl<'a> Checker<'a> {
    pub(super) fn chain(&mut self, first: &'a Expr, rest: &'a [(Operator, Expr)], scope: &Scope<'a>) -> Option<Value> {
        use Operator::*;
        let operands = [first].into_iter().chain(rest.iter().map(|(_, operand)| operand));
        let operands = all(operands.map(|operand| Some((self.value(operand, scope)?, operand.span))))?;
        let operators = rest.iter().map(|(operator, _)| *operator);
        if matches!(rest[0].0, Less | LessOrEqual | Greater | GreaterOrEqual | Equal | In) {
            let links = all(operators
                .zip(operands.windows(2))
                .map(|(operator, pair)| self.compare(operator, &pair[0], &pair[1])))?;
            return links.into_iter().reduce(|a, b| self.graph.binary(Binary::And, a, b)).map(Value::Condition);
        }
        let mut left = operands[0].clone();
        for (operator, right) in operators.zip(&operands[1..]) {
            left = (self.apply(operator, &left, right)?, left.1.to(right.1));
        }
        Some(left.0)
    }

    fn apply(&mut self, operator: Operator, (a, at_a): &Located, (b, at_b): &Located) -> Option<Value> {
        let span = at_a.to(*at_b);
        match operator {
            Operator::And | Operator::Or => {
                let (a, b) = (self.condition(a, *at_a), self.condition(b, *at_b));
                let op = if operator == Operator::And { Binary::And } else { Binary::Or };
                Some(Value::Condition(self.graph.binary(op, a?, b?)))
            }
            Operator::Add | Operator::Subtract => self.zip(a, b, span, &mut |checker, a, b| {
                let (a, b) = (checker.number(a, *at_a)?, checker.number(b, *at_b)?);
                Some(Value::Number(if operator == Operator::Add {
                    checker.graph.add(a, b)
                } else {
                    checker.graph.sub(a, b)
                }))
            }),
            Operator::Multiply => self.product(a, b, span),
            Operator::Divide => {
                let divisor = self.number(b, *at_b)?;
                if self.graph.is_zero(divisor) {
                    return self.fail(*at_b, "division by zero", "the divisor is exactly 0");
                }
                self.zip(a, a, span, &mut |checker, part, _| {
                    let dividend = checker.number(part, *at_a)?;
                    let quotient = checker.graph.div(dividend, divisor);
                    Some(checker.partial(quotient, span, "this divisor may be zero"))
                })
            }
            _ => {
                let (base, exponent) = (self.number(a, *at_a), self.number(b, *at_b));
                let power = self.power(base?, exponent?);
                Some(self.partial(power, span, "this power may not exist"))
            }
        }
    }

    /// Notes where an operation stands that has no value for some operands.
    pub(super) fn partial(&mut self, result: Id, span: Span, risk: &'static str) -> Value {
        if self.graph.is_partial(result) {
            self.partial_operations.push((result, span, risk));
        }
        Value::Number(result)
    }

    fn power(&mut self, base: Id, exponent: Id) -> Id {
        let exact = self.graph.exact(exponent);
        match exact.and_then(Exact::to_integer).filter(|whole| whole.unsigned_abs() <= MAX_WHOLE_EXPONENT as u64) {
            Some(whole) => {
                let power = self.graph.power(base, whole.unsigned_abs() as u32);
                if whole < 0 { self.graph.unary(Unary::Recip, power) } else { power }
            }
            None if exact == Some(&Exact::ONE.scaled(1, 2)) => self.graph.unary(Unary::Sqrt, base),
            None => self.graph.binary(Binary::Pow, base, exponent),
        }
    }

    /// Combines two values of one shape, leaf by leaf.
    fn zip(
        &mut self,
        a: &Value,
        b: &Value,
        span: Span,
        leaf: &mut dyn FnMut(&mut Self, &Value, &Value) -> Option<Value>,
    ) -> Option<Value> {
        self.spend(1, span)?;
        match (a, b) {
            (Value::Tuple(a), Value::Tuple(b)) if a.parts.len() == b.parts.len() => a
                .parts
                .iter()
                .zip(&b.parts)
                .map(|(a, b)| self.zip(a, b, span, leaf))
                .collect::<Option<_>>()
                .map(Value::tuple),
            (Value::Tuple(_), _) | (_, Value::Tuple(_)) => self.mismatch(a, b, span),
            _ => leaf(self, a, b),
        }
    }

    fn mismatch<T>(&mut self, a: &Value, b: &Value, span: Span) -> Option<T> {
        let message = format!("one side is {} and the other {}", a.describe(), b.describe());
        self.fail(span, message, "both sides must have the same shape")
    }

    pub(super) fn scaled(&mut self, value: &Value, factor: Id, span: Span) -> Option<Value> {
        self.zip(value, value, span, &mut |checker, part, _| {
            let number = checker.number(part, span)?;
            Some(Value::Number(checker.graph.mul(factor, number)))
        })
    }

    fn product(&mut self, a: &Value, b: &Value, span: Span) -> Option<Value> {
        let (Value::Tuple(matrix), Value::Tuple(vector)) = (a, b) else {
            let (factor, other) = if matches!(a, Value::Tuple(_)) { (b, a) } else { (a, b) };
            let factor = self.number(factor, span)?;
            return self.scaled(other, factor, span);
        };
        let fits = |row: &Value| matches!(row, Value::Tuple(row) if row.parts.len() == vector.parts.len());
        if vector.parts.is_empty() || !matrix.parts.iter().all(fits) {
            let hint = format!(
                "the left side must be a matrix with rows of {}, as in `[[1, 0.1], [0, 1]] * (x, v)`",
                vector.parts.len()
            );
            return self.fail(span, format!("cannot multiply {} by {}", a.describe(), b.describe()), hint);
        }
        let row_times_vector = |row: &Value| {
            let factors = self.numbers(row, span)?;
            let terms: Vec<_> =
                factors.iter().zip(&vector.parts).map(|(&factor, part)| self.scaled(part, factor, span)).collect();
            terms.into_iter().reduce(|sum, term| self.apply(Operator::Add, &(sum?, span), &(term?, span)))?
        };
        matrix.parts.iter().map(row_times_vector).collect::<Option<_>>().map(Value::tuple)
    }

    fn compare(&mut self, operator: Operator, (a, at_a): &Located, (b, at_b): &Located) -> Option<Id> {
        let a = self.number(a, *at_a);
        if operator == Operator::In {
            let [lo, hi] = self.pair(b, *at_b)?;
            return self.membership(a?, lo, hi, *at_b);
        }
        let (b, a) = (self.number(b, *at_b)?, a?);
        Some(match operator {
            Operator::Less => self.graph.below(a, b),
            Operator::LessOrEqual => self.graph.at_most(a, b),
            Operator::Greater => self.graph.below(b, a),
            Operator::GreaterOrEqual => self.graph.at_most(b, a),
            _ => {
                // A periodic state has the same value a period on.
                for (value, other, span) in [(a, b, *at_b), (b, a, *at_a)] {
                    let Some(state) = self.periodic_state(value) else { continue };
                    let is_outside = |other: &Exact| *other < state.lo || *other >= state.hi;
                    if self.graph.exact(other).is_some_and(is_outside) {
                        return self.membership(value, other, other, span);
                    }
                }
                let difference = self.graph.sub(a, b);
                self.graph.unary(Unary::IsZero, difference)
            }
        })
    }

    fn periodic_state(&self, value: Id) -> Option<State> {
        let Node::Var(Var::State(index)) = self.graph.node(value) else { return None };
        self.states.get(*index)?.state.clone().filter(|state| state.periodic)
    }

    /// The ends of a range, which must not be known to be reversed.
    pub(super) fn pair(&mut self, range: &Value, span: Span) -> Option<[Id; 2]> {
        let Ok([lo, hi]) = <[Id; 2]>::try_from(self.numbers(range, span)?) else {
            return self.fail(span, "a range has two ends", "write it as `[0, 10]`");
        };
        let reversed = self.graph.below(hi, lo);
        if self.graph.constant(reversed).is_some_and(|reversed| reversed.truth() == Truth::Always) {
            let hint = "put the lower end first; an arc through the end of a period is written like `[-0.1, 0.1]`";
            let error = Diagnostic::error(span, "this range is empty: its ends are reversed", hint);
            let swapped = self.written_ends(span).map(|[lo, hi]| format!("[{hi}, {lo}]"));
            return self.report(swapped.iter().fold(error, |error, text| error.with_replacement(span, text)));
        }
        Some([lo, hi])
    }

    fn between(&mut self, value: Id, lo: Id, hi: Id) -> Id {
        let (above, below) = (self.graph.at_most(lo, value), self.graph.at_most(value, hi));
        self.graph.binary(Binary::And, above, below)
    }

    /// `value in [lo, hi]`, which for a periodic state is an arc.
    fn membership(&mut self, value: Id, lo: Id, hi: Id, span: Span) -> Option<Id> {
        let Some(state) = self.periodic_state(value) else {
            return Some(self.between(value, lo, hi));
        };
        let period = &state.hi - &state.lo;
        let ends = Tape::new(&self.graph, &[lo, hi]).enclose(|var| self.range_of(var));
        let turns = |end: f64| (end - state.lo.approximate()) / period.approximate();
        let (first, last) = (turns(ends[0].lo), turns(ends[1].hi));
        if !(first.abs() <= MAX_ARC_TURNS && last.abs() <= MAX_ARC_TURNS) {
            let hint = "angles are in the state's own unit; write degrees as `30 * deg`";
            let message = format!("this arc lies many periods away from the range of `{}`", state.name);
            return self.report(self.offering_degrees(Diagnostic::error(span, message, hint)));
        }
        self.check_arc(&state, [lo, hi], span);
        let mut arc = self.graph.number(0);
        for turn in (first - 1e-6).floor() as i64..=(last + 1e-6).floor() as i64 {
            let shifted = self.graph.sum(period.scaled(turn, 1), [(value, Exact::ONE)]);
            let piece = self.between(shifted, lo, hi);
            arc = self.graph.binary(Binary::Or, arc, piece);
        }
        Some(arc)
    }

    pub(super) fn conditional(
        &mut self,
        [test, yes, no]: &'a [Expr; 3],
        span: Span,
        scope: &Scope<'a>,
    ) -> Option<Value> {
        let condition = self.value(test, scope).and_then(|value| self.condition(&value, test.span));
        // A branch that is never taken may divide by zero, as in `if n == 0 then 0 else 1 / n`.
        if let Some(known) = condition.and_then(|id| self.graph.exact(id)) {
            let (taken, skipped) = if known.is_zero() { (no, yes) } else { (yes, no) };
            self.check_names(skipped, scope);
            return self.value(taken, scope);
        }
        let (yes, no) = (self.value(yes, scope), self.value(no, scope));
        let condition = condition?;
        self.zip(&yes?, &no?, span, &mut |checker, yes, no| match (yes, no) {
            (Value::Number(a), Value::Number(b)) => Some(Value::Number(checker.graph.select(condition, *a, *b))),
            (Value::Condition(a), Value::Condition(b)) => {
                Some(Value::Condition(checker.graph.select(condition, *a, *b)))
            }
            _ => checker.mismatch(yes, no, span),
        })
    }

    fn check_names(&mut self, expr: &'a Expr, scope: &Scope<'a>) {
        let locals = || scope.iter().map(|local| local.0);
        expr.for_each_name(&mut |name, span| {
            if !(locals().any(|local| local == name)
                || self.names.contains_key(name)
                || crate::semantics::builtins::exists(name))
            {
                self.unknown::<()>(name, span, locals());
            }
        });
    }
}
