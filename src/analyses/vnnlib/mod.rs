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

use crate::diagnostic::{Diagnostic, Span};
use crate::enclose::Interval;
use crate::import::Network;
use crate::model::{Function, Var};
use property::Case;
use variables::Variable;

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// Each variable and its value. With the inputs as `Display` writes them, the property is proven to hold.
    Sat(Vec<(String, String)>),
    Unsat,
    Timeout,
    /// Floats are too coarse to decide it.
    Unknown,
}

/// As VNN-COMP's result files have it.
impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sat(values) => {
                let pairs: Vec<_> = values.iter().map(|(name, value)| format!("({name} {value})")).collect();
                write!(f, "sat\n({})", pairs.join("\n "))
            }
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
    /// The excess of each inequality that a clause uses.
    excesses: Function,
    is_strict: Vec<bool>,
    /// The clauses of all cases: each one's case, and its inequalities among the excesses.
    clauses: Vec<(&'p Case, Vec<usize>)>,
}

impl<'p> Problem<'p> {
    fn new(network: &'p Network, property: &'p Property) -> Self {
        let mut used: Vec<_> = property.cases.iter().flat_map(|case| case.clauses.iter().flatten().copied()).collect();
        used.sort_unstable();
        used.dedup();
        let renumbered =
            |clause: &Vec<usize>| clause.iter().map(|own| used.partition_point(|other| other < own)).collect();
        let clauses =
            property.cases.iter().flat_map(|case| case.clauses.iter().map(move |clause| (case, renumbered(clause))));
        let mut graph = network.function.graph.clone();
        let excess = |&number: &usize| {
            let excess = &property.inequalities[number].excess;
            let term = |(variable, factor): (&Variable, &crate::enclose::Exact)| match *variable {
                Variable::Input(input) => (graph.var(Var::State(input)), factor.clone()),
                Variable::Output(output) => (network.function.outputs[output], factor.clone()),
            };
            let terms: Vec<_> = excess.terms.iter().map(term).collect();
            graph.sum(excess.constant.clone(), terms)
        };
        let outputs = used.iter().map(excess).collect();
        let is_strict = used.iter().map(|&number| property.inequalities[number].is_strict).collect();
        Self { network, property, excesses: Function { graph, outputs }, is_strict, clauses: clauses.collect() }
    }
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
    search::search(&Problem::new(network, property), is_late)
}
