//! The generated parser, its limits, and the state that turns its output into items.

use super::ast;
use crate::diagnostic::Diagnostic;
use crate::span::Span;

/// Of a spec with its imports.
pub(crate) const MAX_SPEC_BYTES: usize = 2 << 20;
/// The deepest nesting of brackets, `if`s, signs and powers.
pub const MAX_NESTING: usize = 48;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/rav.pest"]
pub(super) struct Grammar;

pub(super) type Pair<'t> = pest::iterators::Pair<'t, Rule>;

/// Builds one item.
pub(super) struct Builder<'t> {
    pub text: &'t str,
    pub file: usize,
    /// Where in the text the parser started.
    pub offset: usize,
    pub diagnostics: Vec<Diagnostic>,
    /// What starts an equation in the item at hand, if that is `dynamics`.
    pub binder: Option<&'static str>,
}

impl Builder<'_> {
    pub fn span(&self, pair: &Pair<'_>) -> Span {
        Span { file: self.file, start: self.offset + pair.as_span().start(), end: self.offset + pair.as_span().end() }
    }

    pub fn name(&self, pair: &Pair<'_>) -> ast::Name {
        ast::Name { text: pair.as_str().to_owned(), span: self.span(pair) }
    }
}
