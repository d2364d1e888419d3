//! The partitions that are tried where a spec leaves axes open, and how each is judged.
//!
//! Counts come from a fixed ladder and start from the dynamics alone, so a small edit seldom moves them.

use super::cells::CellSet;
use super::classify::Labelling;
use super::fixpoint::{Predecessors, next_layer};
use super::reach::{Reach, Transitions};
use crate::kernel::arithmetic::{Exact, Interval};
use crate::kernel::{Axis, State, Var};
use crate::search::Monitor;
use crate::search::random::Random;
use crate::spec::{Plant, Spec};

const LADDER: [usize; 38] = [
    1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 25, 32, 40, 50, 64, 80, 100, 128, 160, 200, 250, 320, 400, 500, 640, 800,
    1000, 1280, 1600, 2000, 2500, 3200, 4000, 5000, 6400, 8000, 10_000,
];
/// Three rungs of the ladder double a count.
const DOUBLING: usize = 3;
/// The first candidate has at most this many cells.
const FIRST_CELLS: usize = 30_000;
const SAMPLES: usize = 256;
/// An offset's slice is this narrow beside the input's range. `train` widens it where it can.
const SLICE_RADIUS: u64 = 400;

/// A rung of the ladder for each open state axis, and then one for all open offsets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CandidateGrid {
    rungs: Vec<usize>,
    /// Whether finer cells on an axis can change anything.
    matters: Vec<bool>,
}

/// How far a step takes each state, typically, as a share of its range.
fn typical_steps(plant: &Plant) -> Vec<f64> {
    let tape = plant.system.next.tape();
    let mut random = Random(0);
    let ranges: Vec<_> = plant.system.states.iter().map(State::range).collect();
    let mut steps = vec![Vec::new(); ranges.len()];
    for _ in 0..SAMPLES {
        let mut within = |range: Interval| range.mid() + 0.5 * range.width() * f64::from(random.signed());
        let state: Vec<_> = ranges.iter().map(|&range| within(range)).collect();
        let controls: Vec<_> = plant.system.inputs.iter().map(|input| (input.range(), within(input.range()))).collect();
        let next = tape.enclose(|var| match var {
            Var::State(i) => Interval::point(state[i]),
            Var::Input(i) => {
                Interval::point(if controls[i].1 < controls[i].0.mid() { controls[i].0.lo } else { controls[i].0.hi })
            }
            Var::Disturbance(i) => Interval::point(plant.system.disturbances[i].range().mid()),
            _ => Interval::UNDEFINED,
        });
        for (i, next) in next.iter().enumerate().filter(|(_, next)| next.is_defined()) {
            steps[i].push((next.mid() - state[i]).abs() / ranges[i].width());
        }
    }
    let median = |mut steps: Vec<f64>| {
        steps.sort_by(f64::total_cmp);
        steps.get(steps.len() / 2).copied().unwrap_or(0.0)
    };
    steps.into_iter().map(median).collect()
}

impl CandidateGrid {
    /// Cells about one step wide, but few enough to be judged at once.
    pub fn first(spec: &Spec) -> Self {
        let (plant, open, steps) = (&spec.plant, &spec.open, typical_steps(&spec.plant));
        let regions =
            spec.requirements.obstacles.iter().chain(&spec.requirements.goals).map(|region| &*region.condition);
        let mut seen: Vec<_> = regions.flat_map(|condition| condition.graph.vars(&condition.outputs)).collect();
        for (state, &output) in plant.system.next.outputs.iter().enumerate() {
            seen.extend(plant.system.next.graph.vars(&[output]).into_iter().filter(|&var| var != Var::State(state)));
        }
        let matters = |&state: &usize| steps[state] > 1e-12 || seen.contains(&Var::State(state));
        let rung = |state: &usize| match steps[*state] {
            _ if !matters(state) => 0,
            step if step > 1e-12 => {
                LADDER.partition_point(|&count| (count as f64) < 1.0 / step).clamp(2 * DOUBLING, LADDER.len() - 1)
            }
            _ => 3 * DOUBLING,
        };
        let offsets = if open.offsets.len() <= 2 { 1 } else { 0 };
        let mut candidate = Self {
            rungs: open.states.iter().map(rung).chain([offsets]).collect(),
            matters: open.states.iter().map(matters).chain([!open.offsets.is_empty()]).collect(),
        };
        while candidate.cells(spec) > FIRST_CELLS && candidate.rungs[..open.states.len()].iter().any(|&rung| rung > 0) {
            candidate.rungs[..open.states.len()].iter_mut().for_each(|rung| *rung = rung.saturating_sub(1));
        }
        candidate
    }

    /// Finer on every state axis that matters.
    pub fn finer(&self) -> Option<Self> {
        let mut finer = self.clone();
        (0..self.rungs.len() - 1).filter(|&axis| self.matters[axis]).for_each(|axis| finer.rungs[axis] += 1);
        Some(finer).filter(|finer| finer != self && finer.rungs.iter().all(|&rung| rung < LADDER.len()))
    }

    /// Twice as fine on one axis each.
    pub fn doubled(&self) -> impl Iterator<Item = Self> {
        (0..self.rungs.len()).filter(|&axis| self.matters[axis] && self.rungs[axis] + DOUBLING < LADDER.len()).map(
            |axis| {
                let mut doubled = self.clone();
                doubled.rungs[axis] += if axis + 1 == self.rungs.len() { 1 } else { DOUBLING };
                doubled
            },
        )
    }

    fn offsets(&self) -> usize {
        [3, 7, 13, 25, 49].get(self.rungs[self.rungs.len() - 1]).copied().unwrap_or(usize::MAX)
    }

    /// An open axis is one cell, or one slice, in the spec's own plant.
    pub fn cells(&self, spec: &Spec) -> usize {
        self.rungs[..spec.open.states.len()]
            .iter()
            .fold(spec.plant.grid.cells(), |cells, &rung| cells.saturating_mul(LADDER[rung]))
    }

    pub fn partitions(&self, spec: &Spec) -> usize {
        spec.plant.laws.partitions().saturating_mul(self.offsets().saturating_pow(spec.open.offsets.len() as u32))
    }

    fn centres(&self, spec: &Spec, input: usize) -> (Vec<Exact>, Exact) {
        let (lo, hi) = (&spec.plant.system.inputs[input].lo, &spec.plant.system.inputs[input].hi);
        (Axis::even_cuts(lo, hi, self.offsets() - 1).collect(), (hi - lo).scaled(1, SLICE_RADIUS))
    }

    /// The spec with these partitions, unless its precision cannot tell their cells apart.
    pub fn applied(&self, spec: &Spec) -> Option<Spec> {
        let mut plant = Plant::clone(&spec.plant);
        for (&index, &rung) in spec.open.states.iter().zip(&self.rungs) {
            let state = &plant.system.states[index];
            let axis = Axis::new(Axis::even_cuts(&state.lo, &state.hi, LADDER[rung]).collect(), state.periodic);
            plant.grid.axes[index] = Some(axis).filter(|axis| axis.fits(spec.architecture.precision))?;
        }
        for &input in &spec.open.offsets {
            let (centres, radius) = self.centres(spec, input);
            plant.laws.axes[input].slices = centres.iter().map(|centre| (centre - &radius, centre + &radius)).collect();
        }
        Some(Spec { plant: plant.into(), ..spec.clone() })
    }

    /// The entries that make the same choice when they are written into the spec.
    pub fn text(&self, spec: &Spec) -> String {
        let cells = spec
            .open
            .states
            .iter()
            .zip(&self.rungs)
            .map(|(&state, &rung)| format!("{}: {}", spec.plant.system.states[state].name, LADDER[rung]));
        let offsets = spec.open.offsets.iter().map(|&input| {
            let (centres, radius) = self.centres(spec, input);
            let centres: Vec<_> = centres.iter().map(Exact::to_string).collect();
            format!("offset {}: at [{}] +- {radius}", spec.plant.system.inputs[input].name, centres.join(", "))
        });
        let block = |(kind, entries): (&str, Vec<String>)| {
            (!entries.is_empty()).then(|| format!("partition {kind} {{\n    {}\n}}\n", entries.join("\n    ")))
        };
        [("state", cells.collect()), ("controller", offsets.collect())].into_iter().filter_map(block).collect()
    }
}

/// What some partitions certify under every network. The fields are in order of importance.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, serde::Serialize, serde::Deserialize)]
pub struct Survey {
    pub certifies_start: bool,
    /// The share of all cells that is certified, without the goal's.
    pub certified: f64,
    pub start_is_safe: bool,
    pub safe: f64,
    /// The entries of the tables of `reach`, and the moves made of them.
    pub entries: usize,
}

/// `start` is absent if the spec gives none.
pub fn survey(
    (reach, transitions): (&Reach, &Transitions),
    labelling: &Labelling,
    safe: &CellSet,
    start: Option<&CellSet>,
    horizon: u32,
    monitor: &dyn Monitor,
) -> Survey {
    let mut certified = if labelling.has_goal { labelling.goal.clone() } else { safe.clone() };
    let (mut layer, mut predecessors) = (labelling.goal.occupied().collect::<Vec<_>>(), Predecessors::new(transitions));
    for _ in 0..horizon {
        if layer.is_empty() {
            break;
        }
        monitor.advance(0);
        layer = next_layer(transitions, labelling, &safe.among(predecessors.of(&layer)), &certified);
        certified.add(&layer);
    }
    let share = |set: &CellSet| (set.count() - labelling.goal.count()) as f64 / transitions.layout.cells() as f64;
    let holds_start = |set: &CellSet| start.map_or(share(set) > 0.0, |start| start.without(set).count() == 0);
    Survey {
        certifies_start: holds_start(&certified),
        certified: share(&certified),
        start_is_safe: holds_start(safe),
        safe: share(safe),
        entries: reach.all_tables().map(|(_, table)| table.entries.len()).sum::<usize>() + transitions.count(),
    }
}
