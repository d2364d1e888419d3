//! Names, types and constants: from the files of a spec to a checked [`Spec`].

mod advice;
mod builtins;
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

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use facts::Fact;
pub use load::{Files, MAX_FILE_BYTES, MAX_SOURCE_BYTES};

use crate::diagnostic::{Diagnostic, Source};
use crate::digest::Digest;
use crate::kernel::arithmetic::Binary;
use crate::kernel::{Disturbance, Graph, Id, Input, Requirements, State, System};
use crate::span::Span;
use crate::spec::{Control, Open, Places, Plant, Spec};
use crate::syntax::ast::{Block, Item};
use declarations::DeclaredState;
use evaluate::{Budget, Reads, Value};
use load::Loader;
use names::Definition;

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
    let mut loader = Loader::new(files);
    let items = loader.load_spec(path);
    let mut checker = Checker::new(loader, &items);
    let spec = checker.spec();
    let (facts, missing) = (checker.facts(), checker.missing);
    let Loader { sources, mut diagnostics, demonstrations, memo, .. } = checker.loader;
    memo.keep(items);
    if !diagnostics.iter().any(Diagnostic::is_error) {
        diagnostics.extend(missing);
    }
    diagnostics.sort_by_key(|diagnostic| diagnostic.span);
    diagnostics.dedup_by(|a, b| a.span == b.span && a.message == b.message);
    let spec = spec.filter(|_| !diagnostics.iter().any(Diagnostic::is_error));
    Checked { sources, diagnostics, spec, facts, demonstrations }
}

/// A step that fails has reported why and returns `None`. Later steps go on with what they have.
struct Checker<'a> {
    loader: Loader<'a>,
    items: &'a [Item],
    graph: Graph,
    names: FxHashMap<&'a str, (Span, Definition<'a>)>,
    /// Of the variables, constants and functions that have one.
    meanings: FxHashMap<&'a str, Digest>,
    /// The numbers read so far, by their text.
    literals: FxHashMap<&'a str, Id>,
    states: Vec<DeclaredState<'a>>,
    inputs: Vec<(&'a crate::syntax::ast::Name, Option<Input>)>,
    disturbances: Vec<Option<Disturbance>>,
    /// What the expression at hand may read.
    reads: Reads,
    budget: Budget,
    /// The operations so far that have no value for some operands.
    partial_operations: Vec<(Id, Span, &'static str)>,
    /// For each `argmin` or `argmax`, which it is and what it compares.
    positions: FxHashMap<Id, (Binary, Vec<Id>)>,
    /// Present while a label is evaluated, whose networks are taken as they run.
    roundings: Option<crate::import::Roundings>,
    /// Whether the expression at hand may name a region of attraction.
    sees_regions: bool,
    /// The values of the names that `let` and `for` have given.
    local_values: Vec<(Span, Value)>,
    /// How many diagnostics have been given, repeated ones included.
    reports: usize,
    /// For each mistake that may show in several places, the position of its error.
    causes: FxHashMap<String, usize>,
    /// For each unknown name, the global one that is closest to it.
    similar_names: FxHashMap<String, Option<String>>,
    /// The first item that the spec lacks.
    missing: Option<Diagnostic>,
    places: Places,
    open: Open,
}

impl<'a> Checker<'a> {
    fn new(loader: Loader<'a>, items: &'a [Item]) -> Self {
        Self {
            loader,
            items,
            graph: Graph::default(),
            names: FxHashMap::default(),
            meanings: FxHashMap::default(),
            literals: FxHashMap::default(),
            states: Vec::new(),
            inputs: Vec::new(),
            disturbances: Vec::new(),
            reads: Reads::Constants,
            budget: Budget::default(),
            partial_operations: Vec::new(),
            positions: FxHashMap::default(),
            roundings: None,
            sees_regions: false,
            local_values: Vec::new(),
            reports: 0,
            causes: FxHashMap::default(),
            similar_names: FxHashMap::default(),
            missing: None,
            places: Places::default(),
            open: Open::default(),
        }
    }

    fn report<T>(&mut self, diagnostic: Diagnostic) -> Option<T> {
        self.reports += 1;
        self.loader.report(diagnostic)
    }

    fn fail<T>(&mut self, span: Span, message: impl Into<String>, hint: impl Into<String>) -> Option<T> {
        self.report(Diagnostic::error(span, message, hint))
    }

    fn error(&mut self, span: Span, message: impl Into<String>, hint: impl Into<String>) {
        self.fail::<()>(span, message, hint);
    }

    /// Notes that the spec lacks an item. That is reported only if nothing else is wrong, which may be its cause.
    fn missing<T>(&mut self, message: &str, hint: &str) -> Option<T> {
        self.missing.get_or_insert_with(|| Diagnostic::error(Span::default(), message, hint));
        None
    }

    /// The one item that `select` accepts. A second one is an error.
    fn only<T>(&mut self, what: &str, select: impl Fn(&'a Item) -> Option<(Span, T)>) -> Option<(Span, T)> {
        let mut found = self.items.iter().filter_map(select);
        let first = found.next()?;
        for (span, _) in found {
            let repeated = Diagnostic::error(span, format!("a second `{what}` block"), "merge the two into one");
            self.report::<()>(repeated.with(first.0, "the first"));
        }
        Some(first)
    }

    fn only_block(&mut self, what: &str) -> Option<(Span, &'a Block)> {
        self.only(what, |item| match item {
            Item::Block { keyword, block } if keyword.text == what => Some((keyword.span, block)),
            _ => None,
        })
    }

    fn declared_states(&self) -> Option<Vec<State>> {
        self.states.iter().map(|declared| declared.state.clone()).collect()
    }

    fn declared_inputs(&self) -> Option<Vec<Input>> {
        self.inputs.iter().map(|(_, input)| input.clone()).collect()
    }

    /// A spec with claims of its own, and no goal and no `start`, claims only those.
    fn claims_controller(&self) -> bool {
        let asks = |item: &Item| match item {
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
        let (dynamics, sensors) = (self.dynamics(moves), self.sensors());
        let (grid, laws) = (self.state_partition(), self.controller_partition());
        let (obstacles, starts) = (self.obstacles(), self.starts());
        let (goals, horizon) = self.goals();
        if has_controller && self.inputs.is_empty() {
            self.missing::<()>("the spec has no input", "declare what the controller sets, as in `input u in [-1, 1]`");
        }
        let (fallback, policy, training) = (self.fallback(), self.policy(), self.training());
        let architecture = self.architecture(grid.as_ref(), laws.as_ref());
        let seed = training.as_ref().map_or(0, |training| training.seed);
        // These count the variables.
        (!self.may_lack_variables()).then_some(())?;
        let (attractions, stabilities) =
            (self.attractions(policy.as_ref().map(Option::as_ref), seed), self.stabilities());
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

/// Collects every result, so that each element reports its own errors before any is given up on.
fn all<T>(results: impl IntoIterator<Item = Option<T>>) -> Option<Vec<T>> {
    results.into_iter().collect::<Vec<_>>().into_iter().collect()
}
