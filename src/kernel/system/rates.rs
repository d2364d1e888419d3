//! The rates of a differential equation, at points that may lie outside a periodic state's range.

use crate::kernel::arithmetic::{Binary, Exact, Unary};
use crate::kernel::{Function, Graph, Id, Node, State, Var};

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
