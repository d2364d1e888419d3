//! A plant under a given law: its step as a graph, and on boxes.

use crate::kernel::arithmetic::{Exact, Interval, LANES, Lanes, Precision};
use crate::kernel::program::Program;
use crate::kernel::relax::{Relaxation, Relaxed};
use crate::kernel::{Batch, Function, Graph, Limits, System, Tape, Var};

const UNLIMITED: Interval = Interval { lo: f64::MIN, hi: f64::MAX };

/// A plant in closed loop with a law.
pub struct Feedback {
    states: usize,
    inputs: usize,
    /// Each state's next value, then each input, then each state's step.
    relaxation: Relaxation,
    /// Each state's next value before [`Self::limits`] apply, then each input.
    pub step: Function,
    flow: Option<Tape>,
    has_kinks: bool,
    pub limits: Vec<Limits>,
    pub held: Vec<Interval>,
    widths: Vec<f64>,
    /// For each state, its step if that is a constant, but for a flow's distance from it.
    pub constant_steps: Vec<Option<Exact>>,
}

/// Where a batch of boxes goes in one period. Each list has an entry for each state; periodic ones are not wrapped.
pub struct Images<'f> {
    feedback: &'f Feedback,
    relaxed: Relaxed<'f>,
    flow: Option<Batch<'f>>,
    pub next: Vec<Lanes>,
    /// Before [`Feedback::limits`] apply.
    pub step: Vec<Lanes>,
    /// What a true flow adds to the polynomial step.
    pub slack: Vec<Lanes>,
    /// The values at all times of the period. Empty in discrete time.
    pub flowpipe: Vec<Lanes>,
    /// The same, less the value at the start.
    pub sweep: Vec<Lanes>,
    pub controls: Vec<Lanes>,
    /// For each state, about how much of the images' slack is due to its side.
    pub branching_scores: Vec<[f64; LANES]>,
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

    pub fn images(&self) -> Images<'_> {
        let lanes = |count: usize| vec![Lanes::splat(Interval::ZERO); count];
        Images {
            feedback: self,
            relaxed: self.relaxation.batch(),
            flow: self.flow.as_ref().map(Tape::batch),
            next: lanes(self.states),
            step: lanes(self.states),
            slack: lanes(self.states),
            flowpipe: lanes(if self.flow.is_some() { self.states } else { 0 }),
            sweep: lanes(if self.flow.is_some() { self.states } else { 0 }),
            controls: lanes(self.inputs),
            branching_scores: vec![[0.0; LANES]; self.states],
        }
    }
}

impl Images<'_> {
    /// `value` gives a state's or a disturbance's interval in a lane.
    pub fn bound(&mut self, value: impl Fn(usize, Var) -> Interval) {
        let Feedback { states, inputs, held, widths, has_kinks, .. } = self.feedback;
        self.relaxed.run(&value);
        for (input, control) in self.controls.iter_mut().enumerate() {
            *control = if self.flow.is_some() {
                self.relaxed.affine(states + input).range
            } else {
                *self.relaxed.range(states + input)
            };
        }
        if let Some(flow) = &mut self.flow {
            for lane in 0..LANES {
                flow.load(lane, |var| {
                    if let Var::Input(input) = var { self.controls[input].get(lane) } else { value(lane, var) }
                });
            }
            flow.run();
        }
        self.branching_scores.fill([0.0; LANES]);
        for (state, held) in held.iter().enumerate() {
            let form = self.relaxed.affine(state);
            let mut next = form.range;
            for (axis, branching_scores) in self.branching_scores.iter_mut().enumerate() {
                branching_scores
                    .iter_mut()
                    .enumerate()
                    .for_each(|(lane, own)| *own += form.branching_score(lane, axis, 0.0) / widths[state]);
            }
            self.step[state] = *self.relaxed.range(states + inputs + state);
            if let Some(flow) = &self.flow {
                (self.slack[state], self.sweep[state]) = (*flow.output(state), *flow.output(states + state));
                self.step[state].add_scaled(Interval::ONE, &self.slack[state]);
                next.add_scaled(Interval::ONE, &self.slack[state]);
                (0..LANES).for_each(|lane| {
                    self.flowpipe[state].set(lane, value(lane, Var::State(state)) + self.sweep[state].get(lane))
                });
                for lane in (0..LANES).filter(|_| *has_kinks) {
                    let (rough, step) = (flow.output(2 * states + state).get(lane), self.step[state].get(lane));
                    self.step[state].set(lane, rough.meet(step));
                    next.set(lane, (value(lane, Var::State(state)) + rough).meet(next.get(lane)));
                }
            }
            self.next[state] = next;
            for values in
                self.flowpipe.get_mut(state).into_iter().chain([&mut self.next[state]]).filter(|_| *held != UNLIMITED)
            {
                (0..LANES).for_each(|lane| values.set(lane, self.feedback.hold(state, values.get(lane))));
            }
        }
    }
}
