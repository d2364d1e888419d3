//! What the user wants a cell's network to give: demonstrations, or else a policy to imitate.

use std::sync::Arc;

use super::cells::Layout;
use crate::kernel::arithmetic::{Interval, LANES};
use crate::kernel::{Batch, Coordinates, Tape, Var, for_each_in_box};
use crate::spec::{Frame, Guide, Plant};

/// Grids up to this size are sampled densely, since each cell matters.
const COARSE_CELLS: usize = 20_000;
/// How much the distance to a partition's central law counts beside the distance to the partition.
const CENTRE_WEIGHT: f32 = 0.05;

/// Points in [-1, 1] on the states that a network reads: a lattice, or a star if there are many.
pub fn stencil(plant: &Plant) -> Vec<Vec<f64>> {
    let dimensions = plant.read_states().len();
    let most = if plant.grid.cells() <= COARSE_CELLS { LANES } else { 9 };
    let levels = (2..=5usize).rfind(|levels| levels.saturating_pow(dimensions as u32) + (1 - levels % 2) <= most);
    let mut points = Vec::new();
    if let Some(levels) = levels {
        let place = |&index: &usize| (2 * index + 1) as f64 / levels as f64 - 1.0;
        for_each_in_box(&vec![levels; dimensions], |at| points.push(at.iter().map(place).collect()));
    } else {
        for (axis, place) in (0..dimensions).flat_map(|axis| [(axis, -0.6), (axis, 0.6)]) {
            points.push((0..dimensions).map(|other| if other == axis { place } else { 0.0 }).collect());
        }
    }
    if levels.is_none_or(|levels| levels % 2 == 0) {
        points.push(vec![0.0; dimensions]);
    }
    points
}

pub struct Targets {
    plant: Arc<Plant>,
    layout: Layout,
    reads: Vec<usize>,
    gains: Vec<(usize, usize)>,
    ranges: Vec<Interval>,
    /// For each axis of the laws and each partition, the middle and the radius of its slice.
    slices: Vec<Vec<[f32; 2]>>,
    stencil: Vec<Vec<f64>>,
    imitate: Option<Tape>,
    /// A cell, and there the place on each read state followed by the controls. Sorted.
    demonstrations: Vec<(usize, Vec<f64>)>,
}

impl Targets {
    pub fn new(plant: &Arc<Plant>, layout: &Layout, guide: &Guide) -> Self {
        let reads = plant.read_states();
        let located = guide.data.iter().filter_map(|row| {
            let (cell, places) = layout.locate(&plant.grid, row.state.iter().copied())?;
            Some((cell, reads.iter().map(|&state| places[state]).chain(row.control.iter().copied()).collect()))
        });
        let mut demonstrations: Vec<(usize, Vec<f64>)> = located.collect();
        demonstrations.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        let laws = plant.laws.boxes();
        let slices =
            |axis: usize| laws.iter().map(|law| [law[axis].mid() as f32, 0.5 * law[axis].width() as f32]).collect();
        Self {
            slices: (0..plant.laws.axes.len()).map(slices).collect(),
            imitate: guide.imitate.as_ref().map(|policy| policy.tape()),
            ranges: plant.system.inputs.iter().map(|input| input.range()).collect(),
            gains: plant.laws.gains(),
            stencil: stencil(plant),
            plant: plant.clone(),
            layout: layout.clone(),
            reads,
            demonstrations,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.imitate.is_none() && self.demonstrations.is_empty()
    }

    pub fn sampler(&self) -> Samples<'_> {
        Samples {
            targets: self,
            batch: self.imitate.as_ref().map(Tape::batch),
            at: Coordinates::new(),
            rows: Vec::new(),
        }
    }
}

/// The targets of one cell at a time.
pub struct Samples<'t> {
    targets: &'t Targets,
    batch: Option<Batch<'t>>,
    at: Coordinates,
    rows: Vec<f64>,
}

impl Samples<'_> {
    /// Moves to `cell`.
    pub fn samples(&mut self, cell: usize) -> &Self {
        let Targets { plant, layout, reads, ranges, stencil, demonstrations, .. } = self.targets;
        self.rows.clear();
        if self.targets.is_empty() {
            return self;
        }
        let own = &demonstrations
            [demonstrations.partition_point(|row| row.0 < cell)..demonstrations.partition_point(|row| row.0 <= cell)];
        let kept = own.len().min(LANES);
        self.rows.extend((0..kept).flat_map(|index| &own[index * own.len() / kept].1));
        self.at = layout.coordinates(cell);
        if let Some(batch) = self.batch.as_mut().filter(|_| own.is_empty()) {
            for points in stencil.chunks(LANES) {
                for (lane, point) in points.iter().enumerate() {
                    batch.load(lane, |var| {
                        let Var::State(state) = var else { return Interval::UNDEFINED };
                        let (axis, place) =
                            (&plant.grid.axes[state], reads.binary_search(&state).map_or(0.0, |read| point[read]));
                        Interval::point(axis.centre(self.at[state]).mid() + place * axis.radius(self.at[state]).mid())
                    });
                }
                batch.run();
                for (lane, point) in points.iter().enumerate() {
                    let controls = || (0..ranges.len()).map(|input| batch.output(input).get(lane).mid());
                    if controls().all(f64::is_finite) {
                        self.rows.extend(point.iter().copied().chain(controls()));
                    }
                }
            }
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Each sample's place on the read states, and its controls.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[f64], &[f64])> {
        let reads = self.targets.reads.len();
        self.rows.chunks_exact(reads + self.targets.ranges.len()).map(move |row| row.split_at(reads))
    }

    /// For each partition, the mean distance from the samples to its nearest law, as a share of the inputs' ranges.
    pub fn mismatches(&self) -> Vec<f32> {
        let Targets { plant, reads, gains, ranges, slices, .. } = self.targets;
        let mut totals = vec![0.0; slices[0].len()];
        let mut values = slices[0].clone();
        for (place, controls) in self.iter() {
            for (input, (&wanted, range)) in
                controls.iter().zip(ranges).enumerate().filter(|(_, (_, range))| range.width() > 0.0)
            {
                values.copy_from_slice(&slices[input]);
                for (&(_, state), gains) in
                    gains.iter().zip(&slices[ranges.len()..]).filter(|(gain, _)| gain.0 == input)
                {
                    let axis = &plant.grid.axes[state];
                    let origin = if plant.laws.frame == Frame::World { axis.centre(self.at[state]).mid() } else { 0.0 };
                    let x = (origin
                        + reads.binary_search(&state).map_or(0.0, |read| place[read])
                            * axis.radius(self.at[state]).mid()) as f32;
                    values
                        .iter_mut()
                        .zip(gains)
                        .for_each(|(value, gain)| *value = [value[0] + gain[0] * x, value[1] + gain[1] * x.abs()]);
                }
                let (lo, hi, share) =
                    (range.lo as f32, range.hi as f32, 1.0 / (range.width() as f32 * self.iter().len() as f32));
                let above = |a: f32, b: f32| if a > b { a } else { b };
                let held = |value: f32| -above(-above(value, lo), -hi);
                let wanted = held(wanted as f32);
                for (total, [centre, radius]) in totals.iter_mut().zip(&values) {
                    let miss = above(above(held(centre - radius) - wanted, wanted - held(centre + radius)), 0.0);
                    *total += share * (miss + CENTRE_WEIGHT * (held(*centre) - wanted).abs());
                }
            }
        }
        totals
    }
}
