//! A network and a property together, as the excess of each inequality over its bound.

use super::property::{Case, Linear, Property};
use super::variables::Variable;
use crate::import::{Network, Refusal, Roundings, Terms};
use crate::kernel::arithmetic::Exact;
use crate::kernel::{Function, Graph, Id, Var};

/// A property of a given network.
pub struct Problem<'p> {
    pub network: &'p Network,
    pub property: &'p Property,
    /// The inequalities that a clause uses, and the excess of each.
    pub used: Vec<usize>,
    pub excesses: Function,
    /// The network's outputs, in the graph of the excesses.
    pub outputs: Vec<Id>,
    pub is_strict: Vec<bool>,
    /// The clauses of all cases: each one's case, and its inequalities among the excesses.
    pub clauses: Vec<(&'p Case, Vec<usize>)>,
}

impl<'p> Problem<'p> {
    pub fn new(network: &'p Network, property: &'p Property) -> Result<Self, Refusal> {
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
pub fn excesses(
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
        let terms = terms.by_way_of(rounding.gain).rounded(rounding.times, precision);
        errors.push(roundings.error(&mut graph, &terms, None));
    }
    let excess = |&number: &usize| value(&mut graph, &property.inequalities[number].excess, &errors);
    let excesses: Vec<_> = used.iter().map(excess).collect();
    let excesses = roundings.guarded(&mut graph, &excesses, precision)?;
    Ok((Function { graph, outputs: excesses }, outputs))
}
