//! The `train` pass: from each cell's action to its training set, and from each training set to a ReLU network.
//!
//! A training set holds all that its network depends on, in the cell's own scaled coordinates. Cells with
//! equal training sets share a network, and an edit retrains only the training sets that it changes.

mod budgets;
mod descent;
mod expert;
mod sizing;
mod slack;
mod training_sets;

use serde::{Deserialize, Serialize};

pub use descent::{Residual, Trainer};
pub use sizing::{candidate_topologies, smallest_fitting};
pub use slack::{Limits, Widener, loosened};
pub use training_sets::{Demonstrator, TileTrainingSets};

use crate::digest::Digest;

/// One local network's problem.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrainingSet {
    /// Names the rest.
    pub key: Digest,
    /// The box of laws that the network must stay in.
    pub limits: Limits,
    /// Each sample's place on the read states, in 127ths of the cell's radius. Empty for the stencil.
    pub places: Box<[i8]>,
    /// Each sample's controls less the central law's, in 127ths of the box's reach.
    pub labels: Box<[i8]>,
}

impl TrainingSet {
    pub fn new(limits: Limits, places: &[i8], labels: &[i8]) -> Self {
        Self { key: Digest::of(&(&limits, places, labels)), limits, places: places.into(), labels: labels.into() }
    }
}
