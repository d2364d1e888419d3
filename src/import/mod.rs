//! Networks made elsewhere, lowered to the expression graph. Each weight means exactly what the file stores.

mod nnet;
mod onnx;
mod rounding;

use std::path::Path;
use std::sync::Arc;

pub(crate) use rounding::{Roundings, Terms};

use crate::kernel::arithmetic::Precision;
use crate::kernel::{Function, Graph, Id};

/// The most weights of a network, counting a shared one each time that it is used.
pub const MAX_WEIGHTS: usize = 1_000_000;
/// The most numbers that a network reads, or works out on its way.
pub const MAX_VALUES: usize = 200_000;

/// A function of `Var::State(0)` to `Var::State(inputs - 1)`. Tensors are flattened row by row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Network {
    pub inputs: usize,
    /// In exact arithmetic.
    pub function: Function,
    /// The type of an ONNX file's inputs and outputs, if they share one.
    pub precision: Option<Precision>,
    /// An ONNX file's bytes.
    file: Option<Arc<[u8]>>,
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

    /// Its outputs at `arguments`, in exact arithmetic.
    pub(crate) fn call(&self, graph: &mut Graph, arguments: &[Id]) -> Vec<Id> {
        graph.call(&self.function, |_, var| var.state().map(|input| arguments[input]))
    }

    /// Its outputs as any runtime computes them, from `arguments` rounded to the inputs' type. A .nnet file has no
    /// type, and is exact. `is_replay` says that the arguments are floats, and that the exact function is not needed.
    pub(crate) fn run(
        &self,
        graph: &mut Graph,
        arguments: &[Id],
        roundings: &mut Roundings,
        is_replay: bool,
    ) -> Result<Vec<Id>, Refusal> {
        match &self.file {
            Some(file) => onnx::run(file, graph, arguments, onnx::Floats::new(roundings, is_replay)),
            None => Ok(self.call(graph, arguments)),
        }
    }
}
