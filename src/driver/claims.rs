//! Runs a spec's `lyapunov` and `stability` blocks, each reused for as long as what it depends on is unchanged.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Serialize;

use super::session::Session;
use crate::analyses::explain;
use crate::analyses::lyapunov::{self, Attracted, Question};
use crate::analyses::stability::{self, Stable};
use crate::diagnostic::Diagnostic;
use crate::digest::Digest;
use crate::emit::RegionOfAttraction;
use crate::model::{Attraction, Function, Graph, Named, Region, Spec, Stability, State, Var};
use crate::passes::Pass;

/// What one `lyapunov` or `stability` block took in one build.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ClaimReport {
    pub name: String,
    pub seconds: f64,
    pub reused: bool,
}

pub(super) struct Attractor {
    pub name: String,
    pub result: Arc<Attracted>,
    pub export: Arc<RegionOfAttraction>,
}

#[derive(Default)]
pub(super) struct Claims {
    pub attractors: Vec<Attractor>,
    pub stabilities: Vec<(String, Arc<Stable>)>,
    pub reports: Vec<ClaimReport>,
    pub diagnostics: Vec<Diagnostic>,
}

fn names_region(region: &Region) -> bool {
    region.condition.graph.vars(&region.condition.outputs).iter().any(|var| matches!(var, Var::Region(_)))
}

impl Claims {
    /// Before `prove`, only the regions that the controller depends on are worked out. The error is a false equilibrium.
    pub fn run(session: &Session, spec: &Spec, last: Pass) -> Result<Self, Diagnostic> {
        let mut claims = Self::default();
        let needs_regions = last == Pass::Prove || spec.goals.iter().chain(&spec.starts).any(names_region);
        for claim in spec.attractions.iter().filter(|_| needs_regions) {
            claims.attraction(session, spec, claim)?;
        }
        for claim in spec.stabilities.iter().filter(|_| last == Pass::Prove) {
            claims.stability(session, spec, claim);
        }
        Ok(claims)
    }

    fn attraction(&mut self, session: &Session, spec: &Spec, claim: &Named<Attraction>) -> Result<(), Diagnostic> {
        let question = Question::new(spec, claim);
        let key = Digest::of(&("lyapunov", &question));
        let (result, report) = session.claim(&claim.name, key, || lyapunov::attract(&question, session).map(Arc::new));
        let result = (*result).clone().map_err(|misfit| explain::misfit(&spec.plant, claim, &misfit))?;
        self.diagnostics.extend(explain::attraction(&spec.plant, claim, &question.given(), &result));
        self.reports.push(report);
        let states = &spec.plant.states;
        let export = session.remembered(Digest::of(&(key, states)), || {
            RegionOfAttraction::new(
                states,
                &question.chart(),
                &claim.problem.regulator,
                &result.basin,
                question.precision,
            )
        });
        self.attractors.push(Attractor { name: claim.name.clone(), result, export });
        Ok(())
    }

    fn stability(&mut self, session: &Session, spec: &Spec, claim: &Named<Stability>) {
        let ranges: Vec<_> = spec.plant.states.iter().map(|State { lo, hi, .. }| (lo, hi)).collect();
        let key = Digest::of(&("stability", ranges, &claim.problem));
        let (result, report) =
            session.claim(&claim.name, key, || stability::stability(&spec.plant.states, &claim.problem, session));
        self.diagnostics.extend(explain::stability(claim, &result));
        self.reports.push(report);
        self.stabilities.push((claim.name.clone(), result));
    }

    /// The spec, with the proven regions in place of their names.
    pub fn resolve<'s>(&self, spec: &'s Spec) -> Cow<'s, Spec> {
        if !spec.goals.iter().chain(&spec.starts).any(names_region) {
            return Cow::Borrowed(spec);
        }
        let mut spec = spec.clone();
        for region in spec.goals.iter_mut().chain(&mut spec.starts).filter(|region| names_region(region)) {
            let graph = &mut Graph::default();
            let condition = graph.call(&region.condition, |graph, var| match var {
                Var::Region(index) => graph.call(&self.attractors.get(index)?.export.condition, |_, _| None).pop(),
                _ => None,
            });
            region.condition = Arc::new(graph.extract(&condition));
        }
        Cow::Owned(spec)
    }

    /// For each region that is a goal: whether a state is in it, then each input there.
    pub fn handovers(&self, spec: &Spec) -> Vec<Function> {
        let attractors = spec.goals.iter().filter_map(|goal| self.attractors.get(goal.attraction()?));
        attractors.map(|attractor| attractor.export.handover.clone()).collect()
    }
}
