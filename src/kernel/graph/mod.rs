//! Expressions as a graph, and their values.

mod derivative;
mod expression;
mod number;
mod tape;

pub use expression::{Function, Graph, Id, Node, RoundedSum, Var};
pub use number::{Coefficient, Number};
pub use tape::{Batch, Tape};
