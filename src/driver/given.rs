//! Builds a spec that gives its controller as a `policy`.

use std::sync::Arc;

use super::build::{Build, Results};
use super::session::Session;
use crate::analyses::policy::{self, LabelledGrid, Question, Verification};
use crate::digest::Digest;
use crate::emit::{Summary, Verdict};
use crate::format::summary::Refutation;
use crate::kernel::Function;
use crate::kernel::arithmetic::Precision;
use crate::kernel::program::Topology;
use crate::passes::Pass;
use crate::passes::compose::{Composition, NONE};
use crate::passes::prove::Coverage;
use crate::spec::{Plant, Spec};

pub(super) struct Verified {
    pub labelled: LabelledGrid,
    pub verification: Arc<Verification>,
}

pub(super) fn build(session: &Session, spec: &Spec, law: &Arc<Function>) -> Build {
    let question = Question::new(spec, law);
    let verification = session.run(Pass::Prove, || {
        session.stored(Digest::of(&("policy", &question)), || {
            session.count(Pass::Prove, usize::MAX / 2);
            policy::verify(&question, session)
        })
    });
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
        (0..labelled.layout.cells()).filter(|&cell| coverage.least(cell) > crate::Status::Uncertified).count()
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
    let controller = spec
        .design(&labelled.grid, crate::driver::synthesis::tables(&labelled.layout, &no_networks, &coverage))
        .assemble();
    let results = Results::Given(Box::new(Verified { labelled, verification }));
    Build::new(spec, summary, failure.into_iter().collect(), results, Some(coverage), Some(controller))
}
