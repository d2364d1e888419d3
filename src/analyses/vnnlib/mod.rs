//! Decides whether some input of a network satisfies a VNN-LIB property.

mod boxes;
mod budgets;
mod kinked;
mod problem;
mod property;
mod search;
mod smooth;
mod terms;
mod variables;
mod witness;

pub use property::Property;
pub use witness::{Answer, Witness};

use crate::diagnostic::Diagnostic;
use crate::import::{Network, Refusal};
use crate::span::Span;
use problem::Problem;

/// Searches on the current thread pool until there is an answer, or `is_late`. The answer does not depend on the pool.
pub fn solve(
    network: &Network,
    property: &Property,
    is_late: &(dyn Fn() -> bool + Sync),
) -> Result<Answer, Diagnostic> {
    let (declared, found) =
        ([&property.inputs, &property.outputs].map(Vec::len), [network.inputs, network.function.outputs.len()]);
    if declared != found {
        let counts = |[inputs, outputs]: [usize; 2]| format!("{inputs} inputs and {outputs} outputs");
        let message = format!("the property has {}, but the network has {}", counts(declared), counts(found));
        return Err(Diagnostic::error(Span::default(), message, "check that the two files belong together"));
    }
    if property.precision.is_some() && property.precision != network.precision {
        let message = "the network's inputs and outputs do not have the type that the property declares";
        let hint = "declare the ONNX file's own type, or `Real` for exact arithmetic; a .nnet file takes only `Real`";
        return Err(Diagnostic::error(Span::default(), message, hint));
    }
    let problem = Problem::new(network, property).map_err(|Refusal { reason, hint }| {
        Diagnostic::error(Span::default(), format!("cannot follow the network as it runs: {reason}"), hint)
    })?;
    search::search(&problem, is_late)
}
