//! Networks made elsewhere, lowered to the expression graph. Each weight means exactly what the file stores.

mod nnet;
mod onnx;
mod refusal;
mod rounding;

use std::path::Path;
use std::sync::Arc;

pub use refusal::{MAX_VALUES, MAX_WEIGHTS, Refusal};
pub(crate) use rounding::{Roundings, Terms};

use crate::kernel::arithmetic::Precision;
use crate::kernel::{Function, Graph, Id, Var};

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

impl Network {
    /// Reads `bytes` as .nnet if `path` ends so, and else as ONNX.
    pub fn read(path: &Path, bytes: &[u8]) -> Result<Self, Refusal> {
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("nnet")) {
            let (inputs, function) = nnet::read(&encoding_rs::UTF_8.decode(bytes).0)?;
            return Ok(Self { inputs, function, precision: None, file: None });
        }
        let graph = &mut Graph::default();
        let onnx::Evaluation { inputs, outputs, precision } =
            onnx::evaluate(bytes, graph, |graph, input| graph.var(Var::State(input)), None)?;
        Ok(Self { inputs, function: graph.extract(&outputs), precision, file: Some(bytes.into()) })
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
        let Some(file) = &self.file else { return Ok(self.call(graph, arguments)) };
        let floats = onnx::Floats::new(roundings, is_replay);
        Ok(onnx::evaluate(file, graph, |_, input| arguments[input], Some(floats))?.outputs)
    }
}
