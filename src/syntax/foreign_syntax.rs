//! Recognises text that would be right in Python or MATLAB, and says what to write instead.

use super::tokens::{Token, TokenKind, tokens};
use crate::diagnostic::Diagnostic;
use crate::span::Span;

const COMMENTS: &str = "comments start with `//`, and end with the line";
const POWERS: &str = "write a power as `x^2`";
const PRODUCTS: &str = "`*` multiplies numbers, scales tuples and applies matrices";
const CHOICES: &str = "write a choice as `if a < b then a else b`";
const CONTINUATIONS: &str = "a formula goes on by itself after an operator, before one, and inside brackets";

/// Foreign symbols, each before those that it starts with: what to write if that is certain, and the advice.
const SYMBOLS: &[(&str, Option<&str>, &str)] = &[
    ("**", Some("^"), POWERS),
    (".^", Some("^"), POWERS),
    ("²", Some("^2"), POWERS),
    (".*", Some("*"), PRODUCTS),
    ("./", Some("/"), "`/` divides a number or a tuple by a number"),
    ("@(", None, "name a function, as in `fn double(a) = 2 * a`"),
    ("@", Some("*"), PRODUCTS),
    ("#", Some("//"), COMMENTS),
    ("/*", None, COMMENTS),
    ("\"\"\"", None, COMMENTS),
    ("&&", Some("and"), "join conditions with `and`"),
    ("&", Some("and"), "join conditions with `and`"),
    ("||", Some("or"), "join conditions with `or`"),
    ("|", None, "join conditions with `or`; write an absolute value as `abs(x)`"),
    ("!=", None, "write `not a == b`"),
    ("~=", None, "write `not a == b`"),
    ("!", Some("not"), "negate a condition with `not`"),
    ("~", Some("not"), "negate a condition with `not`"),
    ("=<", Some("<="), "write `<=`"),
    ("≤", Some("<="), "write `<=`"),
    ("=>", Some(">="), "write `>=`"),
    ("≥", Some(">="), "write `>=`"),
    ("+=", None, "nothing is changed in place; write the whole value, as in `next x = x + u`"),
    ("-=", None, "nothing is changed in place; write the whole value, as in `next x = x - u`"),
    ("...", Some(""), CONTINUATIONS),
    ("\\", None, CONTINUATIONS),
    ("?", None, CHOICES),
    ("°", Some(" * deg"), "write degrees as `30 * deg`"),
    ("−", Some("-"), "write a minus sign as `-`"),
];

/// Text that did not parse.
pub(super) struct Broken<'t> {
    pub text: &'t str,
    pub span: Span,
    /// Where in it the parser stopped.
    pub stop: usize,
    pub is_item: bool,
    /// `next` or `der`, in a `dynamics` block.
    pub binder: Option<&'static str>,
}

impl Broken<'_> {
    pub fn habit(&self) -> Option<Diagnostic> {
        let mut line = tokens(self.text);
        line.retain(Token::is_code);
        let (before, after) = line.split_at(line.partition_point(|token| token.end() <= self.stop));
        self.statement(&line)
            .or_else(|| self.equation(&line))
            .or_else(|| self.symbol())
            .or_else(|| self.punctuation(before, after))
            .or_else(|| self.expression(before, after))
    }

    fn at(&self, start: usize, end: usize) -> Span {
        Span { start: self.span.start + start, end: self.span.start + end, ..self.span }
    }

    fn error(&self, token: &Token, message: impl Into<String>, hint: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.at(token.start, token.end()), message, hint)
    }

    /// Goes by the first words of an item or an entry.
    fn statement(&self, line: &[Token]) -> Option<Diagnostic> {
        let (first, words): (_, Vec<_>) = (line.first()?, line.iter().take(4).map(|token| token.text).collect());
        let hint = match words[..] {
            [name, "=", value, ..]
                if self.is_item && first.kind == TokenKind::Word && !["lambda", "@"].contains(&value) =>
            {
                let hint = format!("write `const {name} = ...`; an equation goes inside `dynamics {{ ... }}`");
                let error = self.error(first, "a definition starts with a keyword", hint);
                return Some(error.with_fix("Add `const`", self.at(0, 0), "const "));
            }
            ["state" | "input" | "disturbance", name, "=" | ":", ..] => {
                let error = self.error(
                    &line[2],
                    "a variable is declared by its range",
                    format!("write `{} {name} in [0, 10]`", first.text),
                );
                let span = error.span;
                return Some(if words.get(3) == Some(&"[") { self.replacing(error, span, "in") } else { error });
            }
            ["next" | "der", ..] if self.is_item => {
                let hint = "put it inside `dynamics { next x = ... }` or `dynamics every 0.1 { der x = ... }`";
                return Some(self.error(first, "this equation is outside `dynamics`", hint));
            }
            [_, "=", "lambda" | "@", ..] if self.is_item => {
                return Some(self.error(&line[2], "a function needs `fn`", "write `fn double(a) = 2 * a`"));
            }
            ["def" | "function", ..] => "write a function as one formula: `fn double(a) = 2 * a`",
            ["import" | "from", ..] => {
                "`sin`, `pi` and the like are built in; for more, write `use std::shapes::disc` or `use \"walls.rav\"`"
            }
            ["for" | "while", ..] => "to repeat an obstacle, write `obstacle wall for left in [1, 4] { ... }`",
            ["return", ..] => "a function is one formula: `fn double(a) = 2 * a`",
            _ => return None,
        };
        Some(self.error(first, format!("rav has no `{}` statement", first.text), hint))
    }

    /// `x' =`, `dx/dt =`, `x(k + 1) =` and `x[k + 1] =`.
    fn equation(&self, line: &[Token]) -> Option<Diagnostic> {
        let left = &line[..line.iter().position(|token| token.text == "=")?];
        let (state, meant) = match left.iter().map(|token| token.text).collect::<Vec<_>>()[..] {
            [state, "'"] => (state, self.binder?),
            [rate, "/", "dt"] => (rate.strip_prefix('d')?, "der"),
            [state, "(" | "[", _, "+", "1", ")" | "]"] => (state, "next"),
            _ => return None,
        };
        let place = if meant == "der" { "dynamics every 0.1" } else { "dynamics" };
        let (span, fits) = (self.at(0, left.last()?.end()), self.binder? == meant);
        let hint = format!("write `{meant} {state} = ...`")
            + &if fits { String::new() } else { format!(", in `{place} {{ ... }}`") };
        let error = Diagnostic::error(span, format!("an equation starts with `{meant}`"), hint);
        Some(if fits { error.with_replacement(span, &format!("{meant} {state}")) } else { error })
    }

    /// Offers `new` for the symbol at `span`, with the spaces that a word needs.
    fn replacing(&self, error: Diagnostic, span: Span, new: &str) -> Diagnostic {
        let (before, after) = (&self.text[..span.start - self.span.start], &self.text[span.end - self.span.start..]);
        let space = |is_apart: bool| if is_apart || !new.starts_with(char::is_alphabetic) { "" } else { " " };
        let spaced =
            [space(before.is_empty() || before.ends_with([' ', '('])), new, space(after.starts_with(' '))].concat();
        error.with_fix(
            if new.is_empty() { "Remove it".to_owned() } else { format!("Change to `{}`", new.trim()) },
            span,
            spaced,
        )
    }

    fn symbol(&self) -> Option<Diagnostic> {
        // The parser may have taken the start of a symbol for something else.
        let mut starts = (self.stop.saturating_sub(2)..=self.stop).filter(|&start| self.text.is_char_boundary(start));
        starts.find_map(|start| {
            let fits = |symbol: &str| self.text[start..].starts_with(symbol) && start + symbol.len() > self.stop;
            let &(symbol, new, hint) = SYMBOLS.iter().find(|(symbol, ..)| fits(symbol))?;
            let span = self.at(start, start + symbol.len());
            let error = Diagnostic::error(span, format!("rav has no `{symbol}`"), hint);
            Some(if let Some(new) = new { self.replacing(error, span, new) } else { error })
        })
    }

    /// Marks that have several uses elsewhere.
    fn punctuation(&self, before: &[Token], after: &[Token]) -> Option<Diagnostic> {
        let (mark, rest) = after.split_first()?;
        let ends_line = rest.first().is_none_or(|next| self.text[mark.start..next.start].contains('\n'));
        let is_prose = before.is_empty() || matches!(rest, [a, b, ..] if a.kind == TokenKind::Word && b.kind == a.kind);
        let (message, hint, new) = match mark.text {
            "%" if is_prose => ("rav has no `%`", COMMENTS, Some("//")),
            "%" => (
                "rav has no `%`",
                "for an angle that wraps, declare the state `periodic`; comments start with `//`",
                None,
            ),
            ";" if is_in_list(before) => ("rav has no `;`", "write a matrix row by row: `[[1, 0.1], [0, 1]]`", None),
            ";" if ends_line || self.is_item => ("rav has no `;`", "remove it; a line break is enough", Some("")),
            ";" => ("rav has no `;`", "separate entries with a comma or a line break", Some(",")),
            "'" if before
                .last()
                .is_some_and(|last| last.end() == mark.start && (last.kind == TokenKind::Word || last.closes())) =>
            {
                ("rav has no `'`", "a tuple needs no transposing, and a rate is given by `der x = ...`", None)
            }
            "'" => ("rav has no `'`", "a file's name goes in double quotes: `\"map.csv\"`", None),
            ":" if self.is_item && ends_line => ("a block needs braces", "write `goal dock { x >= 8 }`", None),
            ":" if before.last()?.kind == TokenKind::Number => {
                ("a range has no `:`", "write a range as `[0, 10]`", None)
            }
            _ => return None,
        };
        let error = self.error(mark, message, hint);
        let span = error.span;
        Some(if let Some(new) = new { self.replacing(error, span, new) } else { error })
    }

    /// Goes by the two tokens around the stop.
    fn expression(&self, before: &[Token], after: &[Token]) -> Option<Diagnostic> {
        let (last, next) = (before.last()?, after.first()?);
        let is_operand = |token: &Token| matches!(token.kind, TokenKind::Word | TokenKind::Number);
        let gap = self.at(last.end(), next.start);
        let is_same_line = !self.text[last.end()..next.start].contains('\n');
        Some(match (last.text, next.text) {
            ("np" | "numpy" | "math" | "torch" | "jnp" | "scipy", ".") => {
                let (span, name) = (self.at(last.start, next.end()), after.get(1).map_or("sin", |name| name.text));
                let hint = format!("built-in names have no prefix: write `{name}`");
                self.replacing(Diagnostic::error(span, format!("rav has no `{}`", last.text), hint), span, "")
            }
            ("in", "(" | "range" | "linspace" | "np") if !self.text.contains(" for ") => {
                self.error(next, "a range goes in square brackets", "write `[0, 10]`; it holds both ends")
            }
            (_, "if") => self.error(next, "`if` comes before its values", CHOICES),
            (_, "[") if last.kind == TokenKind::Word && last.end() == next.start && last.text != "in" => {
                let hint = format!(
                    "the first part of a tuple is `{0}.0`, and a state's present value is just `{0}`",
                    last.text
                );
                self.error(next, "square brackets do not index", hint)
            }
            _ if is_in_list(before)
                && is_same_line
                && last.end() < next.start
                && is_operand(last)
                && is_operand(next) =>
            {
                self.error(next, "a comma is missing", "separate the parts of a list, as in `[0, 10]`")
                    .with_fix("Add `,`", gap, ", ")
            }
            _ if is_same_line
                && last.kind == TokenKind::Number
                && (next.kind == TokenKind::Word || next.text == "(") =>
            {
                // A word after a space may as well be a misspelt keyword or a unit.
                (last.end() == next.start || ["(", "pi", "deg"].contains(&next.text)).then_some(())?;
                self.error(next, "a `*` is missing", "multiplication is written out, as in `2 * x`")
                    .with_fix("Add `*`", gap, " * ")
            }
            _ => return None,
        })
    }
}

fn is_in_list(before: &[Token]) -> bool {
    before.iter().rfind(|token| token.opens() || token.closes()).is_some_and(|bracket| bracket.text == "[")
}
