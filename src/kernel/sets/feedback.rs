//! A plant under a given law: its step as a graph.

use crate::kernel::arithmetic::{Exact, Interval, Precision};
use crate::kernel::program::Program;
use crate::kernel::relax::Relaxation;
use crate::kernel::{Function, Graph, Limits, System, Tape, Var};

/// A plant in closed loop with a law.
pub struct Feedback {
    pub(super) states: usize,
    pub(super) inputs: usize,
    /// Each state's next value, then each input, then each state's step.
    pub(super) relaxation: Relaxation,
    /// Each state's next value before [`Self::limits`] apply, then each input.
    pub step: Function,
    pub(super) flow: Option<Tape>,
    pub(super) has_kinks: bool,
    pub limits: Vec<Limits>,
    pub held: Vec<Interval>,
    pub(super) widths: Vec<f64>,
    /// For each state, its step if that is a constant, but for a flow's distance from it.
    pub constant_steps: Vec<Option<Exact>>,
}

impl Feedback {
    /// Under a given policy, as its exports compute it.
    pub fn exported(system: &System, policy: &Function) -> Self {
        Self::new(system, &Program::of(policy, Precision::Float64, system.states.len()).bounds(&[]), Precision::Float64)
    }

    /// `precision` is that of the thresholds between a discrete input's values.
    pub fn new(system: &System, law: &Function, precision: Precision) -> Self {
        let (mut graph, (next, limits)) = (Graph::default(), system.unclamped());
        let present = graph.states(system.states.len());
        let controls = graph.call_apart(&system.applied(law, precision), &present);
        let next = graph.call(&next, |_, var| if let Var::Input(input) = var { Some(controls[input]) } else { None });
        let steps: Vec<_> = next.iter().zip(&present).map(|(&next, &present)| graph.sub(next, present)).collect();
        let function = Function { outputs: [&next[..], &controls, &steps].concat(), graph };
        let held = |[lo, hi]: &Limits| Interval {
            lo: lo.as_ref().map_or(f64::MIN, |lo| lo.enclosure().lo),
            hi: hi.as_ref().map_or(f64::MAX, |hi| hi.enclosure().hi),
        };
        Self {
            states: present.len(),
            inputs: controls.len(),
            relaxation: Relaxation::new(&function, present.len()),
            flow: system.flow_terms().map(|terms| terms.tape()),
            has_kinks: system.flow.as_ref().is_some_and(|flow| flow.rough.is_some()),
            widths: system.states.iter().map(|state| state.range().width()).collect(),
            held: limits.iter().map(held).collect(),
            limits,
            constant_steps: steps.iter().map(|&step| function.graph.exact(step).cloned()).collect(),
            step: Function { outputs: [next, controls].concat(), ..function },
        }
    }

    /// A state's next values, held within its limits.
    #[inline]
    pub fn hold(&self, state: usize, values: Interval) -> Interval {
        // Each limit is rounded outward, and so lies within an ulp.
        let Interval { lo, hi } = self.held[state];
        values.max(Interval { lo, hi: lo.next_up() }).min(Interval { lo: hi.next_down(), hi })
    }

    /// A rough measure of the work for one box, in additions.
    pub fn cost(&self) -> usize {
        self.relaxation.cost() + self.flow.as_ref().map_or(0, Tape::cost)
    }
}
