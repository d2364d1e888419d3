//! Works out the training sets of one tile.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use super::budgets::{NEGLIGIBLE_REACH, SMALL_REACH};
use super::expert::{Expert, Lookout, Sketch};
use super::{Limits, TrainingSet, Widener};
use crate::kernel::Coordinates;
use crate::kernel::arithmetic::{Interval, vectorized};
use crate::passes::assign::Action;
use crate::passes::cells::CellSet;
use crate::passes::targets::{Targets, stencil};
use crate::passes::tiles::{Tiling, Window};
use crate::spec::{Guide, Plant};

/// Cells are probed this many at a time, to fill the lanes.
const GROUP: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TileTrainingSets {
    pub training_sets: Vec<Arc<TrainingSet>>,
    /// For each cell of the tile, run after run, its index in `training_sets`, or [`Self::NONE`].
    #[serde(with = "crate::passes::plain_data")]
    pub of_cell: Vec<u32>,
}

impl TileTrainingSets {
    pub const NONE: u32 = u32::MAX;

    /// The same with each training set once, and none unused, so that it does not show how it was made.
    fn in_order_of_use(mut self) -> Self {
        let (mut numbers, mut by_key, mut training_sets) =
            (vec![Self::NONE; self.training_sets.len()], FxHashMap::default(), Vec::new());
        for index in self.of_cell.iter_mut().filter(|index| **index != Self::NONE) {
            let (number, training_set) = (&mut numbers[*index as usize], &self.training_sets[*index as usize]);
            if *number == Self::NONE {
                *number = *by_key.entry(training_set.key).or_insert(training_sets.len() as u32);
                training_sets.extend((*number as usize == training_sets.len()).then(|| training_set.clone()));
            }
            *index = *number;
        }
        Self { training_sets, ..self }
    }
}

pub struct Demonstrator {
    widener: Widener,
    targets: Targets,
    /// None where there is nothing to aim at.
    expert: Option<Expert>,
    stencil: Vec<Vec<f64>>,
    carried: Vec<bool>,
    ranges: Vec<Interval>,
}

impl Demonstrator {
    /// `cost_scale` is that of `assign`, or none if there is neither a goal nor a cost.
    pub fn new(
        plant: &Arc<Plant>,
        tiling: &Tiling,
        widener: Widener,
        guide: &Guide,
        cost_scale: Option<(f64, f64)>,
    ) -> Self {
        let (reads, forced) = (plant.read_states(), plant.laws.forced_states());
        Self {
            widener,
            targets: Targets::new(plant, &tiling.layout, guide),
            expert: cost_scale.filter(|_| !reads.is_empty()).map(|scale| Expert::new(plant, guide, scale)),
            stencil: stencil(plant),
            carried: reads.iter().map(|state| forced.contains(state)).collect(),
            ranges: plant.system.inputs.iter().map(|input| input.range()).collect(),
        }
    }

    /// Whether training sets depend on the cells around. If not, a window of the tile alone will do.
    pub fn looks_around(&self) -> bool {
        !self.carried.is_empty() && (self.expert.is_some() || !self.targets.is_empty())
    }

    /// The training set that keeps a cell at the central law of one partition.
    pub fn central_training_set(&self, at: &[usize], partition: usize) -> TrainingSet {
        let mut limits = Limits::default();
        self.widener.limits(&self.widener.narrow(partition), at, &mut limits);
        TrainingSet::new(limits, &[], &[])
    }

    /// What the expert's labels are rounded to, in 127ths of the slack's reach. It is no more exact, and cells then share.
    fn expert_step(&self, limits: &Limits, input: usize) -> f64 {
        match limits.reach(input) / self.ranges[input].width() {
            // So little slack gains next to nothing, and every label becomes the central law.
            ..NEGLIGIBLE_REACH => 4.0 * 127.0,
            NEGLIGIBLE_REACH..SMALL_REACH => 127.0,
            _ => 127.0 / 4.0,
        }
    }

    /// A control as a label. One at the end of its range is aimed at no further than the slack goes.
    fn label(&self, limits: &Limits, input: usize, place: &[f64], control: f64, step: f64) -> i8 {
        let (values, reach) = (limits.values(input, place), limits.reach(input));
        let wanted = control.max(self.ranges[input].lo).min(self.ranges[input].hi).max(values.lo).min(values.hi);
        let steps = 127.0 / step * (wanted - limits.central(input, place, &self.carried)) / reach;
        if reach > 0.0 { (f64::from((steps + 0.5f64.copysign(steps)) as i32) * step) as i8 } else { 0 }
    }

    /// The tile's training sets, and how many cells were not copied. `earlier` are its training sets from another
    /// assignment, with the cells that the difference [affects](Tiling::affected); they only save work.
    pub fn training_sets(
        &self,
        tiling: &Tiling,
        tile: usize,
        strategy: &[Action],
        window: impl FnOnce() -> Option<Window>,
        earlier: Option<(&TileTrainingSets, &CellSet)>,
    ) -> (TileTrainingSets, usize) {
        let mut result =
            TileTrainingSets { training_sets: Vec::new(), of_cell: vec![TileTrainingSets::NONE; strategy.len()] };
        let mut cells: Vec<(usize, usize, Coordinates)> = Vec::new();
        let mut position = 0;
        tiling.for_each_run(tile, |first, run| {
            for (step, cell) in run.enumerate() {
                if let Some((earlier, _)) = earlier.filter(|(_, affected)| !affected.contains(&tiling.layout, cell)) {
                    result.of_cell[position] = earlier.of_cell[position];
                } else if strategy[position].needs_network() {
                    let mut at = Coordinates::from_slice(first);
                    at[tiling.layout.word_axis] += step;
                    cells.push((position, cell, at));
                }
                position += 1;
            }
        });

        result.training_sets.extend(earlier.iter().flat_map(|(earlier, _)| earlier.training_sets.iter().cloned()));
        let window = if cells.is_empty() { None } else { window() };
        let window = window.as_ref();
        let mut known: FxHashMap<u64, u32> = FxHashMap::default();
        let (mut sampler, mut batch) = (self.targets.sampler(), self.expert.as_ref().map(Expert::batch));
        let (mut limits, mut rows, mut sketch) = (vec![Limits::default(); GROUP], Vec::new(), Sketch::default());
        let (mut places, mut labels) = (Vec::new(), Vec::new());
        for group in cells.chunks(GROUP) {
            for ((position, _, at), limits) in group.iter().zip(&mut limits) {
                let action = strategy[*position];
                let slack = window.map_or_else(
                    || self.widener.narrow(action.partition as usize),
                    |window| self.widener.widen(window, at, action),
                );
                self.widener.limits(&slack, at, limits);
            }
            if let Some((expert, batch)) = self.expert.as_ref().zip(batch.as_mut()) {
                expert.probe(
                    batch,
                    &group.iter().zip(&limits).map(|(cell, limits)| (&cell.2[..], limits)).collect::<Vec<_>>(),
                    &mut rows,
                );
            }
            for (index, ((position, cell, at), limits)) in group.iter().zip(&limits).enumerate() {
                places.clear();
                labels.clear();
                for (place, controls) in sampler.samples(*cell).iter().filter(|_| !self.carried.is_empty()) {
                    places.extend(place.iter().map(|z| (z * 127.0).round() as i8));
                    labels.extend(
                        controls
                            .iter()
                            .enumerate()
                            .map(|(input, &control)| self.label(limits, input, place, control, 1.0)),
                    );
                }
                if let Some((expert, window)) = self.expert.as_ref().zip(window).filter(|_| labels.is_empty()) {
                    expert.sketch(at, limits, &rows[index * expert.probes() * (at.len() + 1)..], &mut sketch);
                    let lookout = Lookout { window, at, action: strategy[*position] };
                    let advice = vectorized(
                        #[inline(always)]
                        || expert.advise(&lookout, limits, &self.stencil, &mut sketch),
                    );
                    for (sample, place) in self.stencil.iter().enumerate() {
                        let controls = advice[sample..].iter().step_by(self.stencil.len()).enumerate();
                        labels.extend(controls.map(|(input, &control)| {
                            self.label(limits, input, place, control, self.expert_step(limits, input))
                        }));
                    }
                }
                let same = |&index: &u32| {
                    let training_set = &result.training_sets[index as usize];
                    training_set.limits == *limits
                        && training_set.places.iter().eq(&places)
                        && training_set.labels.iter().eq(&labels)
                };
                let hash = FxBuildHasher.hash_one((limits, &places, &labels));
                result.of_cell[*position] = known.get(&hash).copied().filter(same).unwrap_or_else(|| {
                    known.insert(hash, result.training_sets.len() as u32);
                    result.training_sets.push(Arc::new(TrainingSet::new(limits.clone(), &places, &labels)));
                    result.training_sets.len() as u32 - 1
                });
            }
        }
        (result.in_order_of_use(), cells.len())
    }
}
