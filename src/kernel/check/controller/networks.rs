//! Encloses a local network on a box by one affine law, whose offset is an interval.

use crate::kernel::arithmetic::{Exact, Interval};
use crate::kernel::program::{Layer, Rounding, Tables};
use crate::kernel::{Floats, Function, Graph, Grid, System, Var};

/// Bounds the relative rounding error of a sum over the widest layer, with room for the bound's own.
const SLACK: f64 = 256.0 * f64::EPSILON;
const UNDERFLOW: f64 = 1e-300;

pub struct Networks<'n> {
    system: &'n System,
    grid: &'n Grid,
    tables: &'n Tables,
    layers: Vec<Layer>,
    /// For each network and each input, how far the export may be from exact arithmetic.
    errors: Vec<Vec<f64>>,
}

/// The values of [`Networks::law`]'s variables on one box.
#[derive(Default)]
pub struct Law {
    pub values: Vec<Interval>,
    /// For each state, how much of the offsets' widths is due to its side.
    pub branching_scores: Floats,
    /// For each unit: its value at the centre, its error, and its rise along each read state.
    forms: [Vec<f64>; 2],
}

impl<'n> Networks<'n> {
    pub fn new(system: &'n System, grid: &'n Grid, tables: &'n Tables) -> Self {
        let (layers, rounding) =
            (tables.topology.layers(), Rounding::new(system, grid, &tables.topology.reads, tables.precision));
        let errors = |weights: &[f64]| {
            let (features, output) = (rounding.features(&layers, weights), layers[layers.len() - 1]);
            (0..output.units).map(|input| rounding.error(&weights[output.unit(input)], &features)).collect()
        };
        Self {
            system,
            grid,
            tables,
            errors: tables.weights.chunks(tables.topology.weights()).map(errors).collect(),
            layers,
        }
    }

    /// The most that an export's rounding moves a control.
    pub fn control_error(&self) -> f64 {
        self.errors.iter().flatten().fold(0.0, |most, &own| own.max(most))
    }

    /// Each input as offset + Σ gain (x - middle). `Var::Law` counts the middles, then each input's offset and gains.
    pub fn law(&self) -> Function {
        let (graph, reads) = (&mut Graph::default(), &self.tables.topology.reads);
        let mut numbers = (0..).map(Var::Law);
        let mut fresh = |graph: &mut Graph| graph.var(numbers.next().unwrap_or(Var::Law(0)));
        let shift = |&state: &usize| {
            let (own, middle) = (graph.var(Var::State(state)), fresh(graph));
            graph.sub(own, middle)
        };
        let shifts: Vec<_> = reads.iter().map(shift).collect();
        let input = |_| {
            shifts.iter().fold(fresh(graph), |law, &shift| {
                let gain = fresh(graph);
                let term = graph.mul(gain, shift);
                graph.add(law, term)
            })
        };
        let inputs: Vec<_> = (0..self.system.inputs.len()).map(input).collect();
        graph.extract(&inputs)
    }

    fn weights(&self, cell: usize) -> (&[f64], &[f64]) {
        let (network, size) = (self.tables.network_of_cell[cell] as usize, self.tables.topology.weights());
        (&self.tables.weights[network * size..][..size], &self.errors[network])
    }

    /// An input's float, if it is the same on all of the cell.
    pub fn constant(&self, cell: usize, input: usize) -> Option<f64> {
        let (weights, errors) = self.weights(cell);
        let (bias, factors) = weights[self.layers[self.layers.len() - 1].unit(input)].split_last()?;
        (errors[input] == 0.0 && factors.iter().all(|&factor| factor == 0.0)).then_some(*bias)
    }

    /// The value of a discrete input in a cell. None if its network gives anything else.
    pub fn choice(&self, cell: usize, input: usize) -> Option<&'n Exact> {
        let (own, float) = (&self.system.inputs[input], self.constant(cell, input)?);
        own.values.iter().find(|value| own.float_for(value, self.tables.precision) == float)
    }

    /// `sides` lie in the cell at `at`, up to rounding.
    pub fn enclose(&self, (cell, at): (usize, &[usize]), sides: &[Interval], law: &mut Law) {
        let (reads, (weights, errors)) = (&self.tables.topology.reads, self.weights(cell));
        let (width, [forms, next]) = (2 + reads.len(), &mut law.forms);
        law.branching_scores = smallvec::smallvec![0.0; sides.len()];
        forms.clear();
        forms.resize(reads.len() * width, 0.0);
        for (read, (&state, form)) in reads.iter().zip(forms.chunks_mut(width)).enumerate() {
            let (axis, side) = (&self.grid.axes[state], sides[state]);
            let scale = axis.radius(at[state]).recip();
            let (centre, rise) = (
                (Interval::point(side.mid()) - axis.centre(at[state])) * scale,
                Interval::point(side.radius()) * scale,
            );
            (form[0], form[1], form[2 + read]) = (centre.mid(), centre.radius() + rise.radius(), rise.mid());
        }
        for (depth, layer) in self.layers.iter().enumerate() {
            next.clear();
            next.resize(layer.units * width, 0.0);
            for (unit, form) in next.chunks_mut(width).enumerate() {
                let row = &weights[layer.unit(unit)];
                (form[0], form[1]) = (row[layer.inputs], SLACK * row[layer.inputs].abs() + UNDERFLOW);
                for (weight, input) in row.iter().zip(forms.chunks(width)) {
                    form[1] += weight.abs() * (input[1] + SLACK * input.iter().map(|entry| entry.abs()).sum::<f64>());
                    [0].into_iter().chain(2..width).for_each(|index| form[index] += weight * input[index]);
                }
                if depth + 1 < self.layers.len() {
                    let loss = rectify(form) * self.pull(weights, depth, unit)
                        / form[2..].iter().fold(UNDERFLOW, |sum, rise| sum + rise.abs());
                    reads
                        .iter()
                        .zip(&form[2..])
                        .for_each(|(&state, rise)| law.branching_scores[state] += loss * rise.abs());
                }
            }
            std::mem::swap(forms, next);
        }
        law.values.clear();
        law.values.extend(reads.iter().map(|&state| Interval::point(sides[state].mid())));
        for (input, form) in forms.chunks(width).enumerate() {
            let spread = form[2..].iter().map(|rise| rise.abs()).sum::<f64>();
            let offset = Interval::point(form[0])
                + Interval::symmetric((form[1] + errors[input]) * (1.0 + SLACK) + SLACK * spread);
            law.values.push(self.constant(cell, input).map_or(offset, Interval::point));
            law.values.extend(
                reads.iter().zip(&form[2..]).map(|(&state, rise)| Interval::point(rise / sides[state].radius())),
            );
        }
    }

    /// How strongly the next layer reads a unit.
    fn pull(&self, weights: &[f64], depth: usize, unit: usize) -> f64 {
        let next = self.layers[depth + 1];
        (0..next.units).map(|own| weights[next.unit(own)][unit].abs()).sum()
    }
}

/// Makes a form that of its ReLU: the chord, less half of the gap below it. Returns that half.
fn rectify(form: &mut [f64]) -> f64 {
    let size = form.iter().map(|entry| entry.abs()).sum::<f64>();
    let radius = form[1..].iter().map(|entry| entry.abs()).sum::<f64>() + SLACK * size;
    let (lo, hi) = (form[0] - radius, form[0] + radius);
    let slope = if lo >= 0.0 {
        1.0
    } else if hi <= 0.0 {
        0.0
    } else {
        hi / (hi - lo)
    };
    let half_gap = if lo >= 0.0 || hi <= 0.0 { 0.0 } else { -0.5 * slope * lo };
    form.iter_mut().for_each(|entry| *entry *= slope);
    (form[0], form[1]) = (form[0] + half_gap, form[1] + half_gap + if half_gap == 0.0 { 0.0 } else { SLACK * size });
    half_gap
}
