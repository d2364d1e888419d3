//! What a region of attraction is, and what must hold on each box of it.
//!
//! The region is where a function v is at most some level. It is one of attraction if v strictly falls along
//! each step, except at the equilibrium, and no step leaves the ranges or meets an obstacle.

mod chart;
mod core;
mod exported;
mod function;
mod jacobian;
mod matrix;
mod obligations;
mod setting;

use serde::{Deserialize, Serialize};

pub use chart::Chart;
pub use exported::ExportedRegion;
pub use function::{Dense, LyapunovFunction, RoundingBound};
pub use jacobian::Jacobian;
pub use obligations::{Checks, Finding, Flaw, Obligations};
pub use setting::{Law, Setting};

use super::arithmetic::{Binary, Exact, Interval, Unary};
use super::{Function, Graph};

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
pub struct RegionOfAttraction {
    /// Present if the spec asks for `lqr`.
    pub law: Option<LinearLaw>,
    #[serde(rename = "potential")]
    pub lyapunov: LyapunovFunction,
    /// The equilibrium lies in this box.
    #[serde(rename = "rest")]
    pub equilibrium: Vec<Interval>,
    pub level: f64,
    /// With sensors, the lower level of a reading's v up to which a controller hands over to the law.
    #[serde(default)]
    pub handover_level: Option<f64>,
}

impl RegionOfAttraction {
    pub fn handover_level(&self) -> f64 {
        self.handover_level.unwrap_or(self.level)
    }
}

/// Any number up to `radius` in size. Each needs a `mark` of its own.
fn between(graph: &mut Graph, radius: f64, mark: u32) -> crate::kernel::Id {
    let ends = [-radius, radius].map(|end| graph.number(exact(end)));
    let any = graph.binary(Binary::Hull, ends[0], ends[1]);
    graph.unary(Unary::Fence(u32::MAX / 4 + mark), any)
}

/// A float that is not finite gives zero; whatever is built from that is checked like anything else.
fn exact(x: f64) -> Exact {
    Exact::from_float(x).unwrap_or_default()
}

/// `constant + factors · values`.
fn affine(graph: &mut Graph, constant: f64, factors: &[f64], values: &[crate::kernel::Id]) -> crate::kernel::Id {
    graph.sum(exact(constant), values.iter().copied().zip(factors.iter().copied().map(exact)))
}

fn offsets_from(graph: &mut Graph, centre: &[f64]) -> Vec<crate::kernel::Id> {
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
