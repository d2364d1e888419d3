//! The formatter. It sets spaces and indentation, and keeps the author's comments and line breaks.

use pest::Parser;
use rustc_hash::FxHashSet;

use super::tokens::{Token, TokenKind, line_ending, tokens};
use super::{Grammar, MAX_SPEC_BYTES, Pair, Rule};
use crate::diagnostic::Diagnostic;
use crate::span::Span;

const INDENT: &str = "    ";

/// `text` in the standard layout, with its own line ending and byte-order mark, or else its syntax errors.
/// Their spans do not count the mark.
pub fn format(text: &str) -> Result<String, Vec<Diagnostic>> {
    let (mark, text) = text.strip_prefix('\u{feff}').map_or(("", text), |rest| ("\u{feff}", rest));
    if text.len() > MAX_SPEC_BYTES {
        let message = format!("this file has more than {MAX_SPEC_BYTES} bytes");
        return Err(vec![Diagnostic::error(Span::default(), message, "put long lists of obstacles in a CSV file")]);
    }
    let errors = crate::syntax::parse(text, 0).1;
    if !errors.is_empty() {
        return Err(errors);
    }
    let formatted = Roles::of(text).print(&tokens(text), line_ending(text));
    if meaning(&formatted) != meaning(text) {
        let message = "formatting would change what this file means";
        return Err(vec![Diagnostic::error(Span::default(), message, "this is a bug in rav; the file is unchanged")]);
    }
    Ok(format!("{mark}{formatted}"))
}

fn nodes(text: &str) -> impl Iterator<Item = Pair<'_>> {
    Grammar::parse(Rule::file, text).into_iter().flat_map(|tree| tree.flatten())
}

/// All that formatting must keep: the shape of the tree, and every token.
fn meaning(text: &str) -> (Vec<(Rule, usize)>, Vec<&str>) {
    let shape = nodes(text).map(|node| (node.as_rule(), node.into_inner().len())).collect();
    let kept = tokens(text).into_iter().filter(|token| token.kind != TokenKind::LineBreak);
    (shape, kept.map(|token| token.text.trim_end()).collect())
}

/// What only the tree can tell about a token, by the token's offset.
#[derive(Default)]
struct Roles {
    no_space_before: FxHashSet<usize>,
    no_space_after: FxHashSet<usize>,
    starts_line: FxHashSet<usize>,
    /// The first tokens of items and entries. Other lines continue one.
    starts_statement: FxHashSet<usize>,
}

impl Roles {
    fn of(text: &str) -> Self {
        let mut roles = Self::default();
        for node in nodes(text) {
            let (parent, start) = (node.as_rule(), node.as_span().start());
            if parent == Rule::plus_minus || (parent == Rule::prefix && node.as_str() != "not") {
                roles.no_space_after.insert(start);
            }
            let is_tall = parent == Rule::block && node.as_str().contains(['\n', '\r']);
            for (position, child) in node.into_inner().enumerate() {
                let span = child.as_span();
                match (parent, child.as_rule()) {
                    (Rule::file | Rule::block, rule) => {
                        roles.starts_statement.insert(span.start());
                        if parent == Rule::file || (is_tall && (position == 0 || rule == Rule::close_brace)) {
                            roles.starts_line.insert(span.start());
                        }
                    }
                    (Rule::input_item, Rule::block) => {
                        roles.no_space_after.insert(span.start());
                        roles.no_space_before.insert(span.end() - 1);
                    }
                    (Rule::call, Rule::group) | (Rule::fn_item, Rule::names) | (_, Rule::index) => {
                        roles.no_space_before.insert(span.start());
                    }
                    _ => {}
                }
            }
        }
        roles
    }

    fn is_spaced(&self, left: &Token, right: &Token) -> bool {
        let tight = matches!(left.text, "(" | "[" | "^" | "." | "::")
            || matches!(right.text, ")" | "]" | "^" | "." | "::" | "," | ":")
            || (left.text, right.text) == ("{", "}")
            || self.no_space_after.contains(&left.start)
            || self.no_space_before.contains(&right.start);
        !tight || right.kind == TokenKind::Comment
    }

    /// How many line breaks stand between two tokens that had `written` between them.
    fn breaks(&self, left: &Token, right: &Token, written: usize) -> usize {
        if right.text == "{" && left.is_code() {
            return 0;
        }
        let most = if left.opens() || right.closes() { 1 } else { 2 };
        written.clamp(usize::from(self.starts_line.contains(&right.start)), most)
    }

    fn print(&self, tokens: &[Token], line_ending: &str) -> String {
        let mut text = String::new();
        // For each open bracket, the indentation of its closing one.
        let mut open: Vec<(&str, usize)> = Vec::new();
        let (mut previous, mut last_code, mut written, mut indent) = (None, "", 0, 0);
        let mut code = tokens.iter().filter(|token| token.is_code()).peekable();
        for token in tokens {
            if token.kind == TokenKind::LineBreak {
                written += 1;
                continue;
            }
            let breaks = previous.map_or(0, |previous| self.breaks(previous, token, written));
            if breaks > 0 {
                // A comment is indented like the code after it.
                let is_element = matches!(last_code, "(" | "[" | ",") && open.last().is_some_and(|open| open.0 != "{");
                let continues = code.peek().is_some_and(|next| {
                    !(is_element || next.closes() || next.text == "{" || self.starts_statement.contains(&next.start))
                });
                indent = open.last().map_or(0, |open| open.1 + usize::from(!token.closes())) + usize::from(continues);
                text += &(line_ending.repeat(breaks) + &INDENT.repeat(indent));
            } else if previous.is_some_and(|previous| self.is_spaced(previous, token)) {
                text.push(' ');
            }
            text += token.text.trim_end();
            if token.opens() {
                open.push((token.text, if token.text == "{" { 0 } else { indent }));
            } else if token.closes() {
                indent = open.pop().map_or(indent, |open| open.1);
            }
            if token.is_code() {
                last_code = token.text;
                code.next();
            }
            (previous, written) = (Some(token), 0);
        }
        if text.is_empty() { text } else { text + line_ending }
    }
}
