//! Simulates the closed loop to find where it goes round in circles. This only proposes repairs.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::budgets::{LEAST_STEPS, MAX_STEPS, ROLLOUTS, STEPS_PER_EXPECTED_STEP};
use super::claim::Claim;
use super::networks::Networks;
use crate::kernel::arithmetic::LANES;
use crate::kernel::program::forward;
use crate::passes::assign::Action;
use crate::search::random::Random;
use crate::search::{Column, Monitor, Simulator};
use crate::spec::Plant;

/// The cells that the trajectories which never arrive run through.
pub struct Traps {
    /// Those where they end up.
    pub cores: Vec<usize>,
    /// The share of the trajectories that never arrive.
    pub share: f64,
}

/// Runs trajectories from all over the `open` cells until they leave them.
pub fn traps(claim: Claim<'_>, open: &[usize], networks: Networks<'_>, monitor: &dyn Monitor) -> Traps {
    let Claim { plant, layout, strategy, .. } = claim;
    let Plant { system, grid, .. } = plant;
    let topology = &networks.composition.topology;
    let layers = topology.layers();
    let simulator = Simulator::open_loop(system);
    let limits: Vec<_> = system.inputs.iter().map(|input| input.range()).collect();
    let nominal: Vec<_> = system.disturbances.iter().map(|own| [own.range().mid(); LANES]).collect();
    let expected = open.iter().map(|&cell| strategy[cell].value).fold(0.0, f32::max);
    let steps = (LEAST_STEPS + STEPS_PER_EXPECTED_STEP * expected as usize).min(MAX_STEPS);

    // The cell of a lane, and its network's outputs, unless that cell needs no more proof.
    let steer = |states: &[Column], lane: usize, outputs: &mut Vec<f64>| {
        let (cell, places) = layout.locate(grid, states.iter().map(|column| column[lane]))?;
        let network = networks.of(cell).filter(|_| strategy[cell].rank == Action::UNRANKED)?;
        outputs.clear();
        outputs.extend(topology.reads.iter().map(|&state| places[state]));
        forward(&layers, false, &network.weights, outputs);
        Some(cell)
    };
    // For each trajectory of a batch that never arrives, the cells of the last quarter of its steps.
    let run = |batch: usize| {
        monitor.advance(0);
        let mut states = vec![[0.0; LANES]; grid.axes.len()];
        for (lane, index) in (batch * LANES..).take(LANES).enumerate() {
            let at = layout.coordinates(open[index * open.len() / ROLLOUTS]);
            let mut random = Random(index as u64);
            for ((column, axis), own) in states.iter_mut().zip(&grid.axes).zip(at) {
                column[lane] = axis.centre(own).mid() + f64::from(random.signed()) * axis.radius(own).lo;
            }
        }
        let mut trajectories = simulator.batch();
        let mut controls = vec![[0.0; LANES]; limits.len()];
        let mut outputs = Vec::new();
        let mut running: Vec<_> = (0..LANES).map(|lane| (lane, Vec::new())).collect();
        for step in 0..steps {
            running.retain_mut(|(lane, late_cells)| {
                let Some(cell) = steer(&states, *lane, &mut outputs) else { return false };
                late_cells.extend((4 * step > 3 * steps).then_some(cell));
                for ((column, output), limits) in controls.iter_mut().zip(&outputs).zip(&limits) {
                    column[*lane] = output.max(limits.lo).min(limits.hi);
                }
                true
            });
            if running.is_empty() {
                break;
            }
            trajectories.step(&mut states, &controls, &nominal);
        }
        running.into_iter().map(|(_, late_cells)| late_cells)
    };
    let trapped: Vec<_> = (0..ROLLOUTS / LANES).into_par_iter().flat_map_iter(run).collect();
    let cores: BTreeSet<_> = trapped.iter().flatten().copied().collect();
    Traps { cores: cores.into_iter().collect(), share: trapped.len() as f64 / ROLLOUTS as f64 }
}
