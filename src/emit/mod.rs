//! What a build hands over: the controller and its exports, the summary, the certificate, the report, and each pass's IR as text.

pub mod boxes;
mod c;
pub mod certificate;
mod controller;
mod domain;
mod onnx;
mod region;
pub mod report;
mod summary;
mod tables;
pub mod text;

pub use c::CSource;
pub use controller::Controller;
pub use region::RegionOfAttraction;
pub use summary::{Attractor, Cells, Networks, Refutation, StableLabels, Summary, Verdict};
pub use tables::Tables;
