//! The states that must be certified, and the cells and pieces that may hold one.

use std::sync::Arc;

use super::budgets::MAX_OPEN_PARTS;
use super::mesh::fine_coordinates;
use crate::kernel::relax::Relaxation;
use crate::kernel::{Coordinates, Function, Grid, Splits, may_hold_in_parts};
use crate::parallel::in_tasks;
use crate::passes::cells::{CellSet, Layout};
use crate::passes::classify::{Conditions, Membership, classify};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Start {
    regions: Vec<Arc<Function>>,
    /// The cells that may hold one.
    pub cells: CellSet,
}

impl Start {
    pub fn new(grid: &Grid, layout: &Layout, regions: &[Arc<Function>]) -> Self {
        let mut start = Self { regions: regions.to_vec(), cells: classify(grid, layout, regions, Membership::Touches) };
        if regions.iter().any(|region| region.outputs.len() > 1) {
            let cells: Vec<_> = start.cells.cells(layout).collect();
            let tests = start.tests();
            let touches = |(): &mut (), cells: &[usize]| {
                tests.touch(grid, &cells.iter().map(|&cell| layout.coordinates(cell)).collect::<Vec<_>>())
            };
            let touches = in_tasks(&cells, 256, || (), touches).concat();
            let spared = cells.into_iter().zip(touches).filter(|(_, touches)| !touches);
            start.cells.remove(&spared.map(|(cell, _)| layout.bit(cell)).collect::<Vec<_>>());
        }
        start
    }

    pub fn tests(&self) -> StartTests {
        let test = |region: &Arc<Function>| {
            let axes: Vec<_> = region.graph.vars(&region.outputs).into_iter().filter_map(|var| var.state()).collect();
            let relaxed = |last: &usize| Relaxation::new(region, last + 1);
            let with_handovers = axes.last().filter(|_| region.outputs.len() > 1).map(relaxed);
            let condition = Conditions::new(&region.graph, &region.outputs[..1]);
            Part { condition, with_handovers: with_handovers.map(|own| (own, axes)) }
        };
        StartTests(self.regions.iter().map(test).collect())
    }

    pub fn is_given(&self) -> bool {
        !self.regions.is_empty()
    }

    /// The first of some pieces, each given with its cell, that may hold a state of `start`.
    pub fn first_touched(
        &self,
        fine: &Grid,
        layout: &Layout,
        splits: &Splits,
        pieces: impl Iterator<Item = (usize, usize)>,
    ) -> Option<usize> {
        let tests = self.tests();
        let mut pieces = pieces.filter(|&(cell, _)| self.cells.contains(layout, cell));
        loop {
            let chunk: Vec<_> = pieces.by_ref().take(256).collect();
            let places: Vec<_> =
                chunk.iter().map(|&(cell, piece)| fine_coordinates(layout, splits, cell, piece)).collect();
            let touched = tests.touch(fine, &places).into_iter().position(|touches| touches);
            if chunk.is_empty() || touched.is_some() {
                return touched.map(|index| chunk[index].1);
            }
        }
    }
}

/// A part of `start`.
struct Part {
    condition: Conditions,
    /// If a region's law may act there: that condition with the one that none does, and the states that they read.
    with_handovers: Option<(Relaxation, Vec<usize>)>,
}

pub struct StartTests(Vec<Part>);

impl StartTests {
    /// Whether each cell of `grid` may hold a state of `start` at which no region's law acts.
    pub fn touch(&self, grid: &Grid, cells: &[Coordinates]) -> Vec<bool> {
        let mut touches = vec![false; cells.len()];
        for Part { condition, with_handovers } in &self.0 {
            for ((touches, is_member), at) in
                touches.iter_mut().zip(condition.members(grid, cells, Membership::Touches)).zip(cells)
            {
                let sides = || grid.axes.iter().zip(at).map(|(axis, &index)| axis.cell(index)).collect();
                *touches = *touches
                    || (is_member
                        && with_handovers
                            .as_ref()
                            .is_none_or(|(both, axes)| may_hold_in_parts(both, sides(), axes, MAX_OPEN_PARTS)));
            }
        }
        touches
    }
}
