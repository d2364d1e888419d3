//! Samples of the closed loop: where a state goes in one step, and whether it converges. They prove nothing.

use crate::kernel::arithmetic::{Interval, LANES, vectorized};
use crate::kernel::lyapunov::{Chart, LyapunovFunction};
use crate::kernel::{Feedback, Function, Graph, Tape, Var};
use crate::parallel::in_tasks;
use crate::search::random::Random;
use crate::search::{Column, Estimates, Monitor, Simulator, Trajectories};

const POINTS_PER_TASK: usize = 2048;
/// Convergence and collisions are looked for this often, as a share of the steps that a trajectory may take.
const LOOKS: usize = 256;

/// Points, one after the other.
#[derive(Clone, Default)]
pub struct Points {
    pub axes: usize,
    pub values: Vec<f64>,
}

impl Points {
    /// Evenly spread: each axis turns by the root of a prime.
    pub fn spread(ranges: &[Interval], count: usize) -> Self {
        let primes = (2_u32..).filter(|n| (2..*n).all(|divisor| n % divisor != 0));
        let turns: Vec<_> = primes.take(ranges.len()).map(|prime| f64::from(prime).sqrt()).collect();
        let point = |index: usize| {
            ranges
                .iter()
                .zip(&turns)
                .map(move |(range, turn)| range.lo + range.width() * ((index as f64 + 0.5) * turn).fract())
        };
        Self { axes: ranges.len(), values: (0..count).flat_map(point).collect() }
    }

    pub fn count(&self) -> usize {
        self.values.len() / self.axes
    }

    pub fn get(&self, index: usize) -> &[f64] {
        &self.values[index * self.axes..][..self.axes]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[f64]> {
        self.values.chunks_exact(self.axes)
    }

    /// `work` on all threads, with the lanes of each axis and how many of them are points.
    fn in_batches<S, T: Send>(
        &self,
        worker: impl Fn() -> S + Sync + Send,
        work: impl Fn(&mut S, &mut [Column], usize, &mut Vec<T>) + Sync + Send,
    ) -> Vec<T> {
        let task = |worker: &mut S, values: &[f64]| {
            let mut results = Vec::new();
            let mut lanes = vec![[0.0; LANES]; self.axes];
            for batch in values.chunks(LANES * self.axes) {
                batch.iter().enumerate().for_each(|(index, &x)| lanes[index % self.axes][index / self.axes] = x);
                work(worker, &mut lanes, batch.len() / self.axes, &mut results);
            }
            results
        };
        in_tasks(&self.values, POINTS_PER_TASK * self.axes, worker, task).into_iter().flatten().collect()
    }

    /// The first output of a function of the states, at each point.
    pub fn evaluate(&self, tape: &Tape) -> Vec<f64> {
        self.in_batches(
            || tape.estimates(),
            |estimates, lanes, count, results| results.extend(&estimates.at(lanes)[..count]),
        )
    }
}

pub struct World<'w> {
    pub chart: &'w Chart,
    pub ranges: Vec<Interval>,
    simulator: Simulator,
    /// Whether a state is in an obstacle.
    blocked: Tape,
    nominal: Vec<Column>,
    /// For each state, the most that the law's reading of it is off. Empty without sensors.
    sensor_errors: Vec<f64>,
    pub monitor: &'w dyn Monitor,
}

/// When a trajectory counts as converged, and what it costs.
pub struct Finish {
    /// The cost of a step, and of all steps from a state near the equilibrium.
    pub step_cost: Tape,
    pub cost_to_go: Tape,
    /// Below this cost to go, convergence is proven.
    pub level: f64,
    pub max_steps: usize,
    /// The share by which the square of the slowest mode falls in a step.
    pub slowest_decay: f64,
}

impl LyapunovFunction {
    /// v, for estimates.
    pub fn tape(&self) -> Tape {
        let value =
            self.features(&self.centre.iter().copied().map(Interval::point).collect::<Vec<_>>()).sum_of_squares();
        value.tape()
    }
}

impl<'w> World<'w> {
    pub fn new(chart: &'w Chart, law: &Function, sensor_errors: Vec<f64>, monitor: &'w dyn Monitor) -> Self {
        let mut graph = Graph::default();
        let obstacles: Vec<_> = chart.obstacles.iter().map(|obstacle| graph.call(obstacle, |_, _| None)[0]).collect();
        let blocked = graph.total(obstacles);
        let nominal = (0..chart.system.disturbances.len())
            .map(|disturbance| [chart.nominal(Var::Disturbance(disturbance)).mid(); LANES])
            .collect();
        let simulator = Simulator::closed_loop(&chart.system, &Feedback::new(&chart.system, law, chart.precision));
        Self {
            chart,
            ranges: chart.ranges(),
            simulator,
            blocked: Tape::new(&graph, &[blocked]),
            nominal,
            sensor_errors,
            monitor,
        }
    }

    pub fn is_disturbed(&self) -> bool {
        !self.nominal.is_empty() || !self.sensor_errors.is_empty()
    }

    pub fn step_cost(&self) -> usize {
        self.simulator.cost() + self.blocked.cost() / 8
    }

    fn mark_collisions(&self, blocked: &mut Estimates<'_>, states: &[Column], collides: &mut [bool; LANES]) {
        let obstacles = *blocked.at(states);
        vectorized(
            #[inline(always)]
            || {
                for (lanes, range) in states.iter().zip(&self.ranges) {
                    for lane in 0..LANES {
                        collides[lane] |=
                            !((lanes[lane] >= range.lo) & (lanes[lane] <= range.hi) & (obstacles[lane] == 0.0));
                    }
                }
            },
        );
    }

    /// Each point's successor, with NaN where it or that collides. With `deviations`, each disturbance is at a random end.
    pub fn successors(&self, points: &Points, deviations: bool) -> Points {
        let step = |(trajectories, blocked): &mut (Trajectories<'_>, _),
                    states: &mut [Column],
                    count: usize,
                    results: &mut Vec<f64>| {
            let mut collides = [false; LANES];
            let mut random = Random(states[0][0].to_bits());
            let deviation = |disturbance: &crate::kernel::Disturbance| {
                [disturbance.range(); LANES].map(|range| [range.lo, range.hi][random.below(2)])
            };
            let disturbances: Vec<_> = if deviations {
                self.chart.system.disturbances.iter().map(deviation).collect()
            } else {
                self.nominal.clone()
            };
            self.mark_collisions(blocked, states, &mut collides);
            // A misread state is taken to move as its reading would, which is near enough for training.
            let misread = |error: &f64| [(); LANES].map(|()| [-error, *error][random.below(2)]);
            let errors: Vec<_> = self.sensor_errors.iter().filter(|_| deviations).map(misread).collect();
            let shift = |states: &mut [Column], sign: f64| {
                let pairs = states.as_flattened_mut().iter_mut().zip(errors.as_flattened());
                pairs.for_each(|(x, error)| *x += sign * error);
            };
            shift(states, 1.0);
            trajectories.step(states, &[], &disturbances);
            shift(states, -1.0);
            self.mark_collisions(blocked, states, &mut collides);
            for lane in 0..count {
                results.extend(states.iter().map(|lanes| if collides[lane] { f64::NAN } else { lanes[lane] }));
            }
        };
        Points {
            axes: points.axes,
            values: points.in_batches(|| (self.simulator.batch(), self.blocked.estimates()), step),
        }
    }

    /// For each point, the cost of converging from it. Infinite if it does not.
    pub fn costs(&self, points: &Points, finish: &Finish) -> Vec<f64> {
        let stride = (finish.max_steps / LOOKS).clamp(1, 8);
        let task = |(): &mut (), values: &[f64]| {
            self.monitor.advance(0);
            let mut pending = values.chunks_exact(points.axes).enumerate();
            let mut trajectories = self.simulator.batch();
            let mut blocked = self.blocked.estimates();
            let mut step_cost = finish.step_cost.estimates();
            let mut cost_to_go = finish.cost_to_go.estimates();
            let mut costs = vec![f64::INFINITY; values.len() / points.axes];
            let mut states = vec![[0.0; LANES]; points.axes];
            // For each lane: its point, its steps and their cost.
            let mut runs: [Option<(usize, usize, f64)>; LANES] = [None; LANES];
            loop {
                for (lane, run) in runs.iter_mut().enumerate().filter(|(_, run)| run.is_none()) {
                    let Some((index, point)) = pending.next() else { break };
                    states.iter_mut().zip(point).for_each(|(lanes, &x)| lanes[lane] = x);
                    *run = Some((index, 0, 0.0));
                }
                if runs.iter().all(Option::is_none) {
                    return costs;
                }
                let remaining = *cost_to_go.at(&states);
                let rate = *step_cost.at(&states);
                let mut collides = [false; LANES];
                for _ in 0..stride {
                    self.mark_collisions(&mut blocked, &states, &mut collides);
                    trajectories.step(&mut states, &[], &self.nominal);
                }
                for (lane, run) in runs.iter_mut().enumerate() {
                    *run = run.and_then(|(index, steps, cost)| {
                        if remaining[lane] <= finish.level {
                            costs[index] = cost + remaining[lane];
                        }
                        let goes_on = remaining[lane] > finish.level && !collides[lane] && steps < finish.max_steps;
                        goes_on.then_some((index, steps + stride, cost + stride as f64 * rate[lane]))
                    });
                }
            }
        };
        in_tasks(&points.values, POINTS_PER_TASK * points.axes, || (), task).concat()
    }

    /// The least value of v at which one of `points` shows a fault, or else more than its greatest.
    pub fn first_fault(&self, lyapunov: &LyapunovFunction, points: &Points) -> f64 {
        let tape = lyapunov.tape();
        let (values, after) = (points.evaluate(&tape), self.successors(points, false).evaluate(&tape));
        let faults =
            values.iter().zip(after).filter(|(before, after)| **before > 0.0 && (after >= *before || after.is_nan()));
        faults.map(|(before, _)| *before).fold(2.0 * values.iter().copied().fold(0.0, f64::max), f64::min)
    }
}
