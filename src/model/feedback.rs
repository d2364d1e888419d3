//! A plant under a given law: its step as a graph, on boxes and on floats.

use super::program::Program;
use super::relax::{Relaxation, Relaxed};
use super::{Batch, Estimates, Function, Graph, Id, Input, Node, Plant, Tape, Var};
use crate::enclose::{Binary, Exact, Interval, LANES, Lanes, Precision, Unary};

/// The constants between which a state's next value is held.
pub type Limits = [Option<Exact>; 2];

const UNLIMITED: Interval = Interval { lo: f64::MIN, hi: f64::MAX };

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

impl Input {
    /// `law` held in the range. An export holds it at a float just inside; this covers that of either precision.
    pub fn saturated(&self, graph: &mut Graph, law: Id) -> Id {
        let narrow = Some(self.limits(Precision::Float32)).filter(|limits| limits.is_defined());
        let floats = narrow.unwrap_or_else(|| self.limits(Precision::Float64));
        let [lo, hi] = [(&self.lo, floats.lo), (&self.hi, floats.hi)].map(|(end, float)| {
            let (end, float) =
                (graph.number(end.clone()), graph.number(Exact::from_float(float).unwrap_or_else(|| end.clone())));
            graph.binary(Binary::Hull, end, float)
        });
        graph.clamp(law, lo, hi)
    }

    /// The value that `law` asks for: held in the range, or the nearest of a discrete input's. Between the exact
    /// threshold and that of an export it is either.
    fn applied(&self, graph: &mut Graph, law: Id, precision: Precision) -> Id {
        let Some(least) = self.values.first() else { return self.saturated(graph, law) };
        let switches = self.values.windows(2).zip(self.switches(precision));
        switches.fold(graph.number(least.clone()), |below, (pair, [exported, _])| {
            let exact = (&pair[0] + &pair[1]).scaled(1, 2);
            let ends =
                [Exact::from_float(exported).unwrap_or_else(|| exact.clone()), exact].map(|end| graph.number(end));
            let threshold = graph.binary(Binary::Hull, ends[0], ends[1]);
            let is_past = graph.below(threshold, law);
            let above = graph.number(pair[1].clone());
            graph.select(is_past, above, below)
        })
    }
}

impl Graph {
    /// `function` of `point`, in nodes that nothing else folds into.
    pub fn call_apart(&mut self, function: &Function, point: &[Id]) -> Vec<Id> {
        let fence = Unary::Fence(u32::MAX);
        let outputs = self.call(function, |graph, var| var.state().map(|state| graph.unary(fence, point[state])));
        outputs.into_iter().map(|output| self.unary(fence, output)).collect()
    }

    pub fn held(&mut self, value: Id, [lo, hi]: &Limits) -> Id {
        [(Binary::Max, lo), (Binary::Min, hi)].into_iter().fold(value, |value, (op, end)| {
            end.clone().map(|end| self.number(end)).map_or(value, |end| self.binary(op, value, end))
        })
    }

    pub fn states(&mut self, count: usize) -> Vec<Id> {
        (0..count).map(|state| self.var(Var::State(state))).collect()
    }
}

impl Plant {
    /// [`Self::next`] before it is held at constants, and those constants.
    pub fn unclamped(&self) -> (Function, Vec<Limits>) {
        let mut next = self.next.clone();
        let peel = |(value, state): (&mut Id, &super::State)| {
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
        terms.extend([&flow.swept].into_iter().chain(&flow.rough).flat_map(|part| graph.call(part, |_, _| None)));
        Some(graph.extract(&terms))
    }
}

/// A plant in closed loop with a law.
pub struct Feedback {
    states: usize,
    inputs: usize,
    /// Each state's next value, then each input, then each state's step.
    relaxation: Relaxation,
    tape: Tape,
    flow: Option<Tape>,
    has_kinks: bool,
    pub limits: Vec<Limits>,
    held: Vec<Interval>,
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
    pub swept: Vec<Lanes>,
    /// The same, less the value at the start.
    pub sweep: Vec<Lanes>,
    pub controls: Vec<Lanes>,
    /// For each state, about how much of the images' slack is due to its side.
    pub blame: Vec<[f64; LANES]>,
}

impl Feedback {
    /// Under a given policy, as its exports compute it.
    pub fn exported(plant: &Plant, policy: &Function) -> Self {
        Self::new(plant, &Program::of(policy, Precision::Float64, plant.states.len()).bounds(&[]), Precision::Float64)
    }

    /// `precision` is that of the thresholds between a discrete input's values.
    pub fn new(plant: &Plant, law: &Function, precision: Precision) -> Self {
        let (mut graph, (next, limits)) = (Graph::default(), plant.unclamped());
        let present = graph.states(plant.states.len());
        let controls = graph.call_apart(&plant.applied(law, precision), &present);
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
            tape: Tape::new(&function.graph, &function.outputs[..next.len() + controls.len()]),
            flow: plant.flow_terms().map(|terms| terms.tape()),
            has_kinks: plant.flow.as_ref().is_some_and(|flow| flow.rough.is_some()),
            widths: plant.states.iter().map(|state| state.range().width()).collect(),
            held: limits.iter().map(held).collect(),
            limits,
            constant_steps: steps.iter().map(|&step| function.graph.exact(step).cloned()).collect(),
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

    /// The same for one step of one simulated state.
    pub fn simulation_cost(&self) -> usize {
        self.tape.cost() / 8 + 4 * self.states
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
            swept: lanes(if self.flow.is_some() { self.states } else { 0 }),
            sweep: lanes(if self.flow.is_some() { self.states } else { 0 }),
            controls: lanes(self.inputs),
            blame: vec![[0.0; LANES]; self.states],
        }
    }

    pub fn simulator(&self) -> Simulator<'_> {
        Simulator { feedback: self, estimates: self.tape.estimates() }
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
        self.blame.fill([0.0; LANES]);
        for (state, held) in held.iter().enumerate() {
            let form = self.relaxed.affine(state);
            let mut next = form.range;
            for (axis, blame) in self.blame.iter_mut().enumerate() {
                blame.iter_mut().enumerate().for_each(|(lane, own)| *own += form.blame(lane, axis) / widths[state]);
            }
            self.step[state] = *self.relaxed.range(states + inputs + state);
            if let Some(flow) = &self.flow {
                (self.slack[state], self.sweep[state]) = (*flow.output(state), *flow.output(states + state));
                self.step[state].add_scaled(Interval::ONE, &self.slack[state]);
                next.add_scaled(Interval::ONE, &self.slack[state]);
                (0..LANES).for_each(|lane| {
                    self.swept[state].set(lane, value(lane, Var::State(state)) + self.sweep[state].get(lane))
                });
                for lane in (0..LANES).filter(|_| *has_kinks) {
                    let (rough, step) = (flow.output(2 * states + state).get(lane), self.step[state].get(lane));
                    self.step[state].set(lane, rough.meet(step));
                    next.set(lane, (value(lane, Var::State(state)) + rough).meet(next.get(lane)));
                }
            }
            self.next[state] = next;
            for values in
                self.swept.get_mut(state).into_iter().chain([&mut self.next[state]]).filter(|_| *held != UNLIMITED)
            {
                (0..LANES).for_each(|lane| values.set(lane, self.feedback.hold(state, values.get(lane))));
            }
        }
    }
}

/// Steps [`LANES`] states at once, in floats.
pub struct Simulator<'f> {
    feedback: &'f Feedback,
    estimates: Estimates<'f>,
}

impl Simulator<'_> {
    /// `states` and `winds` have the lanes of each state and each disturbance. Periodic states are not wrapped.
    pub fn step(&mut self, states: &mut [[f64; LANES]], winds: &[[f64; LANES]]) {
        for (slot, var) in self.feedback.tape.vars().iter().enumerate() {
            match *var {
                Var::State(state) => *self.estimates.slot(slot) = states[state],
                Var::Disturbance(wind) => *self.estimates.slot(slot) = winds[wind],
                _ => {}
            }
        }
        self.estimates.run();
        for (state, (lanes, held)) in states.iter_mut().zip(&self.feedback.held).enumerate() {
            *lanes = *self.estimates.output(state);
            if *held != UNLIMITED {
                lanes.iter_mut().for_each(|x| *x = x.clamp(held.lo, held.hi));
            }
        }
    }
}
