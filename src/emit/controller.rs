//! The finished controller, as the tables that every export is made of.

use std::sync::Arc;

use super::domain::Domain;
use super::{RegionOfAttraction, Tables};
use crate::enclose::{Interval, Precision};
use crate::model::{Coordinates, Function, Plant, Rounding, Spec, Status, Tape, forward};

/// One state's axis, cut into the pieces on which the status is constant. All floats are the export's.
pub(super) struct Lookup {
    /// The least float in each piece.
    pub starts: Vec<f64>,
    /// What each piece adds to the number of a cell, and to that of a piece inside the cell.
    pub cells: Vec<usize>,
    pub paths: Vec<usize>,
    /// For each piece, what scales its cell to [-1, 1].
    pub centres: Vec<f64>,
    pub scales: Vec<f64>,
}

/// A function of the states, ready to be evaluated.
pub(super) struct Formula {
    pub function: Function,
    tape: Tape,
}

impl Formula {
    fn new(function: &Function) -> Self {
        Self { tape: function.tape(), function: function.clone() }
    }

    /// NaN where it has no value.
    fn at(&self, state: &[f64]) -> Vec<f64> {
        self.tape.estimate(|var| var.state().map_or(f64::NAN, |axis| state[axis]))
    }
}

/// A function from a state to its inputs and its [`Status`].
pub struct Controller {
    pub(super) plant: Arc<Plant>,
    pub(super) tables: Tables,
    pub(super) fallback: Formula,
    /// What steers in place of local networks.
    pub(super) policy: Option<Formula>,
    /// For each region of attraction that is a goal: whether a state is in it, then each input there.
    pub(super) handovers: Vec<Formula>,
    /// That of the cells, and the states' whole range.
    pub(super) domain: Domain,
    pub(super) range: Domain,
    pub(super) lookups: Vec<Lookup>,
    /// Where each input saturates.
    pub(super) limits: Vec<Interval>,
    /// The floats of each discrete input's values; none for a continuous one.
    pub(super) choices: Vec<Vec<f64>>,
    layers: Vec<crate::model::Layer>,
}

impl Controller {
    pub(crate) fn new(spec: &Spec, tables: Tables) -> Self {
        let (plant, precision) = (spec.plant.clone(), tables.precision);
        let fine = tables.splits.refine(&plant.grid);
        let lookup = |(index, axis): (usize, &crate::model::Axis)| {
            let (cuts, paths) = (fine.axes[index].cuts(), tables.splits.paths(index));
            let pieces = 0..cuts.len() - 1;
            let (centres, scales) =
                pieces.clone().map(|piece| Rounding::scaling(precision, axis, piece / paths.len())).unzip();
            Lookup {
                starts: cuts[pieces.clone()].iter().map(|cut| precision.ceil(cut)).collect(),
                cells: pieces.clone().map(|piece| piece / paths.len() * tables.strides[index]).collect(),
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
            fallback: Formula::new(&spec.fallback),
            policy: spec.policy().map(Formula::new),
            handovers: Vec::new(),
            domain: Domain::new(
                &plant.states,
                |axis| [0, plant.grid.axes[axis].cells()].map(|cut| &plant.grid.axes[axis].cuts()[cut]),
                precision,
            ),
            range: Domain::whole(&plant.states, precision),
            layers: tables.topology.layers(),
            plant,
            tables,
        }
    }

    /// Lets the law of each of `regions` that is one of the spec's goals take over inside it.
    pub(crate) fn hand_over(&mut self, spec: &Spec, regions: &[&RegionOfAttraction]) {
        let goals = spec.goals.iter().filter_map(|goal| regions.get(goal.attraction()?));
        self.handovers = goals.map(|region| Formula::new(&region.handover)).collect();
    }

    /// The inputs under a region's law, if the state is in a region that is a goal.
    pub(crate) fn taken_over(&self, state: &[f64]) -> Option<Vec<f64>> {
        let state =
            self.handovers.first().map(|_| self.range.reduce(state)).filter(|state| self.range.contains(state))?;
        self.handovers
            .iter()
            .map(|handover| handover.at(&state))
            .find(|law| law[0] == 1.0)
            .map(|law| self.legal(&law[1..]))
    }

    /// A reduced state's piece on each axis, if it lies in the cells.
    fn pieces(&self, state: &[f64]) -> Option<Coordinates> {
        let locate = |(lookup, &x): (&Lookup, &f64)| lookup.starts.partition_point(|&start| start <= x) - 1;
        self.domain.contains(state).then(|| self.lookups.iter().zip(state).map(locate).collect())
    }

    /// The number of a state's cell.
    pub(crate) fn locate(&self, state: &[f64]) -> Option<usize> {
        Some(
            self.lookups
                .iter()
                .zip(self.pieces(&self.domain.reduce(state))?)
                .map(|(lookup, piece)| lookup.cells[piece])
                .sum(),
        )
    }

    pub fn precision(&self) -> Precision {
        self.tables.precision
    }

    /// The inputs and the status at a state, as `controller.onnx` gives them up to rounding.
    ///
    /// The state is first rounded to the controller's precision. `None` if it has the wrong length.
    pub fn evaluate(&self, state: &[f64]) -> Option<(Vec<f64>, Status)> {
        if state.len() != self.lookups.len() {
            return None;
        }
        if let Some(control) = self.taken_over(state) {
            return Some((control, Status::InGoal));
        }
        let state = self.domain.reduce(state);
        let Some(pieces) = self.pieces(&state) else {
            return Some((self.legal(&self.fallback.at(&state)), Status::Uncertified));
        };
        let sum = |part: fn(&Lookup) -> &[usize]| {
            self.lookups.iter().zip(&pieces).map(|(lookup, &piece)| part(lookup)[piece]).sum::<usize>()
        };
        let cell = sum(|lookup| &lookup.cells);
        let status = self.tables.statuses(cell)[sum(|lookup| &lookup.paths)];
        if let Some(formula) = if status.steers() { self.policy.as_ref() } else { Some(&self.fallback) } {
            return Some((self.legal(&formula.at(&state)), status));
        }
        let size = self.layers.last().map_or(0, |layer| layer.end());
        let weights = &self.tables.weights[self.tables.network_of_cell[cell] as usize * size..];
        let place = |&axis: &usize| {
            (state[axis] - self.lookups[axis].centres[pieces[axis]]) * self.lookups[axis].scales[pieces[axis]]
        };
        let mut values =
            Vec::with_capacity(2 * self.layers.iter().map(|layer| layer.inputs + layer.units).max().unwrap_or(0));
        values.extend(self.tables.topology.reads.iter().map(place));
        forward(&self.layers, false, weights, &mut values);
        values.iter_mut().zip(&self.limits).for_each(|(value, limits)| *value = value.max(limits.lo).min(limits.hi));
        Some((values, status))
    }

    /// A formula's inputs, made finite and legal.
    fn legal(&self, values: &[f64]) -> Vec<f64> {
        let legal = |(&value, (limits, choices)): (&f64, (&Interval, &Vec<f64>))| {
            let value = if value.is_finite() { value } else { 0.0 }.max(limits.lo).min(limits.hi);
            let nearest =
                choices.iter().copied().reduce(|below, next| if value > below.midpoint(next) { next } else { below });
            nearest.unwrap_or(value)
        };
        values.iter().zip(self.limits.iter().zip(&self.choices)).map(legal).collect()
    }
}
