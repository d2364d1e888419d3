//! The passes: pure functions from typed IR to typed IR. They know nothing of files or of reuse.

pub mod assign;
pub mod candidate_grids;
pub mod cells;
pub mod classify;
mod closed_loop;
pub mod compose;
pub mod explain;
pub mod fixpoint;
pub mod learner;
mod pass;
pub(crate) mod plain_data;
pub mod project;
pub mod prove;
pub mod reach;
pub mod targets;
pub mod tiles;
pub mod train;

pub use pass::Pass;
