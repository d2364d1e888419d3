//! The salsa database and the disk cache: the only place that knows what is reused.

mod build;
mod cache;
mod claims;
mod compiler;
mod database;
mod explain;
mod files;
mod given;
mod output;
mod ownership;
mod property;
mod queries;
mod report;
mod search;
mod session;
mod shelf;
mod staging;
mod synthesis;
mod training;

pub use crate::error::{Diagnostics, Error};
pub use build::{Build, CellMap, Change};
pub use cache::Cache;
pub use claims::ClaimReport;
pub use compiler::{Compiler, Options};
pub use explain::Explanation;
pub use files::Written;
pub use session::{Canceller, PassReport, Progress};
