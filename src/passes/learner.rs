//! `train` and `project` on many training sets, on all threads.

use std::sync::Arc;

use rayon::prelude::*;

use super::project::{LocalNetwork, Projector, Rounding, TooNarrow};
use super::train::{Residual, Trainer, TrainingSet};
use crate::search::Monitor;

/// With a training set, all that its network depends on.
#[derive(Hash)]
pub struct Learner {
    pub trainer: Trainer,
    pub rounding: Rounding,
}

impl Learner {
    pub fn projector(&self) -> Projector<'_> {
        Projector { trainer: &self.trainer, rounding: &self.rounding }
    }

    pub fn train(&self, training_sets: &[&TrainingSet], monitor: &dyn Monitor) -> Vec<Residual> {
        monitor.expect(training_sets.len());
        let train = |batch: &[&TrainingSet]| {
            monitor.advance(batch.len());
            self.trainer.train(batch)
        };
        training_sets.par_chunks(Trainer::BATCH).flat_map_iter(train).collect()
    }

    pub fn project(
        &self,
        training_sets: &[&TrainingSet],
        trained: &[Residual],
        monitor: &dyn Monitor,
    ) -> Result<Vec<Arc<LocalNetwork>>, TooNarrow> {
        monitor.expect(training_sets.len());
        let project = |(training_sets, residuals): (&[&TrainingSet], &[Residual])| {
            monitor.advance(training_sets.len());
            self.projector().project(training_sets, residuals).into_iter().map(|network| network.map(Arc::new))
        };
        let batches = training_sets.par_chunks(Trainer::BATCH).zip(trained.par_chunks(Trainer::BATCH)).with_max_len(4);
        // In order, so that the same error comes first each time.
        batches.flat_map_iter(project).collect::<Vec<_>>().into_iter().collect()
    }
}
