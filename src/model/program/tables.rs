//! A controller's statuses and local networks, as plain lists.

use crate::enclose::Precision;
use crate::mesh::Splits;
use crate::model::{Status, Topology};

#[derive(Clone)]
pub struct Tables {
    pub precision: Precision,
    pub topology: Topology,
    /// For each state, what a step to the next cell adds to a cell's number.
    pub strides: Vec<usize>,
    /// How the cells with several statuses are cut into pieces.
    pub splits: Splits,
    /// Those of each distinct network, one after the other.
    pub weights: Vec<f64>,
    /// Zero where no network steers.
    pub network_of_cell: Vec<u32>,
    pub pattern_of_cell: Vec<u32>,
    /// For each pattern, the status of each piece. Patterns 0 to 3 have that status throughout.
    pub patterns: Vec<Status>,
}

impl Tables {
    /// The tensors' names in `controller.onnx`.
    pub const NETWORK_OF_CELL: &str = "network_of_cell";
    pub const PATTERN_OF_CELL: &str = "pattern_of_cell";
    pub const PATTERNS: &str = "patterns";

    pub fn weights_name(layer: impl std::fmt::Display) -> String {
        format!("weights_{layer}")
    }

    pub fn biases_name(layer: impl std::fmt::Display) -> String {
        format!("biases_{layer}")
    }

    pub fn networks(&self) -> usize {
        self.weights.len() / self.topology.weights()
    }

    pub fn statuses(&self, cell: usize) -> &[Status] {
        &self.patterns[self.pattern_of_cell[cell] as usize * self.splits.pieces_per_root()..]
            [..self.splits.pieces_per_root()]
    }

    /// About the size of `controller.onnx`.
    pub fn bytes(&self) -> usize {
        8 * (self.weights.len() + self.pattern_of_cell.len()) + self.patterns.len()
    }
}
