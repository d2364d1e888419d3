//! The state of one check, which the steps in the other files share.

use rustc_hash::FxHashMap;

use super::load::Loader;
use super::memo::Memo;
use super::values::{Budget, DeclaredState, Definition, Reads, Value};
use crate::diagnostic::Diagnostic;
use crate::digest::Digest;
use crate::kernel::arithmetic::Binary;
use crate::kernel::{Disturbance, Graph, Id, Input, State};
use crate::span::Span;
use crate::spec::{Open, Places};
use crate::syntax::ast::{Block, Item, Name};

/// A step that fails has reported why and returns `None`. Later steps go on with what they have.
pub(super) struct Checker<'a> {
    pub loader: Loader<'a>,
    pub items: &'a [&'a Item],
    /// What the check before worked out, and what this one has.
    pub earlier: &'a Memo,
    pub memo: Memo,
    pub graph: Graph,
    pub names: FxHashMap<&'a str, (Span, Definition<'a>)>,
    /// Of the variables, constants and functions that have one.
    pub meanings: FxHashMap<&'a str, Digest>,
    /// The numbers read so far, by their text.
    pub literals: FxHashMap<&'a str, Id>,
    pub states: Vec<DeclaredState<'a>>,
    pub inputs: Vec<(&'a Name, Option<Input>)>,
    pub disturbances: Vec<Option<Disturbance>>,
    /// What the expression at hand may read.
    pub reads: Reads,
    pub budget: Budget,
    /// The operations so far that have no value for some operands.
    pub partial_operations: Vec<(Id, Span, &'static str)>,
    /// For each `argmin` or `argmax`, which it is and what it compares.
    pub positions: FxHashMap<Id, (Binary, Vec<Id>)>,
    /// Present while a label is evaluated, whose networks are taken as they run.
    pub roundings: Option<crate::import::Roundings>,
    /// Whether the expression at hand may name a region of attraction.
    pub sees_regions: bool,
    /// The values of the names that `let` and `for` have given.
    pub local_values: Vec<(Span, Value)>,
    /// How many diagnostics have been given, repeated ones included.
    pub reports: usize,
    /// For each mistake that may show in several places, the position of its error.
    pub causes: FxHashMap<String, usize>,
    /// For each unknown name, the global one that is closest to it.
    pub similar_names: FxHashMap<String, Option<String>>,
    /// The first item that the spec lacks.
    pub missing: Option<Diagnostic>,
    pub places: Places,
    pub open: Open,
}

impl<'a> Checker<'a> {
    pub fn new(loader: Loader<'a>, items: &'a [&'a Item], earlier: &'a Memo) -> Self {
        Self {
            loader,
            items,
            earlier,
            memo: Memo::default(),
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

    pub fn report<T>(&mut self, diagnostic: Diagnostic) -> Option<T> {
        self.reports += 1;
        self.loader.report(diagnostic)
    }

    pub fn fail<T>(&mut self, span: Span, message: impl Into<String>, hint: impl Into<String>) -> Option<T> {
        self.report(Diagnostic::error(span, message, hint))
    }

    pub fn error(&mut self, span: Span, message: impl Into<String>, hint: impl Into<String>) {
        self.fail::<()>(span, message, hint);
    }

    /// Notes that the spec lacks an item. That is reported only if nothing else is wrong, which may be its cause.
    pub fn missing<T>(&mut self, message: &str, hint: &str) -> Option<T> {
        self.missing.get_or_insert_with(|| Diagnostic::error(Span::default(), message, hint));
        None
    }

    /// The one item that `select` accepts. A second one is an error.
    pub fn only<T>(&mut self, what: &str, select: impl Fn(&'a Item) -> Option<(Span, T)>) -> Option<(Span, T)> {
        let mut found = self.items.iter().copied().filter_map(select);
        let first = found.next()?;
        for (span, _) in found {
            let repeated = Diagnostic::error(span, format!("a second `{what}` block"), "merge the two into one");
            self.report::<()>(repeated.with(first.0, "the first"));
        }
        Some(first)
    }

    pub fn only_block(&mut self, what: &str) -> Option<(Span, &'a Block)> {
        self.only(what, |item| match item {
            Item::Block { keyword, block } if keyword.text == what => Some((keyword.span, block)),
            _ => None,
        })
    }

    pub fn declared_states(&self) -> Option<Vec<State>> {
        self.states.iter().map(|declared| declared.state.clone()).collect()
    }

    pub fn declared_inputs(&self) -> Option<Vec<Input>> {
        self.inputs.iter().map(|(_, input)| input.clone()).collect()
    }
}

/// Collects every result, so that each element reports its own errors before any is given up on.
pub(super) fn all<T>(results: impl IntoIterator<Item = Option<T>>) -> Option<Vec<T>> {
    results.into_iter().collect::<Vec<_>>().into_iter().collect()
}
