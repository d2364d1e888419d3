//! Text to a tree plus errors, always. It knows nothing of what names mean.

pub mod ast;
pub mod characters;
mod errors;
mod expression;
mod foreign_syntax;
mod format;
mod items;
pub mod library;
mod shift;
pub mod tokens;
mod tree;

pub use format::format;
pub use tree::{Piece, Tree};

use crate::diagnostic::Diagnostic;
use crate::span::Span;

/// Of a spec with its imports.
pub(crate) const MAX_SPEC_BYTES: usize = 2 << 20;
/// The deepest nesting of brackets, `if`s, signs and powers.
pub const MAX_NESTING: usize = 48;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/rav.pest"]
struct Grammar;

type Pair<'t> = pest::iterators::Pair<'t, Rule>;

/// Builds one item.
struct Builder<'t> {
    text: &'t str,
    file: usize,
    /// Where in the text the parser started.
    offset: usize,
    diagnostics: Vec<Diagnostic>,
    /// What starts an equation in the item at hand, if that is `dynamics`.
    binder: Option<&'static str>,
}

impl Builder<'_> {
    fn span(&self, pair: &Pair<'_>) -> Span {
        Span { file: self.file, start: self.offset + pair.as_span().start(), end: self.offset + pair.as_span().end() }
    }

    fn name(&self, pair: &Pair<'_>) -> ast::Name {
        ast::Name { text: pair.as_str().to_owned(), span: self.span(pair) }
    }
}

/// The items of `text`, which is file number `file` of a spec, and its syntax errors.
pub fn parse(text: &str, file: usize) -> (Vec<ast::Item>, Vec<Diagnostic>) {
    let tree = Tree::new(text, file);
    let errors = tree.errors().cloned().collect();
    (tree.pieces.into_iter().map(|piece| piece.item).collect(), errors)
}
