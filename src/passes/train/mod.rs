//! The `train` pass: from each cell's plan to its lesson, and from each lesson to a ReLU network.
//!
//! A lesson holds all that its network depends on, in the cell's own scaled coordinates. Cells with
//! equal lessons share a network, and an edit retrains only the lessons that it changes.

mod descent;
mod expert;
mod sizing;
mod slack;
mod training_sets;

use serde::{Deserialize, Serialize};

pub use descent::{Residual, Trainer, random};
pub use sizing::{candidate_topologies, smallest_fitting};
pub use slack::{Limits, Widener, loosened};
pub use training_sets::{Teacher, TileLessons};

use crate::digest::Digest;

/// One local network's problem.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lesson {
    /// Names the rest.
    pub key: Digest,
    /// The box of laws that the network must stay in.
    pub limits: Limits,
    /// Each sample's place on the read states, in 127ths of the cell's radius. Empty for the stencil.
    pub places: Box<[i8]>,
    /// Each sample's controls less the central law's, in 127ths of the box's reach.
    pub labels: Box<[i8]>,
}

impl Lesson {
    pub fn new(limits: Limits, places: &[i8], labels: &[i8]) -> Self {
        Self { key: Digest::of(&(&limits, places, labels)), limits, places: places.into(), labels: labels.into() }
    }
}
