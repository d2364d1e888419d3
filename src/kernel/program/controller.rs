//! A finished controller: what it is made of, and the [`Program`] that this comes to.

use std::sync::Arc;

use super::run::Results;
use super::{Cuts, DenseLayer, Domain, Op, Output, Program, Tables, Value};
use crate::kernel::arithmetic::{Binary, Interval, Precision};
use crate::kernel::lyapunov::ExportedRegion;
use crate::kernel::{Function, Graph, Grid, Input, Status, System};

/// All that a controller is made of.
pub struct Design<'d> {
    pub system: &'d System,
    pub grid: &'d Grid,
    /// What steers in place of local networks.
    pub policy: Option<&'d Function>,
    /// For each input, its value where nothing is proven, if the spec gives one.
    pub fallback: &'d [Option<Function>],
    /// The regions of attraction that are goals.
    pub handovers: &'d [Arc<ExportedRegion>],
    pub tables: Tables,
    pub cuts: Vec<Cuts>,
}

/// A function from a state to its inputs and its [`Status`].
pub struct Controller {
    program: Program,
    cell: Value,
    /// For each region of attraction that is a goal, whether its law acts.
    handovers: Vec<Value>,
    domain: Domain,
    states: Vec<Value>,
}

impl Design<'_> {
    /// Each input where nothing is proven: as the spec gives it, or else as `default` does, or else nearest to zero.
    pub fn fallback(&self, default: Option<&Function>) -> Function {
        if let Some(default) = default.filter(|_| self.fallback.iter().all(Option::is_none)) {
            return default.clone();
        }
        let graph = &mut Graph::default();
        let defaults = match default {
            Some(default) => graph.call(default, |_, _| None),
            None => self.system.inputs.iter().map(|input| graph.number(input.nearest_to_zero())).collect(),
        };
        let input = |(given, default): (&Option<Function>, _)| {
            given.as_ref().map_or(default, |given| graph.call(given, |_, _| None)[0])
        };
        let inputs: Vec<_> = self.fallback.iter().zip(defaults).map(input).collect();
        graph.extract(&inputs)
    }

    /// The cell on each axis, the cell's number, and the status. Only comparisons find them, so they are exact.
    fn locate(&mut self, program: &mut Program, states: &[Value]) -> (Vec<Value>, Value, Value) {
        let (mut cells, mut paths) = (Vec::new(), Vec::new());
        for (Cuts { starts, paths: own, .. }, &state) in self.cuts.iter().zip(states) {
            let piece = program.named("piece", Op::Search(state, starts.clone()));
            if own.len() == 1 {
                cells.push(piece);
                continue;
            }
            let by_piece =
                |entry: &dyn Fn(usize) -> usize| (0..starts.len()).map(|piece| entry(piece) as u32).collect();
            cells.push(program.named("column", Op::Lookup(piece, by_piece(&|piece| piece / own.len()))));
            paths.push((program.named("path", Op::Lookup(piece, by_piece(&|piece| own[piece % own.len()]))), 1));
        }
        let tables = &mut self.tables;
        let strides = tables.strides.iter().map(|&stride| stride as u32);
        let cell = program.named("cell", Op::Index(0, cells.iter().copied().zip(strides).collect()));
        let mut status =
            program.named(Tables::PATTERN_OF_CELL, Op::Lookup(cell, std::mem::take(&mut tables.pattern_of_cell)));
        if !paths.is_empty() {
            paths.push((status, tables.splits.pieces_per_root() as u32));
            let piece = program.push(Op::Index(0, paths));
            let statuses = tables.patterns.iter().map(|&status| status as u32).collect();
            status = program.named(Tables::PATTERNS, Op::Lookup(piece, statuses));
        }
        (cells, cell, status)
    }

    /// The outputs of the cell's network, if there are networks.
    fn network(&mut self, program: &mut Program, states: &[Value], cells: &[Value], cell: Value) -> Option<Vec<Value>> {
        let tables = Some(&mut self.tables).filter(|tables| tables.networks() > 0)?;
        let network =
            program.named(Tables::NETWORK_OF_CELL, Op::Lookup(cell, std::mem::take(&mut tables.network_of_cell)));
        let (topology, layers) = (&tables.topology, tables.topology.layers());
        let place = |&axis: &usize| {
            let (centres, scales) = (self.cuts[axis].centres.clone(), self.cuts[axis].scales.clone());
            program.named("place", Op::Scale { value: states[axis], cell: cells[axis], centres, scales })
        };
        let mut values: Vec<_> = topology.reads.iter().map(place).collect();
        // A network that reads no state is its last biases.
        let first = if values.is_empty() { layers.len() - 1 } else { 0 };
        for (depth, layer) in layers.iter().enumerate().skip(first) {
            let networks = tables.weights.chunks(topology.weights());
            let rows = networks.flat_map(|weights| weights[layer.start..layer.end()].chunks(layer.inputs + 1));
            let mut weights = Vec::with_capacity(tables.networks() * layer.units * (values.len() + 1));
            rows.for_each(|row| weights.extend_from_slice(&row[layer.inputs - values.len()..]));
            let dense = DenseLayer {
                network,
                inputs: values,
                units: layer.units,
                rectifies: depth + 1 < layers.len(),
                weights,
            };
            let dense = program.named(depth.to_string(), Op::Layer(dense));
            values = (0..layer.units).map(|unit| program.named("unit", Op::Unit(dense, unit))).collect();
        }
        Some(values)
    }

    pub fn assemble(mut self) -> Controller {
        let (system, precision) = (self.system, self.tables.precision);
        let mut program = Program::new(precision, system.state_names());
        let readings = program.readings();
        let domain = Domain::of_cells(system, self.grid, precision);
        let states = program.reduce(&domain, &readings);
        let (cells, cell, status) = self.locate(&mut program, &states);
        let mut status = program.within(&domain, &states, status);

        let fallback = self.fallback(self.policy);
        let mut wanted = program.call(&fallback, &states);
        let steering = match self.policy {
            Some(policy) => (self.fallback.iter().any(Option::is_some)).then(|| program.call(policy, &states)),
            None => self.network(&mut program, &states, &cells, cell),
        };
        if let Some(steering) = steering {
            let steers = program.named("steers", Op::Lookup(status, Status::ALL.map(|own| own.steers().into()).into()));
            wanted = program.choose(steers, &steering, &wanted);
        }

        let mut handovers = Vec::new();
        for region in self.handovers.iter().rev().filter(|region| region.handover_level > 0.0) {
            let states =
                if region.domain == domain { states.clone() } else { program.reduce(&region.domain, &readings) };
            let (holds, law) = region.handover(&mut program, &states);
            let [none, in_goal] = [Status::Uncertified, Status::InGoal].map(|status| program.whole(status as u32));
            let inside = program.push(Op::Select(holds, in_goal, none));
            let takes_over = program.within(&region.domain, &states, inside);
            status = program.push(Op::Select(takes_over, in_goal, status));
            wanted = program.choose(takes_over, &law, &wanted);
            handovers.push(takes_over);
        }

        let controls =
            system.inputs.iter().zip(wanted).map(|(input, wanted)| program.legalise(input, wanted)).collect();
        let columns = Some(system.input_names());
        program.outputs = vec![
            Output { name: "control", values: controls, columns },
            Output { name: "status", values: vec![status], columns: None },
        ];
        Controller { program, cell, handovers, domain, states }
    }
}

impl Program {
    fn choose(&mut self, condition: Value, yes: &[Value], no: &[Value]) -> Vec<Value> {
        yes.iter().zip(no).map(|(&yes, &no)| self.named("wanted", Op::Select(condition, yes, no))).collect()
    }

    /// Zero for what is not finite; then held in the range, or the nearest of a discrete input's values.
    pub fn legalise(&mut self, input: &Input, wanted: Value) -> Value {
        let precision = self.precision;
        let largest = precision.before(f64::INFINITY);
        let is_finite = self.named("finite", Op::Between(wanted, Interval { lo: -largest, hi: largest }));
        let zero = self.float(0.0);
        let finite = self.push(Op::Select(is_finite, wanted, zero));
        let limits = input.limits(precision);
        let least = self.float(limits.lo);
        if !input.is_discrete() {
            let raised = self.push(Op::Binary(Binary::Max, finite, least));
            let most = self.float(limits.hi);
            return self.named("control", Op::Binary(Binary::Min, raised, most));
        }
        input.switches(precision).into_iter().fold(least, |below, [threshold, value]| {
            let is_above = self.push(Op::Between(finite, Interval { lo: -precision.before(-threshold), hi: largest }));
            let above = self.float(value);
            self.named("control", Op::Select(is_above, above, below))
        })
    }
}

impl Controller {
    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn precision(&self) -> Precision {
        self.program.precision
    }

    /// The inputs and the status at a state, from the operations of `controller.onnx`.
    ///
    /// The state is first rounded to the controller's precision. `None` if it has the wrong length.
    pub fn evaluate(&self, state: &[f64]) -> Option<(Vec<f64>, Status)> {
        let [controls, status] = [0, 1].map(|output| &self.program.outputs[output].values);
        let read = |results: &Results| {
            (controls.iter().map(|&control| results.float(control)).collect(), Status::ALL[results.whole(status[0])])
        };
        (state.len() == self.states.len()).then(|| self.program.run(state, read))
    }

    /// Whether a region's law acts at a state.
    pub(crate) fn hands_over(&self, state: &[f64]) -> bool {
        self.program.run(state, |results| self.handovers.iter().any(|&handover| results.whole(handover) > 0))
    }

    /// The number of a state's cell.
    pub(crate) fn locate(&self, state: &[f64]) -> Option<usize> {
        self.program.run(state, |results| {
            let mut axes = self.domain.0.iter().zip(&self.states);
            axes.all(|(extent, &state)| extent.ends.contains(Interval::point(results.float(state))))
                .then_some(results.whole(self.cell))
        })
    }
}
