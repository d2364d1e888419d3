//! From a graph to the steps of a [`Relaxation`].

use super::{Relaxation, Step};
use crate::kernel::arithmetic::Noise;
use crate::kernel::arithmetic::{Binary, Exact, Interval, Unary};
use crate::kernel::relax::budgets::{MAX_QUADRATIC_AXES, MAX_SHORT_SUM};
use crate::kernel::{Function, Graph, Id, Node, Var};

/// The factors and the weight of each term, if `id` is a sum of several products and nothing else.
fn products(graph: &Graph, id: Id) -> Option<Vec<([Id; 2], Interval)>> {
    let Node::Sum(_, terms) = graph.node(id) else { return None };
    let product = |(term, weight): &(Id, Exact)| match *graph.node(*term) {
        Node::Binary(Binary::Mul, a, b) => Some(([a, b], weight.enclosure())),
        Node::Unary(Unary::Power(2), a) => Some(([a, a], weight.enclosure())),
        _ => None,
    };
    terms.iter().map(product).collect::<Option<_>>().filter(|_| terms.len() > 1)
}

impl Relaxation {
    pub fn new(function: &Function, axes: usize) -> Self {
        let mut graph = function.graph.clone();
        let lead = |id: Id| match *function.graph.node(id) {
            Node::Binary(Binary::Min | Binary::Max, a, b) if graph.is_zero(a) => Some((id, [b, a, b])),
            Node::Binary(Binary::Min | Binary::Max, a, b) if graph.is_zero(b) => Some((id, [a, b, a])),
            Node::Binary(Binary::Min | Binary::Max, a, b) => Some((id, [a, b, graph.sub(a, b)])),
            _ => None,
        };
        let leads: rustc_hash::FxHashMap<_, _> =
            function.graph.needed_by(&function.outputs).into_iter().filter_map(lead).collect();
        let (mut steps, mut places) = (Vec::new(), vec![usize::MAX; graph.size()]);
        let mut pending: Vec<_> = function.outputs.iter().rev().copied().collect();
        while let Some(&id) = pending.last() {
            let products = products(&graph, id).filter(|_| axes <= MAX_QUADRATIC_AXES);
            let operands = match (&products, leads.get(&id)) {
                (Some(products), _) => products.iter().flat_map(|product| product.0).collect(),
                (_, Some(all)) => all[..].into(),
                _ => graph.node(id).operands(),
            };
            let (before, constant) = (pending.len(), graph.constant(id));
            pending.extend(operands.into_iter().filter(|own| constant.is_none() && places[own.index()] == usize::MAX));
            if pending.len() > before || pending.pop().is_some_and(|id| places[id.index()] != usize::MAX) {
                continue;
            }
            let at = |id: &Id| places[id.index()];
            let step = match (graph.node(id), constant, leads.get(&id)) {
                (_, Some(value), _) => Step::Constant(value),
                (Node::Var(Var::State(axis)), ..) => Step::Axis(*axis),
                (Node::Var(var), ..) => Step::Given(*var),
                (Node::Sum(constant, _), ..) if let Some(products) = products => Step::Products(
                    constant.enclosure(),
                    products.iter().map(|(both, by)| (both.each_ref().map(at), *by)).collect(),
                ),
                (Node::Sum(constant, terms), ..) => {
                    let factors = terms.iter().filter(|_| terms.len() <= MAX_SHORT_SUM).map(|term| term.1.enclosure());
                    let floats = terms.iter().map(|(id, by)| (at(id), by.enclosure().mid()));
                    Step::Sum(constant.enclosure(), floats.collect(), factors.collect(), Noise::NONE)
                }
                (Node::Rounded(sum), ..) => {
                    let factors = sum.terms.iter().filter(|_| sum.terms.len() <= MAX_SHORT_SUM);
                    let factors = factors.map(|term| Interval::point(term.1)).collect();
                    let terms = sum.terms.iter().map(|(id, by)| (at(id), *by)).collect();
                    Step::Sum(Interval::point(sum.constant), terms, factors, sum.noise)
                }
                (Node::Unary(Unary::Fence(_), a), ..) => Step::Same(at(a)),
                (Node::Unary(op, a), ..) => Step::Unary(*op, at(a)),
                (Node::Binary(op, ..), _, Some([a, b, lead])) => {
                    Step::Extreme(*op == Binary::Max, [at(a), at(b)], at(lead))
                }
                (Node::Binary(op, a, b), ..) => Step::Binary(*op, [at(a), at(b)]),
                (Node::Select(condition, yes, no), ..) => Step::Select(at(condition), [at(yes), at(no)]),
            };
            places[id.index()] = steps.len();
            steps.push(step);
        }
        Self { steps, outputs: function.outputs.iter().map(|id| places[id.index()]).collect(), axes }
    }
}
