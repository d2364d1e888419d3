//! Builds expressions: applies precedence to the flat tokens that the grammar gives.

use std::iter::Peekable;

use pest::iterators::Pairs;

use super::ast::{Expr, ExprKind, Operator};
use super::items::Parts;
use super::{Builder, MAX_NESTING, Pair, Rule, errors};

type Tokens<'t> = Peekable<Pairs<'t, Rule>>;

const NOT: u8 = 3;
const NEGATE: u8 = 7;

/// The operator that a token spells, and how tightly it binds.
fn infix(token: &Pair<'_>) -> Option<(Operator, u8)> {
    use Operator::*;
    Some(match token.as_str() {
        "or" => (Or, 1),
        "and" => (And, 2),
        "<" => (Less, 4),
        "<=" => (LessOrEqual, 4),
        ">" => (Greater, 4),
        ">=" => (GreaterOrEqual, 4),
        "==" => (Equal, 4),
        "in" => (In, 4),
        "+" => (Add, 5),
        "-" => (Subtract, 5),
        "*" => (Multiply, 6),
        "/" => (Divide, 6),
        "^" => (Power, 8),
        _ => return None,
    })
}

impl Builder<'_> {
    /// The tree of an expression, or of any one operand.
    pub(super) fn expr(&mut self, pair: Pair<'_>) -> Expr {
        let span = self.span(&pair);
        let kind = match pair.as_rule() {
            Rule::expr | Rule::range => match self.climb(&mut pair.into_inner().peekable(), 0, 0) {
                Some(expr) => return expr,
                None => {
                    self.diagnostics.push(errors::nesting(span));
                    ExprKind::Broken
                }
            },
            Rule::number => ExprKind::Number(pair.as_str().to_owned()),
            Rule::string => ExprKind::Text(pair.as_str().trim_matches('"').to_owned()),
            Rule::name => ExprKind::Name(pair.as_str().to_owned()),
            Rule::list => ExprKind::Tuple(self.elements(pair)),
            Rule::group => match <[Expr; 1]>::try_from(self.elements(pair)) {
                Ok([only]) => only.kind,
                Err(elements) => ExprKind::Tuple(elements),
            },
            Rule::conditional => self.elements(pair).try_into().map_or(ExprKind::Broken, ExprKind::If),
            _ => {
                let mut parts = Parts::of(pair);
                let call = parts.take(Rule::name).zip(parts.take(Rule::group));
                call.map_or(ExprKind::Broken, |(name, arguments)| {
                    ExprKind::Call(self.name(&name), self.elements(arguments))
                })
            }
        };
        Expr { kind, span }
    }

    fn elements(&mut self, pair: Pair<'_>) -> Vec<Expr> {
        pair.into_inner().filter(|pair| pair.as_rule() == Rule::expr).map(|pair| self.expr(pair)).collect()
    }

    /// An operand and the operators after it that bind at least as tightly as `least`.
    fn climb(&mut self, tokens: &mut Tokens<'_>, least: u8, depth: usize) -> Option<Expr> {
        let mut left = self.operand(tokens, depth)?;
        while let Some((_, level)) = tokens.peek().and_then(infix).filter(|&(_, level)| level >= least) {
            let (mut rest, mut span) = (Vec::new(), left.span);
            while let Some((operator, _)) = tokens.peek().and_then(infix).filter(|&(_, next)| next == level) {
                tokens.next();
                let tighter = if operator == Operator::Power { level } else { level + 1 };
                let right = self.climb(tokens, tighter, depth + 1)?;
                span = span.to(right.span);
                rest.push((operator, right));
            }
            left = Expr { kind: ExprKind::Chain(Box::new(left), rest), span };
        }
        Some(left)
    }

    fn operand(&mut self, tokens: &mut Tokens<'_>, mut depth: usize) -> Option<Expr> {
        let token = tokens.next().filter(|_| depth <= MAX_NESTING)?;
        if token.as_rule() == Rule::prefix {
            let inner = self.climb(tokens, if token.as_str() == "not" { NOT } else { NEGATE }, depth + 1)?;
            let span = self.span(&token).to(inner.span);
            let kind = match token.as_str() {
                "not" => ExprKind::Not(Box::new(inner)),
                "-" => ExprKind::Negate(Box::new(inner)),
                _ => inner.kind,
            };
            return Some(Expr { kind, span });
        }
        let mut operand = self.expr(token);
        while let Some(index) = tokens.next_if(|token| token.as_rule() == Rule::index) {
            depth = Some(depth + 1).filter(|&depth| depth <= MAX_NESTING)?;
            let (span, position) =
                (operand.span.to(self.span(&index)), index.as_str()[1..].parse().unwrap_or(usize::MAX));
            operand = Expr { kind: ExprKind::Index(Box::new(operand), position), span };
        }
        Some(operand)
    }
}
