//! A build's sets, seen along two states.

use serde::Serialize;

use crate::Status;
use crate::output::CellMap;

/// The most pixels on a side. Finer cells are merged.
const MAX_PIXELS: usize = 128;

/// A volume for each status, and then that of the obstacles.
pub(super) type Volumes = [f64; Status::ALL.len() + 1];
const OBSTACLE: usize = Status::ALL.len();

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Picture {
    pub states: Vec<String>,
    /// The states that run rightward and upward. They are the same if there is only one.
    pub axes: [usize; 2],
    /// The pixels' edges on each of the two.
    pub edges: [Vec<f64>; 2],
    /// Row by row from the bottom: the percentages with status 0 to 3, and in obstacles, over all other states.
    pub pixels: Vec<[u8; OBSTACLE + 1]>,
    /// The same for the states' whole range, as shares.
    #[serde(skip)]
    pub(super) shares: Volumes,
}

impl Picture {
    /// Axes that the plant lacks give way to its first two.
    pub fn new(CellMap { plant, layout, labelling, coverage }: CellMap, axes: [usize; 2]) -> Self {
        let (grid, states) = (&plant.grid.axes, plant.system.states.len());
        let axes =
            if axes[0] != axes[1] && axes[0].max(axes[1]) < states { axes } else { [0, usize::from(states > 1)] };
        let cells = axes.map(|axis| grid[axis].cells());
        let size = [cells[0].min(MAX_PIXELS), if states > 1 { cells[1].min(MAX_PIXELS) } else { 1 }];
        let edges = [0, 1].map(|side| {
            let edge = |pixel: usize| grid[axes[side]].cuts()[(pixel * cells[side]).div_ceil(size[side])].approximate();
            (0..=size[side]).map(edge).collect()
        });
        // For each cell of each axis: its share of the state's range, and what it adds to a pixel's number.
        let slabs: Vec<Vec<(f64, usize)>> = (0..states)
            .map(|axis| {
                let step = |index, side: usize| if axes[side] == axis { index * size[side] / cells[side] } else { 0 };
                let range = plant.system.states[axis].range().width();
                let slab = |index| (grid[axis].cell(index).width() / range, step(index, 0) + size[0] * step(index, 1));
                (0..grid[axis].cells()).map(slab).collect()
            })
            .collect();
        let patterns: Vec<Volumes> = (coverage.patterns.chunks_exact(coverage.splits.pieces_per_root()))
            .map(|pieces| {
                let count = |kind| pieces.iter().filter(|&&status| status as usize == kind).count();
                std::array::from_fn(|kind| count(kind) as f64 / pieces.len() as f64)
            })
            .collect();

        let mut volumes = vec![Volumes::default(); size[0] * size[1]];
        for row in 0..layout.rows {
            let others = layout.in_row(row, 0).into_iter().enumerate().filter(|&(axis, _)| axis != layout.word_axis);
            let (area, first) =
                others.map(|(axis, index)| slabs[axis][index]).fold((1.0, 0), |a, b| (a.0 * b.0, a.1 + b.1));
            for (cell, (width, step)) in (row * layout.row_length..).zip(&slabs[layout.word_axis]) {
                let (pixel, pattern) = (&mut volumes[first + step], coverage.of_cell[cell] as usize);
                if pattern == Status::Uncertified as usize && labelling.blocked.contains(layout, cell) {
                    pixel[OBSTACLE] += area * width;
                } else {
                    pixel.iter_mut().zip(patterns[pattern]).for_each(|(sum, share)| *sum += share * area * width);
                }
            }
        }
        let percentages = |pixel: &Volumes| pixel.map(|part| (100.0 * part / pixel.iter().sum::<f64>()).round() as u8);
        Self {
            states: plant.system.states.iter().map(|state| state.name.clone()).collect(),
            axes,
            edges,
            pixels: volumes.iter().map(percentages).collect(),
            shares: std::array::from_fn(|kind| volumes.iter().map(|pixel| pixel[kind]).sum()),
        }
    }

    /// The share of the states' range that has at least this status.
    pub fn share(&self, least: Status) -> f64 {
        self.shares[least as usize..OBSTACLE].iter().sum()
    }
}
