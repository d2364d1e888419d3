//! Has `prove` explore the policy on ever finer levels: first the whole range, then only where `start` leads.

use super::budgets::{FIRST_CELLS, LEAST_GAIN, MAX_CHOSEN_CELLS, MAX_DEPTH, OPTIONAL_WORK};
use super::question::{Question, Shortfall, Verification};
use super::refute::refute;
use crate::kernel::{Axis, Feedback, Splits};
use crate::passes::assign::Action;
use crate::passes::prove::{
    Explored, LabelledGrid, MAX_FINE_CELLS, Mesh, NEEDED_WORK, Policy, Seeds, Unfinished, explore,
};
use crate::search::{Monitor, Stop};

/// A way to cut the range.
struct Level {
    /// The parts of each of the spec's cells, on each axis, that make the grid.
    parts: Vec<usize>,
    /// The halvings below the grid.
    splits: Splits,
}

/// Ever finer ways to cut the range.
fn levels(question: &Question, feedback: &Feedback) -> Vec<Level> {
    let axes = &question.plant.grid.axes;
    // A clock that moves by whole cells gains nothing from smaller ones.
    let keeps_step = |&axis: &usize| {
        feedback.constant_steps[axis]
            .as_ref()
            .is_some_and(|step| axes[axis].whole_cells(step).is_some_and(|cells| cells != 0))
    };
    let moving: Vec<_> = (0..axes.len()).filter(|axis| question.open.contains(axis) || !keeps_step(axis)).collect();
    let mut parts = vec![1; axes.len()];
    let mut splits = Splits::default();
    let mut levels = Vec::new();
    loop {
        let cells = question.plant.grid.cells() * parts.iter().product::<usize>();
        let fine = |axis: usize| (axes[axis].cells() * parts[axis]) << splits.halvings(axis);
        let is_coarse = cells < FIRST_CELLS && question.open.iter().any(|&axis| fine(axis) < Axis::MAX_CELLS / 2);
        levels.extend((!is_coarse).then(|| Level { parts: parts.clone(), splits: splits.clone() }));
        let has_slack =
            |axis: &usize| 2 * fine(*axis) <= MAX_FINE_CELLS && (!is_coarse || question.open.contains(axis));
        // Written axes join in once the chosen ones have caught up with them.
        match moving.iter().copied().filter(has_slack).min_by_key(|&axis| fine(axis)) {
            Some(axis)
                if question.open.contains(&axis)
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

struct Search<'s> {
    question: &'s Question,
    feedback: &'s Feedback,
    levels: &'s [Level],
    /// The last grid, with its parts. Many levels share one.
    labelled: Option<(&'s [usize], LabelledGrid)>,
    best: Option<(&'s Level, Explored)>,
    shortfall: Option<Shortfall>,
    monitor: &'s dyn Monitor,
}

impl<'s> Search<'s> {
    fn explore(&mut self, level: &'s Level, seeds: Seeds, work: u64) -> Result<Explored, Unfinished> {
        let question = self.question;
        self.labelled.take_if(|(parts, _)| *parts != level.parts);
        let (_, labelled) = self.labelled.get_or_insert_with(|| (&level.parts, question.labelled(&level.parts)));
        let LabelledGrid { grid, layout, labelling, .. } = &*labelled;
        let law = Policy::new(&question.plant.system, self.feedback, grid, layout, &labelling.blocked);
        let mesh = Mesh::new(grid, layout, level.splits.clone());
        explore(&law, &mesh, labelled, question.horizon, seeds, work, self.monitor)
    }

    fn covers_start(&self) -> bool {
        self.best.as_ref().is_some_and(|(_, best)| best.covers_start)
    }

    /// Explores the whole range for as long as that is cheap and finer pieces gain.
    fn cover_range(&mut self, is_refuted: bool) -> Stop {
        for level in self.levels.iter().step_by(self.question.plant.system.states.len().min(2)) {
            let share = self.best.as_ref().map(|(_, best)| best.share);
            let is_needed = self.question.starts.is_empty() && share.is_none_or(|share| share == 0.0);
            let found =
                match self.explore(level, Seeds::Everywhere, if is_needed { NEEDED_WORK } else { OPTIONAL_WORK }) {
                    Ok(found) => found,
                    Err(Unfinished::Stopped(stop)) => return stop,
                    Err(Unfinished::Blocked(..)) => break,
                };
            let gains = share.is_none_or(|share| found.share > share * (1.0 + LEAST_GAIN));
            let is_decided = found.covers_start || (is_refuted && found.share > 0.0);
            if found.covers_start || !self.covers_start() {
                self.best = Some((level, found));
            }
            if is_decided && !gains {
                break;
            }
        }
        Stop::Stalled
    }

    /// Explores only where `start` leads, until that is certified.
    fn follow_start(&mut self) -> Stop {
        for level in self.levels {
            self.shortfall = Some(match self.explore(level, Seeds::Start, NEEDED_WORK) {
                Ok(found) if found.covers_start => {
                    self.best = Some((level, found));
                    self.shortfall = None;
                    return Stop::Found;
                }
                Ok(_) => Shortfall::NoProgress,
                Err(Unfinished::Blocked(cause, place)) => Shortfall::Blocked(cause, place),
                Err(Unfinished::Stopped(stop)) => return stop,
            });
        }
        Stop::Stalled
    }
}

pub fn verify(question: &Question, monitor: &dyn Monitor) -> Verification {
    let feedback = &Feedback::exported(&question.plant.system, &question.law);
    let counterexample = refute(question, feedback, monitor);
    let levels = &levels(question, feedback);
    let mut search = Search { question, feedback, levels, labelled: None, best: None, shortfall: None, monitor };
    let mut stop = search.cover_range(counterexample.is_some());
    if counterexample.is_none() && !question.starts.is_empty() && !search.covers_start() {
        stop = search.follow_start();
    }
    let mut verification = match search.best {
        Some((level, Explored { strategy, proof, covers_start, .. })) => {
            Verification { parts: level.parts.clone(), strategy, proof, covers_start, ..Verification::default() }
        }
        None => {
            let LabelledGrid { layout, labelling, .. } = question.labelled(&levels[0].parts);
            let strategy = Action::unranked(&layout, &labelling, &labelling.goal);
            Verification { parts: levels[0].parts.clone(), strategy, ..Verification::default() }
        }
    };
    verification.proof.stop = stop;
    Verification { counterexample, shortfall: search.shortfall, ..verification }
}
