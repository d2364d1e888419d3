//! Expressions as a graph, and their values.

mod derivative;
mod expression;
mod tape;

pub use expression::{Function, Graph, Id, Node, RoundedSum, Var};
pub(crate) use tape::Step;
pub use tape::{Batch, Tape};
