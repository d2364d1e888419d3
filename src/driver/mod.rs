//! Runs the passes, and is the only place that knows what is reused.
//!
//! salsa decides which steps an edit reaches. The [`store`] under it finds the results of earlier versions of the spec,
//! and of other processes, by what they were computed from.

mod budgets;
mod cache;
mod claims;
mod compiler;
mod database;
mod keyed;
mod property;
mod queries;
mod search;
mod session;
mod sources;
mod store;
mod synthesis;
mod training;

pub use cache::Cache;
pub use compiler::{Compiler, Options};
pub use session::{Canceller, Progress};
