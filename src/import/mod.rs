//! Networks made elsewhere, lowered to the expression graph. Each weight means exactly what the file stores.

mod nnet;
mod onnx;
pub(crate) mod proto;

use std::path::Path;

use crate::model::Function;

/// The most weights of a network, counting a shared one each time that it is used.
pub const MAX_WEIGHTS: usize = 1_000_000;
/// The most numbers that a network reads, or works out on its way.
pub const MAX_VALUES: usize = 200_000;

/// A function of `Var::State(0)` to `Var::State(inputs - 1)`. Tensors are flattened row by row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Network {
    pub inputs: usize,
    pub function: Function,
}

/// Why a file cannot be used, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub reason: String,
    pub hint: String,
}

impl Refusal {
    pub(crate) fn new(reason: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { reason: reason.into(), hint: hint.into() }
    }

    fn too_large() -> Self {
        let hint = format!("a network has at most {MAX_WEIGHTS} weights and {MAX_VALUES} units");
        Self::new("it is too large", hint)
    }

    fn at(self, place: &str) -> Self {
        Self { reason: format!("{place}: {}", self.reason), ..self }
    }
}

impl Network {
    /// Reads `bytes` as .nnet if `path` ends so, and else as ONNX.
    pub fn read(path: &Path, bytes: &[u8]) -> Result<Self, Refusal> {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("nnet")) {
            nnet::read(&encoding_rs::UTF_8.decode(bytes).0)
        } else {
            onnx::read(bytes)
        }
    }
}
