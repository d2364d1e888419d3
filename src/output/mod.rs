//! A finished build: its verdict, its files, and its explanations. It knows nothing of reuse.

mod explain;
mod failure;
mod files;
mod folder;
mod report;
mod result;
mod results;
mod verdict;

pub use explain::Explanation;
pub(crate) use failure::{Failure, Outcome};
pub use folder::Written;
pub(crate) use result::Record;
pub use result::{Build, CellMap, Change, PassReport};
pub use results::ClaimReport;
pub(crate) use results::{Attractor, Claims, Results, Synthesis};
