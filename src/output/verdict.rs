//! Works out the statuses, the verdict and the controller that the passes' results amount to.

use std::sync::Arc;

use super::failure::Outcome;
use super::result::Build;
use super::results::{Results, Synthesis};
use crate::analyses::policy::{Question, Verification};
use crate::diagnostic::Diagnostic;
use crate::emit::{Networks, Summary, Verdict};
use crate::format::summary::Refutation;
use crate::kernel::Status;
use crate::kernel::arithmetic::Precision;
use crate::kernel::program::{Tables, Topology};
use crate::passes::Pass;
use crate::passes::assign::Action;
use crate::passes::cells::Layout;
use crate::passes::compose::{Composition, NONE};
use crate::passes::prove::{Claim, Coverage, Proof};
use crate::passes::reach::TooLarge;
use crate::spec::{Control, Plant, Spec};

fn tables(layout: &Layout, composition: &Composition, coverage: &Coverage) -> Tables {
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

impl Build {
    pub(crate) fn synthesised(spec: &Spec, results: Synthesis, until: Pass) -> Outcome<Self> {
        let Synthesis { plant, reach, labelling, .. } = &results;
        let layout = &reach.layout;
        let horizon = spec.requirements.horizon.unwrap_or(Claim::UNBOUNDED);
        let no_proof = Proof::default();
        let proof = results.proof.as_deref().unwrap_or(&no_proof);
        let unassigned = results
            .safe
            .as_ref()
            .filter(|_| results.assignment.is_none())
            .map(|safe| Action::unranked(layout, labelling, safe));
        let strategy = results.assignment.as_ref().map(|assignment| &assignment.strategy).or(unassigned.as_ref());
        let coverage = strategy.map(|strategy| Arc::new(Coverage::new(strategy, horizon, proof)));

        let mut diagnostics = Vec::new();
        let mut verdict = Verdict::Unproven;
        if let Some(evidence) =
            strategy.zip(coverage.as_ref()).and_then(|(strategy, coverage)| results.evidence(spec, strategy, coverage))
        {
            let wanted = if labelling.has_goal && until >= Pass::Assign { Status::Reaching } else { Status::Safe };
            diagnostics.extend(evidence.warnings().into_iter().chain(evidence.failure(wanted)));
            if !diagnostics.iter().any(Diagnostic::is_error) && (wanted == Status::Reaching || !labelling.has_goal) {
                verdict = Verdict::Proven;
            }
        }
        let composition = results
            .composition
            .as_ref()
            .map(|own| if proof.repairs.is_empty() { own.clone() } else { Arc::new(own.patched(&proof.repairs)) });
        let mut summary = Summary::new(plant, verdict, until);
        let count = || summary.count_cells(plant, layout, labelling, coverage.as_deref());
        summary.networks =
            rayon::join(count, || composition.as_ref().map(|own| Networks::of(own, proof.repairs.len()))).1;
        summary.cells.safe = results.safe.as_ref().map_or(0, |safe| safe.count() - summary.cells.goal);
        summary.partitions = reach.partitions;
        let cycle = proof.cycle.iter().take(Summary::MAX_CYCLE);
        summary.blocking_cycle = cycle.map(|&cell| plant.grid.centre(&layout.coordinates(cell))).collect();
        let tables =
            composition.zip(coverage.as_ref()).map(|(composition, coverage)| tables(layout, &composition, coverage));
        TooLarge::check(tables.as_ref().map_or(0, Tables::bytes), 1)?;
        let controller = tables.map(|tables| spec.design(&plant.grid, tables).assemble());
        let results = Results::Synthesised(Box::new(results));
        Ok(Self { coverage, controller, ..Self::new(spec.clone(), summary, diagnostics, results) })
    }

    pub(crate) fn given(spec: &Spec, question: &Question, verification: Arc<Verification>) -> Self {
        let labelled = question.labelled(&verification.parts);
        let plant = Arc::new(Plant { grid: labelled.grid.clone(), ..(*spec.plant).clone() });
        let coverage = Arc::new(Coverage::new(&verification.strategy, question.horizon, &verification.proof));
        let failure = verification.failure(spec);
        let verdict = match (&verification.counterexample, &failure) {
            (Some(_), _) => Verdict::Violated,
            (_, Some(_)) => Verdict::Unproven,
            _ => Verdict::Proven,
        };
        let mut summary = Summary::new(&plant, verdict, Pass::Prove);
        summary.count_cells(&plant, &labelled.layout, &labelled.labelling, Some(&coverage));
        summary.cells.safe =
            (0..labelled.layout.cells()).filter(|&cell| coverage.least(cell) > Status::Uncertified).count()
                - summary.cells.goal;
        summary.counterexample =
            verification.counterexample.as_ref().map(|counterexample| Refutation::new(spec, counterexample));
        let topology =
            Topology { reads: Vec::new(), carried: Vec::new(), hidden: Vec::new(), outputs: plant.system.inputs.len() };
        let no_networks = Composition {
            topology,
            precision: Precision::Float64,
            networks: Vec::new(),
            of_cell: vec![NONE; labelled.layout.cells()],
        };
        let spec = Spec { plant, ..spec.clone() };
        let controller = spec.design(&labelled.grid, tables(&labelled.layout, &no_networks, &coverage)).assemble();
        let results = Results::Given(Box::new(labelled), verification);
        Self {
            coverage: Some(coverage),
            controller: Some(controller),
            ..Self::new(spec, summary, Vec::from_iter(failure), results)
        }
    }

    pub(crate) fn without_controller(spec: &Spec, until: Pass) -> Self {
        let verdict = if spec.control == Control::Unclaimed { Verdict::Proven } else { Verdict::Unproven };
        Self::new(spec.clone(), Summary::new(&spec.plant, verdict, until), Vec::new(), Results::Absent)
    }
}
