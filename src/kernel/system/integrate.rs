//! Turns rates into the discrete-time map that a fixed-step integrator computes.

use crate::kernel::arithmetic::{Binary, Exact, Unary};
use crate::kernel::{Flow, Function, Graph, Id, Limits, Node, State, Var};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Euler,
    RungeKutta4,
}

impl Method {
    /// How often one substep evaluates the rates.
    pub fn stages(self) -> usize {
        match self {
            Self::Euler => 1,
            Self::RungeKutta4 => 4,
        }
    }

    /// The states after one substep of length `step`, from `states`.
    pub fn advance(self, graph: &mut Graph, rates: &Rates, states: &[Id], step: Id) -> Vec<Id> {
        let increments = |graph: &mut Graph, at: &[Id]| -> Vec<Id> {
            rates.at(graph, at).into_iter().map(|rate| graph.mul(step, rate)).collect()
        };
        let moved = |graph: &mut Graph, weighted: &[(&[Id], u64)]| -> Vec<Id> {
            let parts = |i: usize| weighted.iter().map(move |(by, divisor)| (by[i], Exact::ONE.scaled(1, *divisor)));
            (0..states.len()).map(|i| graph.sum(Exact::ZERO, parts(i).chain([(states[i], Exact::ONE)]))).collect()
        };
        let first = increments(graph, states);
        if self == Self::Euler {
            return moved(graph, &[(&first, 1)]);
        }
        let mut stage = |previous: &[Id], divisor| {
            let at = moved(graph, &[(previous, divisor)]);
            increments(graph, &at)
        };
        let second = stage(&first, 2);
        let third = stage(&second, 2);
        let fourth = stage(&third, 1);
        moved(graph, &[(&first, 6), (&second, 3), (&third, 3), (&fourth, 6)])
    }
}

impl Flow {
    /// About the next state under constant disturbances, for simulation.
    pub fn integrated(&self, states: &[State], limits: &[Limits]) -> Function {
        const SUBSTEPS: u64 = 16;
        let (graph, rates) = (&mut Graph::default(), Rates::new(&self.rates, states));
        let period = graph.call(&self.period, |_, _| None)[0];
        let (step, mut point) = (graph.scale(period, Exact::ONE.scaled(1, SUBSTEPS)), graph.states(states.len()));
        for _ in 0..SUBSTEPS {
            let moved = Method::RungeKutta4.advance(graph, &rates, &point, step);
            point = moved.into_iter().zip(limits).map(|(value, limits)| graph.held(value, limits)).collect();
        }
        graph.extract(&point)
    }
}

/// The right-hand side of a differential equation.
pub struct Rates<'f> {
    function: &'f Function,
    /// The periodic states that the rates can tell from the same angle a period on.
    wrapped: Vec<Option<&'f State>>,
}

impl<'f> Rates<'f> {
    pub fn new(function: &'f Function, states: &'f [State]) -> Self {
        let must_wrap = |(i, state): (usize, &'f State)| {
            (state.periodic && !repeats(function, Var::State(i), &(&state.hi - &state.lo))).then_some(state)
        };
        Self { function, wrapped: states.iter().enumerate().map(must_wrap).collect() }
    }

    /// For a function that repeats wherever this one does.
    pub fn of(self, function: &'f Function) -> Self {
        Self { function, ..self }
    }

    pub fn wraps(&self, state: usize) -> bool {
        self.wrapped[state].is_some()
    }

    /// The rates at a point that may lie up to a period outside a periodic state's range.
    pub fn at(&self, graph: &mut Graph, point: &[Id]) -> Vec<Id> {
        graph.call(self.function, |graph, var| {
            let Var::State(i) = var else { return None };
            let moved = *graph.node(point[i]) != Node::Var(var);
            Some(self.wrapped[i].filter(|_| moved).map_or(point[i], |state| wrap(graph, point[i], state)))
        })
    }
}

/// Whether `var` appears only in sines and cosines that a shift by `period` leaves unchanged.
fn repeats(function: &Function, var: Var, period: &Exact) -> bool {
    let graph = &function.graph;
    // What each node gains from the shift; none if that is not a known constant.
    let mut gains: Vec<Option<Exact>> = vec![None; graph.size()];
    for id in graph.needed_by(&function.outputs) {
        let whole_turns = |gain: &Exact| gain.checked_div(&Exact::PI.scaled(2, 1))?.to_integer();
        gains[id.index()] = match graph.node(id) {
            Node::Var(own) => Some(if *own == var { period.clone() } else { Exact::ZERO }),
            Node::Sum(_, terms) => terms.iter().try_fold(Exact::ZERO, |sum, (term, factor)| {
                Some(&sum + &gains[term.index()].as_ref()?.checked_mul(factor)?)
            }),
            Node::Unary(Unary::Sin | Unary::Cos | Unary::Tan, angle) => {
                gains[angle.index()].as_ref().and_then(whole_turns).map(|_| Exact::ZERO)
            }
            other => other.operands().iter().all(|id| gains[id.index()] == Some(Exact::ZERO)).then_some(Exact::ZERO),
        };
    }
    function.outputs.iter().all(|id| gains[id.index()] == Some(Exact::ZERO))
}

fn wrap(graph: &mut Graph, angle: Id, state: &State) -> Id {
    let period = &state.hi - &state.lo;
    let (lo, hi) = (graph.number(state.lo.clone()), graph.number(state.hi.clone()));
    let (under, over) = (graph.below(angle, lo), graph.at_most(hi, angle));
    let margin = period.scaled(99, 100);
    let (least, most) = (graph.number(&state.lo - &margin), graph.number(&state.hi + &margin));
    let near = graph.binary(Binary::Hull, least, most);
    let guard = graph.binary(Binary::Inside, angle, near);
    graph.sum(Exact::ZERO, [(angle, Exact::ONE), (under, period.clone()), (over, -&period), (guard, Exact::ONE)])
}
