//! Closed-loop trajectories, in floats. They prove nothing.

use std::fmt;

use super::Error;
use super::build::Build;
use crate::kernel::arithmetic::{Interval, Truth};
use crate::kernel::program::Program;
use crate::kernel::{Disturbance, Status, Tape, Var};
use crate::spec::Spec;

/// Why a trajectory goes no further.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Goal,
    /// With the obstacle's name.
    Collision(String),
    /// With the state's name.
    OutOfRange(String),
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Goal => f.write_str("it is in the goal"),
            Self::Collision(obstacle) => write!(f, "it is inside obstacle `{obstacle}`"),
            Self::OutOfRange(state) => write!(f, "it is outside the range of `{state}`"),
        }
    }
}

/// One sample of a trajectory.
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub state: Vec<f64>,
    pub control: Vec<f64>,
    pub status: Status,
    /// Present at the last one.
    pub ending: Option<Ending>,
}

/// A build's plant under its controller, or else under the laws of its regions of attraction.
pub struct Simulation<'b> {
    build: &'b Build,
    next: Tape,
    obstacles: Vec<Tape>,
    /// Without a controller, for each region: v, the status and the inputs.
    regions: Vec<Program>,
}

impl Spec {
    /// Refuses a state of the wrong length, or one that is not a number.
    pub(super) fn check_state(&self, state: &[f64]) -> Result<(), Error> {
        let names: Vec<_> = self.plant.system.states.iter().map(|state| state.name.as_str()).collect();
        let is_state = state.len() == names.len() && state.iter().all(|x| x.is_finite());
        is_state
            .then_some(())
            .ok_or_else(|| Error::Request(format!("give one finite number for each state: {}", names.join(", "))))
    }
}

impl Build {
    /// An error if the build has neither a controller nor a region of attraction.
    pub fn simulation(&self) -> Result<Simulation<'_>, Error> {
        let (spec, attractors) = (&self.spec, &self.claims.attractors);
        if self.controller().is_none() && attractors.is_empty() {
            return Err(Error::Request(
                "this spec has no controller and no region of attraction to simulate".to_owned(),
            ));
        }
        Ok(Simulation {
            build: self,
            next: spec.plant.system.next.tape(),
            obstacles: spec.requirements.obstacles[..spec.requirements.obstacles.len() - spec.requirements.margins]
                .iter()
                .map(|own| own.condition.tape())
                .collect(),
            regions: attractors
                .iter()
                .filter(|_| self.controller().is_none())
                .map(|own| own.export.program_with_law(&spec.plant.system))
                .collect(),
        })
    }
}

impl Simulation<'_> {
    fn law(&self, state: &[f64]) -> (Vec<f64>, Status) {
        self.build.controller().and_then(|controller| controller.evaluate(state)).unwrap_or_else(|| {
            let law = |region: &Program| {
                let results = region.run(state);
                let controls = region.outputs[2].values.iter().map(|&control| results[control]).collect();
                (controls, Status::ALL[results[region.outputs[1].values[0]] as usize])
            };
            self.regions.iter().map(law).find(|law| law.1 == Status::Reaching).unwrap_or_else(|| law(&self.regions[0]))
        })
    }

    fn sample(&self, mut state: Vec<f64>) -> Sample {
        let spec = &self.build.spec;
        for (x, range) in state
            .iter_mut()
            .zip(&spec.plant.system.states)
            .filter(|(_, own)| own.periodic)
            .map(|(x, own)| (x, own.range()))
        {
            *x = if (range.lo..range.hi).contains(x) {
                *x
            } else {
                range.lo + (*x - range.lo).rem_euclid(range.width())
            };
        }
        let (control, mut status) = self.law(&state);
        let outside =
            spec.plant.system.states.iter().zip(&state).find(|(own, x)| !own.range().contains(Interval::point(**x)));
        let around = |var: Var| {
            var.state()
                .map_or(Interval::UNDEFINED, |axis| Interval::new(state[axis].next_down(), state[axis].next_up()))
        };
        let hit = || self.obstacles.iter().position(|obstacle| obstacle.enclose(around)[0].truth() == Truth::Always);
        // Inside a region of attraction the guarantee goes on.
        let is_final = status == Status::InGoal && self.build.controller().is_some_and(|own| !own.hands_over(&state));
        let ending = match outside {
            Some((own, _)) => Some(Ending::OutOfRange(own.name.clone())),
            None if status == Status::Uncertified => {
                hit().map(|obstacle| Ending::Collision(spec.requirements.obstacles[obstacle].name.clone()))
            }
            None => is_final.then_some(Ending::Goal),
        };
        status = if outside.is_some() { Status::Uncertified } else { status };
        Sample { state, control, status, ending }
    }

    /// The samples from a state on. Each disturbance stays at its value in `disturbances`, or else at its middle.
    pub fn run(
        &self,
        from: &[f64],
        disturbances: Option<&[f64]>,
    ) -> Result<impl Iterator<Item = Sample> + use<'_>, Error> {
        let plant = &self.build.spec.plant;
        self.build.spec.check_state(from)?;
        let mut drawn: Vec<_> = plant.system.disturbances.iter().map(|disturbance| disturbance.range().mid()).collect();
        let declared: Vec<&Disturbance> =
            plant.system.disturbances.iter().filter(|disturbance| !disturbance.is_sensor_error).collect();
        if let Some(given) = disturbances {
            if given.len() != declared.len()
                || declared.iter().zip(given).any(|(disturbance, &x)| !disturbance.range().contains(Interval::point(x)))
            {
                return Err(Error::Request(format!(
                    "the spec has {} disturbances; give each a value in its range",
                    declared.len()
                )));
            }
            drawn[..given.len()].copy_from_slice(given);
        }
        let stepper = plant
            .system
            .flow
            .as_ref()
            .filter(|_| disturbances.is_some())
            .map(|flow| flow.integrated(&plant.system.states, &plant.system.unclamped().1).tape());
        Ok(std::iter::successors(Some(self.sample(from.to_vec())), move |Sample { state, control, ending, .. }| {
            let value = |var: Var| match var {
                Var::State(index) => state[index],
                Var::Input(index) => control[index],
                Var::Disturbance(index) => drawn[index],
                _ => f64::NAN,
            };
            ending.is_none().then(|| self.sample(stepper.as_ref().unwrap_or(&self.next).estimate(value)))
        }))
    }
}
