//! A plant's variables and its step. It knows nothing of how a proof cuts up the states.

use crate::kernel::arithmetic::{Binary, Exact, Precision};
use crate::kernel::{Disturbance, Flow, Function, Graph, Id, Input, Limits, Node, State, Var};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct System {
    pub states: Vec<State>,
    pub inputs: Vec<Input>,
    pub disturbances: Vec<Disturbance>,
    /// Each state at the next sample, before periodic ones wrap.
    pub next: Function,
    /// Present for a true differential equation, which `next` only approximates.
    pub flow: Option<Flow>,
}

/// To six digits, for messages.
pub fn rounded(value: f64) -> f64 {
    format!("{value:.5e}").parse().unwrap_or(value) + 0.0
}

/// Takes an outer `clamp` between constants off `value`.
fn peel_limits(graph: &Graph, value: &mut Id) -> Limits {
    let mut limits: Limits = [None, None];
    while let Node::Binary(op @ (Binary::Max | Binary::Min), a, b) = graph.node(*value) {
        let Some((bound, inner)) = graph.exact(*a).zip(Some(b)).or(graph.exact(*b).zip(Some(a))) else { break };
        let mut both = limits.clone();
        let repeated = both[usize::from(*op == Binary::Min)].replace(bound.clone()).is_some();
        if repeated || matches!(&both, [Some(lo), Some(hi)] if lo > hi) {
            break;
        }
        (limits, *value) = (both, *inner);
    }
    limits
}

impl System {
    pub fn state_names(&self) -> Vec<String> {
        self.states.iter().map(|state| state.name.clone()).collect()
    }

    pub fn input_names(&self) -> Vec<String> {
        self.inputs.iter().map(|input| input.name.clone()).collect()
    }

    /// A value for each state, for messages.
    pub fn describe(&self, point: &[f64]) -> String {
        let parts: Vec<_> =
            self.states.iter().zip(point).map(|(state, &x)| format!("{} = {}", state.name, rounded(x))).collect();
        parts.join(", ")
    }

    /// [`Self::next`] before it is held at constants, and those constants.
    pub fn unclamped(&self) -> (Function, Vec<Limits>) {
        let mut next = self.next.clone();
        let peel = |(value, state): (&mut Id, &State)| {
            if state.periodic { [None, None] } else { peel_limits(&self.next.graph, value) }
        };
        let limits = next.outputs.iter_mut().zip(&self.states).map(peel).collect();
        (next, limits)
    }

    /// What is zero at an equilibrium: the rates of a true flow, or else the step.
    pub fn field(&self) -> Function {
        self.flow.as_ref().map_or_else(|| self.next.plus_states(-1), |flow| flow.rates.clone())
    }

    /// The inputs that `law` gives, as they reach the plant.
    pub fn applied(&self, law: &Function, precision: Precision) -> Function {
        let mut graph = law.graph.clone();
        let outputs = self
            .inputs
            .iter()
            .zip(&law.outputs)
            .map(|(input, &law)| input.applied(&mut graph, law, precision))
            .collect();
        Function { graph, outputs }
    }

    /// For a true flow: each state's distance from [`Self::unclamped`], then its sweep over the period. If the rates
    /// have kinks, its whole step follows, which has a value even where the polynomial has none.
    pub fn flow_terms(&self) -> Option<Function> {
        let (flow, graph) = (self.flow.as_ref()?, &mut Graph::default());
        let mut terms = graph.call(&flow.slack, |_, _| None);
        if let Some(rough) = &flow.rough {
            // One state's doubt, such as a stop at its end, spoils the smooth form of the others too.
            let doubt = graph.sum(Exact::ZERO, terms.iter().map(|&slack| (slack, Exact::ZERO)));
            let (rough, next) = (graph.call(rough, |_, _| None), graph.call(&self.unclamped().0, |_, _| None));
            for (state, term) in terms.iter_mut().enumerate() {
                let present = graph.var(Var::State(state));
                let (step, smooth) = (graph.sub(next[state], present), graph.add(*term, doubt));
                let distance = graph.sub(rough[state], step);
                *term = graph.binary(Binary::Meet, distance, smooth);
            }
        }
        terms.extend([&flow.flowpipe].into_iter().chain(&flow.rough).flat_map(|part| graph.call(part, |_, _| None)));
        Some(graph.extract(&terms))
    }
}
