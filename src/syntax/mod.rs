//! Text to a tree plus errors, always. It knows nothing of what names mean.

pub mod ast;
pub mod characters;
mod errors;
mod expression;
mod foreign_syntax;
mod format;
mod grammar;
mod items;
pub mod library;
mod shift;
pub mod tokens;
mod tree;

pub use format::format;
pub use grammar::MAX_NESTING;
pub(crate) use grammar::MAX_SPEC_BYTES;
pub use tree::{Piece, Tree};

use crate::diagnostic::Diagnostic;
use grammar::{Builder, Grammar, Pair, Rule};

/// The items of `text`, which is file number `file` of a spec, and its syntax errors.
pub fn parse(text: &str, file: usize) -> (Vec<ast::Item>, Vec<Diagnostic>) {
    let tree = Tree::new(text, file);
    let errors = tree.errors().cloned().collect();
    (tree.pieces.into_iter().map(|piece| std::sync::Arc::unwrap_or_clone(piece.item)).collect(), errors)
}
