//! The built-in expert: at each sample, the control with the least cost plus interpolated cost to go.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Limits;
use super::budgets::{CANDIDATES, MARGIN, WORST_NEIGHBOUR};
use crate::kernel::arithmetic::{Interval, LANES};
use crate::kernel::{Batch, Graph, Tape, Var};
use crate::passes::assign::Action;
use crate::passes::tiles::Window;
use crate::spec::{Guide, Plant};

/// Candidates are tried for this many places at once, in this many lanes.
const PLACES: usize = 9;
const TRIALS: usize = 48;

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
    /// For each input, the middle of its slack and its reach.
    controls: Vec<f64>,
    landings: Vec<f32>,
    advice: Vec<f64>,
}

impl Expert {
    pub fn new(plant: &Arc<Plant>, guide: &Guide, cost_scale: (f64, f64)) -> Self {
        let mut graph = Graph::default();
        let mut outputs = graph.call(&plant.system.next, |_, _| None);
        outputs.extend(guide.cost.iter().flat_map(|cost| graph.call(cost, |_, _| None)));
        outputs.resize(plant.system.states.len() + 1, graph.number(1));
        let ranges = plant.system.inputs.iter().map(|input| input.range()).collect();
        Self { plant: plant.clone(), reads: plant.read_states(), ranges, tape: Tape::new(&graph, &outputs), cost_scale }
    }

    pub fn batch(&self) -> Batch<'_> {
        self.tape.batch()
    }

    /// The evaluations for one cell: the centre, each read state's face, and both ends of each input.
    pub fn probes(&self) -> usize {
        1 + self.reads.len() + 2 * self.ranges.len()
    }

    /// The inputs' values at the middle of the slack, within their ranges.
    fn middle(&self, limits: &Limits, input: usize) -> (f64, f64) {
        const CENTRE: [f64; 32] = [0.0; 32];
        let (values, range) = (limits.values(input, &CENTRE), self.ranges[input]);
        let held = |value: f64| value.max(range.lo).min(range.hi);
        (0.5 * (held(values.lo) + held(values.hi)), 0.5 * (held(values.hi) - held(values.lo)).max(0.0))
    }

    /// Evaluates the plant at the probes of some cells. Each row holds the next states and the cost.
    pub fn probe(&self, batch: &mut Batch<'_>, cells: &[(&[usize], &Limits)], rows: &mut Vec<f64>) {
        let (probes, axes) = (self.probes(), &self.plant.grid.axes);
        let disturbances: Vec<_> =
            self.plant.system.disturbances.iter().map(|disturbance| disturbance.range().mid()).collect();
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
                        Var::Disturbance(index) => disturbances[index],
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
        sketch.columns.extend((0..states).map(|state| axes[state].estimate(at[state], row(0)[state]) as f32 - 0.5));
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

    /// The best controls at each of `places` in a cell, searching one input after the other.
    /// Row `input` of the result has a control for each place.
    #[inline(always)]
    pub fn advise<'s>(
        &self,
        lookout: &Lookout<'_>,
        limits: &Limits,
        places: &[Vec<f64>],
        sketch: &'s mut Sketch,
    ) -> &'s [f64] {
        let (states, count) = (lookout.at.len(), places.len());
        let Sketch { columns, costs, controls, landings, advice } = sketch;
        let column = |index: usize| &columns[index * states..][..states];
        landings.clear();
        for state in 0..states {
            let landing = |place: &Vec<f64>| {
                place
                    .iter()
                    .enumerate()
                    .fold(column(0)[state], |sum, (read, &z)| sum + z as f32 * column(1 + read)[state])
            };
            landings.extend(places.iter().map(landing));
        }
        advice.clear();
        for (input, range) in self.ranges.iter().enumerate() {
            let (middle, reach, (slope, curvature)) = (controls[2 * input], controls[2 * input + 1], costs[input]);
            let effect = column(1 + self.reads.len() + input);
            for (first, places) in (0..count).step_by(PLACES).zip(places.chunks(PLACES)) {
                let mut amounts = [0.0; TRIALS];
                for (amounts, place) in amounts.chunks_exact_mut(CANDIDATES.len()).zip(places).filter(|_| reach > 0.0) {
                    let values = limits.values(input, place);
                    let [lo, hi] =
                        [values.lo, values.hi].map(|end| ((end.max(range.lo).min(range.hi) - middle) / reach) as f32);
                    amounts.copy_from_slice(&CANDIDATES.map(|candidate| 0.5 * (lo + hi) + 0.5 * (hi - lo) * candidate));
                }
                let values = lookout.values(
                    #[inline(always)]
                    |state, trials| {
                        let own = trials
                            .chunks_exact_mut(CANDIDATES.len())
                            .zip(&landings[state * count + first..][..places.len()]);
                        own.for_each(|(trials, &landing)| trials.fill(landing));
                        trials.iter_mut().zip(&amounts).for_each(|(trial, amount)| *trial += amount * effect[state]);
                    },
                );
                let options = amounts.chunks_exact(CANDIDATES.len()).zip(values.chunks_exact(CANDIDATES.len()));
                for (place, (amounts, values)) in (first..first + places.len()).zip(options) {
                    let totals = amounts
                        .iter()
                        .zip(values)
                        .map(|(&amount, value)| (amount * (slope + amount * curvature) + value, amount));
                    let (_, amount) =
                        totals.fold(
                            (f32::INFINITY, amounts[0]),
                            |best, own| if own.0 < best.0 - MARGIN { own } else { best },
                        );
                    (0..states).for_each(|state| landings[state * count + place] += amount * effect[state]);
                    advice.push(middle + reach * f64::from(amount));
                }
            }
        }
        advice
    }
}

/// The values around one cell.
pub struct Lookout<'w> {
    pub window: &'w Window,
    pub at: &'w [usize],
    pub action: Action,
}

impl Lookout<'_> {
    /// Interpolates on the simplex of cell centres around each landing, which needs two lookups an axis.
    /// `landings` writes one state's, in cells from this cell's centre.
    #[inline(always)]
    fn values(&self, landings: impl Fn(usize, &mut [f32; TRIALS])) -> [f32; TRIALS] {
        let mut corners = [0u32; TRIALS];
        // For each axis on which the landings differ from a centre: how far past it, and the step to the next.
        let mut edges: SmallVec<[([f32; TRIALS], [u32; TRIALS]); 4]> = SmallVec::new();
        for (state, &own) in self.at.iter().enumerate() {
            let (offsets, start) = self.window.halo(state, own);
            let (mut shares, mut steps) = ([0.0; TRIALS], [0; TRIALS]);
            landings(state, &mut shares);
            if shares.iter().fold(true, |all, share| all & (share.abs() < 1e-3)) {
                corners.iter_mut().for_each(|corner| *corner += offsets[start]);
                continue;
            }
            let (mut indices, top) = ([0; TRIALS], offsets.len() as f32 - 1.001);
            for (share, index) in shares.iter_mut().zip(&mut indices) {
                let place = *share + start as f32;
                let place = if place > top {
                    top
                } else if place > 0.0 {
                    place
                } else {
                    0.0
                };
                // The low bits of the sum are the whole number; this vectorises as a cast does not.
                (*index, *share) =
                    ((place.floor() + 8_388_608.0).to_bits() as usize & 0x7f_ffff, place - place.floor());
            }
            for ((corner, step), index) in corners.iter_mut().zip(&mut steps).zip(indices) {
                (*corner, *step) = (*corner + offsets[index], offsets[index + 1].wrapping_sub(offsets[index]));
            }
            edges.push((shares, steps));
        }
        let ceiling = self.action.value + WORST_NEIGHBOUR;
        let mut sums = [0.0; TRIALS];
        // Vertex `k` has taken the steps of the `k` largest shares. It weighs its own share less the next.
        for own in 0..=edges.len() {
            let (mut vertices, mut next) = (corners, [0.0; TRIALS]);
            let shares = edges.get(own).map_or(&[1.0; TRIALS], |edge| &edge.0);
            for (other, (others, steps)) in edges.iter().enumerate() {
                for lane in 0..TRIALS {
                    let taken = (others[lane] > shares[lane]) | ((others[lane] == shares[lane]) & (other <= own));
                    vertices[lane] = vertices[lane].wrapping_add(if taken { steps[lane] } else { 0 });
                    next[lane] = if !taken & (others[lane] > next[lane]) { others[lane] } else { next[lane] };
                }
            }
            let mut values = [0.0; TRIALS];
            values.iter_mut().zip(vertices).for_each(|(value, vertex)| *value = self.window.at(vertex as usize).value);
            for lane in 0..TRIALS {
                sums[lane] += (shares[lane] - next[lane]) * if values[lane] < ceiling { values[lane] } else { ceiling };
            }
        }
        sums
    }
}
