//! Where the pieces of cells go in one step under their cells' own networks.
//!
//! The network is part of the graph, with its weights as variables. On a piece it is enclosed by its
//! value at the centre and its slopes, which is a box of affine laws, as in `reach`.

use super::mesh::Mesh;
use crate::kernel::arithmetic::{Binary, Exact, Interval, LANES, vectorized};
use crate::kernel::program::Topology;
use crate::kernel::{Axis, Coordinates, Graph, Grid, Id, Splits, Tape, Var};
use crate::passes::closed_loop;
use crate::passes::compose::Composition;
use crate::passes::project::LocalNetwork;
use crate::search::Monitor;
use crate::spec::{Frame, Plant};

/// What a variable of the tape stands for, beside the states and disturbances.
#[derive(Clone, Copy)]
enum Parameter {
    Weight(usize),
    /// The scaled coordinate of a state on the piece.
    Place(usize),
    MidPlace(usize),
    PerRadius(usize),
    /// The export's rounding error for an input.
    Error(usize),
    /// The value of a discrete input.
    Choice(usize),
}

/// The first and the last piece that an image meets on one axis. Periodic ones are not wrapped.
pub type Stretch = [i32; 2];
/// An image that has no enclosure.
pub const UNKNOWN: Stretch = [i32::MAX, i32::MIN];

pub struct Imager<'a> {
    plant: &'a Plant,
    tape: Tape,
    parameters: Vec<Parameter>,
    limits: Vec<[Option<Exact>; 2]>,
    /// For each discrete input, where its float lies among the weights, and the value that each float stands for.
    choices: Vec<(usize, Vec<(f64, Interval)>)>,
    /// The axes that are worth splitting.
    pub moving: Vec<usize>,
}

fn network(graph: &mut Graph, topology: &Topology, weights: &[Id], places: &[Id]) -> Vec<Id> {
    let (zero, mut values) = (graph.number(0), places.to_vec());
    for (depth, layer) in topology.layers().iter().enumerate() {
        let unit = |unit: usize| {
            let row = &weights[layer.unit(unit)];
            let terms: Vec<_> = row.iter().zip(&values).map(|(&weight, &value)| graph.mul(weight, value)).collect();
            let sum = graph.total(terms.into_iter().chain([row[layer.inputs]]));
            if depth < topology.hidden.len() { graph.binary(Binary::Max, sum, zero) } else { sum }
        };
        values = (0..layer.units).map(unit).collect();
    }
    values
}

impl<'a> Imager<'a> {
    pub fn new(plant: &'a Plant, Composition { topology, precision, .. }: &Composition) -> Self {
        let (mut graph, inputs, reads) = (Graph::default(), &plant.system.inputs, &topology.reads);
        let continuous = (0..inputs.len()).filter(|&input| !inputs[input].is_discrete());
        let gains: Vec<_> = continuous.flat_map(|input| reads.iter().map(move |&state| (input, state))).collect();
        let controls = closed_loop::affine_controls(&mut graph, plant, &gains, Frame::Cell);
        let mut motions = crate::kernel::motions(&mut graph, &plant.system, &controls);
        motions.truncate(plant.system.states.len());
        let closed =
            graph.extract(&motions.iter().flat_map(|motion| [motion.step, motion.landing]).collect::<Vec<_>>());
        let is_still = |state: usize| graph.is_zero(motions[state].step);
        let felt = graph.vars(&motions.iter().map(|motion| motion.step).collect::<Vec<_>>());
        let moving =
            (0..motions.len()).filter(|&state| !is_still(state) || felt.contains(&Var::State(state))).collect();

        let (mut graph, mut parameters) = (Graph::default(), Vec::new());
        let mut declare = |graph: &mut Graph, parameter| {
            parameters.push(parameter);
            graph.var(Var::Law(parameters.len() - 1))
        };
        // Place `read` is variable `read`.
        let places: Vec<_> = reads.iter().map(|&state| declare(&mut graph, Parameter::Place(state))).collect();
        let middles: Vec<_> = reads.iter().map(|&state| declare(&mut graph, Parameter::MidPlace(state))).collect();
        let weights: Vec<_> =
            (0..topology.weights()).map(|index| declare(&mut graph, Parameter::Weight(index))).collect();
        let (on_piece, at_middle) =
            (network(&mut graph, topology, &weights, &places), network(&mut graph, topology, &weights, &middles));
        let mut law = Vec::new();
        for (index, input) in inputs.iter().enumerate() {
            let own = declare(
                &mut graph,
                if input.is_discrete() { Parameter::Choice(index) } else { Parameter::Error(index) },
            );
            law.push(if input.is_discrete() { own } else { graph.add(at_middle[index], own) });
        }
        let one = graph.number(1);
        for &(input, state) in &gains {
            let read = reads.partition_point(|&earlier| earlier < state);
            let slope = graph.derivatives(&[on_piece[input]], |var| (var == Var::Law(read)).then_some(one))[0];
            let per_radius = declare(&mut graph, Parameter::PerRadius(state));
            law.push(graph.mul(slope, per_radius));
        }
        let outputs = graph.call(&closed, |_, var| if let Var::Law(index) = var { Some(law[index]) } else { None });

        let output = topology.layers()[topology.hidden.len()];
        let choices = inputs.iter().enumerate().map(|(index, input)| {
            (
                output.unit(index).end - 1,
                input.values.iter().map(|value| (input.float_for(value, *precision), value.enclosure())).collect(),
            )
        });
        let limits = motions.into_iter().map(|motion| motion.limits).collect();
        Self { plant, tape: Tape::new(&graph, &outputs), parameters, limits, choices: choices.collect(), moving }
    }

    /// The work for one piece.
    pub fn cost(&self) -> u64 {
        (self.tape.cost() + 2 * self.tape.vars().len()) as u64
    }

    /// A stretch on each axis of `fine` for each piece in the queue. Root `r` is the cell at `roots[r]`.
    pub fn bound(
        &self,
        mesh: &Mesh,
        fine: &Grid,
        roots: &[(Coordinates, &LocalNetwork)],
        monitor: &dyn Monitor,
    ) -> Vec<Stretch> {
        let (splits, axes): (&Splits, _) = (mesh.splits(), fine.axes.len());
        let halvings: Vec<_> = (0..axes).map(|axis| splits.halvings(axis)).collect();
        let limits: Vec<_> = fine.axes.iter().zip(&self.limits).map(|(axis, limits)| axis.cells_of(limits)).collect();
        let disturbances: Vec<_> =
            self.plant.system.disturbances.iter().map(|disturbance| disturbance.range()).collect();
        mesh.bound(
            axes,
            || (self.tape.batch(), [usize::MAX; LANES]),
            |(batch, loaded), pieces, stretches| {
                monitor.advance(pieces.len());
                let located: Vec<_> = pieces.iter().map(|&piece| splits.locate(piece, axes)).collect();
                let index = |(root, inside): &(usize, Coordinates), axis: usize| {
                    (roots[*root].0[axis] << halvings[axis]) + inside[axis]
                };
                let place = |inside: &[usize], axis: usize, part: f64| {
                    (inside[axis] as f64 + part) * 2.0 / (1 << halvings[axis]) as f64 - 1.0
                };
                let same_roots = located.iter().zip(&*loaded).all(|(piece, root)| piece.0 == *root);
                located.iter().zip(loaded).for_each(|(piece, root)| *root = piece.0);
                for (slot, &var) in self.tape.vars().iter().enumerate() {
                    let register = batch.slot(slot);
                    let mut fill = |value: &dyn Fn(&(usize, Coordinates)) -> Interval| {
                        located.iter().enumerate().for_each(|(lane, piece)| register.set(lane, value(piece)))
                    };
                    match var {
                        Var::State(axis) => fill(&|piece| fine.axes[axis].cell(index(piece, axis))),
                        Var::Centre(axis) => fill(&|piece| fine.axes[axis].centre(index(piece, axis))),
                        Var::Local(axis) => {
                            fill(&|piece| Interval::symmetric(fine.axes[axis].radius(index(piece, axis)).hi))
                        }
                        Var::Disturbance(disturbance) => fill(&|_| disturbances[disturbance]),
                        Var::Input(_) | Var::Region(_) => fill(&|_| Interval::UNDEFINED),
                        Var::Law(parameter) => match self.parameters[parameter] {
                            Parameter::Place(axis) => {
                                fill(&|(_, inside)| Interval::new(place(inside, axis, 0.0), place(inside, axis, 1.0)))
                            }
                            Parameter::MidPlace(axis) => fill(&|(_, inside)| Interval::point(place(inside, axis, 0.5))),
                            _ if same_roots => {}
                            Parameter::Weight(weight) => {
                                fill(&|(root, _)| Interval::point(roots[*root].1.weights[weight]))
                            }
                            Parameter::Error(input) => {
                                fill(&|(root, _)| Interval::symmetric(roots[*root].1.errors[input]))
                            }
                            Parameter::PerRadius(axis) => {
                                fill(&|(root, _)| self.plant.grid.axes[axis].radius(roots[*root].0[axis]).recip())
                            }
                            Parameter::Choice(input) => fill(&|(root, _)| {
                                let (weight, values) = &self.choices[input];
                                let meant = values.iter().filter(|value| value.0 == roots[*root].1.weights[*weight]);
                                meant.map(|value| value.1).reduce(Interval::hull).unwrap_or(Interval::UNDEFINED)
                            }),
                        },
                    }
                }
                batch.run();
                for (axis, cuts) in fine.axes.iter().enumerate() {
                    let own: [usize; LANES] =
                        std::array::from_fn(|lane| located.get(lane).map_or(0, |piece| index(piece, axis)));
                    let covers = vectorized(
                        #[inline(always)]
                        || closed_loop::covers(cuts, &own, batch.output(2 * axis), batch.output(2 * axis + 1)),
                    );
                    for (lane, stretch) in stretches[axis..].iter_mut().step_by(axes).enumerate() {
                        *stretch = covers.get(lane).map_or(UNKNOWN, |offsets| {
                            held(cuts, limits[axis], offsets.map(|offset| own[lane] as i64 + offset))
                        });
                    }
                }
            },
        )
    }
}

#[inline]
fn held(axis: &Axis, [least, most]: [i64; 2], [first, last]: [i64; 2]) -> Stretch {
    let cells = axis.cells() as i64;
    match axis.wrap(first).filter(|_| axis.is_periodic()) {
        Some(wrapped) => [wrapped as i32, (wrapped as i64 + (last - first).min(cells - 1)) as i32],
        // The cell is safe, so what seems to leave the grid is only slack in the bound.
        None => [first, last].map(|index| index.max(least).min(most).clamp(0, cells - 1) as i32),
    }
}
