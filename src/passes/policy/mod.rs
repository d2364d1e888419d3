//! Verifies a given controller: on ever finer pieces of the cells, or by a trajectory that refutes it.

mod explain;
mod explore;
mod refute;
mod solve;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::assign::Action;
use super::cells::Layout;
use super::classify::Labelling;
use super::prove::{Claim, Proof, Start};
use crate::kernel::check::Counterexample;
use crate::kernel::{Axis, Feedback, Function, Grid, Region, Splits};
use crate::search::Monitor;
use crate::spec::{Plant, Spec};
use explore::{Level, Seeds, Stop};

/// The work, in interval additions, for one level while `start` is not certified, and after that.
const NEEDED_WORK: usize = 6_000_000_000;
const OPTIONAL_WORK: usize = 400_000_000;
/// The axes that the compiler chooses start with about this many cells, and grow up to that many.
const FIRST_CELLS: usize = 1 << 10;
const MAX_CHOSEN_CELLS: usize = 1 << 20;
/// The most pieces of the cells with any guarantee, which the exports then list.
const MAX_LISTED_PIECES: usize = 1 << 24;
const MAX_FINE_CELLS: usize = 1 << 16;
const MAX_DEPTH: usize = 18;
/// Once `start` is certified, finer pieces must add this share to what is certified.
const LEAST_GAIN: f64 = 0.02;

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
    /// If `start` is not certified: what the finest pieces that it was followed on ran into, and where.
    pub obstruction: Option<(Obstruction, Vec<f64>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Obstruction {
    Obstacle,
    Edge,
    Undefined,
    /// It stays safe, but is not shown to reach the goal in time.
    NoProgress,
}

/// A grid, and what the spec's regions make of its cells.
pub struct LabelledGrid {
    pub grid: Grid,
    pub layout: Layout,
    pub labelling: Labelling,
    pub start: Start,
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

    /// Ever finer ways to cut the range: the parts of each cell that make the grid, and the halvings below it.
    fn levels(&self, feedback: &Feedback) -> Vec<(Vec<usize>, Splits)> {
        let axes = &self.plant.grid.axes;
        // A clock that moves by whole cells gains nothing from smaller ones.
        let keeps_step = |&axis: &usize| {
            feedback.constant_steps[axis]
                .as_ref()
                .is_some_and(|step| axes[axis].whole_cells(step).is_some_and(|cells| cells != 0))
        };
        let moving: Vec<_> = (0..axes.len()).filter(|axis| self.open.contains(axis) || !keeps_step(axis)).collect();
        let (mut parts, mut splits, mut levels) = (vec![1; axes.len()], Splits::default(), Vec::new());
        loop {
            let cells = self.plant.grid.cells() * parts.iter().product::<usize>();
            let fine = |axis: usize| (axes[axis].cells() * parts[axis]) << splits.halvings(axis);
            let is_coarse = cells < FIRST_CELLS && self.open.iter().any(|&axis| fine(axis) < Axis::MAX_CELLS / 2);
            levels.extend((!is_coarse).then(|| (parts.clone(), splits.clone())));
            let has_slack =
                |axis: &usize| 2 * fine(*axis) <= MAX_FINE_CELLS && (!is_coarse || self.open.contains(axis));
            // Written axes join in once the chosen ones have caught up with them.
            match moving.iter().copied().filter(has_slack).min_by_key(|&axis| fine(axis)) {
                Some(axis)
                    if self.open.contains(&axis)
                        && splits.0.is_empty()
                        && 2 * cells <= MAX_CHOSEN_CELLS
                        && 2 * fine(axis) <= Axis::MAX_CELLS =>
                {
                    parts[axis] *= 2;
                }
                Some(axis) if splits.0.len() < MAX_DEPTH => splits.0.push(axis),
                _ => return levels,
            }
        }
    }
}

pub fn verify(question: &Question, monitor: &dyn Monitor) -> Verification {
    let feedback = Feedback::exported(&question.plant.system, &question.law);
    let counterexample = refute::refute(question, &feedback, monitor);
    let levels = question.levels(&feedback);
    let mut labelled_grids: Vec<(&[usize], Arc<LabelledGrid>)> = Vec::new();
    let mut attempt = |level: usize, seeds: Seeds, work: usize| {
        let (parts, splits) = &levels[level];
        if labelled_grids.last().is_none_or(|last| last.0 != parts) {
            labelled_grids = vec![(parts, Arc::new(question.labelled(parts)))];
        }
        let level = Level::new(question, &feedback, &labelled_grids[0].1, splits);
        let outcome = solve::solve(&level, &level.explore(seeds, work, monitor)?).ok_or(Stop::Budget)?;
        Ok(solve::Outcome { verification: Verification { parts: parts.clone(), ..outcome.verification }, ..outcome })
    };

    // All of the range first, for as long as that is cheap and finer pieces gain.
    let (mut best, stride): (Option<solve::Outcome>, _) = (None, question.plant.system.states.len().min(2));
    for level in (0..levels.len()).step_by(stride) {
        let is_empty = question.starts.is_empty() && best.as_ref().is_none_or(|best| best.share == 0.0);
        let Ok(outcome) = attempt(level, Seeds::Everywhere, if is_empty { NEEDED_WORK } else { OPTIONAL_WORK }) else {
            break;
        };
        let gains = best.as_ref().is_none_or(|best| outcome.share > best.share * (1.0 + LEAST_GAIN));
        let is_settled = outcome.verification.covers_start || (counterexample.is_some() && outcome.share > 0.0);
        let keeps_start =
            outcome.verification.covers_start || best.as_ref().is_none_or(|best| !best.verification.covers_start);
        best = if keeps_start { Some(outcome) } else { best };
        if is_settled && !gains {
            break;
        }
    }
    // Then only where `start` leads.
    let mut obstruction = None;
    let is_open = counterexample.is_none()
        && !question.starts.is_empty()
        && !best.as_ref().is_some_and(|best| best.verification.covers_start);
    for level in (0..levels.len()).filter(|_| is_open) {
        match attempt(level, Seeds::Start, NEEDED_WORK) {
            Ok(outcome) if outcome.verification.covers_start => {
                (best, obstruction) = (Some(outcome), None);
                break;
            }
            Ok(_) => obstruction = Some((Obstruction::NoProgress, Vec::new())),
            Err(Stop::Blocked(cause, place)) => obstruction = Some((cause, place)),
            Err(Stop::Budget) => break,
        }
    }
    let nothing = || {
        let LabelledGrid { layout, labelling, .. } = question.labelled(&levels[0].0);
        Verification {
            parts: levels[0].0.clone(),
            strategy: Action::unranked(&layout, &labelling, &labelling.goal),
            ..Default::default()
        }
    };
    Verification { counterexample, obstruction, ..best.map_or_else(nothing, |best| best.verification) }
}
