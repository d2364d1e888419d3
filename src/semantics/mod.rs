//! Names, types and constants: from the files of a spec to a checked [`Spec`].

mod advice;
mod builtins;
mod checker;
mod claims;
mod declarations;
mod degrees;
mod dynamics;
mod evaluate;
mod facts;
mod load;
mod meanings;
mod memo;
mod names;
mod networks;
mod operators;
mod partition;
mod policy;
mod regions;
mod sensors;
mod settings;
mod table;
mod units;
mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use facts::Fact;
pub use load::{Files, MAX_FILE_BYTES, MAX_SOURCE_BYTES};
pub use memo::Memo;

use crate::diagnostic::{Diagnostic, Source};
use crate::kernel::{Requirements, System};
use crate::span::Span;
use crate::spec::{Control, Plant, Spec};
use crate::syntax::ast::Item;
use checker::{Checker, all};
use load::Loader;

/// The result of checking. It holds a spec exactly when no diagnostic is an error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checked {
    pub sources: Vec<Source>,
    pub diagnostics: Vec<Diagnostic>,
    pub spec: Option<Spec>,
    /// The value or the range of each name that has one, by the place of its definition.
    pub facts: Vec<(Span, Fact)>,
    /// The file that `data:` names.
    pub demonstrations: Option<PathBuf>,
}

/// Reads the spec at `path`, with the files that it names, and checks it.
pub fn check(path: &Path, files: &dyn Files) -> Checked {
    check_after(None, path, files).0
}

/// Gives the same as [`check`], and sooner the more it has in common with the check that gave `earlier`.
pub fn check_after(earlier: Option<&Memo>, path: &Path, files: &dyn Files) -> (Checked, Memo) {
    let mut loader = Loader::new(files);
    let items = loader.load_spec(path);
    let items: Vec<_> = items.iter().map(Arc::as_ref).collect();
    let nothing = Memo::default();
    let mut checker = Checker::new(loader, &items, earlier.unwrap_or(&nothing));
    let spec = checker.spec();
    let facts = checker.facts();
    let Checker { loader: Loader { sources, mut diagnostics, demonstrations, .. }, missing, memo, .. } = checker;
    if !diagnostics.iter().any(Diagnostic::is_error) {
        diagnostics.extend(missing);
    }
    diagnostics.sort_by_key(|diagnostic| diagnostic.span);
    diagnostics.dedup_by(|a, b| a.span == b.span && a.message == b.message);
    let spec = spec.filter(|_| !diagnostics.iter().any(Diagnostic::is_error));
    (Checked { sources, diagnostics, spec, facts, demonstrations }, memo)
}

impl Checker<'_> {
    /// A spec with claims of its own, and no goal and no `start`, claims only those.
    fn claims_controller(&self) -> bool {
        let asks = |item: &&Item| match item {
            Item::Block { keyword, .. } => keyword.text == "start",
            other => matches!(other, Item::Goal { .. }),
        };
        self.items.iter().any(asks) || !self.items.iter().any(|item| matches!(item, Item::Claim { .. }))
    }

    fn spec(&mut self) -> Option<Spec> {
        self.define_names();
        self.declare_variables()?;
        let has_controller = self.claims_controller();
        let moves = has_controller || self.claim_items("lyapunov").next().is_some();
        let dynamics = self.dynamics(moves);
        let sensors = self.sensors();
        let grid = self.state_partition();
        let laws = self.controller_partition();
        let obstacles = self.obstacles();
        let starts = self.starts();
        let (goals, horizon) = self.goals();
        if has_controller && self.inputs.is_empty() {
            self.missing::<()>("the spec has no input", "declare what the controller sets, as in `input u in [-1, 1]`");
        }
        let fallback = self.fallback();
        let policy = self.policy();
        let training = self.training();
        let architecture = self.architecture(grid.as_ref(), laws.as_ref());
        let seed = training.as_ref().map_or(0, |training| training.seed);
        // These count the variables.
        (!self.may_lack_variables()).then_some(())?;
        let attractions = self.attractions(policy.as_ref().map(Option::as_ref), seed);
        let stabilities = self.stabilities();
        let disturbances = self.disturbances.iter().cloned().collect::<Option<_>>()?;
        let (states, inputs) = (self.declared_states()?, self.declared_inputs()?);
        let (next, flow) = dynamics?;
        let spec = Spec {
            plant: Arc::new(Plant {
                system: Arc::new(System { states, inputs, disturbances, next, flow }),
                grid: grid?,
                laws: laws?,
            }),
            control: match policy? {
                _ if !has_controller => Control::Unclaimed,
                Some(policy) => Control::Given(Arc::new(policy)),
                None => Control::Synthesised,
            },
            attractions: attractions?,
            stabilities: stabilities?,
            requirements: Requirements { obstacles, margins: 0, goals, starts, horizon },
            fallback: fallback?,
            handovers: Vec::new(),
            sensing: None,
            architecture: architecture?,
            training: training?,
            open: self.open.clone(),
            places: self.places.clone(),
        };
        Some(crate::lower::in_readings(spec, &sensors?))
    }
}
