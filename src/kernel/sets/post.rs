//! The images of sets under one period of a closed loop, behind one interface.

use crate::kernel::arithmetic::{Interval, LANES, Lanes, each};
use crate::kernel::relax::Relaxed;
use crate::kernel::{Batch, Feedback, Tape, Var};

const UNLIMITED: Interval = Interval { lo: f64::MIN, hi: f64::MAX };
/// The shares of a state's range by which a box is widened, if a flow has no enclosure on it.
const WIDENINGS: [f64; 4] = [0.001, 0.004, 0.016, 0.064];

/// Where a batch of sets goes in one period. Each list has an entry for each state; periodic ones are not wrapped.
pub struct Images {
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
    /// The lanes whose own box has no enclosure, so that they got that of a wider one.
    pub is_widened: [bool; LANES],
}

impl Images {
    /// A flow's bound on one state may rest on those of the others, so it counts only if all are defined.
    fn are_defined(&self) -> [bool; LANES] {
        each(|lane| self.next.iter().chain(&self.flowpipe).all(|lanes| lanes.get(lane).is_defined()))
    }
}

/// A way to enclose a step, with the memory of one thread.
pub trait Post {
    /// The images of [`LANES`] boxes. `value` gives a state's or a disturbance's interval in a lane.
    fn post(&mut self, value: impl Fn(usize, Var) -> Interval) -> &Images;
}

/// By affine forms, in which the law and the plant stay correlated.
pub struct AffinePost<'f> {
    feedback: &'f Feedback,
    relaxed: Relaxed<'f>,
    flow: Option<Batch<'f>>,
    images: Images,
}

impl<'f> AffinePost<'f> {
    pub fn new(feedback: &'f Feedback) -> Self {
        let Feedback { states, inputs, relaxation, flow, .. } = feedback;
        let lanes = |count: usize| vec![Lanes::splat(Interval::ZERO); count];
        let flowing = if flow.is_some() { *states } else { 0 };
        let images = Images {
            next: lanes(*states),
            step: lanes(*states),
            slack: lanes(*states),
            flowpipe: lanes(flowing),
            sweep: lanes(flowing),
            controls: lanes(*inputs),
            branching_scores: vec![[0.0; LANES]; *states],
            is_widened: [false; LANES],
        };
        Self { feedback, relaxed: relaxation.batch(), flow: flow.as_ref().map(Tape::batch), images }
    }
}

impl Post for AffinePost<'_> {
    fn post(&mut self, value: impl Fn(usize, Var) -> Interval) -> &Images {
        let Self { feedback, relaxed, flow, images } = self;
        let Feedback { states, inputs, held, widths, has_kinks, .. } = feedback;
        relaxed.run(&value);
        for (input, control) in images.controls.iter_mut().enumerate() {
            *control =
                if flow.is_some() { relaxed.affine(states + input).range } else { *relaxed.range(states + input) };
        }
        if let Some(flow) = flow {
            for lane in 0..LANES {
                flow.load(lane, |var| {
                    if let Var::Input(input) = var { images.controls[input].get(lane) } else { value(lane, var) }
                });
            }
            flow.run();
        }
        images.branching_scores.fill([0.0; LANES]);
        for (state, held) in held.iter().enumerate() {
            let form = relaxed.affine(state);
            for (axis, scores) in images.branching_scores.iter_mut().enumerate() {
                (0..LANES).for_each(|lane| scores[lane] += form.branching_score(lane, axis, 0.0) / widths[state]);
            }
            let mut next = form.range;
            let mut step = *relaxed.range(states + inputs + state);
            if let Some(flow) = flow {
                let present = |lane: usize| value(lane, Var::State(state));
                images.slack[state] = *flow.output(state);
                images.sweep[state] = *flow.output(states + state);
                step.add_scaled(Interval::ONE, &images.slack[state]);
                next.add_scaled(Interval::ONE, &images.slack[state]);
                (0..LANES)
                    .for_each(|lane| images.flowpipe[state].set(lane, present(lane) + images.sweep[state].get(lane)));
                for lane in (0..LANES).filter(|_| *has_kinks) {
                    let rough = flow.output(2 * states + state).get(lane);
                    step.set(lane, rough.meet(step.get(lane)));
                    next.set(lane, (present(lane) + rough).meet(next.get(lane)));
                }
            }
            for values in images.flowpipe.get_mut(state).into_iter().chain([&mut next]).filter(|_| *held != UNLIMITED) {
                (0..LANES).for_each(|lane| values.set(lane, feedback.hold(state, values.get(lane))));
            }
            images.next[state] = next;
            images.step[state] = step;
        }
        images
    }
}

/// By affine forms and by the mean-value form together. That is tighter where a disturbance or a kink makes the
/// slack, which no halving lessens.
pub struct MeanValuePost<'f> {
    pub affine: AffinePost<'f>,
    /// The step and the landing of each of the system's [`motions`](crate::kernel::motions).
    pub motions: Batch<'f>,
}

impl MeanValuePost<'_> {
    /// Narrows the images by the form on each box, with the sides of state `widened` longer by `by` at each end.
    fn narrow(&mut self, value: &impl Fn(usize, Var) -> Interval, widened: usize, by: f64) {
        let AffinePost { feedback, images, .. } = &mut self.affine;
        let side = |lane: usize, axis: usize| {
            let own = value(lane, Var::State(axis));
            if axis == widened && by > 0.0 { own + Interval::symmetric(by) } else { own }
        };
        let centre = |lane: usize, axis: usize| Interval::point(side(lane, axis).mid());
        for lane in 0..LANES {
            self.motions.load(lane, |var| match var {
                Var::State(axis) => side(lane, axis),
                Var::Centre(axis) => centre(lane, axis),
                Var::Local(axis) => Interval::symmetric(side(lane, axis).radius()),
                Var::Input(input) => images.controls[input].get(lane),
                _ => value(lane, var),
            });
        }
        self.motions.run();
        let count = 2 * (images.next.len() + images.flowpipe.len());
        for (lane, had_value) in images.are_defined().into_iter().enumerate() {
            let output = |index: usize| self.motions.output(index).get(lane);
            if !(0..count).all(|index| output(index).is_defined()) {
                continue;
            }
            images.is_widened[lane] |= by > 0.0 && !had_value;
            let narrow = |lanes: &mut Lanes, by: Interval| {
                lanes.set(lane, if had_value { by.meet(lanes.get(lane)) } else { by });
            };
            let motions =
                images.next.iter_mut().zip(&mut images.step).chain(images.flowpipe.iter_mut().zip(&mut images.sweep));
            for (motion, (reached, change)) in motions.enumerate() {
                let state = motion % feedback.states;
                let step = output(2 * motion);
                let landing =
                    (centre(lane, state) + output(2 * motion + 1)).meet(value(lane, Var::State(state)) + step);
                narrow(change, step);
                narrow(reached, feedback.hold(state, landing));
            }
        }
    }
}

impl Post for MeanValuePost<'_> {
    fn post(&mut self, value: impl Fn(usize, Var) -> Interval) -> &Images {
        self.affine.post(&value);
        self.affine.images.is_widened = [false; LANES];
        self.narrow(&value, 0, 0.0);
        // Picard's test can fail on a box that just misses a jump of the rates, and pass on one that holds the jump.
        let Feedback { has_kinks, widths, .. } = self.affine.feedback;
        for share in WIDENINGS.into_iter().filter(|_| *has_kinks) {
            if self.affine.images.are_defined() == [true; LANES] {
                break;
            }
            (0..widths.len()).for_each(|axis| self.narrow(&value, axis, share * widths[axis]));
        }
        &self.affine.images
    }
}
