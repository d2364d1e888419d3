//! A controller's statuses and local networks, as plain lists.

use super::{Rounding, Topology};
use crate::kernel::arithmetic::Precision;
use crate::kernel::{Grid, Splits, Status};

/// One state's axis, cut into the pieces on which the status is constant. All floats are the export's.
pub struct Cuts {
    /// The least float in each piece.
    pub starts: Vec<f64>,
    /// What each piece of a cell adds to the number of a piece inside the cell.
    pub paths: Vec<usize>,
    /// For each cell, what scales it to [-1, 1].
    pub centres: Vec<f64>,
    pub scales: Vec<f64>,
}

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

    pub fn cuts(&self, grid: &Grid) -> Vec<Cuts> {
        let precision = self.precision;
        let cuts = grid.axes.iter().zip(self.splits.refine(grid).axes).enumerate().map(|(index, (axis, fine))| {
            let (centres, scales) = (0..axis.cells()).map(|cell| Rounding::scaling(precision, axis, cell)).unzip();
            let starts = fine.cuts()[..fine.cells()].iter().map(|cut| precision.ceil(cut)).collect();
            Cuts { starts, paths: self.splits.paths(index), centres, scales }
        });
        cuts.collect()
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
