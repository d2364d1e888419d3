//! Checks the controller: its exported statuses are those of the ranks, and the ranks are true.

use std::sync::Arc;

use super::law::Networks;
use super::ranks::{Map, Rank, SAFE, UNCERTIFIED, status};
use super::regions::{self, Contact, Obstacles};
use super::steps::{Failure, Fault, Steps};
use super::{Checked, Output, Rejection, exported, read};
use crate::emit::certificate::{Ranking, Ranks};
use crate::emit::{Controller, RegionOfAttraction, Tables};
use crate::enclose::{Binary, Unary};
use crate::model::{Control, Function, Graph, Plant, Spec};

fn reject<T>(reason: String) -> Checked<T> {
    Err(Rejection::Unconfirmed(reason))
}

fn outside_goals(spec: &Spec) -> Function {
    let mut graph = Graph::default();
    let inside = spec.goals.iter().fold(graph.number(0), |any, goal| {
        let own = graph.call(&goal.condition, |_, _| None)[0];
        graph.binary(Binary::Or, any, own)
    });
    let outside = graph.unary(Unary::Not, inside);
    graph.extract(&[outside])
}

struct Claim<'c> {
    spec: &'c Spec,
    map: &'c Map,
    tables: &'c Tables,
}

impl Claim<'_> {
    fn piece(&self, at: &[usize]) -> String {
        self.spec.plant.describe(&self.map.fine.centre(at))
    }

    /// The greatest rank that is a number of steps.
    fn check_statuses(&self) -> Checked<Rank> {
        let (tables, mut most) = (self.tables, 0);
        let can_steer = tables.networks() > 0 || self.spec.control != Control::Synthesised;
        for cell in 0..self.map.cells() {
            let (ranks, statuses) = (self.map.of_cell(cell), tables.statuses(cell));
            let fits = |piece: usize| {
                let exported = statuses[piece % statuses.len()];
                exported == status(ranks[piece % ranks.len()]) && (can_steer || !exported.steers())
            };
            if !(0..ranks.len().max(statuses.len())).all(fits) {
                let place = self.spec.plant.describe(&self.map.grid.centre(&self.map.coordinates(cell)));
                return reject(format!(
                    "controller.onnx gives the cell at {place} a status that the certificate does not"
                ));
            }
            most = ranks.iter().copied().filter(|&rank| rank < SAFE).fold(most, Rank::max);
        }
        Ok(most)
    }

    /// `swept` says which cells a true flow may pass through.
    fn check_regions(&self, swept: Option<Map>) -> Checked<Obstacles> {
        let clear = regions::first_contact(self.map, &self.spec.obstacles, [0, SAFE], Contact::Interior);
        let obstacles =
            clear.and_then(|()| Obstacles::new(swept, &self.spec.obstacles)).or_else(|(obstacle, place)| {
                let (place, name) = (self.spec.plant.describe(&place), &self.spec.obstacles[obstacle].name);
                reject(format!("the cell at {place} is certified as clear, but may meet obstacle `{name}`"))
            })?;
        match regions::find(self.map, &outside_goals(self.spec), [0, 0], Contact::Interior) {
            Some(at) => {
                reject(format!("the cell at {} has status 3, but is not shown to lie in a goal", self.piece(&at)))
            }
            None => Ok(obstacles),
        }
    }

    fn describe(&self, Failure { place, rank, fault }: Failure) -> String {
        let plant = &self.spec.plant;
        let fault = match fault {
            Fault::Input(input) => format!("the network gives `{}` none of its values", plant.inputs[input].name),
            Fault::Undefined => "the step may have no value".to_owned(),
            Fault::Edge(state) => format!("a step may leave the cells along `{}`", plant.states[state].name),
            Fault::Obstacle(at) => {
                format!("the flow may meet an obstacle at {}", plant.describe(&self.map.grid.centre(&at)))
            }
            Fault::Successor(at) if rank == SAFE => {
                format!("a step may lead to {}, which is not certified", self.piece(&at))
            }
            Fault::Successor(at) => {
                format!("a step may lead to {}, which is not certified with a rank below {rank}", self.piece(&at))
            }
        };
        format!("at {}: {fault}", plant.describe(&place))
    }

    /// What the spec asks for and the ranks do not give.
    fn gap(&self) -> Option<String> {
        let enough = if self.spec.goals.is_empty() { SAFE } else { self.spec.horizon.unwrap_or(SAFE - 1) };
        if self.spec.starts.is_empty() {
            let is_empty = self.map.find(&self.map.whole(), [1, enough]).is_none()
                && self
                    .map
                    .find(&self.map.whole(), [0, 0])
                    .is_none_or(|_| self.map.find(&self.map.whole(), [1, UNCERTIFIED]).is_some());
            return is_empty.then(|| "no state outside the goal is certified".to_owned());
        }
        let missed =
            regions::first_contact(self.map, &self.spec.starts, [enough + 1, UNCERTIFIED], Contact::Anywhere).err();
        let missed =
            missed.map(|(_, place)| format!("`start` is not certified at {}", self.spec.plant.describe(&place)));
        missed.or_else(|| self.spec.start_beyond_grid().map(|error| error.message))
    }
}

impl Output {
    pub(super) fn controller(&mut self, spec: &Spec, regions: &[&RegionOfAttraction]) -> Checked {
        let misfit = |file: &str| Rejection::Unconfirmed(format!("the tables of {file} do not fit the spec's cells"));
        let ranking = self.certificate.controller.as_ref().ok_or_else(|| misfit("the certificate"))?;
        let map = Map::new(&spec.plant.grid, ranking).ok_or_else(|| misfit("the certificate"))?;
        let clear = |cells: &Ranks| Ranking {
            cells: cells.clone(),
            refined: Vec::new(),
            splits: Vec::new(),
            pieces: Ranks::default(),
            ..ranking.clone()
        };
        let swept = spec
            .plant
            .flow
            .as_ref()
            .map(|_| Map::new(&spec.plant.grid, &clear(&ranking.clear)).ok_or_else(|| misfit("the certificate")))
            .transpose()?;
        let tables = exported::tables(&read(&self.folder, "controller.onnx")?, spec, ranking, map.cells())
            .ok_or_else(|| misfit("controller.onnx"))?;
        let plant = Arc::new(Plant { grid: map.grid.clone(), ..(*spec.plant).clone() });
        let resolved = Spec {
            plant: plant.clone(),
            ..spec.with_regions(&regions.iter().map(|region| &region.condition).collect::<Vec<_>>()).into_owned()
        };

        let claim = Claim { spec: &resolved, map: &map, tables: &tables };
        let (max_steps, obstacles) = (claim.check_statuses()?, claim.check_regions(swept)?);
        if self.summary["max_steps"].as_u64().is_none_or(|stated| stated < max_steps.into())
            || spec.horizon.is_some_and(|horizon| horizon < max_steps)
        {
            return reject(format!(
                "a rank is {max_steps} steps, which is more than the horizon or summary.json's `max_steps`"
            ));
        }
        let networks = (spec.control == Control::Synthesised).then(|| Networks::new(&plant, &tables));
        let law = spec.policy().cloned().or(networks.as_ref().map(Networks::law)).unwrap_or_default();
        let boxes = Steps::new(&plant, &map, &obstacles, networks, &law, tables.precision)
            .check_all()
            .or_else(|failure| reject(claim.describe(failure)))?;
        let gap = claim.gap();

        let mut controller = Controller::new(&resolved, tables);
        controller.hand_over(spec, regions);
        let (onnx, c) = rayon::join(|| controller.to_onnx(), || controller.to_c());
        self.compare("controller.onnx", &onnx)?;
        self.compare("controller.c", c.source.as_bytes())?;
        self.compare("controller.h", c.header.as_bytes())?;
        let progress = if max_steps > 0 {
            format!(", and reaches the goal within {max_steps} steps from status 2")
        } else {
            String::new()
        };
        self.confirmed.push(format!("the controller is safe from status 1 and 2{progress}, on {boxes} boxes"));
        self.gap = self.gap.take().or(gap);
        Ok(())
    }
}
