//! Gradient descent on many tiny networks at once, one in each vector lane.
//!
//! A network here gives its training set's labels: the part that is added to the central law. Its carrier
//! units pass their state through unshifted; `project` makes them ReLU units that are always active.

use serde::{Deserialize, Serialize};

use super::TrainingSet;
use super::budgets::{DECAY, EPOCHS, MOMENTUM, RATE, VARIANCE_MEMORY};
use crate::kernel::arithmetic::vectorized;
use crate::kernel::program::{Layer, Topology, forward};
use crate::search::random::Random;

const WIDTH: usize = 16;

type Vector = [f32; WIDTH];

#[inline(always)]
fn lanes(value: impl Fn(usize) -> f32) -> Vector {
    let mut vector = [0.0; WIDTH];
    for (lane, slot) in vector.iter_mut().enumerate() {
        *slot = value(lane);
    }
    vector
}

/// A trained network that is not yet known to be safe.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Residual {
    #[serde(with = "crate::passes::plain_data")]
    pub weights: Vec<f32>,
}

pub struct Trainer {
    pub topology: Topology,
    pub layers: Vec<Layer>,
    stencil: Vec<Vec<f64>>,
    /// Where every network starts; it gives zero.
    initial: Vec<f32>,
}

impl std::hash::Hash for Trainer {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        // The layers follow from the topology.
        let Self { topology, layers: _, stencil, initial } = self;
        let places: Vec<_> = stencil.iter().map(|place| bytemuck::cast_slice::<_, u64>(place)).collect();
        (topology, places, bytemuck::cast_slice::<_, u32>(initial)).hash(state);
    }
}

impl Trainer {
    /// How many training sets [`Self::train`] takes at once.
    pub const BATCH: usize = WIDTH;

    pub fn new(topology: Topology, stencil: Vec<Vec<f64>>, seed: u64) -> Self {
        let mut random = Random(seed);
        let (layers, mut initial) = (topology.layers(), vec![0.0; topology.weights()]);
        for (depth, layer) in layers[..topology.hidden.len()].iter().enumerate() {
            for unit in 0..layer.units {
                let row = &mut initial[layer.unit(unit)];
                if let Some(&read) = topology.carried.get(unit) {
                    row[if depth == 0 { read } else { unit }] = 1.0;
                    continue;
                }
                row.iter_mut().for_each(|weight| *weight = random.signed());
                let length = row[..layer.inputs].iter().map(|weight| weight * weight).sum::<f32>().sqrt().max(0.1);
                row[..layer.inputs].iter_mut().for_each(|weight| *weight /= length);
                row[layer.inputs] = 0.3 + 0.3 * row[layer.inputs];
            }
        }
        Self { topology, layers, stencil, initial }
    }

    /// A training set's samples: a place on each read state, and a label in [-1, 1] for each input.
    pub fn samples<'l>(
        &'l self,
        training_set: &'l TrainingSet,
    ) -> impl Iterator<Item = (impl Iterator<Item = f64> + 'l, impl Iterator<Item = f64> + 'l)> + 'l {
        let (reads, unit) = (self.topology.reads.len(), |&byte: &i8| f64::from(byte) / 127.0);
        training_set.labels.chunks_exact(self.topology.outputs).enumerate().map(move |(sample, labels)| {
            let place = move |read: usize| {
                training_set.places.get(sample * reads + read).map_or_else(|| self.stencil[sample][read], unit)
            };
            ((0..reads).map(place), labels.iter().map(unit))
        })
    }

    /// The mean squared error of a network on a training set's labels.
    pub fn squared_error(&self, training_set: &TrainingSet, weights: &[f32]) -> f32 {
        let weights: Vec<f64> = weights.iter().map(|&weight| weight.into()).collect();
        let (mut values, mut total) = (Vec::new(), 0.0);
        for (place, labels) in self.samples(training_set) {
            values.clear();
            values.extend(place);
            for (depth, layer) in self.layers.iter().enumerate() {
                forward(std::slice::from_ref(layer), false, &weights, &mut values);
                let rectified = if depth + 1 < self.layers.len() { self.topology.carried.len() } else { layer.units };
                values[rectified..].iter_mut().for_each(|value| *value = value.max(0.0));
            }
            total += labels.zip(&values).map(|(label, value)| (label - value) * (label - value)).sum::<f64>();
        }
        (total / training_set.labels.len().max(1) as f64) as f32
    }

    /// Trains a network for each of up to [`Self::BATCH`] training sets. None depends on its neighbours.
    pub fn train(&self, training_sets: &[&TrainingSet]) -> Vec<Residual> {
        self.descend(training_sets, &vec![&self.initial[..]; training_sets.len()], EPOCHS, RATE)
    }

    /// The network that adds nothing to the central law, with only its carriers in use.
    pub fn idle(&self) -> Residual {
        let mut weights = self.initial.clone();
        for layer in &self.layers[..self.topology.hidden.len()] {
            (self.topology.carried.len()..layer.units).for_each(|unit| weights[layer.unit(unit)].fill(0.0));
        }
        Residual { weights }
    }

    /// Trains on, gently, from the given weights.
    pub fn resume(&self, training_sets: &[&TrainingSet], weights: &[&[f32]]) -> Vec<Residual> {
        self.descend(training_sets, weights, EPOCHS / 4, RATE / 4.0)
    }

    fn descend(&self, training_sets: &[&TrainingSet], start: &[&[f32]], epochs: usize, rate: f32) -> Vec<Residual> {
        let (reads, outputs) = (self.topology.reads.len(), self.topology.outputs);
        // A sample is its place, its labels and its share. One that a lane lacks has no share.
        let most = training_sets.iter().map(|training_set| training_set.labels.len() / outputs).max().unwrap_or(0);
        let mut samples = vec![[0.0; WIDTH]; most * (reads + outputs + 1)];
        for (lane, training_set) in training_sets.iter().enumerate() {
            let share = outputs as f64 / training_set.labels.len() as f64;
            let values = self.samples(training_set).flat_map(|(place, labels)| place.chain(labels).chain([share]));
            samples.iter_mut().zip(values).for_each(|(vector, value)| vector[lane] = value as f32);
        }
        let mut weights: Vec<Vector> =
            (0..self.initial.len()).map(|index| lanes(|lane| start.get(lane).map_or(0.0, |own| own[index]))).collect();
        vectorized(
            #[inline(always)]
            || self.adam(&mut weights, &samples, epochs, rate),
        );
        (0..training_sets.len())
            .map(|lane| Residual { weights: weights.iter().map(|vector| vector[lane] + 0.0).collect() })
            .collect()
    }

    #[inline(always)]
    fn adam(&self, weights: &mut [Vector], samples: &[Vector], epochs: usize, rate: f32) {
        let zeros = |count: usize| vec![[0.0; WIDTH]; count];
        let units = self.topology.reads.len() + self.layers.iter().map(|layer| layer.units).sum::<usize>();
        let (mut values, mut adjoints) = (zeros(units), zeros(units));
        let (mut gradient, mut mean, mut variance) = (zeros(weights.len()), zeros(weights.len()), zeros(weights.len()));
        let (mut mean_bias, mut variance_bias) = (1.0, 1.0);
        let output = self.layers[self.layers.len() - 1];
        for epoch in 0..epochs {
            gradient.fill([0.0; WIDTH]);
            for unit in 0..output.units {
                for index in output.unit(unit).take(output.inputs) {
                    gradient[index] = lanes(|lane| DECAY * weights[index][lane]);
                }
            }
            for sample in samples.chunks_exact(self.topology.reads.len() + self.topology.outputs + 1) {
                self.backpropagate(weights, sample, &mut values, &mut adjoints, &mut gradient);
            }
            (mean_bias, variance_bias) = (mean_bias * MOMENTUM, variance_bias * VARIANCE_MEMORY);
            let step = rate * (1.0 - epoch as f32 / epochs as f32) * f32::sqrt(1.0 - variance_bias) / (1.0 - mean_bias);
            for (((weight, gradient), mean), variance) in
                weights.iter_mut().zip(&gradient).zip(&mut mean).zip(&mut variance)
            {
                *mean = lanes(|lane| MOMENTUM * mean[lane] + (1.0 - MOMENTUM) * gradient[lane]);
                *variance = lanes(|lane| {
                    VARIANCE_MEMORY * variance[lane] + (1.0 - VARIANCE_MEMORY) * gradient[lane] * gradient[lane] + 1e-20
                });
                *weight = lanes(|lane| weight[lane] - step * mean[lane] / (variance[lane].sqrt() + 1e-3));
            }
        }
    }

    /// Adds the gradient of half the squared error at one sample. Carriers get none, so they stay.
    #[inline(always)]
    fn backpropagate(
        &self,
        weights: &[Vector],
        sample: &[Vector],
        values: &mut [Vector],
        adjoints: &mut [Vector],
        gradient: &mut [Vector],
    ) {
        let (reads, carriers, last) = (self.topology.reads.len(), self.topology.carried.len(), self.layers.len() - 1);
        values[..reads].copy_from_slice(&sample[..reads]);
        let mut first = 0;
        for (depth, layer) in self.layers.iter().enumerate() {
            for unit in 0..layer.units {
                let row = &weights[layer.unit(unit)];
                let mut sum = row[layer.inputs];
                for (weight, input) in row.iter().zip(&values[first..first + layer.inputs]) {
                    sum = lanes(|lane| sum[lane] + weight[lane] * input[lane]);
                }
                let floor = if depth == last || unit < carriers { f32::MIN } else { 0.0 };
                values[first + layer.inputs + unit] = lanes(|lane| if sum[lane] > floor { sum[lane] } else { floor });
            }
            first += layer.inputs;
        }
        adjoints[reads..].fill([0.0; WIDTH]);
        for (output, label) in sample[reads..sample.len() - 1].iter().enumerate() {
            adjoints[first + output] =
                lanes(|lane| (values[first + output][lane] - label[lane]) * sample[sample.len() - 1][lane]);
        }
        for (depth, layer) in self.layers.iter().enumerate().rev() {
            first -= layer.inputs;
            for unit in if depth == last { 0 } else { carriers }..layer.units {
                let (own, row) = (first + layer.inputs + unit, layer.unit(unit));
                let gradients =
                    lanes(|lane| if depth == last || values[own][lane] > 0.0 { adjoints[own][lane] } else { 0.0 });
                for (slope, input) in gradient[row.clone()].iter_mut().zip(&values[first..first + layer.inputs]) {
                    *slope = lanes(|lane| slope[lane] + gradients[lane] * input[lane]);
                }
                gradient[row.end - 1] = lanes(|lane| gradient[row.end - 1][lane] + gradients[lane]);
                if depth > 0 {
                    for (earlier, weight) in adjoints[first..first + layer.inputs].iter_mut().zip(&weights[row]) {
                        *earlier = lanes(|lane| earlier[lane] + gradients[lane] * weight[lane]);
                    }
                }
            }
        }
    }
}
