//! Expressions as a graph, and their values.

mod derivative;
mod estimate;
mod expression;
mod tape;

pub use estimate::Estimates;
pub use expression::{Function, Graph, Id, Node, RoundedSum, Var};
pub use tape::{Batch, Tape};
