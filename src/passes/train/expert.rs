//! The built-in expert: at each sample, the control with the least cost plus interpolated cost to go.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Limits;
use crate::enclose::{Interval, LANES};
use crate::model::{Batch, Graph, Guide, Plant, Tape, Var};
use crate::passes::assign::Plan;
use crate::passes::tiles::Window;

/// The controls tried for each input, from one end of its room to the other, the middle first.
const CANDIDATES: [f32; 5] = [0.0, -0.5, 0.5, -1.0, 1.0];
/// A neighbour counts as at most this much worse than the cell itself, in steps.
const WORST_NEIGHBOUR: f32 = 8.0;
/// A control must beat the one before by this much, so that flat values give a flat network.
const MARGIN: f32 = 1e-3;

type Floats = SmallVec<[f32; 8]>;

pub struct Expert {
    plant: Arc<Plant>,
    reads: Vec<usize>,
    ranges: Vec<Interval>,
    /// Gives each state's next value, and then the cost.
    tape: Tape,
    cost_scale: (f64, f64),
}

/// The plant near one cell's centre and central law. Places are in cells, from that centre.
#[derive(Default)]
pub struct Sketch {
    /// Where the centre lands, then what each read state adds at its face, then each input at its reach.
    columns: Vec<f32>,
    /// For each input, the cost's slope and curvature, per reach.
    costs: Vec<(f32, f32)>,
    controls: Vec<f64>,
}

impl Expert {
    pub fn new(plant: &Arc<Plant>, guide: &Guide, cost_scale: (f64, f64)) -> Self {
        let mut graph = Graph::default();
        let mut outputs = graph.call(&plant.next, |_, _| None);
        outputs.extend(guide.cost.iter().flat_map(|cost| graph.call(cost, |_, _| None)));
        outputs.resize(plant.states.len() + 1, graph.number(1));
        let ranges = plant.inputs.iter().map(|input| input.range()).collect();
        Self { plant: plant.clone(), reads: plant.read_states(), ranges, tape: Tape::new(&graph, &outputs), cost_scale }
    }

    pub fn batch(&self) -> Batch<'_> {
        self.tape.batch()
    }

    /// The evaluations for one cell: the centre, each read state's face, and both ends of each input.
    pub fn probes(&self) -> usize {
        1 + self.reads.len() + 2 * self.ranges.len()
    }

    /// The inputs' values at the middle of the room, within their ranges.
    fn middle(&self, limits: &Limits, input: usize) -> (f64, f64) {
        const CENTRE: [f64; 32] = [0.0; 32];
        let (values, range) = (limits.values(input, &CENTRE), self.ranges[input]);
        let held = |value: f64| value.max(range.lo).min(range.hi);
        (0.5 * (held(values.lo) + held(values.hi)), 0.5 * (held(values.hi) - held(values.lo)).max(0.0))
    }

    /// Evaluates the plant at the probes of some cells. Each row holds the next states and the cost.
    pub fn probe(&self, batch: &mut Batch<'_>, cells: &[(&[usize], &Limits)], rows: &mut Vec<f64>) {
        let (probes, axes) = (self.probes(), &self.plant.grid.axes);
        let winds: Vec<_> = self.plant.disturbances.iter().map(|wind| wind.range().mid()).collect();
        rows.clear();
        for first in (0..cells.len() * probes).step_by(LANES) {
            let lanes = 0..LANES.min(cells.len() * probes - first);
            for lane in lanes.clone() {
                let ((at, limits), probe) = (cells[(first + lane) / probes], (first + lane) % probes);
                batch.load(lane, |var| {
                    Interval::point(match var {
                        Var::State(state) => {
                            let shifted = self.reads.get(probe.wrapping_sub(1)) == Some(&state);
                            axes[state].centre(at[state]).mid()
                                + if shifted { 0.5 * axes[state].radius(at[state]).mid() } else { 0.0 }
                        }
                        Var::Input(input) => {
                            match (self.middle(limits, input), probe.wrapping_sub(1 + self.reads.len() + 2 * input)) {
                                ((middle, reach), 0) => middle + reach,
                                ((middle, reach), 1) => middle - reach,
                                ((middle, _), _) => middle,
                            }
                        }
                        Var::Disturbance(index) => winds[index],
                        _ => 0.0,
                    })
                });
            }
            batch.run();
            rows.extend(
                lanes
                    .flat_map(|lane| (0..=axes.len()).map(move |output| (output, lane)))
                    .map(|(output, lane)| batch.output(output).get(lane).mid()),
            );
        }
    }

    /// Fits `sketch` to one cell's rows from [`Self::probe`].
    pub fn sketch(&self, at: &[usize], limits: &Limits, rows: &[f64], sketch: &mut Sketch) {
        let (axes, states) = (&self.plant.grid.axes, at.len());
        let row = |probe: usize| &rows[probe * (states + 1)..][..=states];
        let in_cells = |state: usize, distance: f64| (distance / (2.0 * axes[state].radius(at[state]).mid())) as f32;
        let cost = |probe: usize| (row(probe)[states] * self.cost_scale.0).max(self.cost_scale.1) as f32;
        sketch.columns.clear();
        sketch.columns.extend((0..states).map(|state| {
            let (axis, next) = (&axes[state], row(0)[state]);
            let across = || {
                axis.cover(at[state], Interval::point(next) - axis.centre(at[state]))
                    .map(|cover| cover.position.mid() as f32 - 0.5)
            };
            if axis.is_uniform() {
                in_cells(state, next - axis.centre(at[state]).mid())
            } else {
                across().unwrap_or(0.0)
            }
        }));
        for probe in 1..=self.reads.len() {
            sketch.columns.extend((0..states).map(|state| in_cells(state, 2.0 * (row(probe)[state] - row(0)[state]))));
        }
        sketch.costs.clear();
        sketch.controls.clear();
        for input in 0..self.ranges.len() {
            let (above, (middle, reach)) = (1 + self.reads.len() + 2 * input, self.middle(limits, input));
            sketch
                .columns
                .extend((0..states).map(|state| in_cells(state, 0.5 * (row(above)[state] - row(above + 1)[state]))));
            sketch.costs.push((0.5 * (cost(above) - cost(above + 1)), 0.5 * (cost(above) + cost(above + 1)) - cost(0)));
            sketch.controls.extend([middle, reach]);
        }
    }

    /// Writes the best controls at `place` in the cell at `at`, searching one input after the other.
    pub fn advise(&self, terrain: &Lookout<'_>, limits: &Limits, sketch: &Sketch, place: &[f64], controls: &mut [f64]) {
        let states = terrain.at.len();
        let column = |index: usize| &sketch.columns[index * states..][..states];
        let mut landing = Floats::from_slice(column(0));
        let shift = |landing: &mut [f32], index: usize, by: f32| {
            landing.iter_mut().zip(column(index)).for_each(|(x, slope)| *x += by * slope)
        };
        place.iter().enumerate().for_each(|(read, &z)| shift(&mut landing, 1 + read, z as f32));
        let mut trial = landing.clone();
        for (input, control) in controls.iter_mut().enumerate() {
            let (values, range) = (limits.values(input, place), self.ranges[input]);
            let (middle, reach, (slope, curvature)) =
                (sketch.controls[2 * input], sketch.controls[2 * input + 1], sketch.costs[input]);
            *control = values.mid();
            if reach <= 0.0 {
                continue;
            }
            let [lo, hi] =
                [values.lo, values.hi].map(|end| ((end.max(range.lo).min(range.hi) - middle) / reach) as f32);
            let mut best = (f32::INFINITY, 0.5 * (lo + hi));
            for candidate in CANDIDATES {
                let amount = 0.5 * (lo + hi) + 0.5 * (hi - lo) * candidate;
                trial.copy_from_slice(&landing);
                shift(&mut trial, 1 + place.len() + input, amount);
                let total = amount * (slope + amount * curvature) + terrain.value(&trial);
                if total < best.0 - MARGIN {
                    best = (total, amount);
                }
            }
            shift(&mut landing, 1 + place.len() + input, best.1);
            *control = middle + reach * f64::from(best.1);
        }
    }
}

/// The values around one cell.
pub struct Lookout<'w> {
    pub plant: &'w Plant,
    pub window: &'w Window,
    pub at: &'w [usize],
    pub plan: Plan,
}

impl Lookout<'_> {
    /// Interpolates on the simplex of cell centres around `landing`, which needs one lookup an axis.
    #[inline]
    fn value(&self, landing: &[f32]) -> f32 {
        let mut corner = 0usize;
        let mut edges: SmallVec<[(f32, usize); 8]> = SmallVec::new();
        for (state, (axis, &x)) in self.plant.grid.axes.iter().zip(landing).enumerate() {
            let below = (x + 4096.0) as i64 - 4096;
            let offset = |index: i64| {
                let index = self.at[state] as i64 + index;
                self.window.offset(state, axis.wrap(index).unwrap_or(if index < 0 { 0 } else { axis.cells() - 1 }))
            };
            let (lower, upper) = (offset(below), offset(below + 1));
            corner += lower;
            let edge = (x - below as f32, upper.wrapping_sub(lower));
            edges.insert(edges.iter().take_while(|other| other.0 >= edge.0).count(), edge);
        }
        let value = |offset: usize| self.window.at(offset).value.min(self.plan.value + WORST_NEIGHBOUR);
        let mut previous = value(corner);
        edges.iter().fold(previous, |sum, &(share, step)| {
            corner = corner.wrapping_add(step);
            sum + share * (value(corner) - std::mem::replace(&mut previous, value(corner)))
        })
    }
}
