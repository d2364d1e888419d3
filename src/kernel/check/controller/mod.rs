//! Checks a controller on cells: its statuses are those of the ranks, and the ranks are true.

mod exact;
mod networks;
mod ranks;
mod regions;
mod steps;

pub use ranks::{Census, Map, Ranking, Ranks};

use crate::kernel::program::Tables;
use crate::kernel::{Feedback, Function, Region, Requirements, System};
use networks::Networks;
use ranks::{Rank, SAFE, UNCERTIFIED, status};
use regions::{Contact, Obstacles};
use steps::{Failure, Fault, Steps};

/// That the statuses in `tables` keep their promises, with the ranks of `map` as the evidence.
pub struct Claim<'c> {
    pub system: &'c System,
    pub requirements: &'c Requirements,
    /// What steers in place of local networks.
    pub policy: Option<&'c Function>,
    pub tables: &'c Tables,
    pub map: &'c Map,
    /// For a true flow, the cells that it may pass through between samples.
    pub clear: Option<Map>,
}

pub struct Findings {
    /// The most steps from status 2 to status 3.
    pub max_steps: Rank,
    /// How many boxes it took.
    pub boxes: usize,
    /// The most that an export's rounding moves a local network's output.
    pub control_error: Option<f64>,
    /// What the requirements ask for and the ranks do not give.
    pub gap: Option<String>,
}

impl Claim<'_> {
    /// The error says what is not confirmed, and where.
    pub fn check(mut self) -> Result<Findings, String> {
        let Self { system, map, tables, .. } = self;
        let max_steps = self.check_statuses()?;
        let clear = self.clear.take();
        let obstacles = self.check_regions(clear)?;
        if self.requirements.horizon.is_some_and(|horizon| horizon < max_steps) {
            return Err(format!("a rank is {max_steps} steps, which is more than the horizon"));
        }
        let (feedback, networks) = match self.policy {
            Some(policy) => (Feedback::exported(system, policy), None),
            None => {
                let networks = Networks::new(system, &map.grid, tables);
                (Feedback::new(system, &networks.law(), tables.precision), Some(networks))
            }
        };
        let control_error = networks.as_ref().map(Networks::control_error);
        let steps = Steps::new(system, map, &obstacles, networks, feedback, tables.precision);
        let boxes = steps.check_all().map_err(|failure| self.describe(failure))?;
        Ok(Findings { max_steps, boxes, control_error, gap: self.gap() })
    }

    fn piece(&self, at: &[usize]) -> String {
        self.system.describe(&self.map.fine.centre(at))
    }

    /// The greatest rank that is a number of steps.
    fn check_statuses(&self) -> Result<Rank, String> {
        let (tables, mut most) = (self.tables, 0);
        let can_steer = tables.networks() > 0 || self.policy.is_some();
        for cell in 0..self.map.cells() {
            let (ranks, statuses) = (self.map.of_cell(cell), tables.statuses(cell));
            let fits = |piece: usize| {
                let exported = statuses[piece % statuses.len()];
                exported == status(ranks[piece % ranks.len()]) && (can_steer || !exported.steers())
            };
            if !(0..ranks.len().max(statuses.len())).all(fits) {
                let place = self.system.describe(&self.map.grid.centre(&self.map.coordinates(cell)));
                return Err(format!(
                    "controller.onnx gives the cell at {place} a status that the certificate does not"
                ));
            }
            most = ranks.iter().copied().filter(|&rank| rank < SAFE).fold(most, Rank::max);
        }
        Ok(most)
    }

    /// `flowpipe` says which cells a true flow may pass through.
    fn check_regions(&self, flowpipe: Option<Map>) -> Result<Obstacles, String> {
        let clear = regions::first_contact(self.map, &self.requirements.obstacles, [0, SAFE], Contact::Interior);
        let obstacles = clear.and_then(|()| Obstacles::new(flowpipe, &self.requirements.obstacles)).map_err(
            |(obstacle, place)| {
                let (place, name) = (self.system.describe(&place), &self.requirements.obstacles[obstacle].name);
                format!("the cell at {place} is certified as clear, but may meet obstacle `{name}`")
            },
        )?;
        match regions::find(self.map, &Region::outside(&self.requirements.goals), [0, 0], Contact::Interior) {
            Some(at) => Err(format!("the cell at {} has status 3, but is not shown to lie in a goal", self.piece(&at))),
            None => Ok(obstacles),
        }
    }

    fn describe(&self, Failure { place, rank, fault }: Failure) -> String {
        let system = self.system;
        let fault = match fault {
            Fault::Input(input) => format!("the network gives `{}` none of its values", system.inputs[input].name),
            Fault::Undefined => "the step may have no value".to_owned(),
            Fault::Edge(state) => format!("a step may leave the cells along `{}`", system.states[state].name),
            Fault::Obstacle(at) => {
                format!("the flow may meet an obstacle at {}", system.describe(&self.map.grid.centre(&at)))
            }
            Fault::Successor(at) if rank == SAFE => {
                format!("a step may lead to {}, which is not certified", self.piece(&at))
            }
            Fault::Successor(at) => {
                format!("a step may lead to {}, which is not certified with a rank below {rank}", self.piece(&at))
            }
        };
        format!("at {}: {fault}", system.describe(&place))
    }

    /// What the spec asks for and the ranks do not give.
    fn gap(&self) -> Option<String> {
        let enough =
            if self.requirements.goals.is_empty() { SAFE } else { self.requirements.horizon.unwrap_or(SAFE - 1) };
        if self.requirements.starts.is_empty() {
            let has = |ranks| self.map.find(&self.map.whole(), ranks).is_some();
            let is_empty = !(has([1, enough]) || (has([0, 0]) && self.requirements.is_all_goal(self.system)));
            return is_empty.then(|| "no state outside the goal is certified".to_owned());
        }
        let missed =
            regions::first_contact(self.map, &self.requirements.starts, [enough + 1, UNCERTIFIED], Contact::Anywhere)
                .err();
        let missed = missed.map(|(_, place)| format!("`start` is not certified at {}", self.system.describe(&place)));
        missed.or_else(|| {
            self.requirements
                .start_beyond(self.system, &self.map.grid)
                .map(|(_, state)| format!("no cell covers a part of `start` along `{state}`"))
        })
    }
}
