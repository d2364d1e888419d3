//! The finished controller, as the tables that every export is made of.

use std::sync::Arc;

use crate::enclose::{Interval, Precision};
use crate::model::{Function, Plant, State, Tape, forward};
use crate::passes::cells::Layout;
use crate::passes::compose::Composition;
use crate::passes::project::Rounding;
use crate::passes::prove::{Coverage, Status};

/// One state's axis, cut into the pieces on which the status is constant. All floats are the export's.
pub(super) struct Lookup {
    /// The least float in each piece.
    pub starts: Vec<f64>,
    /// The greatest float on the axis.
    pub end: f64,
    /// The floats that are brought onto the axis, by whole periods and then to its nearer end.
    pub accepted: Interval,
    /// Zero unless the state is periodic.
    pub period: f64,
    /// What each piece adds to the number of a cell, and to that of a piece inside the cell.
    pub cells: Vec<usize>,
    pub paths: Vec<usize>,
    /// For each piece, what scales its cell to [-1, 1].
    pub centres: Vec<f64>,
    pub scales: Vec<f64>,
}

impl Lookup {
    pub fn ends(&self) -> Interval {
        Interval { lo: self.starts[0], hi: self.end }
    }
}

/// A function from a state to its inputs and its [`Status`].
pub struct Controller {
    pub(super) plant: Arc<Plant>,
    pub(super) composition: Arc<Composition>,
    pub(super) coverage: Arc<Coverage>,
    pub(super) fallback: Function,
    pub(super) lookups: Vec<Lookup>,
    /// Where each input saturates.
    pub(super) limits: Vec<Interval>,
    /// The floats of each discrete input's values; none for a continuous one.
    pub(super) choices: Vec<Vec<f64>>,
    fallback_tape: Tape,
    layers: Vec<crate::model::Layer>,
}

impl Controller {
    pub(crate) fn new(
        plant: Arc<Plant>,
        layout: &Layout,
        composition: Arc<Composition>,
        coverage: Arc<Coverage>,
        fallback: &Function,
    ) -> Self {
        let (precision, fine) = (composition.precision, coverage.fine_grid(&plant.grid));
        let lookup = |(index, axis): (usize, &crate::model::Axis)| {
            let (cuts, paths) = (fine.axes[index].cuts(), coverage.splits.paths(index));
            let (pieces, last) = (0..cuts.len() - 1, &cuts[cuts.len() - 1]);
            let (centres, scales) =
                pieces.clone().map(|piece| Rounding::scaling(precision, axis, piece / paths.len())).unzip();
            let State { lo, hi, overshoot, .. } = &plant.states[index];
            let (least, most) = (
                if cuts[0] == *lo { lo - overshoot } else { cuts[0].clone() },
                if last == hi { hi + overshoot } else { last.clone() },
            );
            let largest = precision.before(f64::INFINITY);
            Lookup {
                accepted: if axis.is_periodic() {
                    Interval { lo: -largest, hi: largest }
                } else {
                    Interval { lo: precision.ceil(&least), hi: precision.floor(&most) }
                },
                starts: cuts[pieces.clone()].iter().map(|cut| precision.ceil(cut)).collect(),
                end: if axis.is_periodic() { precision.before(precision.ceil(last)) } else { precision.floor(last) },
                period: if axis.is_periodic() { precision.round(axis.span().approximate()) } else { 0.0 },
                cells: pieces.clone().map(|piece| piece / paths.len() * layout.strides[index]).collect(),
                paths: pieces.map(|piece| paths[piece % paths.len()]).collect(),
                centres,
                scales,
            }
        };
        Self {
            lookups: plant.grid.axes.iter().enumerate().map(lookup).collect(),
            limits: plant.inputs.iter().map(|input| input.limits(precision)).collect(),
            choices: plant
                .inputs
                .iter()
                .map(|input| input.values.iter().map(|value| input.float_for(value, precision)).collect())
                .collect(),
            fallback_tape: Tape::new(&fallback.graph, &fallback.outputs),
            fallback: fallback.clone(),
            layers: composition.topology.layers(),
            plant,
            composition,
            coverage,
        }
    }

    pub fn precision(&self) -> Precision {
        self.composition.precision
    }

    /// The inputs and the status at a state, as `controller.onnx` gives them up to rounding.
    ///
    /// The state is first rounded to the controller's precision. `None` if it has the wrong length.
    pub fn evaluate(&self, state: &[f64]) -> Option<(Vec<f64>, Status)> {
        if state.len() != self.lookups.len() {
            return None;
        }
        let round = |x: f64| self.precision().round(x);
        let reduced = self.lookups.iter().zip(state).map(|(Lookup { starts, end, accepted, period, .. }, &x)| {
            let x = round(x);
            if (starts[0]..=*end).contains(&x) || !accepted.contains(Interval::point(x)) {
                return x;
            }
            let turns = if *period == 0.0 { 0.0 } else { round(round(x - starts[0]) / period).floor() };
            round(x - round(turns * period)).max(starts[0]).min(*end)
        });
        let state: crate::model::Floats = reduced.collect();
        let locate = |(lookup, &x): (&Lookup, &f64)| {
            lookup.starts.partition_point(|&start| start <= x).checked_sub(1).filter(|_| x <= lookup.end)
        };
        let pieces: Option<crate::model::Coordinates> = self.lookups.iter().zip(&state).map(locate).collect();
        let Some(pieces) = pieces else { return Some((self.fall_back(&state), Status::Uncertified)) };
        let sum = |part: fn(&Lookup) -> &[usize]| {
            self.lookups.iter().zip(&pieces).map(|(lookup, &piece)| part(lookup)[piece]).sum::<usize>()
        };
        let cell = sum(|lookup| &lookup.cells);
        let status = self.coverage.pieces(cell)[sum(|lookup| &lookup.paths)];
        let Some(network) = self.composition.network(cell) else { return Some((self.fall_back(&state), status)) };
        let place = |&axis: &usize| {
            (state[axis] - self.lookups[axis].centres[pieces[axis]]) * self.lookups[axis].scales[pieces[axis]]
        };
        let mut values =
            Vec::with_capacity(2 * self.layers.iter().map(|layer| layer.inputs + layer.units).max().unwrap_or(0));
        values.extend(self.composition.topology.reads.iter().map(place));
        forward(&self.layers, false, &network.weights, &mut values);
        values.iter_mut().zip(&self.limits).for_each(|(value, limits)| *value = value.max(limits.lo).min(limits.hi));
        Some((values, status))
    }

    /// The spec's `fallback`, made finite and legal.
    fn fall_back(&self, state: &[f64]) -> Vec<f64> {
        let values = self
            .fallback_tape
            .enclose(|var| var.state().map_or(Interval::UNDEFINED, |axis| Interval::new(state[axis], state[axis])));
        let legal = |(value, (limits, choices)): (Interval, (&Interval, &Vec<f64>))| {
            let value = if value.is_defined() { value.mid() } else { 0.0 }.max(limits.lo).min(limits.hi);
            let nearest =
                choices.iter().copied().reduce(|below, next| if value > below.midpoint(next) { next } else { below });
            nearest.unwrap_or(value)
        };
        values.into_iter().zip(self.limits.iter().zip(&self.choices)).map(legal).collect()
    }

    /// About the size of `controller.onnx`.
    pub(crate) fn table_bytes(&self) -> usize {
        self.composition.networks.len() * self.composition.topology.weights() * 8
            + 8 * self.coverage.of_cell.len()
            + self.coverage.patterns.len()
    }
}
