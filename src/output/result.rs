//! The result of a build.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::results::{ClaimReport, Claims, Results, Synthesis};
use crate::analyses::simulation::Simulation;
use crate::diagnostic::Diagnostic;
use crate::emit::{Attractor, StableLabels, Summary, Verdict, text};
use crate::error::{Diagnostics, Error};
use crate::kernel::program::Controller;
use crate::passes::Pass;
use crate::passes::cells::Layout;
use crate::passes::classify::Labelling;
use crate::passes::prove::Coverage;
use crate::search::Stop;
use crate::spec::{Plant, Spec};

/// How the guarantees differ from those of the last build of the same spec on the same cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Change {
    /// The cells whose status rose.
    pub gained: usize,
    pub lost: usize,
}

/// The least status in each cell.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Record(#[serde(with = "crate::passes::plain_data")] Vec<u8>);

impl Record {
    pub fn change_from(&self, previous: &Self) -> Change {
        let count = |order| self.0.iter().zip(&previous.0).filter(|(now, before)| now.cmp(before) == order).count();
        Change { gained: count(std::cmp::Ordering::Greater), lost: count(std::cmp::Ordering::Less) }
    }
}

/// What one pass did in one build. The counts are of cells.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct PassReport {
    pub name: Pass,
    pub seconds: f64,
    pub computed: usize,
    pub reused: usize,
}

/// The cells of a build and their statuses, for drawing. Its fields may change in any release.
#[derive(Clone, Copy)]
pub struct CellMap<'a> {
    pub plant: &'a Plant,
    pub layout: &'a Layout,
    pub labelling: &'a Labelling,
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
    /// What each `lyapunov` and `stability` block took.
    pub claim_reports: Vec<ClaimReport>,
    /// Why the search for the partitions ended, if the spec leaves some to the compiler.
    pub partition_search: Option<Stop>,
    pub(super) controller: Option<Controller>,
    pub(super) coverage: Option<Arc<Coverage>>,
    pub(crate) results: Results,
    pub(crate) claims: Claims,
    /// The files that the spec consists of or names, the spec first.
    pub(crate) inputs: Vec<(PathBuf, Arc<[u8]>)>,
    /// No claim depends on this file, so it is not among the inputs that the certificate holds.
    pub(crate) demonstrations: Option<PathBuf>,
    /// With the cells that were chosen, and the regions of attraction that were proven.
    pub(crate) spec: Spec,
    /// For each state, into how many of those each written cell is cut.
    pub(crate) parts: Vec<usize>,
    pub(crate) pool: Option<Arc<rayon::ThreadPool>>,
}

impl Build {
    pub(super) fn new(spec: Spec, summary: Summary, list: Vec<Diagnostic>, results: Results) -> Self {
        Self {
            summary,
            passes: Vec::new(),
            diagnostics: Diagnostics { list, sources: Vec::new() },
            change: None,
            claim_reports: Vec::new(),
            partition_search: None,
            controller: None,
            coverage: None,
            results,
            claims: Claims::default(),
            inputs: Vec::new(),
            demonstrations: None,
            spec,
            parts: Vec::new(),
            pool: None,
        }
    }

    pub(crate) fn add_claims(&mut self, spec: &Spec, mut claims: Claims) {
        let axes = self.spec.plant.grid.axes.iter().zip(&spec.plant.grid.axes);
        self.parts = axes.map(|(own, written)| own.cells() / written.cells()).collect();
        self.summary.lyapunov =
            claims.attractors.iter().map(|own| (own.name.clone(), Attractor::of(&own.result))).collect();
        self.summary.stability =
            claims.stabilities.iter().map(|(name, own)| (name.clone(), StableLabels::of(own))).collect();
        let has_skipped = claims.reports.len() < spec.attractions.len() + spec.stabilities.len();
        if self.summary.verdict == Verdict::Proven
            && (has_skipped || claims.diagnostics.iter().any(Diagnostic::is_error))
        {
            self.summary.verdict = Verdict::Unproven;
        }
        self.diagnostics.list.splice(..0, claims.diagnostics.drain(..));
        self.claim_reports = std::mem::take(&mut claims.reports);
        self.claims = claims;
    }

    /// Absent if the spec claims none, or the build stopped before `compose`.
    pub fn controller(&self) -> Option<&Controller> {
        self.controller.as_ref()
    }

    /// An error if the build has neither a controller nor a region of attraction.
    pub fn simulation(&self) -> Result<Simulation<'_>, Error> {
        Simulation::new(&self.spec, self.controller(), self.claims.attractors.iter().map(|own| &*own.export))
    }

    pub(crate) fn synthesis(&self) -> Option<&Synthesis> {
        if let Results::Synthesised(own) = &self.results { Some(own) } else { None }
    }

    /// What is known of each cell. Absent before `safe-fixpoint`, and without a controller.
    pub fn cell_map(&self) -> Option<CellMap<'_>> {
        let (layout, labelling) = match &self.results {
            Results::Synthesised(own) => (&own.reach.layout, &*own.labelling),
            Results::Given(own, _) => (&own.layout, &own.labelling),
            Results::Absent => return None,
        };
        Some(CellMap { plant: &self.spec.plant, layout, labelling, coverage: self.coverage.as_ref()? })
    }

    /// The IR of a pass as stable text, if it ran. A spec that synthesises nothing has only that of `prove`.
    pub fn emit(&self, pass: Pass) -> Option<String> {
        let own = match &self.results {
            Results::Synthesised(own) => own.emit(pass, self.coverage.as_deref())?,
            _ if pass != Pass::Prove || self.summary.until != Pass::Prove => return None,
            Results::Given(own, verification) => {
                text::prove(&self.spec.plant, &own.layout, &verification.proof, self.coverage.as_ref()?)
            }
            Results::Absent => String::new(),
        };
        let regions = self.claims.attractors.iter().map(|own| text::attraction(&own.name, &own.result));
        let labels = self.claims.stabilities.iter().map(|(name, own)| text::stability(name, own));
        Some(own + &regions.chain(labels).filter(|_| pass == Pass::Prove).collect::<String>())
    }

    /// Whether it proves all that `other`, a build on the same cells, does.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        let lost = self.record().zip(other.record()).map(|(own, other)| own.change_from(&other).lost);
        lost == Some(0) && (self.summary.verdict == Verdict::Proven || other.summary.verdict != Verdict::Proven)
    }

    pub(crate) fn record(&self) -> Option<Record> {
        let coverage = self.coverage.as_ref()?;
        Some(Record((0..coverage.of_cell.len()).map(|cell| coverage.least(cell) as u8).collect()))
    }
}
