//! What a region of attraction is, and what must hold on each box of it.
//!
//! The region is where a function v is at most some level. It is one of attraction if v strictly falls along
//! each step, except at the equilibrium, and no step leaves the ranges or meets an obstacle.

mod chart;
mod core;
mod matrix;
mod obligations;
mod potential;
mod setting;
mod slopes;

use serde::{Deserialize, Serialize};

pub use chart::Chart;
pub use obligations::{Checks, Finding, Flaw, Obligations};
pub use potential::{Blur, Dense, Potential};
pub use setting::Setting;
pub use slopes::Slopes;

use super::{Function, Graph};
use crate::enclose::{Exact, Interval};

/// The law `offsets - gains * (x - centre)`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinearLaw {
    pub centre: Vec<f64>,
    pub offsets: Vec<f64>,
    /// A row for each input.
    pub gains: Vec<Vec<f64>>,
}

/// All that is needed to check a region again, and to export it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Basin {
    /// Present if the spec asks for `lqr`.
    pub law: Option<LinearLaw>,
    pub potential: Potential,
    /// The equilibrium lies in this box.
    pub rest: Vec<Interval>,
    pub level: f64,
}

/// A float that is not finite gives zero; whatever is built from that is checked like anything else.
fn exact(x: f64) -> Exact {
    Exact::from_float(x).unwrap_or_default()
}

/// `constant + factors · values`.
fn affine(graph: &mut Graph, constant: f64, factors: &[f64], values: &[super::Id]) -> super::Id {
    graph.sum(exact(constant), values.iter().copied().zip(factors.iter().copied().map(exact)))
}

fn offsets_from(graph: &mut Graph, centre: &[f64]) -> Vec<super::Id> {
    let states = graph.states(centre.len());
    states.into_iter().zip(centre).map(|(state, &centre)| affine(graph, -centre, &[1.0], &[state])).collect()
}

impl LinearLaw {
    /// In a [`Chart`]'s coordinates.
    pub fn function(&self) -> Function {
        let graph = &mut Graph::default();
        let offsets = offsets_from(graph, &self.centre);
        let input = |(row, &offset): (&Vec<f64>, &f64)| {
            let pull = affine(graph, -offset, row, &offsets);
            graph.scale(pull, -1)
        };
        let inputs: Vec<_> = self.gains.iter().zip(&self.offsets).map(input).collect();
        graph.extract(&inputs)
    }
}
