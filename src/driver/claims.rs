//! Runs a spec's `lyapunov` and `stability` blocks, each reused for as long as what it depends on is unchanged.

use std::sync::Arc;

use serde::Serialize;

use super::session::Session;
use crate::analyses::explain;
use crate::analyses::lyapunov::{self, Attracted};
use crate::analyses::stability::{self, Stable};
use crate::diagnostic::Diagnostic;
use crate::digest::Digest;
use crate::kernel::lyapunov::ExportedRegion;
use crate::kernel::{Stability, State};
use crate::passes::Pass;
use crate::spec::{Named, Spec};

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
    pub export: Arc<ExportedRegion>,
}

#[derive(Default)]
pub(super) struct Claims {
    pub attractors: Vec<Attractor>,
    pub stabilities: Vec<(String, Arc<Stable>)>,
    pub reports: Vec<ClaimReport>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Claims {
    /// Before `prove`, only the regions that the controller depends on are worked out. The error is a false equilibrium.
    pub fn run(session: &Session, spec: &Spec, last: Pass) -> Result<Self, Diagnostic> {
        let mut claims = Self::default();
        let needs_regions = last == Pass::Prove || spec.names_attraction();
        for index in (0..spec.attractions.len()).filter(|_| needs_regions) {
            claims.attraction(session, spec, index)?;
        }
        for claim in spec.stabilities.iter().filter(|_| last == Pass::Prove) {
            claims.stability(session, spec, claim);
        }
        Ok(claims)
    }

    fn attraction(&mut self, session: &Session, spec: &Spec, index: usize) -> Result<(), Diagnostic> {
        let (claim, setting) = (&spec.attractions[index], spec.attraction_setting(index));
        let key = Digest::of(&("lyapunov", &setting));
        let (result, report) = session.claim(&claim.name, key, || lyapunov::attract(&setting, session).map(Arc::new));
        let result = (*result).clone().map_err(|misfit| explain::misfit(&spec.plant.system, claim, &misfit))?;
        self.diagnostics.extend(explain::attraction(&spec.plant.system, claim, &setting.given(), &result));
        self.reports.push(report);
        let states = &spec.plant.system.states;
        let export = session.remembered(Digest::of(&(key, states)), || {
            ExportedRegion::new(&spec.plant.system, &setting, &result.attraction)
        });
        self.attractors.push(Attractor { name: claim.name.clone(), result, export });
        Ok(())
    }

    fn stability(&mut self, session: &Session, spec: &Spec, claim: &Named<Stability>) {
        let ranges: Vec<_> = spec.plant.system.states.iter().map(|State { lo, hi, .. }| (lo, hi)).collect();
        let key = Digest::of(&("stability", ranges, &claim.problem));
        let (result, report) = session
            .claim(&claim.name, key, || stability::stability(&spec.plant.system.states, &claim.problem, session));
        self.diagnostics.extend(explain::stability(claim, &result));
        self.reports.push(report);
        self.stabilities.push((claim.name.clone(), result));
    }

    pub fn regions(&self) -> Vec<Arc<ExportedRegion>> {
        self.attractors.iter().map(|attractor| attractor.export.clone()).collect()
    }
}
