//! Names, types and constants: from the files of a spec to a checked [`Spec`].

mod builtins;
mod declarations;
mod dynamics;
mod evaluate;
mod load;
mod names;
mod operators;
mod partition;
mod regions;
mod sensors;
mod settings;
mod table;

use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use load::{Files, MAX_FILE_BYTES};

use crate::diagnostic::{Diagnostic, Source, Span};
use crate::model::{Disturbance, Graph, Id, Input, Open, Places, Plant, Spec, State};
use crate::syntax::ast::{Block, Item};
use declarations::DeclaredState;
use evaluate::{Budget, Reads};
use load::Loader;
use names::Definition;

/// The result of checking. It holds a spec exactly when no diagnostic is an error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checked {
    pub sources: Vec<Source>,
    pub diagnostics: Vec<Diagnostic>,
    pub spec: Option<Spec>,
}

/// Reads the spec at `path`, with the files that it names, and checks it.
pub fn check(path: &Path, files: &dyn Files) -> Checked {
    let mut loader = Loader::new(files);
    let items = loader.load_spec(path);
    let mut checker = Checker::new(loader, &items);
    let spec = checker.spec();
    let Loader { sources, mut diagnostics, .. } = checker.loader;
    diagnostics.sort_by_key(|diagnostic| diagnostic.span);
    diagnostics.dedup_by(|a, b| a.span == b.span && a.message == b.message);
    let spec = spec.filter(|_| !diagnostics.iter().any(Diagnostic::is_error));
    Checked { sources, diagnostics, spec }
}

/// A step that fails has reported why and returns `None`. Later steps go on with what they have.
struct Checker<'a> {
    loader: Loader<'a>,
    items: &'a [Item],
    graph: Graph,
    names: FxHashMap<&'a str, (Span, Definition<'a>)>,
    states: Vec<DeclaredState<'a>>,
    inputs: Vec<(&'a crate::syntax::ast::Name, Option<Input>)>,
    disturbances: Vec<Option<Disturbance>>,
    /// What the expression at hand may read.
    reads: Reads,
    budget: Budget,
    /// The operations so far that have no value for some operands.
    partial_operations: Vec<(Id, Span, &'static str)>,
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
            states: Vec::new(),
            inputs: Vec::new(),
            disturbances: Vec::new(),
            reads: Reads::Constants,
            budget: Budget::default(),
            partial_operations: Vec::new(),
            places: Places::default(),
            open: Open::default(),
        }
    }

    fn report<T>(&mut self, diagnostic: Diagnostic) -> Option<T> {
        self.loader.report(diagnostic)
    }

    fn fail<T>(&mut self, span: Span, message: impl Into<String>, hint: impl Into<String>) -> Option<T> {
        self.report(Diagnostic::error(span, message, hint))
    }

    fn error(&mut self, span: Span, message: impl Into<String>, hint: impl Into<String>) {
        self.fail::<()>(span, message, hint);
    }

    /// Reports that the spec lacks an item, unless text that did not parse may be that item.
    fn missing<T>(&mut self, message: &str, hint: &str) -> Option<T> {
        let unread = self.loader.incomplete || self.items.iter().any(|item| matches!(item, Item::Broken { .. }));
        if unread { None } else { self.fail(Span::default(), message, hint) }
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

    fn spec(&mut self) -> Option<Spec> {
        self.define_names();
        self.declare_variables();
        let supported = self.refuse_unsupported();
        let (dynamics, sensors) = (self.dynamics(), self.sensors());
        let (grid, laws) = supported.then(|| (self.state_partition(), self.controller_partition()))?;
        let (obstacles, starts) = (self.obstacles(), self.starts());
        let (goals, horizon) = self.goals();
        let (fallback, training) = (self.fallback(), self.training());
        let architecture = self.architecture(grid.as_ref(), laws.as_ref());
        let disturbances = self.disturbances.iter().cloned().collect::<Option<_>>()?;
        let (states, inputs) = (self.declared_states()?, self.declared_inputs()?);
        let (next, flow) = dynamics?;
        let plant = Arc::new(Plant { states, inputs, disturbances, next, flow, grid: grid?, laws: laws? });
        let (fallback, architecture, training) = (fallback?, architecture?, training?);
        let (open, places) = (self.open.clone(), self.places.clone());
        let spec = Spec { plant, obstacles, goals, starts, horizon, fallback, architecture, training, open, places };
        Some(sensors::in_readings(spec, &sensors?))
    }

    /// Refuses the items that the grammar knows and no pass handles. Returns whether there are none.
    fn refuse_unsupported(&mut self) -> bool {
        let unsupported = |item: &'a Item| match item {
            Item::Network { name, .. } => Some((name.span, "network")),
            Item::Claim { keyword, .. } => Some((keyword.span, keyword.text.as_str())),
            Item::Block { keyword, .. } if keyword.text == "policy" => Some((keyword.span, "policy")),
            _ => None,
        };
        let found: Vec<_> = self.items.iter().filter_map(unsupported).collect();
        for (span, keyword) in &found {
            self.error(*span, format!("this version of rav does not support `{keyword}`"), "remove the item");
        }
        found.is_empty()
    }
}

/// Collects every result, so that each element reports its own errors before any is given up on.
fn all<T>(results: impl IntoIterator<Item = Option<T>>) -> Option<Vec<T>> {
    results.into_iter().collect::<Vec<_>>().into_iter().collect()
}
