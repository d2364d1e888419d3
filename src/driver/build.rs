//! Runs the queries in the order of the passes, and gathers their results into a [`Build`].

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::database::{Database, Db};
use super::queries::{self, Failure, Outcome, Problem};
use super::session::{Session, lock};
use super::training::{self, School};
use super::{Diagnostics, Error, PassReport, output};
use crate::diagnostic::Diagnostic;
use crate::emit::{Cells, Controller, Networks, Summary, Verdict, text};
use crate::model::{Plant, Spec};
use crate::passes::Pass;
use crate::passes::assign::{Assignment, Plan};
use crate::passes::cells::{CellSet, Layout};
use crate::passes::classify::Terrain;
use crate::passes::compose::{Composition, Curriculum};
use crate::passes::explain::Evidence;
use crate::passes::project::LocalNetwork;
use crate::passes::prove::{Coverage, Proof, Status};
use crate::passes::reach::{Reach, TooLarge};

/// How the guarantees differ from those of the last build of the same spec on the same cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Change {
    /// The cells whose status rose.
    pub gained: usize,
    pub lost: usize,
}

/// The least status in each cell.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Record(#[serde(with = "crate::passes::plain_data")] Vec<u8>);

impl Record {
    pub fn change_from(&self, previous: &Self) -> Change {
        let count = |order| self.0.iter().zip(&previous.0).filter(|(now, before)| now.cmp(before) == order).count();
        Change { gained: count(std::cmp::Ordering::Greater), lost: count(std::cmp::Ordering::Less) }
    }
}

/// The IR of the passes that ran.
struct Results {
    plant: Arc<Plant>,
    reach: Arc<Reach>,
    terrain: Arc<Terrain>,
    safe: Option<Arc<CellSet>>,
    assignment: Option<Arc<Assignment>>,
    training: Option<(Arc<Curriculum>, Arc<School>)>,
    networks: Option<Arc<Vec<Arc<LocalNetwork>>>>,
    composition: Option<Arc<Composition>>,
    proof: Option<Arc<Proof>>,
}

/// The cells of a build and their statuses, for drawing. Its fields may change in any release.
#[derive(Clone, Copy)]
pub struct CellMap<'a> {
    pub plant: &'a Plant,
    pub layout: &'a Layout,
    pub terrain: &'a Terrain,
    pub coverage: &'a Coverage,
}

/// The result of a build, whether or not its claims are proven.
pub struct Build {
    pub summary: Summary,
    pub passes: Vec<PassReport>,
    /// Warnings, and an error for each claim that the passes which ran left unproven.
    pub diagnostics: Diagnostics,
    /// Absent for a first build, and for one that stopped early.
    pub change: Option<Change>,
    controller: Option<Controller>,
    coverage: Option<Arc<Coverage>>,
    results: Results,
}

impl Build {
    /// Absent if the build stopped before `compose`.
    pub fn controller(&self) -> Option<&Controller> {
        self.controller.as_ref()
    }

    /// What is known of each cell. Absent before `safe-fixpoint`.
    pub fn cell_map(&self) -> Option<CellMap<'_>> {
        let Results { plant, terrain, .. } = &self.results;
        Some(CellMap { plant, layout: self.layout(), terrain, coverage: self.coverage.as_ref()? })
    }

    /// The IR of a pass as stable text, if it ran.
    pub fn emit(&self, pass: Pass) -> Option<String> {
        let (Results { plant, terrain, .. }, results, layout) = (&self.results, &self.results, self.layout());
        Some(match pass {
            Pass::Reach => text::reach(plant, &results.reach),
            Pass::SafeFixpoint => text::safe_fixpoint(plant, layout, terrain, results.safe.as_ref()?),
            Pass::Assign => text::assign(plant, layout, &results.assignment.as_ref()?.plans),
            Pass::Train => {
                // Only projected networks are kept, so these are trained again.
                let (curriculum, school) = results.training.as_ref()?;
                let trained = school.train(&curriculum.lessons.iter().map(|lesson| &**lesson).collect::<Vec<_>>(), &());
                text::train(plant, &school.trainer.topology, curriculum, &trained)
            }
            Pass::Project => text::project(results.networks.as_ref()?),
            Pass::Compose => text::compose(plant, results.composition.as_ref()?),
            Pass::Prove => text::prove(plant, layout, results.proof.as_ref()?, self.coverage.as_ref()?),
        })
    }

    /// The name and the contents of each output file. There are none before `compose`.
    pub fn files(&self) -> Vec<(&'static str, Vec<u8>)> {
        let summary = || format!("{:#}\n", serde_json::json!(self.summary)).into_bytes();
        self.controller
            .iter()
            .flat_map(|controller| [("controller.onnx", controller.to_onnx()), ("summary.json", summary())])
            .collect()
    }

    /// Writes [`Self::files`] into `folder`. If that fails or is killed, the previous output stays whole.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<(), Error> {
        output::replace(folder.as_ref(), &self.files())
    }

    /// A larger network can only help where the mesh failed on trained ones.
    pub(super) fn may_gain_from_larger_networks(&self) -> bool {
        let can_grow = self.results.training.as_ref().is_some_and(|(_, school)| school.can_grow);
        can_grow
            && self.summary.verdict == Verdict::Unproven
            && self.results.proof.as_ref().is_some_and(|proof| proof.start_was_open)
    }

    pub(super) fn overruled_cells(&self) -> Option<usize> {
        self.results.assignment.as_ref()?.overruled
    }

    /// Whether it proves all that `other`, a build on the same cells, does.
    pub(super) fn covers(&self, other: &Self) -> bool {
        let lost = self.record().zip(other.record()).map(|(own, other)| own.change_from(&other).lost);
        lost == Some(0) && (self.summary.verdict == Verdict::Proven || other.summary.verdict != Verdict::Proven)
    }

    pub(super) fn layout(&self) -> &Layout {
        &self.results.reach.layout
    }

    pub(super) fn record(&self) -> Option<Record> {
        let coverage = self.coverage.as_ref()?;
        Some(Record((0..coverage.of_cell.len()).map(|cell| coverage.least(cell) as u8).collect()))
    }
}

pub(super) fn describe(failure: &Failure, spec: &Spec) -> Diagnostic {
    match failure {
        Failure::TooLarge(TooLarge { bytes }) => {
            let message = format!("these partitions need a table of {} MiB or more", bytes >> 20);
            let hint = format!(
                "one table may take {} MiB; use fewer cells or fewer controller partitions",
                TooLarge::LIMIT >> 20
            );
            Diagnostic::error(spec.places.partition, message, hint)
        }
        Failure::NoChoice => Diagnostic::error(
            spec.places.partition,
            "the compiler finds no partitions within its limits",
            "write the `partition` blocks",
        ),
        Failure::TooNarrow(narrow) => {
            let message = format!(
                "the offsets of `{}` are narrower than the export's rounding error",
                spec.plant.inputs[narrow.input].name
            );
            Diagnostic::error(spec.places.controller, message, "widen the offsets' slices, or use `precision: float64`")
        }
    }
}

fn run_passes(db: &Database, problem: Problem, last: Pass) -> Outcome<Results> {
    fn pass<T>(db: &Database, (pass, last): (Pass, Pass), work: impl FnOnce() -> Outcome<T>) -> Outcome<Option<T>> {
        (pass <= last).then(|| db.session().run(pass, work)).transpose()
    }
    let reach = db.session().run(Pass::Reach, || queries::reach(db, problem)).as_ref()?.value.clone();
    let safe = pass(db, (Pass::SafeFixpoint, last), || Ok(queries::safe(db, problem).as_ref()?.value.clone()))?;
    Ok(Results {
        plant: problem.plant(db).value.clone(),
        terrain: queries::terrain(db, problem).as_ref()?.value.clone(),
        reach,
        safe,
        assignment: pass(db, (Pass::Assign, last), || Ok(queries::assignment(db, problem).as_ref()?.value.clone()))?,
        training: pass(db, (Pass::Train, last), || {
            training::prepare_lessons(db, problem)?;
            training::trained(db, problem).as_ref()?;
            Ok((
                training::curriculum(db, problem).as_ref()?.value.clone(),
                training::school(db, problem).as_ref()?.value.clone(),
            ))
        })?,
        networks: pass(db, (Pass::Project, last), || Ok(training::projected(db, problem).as_ref()?.value.clone()))?,
        composition: pass(db, (Pass::Compose, last), || Ok(training::composed(db, problem).as_ref()?.value.clone()))?,
        proof: pass(db, (Pass::Prove, last), || training::proof(db, problem).clone())?,
    })
}

pub(super) fn run(db: &Database, problem: Problem, spec: &Spec, last: Pass) -> Outcome<Build> {
    judge(db, problem, spec, run_passes(db, problem, last)?, last)
}

pub(super) fn reports(session: &Session, Build { summary, results, .. }: &Build) -> Vec<PassReport> {
    let cells = summary.cells;
    let refined = results.proof.as_ref().map_or(0, |proof| proof.cells.len());
    let computed = |pass| match pass {
        Pass::Compose => session.computed(pass).max(session.computed(Pass::Project)),
        // Outside the mesh a cell's proof is its rank, which is new where `assign` changed a tile.
        Pass::Prove => session.computed(pass) + session.computed(Pass::Compose).min(cells.safe - refined),
        _ => session.computed(pass),
    };
    let report = |name| {
        let total = if name <= Pass::SafeFixpoint { cells.total } else { cells.safe };
        let computed = computed(name).min(total);
        PassReport { name, seconds: lock(&session.tallies)[name as usize].seconds, computed, reused: total - computed }
    };
    Pass::ALL.into_iter().filter(|&pass| pass <= summary.until).map(report).collect()
}

/// Works out the statuses, the verdict and the controller that `results` amount to.
fn judge(db: &Database, problem: Problem, spec: &Spec, results: Results, until: Pass) -> Outcome<Build> {
    let Results { plant, reach, terrain, .. } = &results;
    let (layout, no_proof) = (&reach.layout, Proof::default());
    let proof = results.proof.as_deref().unwrap_or(&no_proof);
    let unassigned = results
        .safe
        .as_ref()
        .filter(|_| results.assignment.is_none())
        .map(|safe| Plan::unranked(layout, terrain, safe));
    let plans = results.assignment.as_ref().map(|assignment| &assignment.plans).or(unassigned.as_ref());
    let coverage = plans.map(|plans| Arc::new(Coverage::new(plans, *problem.horizon(db), proof)));

    let mut diagnostics = Diagnostics::default();
    let mut verdict = Verdict::Unproven;
    if let Some((plans, coverage)) = plans.zip(coverage.as_ref()) {
        let start = queries::start(db, problem).as_ref()?;
        let evidence = Evidence { spec, reach, terrain, start, plans, coverage, proof: results.proof.as_deref() };
        let wanted = if terrain.has_goal && until >= Pass::Assign { Status::Reaching } else { Status::Safe };
        diagnostics.list.extend(evidence.warnings().into_iter().chain(evidence.failure(wanted)));
        if !diagnostics.has_errors() && (wanted == Status::Reaching || !terrain.has_goal) {
            verdict = Verdict::Proven;
        }
    }
    let composition = results
        .composition
        .as_ref()
        .map(|own| if proof.repairs.is_empty() { own.clone() } else { Arc::new(own.patched(&proof.repairs)) });
    let ((reaching, reaching_share), networks) = rayon::join(
        || coverage.as_ref().map_or((0, 0.0), |coverage| coverage.reaching(&plant.grid, layout)),
        || composition.as_ref().map(|composition| Networks::of(composition, proof.repairs.len())),
    );
    let (obstacle, goal) = (terrain.blocked.count(), terrain.goal.count());
    let summary = Summary {
        version: Summary::VERSION,
        verdict,
        until,
        states: plant.states.iter().map(|state| state.name.clone()).collect(),
        inputs: plant.inputs.iter().map(|input| input.name.clone()).collect(),
        cells: Cells {
            total: layout.cells(),
            obstacle,
            goal,
            safe: results.safe.as_ref().map_or(0, |safe| safe.count() - goal),
            reaching,
        },
        partitions: reach.partitions,
        chosen_partitions: None,
        reaching_share,
        max_steps: coverage.as_ref().map_or(0, |coverage| coverage.max_steps),
        blocking_cycle: proof
            .cycle
            .iter()
            .take(Summary::MAX_CYCLE)
            .map(|&cell| plant.grid.centre(&layout.coordinates(cell)))
            .collect(),
        networks,
    };
    let controller = composition
        .zip(coverage.clone())
        .map(|(composition, coverage)| Controller::new(plant.clone(), layout, composition, coverage, &spec.fallback));
    TooLarge::check(controller.as_ref().map_or(0, Controller::table_bytes), 1)?;
    Ok(Build { summary, passes: Vec::new(), diagnostics, change: None, controller, coverage, results })
}
