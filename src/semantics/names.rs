//! The table of a spec's names, and the order in which its constants are worked out.

use std::rc::Rc;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::values::{Definition, Reads, Scope};
use super::{Checker, builtins};
use crate::diagnostic::{Diagnostic, closest};
use crate::digest::Digest;
use crate::kernel::Var;
use crate::span::Span;
use crate::syntax::ast::{Expr, Item, Name};

/// A constant or a function, and its item's position.
#[derive(Clone, Copy)]
struct Formula<'a> {
    position: usize,
    name: &'a Name,
    parameters: Option<&'a [Name]>,
    body: &'a Expr,
}

impl<'a> Checker<'a> {
    pub(super) fn report_duplicate(&mut self, name: &Name, first: Span) {
        let error =
            Diagnostic::error(name.span, format!("`{}` is defined twice", name.text), "rename or remove one of them");
        self.report::<()>(error.with(first, "first defined here"));
    }

    pub(super) fn check_distinct(&mut self, names: impl IntoIterator<Item = &'a Name>) {
        let mut seen = FxHashMap::default();
        for name in names {
            if let Some(first) = seen.insert(name.text.as_str(), name.span) {
                self.report_duplicate(name, first);
            }
        }
    }

    /// Returns whether the name is new.
    fn define(&mut self, name: &'a Name, definition: Definition<'a>) -> bool {
        let first = self.names.get(name.text.as_str()).map(|entry| entry.0);
        match first {
            Some(first) => self.report_duplicate(name, first),
            None => drop(self.names.insert(&name.text, (name.span, definition))),
        }
        first.is_none()
    }

    /// The spec's definition of `name`, if it is seen from `span`.
    pub(super) fn visible(&self, name: &str, span: Span) -> Option<(Span, Definition<'a>)> {
        self.names.get(name).filter(|_| !self.loader.is_library(span)).cloned()
    }

    /// Whether `item` is the one that defines `name`, and not a duplicate.
    pub(super) fn defines(&self, name: &Name) -> bool {
        self.names.get(name.text.as_str()).is_some_and(|(span, _)| *span == name.span)
    }

    pub(super) fn define_names(&mut self) {
        let mut counts = [0; 3];
        let mut formulas = Vec::new();
        for (position, item) in self.items.iter().enumerate() {
            let (name, kind, var): (_, _, fn(usize) -> Var) = match item {
                Item::State { name, .. } => (name, 0, Var::State),
                Item::Input { name, .. } => (name, 1, Var::Input),
                Item::Disturbance { name, .. } => (name, 2, Var::Disturbance),
                Item::Const { name, value } if self.define(name, Definition::Failed) => {
                    formulas.push(Formula { position, name, parameters: None, body: value });
                    continue;
                }
                Item::Fn { name, parameters, body } if self.define(name, Definition::Failed) => {
                    self.check_distinct(parameters);
                    formulas.push(Formula { position, name, parameters: Some(parameters), body });
                    continue;
                }
                Item::Network { name, path } => {
                    let network = self.import_network(path).map(Rc::new);
                    self.define(name, network.map_or(Definition::Failed, Definition::Network));
                    continue;
                }
                _ => continue,
            };
            if self.define(name, Definition::Variable(var(counts[kind]))) {
                self.meanings.insert(&name.text, Digest::of(&var(counts[kind])));
                counts[kind] += 1;
            }
        }
        for (index, (name, _)) in self.claim_items("lyapunov").enumerate() {
            self.define(name, Definition::Region(index));
        }
        self.define_formulas(&formulas);
    }

    /// Defines each constant and function after those that it uses.
    fn define_formulas(&mut self, formulas: &[Formula<'a>]) {
        let mut uses = DiGraph::<(), ()>::new();
        let nodes: FxHashMap<_, _> = formulas.iter().map(|own| (own.name.text.as_str(), uses.add_node(()))).collect();
        for (user, Formula { parameters, body, .. }) in formulas.iter().enumerate() {
            let local = || parameters.iter().flat_map(|names| names.iter()).map(|name| name.text.as_str());
            body.for_each_name(&mut |name, span| match nodes.get(name) {
                _ if local().any(|parameter| parameter == name) || self.loader.is_library(span) => {}
                Some(&used) => drop(uses.update_edge(NodeIndex::new(user), used, ())),
                None if self.names.contains_key(name) || builtins::exists(name) => {}
                // A function that nothing calls is never evaluated, so its names are checked here.
                None => drop(self.unknown::<()>(name, span, local())),
            });
        }
        for mut group in kosaraju_scc(&uses) {
            group.sort_unstable();
            let Formula { position, name, parameters, body } = formulas[group[0].index()];
            if group.len() > 1 || uses.contains_edge(group[0], group[0]) {
                let message = format!("`{}` is defined in terms of itself", name.text);
                let error = Diagnostic::error(name.span, message, "constants and functions cannot be recursive");
                let others = group[1..].iter().take(8).map(|other| formulas[other.index()].name.span);
                self.report::<()>(others.fold(error, |error, span| error.with(span, "through this")));
                continue;
            }
            let definition = match parameters {
                Some(parameters) => Some(Definition::Function { parameters, body }),
                None => self.evaluate(body, &Scope::default(), Reads::Constants).map(Definition::Constant),
            };
            let meaning = definition.as_ref().and_then(|_| self.meaning(position, [body], parameters.unwrap_or(&[])));
            self.meanings.extend(meaning.map(|meaning| (name.text.as_str(), meaning)));
            self.names.insert(&name.text, (name.span, definition.unwrap_or(Definition::Failed)));
        }
    }

    /// Whether `name` may be defined in text that could not be read.
    pub(super) fn may_be_unread(&self, name: &str) -> bool {
        let defines_it = |item: &&Item| matches!(item, Item::Broken { words } if words.is_empty() || words.iter().any(|word| word == name));
        self.loader.incomplete || self.items.iter().any(defines_it)
    }

    /// The index of the state that `name` means.
    pub(super) fn state_index(&mut self, name: &Name) -> Option<usize> {
        let names = self.states.iter().map(|declared| declared.name.text.as_str()).collect();
        self.index_among(name, "a state", names)
    }

    pub(super) fn input_index(&mut self, name: &Name) -> Option<usize> {
        let names = self.inputs.iter().map(|(name, _)| name.text.as_str()).collect();
        self.index_among(name, "an input", names)
    }

    fn index_among(&mut self, name: &Name, kind: &str, names: Vec<&str>) -> Option<usize> {
        let found = names.iter().position(|known| *known == name.text);
        if found.is_some() || self.may_be_unread(&name.text) {
            return found;
        }
        let hint = if names.is_empty() {
            format!("declare {kind} first")
        } else {
            format!("choose one of `{}`", names.join("`, `"))
        };
        let error = Diagnostic::error(name.span, format!("`{}` is not {kind}", name.text), hint);
        self.report_once(&name.text, error.suggesting(name.span, closest(&name.text, names)))
    }
}
