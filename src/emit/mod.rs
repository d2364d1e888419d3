//! What a build hands over: the controller, its ONNX file, the summary, and each pass's IR as text.

pub mod boxes;
mod controller;
mod domain;
mod onnx;
mod region;
mod summary;
pub mod text;

pub use controller::Controller;
pub use region::RegionOfAttraction;
pub use summary::{Attractor, Cells, Networks, Refutation, StableLabels, Summary, Verdict};
