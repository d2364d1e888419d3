//! The finished controller, as the tables that every export is made of.

use std::sync::Arc;

use super::domain::Domain;
use crate::enclose::{Interval, LANES, Precision};
use crate::model::{Function, Plant, Tape, Topology, forward};
use crate::passes::cells::Layout;
use crate::passes::compose::{Composition, NONE};
use crate::passes::project::Rounding;
use crate::passes::prove::{Coverage, Status};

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
        Self { tape: Tape::new(&function.graph, &function.outputs), function: function.clone() }
    }

    /// NaN where it has no value.
    fn at(&self, state: &[f64]) -> Vec<f64> {
        let mut estimates = self.tape.estimates();
        estimates.at(&state.iter().map(|&x| [x; LANES]).collect::<Vec<_>>());
        (0..self.function.outputs.len()).map(|output| estimates.output(output)[0]).collect()
    }
}

/// A function from a state to its inputs and its [`Status`].
pub struct Controller {
    pub(super) plant: Arc<Plant>,
    pub(super) composition: Arc<Composition>,
    pub(super) coverage: Arc<Coverage>,
    pub(super) fallback: Formula,
    /// What steers in place of the composition's networks.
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
    pub(crate) fn new(
        plant: Arc<Plant>,
        layout: &Layout,
        composition: Arc<Composition>,
        coverage: Arc<Coverage>,
        fallback: &Function,
    ) -> Self {
        let (precision, fine) = (composition.precision, coverage.splits.refine(&plant.grid));
        let lookup = |(index, axis): (usize, &crate::model::Axis)| {
            let (cuts, paths) = (fine.axes[index].cuts(), coverage.splits.paths(index));
            let pieces = 0..cuts.len() - 1;
            let (centres, scales) =
                pieces.clone().map(|piece| Rounding::scaling(precision, axis, piece / paths.len())).unzip();
            Lookup {
                starts: cuts[pieces.clone()].iter().map(|cut| precision.ceil(cut)).collect(),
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
            fallback: Formula::new(fallback),
            policy: None,
            handovers: Vec::new(),
            domain: Domain::new(
                &plant.states,
                |axis| [0, plant.grid.axes[axis].cells()].map(|cut| &plant.grid.axes[axis].cuts()[cut]),
                precision,
            ),
            range: Domain::whole(&plant.states, precision),
            layers: composition.topology.layers(),
            plant,
            composition,
            coverage,
        }
    }

    pub(crate) fn given(
        plant: Arc<Plant>,
        layout: &Layout,
        policy: &Function,
        coverage: Arc<Coverage>,
        fallback: &Function,
    ) -> Self {
        let topology =
            Topology { reads: Vec::new(), carried: Vec::new(), hidden: Vec::new(), outputs: plant.inputs.len() };
        let composition = Composition {
            topology,
            precision: Precision::Float64,
            networks: Vec::new(),
            of_cell: vec![NONE; layout.cells()],
        };
        Self {
            policy: Some(Formula::new(policy)),
            ..Self::new(plant, layout, Arc::new(composition), coverage, fallback)
        }
    }

    pub(crate) fn hand_over(&mut self, handovers: &[Function]) {
        self.handovers = handovers.iter().map(Formula::new).collect();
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
        if !self.handovers.is_empty() {
            let state = self.range.reduce(state);
            let mut laws =
                self.handovers.iter().filter(|_| self.range.contains(&state)).map(|handover| handover.at(&state));
            if let Some(law) = laws.find(|law| law[0] == 1.0) {
                return Some((self.legal(&law[1..]), Status::InGoal));
            }
        }
        let state = self.domain.reduce(state);
        if !self.domain.contains(&state) {
            return Some((self.legal(&self.fallback.at(&state)), Status::Uncertified));
        }
        let locate = |(lookup, &x): (&Lookup, &f64)| lookup.starts.partition_point(|&start| start <= x) - 1;
        let pieces: crate::model::Coordinates = self.lookups.iter().zip(&state).map(locate).collect();
        let sum = |part: fn(&Lookup) -> &[usize]| {
            self.lookups.iter().zip(&pieces).map(|(lookup, &piece)| part(lookup)[piece]).sum::<usize>()
        };
        let cell = sum(|lookup| &lookup.cells);
        let status = self.coverage.pieces(cell)[sum(|lookup| &lookup.paths)];
        let Some(network) = self.composition.network(cell) else {
            let policy = self.policy.as_ref().filter(|_| matches!(status, Status::Safe | Status::Reaching));
            return Some((self.legal(&policy.unwrap_or(&self.fallback).at(&state)), status));
        };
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

    /// About the size of `controller.onnx`.
    pub(crate) fn table_bytes(&self) -> usize {
        self.composition.networks.len() * self.composition.topology.weights() * 8
            + 8 * self.coverage.of_cell.len()
            + self.coverage.patterns.len()
    }
}
