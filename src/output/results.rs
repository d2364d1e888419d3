//! What the passes and the analyses found, before it is judged.

use std::sync::Arc;

use serde::Serialize;

use crate::analyses::lyapunov::Attracted;
use crate::analyses::policy::{LabelledGrid, Verification};
use crate::analyses::stability::Stable;
use crate::diagnostic::Diagnostic;
use crate::emit::text;
use crate::kernel::lyapunov::ExportedRegion;
use crate::passes::Pass;
use crate::passes::assign::{Action, Assignment};
use crate::passes::cells::CellSet;
use crate::passes::classify::Labelling;
use crate::passes::compose::{Composition, Dataset};
use crate::passes::explain::Evidence;
use crate::passes::learner::Learner;
use crate::passes::project::LocalNetwork;
use crate::passes::prove::{Coverage, Proof, Start};
use crate::passes::reach::Reach;
use crate::spec::{Plant, Spec};

/// What one `lyapunov` or `stability` block took in one build.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ClaimReport {
    pub name: String,
    pub seconds: f64,
    pub reused: bool,
}

pub(crate) struct Attractor {
    pub name: String,
    pub result: Arc<Attracted>,
    pub export: Arc<ExportedRegion>,
}

#[derive(Default)]
pub(crate) struct Claims {
    pub attractors: Vec<Attractor>,
    pub stabilities: Vec<(String, Arc<Stable>)>,
    pub reports: Vec<ClaimReport>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Claims {
    pub fn regions(&self) -> Vec<Arc<ExportedRegion>> {
        self.attractors.iter().map(|attractor| attractor.export.clone()).collect()
    }
}

/// The IR of the passes that ran.
pub(crate) struct Synthesis {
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
        let Self { plant, labelling, .. } = self;
        let layout = &self.reach.layout;
        Some(match pass {
            Pass::Reach => text::reach(plant, &self.reach),
            Pass::SafeFixpoint => text::safe_fixpoint(plant, layout, labelling, self.safe.as_ref()?),
            Pass::Assign => text::assign(plant, layout, &self.assignment.as_ref()?.strategy),
            Pass::Train => {
                // Only projected networks are kept, so these are trained again.
                let (dataset, learner) = self.training.as_ref()?;
                let trained = learner
                    .train(&dataset.training_sets.iter().map(|training_set| &**training_set).collect::<Vec<_>>(), &());
                text::train(plant, &learner.trainer.topology, dataset, &trained)
            }
            Pass::Project => text::project(self.networks.as_ref()?),
            Pass::Compose => text::compose(plant, self.composition.as_ref()?),
            Pass::Prove => text::prove(plant, layout, self.proof.as_ref()?, coverage?),
        })
    }

    /// What explains the statuses. Absent before `safe-fixpoint`.
    pub fn evidence<'a>(
        &'a self,
        spec: &'a Spec,
        strategy: &'a [Action],
        coverage: &'a Coverage,
    ) -> Option<Evidence<'a>> {
        let Self { reach, labelling, start, proof, .. } = self;
        Some(Evidence { spec, reach, labelling, start: start.as_ref()?, strategy, coverage, proof: proof.as_deref() })
    }
}

/// What is known of the controller.
pub(crate) enum Results {
    Synthesised(Box<Synthesis>),
    Given(Box<LabelledGrid>, Arc<Verification>),
    /// The spec claims none, or the build stopped before a given one was verified.
    Absent,
}

impl Results {
    /// Each cell's action, and the proof on finer pieces if `prove` ran. Absent before `assign`.
    pub fn ranks(&self) -> Option<(&[Action], Option<&Proof>)> {
        match self {
            Self::Synthesised(own) => Some((&own.assignment.as_ref()?.strategy, own.proof.as_deref())),
            Self::Given(_, own) => Some((&own.strategy, Some(&own.proof))),
            Self::Absent => None,
        }
    }
}
