//! A validated enclosure of a differential equation over one period, written as expression graphs.
//!
//! Each substep finds a box that the flow cannot leave (by Picard's operator, checked), takes a Taylor
//! polynomial of the undisturbed flow, and bounds the true flow's distance from it by the remainder
//! and the variational equation. Inputs are held; a disturbance may take any value at any time.
//!
//! Here a node often stands for a set. Each set is fenced, so that the graph, which folds nodes as
//! single values, never cancels one against another.

use crate::kernel::arithmetic::{Binary, Exact, Interval, Unary};
use crate::kernel::{Disturbance, Function, Graph, Id, Node, Rates, State, Var};

const ORDER: usize = 3;
/// The most that the Jacobian's spectral radius times a substep should be.
const STIFFNESS_PER_SUBSTEP: f64 = 0.2;
const MAX_SUBSTEPS: usize = 48;
const PICARD_ROUNDS: usize = 3;
const ERROR_ROUNDS: usize = 4;

/// What the true flow adds to [`System::next`](crate::kernel::System::next). Each function of the states has an output for each.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Flow {
    pub rates: Function,
    /// One constant.
    pub period: Function,
    /// Encloses the true next state less the polynomial one. Undefined where that cannot be shown.
    pub slack: Function,
    /// Encloses the step with no use of a Jacobian. Present if the rates have kinks, jumps or stops.
    pub rough: Option<Function>,
    /// Encloses the state less its start, at all times of the period.
    pub flowpipe: Function,
}

impl Flow {
    /// The same flow in other variables. `restate` is told whether a function is a whole step.
    pub fn map(&self, restate: impl Fn(&Function, bool) -> Function) -> Self {
        Self {
            rates: restate(&self.rates, false),
            period: self.period.clone(),
            slack: restate(&self.slack, false),
            rough: self.rough.as_ref().map(|rough| restate(rough, true)),
            flowpipe: restate(&self.flowpipe, false),
        }
    }

    pub fn period(&self) -> Interval {
        self.period.graph.constant(self.period.outputs[0]).unwrap_or(Interval::UNDEFINED)
    }
}

pub struct Equation<'a> {
    pub rates: &'a Function,
    pub period: &'a Function,
    pub states: &'a [State],
    pub saturating: &'a [bool],
    pub disturbances: &'a [Disturbance],
}

/// The graphs would have more nodes than allowed.
pub struct TooComplex;

struct Builder<'a> {
    equation: &'a Equation<'a>,
    graph: Graph,
    rates: Rates<'a>,
    /// The states that some rate depends on.
    felt: Vec<bool>,
    step: Id,
    fences: u32,
}

/// The undisturbed flow's time derivatives over their factorials, and the rates' Jacobian.
struct Expansion {
    /// Orders 1 to `ORDER + 1`.
    taylor: Vec<Function>,
    /// A column for each state, then each disturbance.
    jacobian: Vec<Function>,
}

fn at(graph: &mut Graph, function: &Function, point: &[Id]) -> Vec<Id> {
    graph.call(function, |_, var| var.state().map(|state| point[state]))
}

impl Equation<'_> {
    fn nominal(&self, graph: &mut Graph, disturbance: usize) -> Id {
        graph.number((&self.disturbances[disturbance].lo + &self.disturbances[disturbance].hi).scaled(1, 2))
    }

    fn expansion(&self, max_nodes: usize) -> Result<Expansion, TooComplex> {
        let graph = &mut Graph::default();
        let (rates, one) = (graph.call(self.rates, |_, _| None), graph.number(1));
        let vars = (0..self.states.len()).map(Var::State).chain((0..self.disturbances.len()).map(Var::Disturbance));
        let jacobian = vars.map(|own| {
            let column = graph.derivatives(&rates, |var| (var == own).then_some(one));
            graph.extract(&column)
        });
        let jacobian = jacobian.collect();
        let nominal = graph.substitute(&rates, |graph, var| {
            if let Var::Disturbance(disturbance) = var { Some(self.nominal(graph, disturbance)) } else { None }
        });
        let (mut term, mut taylor) = (nominal.clone(), vec![graph.extract(&nominal)]);
        for order in 2..=ORDER as u64 + 1 {
            let derivative = graph.derivatives(&term, |var| var.state().map(|state| nominal[state]));
            term = derivative.into_iter().map(|id| graph.scale(id, Exact::ONE.scaled(1, order))).collect();
            taylor.push(graph.extract(&term));
            if graph.bulk() > max_nodes {
                return Err(TooComplex);
            }
        }
        Ok(Expansion { taylor, jacobian })
    }

    /// Enough substeps for the stiffest of some sample points, leaving out the few stiffest of all.
    fn substeps(&self, jacobian: &[Function], range_of: &dyn Fn(Var) -> Interval) -> usize {
        const SAMPLES: usize = 64;
        let states = self.states.len();
        let tapes: Vec<_> = jacobian[..states].iter().map(|column| column.tape()).collect();
        let radius = |sample: usize| {
            let point = |var: Var| {
                let (range, axis) = (
                    range_of(var),
                    match var {
                        Var::State(i) => i,
                        Var::Input(i) => states + i,
                        _ => 0,
                    },
                );
                Interval::point(
                    range.lo + range.width() * ((sample as f64 + 0.5) * (2.0 + 1.3 * axis as f64).sqrt()).fract(),
                )
            };
            let columns: Vec<_> = tapes.iter().map(|tape| tape.enclose(point)).collect();
            let (mut vector, mut growth) = (vec![1.0; states], 1.0);
            for round in 0..32 {
                vector = (0..states)
                    .map(|row| columns.iter().zip(&vector).map(|(column, x)| column[row].magnitude() * x).sum())
                    .collect();
                let length = vector.iter().sum::<f64>() + f64::MIN_POSITIVE;
                vector.iter_mut().for_each(|x| *x /= length);
                growth *= if round >= 16 { length.sqrt().sqrt().sqrt().sqrt() } else { 1.0 };
            }
            growth
        };
        let mut radii: Vec<f64> = (0..SAMPLES).map(radius).filter(|radius| radius.is_finite()).collect();
        radii.sort_by(f64::total_cmp);
        let period = self.period.graph.constant(self.period.outputs[0]).map_or(0.0, |period| period.hi);
        let stiffness = period * radii.get(radii.len() * 15 / 16).unwrap_or(&0.0);
        ((stiffness / STIFFNESS_PER_SUBSTEP).ceil() as usize).clamp(1, MAX_SUBSTEPS)
    }

    /// The polynomial next state, and what the true flow adds to it.
    pub fn enclose(
        &self,
        range_of: &dyn Fn(Var) -> Interval,
        max_nodes: usize,
    ) -> Result<(Function, Flow), TooComplex> {
        let expansion = self.expansion(max_nodes / 16)?;
        let substeps = self.substeps(&expansion.jacobian, range_of);
        if expansion.taylor.iter().map(|term| term.graph.bulk()).sum::<usize>() * substeps > max_nodes / 4 {
            return Err(TooComplex);
        }
        let mut graph = Graph::default();
        let period = graph.call(self.period, |_, _| None)[0];
        let (step, vars) =
            (graph.scale(period, Exact::ONE.scaled(1, substeps as u64)), self.rates.graph.vars(&self.rates.outputs));
        let felt =
            (0..self.states.len()).map(|state| vars.contains(&Var::State(state)) || self.saturating[state]).collect();
        let mut builder =
            Builder { equation: self, graph, rates: Rates::new(self.rates, self.states), felt, step, fences: 0 };

        let (next, slack, mut flowpipe) = builder.refined(&expansion, substeps);
        let has_guard = |function: &Function| {
            function
                .graph
                .needed_by(&function.outputs)
                .iter()
                .any(|&id| matches!(function.graph.node(id), Node::Unary(Unary::Steady, _)))
        };
        let is_smooth = !expansion.taylor.iter().chain(&expansion.jacobian).any(has_guard)
            && !(0..self.states.len()).any(|state| builder.has_edge(state));
        let rough = (!is_smooth).then(|| {
            let (rough, all_times) = builder.rough(substeps.max(2));
            flowpipe = all_times;
            rough
        });
        let graph = &builder.graph;
        Ok((
            graph.extract(&next),
            Flow {
                rates: self.rates.clone(),
                period: self.period.clone(),
                slack: graph.extract(&slack),
                rough: rough.map(|rough| graph.extract(&rough)),
                flowpipe: graph.extract(&flowpipe),
            },
        ))
    }
}

impl Builder<'_> {
    /// Whether something changes for the rates at the ends of a state's range.
    fn has_edge(&self, state: usize) -> bool {
        self.equation.saturating[state] || self.rates.wraps(state)
    }

    fn fence(&mut self, set: Id) -> Id {
        self.fences += 1;
        if self.graph.exact(set).is_some() { set } else { self.graph.unary(Unary::Fence(self.fences), set) }
    }

    fn fenced(&mut self, sets: Vec<Id>) -> Vec<Id> {
        sets.into_iter().map(|set| self.fence(set)).collect()
    }

    fn hull(&mut self, a: Id, b: Id) -> Id {
        let hull = self.graph.binary(Binary::Hull, a, b);
        self.fence(hull)
    }

    fn between(&mut self, lo: Exact, hi: Exact) -> Id {
        let (lo, hi) = (self.graph.number(lo), self.graph.number(hi));
        self.hull(lo, hi)
    }

    fn sums(&mut self, a: &[Id], b: &[Id]) -> Vec<Id> {
        let sums = a.iter().zip(b).map(|(&a, &b)| self.graph.add(a, b)).collect();
        self.fenced(sums)
    }

    /// `[0, step] * rate`.
    fn during_step(&mut self, rate: Id) -> Id {
        let (zero, whole) = (self.graph.number(0), self.graph.mul(self.step, rate));
        self.hull(zero, whole)
    }

    /// The rates on a box. With `edges`, states wrap, and a saturating one may be held at its ends.
    fn rates_on(&mut self, point: &[Id], edges: bool) -> Vec<Id> {
        if !edges {
            let rates = at(&mut self.graph, self.equation.rates, point);
            return self.fenced(rates);
        }
        let (graph, Equation { states, saturating, .. }) = (&mut self.graph, self.equation);
        let ends: Vec<_> =
            states.iter().map(|state| [graph.number(state.lo.clone()), graph.number(state.hi.clone())]).collect();
        let held: Vec<_> = (0..point.len())
            .map(|i| if saturating[i] { graph.clamp(point[i], ends[i][0], ends[i][1]) } else { point[i] })
            .collect();
        let (mut rates, zero) = (self.rates.at(graph, &held), graph.number(0));
        for (i, rate) in rates.iter_mut().enumerate().filter(|(i, _)| saturating[*i]) {
            for (at_end, stop) in
                [(graph.at_most(point[i], ends[i][0]), Binary::Max), (graph.at_most(ends[i][1], point[i]), Binary::Min)]
            {
                let stopped = graph.binary(stop, *rate, zero);
                let either = graph.binary(Binary::Hull, stopped, *rate);
                *rate = graph.select(at_end, either, *rate);
            }
        }
        self.fenced(rates)
    }

    /// Encloses the change during one substep from the box `start`, and the rates meanwhile.
    /// A state's change is undefined unless Picard's operator maps the trial box into itself there.
    fn confine(&mut self, start: &[Id], edges: bool) -> (Vec<Id>, Vec<Id>) {
        let picard = |builder: &mut Self, change: &[Id]| {
            let point = builder.sums(start, change);
            let rates = builder.rates_on(&point, edges);
            (rates.iter().map(|&rate| builder.during_step(rate)).collect::<Vec<_>>(), rates)
        };
        let mut trial = vec![self.graph.number(0); start.len()];
        for _ in 0..PICARD_ROUNDS {
            let inflate = |builder: &mut Self, (state, change): (&State, Id)| {
                let (size, share) = (
                    builder.graph.unary(Unary::Abs, change),
                    builder.between(Exact::ONE.scaled(-1, 4), Exact::ONE.scaled(1, 4)),
                );
                let size = builder.graph.sum((&state.hi - &state.lo).scaled(1, 1_000_000), [(size, Exact::ONE)]);
                let margin = builder.graph.mul(size, share);
                builder.sums(&[change], &[margin])[0]
            };
            let change = picard(self, &trial).0;
            trial = self.equation.states.iter().zip(change).map(|pair| inflate(self, pair)).collect();
        }
        let mut change = picard(self, &trial).0;
        for (state, change) in change.iter_mut().enumerate().filter(|(state, _)| self.felt[*state]) {
            let guard = self.graph.binary(Binary::Inside, *change, trial[state]);
            *change = self.graph.add(*change, guard);
        }
        // The flow stays in the box just shown, so one more round gives a smaller one. It must keep the guards.
        let (tighter, rates) = picard(self, &change);
        let guarded = |builder: &mut Self, sets: Vec<Id>| {
            let kept = sets
                .into_iter()
                .zip(&change)
                .map(|(set, &guard)| builder.graph.sum(Exact::ZERO, [(set, Exact::ONE), (guard, Exact::ZERO)]))
                .collect();
            builder.fenced(kept)
        };
        (guarded(self, tighter), guarded(self, rates))
    }

    fn start(&mut self) -> (Vec<Id>, Vec<Id>) {
        (0..self.felt.len()).map(|state| (self.graph.var(Var::State(state)), self.graph.number(0))).unzip()
    }

    fn sweep(&mut self, flowpipe: &mut [Id], moved: &[Id], change: &[Id]) {
        for (flowpipe, reached) in flowpipe.iter_mut().zip(self.sums(moved, change)) {
            *flowpipe = self.hull(*flowpipe, reached);
        }
    }

    /// The step and the swept range, from the rates' bounds alone.
    fn rough(&mut self, substeps: usize) -> (Vec<Id>, Vec<Id>) {
        let (origin, mut moved) = self.start();
        let (mut flowpipe, smooth_step) = (moved.clone(), self.step);
        let period = self.graph.call(self.equation.period, |_, _| None)[0];
        self.step = self.graph.scale(period, Exact::ONE.scaled(1, substeps as u64));
        for _ in 0..substeps {
            let start = self.sums(&origin, &moved);
            let (change, rates) = self.confine(&start, true);
            self.sweep(&mut flowpipe, &moved, &change);
            let steps: Vec<_> = rates.iter().map(|&rate| self.graph.mul(self.step, rate)).collect();
            moved = self.sums(&moved, &steps);
        }
        self.step = smooth_step;
        (moved, flowpipe)
    }

    /// The polynomial next state, the true one's distance from it, and the swept range.
    fn refined(&mut self, expansion: &Expansion, substeps: usize) -> (Vec<Id>, Vec<Id>, Vec<Id>) {
        let (origin, zeros) = self.start();
        let (mut undisturbed, mut error, mut flowpipe) = (origin.clone(), zeros.clone(), zeros.clone());
        for _ in 0..substeps {
            // This box holds the true state and the undisturbed one, so what follows holds for both flows.
            let spread: Vec<_> = error.iter().zip(&zeros).map(|(&error, &zero)| self.hull(error, zero)).collect();
            let start = self.sums(&undisturbed, &spread);
            let change = self.confine(&start, false).0;
            let moved: Vec<_> =
                undisturbed.iter().zip(&origin).map(|(&now, &origin)| self.graph.sub(now, origin)).collect();
            let moved = self.sums(&moved, &error);
            self.sweep(&mut flowpipe, &moved, &change);

            let reach = self.sums(&start, &change);
            let remainder = at(&mut self.graph, &expansion.taylor[ORDER], &reach);
            let (remainder, carried) = (self.fenced(remainder), self.propagate(expansion, &reach, &change, &error));
            let from = undisturbed.clone();
            for (order, term) in (1..).zip(&expansion.taylor[..ORDER]) {
                let power = self.graph.power(self.step, order);
                for (state, coefficient) in at(&mut self.graph, term, &from).into_iter().enumerate() {
                    let part = self.graph.mul(power, coefficient);
                    undisturbed[state] = self.graph.add(undisturbed[state], part);
                }
            }
            let last_power = self.graph.power(self.step, ORDER as u32 + 1);
            for state in 0..origin.len() {
                let mut parts = vec![self.graph.mul(last_power, remainder[state]), carried[state]];
                if self.has_edge(state) {
                    let visited = self.hull(reach[state], undisturbed[state]);
                    parts.push(self.clear_of_ends(state, visited));
                }
                let guard = (change[state], Exact::ZERO);
                error[state] =
                    self.graph.sum(Exact::ZERO, parts.into_iter().map(|part| (part, Exact::ONE)).chain([guard]));
            }
            error = self.fenced(error);
        }
        (undisturbed, error, flowpipe)
    }

    /// Zero where `values` keep off the ends of a state's range, and else undefined.
    fn clear_of_ends(&mut self, state: usize, values: Id) -> Id {
        let State { lo, hi, .. } = &self.equation.states[state];
        // The range is rounded outward, and this margin is more than that.
        let margin = (-lo).max(hi.clone()).scaled(1, 1_000_000_000_000);
        let inner = self.between(lo + &margin, hi - &margin);
        self.graph.binary(Binary::Inside, values, inner)
    }

    /// Carries the distance `error` between two flows through a substep: e' = J e + (f(w) - f(nominal)).
    fn propagate(&mut self, expansion: &Expansion, reach: &[Id], change: &[Id], error: &[Id]) -> Vec<Id> {
        let (states, disturbances) = (error.len(), self.equation.disturbances.len());
        if disturbances == 0 && error.iter().all(|&error| self.graph.is_zero(error)) {
            return error.to_vec();
        }
        let jacobian: Vec<_> = expansion.jacobian.iter().map(|column| at(&mut self.graph, column, reach)).collect();
        let jacobian: Vec<_> = jacobian.into_iter().map(|column| self.fenced(column)).collect();
        let deviations = (0..disturbances).map(|disturbance| {
            let (value, nominal) =
                (self.graph.var(Var::Disturbance(disturbance)), self.equation.nominal(&mut self.graph, disturbance));
            self.graph.sub(value, nominal)
        });
        let deviations: Vec<_> = deviations.collect();
        let push = |builder: &mut Self, row: usize, during: &[Id], deviations: &[Id], skipped: Option<usize>| {
            let pairs = jacobian.iter().zip(during.iter().chain(deviations)).enumerate();
            let pairs: Vec<_> = pairs
                .filter(|(index, (column, _))| Some(*index) != skipped && !builder.graph.is_zero(column[row]))
                .collect();
            let terms: Vec<_> =
                pairs.into_iter().map(|(_, (column, &by))| builder.graph.mul(column[row], by)).collect();
            let terms = builder.fenced(terms);
            builder.graph.total(terms)
        };
        // Each flow moves by at most `change`, and each round of the integral equation narrows that bound.
        let other: Vec<_> =
            self.fenced(change.to_vec()).into_iter().map(|change| self.graph.scale(change, -1)).collect();
        let apart = self.sums(change, &other);
        let mut during = self.sums(error, &apart);
        let mut rates = Vec::new();
        for _ in 0..ERROR_ROUNDS {
            rates = (0..states).map(|row| push(self, row, &during, &deviations, None)).collect();
            let growth: Vec<_> = rates.iter().map(|&rate| self.during_step(rate)).collect();
            during = self.sums(error, &growth);
        }
        // At time t the distance lies in error + t * rates, so its growth counts for half of the substep.
        let (rates, half_step) = (self.fenced(rates), self.graph.scale(self.step, Exact::ONE.scaled(1, 2)));
        let carry = |row: usize| {
            // For z up to 1.5, exp(z) lies between 1 + z and 1 + z + z². This keeps a decay a decay.
            let (z, one) = (self.graph.mul(self.step, jacobian[row][row]), self.graph.number(1));
            let (square, linear, allowed) = (
                self.graph.power(z, 2),
                self.graph.add(one, z),
                self.between((-1_000_000).into(), Exact::ONE.scaled(3, 2)),
            );
            let (quadratic, guard) = (self.graph.add(linear, square), self.graph.binary(Binary::Inside, z, allowed));
            let factor = self.hull(linear, quadratic);
            let (steady, growing) =
                (push(self, row, error, &deviations, Some(row)), push(self, row, &rates, &[], Some(row)));
            let (weight, growing) = (self.hull(one, factor), self.graph.mul(half_step, growing));
            let weighted = vec![self.graph.mul(weight, steady), self.graph.mul(weight, growing)];
            let weighted = self.fenced(weighted);
            let (weighted, kept) = (self.graph.total(weighted), self.graph.mul(factor, error[row]));
            let parts = vec![kept, self.graph.mul(self.step, weighted), guard];
            let parts = self.fenced(parts);
            self.graph.total(parts)
        };
        (0..states).map(carry).collect()
    }
}
