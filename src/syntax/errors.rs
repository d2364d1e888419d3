//! Says what is wrong with text that the grammar skipped.

use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};

use super::foreign_syntax::Broken;
use super::{Builder, Grammar, MAX_NESTING, Rule};
use crate::diagnostic::{Diagnostic, closest};
use crate::span::Span;

/// More errors than this in one file help nobody.
pub(super) const MAX_ERRORS: usize = 100;
/// How far past a broken piece the cause is looked for.
const LOOK_AHEAD: usize = 200;

/// What the parser wanted, most telling first, and an example.
const EXPECTED: &[(Rule, &str, &str)] = &[
    (Rule::close_paren, "`,` or `)`", "close the bracket, or put an operator or a comma here"),
    (Rule::close_bracket, "`,` or `]`", "close the bracket, or put an operator or a comma here"),
    (Rule::kw_then, "`then`", "write `if a < b then a else b`"),
    (Rule::kw_else, "`else`", "every `if` needs both branches: `if a < b then a else b`"),
    (Rule::block, "`{`", "the item needs a block in braces here"),
    (Rule::range, "a range", "write a range as `[0, 10]`"),
    (Rule::end_of_entry, "an operator, a comma or a line break", "multiplication is written out, as in `2 * x`"),
    (Rule::end_of_item, "an operator or a line break", "multiplication is written out, as in `2 * x`"),
    (Rule::expr, "an expression", "write a number, a name or a formula here"),
    (Rule::number, "an expression", "write a number, a name or a formula here"),
    (Rule::equals, "`=`", "write `const dt = 0.1`, or `next x = x + dt * v`"),
    (Rule::plus_minus, "`+-`", "write `at [-1, 0, 1] +- 0.1`"),
    (Rule::kw_in, "`in`", "write `state x in [0, 10]`"),
    (Rule::names, "parameters in round brackets", "write `fn double(a) = 2 * a`"),
    (Rule::string, "a file name in double quotes", "write `use \"walls.rav\"`"),
    (Rule::name, "a name", "a name starts with a letter, as in `obstacle wall { x <= 1 }`"),
];

const ITEMS: &str = "const fn use state sensor input disturbance dynamics partition obstacle goal start fallback \
                     architecture training network policy lyapunov stability";

pub(super) fn nesting(span: Span) -> Diagnostic {
    let message = format!("this nests more than {MAX_NESTING} levels deep");
    Diagnostic::error(span, message, "name the inner parts with `let`, `const` or `fn`")
}

/// Where brackets and `if`s first nest too deeply for the parser's stack, if they do.
pub(super) fn too_deep(text: &str) -> Option<usize> {
    // For each open bracket, the `if`s in it that are still open.
    let mut open = vec![0];
    let mut offset = 0;
    for line in text.split_inclusive(['\n', '\r']) {
        let starts_anew = matches!(first_token(line.trim_start()), "let" | "next" | "der" | "const" | "fn");
        if starts_anew {
            *open.last_mut()? = 0;
        }
        let mut quoted = false;
        for (at, byte) in line.bytes().enumerate() {
            match byte {
                b'"' => quoted = !quoted,
                _ if quoted => {}
                b'/' if line[at..].starts_with("//") => break,
                b'(' | b'[' => open.push(0),
                b'i' if first_token(&line[at..]) == "if"
                    && !line[..at].ends_with(|c: char| c.is_alphabetic() || c == '_') =>
                {
                    *open.last_mut()? += 1
                }
                b')' | b']' if open.len() > 1 => drop(open.pop()),
                b',' => *open.last_mut()? = 0,
                b'{' | b'}' => open = vec![0],
                _ => continue,
            }
            if open.len() + open.iter().sum::<usize>() > MAX_NESTING {
                return Some(offset + at);
            }
        }
        offset += line.len();
    }
    None
}

pub(super) fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The word, or else the one character, that `text` starts with.
fn first_token(text: &str) -> &str {
    let word = text.find(|c| !is_in_word(c)).unwrap_or(text.len());
    &text[..if word > 0 { word } else { text.ceil_char_boundary(1.min(text.len())) }]
}

impl Builder<'_> {
    /// Parses a broken piece with the strict `rule`, and reports where that stops.
    pub(super) fn report_broken(&mut self, piece: Span, rule: Rule) {
        if self.diagnostics.len() >= MAX_ERRORS {
            return;
        }
        let text = &self.text[piece.start..self.text.floor_char_boundary(piece.end + LOOK_AHEAD)];
        let (stop, wanted) = match Grammar::parse(rule, text).map_err(|error| (error.location, error.variant)) {
            Err((InputLocation::Pos(stop), ErrorVariant::ParsingError { positives, .. })) => (stop, positives),
            _ => (0, Vec::new()),
        };
        let own = text[..piece.end - piece.start].trim_end();
        let (is_item, binder) = (rule == Rule::whole_item, self.binder);
        let line = &own[..own.floor_char_boundary(stop + LOOK_AHEAD)];
        if let Some(error) = (Broken { text: line, span: piece, stop: stop.min(line.len()), is_item, binder }).habit() {
            return self.diagnostics.push(error);
        }
        // What follows on a later line is usually fine: something is missing where the piece ends.
        let (stop, token) = if stop >= own.len() { (own.len(), "") } else { (stop, first_token(&own[stop..])) };
        let span = Span { start: piece.start + stop, end: piece.start + stop + token.len(), ..piece };
        let found = if token.is_empty() {
            "nothing more".to_owned()
        } else {
            format!("`{}`", token.replace(char::is_control, "\u{fffd}"))
        };

        let (what, mut hint) = match EXPECTED.iter().find(|(rule, ..)| wanted.contains(rule)) {
            _ if stop == 0 && rule == Rule::whole_item => {
                return self.diagnostics.push(unknown_item(span, token, format!("expected an item, found {found}")));
            }
            // The next item's keyword was taken for the missing operand.
            _ if token.is_empty() && own.ends_with(['=', '+', '-', '*', '/', '^', '<', '>']) => {
                ("an expression", "finish the formula".to_owned())
            }
            Some((_, what, hint)) if stop > 0 => (*what, (*hint).to_owned()),
            _ => ("an entry", "a block holds conditions, equations or `name: value` fields".to_owned()),
        };
        if token == "." {
            hint = "functions have no prefix: write `sin(x)`; the parts of a tuple are `t.0` and `t.1`".to_owned();
        } else if token == "=" && !wanted.contains(&Rule::kw_in) {
            hint = "compare with `==`; `=` only defines".to_owned();
        }
        self.diagnostics.push(Diagnostic::error(span, format!("expected {what}, found {found}"), hint));
    }
}

fn unknown_item(span: Span, word: &str, message: String) -> Diagnostic {
    let hint = "an item starts with a keyword such as `const`, `state`, `input`, `dynamics` or `obstacle`";
    Diagnostic::error(span, message, hint).suggesting(span, closest(word, ITEMS.split(' ')).filter(|own| *own != word))
}
