//! Shows that no state meets a condition, by reading its inequalities exactly.
//!
//! Boxes cannot show that for `x >= 1 and x < 1`, since some box always holds the number 1.

use crate::kernel::arithmetic::{Binary, End, Exact, Unary};
use crate::kernel::{Function, Graph, Id, Interior, Node, State, Var, find_interior};

/// How many alternatives of an `or` are tried in all.
const MAX_BRANCHES: usize = 4096;

/// A sum whose first factor is 1.
type Form = Vec<(Id, Exact)>;

/// That a form is at most a number, or at least one.
#[derive(Clone)]
struct Bound {
    form: Form,
    is_upper: bool,
    end: End,
}

impl Bound {
    /// That `sign * value` is at most zero, or below it if `open`.
    fn new(graph: &Graph, value: Id, sign: i64, open: bool) -> Option<Self> {
        let (constant, terms) = match graph.node(value) {
            Node::Sum(constant, terms) => (constant.clone(), terms.to_vec()),
            _ => (Exact::ZERO, vec![(value, Exact::ONE)]),
        };
        let first = &terms.first()?.1;
        Some(Self {
            form: terms
                .iter()
                .map(|(term, factor)| Some((*term, factor.checked_div(first)?)))
                .collect::<Option<_>>()?,
            is_upper: (*first > Exact::ZERO) == (sign > 0),
            end: End { value: (-&constant).checked_div(first)?, open },
        })
    }

    /// The two bounds on `x` that one above on `abs(x)` comes to.
    fn inside_abs(&self, graph: &Graph) -> Option<[Self; 2]> {
        let ([(only, _)], true) = (&self.form[..], self.is_upper) else { return None };
        let Node::Unary(Unary::Abs, inner) = *graph.node(*only) else { return None };
        let scale = if let Node::Sum(_, terms) = graph.node(inner) { terms.first()?.1.clone() } else { Exact::ONE };
        let side = |sign: i64| {
            let mut bound = Self::new(graph, inner, sign, self.end.open)?;
            bound.end.value = &bound.end.value + &self.end.value.scaled(sign, 1).checked_div(&scale)?;
            Some(bound)
        };
        Some([side(1)?, side(-1)?])
    }

    fn contradicts(&self, other: &Self) -> bool {
        let (upper, lower) = if self.is_upper { (&self.end, &other.end) } else { (&other.end, &self.end) };
        self.is_upper != other.is_upper
            && self.form == other.form
            && (upper.value < lower.value || (upper.value == lower.value && (upper.open || lower.open)))
    }
}

/// A condition, and whether it must hold or fail.
type Literal = (Id, bool);

/// What some literals demand: bounds that all hold, and lists of which one literal each does.
#[derive(Clone, Default)]
struct Demands {
    bounds: Vec<Bound>,
    alternatives: Vec<Vec<Literal>>,
}

impl Demands {
    /// What it cannot read it leaves out, which only admits more states.
    fn add(&mut self, graph: &Graph, (condition, holds): Literal) {
        let sign = if holds { 1 } else { -1 };
        let bounds = match *graph.node(condition) {
            Node::Unary(Unary::Not, inner) => return self.add(graph, (inner, !holds)),
            Node::Binary(op @ (Binary::And | Binary::Or), ..) => {
                let parts = graph.flatten(op, condition).into_iter().map(|part| (part, holds));
                return match (op == Binary::And) == holds {
                    true => parts.for_each(|part| self.add(graph, part)),
                    false => self.alternatives.push(parts.collect()),
                };
            }
            Node::Unary(Unary::NotPositive, value) => [Bound::new(graph, value, sign, !holds), None],
            Node::Unary(Unary::Negative, value) => [Bound::new(graph, value, sign, holds), None],
            Node::Unary(Unary::IsZero, value) if holds => [1, -1].map(|sign| Bound::new(graph, value, sign, false)),
            _ => return,
        };
        for bound in bounds.into_iter().flatten() {
            self.bounds.extend(bound.inside_abs(graph).into_iter().flatten());
            self.bounds.push(bound);
        }
    }

    /// Whether nothing meets them, where the first `known` bounds do not contradict each other.
    fn are_contradictory(mut self, graph: &Graph, known: usize, branches: &mut usize) -> bool {
        let bounds = &self.bounds;
        if (known..bounds.len()).any(|new| bounds[..new].iter().any(|old| old.contradicts(&bounds[new]))) {
            return true;
        }
        let Some(alternatives) = self.alternatives.pop() else { return false };
        alternatives.into_iter().all(|literal| {
            let Some(left) = branches.checked_sub(1 + self.bounds.len() / 64) else { return false };
            *branches = left;
            let mut branch = self.clone();
            branch.add(graph, literal);
            branch.are_contradictory(graph, self.bounds.len(), branches)
        })
    }
}

/// The states that `condition` reads, each with the bounds of its range.
fn ranges(condition: &Function, states: &[State]) -> Vec<(usize, [Bound; 2])> {
    let range = |id: Id| {
        let Node::Var(Var::State(index)) = *condition.graph.node(id) else { return None };
        let bound = |is_upper: bool, value: &Exact| {
            let end = End { value: value.clone(), open: is_upper && states[index].periodic };
            Bound { form: vec![(id, Exact::ONE)], is_upper, end }
        };
        Some((index, [bound(false, &states[index].lo), bound(true, &states[index].hi)]))
    };
    condition.graph.needed_by(&condition.outputs).into_iter().filter_map(range).collect()
}

fn demands(condition: &Function) -> Demands {
    /// Reading takes time by the square of the size, and recurses.
    const MAX_NODES: usize = 2000;
    let mut demands = Demands::default();
    if condition.graph.size() <= MAX_NODES {
        demands.add(&condition.graph, (condition.outputs[0], true));
    }
    demands
}

/// Whether no state in the ranges is shown to meet `condition`.
pub fn is_empty(condition: &Function, states: &[State]) -> bool {
    let mut demands = demands(condition);
    demands.bounds.extend(ranges(condition, states).into_iter().flat_map(|(_, bounds)| bounds));
    demands.are_contradictory(&condition.graph, 0, &mut { MAX_BRANCHES })
        || find_interior(condition, &states.iter().map(State::range).collect::<Vec<_>>()) == Interior::Empty
}

/// The states, periodic ones aside, on which the tightest bound that `condition` states lies outside the range.
pub fn states_past_range(condition: &Function, states: &[State]) -> Vec<usize> {
    let stated = demands(condition).bounds;
    let is_passed = |range: &Bound| {
        let mut own = stated.iter().filter(|own| own.form == range.form && own.is_upper == range.is_upper).peekable();
        let is_past =
            |own: &Bound| own.end.value != range.end.value && (own.end.value > range.end.value) == range.is_upper;
        own.peek().is_some() && own.all(is_past)
    };
    let passed = ranges(condition, states).into_iter().filter(|(_, bounds)| bounds.iter().any(is_passed));
    let mut passed: Vec<_> = passed.map(|(state, _)| state).filter(|&state| !states[state].periodic).collect();
    passed.sort_unstable();
    passed
}
