//! Any text as a flat list of tokens, comments included.

use pest::Parser;

use super::{Grammar, Pair, Rule};
use crate::span::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A name or a keyword.
    Word,
    Number,
    Text,
    Comment,
    LineBreak,
    Symbol,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'t> {
    pub kind: TokenKind,
    pub text: &'t str,
    pub start: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_code(&self) -> bool {
        !matches!(self.kind, TokenKind::Comment | TokenKind::LineBreak)
    }

    pub fn opens(&self) -> bool {
        matches!(self.text, "(" | "[" | "{")
    }

    pub fn closes(&self) -> bool {
        matches!(self.text, ")" | "]" | "}")
    }
}

pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let pairs = Grammar::parse(Rule::tokens, text).into_iter().flatten().flat_map(Pair::into_inner);
    let tokens = pairs.map(|pair| {
        let kind = match pair.as_rule() {
            Rule::name => TokenKind::Word,
            Rule::number => TokenKind::Number,
            Rule::string => TokenKind::Text,
            Rule::comment_text => TokenKind::Comment,
            Rule::line_break => TokenKind::LineBreak,
            _ => TokenKind::Symbol,
        };
        Token { kind, text: pair.as_str(), start: pair.as_span().start() }
    });
    tokens.collect()
}

/// The place of the name alone, for an expression that is a name. Its own span holds any brackets around it.
pub fn bare_name(text: &str, name: &str, span: Span) -> Span {
    let written = text.get(span.range()).filter(|written| *written != name).map(tokens).unwrap_or_default();
    let found = written.iter().find(|token| token.text == name);
    found.map_or(span, |token| Span { start: span.start + token.start, end: span.start + token.end(), ..span })
}

/// The line ending that `text` uses.
pub fn line_ending(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) { "\r\n" } else { "\n" }
}
