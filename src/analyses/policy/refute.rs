//! Looks for a trajectory from `start` that breaks the spec, and replays it with outward rounding.

use super::budgets::{DRAWS_PER_LANE, MAX_BATCHES, MAX_REPLAYS, MAX_STEPS, MIN_BATCHES, SIMULATION_WORK};
use super::question::Question;
use crate::kernel::arithmetic::{Interval, LANES, Truth};
use crate::kernel::check::{Counterexample, Replay};
use crate::kernel::{Feedback, State, Tape};
use crate::parallel::in_tasks;
use crate::search::random::Random;
use crate::search::{Column, Estimates, Monitor, Simulator};

struct Trial {
    meets_obstacle: bool,
    steps: usize,
    state: Vec<f64>,
    disturbances: Vec<f64>,
}

struct Search<'s> {
    replay: Replay<'s>,
    simulator: Simulator,
    /// Around each part of `start`.
    boxes: Vec<Vec<Interval>>,
}

/// About the least box around a region, with its faces a little inside.
fn bounding_box(region: &Tape, states: &[State]) -> Vec<Interval> {
    let mut sides: Vec<_> =
        states.iter().map(|state| Interval { lo: state.lo.enclosure().hi, hi: state.hi.enclosure().lo }).collect();
    for (axis, is_upper) in (0..states.len()).flat_map(|axis| [(axis, false), (axis, true)]) {
        let (mut slab, side) = (sides.clone(), sides[axis]);
        let (end, mut inner) = if is_upper { (side.hi, side.lo) } else { (side.lo, side.hi) };
        let mut outer = end;
        for _ in 0..64 {
            let middle = outer.midpoint(inner);
            slab[axis] = Interval::point(middle).hull(Interval::point(end));
            *if region.truth_on(&slab) == Truth::Never { &mut outer } else { &mut inner } = middle;
        }
        *if is_upper { &mut sides[axis].hi } else { &mut sides[axis].lo } = inner;
    }
    let inside = |(side, state): (&Interval, &State)| match side.width() > 1e-12 * state.range().width() {
        true => Interval { lo: side.lo + 1e-9 * side.width(), hi: side.hi - 1e-9 * side.width() },
        // A side without width is most likely a round number, which bisection only comes near.
        false => Interval::point(format!("{:.9}", side.mid()).parse().unwrap_or(0.0) + 0.0),
    };
    sides.iter().zip(states).map(inside).collect()
}

impl Search<'_> {
    /// For each lane, whether it seems to lie in any of `regions`.
    fn in_any(regions: &mut [Estimates<'_>], states: &[Column]) -> [bool; LANES] {
        let mut found = [false; LANES];
        for region in regions {
            found.iter_mut().zip(region.at(states)).for_each(|(found, &truth)| *found |= truth > 0.0);
        }
        found
    }

    /// The trials of one batch that seem to break the spec within `max_steps`.
    fn simulate(&self, batch: usize, max_steps: usize) -> Vec<Trial> {
        let system = self.replay.system;
        let mut random = Random(batch as u64);
        let (start, sides) = (&self.replay.starts[batch % self.boxes.len()], &self.boxes[batch % self.boxes.len()]);
        let mut states = vec![[0.0; LANES]; sides.len()];
        let mut is_live = [false; LANES];
        for _ in 0..DRAWS_PER_LANE {
            for (lanes, side) in states.iter_mut().zip(sides) {
                (0..LANES)
                    .filter(|&lane| !is_live[lane])
                    .for_each(|lane| lanes[lane] = random.favouring_ends(side.lo, side.hi));
            }
            is_live = Self::in_any(&mut [start.estimates()], &states);
        }
        let disturbance = |disturbance: &crate::kernel::Disturbance| -> Column {
            let (lo, hi) = if disturbance.is_sensor_error {
                (0.0, 0.0)
            } else {
                (disturbance.lo.enclosure().hi, disturbance.hi.enclosure().lo)
            };
            std::array::from_fn(|_| random.favouring_ends(lo, hi))
        };
        let disturbances: Vec<_> = system.disturbances.iter().map(disturbance).collect();
        let first = states.clone();
        let [mut obstacles, mut goals] = [&self.replay.obstacles, &self.replay.goals]
            .map(|tapes| tapes.iter().map(Tape::estimates).collect::<Vec<_>>());
        let ranges: Vec<_> = system.states.iter().map(State::range).collect();
        let mut trajectories = self.simulator.batch();
        let mut trials = Vec::new();
        for steps in 0..=max_steps {
            let (hits, arrives) = (Self::in_any(&mut obstacles, &states), Self::in_any(&mut goals, &states));
            for lane in 0..LANES {
                let leaves = states.iter().zip(&ranges).any(|(x, range)| x[lane] < range.lo || x[lane] > range.hi);
                let fails = hits[lane] || leaves || (steps == self.replay.horizon && !arrives[lane]);
                let of_lane = |all: &[Column]| all.iter().map(|lanes| lanes[lane]).collect();
                trials.extend((is_live[lane] && fails).then(|| Trial {
                    meets_obstacle: hits[lane],
                    steps,
                    state: of_lane(&first),
                    disturbances: of_lane(&disturbances),
                }));
                is_live[lane] &= !fails && !arrives[lane];
            }
            if !is_live.contains(&true) {
                break;
            }
            trajectories.step(&mut states, &[], &disturbances);
        }
        trials
    }
}

pub fn refute(question: &Question, feedback: &Feedback, monitor: &dyn Monitor) -> Option<Counterexample> {
    let obstacles = &question.obstacles[..question.obstacles.len() - question.margins];
    let replay = Replay::new(
        &question.plant.system,
        feedback,
        [obstacles, &question.goals, &question.starts],
        question.horizon as usize,
    );
    let boxes = replay.starts.iter().map(|start| bounding_box(start, &question.plant.system.states)).collect();
    let search = Search { replay, simulator: Simulator::closed_loop(&question.plant.system, feedback), boxes };
    search.boxes.first()?;
    let max_steps = MAX_STEPS.min(question.horizon as usize);
    let cost = search.simulator.cost()
        + search.replay.obstacles.iter().chain(&search.replay.goals).map(|tape| 1 + tape.cost() / 8).sum::<usize>();
    let batches: Vec<_> = (0..(SIMULATION_WORK / (LANES * cost * max_steps.max(1)))
        .clamp(MIN_BATCHES, MAX_BATCHES)
        .max(search.boxes.len()))
        .collect();
    monitor.expect(batches.len());
    let simulate = |(): &mut (), batch: &[usize]| {
        monitor.advance(1);
        search.simulate(batch[0], max_steps)
    };
    let mut trials: Vec<_> = in_tasks(&batches, 1, || (), simulate).into_iter().flatten().collect();
    // A collision with an obstacle tells the user most.
    trials.sort_by_key(|trial| (!trial.meets_obstacle, trial.steps));
    let kinds = trials.chunk_by(|a, b| a.meets_obstacle == b.meets_obstacle);
    kinds
        .flat_map(|kind| kind.iter().take(MAX_REPLAYS))
        .find_map(|trial| search.replay.run(&trial.state, &trial.disturbances, trial.steps + 1))
}
