//! Runs the queries in the order of the passes, and gathers their results into a [`Build`].

use std::sync::Arc;

use super::Diagnostics;
use super::build::{Build, Results};
use super::database::{Database, Db};
use super::queries::{self, Failure, Outcome, Problem};
use super::training::{self, Learner};
use crate::diagnostic::Diagnostic;
use crate::emit::{Networks, Summary, Verdict, text};
use crate::kernel::program::Tables;
use crate::passes::Pass;
use crate::passes::assign::{Action, Assignment};
use crate::passes::cells::{CellSet, Layout};
use crate::passes::classify::Labelling;
use crate::passes::compose::{Composition, Dataset, NONE};
use crate::passes::explain::Evidence;
use crate::passes::project::LocalNetwork;
use crate::passes::prove::{Coverage, Proof, Start, Status};
use crate::passes::reach::{Reach, TooLarge};
use crate::spec::{Plant, Spec};

/// The IR of the passes that ran.
pub(super) struct Synthesis {
    pub plant: Arc<Plant>,
    pub reach: Arc<Reach>,
    pub labelling: Arc<Labelling>,
    pub start: Option<Arc<Start>>,
    pub safe: Option<Arc<CellSet>>,
    pub assignment: Option<Arc<Assignment>>,
    pub training: Option<(Arc<Dataset>, Arc<Learner>)>,
    pub networks: Option<Arc<Vec<Arc<LocalNetwork>>>>,
    pub composition: Option<Arc<Composition>>,
    pub proof: Option<Arc<Proof>>,
}

impl Synthesis {
    /// The IR of a pass as stable text, if it ran.
    pub fn emit(&self, pass: Pass, coverage: Option<&Coverage>) -> Option<String> {
        let (Synthesis { plant, labelling, .. }, results, layout) = (self, self, &self.reach.layout);
        Some(match pass {
            Pass::Reach => text::reach(plant, &results.reach),
            Pass::SafeFixpoint => text::safe_fixpoint(plant, layout, labelling, results.safe.as_ref()?),
            Pass::Assign => text::assign(plant, layout, &results.assignment.as_ref()?.strategy),
            Pass::Train => {
                // Only projected networks are kept, so these are trained again.
                let (dataset, learner) = results.training.as_ref()?;
                let trained = learner
                    .train(&dataset.training_sets.iter().map(|training_set| &**training_set).collect::<Vec<_>>(), &());
                text::train(plant, &learner.trainer.topology, dataset, &trained)
            }
            Pass::Project => text::project(results.networks.as_ref()?),
            Pass::Compose => text::compose(plant, results.composition.as_ref()?),
            Pass::Prove => text::prove(plant, layout, results.proof.as_ref()?, coverage?),
        })
    }

    /// A larger network can only help where the mesh failed on trained ones.
    pub fn may_gain_from_larger_networks(&self) -> bool {
        let can_grow = self.training.as_ref().is_some_and(|(_, learner)| learner.can_grow);
        can_grow && self.proof.as_ref().is_some_and(|proof| proof.start_was_open)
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
                spec.plant.system.inputs[narrow.input].name
            );
            Diagnostic::error(spec.places.controller, message, "widen the offsets' slices, or use `precision: float64`")
        }
    }
}

fn run_passes(db: &Database, problem: Problem, last: Pass) -> Outcome<Synthesis> {
    fn pass<T>(db: &Database, (pass, last): (Pass, Pass), work: impl FnOnce() -> Outcome<T>) -> Outcome<Option<T>> {
        (pass <= last).then(|| db.session().run(pass, work)).transpose()
    }
    let reach = db.session().run(Pass::Reach, || queries::reach(db, problem)).as_ref()?.value.clone();
    let safe = pass(db, (Pass::SafeFixpoint, last), || Ok(queries::safe(db, problem).as_ref()?.value.clone()))?;
    Ok(Synthesis {
        plant: problem.plant(db).value.clone(),
        labelling: queries::labelling(db, problem).as_ref()?.value.clone(),
        reach,
        start: safe
            .as_ref()
            .map(|_| queries::start(db, problem).as_ref().map(|start| start.value.clone()))
            .transpose()?,
        safe,
        assignment: pass(db, (Pass::Assign, last), || Ok(queries::assignment(db, problem).as_ref()?.value.clone()))?,
        training: pass(db, (Pass::Train, last), || {
            training::prepare_training_sets(db, problem)?;
            training::trained(db, problem).as_ref()?;
            Ok((
                training::dataset(db, problem).as_ref()?.value.clone(),
                training::learner(db, problem).as_ref()?.value.clone(),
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

pub(super) fn tables(layout: &Layout, composition: &Composition, coverage: &Coverage) -> Tables {
    Tables {
        precision: composition.precision,
        topology: composition.topology.clone(),
        strides: layout.strides.clone(),
        splits: coverage.splits.clone(),
        weights: composition.networks.iter().map(|network| &network.weights[..]).collect::<Vec<_>>().concat(),
        network_of_cell: composition.of_cell.iter().map(|&network| if network == NONE { 0 } else { network }).collect(),
        pattern_of_cell: coverage.of_cell.clone(),
        patterns: coverage.patterns.clone(),
    }
}

/// Works out the statuses, the verdict and the controller that `results` amount to.
fn judge(db: &Database, problem: Problem, spec: &Spec, results: Synthesis, until: Pass) -> Outcome<Build> {
    let Synthesis { plant, reach, labelling, .. } = &results;
    let (layout, no_proof) = (&reach.layout, Proof::default());
    let proof = results.proof.as_deref().unwrap_or(&no_proof);
    let unassigned = results
        .safe
        .as_ref()
        .filter(|_| results.assignment.is_none())
        .map(|safe| Action::unranked(layout, labelling, safe));
    let strategy = results.assignment.as_ref().map(|assignment| &assignment.strategy).or(unassigned.as_ref());
    let coverage = strategy.map(|strategy| Arc::new(Coverage::new(strategy, *problem.horizon(db), proof)));

    let mut diagnostics = Diagnostics::default();
    let mut verdict = Verdict::Unproven;
    if let Some((strategy, coverage)) = strategy.zip(coverage.as_ref()) {
        let start = queries::start(db, problem).as_ref()?;
        let evidence = Evidence { spec, reach, labelling, start, strategy, coverage, proof: results.proof.as_deref() };
        let wanted = if labelling.has_goal && until >= Pass::Assign { Status::Reaching } else { Status::Safe };
        diagnostics.list.extend(evidence.warnings().into_iter().chain(evidence.failure(wanted)));
        if !diagnostics.has_errors() && (wanted == Status::Reaching || !labelling.has_goal) {
            verdict = Verdict::Proven;
        }
    }
    let composition = results
        .composition
        .as_ref()
        .map(|own| if proof.repairs.is_empty() { own.clone() } else { Arc::new(own.patched(&proof.repairs)) });
    let mut summary = Summary::new(plant, verdict, until);
    let count = || summary.count_cells(plant, layout, labelling, coverage.as_deref());
    summary.networks = rayon::join(count, || composition.as_ref().map(|own| Networks::of(own, proof.repairs.len()))).1;
    summary.cells.safe = results.safe.as_ref().map_or(0, |safe| safe.count() - summary.cells.goal);
    summary.partitions = reach.partitions;
    let cycle = proof.cycle.iter().take(Summary::MAX_CYCLE);
    summary.blocking_cycle = cycle.map(|&cell| plant.grid.centre(&layout.coordinates(cell))).collect();
    let tables =
        composition.zip(coverage.as_ref()).map(|(composition, coverage)| tables(layout, &composition, coverage));
    TooLarge::check(tables.as_ref().map_or(0, Tables::bytes), 1)?;
    let controller = tables.map(|tables| spec.design(&plant.grid, tables).assemble());
    Ok(Build::new(
        spec.clone(),
        summary,
        diagnostics.list,
        Results::Synthesised(Box::new(results)),
        coverage,
        controller,
    ))
}
