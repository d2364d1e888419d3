//! The Lyapunov function: v(x) = |φ(z) - φ(z*)|² + floor² |z - z*|², with z = frame (x - centre).
//!
//! φ is a tanh network with biases, so the region need not be symmetric. Without layers, v is quadratic.

use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};

use super::Chart;
use super::terms::{affine, exact, offsets_from};
use crate::kernel::arithmetic::Noise;
use crate::kernel::arithmetic::{Binary, Exact, Interval, Unary};
use crate::kernel::{Function, Graph, Id, Node, Tape, Var};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dense {
    /// A row for each unit.
    pub weights: Vec<Vec<f64>>,
    pub biases: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LyapunovFunction {
    /// The floats nearest to the equilibrium.
    pub centre: Vec<f64>,
    pub frame: Vec<Vec<f64>>,
    /// All but the last apply tanh.
    pub layers: Vec<Dense>,
    pub floor: f64,
}

impl LyapunovFunction {
    /// The units of each tanh layer.
    pub fn hidden(&self) -> Vec<usize> {
        self.layers.iter().rev().skip(1).rev().map(|layer| layer.biases.len()).collect()
    }

    /// Whether the sizes fit one another, and `states` states.
    pub fn fits(&self, states: usize) -> bool {
        let has_shape = |rows: &[Vec<f64>], shape: [usize; 2]| {
            rows.len() == shape[0] && rows.iter().all(|row| row.len() == shape[1])
        };
        let next = |inputs, layer: &Dense| {
            has_shape(&layer.weights, [layer.biases.len(), inputs]).then_some(layer.biases.len())
        };
        self.centre.len() == states
            && has_shape(&self.frame, [states; 2])
            && self.layers.iter().try_fold(states, next).is_some()
    }

    /// The terms whose squares v sums, before their values at the equilibrium are taken off.
    pub fn raw_features(&self) -> Function {
        let graph = &mut Graph::default();
        let offsets = offsets_from(graph, &self.centre);
        let z: Vec<_> = self.frame.iter().map(|row| affine(graph, 0.0, row, &offsets)).collect();
        let mut values = z.clone();
        for (depth, Dense { weights, biases }) in self.layers.iter().enumerate() {
            let unit = |(row, &bias): (&Vec<f64>, &f64)| {
                let sum = affine(graph, bias, row, &values);
                if depth + 1 < self.layers.len() { graph.unary(Unary::Tanh, sum) } else { sum }
            };
            values = weights.iter().zip(biases).map(unit).collect();
        }
        values.truncate(self.layers.last().map_or(0, |last| last.biases.len()));
        values.extend(z.into_iter().map(|z| graph.scale(z, exact(self.floor))));
        graph.extract(&values)
    }

    /// The terms whose squares v sums, for an equilibrium somewhere in `equilibrium`.
    pub fn features(&self, equilibrium: &[Interval]) -> Function {
        let Function { mut graph, outputs } = self.raw_features();
        let at_rest = Tape::new(&graph, &outputs)
            .enclose(|var| var.state().map_or(Interval::UNDEFINED, |state| equilibrium[state]));
        let centred = |((feature, value), index): ((_, Interval), u32)| {
            let ends = [value.lo, value.hi].map(|end| graph.number(exact(end)));
            let value = graph.binary(Binary::Hull, ends[0], ends[1]);
            let value = graph.unary(Unary::Fence(index), value);
            graph.sub(feature, value)
        };
        let outputs: Vec<_> = outputs.into_iter().zip(at_rest).zip(0..).map(centred).collect();
        graph.extract(&outputs)
    }

    /// The half-widths of the box around the ellipsoid |z| <= 1.
    pub fn shape(&self) -> Option<Vec<f64>> {
        let inverse = DMatrix::from_fn(self.centre.len(), self.centre.len(), |row, column| self.frame[row][column])
            .try_inverse()?;
        Some(inverse.row_iter().map(|row| row.iter().map(|x| x * x).sum::<f64>().sqrt()).collect())
    }
}

impl Function {
    /// The sum of the outputs' squares.
    pub fn sum_of_squares(&self) -> Self {
        let mut graph = self.graph.clone();
        let squares: Vec<_> = self.outputs.iter().map(|&output| graph.power(output, 2)).collect();
        Self { outputs: vec![graph.total(squares)], graph }
    }

    /// For sums and tanh alone: the outputs in `graph`, and by how much they change if the states do by `steps`.
    ///
    /// With tanh(a + d) - tanh(a) = tanh(d) (1 - tanh(a) tanh(a + d)), every slack is a small part of the change.
    pub(super) fn with_changes(&self, graph: &mut Graph, steps: &[Id]) -> Vec<[Id; 2]> {
        let mut pairs = vec![[steps[0]; 2]; self.graph.size()];
        for id in self.graph.needed_by(&self.outputs) {
            pairs[id.index()] = match self.graph.node(id) {
                Node::Var(var) => [graph.var(*var), steps[var.axis()]],
                Node::Sum(constant, terms) => {
                    let part = |part: usize| {
                        terms
                            .iter()
                            .map(|(term, factor)| (pairs[term.index()][part], factor.clone()))
                            .collect::<Vec<_>>()
                    };
                    [graph.sum(constant.clone(), part(0)), graph.sum(Exact::ZERO, part(1))]
                }
                Node::Unary(Unary::Tanh, input) => {
                    let [input, change] = pairs[input.index()];
                    // Fenced, so that this stays a sum of two.
                    let parts = [input, change].map(|part| graph.unary(Unary::Fence(0), part));
                    let [before, change, after] =
                        [input, change, graph.total(parts)].map(|x| graph.unary(Unary::Tanh, x));
                    let both = graph.mul(before, after);
                    let slope = graph.sum(Exact::ONE, [(both, (-1).into())]);
                    [before, graph.mul(change, slope)]
                }
                _ => [graph.call(&self.graph.extract(&[id]), |_, _| None)[0], graph.number(0)],
            };
        }
        self.outputs.iter().map(|output| pairs[output.index()]).collect()
    }
}

/// How far an export's v may be from the true one.
#[derive(Clone, Copy, Debug)]
pub struct RoundingBound {
    /// Of the features, as a length.
    absolute: f64,
    relative: f64,
}

impl RoundingBound {
    /// `features` are those of a [`LyapunovFunction`].
    pub fn new(features: &Function, chart: &Chart) -> Self {
        let precision = chart.precision;
        let (graph, ranges, point) = (&features.graph, chart.ranges(), Interval::point);
        // For each node, bounds on its size and on its error.
        let mut bounds = vec![[Interval::ZERO; 2]; graph.size()];
        for id in graph.needed_by(&features.outputs) {
            let (noise, size, carried) = match (graph.constant(id), graph.node(id)) {
                (Some(value), _) => (Noise::sum(0, precision), value.abs(), point(value.hi) - point(value.lo)),
                (_, Node::Var(Var::State(state))) => {
                    (Noise::NONE, ranges[*state].abs(), point(chart.shift_error(*state)))
                }
                (_, Node::Sum(constant, terms)) => {
                    // A factor that underflows is off by more than a rounding.
                    let lost = terms.iter().fold(Interval::ZERO, |sum, term| sum + bounds[term.0.index()][0]);
                    let lost = lost * point(f32::MIN_POSITIVE.into());
                    let weighted = |part: usize| {
                        terms.iter().fold(Interval::ZERO, |sum, (term, factor)| {
                            sum + factor.enclosure().abs() * bounds[term.index()][part]
                        })
                    };
                    (Noise::sum(terms.len(), precision), constant.enclosure().abs() + weighted(0), weighted(1) + lost)
                }
                (_, Node::Unary(Unary::Tanh, input)) => {
                    (Noise::elementary(precision), Interval::ONE, bounds[input.index()][1])
                }
                _ => (Noise::NONE, Interval::UNDEFINED, Interval::UNDEFINED),
            };
            bounds[id.index()] = [size, carried + point(noise.at((size + carried).hi))];
        }
        let squares =
            features.outputs.iter().fold(Interval::ZERO, |sum, output| sum + bounds[output.index()][1].square());
        let relative =
            Noise::sum(features.outputs.len(), precision).relative + 2.0 * Noise::elementary(precision).relative;
        Self { absolute: squares.sqrt().hi, relative }
    }

    /// Bounds the error where the true v is at most `value`.
    pub fn at(self, value: f64) -> f64 {
        let (value, absolute) = (Interval::point(value).abs(), Interval::point(self.absolute));
        let moved = absolute * (value.sqrt() + value.sqrt() + absolute);
        (moved + Interval::point(self.relative) * (value + moved) + Interval::point(f32::MIN_POSITIVE.into())).hi
    }

    /// An export's v is at most `level` if the true one is at most the first of these, and not if it passes the second.
    pub fn around(self, level: f64) -> [f64; 2] {
        // The error grows with v, though ever more slowly, so a v that it cannot bridge is found by doubling.
        let mut gaps = std::iter::successors(Some(self.at(level)), |gap| Some(2.0 * gap).filter(|gap| gap.is_finite()));
        let above = gaps.find(|&gap| self.at(level + gap) < 0.5 * gap).map_or(f64::MAX, |gap| level + gap);
        [(level - self.at(level)).next_down().max(-f64::MAX), above]
    }
}
