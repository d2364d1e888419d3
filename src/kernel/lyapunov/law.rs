//! The control law inside a region of attraction.

use serde::{Deserialize, Serialize};

use super::terms::{affine, offsets_from};
use crate::kernel::{Function, Graph};

/// A region's law in a [`Chart`](super::Chart)'s coordinates.
pub struct Law {
    pub exact: Function,
    /// Encloses what an export gives, and the exact law too if the export is in float64.
    pub exported: Function,
    /// For each state, how far what an export's law reads may be from it.
    pub read_errors: Vec<f64>,
}

/// The law `offsets - gains * (x - centre)`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinearLaw {
    pub centre: Vec<f64>,
    pub offsets: Vec<f64>,
    /// A row for each input.
    pub gains: Vec<Vec<f64>>,
}

impl LinearLaw {
    /// In a [`Chart`](super::Chart)'s coordinates.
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
