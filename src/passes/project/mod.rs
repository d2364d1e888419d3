//! The `project` pass: moves each trained network into its box of laws, and proves that it is there.

mod budgets;
mod check;
mod nearest;
mod regions;
mod separation;

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

pub use crate::kernel::program::Rounding;
pub use nearest::nearest;

use super::train::{Limits, Residual, Trainer, TrainingSet};
use crate::kernel::arithmetic::Precision;
use crate::kernel::program::forward;
use budgets::{RETREATS, RIDGE, TOLERATED_LOSS};
use regions::Regions;

/// A carrier is `relu(z + SHIFT)`, which is active on the whole cell.
const SHIFT: f64 = 2.0;

/// A network that is proven to lie in its box of laws, rounding in the export included.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LocalNetwork {
    #[serde(with = "crate::passes::plain_data")]
    pub weights: Vec<f64>,
    /// For each input, how far the export can be from the network in exact arithmetic.
    #[serde(with = "crate::passes::plain_data")]
    pub errors: Vec<f64>,
    /// How far projection moved the outputs at the samples: RMS, as a share of the box's reach.
    pub moved: f32,
}

/// Even the central law's rounding errors do not fit in the offsets of this input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TooNarrow {
    pub input: usize,
}

pub struct Projector<'a> {
    pub trainer: &'a Trainer,
    pub rounding: &'a Rounding,
}

impl Projector<'_> {
    /// Projects up to [`Trainer::BATCH`] networks. Those that lose much train on and are projected again.
    pub fn project(
        &self,
        training_sets: &[&TrainingSet],
        trained: &[Residual],
    ) -> Vec<Result<LocalNetwork, TooNarrow>> {
        let mut results: Vec<_> = training_sets
            .iter()
            .zip(trained)
            .map(|(training_set, net)| self.project_one(training_set, &net.weights))
            .collect();
        let mut again = Vec::new();
        for (index, network) in
            results.iter().enumerate().filter_map(|(index, result)| Some((index, result.as_ref().ok()?)))
        {
            if network.moved * network.moved > TOLERATED_LOSS {
                let weights = self.residual(&training_sets[index].limits, &trained[index].weights, &network.weights);
                again.push((index, self.trainer.squared_error(training_sets[index], &weights), weights));
            }
        }
        if again.is_empty() {
            return results;
        }
        let (own, starts): (Vec<_>, Vec<_>) =
            again.iter().map(|(index, _, weights)| (training_sets[*index], &weights[..])).unzip();
        for ((index, loss, _), resumed) in again.iter().zip(self.trainer.resume(&own, &starts)) {
            let training_set = training_sets[*index];
            let better = |network: &LocalNetwork| {
                self.trainer.squared_error(
                    training_set,
                    &self.residual(&training_set.limits, &resumed.weights, &network.weights),
                ) < *loss
            };
            if let Some(network) = self.project_one(training_set, &resumed.weights).ok().filter(better) {
                results[*index] = Ok(network);
            }
        }
        results
    }

    /// Whether a trained network is proven to lie in its box as it stands.
    pub fn is_inside(&self, training_set: &TrainingSet, trained: &Residual) -> bool {
        let weights = self.realised(&training_set.limits, &trained.weights);
        let (regions, features) =
            (Regions::of(self.trainer, &weights), self.rounding.features(&self.trainer.layers, &weights));
        let output = self.trainer.layers[self.trainer.layers.len() - 1];
        (0..output.units).all(|input| {
            let row = &weights[output.unit(input)];
            check::holds(&regions, row, &training_set.limits, input, self.rounding.error(row, &features))
        })
    }

    /// The output layer's row that gives the central law.
    fn central_row(&self, limits: &Limits, input: usize, features: usize) -> Vec<f64> {
        let topology = &self.trainer.topology;
        let mut row = vec![0.0; features + 1];
        row[features] = limits.offset(input).mid();
        for (unit, &read) in topology.carried.iter().enumerate() {
            let gain = limits.central_gain(input, read, true);
            let (feature, shift) = if topology.hidden.is_empty() { (read, 0.0) } else { (unit, SHIFT) };
            row[feature] = gain;
            row[features] += gain * (limits.origin(input, read).mid() - shift);
        }
        row
    }

    /// How many inputs of layer `depth` are shifted carriers.
    fn shifted_inputs(&self, depth: usize) -> usize {
        if depth == 0 { 0 } else { self.trainer.topology.carried.len() }
    }

    /// The plain ReLU network, in the export's precision, that gives the central law plus `residual`.
    pub fn realised(&self, limits: &Limits, residual: &[f32]) -> Vec<f64> {
        let layers = &self.trainer.layers;
        let mut weights: Vec<f64> =
            residual.iter().map(|&weight| if weight.is_finite() { weight.into() } else { 0.0 }).collect();
        for (depth, layer) in layers.iter().enumerate() {
            for unit in 0..layer.units {
                let row = &mut weights[layer.unit(unit)];
                row[layer.inputs] -= SHIFT * row[..self.shifted_inputs(depth)].iter().sum::<f64>();
                if depth + 1 == layers.len() {
                    let central = self.central_row(limits, unit, layer.inputs);
                    row.iter_mut()
                        .zip(central)
                        .for_each(|(weight, central)| *weight = central + limits.reach(unit) * *weight);
                } else if unit < self.trainer.topology.carried.len() {
                    row[layer.inputs] += SHIFT;
                }
            }
        }
        weights.iter().map(|&weight| self.rounding.precision.round(weight) + 0.0).collect()
    }

    /// `trained` with the output layer of a realised network.
    fn residual(&self, limits: &Limits, trained: &[f32], realised: &[f64]) -> Vec<f32> {
        let depth = self.trainer.layers.len() - 1;
        let (output, mut weights) = (self.trainer.layers[depth], trained.to_vec());
        for input in 0..output.units {
            let (row, reach) = (&mut weights[output.unit(input)], limits.reach(input));
            let own = realised[output.unit(input)].iter().zip(self.central_row(limits, input, output.inputs));
            row.iter_mut().zip(own).for_each(|(weight, (real, central))| {
                *weight = if reach > 0.0 { ((real - central) / reach) as f32 } else { 0.0 }
            });
            row[output.inputs] += SHIFT as f32 * row[..self.shifted_inputs(depth)].iter().sum::<f32>();
        }
        weights
    }

    /// The matrix whose quadratic form is the mean squared change of an output at the samples.
    fn metric(&self, training_set: &TrainingSet, weights: &[f64]) -> DMatrix<f64> {
        let (hidden, output) = self.trainer.layers.split_at(self.trainer.layers.len() - 1);
        let size = output[0].inputs + 1;
        let share = self.trainer.topology.outputs as f64 / training_set.labels.len().max(1) as f64;
        let (mut metric, mut features) = (DMatrix::zeros(size, size), Vec::new());
        for (place, _) in self.trainer.samples(training_set) {
            features.clear();
            features.extend(place);
            forward(hidden, true, weights, &mut features);
            features.push(1.0);
            for (column, a) in metric.as_mut_slice().chunks_exact_mut(size).zip(&features) {
                column.iter_mut().zip(&features).for_each(|(entry, b)| *entry += share * a * b);
            }
        }
        metric
    }

    fn project_one(&self, training_set: &TrainingSet, trained: &[f32]) -> Result<LocalNetwork, TooNarrow> {
        let (limits, layers) = (&training_set.limits, &self.trainer.layers);
        let mut weights = self.realised(limits, trained);
        let (regions, output) = (Regions::of(self.trainer, &weights), layers[layers.len() - 1]);
        let features = self.rounding.features(layers, &weights);
        let error_of = |row: &[f64]| self.rounding.error(row, &features);
        let (mut metric, mut errors, mut moved) = (None, Vec::new(), 0.0);
        for input in 0..output.units {
            let holds = |row: &[f64]| check::holds(&regions, row, limits, input, error_of(row));
            let start = weights[output.unit(input)].to_vec();
            let row = if self.rounding.discrete[input] {
                self.constant_row(limits.offset(input).mid(), output.inputs)
            } else if holds(&start) {
                start
            } else {
                let metric: &DMatrix<f64> = metric.get_or_insert_with(|| self.metric(training_set, &weights));
                let central = self.central_row(limits, input, output.inputs);
                let margin = 2.0 * error_of(&start).max(error_of(&central));
                let definite = metric + DMatrix::from_diagonal_element(start.len(), start.len(), RIDGE);
                let proposal =
                    nearest(definite, &start, |row| check::worst_violation(&regions, row, limits, input, margin));
                let retreat = |share: f64| {
                    let between = proposal
                        .as_ref()
                        .unwrap_or(&central)
                        .iter()
                        .zip(&central)
                        .map(|(own, central)| (1.0 - share) * own + share * central);
                    between.map(|weight| self.rounding.precision.round(weight) + 0.0).collect::<Vec<_>>()
                };
                // A constant has no rounding error, so it fits an offset of any width.
                let constant = || self.constant_row(limits.offset(input).mid(), output.inputs);
                let row = RETREATS
                    .into_iter()
                    .map(retreat)
                    .chain(std::iter::once_with(constant))
                    .find(|row| holds(row))
                    .ok_or(TooNarrow { input })?;
                let change =
                    DVector::from_iterator(row.len(), row.iter().zip(&start).map(|(after, before)| after - before));
                moved += Some(change.dot(&(metric * &change)) / limits.reach(input).powi(2))
                    .filter(|share| share.is_finite())
                    .unwrap_or(0.0);
                row
            };
            // Weights that fit in float32 take half of the room in `controller.c`.
            let narrow: Vec<_> = row.iter().map(|&weight| Precision::Float32.round(weight) + 0.0).collect();
            let row = if !self.rounding.discrete[input] && narrow != row && holds(&narrow) { narrow } else { row };
            errors.push(error_of(&row));
            weights[output.unit(input)].copy_from_slice(&row);
        }
        Ok(LocalNetwork { weights, errors, moved: (moved.max(0.0) / output.units as f64).sqrt() as f32 })
    }

    fn constant_row(&self, value: f64, features: usize) -> Vec<f64> {
        std::iter::repeat_n(0.0, features).chain([self.rounding.precision.round(value) + 0.0]).collect()
    }
}
