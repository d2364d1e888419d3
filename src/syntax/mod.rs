//! Text to a tree plus errors, always. It knows nothing of what names mean.

pub mod ast;
mod errors;
mod expression;
mod items;

use pest::Parser;

use crate::diagnostic::{Diagnostic, Span};

/// The deepest nesting of brackets, `if`s, signs and powers.
pub const MAX_NESTING: usize = 48;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/rav.pest"]
struct Grammar;

type Pair<'t> = pest::iterators::Pair<'t, Rule>;

/// Builds the tree of one file.
struct Builder<'t> {
    text: &'t str,
    file: usize,
    diagnostics: Vec<Diagnostic>,
}

impl Builder<'_> {
    fn span(&self, pair: &Pair<'_>) -> Span {
        Span { file: self.file, start: pair.as_span().start(), end: pair.as_span().end() }
    }

    fn name(&self, pair: &Pair<'_>) -> ast::Name {
        ast::Name { text: pair.as_str().to_owned(), span: self.span(pair) }
    }
}

/// The items of `text`, which is file number `file` of a spec, and its syntax errors.
pub fn parse(text: &str, file: usize) -> (Vec<ast::Item>, Vec<Diagnostic>) {
    let mut builder = Builder { text, file, diagnostics: Vec::new() };
    let tree = match errors::too_deep(text) {
        Some(start) => Err(errors::nesting(Span { file, start, end: start + 1 })),
        None => Grammar::parse(Rule::file, text).map_err(|_| errors::nesting(Span { file, start: 0, end: 0 })),
    };
    let items = match tree {
        Ok(tree) => tree.flat_map(Pair::into_inner).filter_map(|pair| builder.item(pair)).collect(),
        Err(error) => {
            builder.diagnostics.push(error);
            vec![ast::Item::Broken { words: Vec::new() }]
        }
    };
    (items, builder.diagnostics)
}
