//! The shape of the local networks, where the spec leaves it open.

use std::sync::Arc;

use rayon::prelude::*;

use super::budgets::{FITS, FREE_UNITS, SAMPLED_TRAINING_SETS};
use super::{Trainer, TrainingSet};
use crate::kernel::program::Topology;
use crate::spec::Plant;

/// The one shape that `hidden` gives, or else the shapes to choose from, smallest first.
pub fn candidate_topologies(plant: &Plant, hidden: Option<&[usize]>) -> Vec<Topology> {
    let (reads, forced) = (plant.read_states(), plant.laws.forced_states());
    let carried: Vec<_> = (0..reads.len()).filter(|&read| forced.contains(&reads[read])).collect();
    let shape = |hidden: Vec<usize>| Topology {
        reads: reads.clone(),
        carried: carried.clone(),
        hidden,
        outputs: plant.system.inputs.len(),
    };
    match hidden {
        Some(hidden) => vec![shape(hidden.to_vec())],
        None if reads.is_empty() => vec![shape(Vec::new())],
        None => FREE_UNITS.iter().map(|free| shape(vec![(carried.len() + free).max(1)])).collect(),
    }
}

/// The index of the first trainer whose networks fit the training sets, or else of the last.
pub fn smallest_fitting(trainers: &[Trainer], training_sets: &[Arc<TrainingSet>]) -> usize {
    let mut trial: Vec<&TrainingSet> = training_sets.iter().map(|training_set| &**training_set).collect();
    if trial.len() > SAMPLED_TRAINING_SETS {
        trial.select_nth_unstable_by_key(SAMPLED_TRAINING_SETS, |training_set| training_set.key);
        trial.truncate(SAMPLED_TRAINING_SETS);
    }
    trial.sort_unstable_by_key(|training_set| training_set.key);
    let error = |trainer: &Trainer| {
        let errors = |batch: &[&TrainingSet]| {
            batch
                .iter()
                .zip(trainer.train(batch))
                .map(|(training_set, net)| trainer.squared_error(training_set, &net.weights))
                .collect::<Vec<_>>()
        };
        let errors: Vec<f32> = trial.par_chunks(Trainer::BATCH).flat_map_iter(errors).collect();
        errors.iter().sum::<f32>() / errors.len().max(1) as f32
    };
    let last = trainers.len() - 1;
    let allowed = error(&trainers[last]) + FITS * FITS;
    trainers[..last].iter().position(|trainer| error(trainer) <= allowed).unwrap_or(last)
}
