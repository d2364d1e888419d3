//! What a build hands over: the controller, its ONNX file, the summary, and each pass's IR as text.

mod controller;
mod onnx;
mod summary;
pub mod text;

pub use controller::Controller;
pub use summary::{Cells, Networks, Summary, Verdict};
