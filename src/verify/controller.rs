//! Checks the controller: its exported statuses are those of the ranks, and the ranks are true.

use std::sync::Arc;

use super::law::Networks;
use super::ranks::{Map, Rank, SAFE, UNCERTIFIED, status};
use super::regions::{self, Contact, Obstacles};
use super::steps::{Failure, Fault, Steps};
use super::{Checked, Output, Rejection, c, exported, faulty, format_1, read};
use crate::emit::c::frame;
use crate::emit::certificate::{Ranking, Ranks};
use crate::model::program::{Design, Tables};
use crate::model::{Control, Feedback, Plant, Spec};

fn reject<T>(reason: String) -> Checked<T> {
    Err(Rejection::Unconfirmed(reason))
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
        match regions::find(self.map, &Spec::outside(&self.spec.goals), [0, 0], Contact::Interior) {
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
            let has = |ranks| self.map.find(&self.map.whole(), ranks).is_some();
            let is_empty = !(has([1, enough]) || (has([0, 0]) && self.spec.is_all_goal()));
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
    /// `spec` has its regions of attraction in place.
    pub(super) fn controller(&mut self, spec: &Spec) -> Checked {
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
        let resolved = Spec { plant: plant.clone(), ..spec.clone() };

        let claim = Claim { spec: &resolved, map: &map, tables: &tables };
        let (max_steps, obstacles) = (claim.check_statuses()?, claim.check_regions(swept)?);
        if spec.horizon.is_some_and(|horizon| horizon < max_steps) {
            return reject(format!("a rank is {max_steps} steps, which is more than the horizon"));
        }
        let networks = (spec.control == Control::Synthesised).then(|| Networks::new(&plant, &tables));
        let control_error = networks.as_ref().map(Networks::control_error);
        let feedback = match (spec.policy(), &networks) {
            (Some(policy), _) => Feedback::exported(&plant, policy),
            (_, networks) => {
                Feedback::new(&plant, &networks.as_ref().map(Networks::law).unwrap_or_default(), tables.precision)
            }
        };
        let boxes = Steps::new(&plant, &map, &obstacles, networks, feedback, tables.precision)
            .check_all()
            .or_else(|failure| reject(claim.describe(failure)))?;
        let gap = claim.gap();

        self.figures.confirm(&["max_steps"], max_steps)?;
        self.cell_figures(Some(&map))?;
        if let Some(control_error) = control_error {
            self.figures.confirm(&["networks", "count"], tables.networks())?;
            self.figures.confirm(&["networks", "hidden"], &tables.topology.hidden)?;
            self.figures.confirm(&["networks", "precision"], tables.precision)?;
            self.figures.confirm(&["networks", "control_error"], control_error)?;
        }
        self.compare_exports(Design::new(&resolved, tables))?;
        let progress = if max_steps > 0 {
            format!(", and reaches the goal within {max_steps} steps from status 2")
        } else {
            String::new()
        };
        self.confirmed.push(format!("the controller is safe from status 1 and 2{progress}, on {boxes} boxes"));
        self.gap = self.gap.take().or(gap);
        Ok(())
    }

    /// Without a controller there are no cells.
    pub(super) fn cell_figures(&mut self, map: Option<&Map>) -> Checked {
        let census = map.map(Map::census).unwrap_or_default();
        let counts =
            [("total", census.cells), ("goal", census.goal), ("safe", census.safe), ("reaching", census.reaching)];
        counts.into_iter().try_for_each(|(name, count)| self.figures.confirm(&["cells", name], count))?;
        self.figures.confirm(&["reaching_share"], census.reaching_share)
    }

    /// Checks that the exported files compute the program that `design` comes to.
    fn compare_exports(&self, design: Design<'_>) -> Checked {
        let (plant, precision) = (&design.spec.plant, design.tables.precision);
        let header = frame::header(precision, &plant.state_names(), &plant.input_names());
        self.compare_text("controller.h", |text| c::compare_header(text, &header))?;
        let (onnx, c) = if self.certificate.version == format_1::VERSION {
            let controller = format_1::Controller::new(&design).map_err(faulty("the controller"))?;
            rayon::join(
                || self.compare_onnx("controller.onnx", &controller.onnx()),
                || self.compare_text("controller.c", |text| controller.compare_c(text)),
            )
        } else {
            let controller = design.assemble();
            rayon::join(
                || self.compare_onnx("controller.onnx", &controller.program().onnx_model("controller")),
                || self.compare_text("controller.c", |text| c::compare(text, controller.program())),
            )
        };
        onnx.and(c)
    }
}
