//! The figures of a build. They depend on the spec alone: never on time, threads or the cache.

use serde::Serialize;

use crate::enclose::Precision;
use crate::passes::Pass;
use crate::passes::compose::Composition;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Every claim of the spec is proven.
    Proven,
    Unproven,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Cells {
    pub total: usize,
    pub obstacle: usize,
    pub goal: usize,
    /// Without the goal's, and with the reaching ones.
    pub safe: usize,
    /// Those that reach the goal as a whole.
    pub reaching: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Networks {
    /// How many distinct local networks the controller holds.
    pub count: usize,
    pub hidden: Vec<usize>,
    pub precision: Precision,
    /// How far projection moved a cell's network, as a share of its partition's reach.
    pub mean_projection: f64,
    pub max_projection: f64,
    /// The cells whose network `prove` replaced.
    pub repaired: usize,
}

impl Networks {
    pub(crate) fn of(composition: &Composition, repaired: usize) -> Self {
        let moves: Vec<_> = composition.networks.iter().map(|network| f64::from(network.moved)).collect();
        let by_cell = composition.of_cell.iter().filter_map(|&network| moves.get(network as usize));
        let (cells, total) = by_cell.fold((0, 0.0), |(cells, total), moved| (cells + 1, total + moved));
        let rounded = |share: f64| (share * 1e4).round() / 1e4;
        Self {
            count: moves.len(),
            hidden: composition.topology.hidden.clone(),
            precision: composition.precision,
            mean_projection: rounded(total / f64::from(cells.max(1))),
            max_projection: rounded(moves.into_iter().fold(0.0, f64::max)),
            repaired,
        }
    }
}

/// The contents of `summary.json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// The version of this format.
    pub version: u32,
    pub verdict: Verdict,
    /// The last pass that ran.
    pub until: Pass,
    pub states: Vec<String>,
    pub inputs: Vec<String>,
    pub cells: Cells,
    /// How many controller partitions there are.
    pub partitions: usize,
    /// The axes that the compiler chose, as text for the spec.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chosen_partitions: Option<String>,
    /// The share of the safe cells' volume with status 2, parts of cells included.
    pub reaching_share: f64,
    /// The most steps from a state of status 2 to one of status 3.
    pub max_steps: u32,
    /// If safe states remain that are not shown to reach the goal: the centres of the first cells of a cycle among them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocking_cycle: Vec<Vec<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub networks: Option<Networks>,
}

impl Summary {
    pub const VERSION: u32 = 1;
    pub(crate) const MAX_CYCLE: usize = 16;
}
