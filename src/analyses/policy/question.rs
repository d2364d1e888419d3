//! What is asked about a given policy, and the answer.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::kernel::check::Counterexample;
use crate::kernel::{Function, Grid, Region};
use crate::passes::assign::Action;
use crate::passes::cells::Layout;
use crate::passes::classify::Labelling;
use crate::passes::prove::{Claim, LabelledGrid, Obstruction, Proof, Start};
use crate::spec::{Plant, Spec};

/// A spec with a `policy`, without its names and places.
#[derive(Clone, Debug, Hash)]
pub struct Question {
    pub plant: Arc<Plant>,
    pub law: Arc<Function>,
    pub obstacles: Vec<Arc<Function>>,
    /// How many of the last `obstacles` only keep readings off the ends of a range.
    pub margins: usize,
    pub goals: Vec<Arc<Function>>,
    pub starts: Vec<Arc<Function>>,
    pub horizon: u32,
    /// The states whose axis the compiler chooses.
    pub open: Vec<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verification {
    /// Into how many parts each cell of the spec is cut, on each axis.
    pub parts: Vec<usize>,
    #[serde(with = "crate::passes::plain_data")]
    pub strategy: Vec<Action>,
    pub proof: Proof,
    /// Without a `start`, whether any state outside the goal is certified.
    pub covers_start: bool,
    pub counterexample: Option<Counterexample>,
    /// If `start` is not certified: how it fared on the finest pieces that it was followed on.
    pub shortfall: Option<Shortfall>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shortfall {
    /// With the state from which that may happen.
    Blocked(Obstruction, Vec<f64>),
    /// It stays safe, but is not shown to reach the goal in time.
    NoProgress,
}

impl Question {
    pub fn new(spec: &Spec, law: &Arc<Function>) -> Self {
        Self {
            plant: spec.plant.clone(),
            law: law.clone(),
            obstacles: spec.requirements.obstacles.iter().map(|obstacle| obstacle.condition.clone()).collect(),
            margins: spec.requirements.margins,
            goals: Region::shapes(&spec.requirements.goals),
            starts: Region::shapes(&spec.requirements.starts),
            horizon: spec.requirements.horizon.unwrap_or(Claim::UNBOUNDED),
            open: spec.open.states.clone(),
        }
    }

    pub fn labelled(&self, parts: &[usize]) -> LabelledGrid {
        let grid =
            Grid { axes: self.plant.grid.axes.iter().zip(parts).map(|(axis, &parts)| axis.refined(parts)).collect() };
        let layout = Layout::new(&grid.sizes(), grid.axes.len() - 1);
        let labelling = Labelling::new(&grid, &layout, &self.obstacles, &self.goals);
        LabelledGrid { start: Start::new(&grid, &layout, &self.starts), grid, layout, labelling }
    }
}
