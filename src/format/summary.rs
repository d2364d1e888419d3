//! The parts of `summary.json` that `verify` reads as more than numbers.

use serde::{Deserialize, Serialize};

/// The figures that `rav verify` does not check. A `*` stands for each claim's name.
pub const ESTIMATES: [&str; 15] = [
    "until",
    "cells.obstacle",
    "partitions",
    "chosen_partitions",
    "blocking_cycle",
    "networks.mean_projection",
    "networks.max_projection",
    "networks.repaired",
    "lyapunov.*.share",
    "lyapunov.*.quadratic_share",
    "lyapunov.*.simulated_share",
    "lyapunov.*.limited_by",
    "lyapunov.*.bounded",
    "stability.*.bounded",
    "stability.*.stopped_by",
];

/// A trajectory from `start` that breaks the spec.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Refutation {
    /// What is wrong with its last state.
    pub outcome: String,
    pub states: Vec<Vec<f64>>,
    pub controls: Vec<Vec<f64>>,
    /// Each stays at this value. Sensors read exactly.
    pub disturbances: Vec<f64>,
}
