//! The simulator: steps a plant in floats, one trajectory at a time or one in each lane. It proves nothing.

use super::Estimates;
use crate::kernel::arithmetic::{Exact, Interval, LANES};
use crate::kernel::{Feedback, Graph, Rates, System, Tape, Var};
use crate::lower::Method;

/// One variable's value in each lane.
pub type Column = [f64; LANES];

pub struct Simulator {
    /// Its first outputs are the next states.
    tape: Tape,
    /// The states that are then held between limits, with those.
    held: Vec<(usize, Interval)>,
    /// The periodic states, with their ranges.
    periodic: Vec<(usize, Interval)>,
    states: usize,
}

#[inline]
fn wrapped(x: f64, range: Interval) -> f64 {
    if (range.lo..range.hi).contains(&x) { x } else { range.lo + (x - range.lo).rem_euclid(range.width()) }
}

impl Simulator {
    fn new(system: &System, tape: Tape, held: Vec<(usize, Interval)>) -> Self {
        let periodic = system.states.iter().enumerate().filter(|(_, state)| state.periodic);
        let periodic = periodic.map(|(index, state)| (index, state.range())).collect();
        Self { tape, held, periodic, states: system.states.len() }
    }

    /// The caller gives the controls at each step.
    pub fn open_loop(system: &System) -> Self {
        Self::new(system, system.next.tape(), Vec::new())
    }

    /// The same, but a true flow is integrated by Runge-Kutta, since its `next` leaves the disturbances out.
    pub fn disturbed(system: &System) -> Self {
        const SUBSTEPS: u64 = 16;
        let Some(flow) = &system.flow else { return Self::open_loop(system) };
        let graph = &mut Graph::default();
        let rates = Rates::new(&flow.rates, &system.states);
        let limits = system.unclamped().1;
        let period = graph.call(&flow.period, |_, _| None)[0];
        let step = graph.scale(period, Exact::ONE.scaled(1, SUBSTEPS));
        let mut point = graph.states(system.states.len());
        for _ in 0..SUBSTEPS {
            let moved = Method::RungeKutta4.advance(graph, &rates, &point, step);
            point = moved.into_iter().zip(&limits).map(|(value, limits)| graph.held(value, limits)).collect();
        }
        Self::new(system, graph.extract(&point).tape(), Vec::new())
    }

    /// The law is part of the step, which needs no controls.
    pub fn closed_loop(system: &System, feedback: &Feedback) -> Self {
        let held = feedback.held.iter().copied().enumerate().filter(|held| feedback.limits[held.0] != [None, None]);
        Self::new(system, feedback.step.tape(), held.collect())
    }

    /// A rough measure of the work for one step in one lane, in interval additions.
    pub fn cost(&self) -> usize {
        self.tape.cost() / 8 + 4 * self.states
    }

    /// Brings the periodic states into their ranges.
    pub fn wrap(&self, state: &mut [f64]) {
        self.periodic.iter().for_each(|&(index, range)| state[index] = wrapped(state[index], range));
    }

    /// The state after `state`.
    pub fn step(&self, state: &[f64], controls: &[f64], disturbances: &[f64]) -> Vec<f64> {
        let mut next = self.tape.estimate(|var| value_of(var, [state, controls, disturbances]).unwrap_or(f64::NAN));
        next.truncate(self.states);
        self.held.iter().for_each(|&(index, limits)| next[index] = next[index].clamp(limits.lo, limits.hi));
        self.wrap(&mut next);
        next
    }

    pub fn batch(&self) -> Trajectories<'_> {
        Trajectories { simulator: self, estimates: self.tape.estimates() }
    }
}

#[inline]
fn value_of<T: Copy>(var: Var, [states, controls, disturbances]: [&[T]; 3]) -> Option<T> {
    match var {
        Var::State(index) => Some(states[index]),
        Var::Input(index) => Some(controls[index]),
        Var::Disturbance(index) => Some(disturbances[index]),
        _ => None,
    }
}

/// The registers for [`LANES`] trajectories.
pub struct Trajectories<'s> {
    simulator: &'s Simulator,
    estimates: Estimates<'s>,
}

impl Trajectories<'_> {
    /// Replaces `states` by the next ones.
    pub fn step(&mut self, states: &mut [Column], controls: &[Column], disturbances: &[Column]) {
        let Simulator { tape, held, periodic, .. } = self.simulator;
        for (slot, &var) in tape.vars().iter().enumerate() {
            *self.estimates.slot(slot) = value_of(var, [states, controls, disturbances]).unwrap_or([f64::NAN; LANES]);
        }
        self.estimates.run();
        states.iter_mut().enumerate().for_each(|(index, column)| *column = *self.estimates.output(index));
        for &(index, limits) in held {
            states[index].iter_mut().for_each(|x| *x = x.clamp(limits.lo, limits.hi));
        }
        for &(index, range) in periodic {
            states[index].iter_mut().for_each(|x| *x = wrapped(*x, range));
        }
    }
}
