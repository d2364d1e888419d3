//! Floats as terms of a graph.

use crate::kernel::arithmetic::{Binary, Exact, Unary};
use crate::kernel::{Graph, Id};

/// Any number up to `radius` in size. Each needs a `mark` of its own.
pub fn between(graph: &mut Graph, radius: f64, mark: u32) -> Id {
    let ends = [-radius, radius].map(|end| graph.number(exact(end)));
    let any = graph.binary(Binary::Hull, ends[0], ends[1]);
    graph.unary(Unary::Fence(u32::MAX / 4 + mark), any)
}

/// A float that is not finite gives zero; whatever is built from that is checked like anything else.
pub fn exact(x: f64) -> Exact {
    Exact::from_float(x).unwrap_or_default()
}

/// `constant + factors · values`.
pub fn affine(graph: &mut Graph, constant: f64, factors: &[f64], values: &[Id]) -> Id {
    graph.sum(exact(constant), values.iter().copied().zip(factors.iter().copied().map(exact)))
}

pub fn offsets_from(graph: &mut Graph, centre: &[f64]) -> Vec<Id> {
    let states = graph.states(centre.len());
    states.into_iter().zip(centre).map(|(state, &centre)| affine(graph, -centre, &[1.0], &[state])).collect()
}
