//! The cost of one step from each cell's centre under each partition's central law.

use rayon::prelude::*;

use super::budgets::LEAST_COST;
use crate::kernel::arithmetic::{Interval, LANES};
use crate::kernel::{Graph, Tape, Var};
use crate::passes::closed_loop::affine_controls;
use crate::passes::reach::TooLarge;
use crate::spec::{Guide, Plant};

pub struct Costs {
    /// The axes that the cost depends on, each with its stride in `table`.
    strides: Vec<(usize, usize)>,
    table: Vec<f32>,
    partitions: usize,
    /// What makes the mean cost one.
    pub scale: f64,
}

impl Costs {
    pub fn new(plant: &Plant, guide: &Guide) -> Result<Self, TooLarge> {
        let partitions = plant.laws.partitions();
        let Some(cost) = &guide.cost else {
            return Ok(Self { strides: Vec::new(), table: vec![1.0; partitions], partitions, scale: 1.0 });
        };
        let mut graph = Graph::default();
        let controls = affine_controls(&mut graph, plant, &plant.laws.gains(), plant.laws.frame);
        let cost = graph.call(cost, |_, var| if let Var::Input(i) = var { Some(controls[i]) } else { None });
        let tape = Tape::new(&graph, &cost);
        let (mut strides, mut size) = (Vec::new(), partitions);
        for axis in tape.vars().iter().filter_map(|var| var.state()) {
            strides.push((axis, size));
            size *= plant.grid.axes[axis].cells();
        }
        TooLarge::check(size, size_of::<f32>())?;

        let laws = plant.laws.boxes();
        let mut table = vec![0.0f32; size];
        table.par_chunks_mut(LANES).enumerate().for_each_init(
            || tape.batch(),
            |batch, (chunk, costs)| {
                for (lane, index) in (chunk * LANES..).take(costs.len()).enumerate() {
                    let centre = |axis: usize| {
                        let stride = strides.iter().find(|own| own.0 == axis).map_or(size, |own| own.1);
                        plant.grid.axes[axis].centre(index / stride % plant.grid.axes[axis].cells())
                    };
                    batch.load(lane, |var| match var {
                        Var::State(axis) => centre(axis),
                        Var::Law(axis) => Interval::point(laws[index % partitions][axis].mid()),
                        _ => Interval::ZERO,
                    });
                }
                batch.run();
                costs.iter_mut().enumerate().for_each(|(lane, cost)| *cost = batch.output(0).get(lane).mid() as f32);
            },
        );
        let known = || table.iter().filter(|cost| cost.is_finite()).map(|cost| f64::from(cost.max(0.0)));
        let (mean, worst) = (known().sum::<f64>() / known().count() as f64, known().fold(0.0, f64::max));
        let scale = if mean > 0.0 { 1.0 / mean } else { 1.0 };
        for cost in &mut table {
            *cost = (scale * if cost.is_finite() { f64::from(*cost) } else { worst }).max(LEAST_COST) as f32;
        }
        Ok(Self { strides, table, partitions, scale })
    }

    /// The cost under each partition.
    #[inline]
    pub fn at(&self, cell: &[usize]) -> &[f32] {
        &self.table[self.strides.iter().map(|&(axis, stride)| cell[axis] * stride).sum::<usize>()..][..self.partitions]
    }

    pub fn depends_on(&self, axis: usize) -> bool {
        self.strides.iter().any(|own| own.0 == axis)
    }

    pub fn largest(&self) -> f32 {
        self.table.iter().copied().fold(0.0, f32::max)
    }
}
