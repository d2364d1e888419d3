//! Verifies a given controller: on ever finer pieces of the cells, or by a trajectory that refutes it.

mod budgets;
mod explain;
mod levels;
mod question;
mod refute;

pub use crate::passes::prove::LabelledGrid;
pub use levels::verify;
pub use question::{Question, Shortfall, Verification};
