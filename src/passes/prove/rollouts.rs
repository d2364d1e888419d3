//! Simulates the closed loop to find where it goes round in circles. This only proposes repairs.

use rayon::prelude::*;

use super::{Claim, Repairs};
use crate::kernel::arithmetic::{Interval, LANES};
use crate::kernel::program::forward;
use crate::kernel::{Coordinates, Floats, Var};
use crate::passes::assign::Action;
use crate::passes::compose::Composition;
use crate::passes::train::random;
use crate::search::Monitor;

const ROLLOUTS: usize = 1024;
const MAX_STEPS: usize = 4000;

/// The cells that the trajectories which never arrive run through.
#[derive(Default)]
pub struct Traps {
    /// Those where they end up.
    pub cores: Vec<usize>,
    /// The share of the trajectories that never arrive.
    pub share: f64,
}

struct Rollout {
    state: Floats,
    control: Vec<f64>,
    /// The cells of the last quarter of the steps.
    late_cells: Vec<usize>,
}

/// Runs trajectories from all over the `open` cells until they leave them.
pub fn traps(
    claim: Claim<'_>,
    open: &[usize],
    composition: &Composition,
    repairs: &Repairs,
    monitor: &dyn Monitor,
) -> Traps {
    let Claim { plant, layout, strategy, .. } = claim;
    let (axes, layers) = (&plant.grid.axes, composition.topology.layers());
    let tape = plant.system.next.tape();
    let limits: Vec<_> = plant.system.inputs.iter().map(|input| input.range()).collect();
    let disturbances: Vec<_> = plant.system.disturbances.iter().map(|disturbance| disturbance.range().mid()).collect();
    let expected = open.iter().map(|&cell| strategy[cell].value).fold(0.0, f32::max);
    let steps = (200 + 8 * expected as usize).min(MAX_STEPS);

    let seed = |index: usize| {
        let (at, mut noise) = (layout.coordinates(open[index * open.len() / ROLLOUTS]), index as u64);
        let state = axes
            .iter()
            .zip(at)
            .map(|(axis, own)| axis.centre(own).mid() + f64::from(random(&mut noise)) * axis.radius(own).lo);
        Rollout { state: state.collect(), control: Vec::new(), late_cells: Vec::new() }
    };
    // Sets the control, unless the trajectory has come to a cell that needs no more proof.
    let steer = |rollout: &mut Rollout, is_late: bool| {
        let places: Vec<_> = axes.iter().zip(&rollout.state).map(|(axis, &x)| axis.locate(x)).collect::<Option<_>>()?;
        let cell = layout.cell(&places.iter().map(|place| place.0).collect::<Coordinates>());
        let network =
            repairs.get(&cell).or(composition.network(cell)).filter(|_| strategy[cell].rank == Action::UNRANKED)?;
        for ((x, axis), (index, place)) in rollout.state.iter_mut().zip(axes).zip(&places) {
            *x = axis.centre(*index).mid() + place * axis.radius(*index).mid();
        }
        rollout.late_cells.extend(is_late.then_some(cell));
        rollout.control.clear();
        rollout.control.extend(composition.topology.reads.iter().map(|&state| places[state].1));
        forward(&layers, false, &network.weights, &mut rollout.control);
        Some(())
    };
    let run = |first: usize| {
        monitor.advance(0);
        let (mut rollouts, mut batch): (Vec<_>, _) = ((first..first + LANES).map(seed).collect(), tape.batch());
        for step in 0..steps {
            rollouts.retain_mut(|rollout| steer(rollout, 4 * step > 3 * steps).is_some());
            if rollouts.is_empty() {
                break;
            }
            for (lane, Rollout { state, control, .. }) in rollouts.iter().enumerate() {
                batch.load(lane, |var| {
                    Interval::point(match var {
                        Var::Input(input) => control[input].max(limits[input].lo).min(limits[input].hi),
                        Var::Disturbance(disturbance) => disturbances[disturbance],
                        _ => state[var.state().unwrap_or(0)],
                    })
                });
            }
            batch.run();
            for (lane, rollout) in rollouts.iter_mut().enumerate() {
                rollout.state.iter_mut().enumerate().for_each(|(state, x)| *x = batch.output(state).get(lane).mid());
            }
        }
        rollouts
    };
    let trapped: Vec<_> = (0..ROLLOUTS / LANES).into_par_iter().flat_map_iter(|batch| run(batch * LANES)).collect();
    let cores: std::collections::BTreeSet<_> =
        trapped.iter().flat_map(|rollout| rollout.late_cells.iter().copied()).collect();
    Traps { cores: cores.into_iter().collect(), share: trapped.len() as f64 / ROLLOUTS as f64 }
}
