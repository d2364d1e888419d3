//! The images of sets under one period of a closed loop, behind one interface.

use crate::kernel::arithmetic::{Interval, LANES, Lanes};
use crate::kernel::relax::Relaxed;
use crate::kernel::{Batch, Feedback, Tape, Var};

const UNLIMITED: Interval = Interval { lo: f64::MIN, hi: f64::MAX };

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

impl Post for MeanValuePost<'_> {
    fn post(&mut self, value: impl Fn(usize, Var) -> Interval) -> &Images {
        self.affine.post(&value);
        let AffinePost { feedback, images, .. } = &mut self.affine;
        let centre = |lane: usize, axis: usize| Interval::point(value(lane, Var::State(axis)).mid());
        for lane in 0..LANES {
            self.motions.load(lane, |var| match var {
                Var::Centre(axis) => centre(lane, axis),
                Var::Local(axis) => Interval::symmetric(value(lane, Var::State(axis)).radius()),
                Var::Input(input) => images.controls[input].get(lane),
                _ => value(lane, var),
            });
        }
        self.motions.run();
        let narrow = |lanes: &mut Lanes, lane: usize, by: Interval| {
            lanes.set(lane, Interval::pick(lanes.get(lane).is_defined(), lanes.get(lane).meet(by), by));
        };
        let motions =
            images.next.iter_mut().zip(&mut images.step).chain(images.flowpipe.iter_mut().zip(&mut images.sweep));
        for (motion, (reached, change)) in motions.enumerate() {
            let state = motion % feedback.states;
            for lane in 0..LANES {
                let landing = centre(lane, state) + self.motions.output(2 * motion + 1).get(lane);
                narrow(change, lane, self.motions.output(2 * motion).get(lane));
                narrow(reached, lane, feedback.hold(state, landing));
            }
        }
        images
    }
}
