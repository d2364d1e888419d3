//! The inputs under a box of affine laws, and the cells that a step then reaches.

use crate::kernel::arithmetic::{Interval, LANES, Lanes};
use crate::kernel::{Axis, Covers, Graph, Id, Input, Var};
use crate::spec::{Frame, Plant};

/// The cells of `axis` that the states of the cells `from` can reach, from the enclosures of a [`Motion`](crate::kernel::Motion).
#[inline(always)]
pub fn covers(axis: &Axis, from: &[usize; LANES], step: &Lanes, landing: &Lanes) -> Covers {
    let mut covers = axis.covers(from, landing);
    keep_direction(&mut covers, step);
    covers
}

/// A state that cannot fall does not leave its cell downward, however near to the face it is; likewise upward.
#[inline(always)]
pub fn keep_direction(covers: &mut Covers, step: &Lanes) {
    for lane in 0..LANES {
        let Interval { lo, hi } = covers.cells.get(lane);
        let (rises, falls) = (step.lo[lane] >= 0.0, step.hi[lane] <= 0.0);
        covers.cells.set(
            lane,
            Interval { lo: if rises & (lo < 0.0) { 0.0 } else { lo }, hi: if falls & (hi > 0.0) { 0.0 } else { hi } },
        );
    }
}

/// The inputs under a law. `Var::Law(i)` is the offset of input `i`; the `gains` follow, in order.
pub fn affine_controls(graph: &mut Graph, plant: &Plant, gains: &[(usize, usize)], frame: Frame) -> Vec<Id> {
    let control = |(index, input): (usize, &Input)| {
        let mut law = graph.var(Var::Law(index));
        for (slot, &(_, state)) in gains.iter().enumerate().filter(|(_, gain)| gain.0 == index) {
            let gain = graph.var(Var::Law(plant.system.inputs.len() + slot));
            let position = graph.var(if frame == Frame::World { Var::State(state) } else { Var::Local(state) });
            let term = graph.mul(gain, position);
            law = graph.add(law, term);
        }
        if input.is_discrete() { law } else { input.saturated(graph, law) }
    };
    plant.system.inputs.iter().enumerate().map(control).collect()
}
