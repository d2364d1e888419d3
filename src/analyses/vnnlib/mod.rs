//! Decides whether some input of a network satisfies a VNN-LIB property.

mod kinked;
mod property;
mod search;
mod smooth;
mod terms;
mod variables;
mod witness;

use std::fmt;

pub use property::Property;
pub use witness::Witness;

use crate::diagnostic::Diagnostic;
use crate::import::{Network, Refusal, Roundings, Terms};
use crate::kernel::arithmetic::{Exact, Interval};
use crate::kernel::{Function, Graph, Id, Var};
use crate::span::Span;
use property::{Case, Linear};
use variables::Variable;

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Sat(Witness),
    Unsat,
    Timeout,
    /// Floats are too coarse to decide it, or the answer depends on how the network rounds.
    Unknown,
}

/// As VNN-COMP's result files have it.
impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sat(witness) => write!(f, "sat\n{witness}"),
            Self::Unsat => f.write_str("unsat"),
            Self::Timeout => f.write_str("timeout"),
            Self::Unknown => f.write_str("unknown"),
        }
    }
}

/// A property of a given network.
struct Problem<'p> {
    network: &'p Network,
    property: &'p Property,
    /// The inequalities that a clause uses, and the excess of each.
    used: Vec<usize>,
    excesses: Function,
    /// The network's outputs, in the graph of the excesses.
    outputs: Vec<Id>,
    is_strict: Vec<bool>,
    /// The clauses of all cases: each one's case, and its inequalities among the excesses.
    clauses: Vec<(&'p Case, Vec<usize>)>,
}

impl<'p> Problem<'p> {
    fn new(network: &'p Network, property: &'p Property) -> Result<Self, Refusal> {
        let mut used: Vec<_> = property.cases.iter().flat_map(|case| case.clauses.iter().flatten().copied()).collect();
        used.sort_unstable();
        used.dedup();
        let renumbered =
            |clause: &Vec<usize>| clause.iter().map(|own| used.partition_point(|other| other < own)).collect();
        let clauses =
            property.cases.iter().flat_map(|case| case.clauses.iter().map(move |clause| (case, renumbered(clause))));
        let clauses = clauses.collect();
        let (excesses, outputs) = excesses(network, property, &used, None)?;
        let is_strict = used.iter().map(|&number| property.inequalities[number].is_strict).collect();
        Ok(Self { network, property, used, excesses, outputs, is_strict, clauses })
    }
}

/// The excesses of the inequalities `used`, and the network's outputs, in the property's type.
///
/// They are functions of the inputs, unless a `point` of floats is given.
fn excesses(
    network: &Network,
    property: &Property,
    used: &[usize],
    point: Option<&[Exact]>,
) -> Result<(Function, Vec<Id>), Refusal> {
    let is_exact = property.precision.is_none();
    let mut graph = if is_exact { network.function.graph.clone() } else { Graph::default() };
    let input = |input: usize| match point {
        Some(point) => graph.number(point[input].clone()),
        None => graph.var(Var::State(input)),
    };
    let inputs: Vec<_> = (0..network.inputs).map(input).collect();
    let roundings = &mut Roundings::default();
    let outputs = if is_exact {
        network.function.outputs.clone()
    } else {
        network.run(&mut graph, &inputs, roundings, point.is_some())?
    };
    let value = |graph: &mut Graph, linear: &Linear, errors: &[Id]| {
        let node = |variable: &Variable| match *variable {
            Variable::Input(input) => inputs[input],
            Variable::Output(output) => outputs[output],
            Variable::Rounding(rounding) => errors[rounding],
        };
        graph.sum(
            linear.constant.clone(),
            linear.terms.iter().map(|(variable, factor)| (node(variable), factor.clone())),
        )
    };
    let precision = property.precision.unwrap_or_default();
    let mut errors = Vec::new();
    for rounding in &property.roundings {
        let values: Vec<_> = rounding.terms.iter().map(|term| value(&mut graph, term, &errors)).collect();
        let terms = values.into_iter().fold(Terms::default(), |terms, own| terms.with(&graph, own, 1.0));
        errors.push(roundings.error(&mut graph, &terms.by_way_of(rounding.gain).rounded(rounding.times, precision)));
    }
    let excess = |&number: &usize| value(&mut graph, &property.inequalities[number].excess, &errors);
    let excesses: Vec<_> = used.iter().map(excess).collect();
    let excesses = roundings.guarded(&mut graph, &excesses, precision)?;
    Ok((Function { graph, outputs: excesses }, outputs))
}

impl Case {
    fn sides(&self) -> impl Iterator<Item = Interval> {
        self.ranges.iter().map(|[lo, hi]| lo.enclosure().hull(hi.enclosure()))
    }
}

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
