//! Confirms a counterexample: it follows one trajectory with outward rounding, until that surely breaks the spec.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::kernel::arithmetic::{Interval, Truth};
use crate::kernel::{AffinePost, Feedback, Function, Post, Region, System, Tape, Var};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Violation {
    /// The last state is inside this obstacle.
    Obstacle(usize),
    /// This state's last value is outside its range.
    Range(usize),
    /// The horizon has passed.
    Late,
}

impl Violation {
    /// What the last state does.
    pub fn describe(self, system: &System, obstacles: &[Region]) -> String {
        match self {
            Self::Obstacle(obstacle) => format!("is inside obstacle `{}`", obstacles[obstacle].name),
            Self::Range(state) => format!("is outside the range of `{}`", system.states[state].name),
            Self::Late => "has not reached the goal".to_owned(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counterexample {
    pub violation: Violation,
    /// Enclosures, of which the first is a point.
    pub states: Vec<Vec<Interval>>,
    pub controls: Vec<Vec<Interval>>,
    /// Each disturbance stays at this value.
    pub disturbances: Vec<f64>,
}

/// A closed loop, and what it must and must not do.
pub struct Replay<'r> {
    pub system: &'r System,
    pub feedback: &'r Feedback,
    pub obstacles: Vec<Tape>,
    pub goals: Vec<Tape>,
    pub starts: Vec<Tape>,
    pub horizon: usize,
}

impl Tape {
    /// What is known of its first output, a condition on the states, on a box.
    pub fn truth_on(&self, sides: &[Interval]) -> Truth {
        self.enclose(|var| var.state().map_or(Interval::UNDEFINED, |axis| sides[axis]))[0].truth()
    }
}

impl<'r> Replay<'r> {
    /// `regions` are the obstacles, the goals and the parts of `start`.
    pub fn new(system: &'r System, feedback: &'r Feedback, regions: [&[Arc<Function>]; 3], horizon: usize) -> Self {
        let [obstacles, goals, starts] = regions.map(|own| own.iter().map(|region| region.tape()).collect());
        Self { system, feedback, obstacles, goals, starts, horizon }
    }

    fn violation(&self, sides: &[Interval]) -> Option<Violation> {
        let states = &self.system.states;
        // A box around the state must lie in the obstacle, since its boundary may be touched.
        let around: Vec<_> =
            sides.iter().map(|side| Interval { lo: side.lo.next_down(), hi: side.hi.next_up() }).collect();
        let leaves =
            |axis: &usize| sides[*axis].hi < states[*axis].range().lo || sides[*axis].lo > states[*axis].range().hi;
        let hit = || self.obstacles.iter().position(|obstacle| obstacle.truth_on(&around) == Truth::Always);
        (0..sides.len()).find(leaves).map(Violation::Range).or_else(|| hit().map(Violation::Obstacle))
    }

    /// None unless `state` is in `start`, and breaks the spec within `max_steps` under these constant `disturbances`.
    pub fn run(&self, state: &[f64], disturbances: &[f64], max_steps: usize) -> Option<Counterexample> {
        let system = self.system;
        let mut post = AffinePost::new(self.feedback);
        ([state.len(), disturbances.len()] == [system.states.len(), system.disturbances.len()]).then_some(())?;
        let mut sides: Vec<_> = state.iter().copied().map(Interval::point).collect();
        let mut values = system.disturbances.iter().zip(disturbances);
        let is_legal = values.all(|(own, &x)| own.lo.enclosure().hi <= x && x <= own.hi.enclosure().lo);
        let is_in_range = system.states.iter().zip(state).all(|(own, &x)| {
            own.lo.enclosure().hi <= x && (x < own.hi.enclosure().lo || (!own.periodic && x == own.hi.enclosure().lo))
        });
        self.starts.iter().find(|start| is_legal && is_in_range && start.truth_on(&sides) == Truth::Always)?;
        let (mut states, mut controls) = (vec![sides.clone()], Vec::new());
        for step in 0..=max_steps {
            let may_arrive = self.goals.iter().any(|goal| goal.truth_on(&sides) != Truth::Never);
            let is_late = !may_arrive && step == self.horizon;
            if let Some(violation) = self.violation(&sides).or(is_late.then_some(Violation::Late)) {
                return Some(Counterexample { violation, states, controls, disturbances: disturbances.to_vec() });
            } else if may_arrive {
                return None;
            }
            let images = post.post(|_, var| match var {
                Var::State(axis) => sides[axis],
                Var::Disturbance(index) => Interval::point(disturbances[index]),
                _ => Interval::UNDEFINED,
            });
            sides = images.next.iter().zip(&system.states).map(|(next, state)| state.wrapped(next.get(0))).collect();
            sides.iter().all(|side| side.is_defined()).then_some(())?;
            states.push(sides.clone());
            controls.push(images.controls.iter().map(|control| control.get(0)).collect());
        }
        None
    }
}
