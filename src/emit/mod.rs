//! What a build hands over: the controller and its exports, the summary, the certificate, the report, and each pass's IR as text.

pub mod boxes;
pub(crate) mod c;
pub mod certificate;
pub(crate) mod onnx;
pub mod report;
mod summary;
pub mod text;

pub use c::CSource;
pub use summary::{Attractor, Cells, Networks, Refutation, StableLabels, Summary, Verdict};
