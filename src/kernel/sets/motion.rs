//! One step of the plant as a graph whose interval value is tight: in natural form, and in mean-value form.

use crate::kernel::arithmetic::{Binary, Exact};
use crate::kernel::{Function, Graph, Id, Node, System, Var};

/// How many smooth pieces of one state's step are bounded apart.
const MAX_PIECES: usize = 9;

/// How one state moves. Both forms describe the same motion; each is sharp where the other is not.
#[derive(Clone, Debug)]
pub struct Motion {
    /// The next value less the present one.
    pub step: Id,
    /// The next value less the cell's centre.
    pub landing: Id,
    /// The constants between which the next value is then held.
    pub limits: [Option<Exact>; 2],
}

/// The motion of each state under `controls`. For a true flow, each state's sweep over the period follows.
pub fn motions(graph: &mut Graph, system: &System, controls: &[Id]) -> Vec<Motion> {
    let (next, limits) = system.unclamped();
    let mut closed = |function: &Function| {
        graph.call(function, |_, var| if let Var::Input(i) = var { Some(controls[i]) } else { None })
    };
    let (next, flow) = (closed(&next), system.flow.as_ref());
    let [slack, rough, flowpipe] =
        [flow.map(|flow| &flow.slack), flow.and_then(|flow| flow.rough.as_ref()), flow.map(|flow| &flow.flowpipe)]
            .map(|part| part.map(&mut closed));
    let natural = |graph: &mut Graph, state: usize, step: Id| {
        let local = graph.var(Var::Local(state));
        [step, graph.add(local, step)]
    };
    let mut motions = Vec::new();
    for (state, &next) in next.iter().enumerate() {
        let present = graph.var(Var::State(state));
        let step = graph.sub(next, present);
        let mut forms: [Id; 2] = enclose_step(graph, state, step, MAX_PIECES).into();
        if let Some(slack) = &slack {
            forms = forms.map(|form| graph.add(form, slack[state]));
        }
        motions.push(forms);
    }
    if let Some(rough) = &rough {
        // One state's doubt, such as a stop at its end, spoils the smooth form of the others too.
        let doubt = graph.sum(Exact::ZERO, slack.iter().flatten().map(|&slack| (slack, Exact::ZERO)));
        for (state, forms) in motions.iter_mut().enumerate() {
            for (form, rough) in forms.iter_mut().zip(natural(graph, state, rough[state])) {
                let smooth = graph.add(*form, doubt);
                *form = graph.binary(Binary::Meet, rough, smooth);
            }
        }
    }
    motions.extend(flowpipe.into_iter().flatten().enumerate().map(|(state, flowpipe)| natural(graph, state, flowpipe)));
    motions
        .into_iter()
        .zip(limits.iter().cycle())
        .map(|([step, landing], limits)| Motion { step, landing, limits: limits.clone() })
        .collect()
}

enum Join {
    By(Binary),
    On(Id),
}

/// Moves a `min`, `max` or `if` out of a sum: `a + min(b, c)` is `min(a + b, a + c)`.
fn split_at_kink(graph: &mut Graph, sum: Id) -> Option<(Join, [Id; 2])> {
    let terms = if let Node::Sum(_, terms) = graph.node(sum) { terms.to_vec() } else { vec![(sum, Exact::ONE)] };
    terms.into_iter().find_map(|(kink, factor)| {
        let (join, branches) = match *graph.node(kink) {
            _ if graph.constant(kink).is_some() || graph.is_partial(kink) => return None,
            Node::Select(condition, yes, no) => (Join::On(condition), [yes, no]),
            Node::Binary(op @ (Binary::Min | Binary::Max), a, b) => (
                Join::By(if (op == Binary::Min) == (factor > Exact::ZERO) { Binary::Min } else { Binary::Max }),
                [a, b],
            ),
            _ => return None,
        };
        let replaced = |branch| graph.sum(Exact::ZERO, [(sum, Exact::ONE), (kink, -&factor), (branch, factor.clone())]);
        Some((join, branches.map(replaced)))
    })
}

/// The step and the landing. A step that depends on its own state needs the mean-value form.
fn enclose_step(graph: &mut Graph, state: usize, step: Id, pieces: usize) -> (Id, Id) {
    let local = graph.var(Var::Local(state));
    let natural = graph.add(local, step);
    let axis_of = |var| if let Var::State(axis) | Var::Local(axis) = var { Some(axis) } else { None };
    let read: std::collections::BTreeSet<_> = graph.vars(&[step]).into_iter().filter_map(axis_of).collect();
    if !read.contains(&state) {
        return (step, natural);
    }
    if pieces > 1
        && let Some((join, branches)) = split_at_kink(graph, step)
    {
        let [a, b] = branches.map(|branch| enclose_step(graph, state, branch, pieces * 2 / 3));
        let mut joined = |a, b| match join {
            Join::By(op) => graph.binary(op, a, b),
            Join::On(condition) => graph.select(condition, a, b),
        };
        return (joined(a.0, b.0), joined(a.1, b.1));
    }
    let mut terms = graph.substitute(&[step], |graph, var| match var {
        Var::State(other) => Some(graph.var(Var::Centre(other))),
        Var::Local(_) => Some(graph.number(0)),
        _ => None,
    });
    let one = graph.number(1);
    for other in read {
        let slope =
            graph.derivatives(&[step], |var| (var == Var::State(other) || var == Var::Local(other)).then_some(one))[0];
        let slope = if other == state { graph.add(slope, one) } else { slope };
        let deviation = graph.var(Var::Local(other));
        terms.push(graph.mul(slope, deviation));
    }
    let mean_value = graph.total(terms);
    // For an affine step the mean-value form is exact.
    let is_affine = graph.node(step).operands().iter().all(|&term| matches!(graph.node(term), Node::Var(_)));
    let is_affine = is_affine && matches!(graph.node(step), Node::Sum(..));
    (step, if is_affine { mean_value } else { graph.binary(Binary::Meet, natural, mean_value) })
}
