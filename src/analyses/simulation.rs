//! The trajectories of `rav simulate` and of the report, in floats. They prove nothing.

use std::fmt;

use crate::error::Error;
use crate::kernel::arithmetic::{Interval, Truth};
use crate::kernel::lyapunov::ExportedRegion;
use crate::kernel::program::{Controller, Program};
use crate::kernel::{Status, Tape};
use crate::search::Simulator;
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
    spec: &'b Spec,
    controller: Option<&'b Controller>,
    simulator: Simulator,
    obstacles: Vec<Tape>,
    /// Without a controller, for each region: v, the status and the inputs.
    regions: Vec<Program>,
}

impl Spec {
    /// Refuses a state of the wrong length, or one that is not a number.
    pub(crate) fn check_state(&self, state: &[f64]) -> Result<(), Error> {
        let names: Vec<_> = self.plant.system.states.iter().map(|state| state.name.as_str()).collect();
        let is_state = state.len() == names.len() && state.iter().all(|x| x.is_finite());
        is_state
            .then_some(())
            .ok_or_else(|| Error::Request(format!("give one finite number for each state: {}", names.join(", "))))
    }
}

impl<'b> Simulation<'b> {
    pub(crate) fn new(
        spec: &'b Spec,
        controller: Option<&'b Controller>,
        regions: impl Iterator<Item = &'b ExportedRegion>,
    ) -> Result<Self, Error> {
        let system = &spec.plant.system;
        let regions: Vec<_> =
            regions.filter(|_| controller.is_none()).map(|region| region.program_with_law(system)).collect();
        if controller.is_none() && regions.is_empty() {
            return Err(Error::Request(
                "this spec has no controller and no region of attraction to simulate".to_owned(),
            ));
        }
        let declared = spec.requirements.obstacles.len() - spec.requirements.margins;
        let obstacles = spec.requirements.obstacles[..declared].iter().map(|own| own.condition.tape()).collect();
        Ok(Self { spec, controller, simulator: Simulator::open_loop(system), obstacles, regions })
    }

    fn law(&self, state: &[f64]) -> (Vec<f64>, Status) {
        self.controller.and_then(|controller| controller.evaluate(state)).unwrap_or_else(|| {
            let law = |region: &Program| {
                region.run(state, |results| {
                    let controls = region.outputs[2].values.iter().map(|&control| results.float(control)).collect();
                    (controls, Status::ALL[results.whole(region.outputs[1].values[0])])
                })
            };
            self.regions.iter().map(law).find(|law| law.1 == Status::Reaching).unwrap_or_else(|| law(&self.regions[0]))
        })
    }

    fn sample(&self, state: Vec<f64>) -> Sample {
        let spec = self.spec;
        let (control, mut status) = self.law(&state);
        let outside =
            spec.plant.system.states.iter().zip(&state).find(|(own, x)| !own.range().contains(Interval::point(**x)));
        let hit = || {
            let around: Vec<_> = state.iter().map(|x| Interval::new(x.next_down(), x.next_up())).collect();
            self.obstacles.iter().position(|obstacle| obstacle.truth_on(&around) == Truth::Always)
        };
        // Inside a region of attraction the guarantee goes on.
        let is_final = status == Status::InGoal && self.controller.is_some_and(|own| !own.hands_over(&state));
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
    ) -> Result<impl Iterator<Item = Sample> + use<'_, 'b>, Error> {
        let system = &self.spec.plant.system;
        self.spec.check_state(from)?;
        let mut drawn: Vec<_> = system.disturbances.iter().map(|disturbance| disturbance.range().mid()).collect();
        if let Some(given) = disturbances {
            let declared: Vec<_> = system.disturbances.iter().filter(|own| !own.is_sensor_error).collect();
            let is_in_range = declared.iter().zip(given).all(|(own, &x)| own.range().contains(Interval::point(x)));
            if given.len() != declared.len() || !is_in_range {
                return Err(Error::Request(format!(
                    "the spec has {} disturbances; give each a value in its range",
                    declared.len()
                )));
            }
            drawn[..given.len()].copy_from_slice(given);
        }
        let disturbed = disturbances.map(|_| Simulator::disturbed(system));
        let mut first = from.to_vec();
        self.simulator.wrap(&mut first);
        Ok(std::iter::successors(Some(self.sample(first)), move |Sample { state, control, ending, .. }| {
            let simulator = disturbed.as_ref().unwrap_or(&self.simulator);
            ending.is_none().then(|| self.sample(simulator.step(state, control, &drawn)))
        }))
    }
}
