//! The composed networks as a [`Law`]: each piece of a cell steps under the cell's own network.
//!
//! The network is part of the graph, with its weights as variables. On a piece it is enclosed by its
//! value at the centre and its slopes, which is a box of affine laws, as in `reach`.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::law::{Law, Obstruction, side_on};
use super::mesh::{Mesh, Side};
use crate::kernel::arithmetic::{Binary, Exact, Interval, Lanes, vectorized};
use crate::kernel::program::Topology;
use crate::kernel::{Axis, Graph, Id, Tape, Var};
use crate::passes::closed_loop;
use crate::passes::compose::Composition;
use crate::passes::project::LocalNetwork;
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

/// The networks that replace those of the composition, by cell.
pub type Repairs = FxHashMap<usize, Arc<LocalNetwork>>;

/// The plant's step under a network of the composition's shape.
pub struct Template<'a> {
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
    let zero = graph.number(0);
    let mut values = places.to_vec();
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

impl<'a> Template<'a> {
    pub fn new(plant: &'a Plant, Composition { topology, precision, .. }: &Composition) -> Self {
        let mut graph = Graph::default();
        let inputs = &plant.system.inputs;
        let reads = &topology.reads;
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

        let mut graph = Graph::default();
        let mut parameters = Vec::new();
        let mut declare = |graph: &mut Graph, parameter| {
            parameters.push(parameter);
            graph.var(Var::Law(parameters.len() - 1))
        };
        // Place `read` is variable `read`.
        let places: Vec<_> = reads.iter().map(|&state| declare(&mut graph, Parameter::Place(state))).collect();
        let middles: Vec<_> = reads.iter().map(|&state| declare(&mut graph, Parameter::MidPlace(state))).collect();
        let weights: Vec<_> =
            (0..topology.weights()).map(|index| declare(&mut graph, Parameter::Weight(index))).collect();
        let on_piece = network(&mut graph, topology, &weights, &places);
        let at_middle = network(&mut graph, topology, &weights, &middles);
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
}

#[derive(Clone, Copy)]
pub struct Networks<'n> {
    pub template: &'n Template<'n>,
    pub composition: &'n Composition,
    pub repairs: &'n Repairs,
}

impl<'n> Networks<'n> {
    pub fn of(self, cell: usize) -> Option<&'n LocalNetwork> {
        self.repairs.get(&cell).or(self.composition.network(cell)).map(Arc::as_ref)
    }
}

impl Law for Networks<'_> {
    fn cost(&self) -> u64 {
        (self.template.tape.cost() + 2 * self.template.tape.vars().len()) as u64
    }

    fn bounder(&self, mesh: &Mesh<'_>) -> impl FnMut(&[usize], &mut [Side], &mut [Option<Obstruction>]) {
        let Template { plant, tape, parameters, limits, choices, .. } = self.template;
        let axes = &mesh.fine.axes;
        let halvings: Vec<_> = (0..axes.len()).map(|axis| mesh.splits.halvings(axis)).collect();
        let limits: Vec<_> = axes.iter().zip(limits).map(|(axis, limits)| axis.cells_of(limits)).collect();
        let disturbances: Vec<_> = plant.system.disturbances.iter().map(|disturbance| disturbance.range()).collect();
        let mut batch = tape.batch();
        // The cell whose weights each lane holds.
        let mut loaded = Vec::new();
        move |pieces, sides, obstructions| {
            let places = mesh.places(pieces);
            // The scaled coordinate, in its cell, of the point that lies `part` of the way through a piece.
            let scaled = |lane: usize, axis: usize, part: f64| {
                let pieces = 1 << halvings[axis];
                ((places[axis][lane] & (pieces - 1)) as f64 + part) * 2.0 / pieces as f64 - 1.0
            };
            let cells: Vec<_> = pieces.iter().map(|&piece| mesh.cell(piece)).collect();
            let is_loaded = loaded.starts_with(&cells);
            let networks: Vec<_> = cells.iter().filter(|_| !is_loaded).map(|&cell| self.of(cell)).collect();
            loaded = cells;
            for (slot, &var) in tape.vars().iter().enumerate() {
                let register = batch.slot(slot);
                let lanes = pieces.len();
                let of_network = |register: &mut Lanes, value: &dyn Fn(&LocalNetwork) -> Interval| {
                    fill(register, lanes, |lane| networks[lane].map_or(Interval::UNDEFINED, value));
                };
                match var {
                    Var::State(axis) => fill(register, lanes, |lane| axes[axis].cell(places[axis][lane])),
                    Var::Centre(axis) => fill(register, lanes, |lane| axes[axis].centre(places[axis][lane])),
                    Var::Local(axis) => {
                        fill(register, lanes, |lane| Interval::symmetric(axes[axis].radius(places[axis][lane]).hi));
                    }
                    Var::Disturbance(disturbance) => fill(register, lanes, |_| disturbances[disturbance]),
                    Var::Input(_) | Var::Region(_) => fill(register, lanes, |_| Interval::UNDEFINED),
                    Var::Law(parameter) => match parameters[parameter] {
                        Parameter::Place(axis) => {
                            fill(register, lanes, |lane| {
                                Interval::new(scaled(lane, axis, 0.0), scaled(lane, axis, 1.0))
                            });
                        }
                        Parameter::MidPlace(axis) => {
                            fill(register, lanes, |lane| Interval::point(scaled(lane, axis, 0.5)))
                        }
                        _ if is_loaded => {}
                        Parameter::PerRadius(axis) => fill(register, lanes, |lane| {
                            plant.grid.axes[axis].radius(places[axis][lane] >> halvings[axis]).recip()
                        }),
                        Parameter::Weight(weight) => of_network(register, &|own| Interval::point(own.weights[weight])),
                        Parameter::Error(input) => of_network(register, &|own| Interval::symmetric(own.errors[input])),
                        Parameter::Choice(input) => of_network(register, &|own| {
                            let (weight, values) = &choices[input];
                            let meant = values.iter().filter(|value| value.0 == own.weights[*weight]);
                            meant.map(|value| value.1).reduce(Interval::hull).unwrap_or(Interval::UNDEFINED)
                        }),
                    },
                }
            }
            batch.run();
            for (axis, cuts) in axes.iter().enumerate() {
                let own = &places[axis];
                let covers = vectorized(
                    #[inline(always)]
                    || closed_loop::covers(cuts, own, batch.output(2 * axis), batch.output(2 * axis + 1)),
                );
                for (lane, side) in sides[axis..].iter_mut().step_by(axes.len()).enumerate() {
                    let stretch = covers.get(lane).map(|offsets| offsets.map(|offset| own[lane] as i64 + offset));
                    match stretch.and_then(|stretch| held(cuts, limits[axis], stretch)) {
                        Some(found) => *side = found,
                        None => obstructions[lane] = Some(Obstruction::Undefined),
                    }
                }
            }
        }
    }
}

#[inline]
fn fill(register: &mut Lanes, lanes: usize, value: impl Fn(usize) -> Interval) {
    (0..lanes).for_each(|lane| register.set(lane, value(lane)));
}

#[inline]
fn held(axis: &Axis, [least, most]: [i64; 2], stretch: [i64; 2]) -> Option<Side> {
    // The cell is safe, so what seems to leave the grid is only slack in the bound.
    let inside = |index: i64| index.max(least).min(most).clamp(0, axis.cells() as i64 - 1);
    side_on(axis, if axis.is_periodic() { stretch } else { stretch.map(inside) })
}
