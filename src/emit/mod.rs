//! What a build hands over: the C files, the boxes, the summary, the report, and each pass's IR as text.

pub mod boxes;
mod c;
pub mod report;
mod summary;
pub mod text;

pub use c::CSource;
pub use summary::{Attractor, Cells, Networks, StableLabels, Summary, Verdict};
