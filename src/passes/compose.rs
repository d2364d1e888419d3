//! The `compose` pass: one table of distinct local networks, and for each cell the one that it uses.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::project::LocalNetwork;
use super::tiles::Tiling;
use super::train::{TileTrainingSets, TrainingSet};
use crate::kernel::arithmetic::Precision;
use crate::kernel::program::Topology;

/// Marks a cell without a training set or a network.
pub const NONE: u32 = TileTrainingSets::NONE;

/// The distinct training sets of all tiles.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub training_sets: Vec<Arc<TrainingSet>>,
    /// How many cells each training set serves.
    pub cells: Vec<usize>,
    /// For each cell, its index in `training_sets`, or [`NONE`].
    pub of_cell: Vec<u32>,
}

impl Dataset {
    pub fn new(tiling: &Tiling, tiles: &[&TileTrainingSets]) -> Self {
        let mut indices = FxHashMap::default();
        let (mut training_sets, mut of_cell) = (Vec::new(), vec![NONE; tiling.layout.cells()]);
        for (index, tile) in tiles.iter().enumerate() {
            let number = |training_set: &Arc<TrainingSet>| {
                *indices.entry(training_set.key).or_insert_with(|| {
                    training_sets.push(training_set.clone());
                    training_sets.len() as u32 - 1
                })
            };
            let (numbers, mut own): (Vec<u32>, _) =
                (tile.training_sets.iter().map(number).collect(), tile.of_cell.iter());
            tiling.for_each_run(index, |_, cells| {
                of_cell[cells]
                    .iter_mut()
                    .zip(&mut own)
                    .for_each(|(all, &own)| *all = numbers.get(own as usize).copied().unwrap_or(NONE));
            });
        }
        let mut cells = vec![0; training_sets.len()];
        of_cell
            .iter()
            .filter(|&&training_set| training_set != NONE)
            .for_each(|&training_set| cells[training_set as usize] += 1);
        Self { training_sets, cells, of_cell }
    }
}

/// The gated network. Cells are half-open, so exactly one local network, or none, answers for a state.
#[derive(Clone, Debug)]
pub struct Composition {
    pub topology: Topology,
    pub precision: Precision,
    /// Distinct, in the order in which cells first use them.
    pub networks: Vec<Arc<LocalNetwork>>,
    /// For each cell, its index in `networks`, or [`NONE`].
    pub of_cell: Vec<u32>,
}

/// `of_cell` indexes `networks`, which may repeat and may hold some that no cell uses.
pub fn compose(
    topology: &Topology,
    precision: Precision,
    of_cell: &[u32],
    networks: &[Arc<LocalNetwork>],
) -> Composition {
    let mut by_weights: FxHashMap<&[u8], u32> = FxHashMap::with_capacity_and_hasher(networks.len(), Default::default());
    let (mut numbers, mut distinct) = (vec![NONE; networks.len()], Vec::new());
    let renumber = |&old: &u32| {
        let Some(number) = numbers.get_mut(old as usize) else { return NONE };
        if *number == NONE {
            let network = &networks[old as usize];
            *number = *by_weights.entry(bytemuck::cast_slice(&network.weights)).or_insert_with(|| {
                distinct.push(network.clone());
                distinct.len() as u32 - 1
            });
        }
        *number
    };
    let of_cell = of_cell.iter().map(renumber).collect();
    Composition { topology: topology.clone(), precision, networks: distinct, of_cell }
}

impl Composition {
    pub fn network(&self, cell: usize) -> Option<&Arc<LocalNetwork>> {
        self.networks.get(self.of_cell[cell] as usize)
    }

    /// The same, with other networks in some cells.
    pub fn patched(&self, patches: &[(usize, Arc<LocalNetwork>)]) -> Self {
        let (mut of_cell, mut networks) = (self.of_cell.clone(), self.networks.clone());
        for (cell, network) in patches {
            of_cell[*cell] = networks.len() as u32;
            networks.push(network.clone());
        }
        compose(&self.topology, self.precision, &of_cell, &networks)
    }
}
