//! What may be typed at a cursor.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use super::context::Context;
use super::hover::{comment, declaration};
use super::{Analysis, Definition, Index, Kind, glossary, markdown};
use crate::diagnostic::Source;
use crate::span::Span;
use crate::syntax::library;
use crate::syntax::tokens::TokenKind;

#[derive(Clone, Debug)]
pub struct Completion {
    pub label: String,
    pub kind: Kind,
    pub detail: String,
    /// In Markdown.
    pub documentation: String,
    /// The `use` that it needs, and where that goes.
    pub import: Option<(Span, String)>,
}

impl Completion {
    fn of(definition: &Definition, text: &str) -> Self {
        Self {
            label: definition.name.clone(),
            kind: definition.kind,
            detail: declaration(definition, text).lines().next().unwrap_or_default().to_owned(),
            documentation: markdown::plain(&comment(definition, text)),
            import: None,
        }
    }

    fn word(label: &str, kind: Kind, detail: &str, documentation: &str) -> Self {
        Self { label: label.into(), kind, detail: detail.into(), documentation: documentation.into(), import: None }
    }
}

fn terms(place: &str) -> Vec<Completion> {
    let completions = glossary::at(place).map(|term| {
        let other = if term.place == "constant" { Kind::Constant } else { Kind::Keyword };
        Completion::word(term.word, term.parameters().map_or(other, |_| Kind::Function), term.usage, term.meaning)
    });
    completions.collect()
}

/// Each function of the standard library, with its module.
static LIBRARY: LazyLock<Vec<(&str, Completion)>> = LazyLock::new(|| {
    let functions = |(module, text): (&'static str, &str)| {
        let index = Index::new(&[Source { name: module.to_owned(), text: text.into() }]);
        index.outline(0).map(|function| (module, Completion::of(function, text))).collect::<Vec<_>>()
    };
    library::MODULES.into_iter().flat_map(functions).collect()
});

impl Analysis {
    /// The best come first.
    pub fn completions(&self, cursor: Span) -> Vec<Completion> {
        let Some(context) = Context::at(self.text(cursor), cursor.start) else { return Vec::new() };
        if context.statement.last().is_some_and(|last| last.kind == TokenKind::Number && last.end() == cursor.start) {
            return Vec::new();
        }
        let words: Vec<_> = context.statement.iter().map(|token| token.text).collect();
        let mut completions = match context.block() {
            Some(block) => self.in_block(cursor, &block, &words),
            None => self.in_item(cursor, &words),
        };
        let mut seen = FxHashSet::default();
        completions.retain(|completion| seen.insert(completion.label.clone()));
        completions
    }

    fn in_item(&self, cursor: Span, words: &[&str]) -> Vec<Completion> {
        match *words {
            [] => terms("item"),
            ["use", "std", "::"] => {
                library::MODULES.map(|(module, _)| Completion::word(module, Kind::Module, "", "")).into()
            }
            ["use", "std", "::", module, "::"] => {
                LIBRARY.iter().filter(|function| function.0 == module).map(|function| function.1.clone()).collect()
            }
            ["sensor"] => self.variables(cursor, Kind::State),
            [keyword @ ("use" | "partition" | "dynamics")] | [keyword @ ("goal" | "obstacle"), _] => {
                terms(&format!("after {keyword}"))
            }
            ["dynamics", .., "by"] => terms("after by"),
            ["state", .., "]"] => terms("after state"),
            ["dynamics", ..] => [self.operands(cursor), terms("after dynamics")].concat(),
            ["obstacle", .., "in"] => [terms("after obstacle"), self.operands(cursor)].concat(),
            ["and" | "or" | "then" | "else" | "+" | "-" | "*" | "/", ..] => self.operands(cursor),
            // Up to one of these, the item's own names are being made up.
            _ if words.iter().any(|word| matches!(*word, "=" | "in" | "within" | "-")) => self.operands(cursor),
            _ => Vec::new(),
        }
    }

    fn in_block(&self, cursor: Span, block: &str, words: &[&str]) -> Vec<Completion> {
        let is_partition = block.starts_with("in partition");
        match *words {
            [] => match block {
                "in partition state" => self.variables(cursor, Kind::State),
                "in policy" | "in fallback" => [self.variables(cursor, Kind::Input), terms("binding")].concat(),
                "in dynamics" | "in dynamics every" => [terms(block), terms("binding")].concat(),
                "in obstacle" | "in goal" | "in start" | "in input" => {
                    [self.operands(cursor), terms("binding")].concat()
                }
                _ => terms(block),
            },
            ["let", ..] if !words.contains(&"=") => Vec::new(),
            ["next" | "der", ..] if !words.contains(&"=") => self.variables(cursor, Kind::State),
            ["offset" | "gain"] if is_partition => self.variables(cursor, Kind::Input),
            ["gain", _, "."] => self.variables(cursor, Kind::State),
            [key @ ("frame" | "precision" | "candidate"), ":"] => terms(&format!("value {key}")),
            [.., ":"] if is_partition => [terms("axis"), self.operands(cursor)].concat(),
            [key, ":"] => [terms(&format!("value {key}")), self.operands(cursor)].concat(),
            [.., "."] => Vec::new(),
            _ => self.operands(cursor),
        }
    }

    fn names(&self, cursor: Span) -> impl Iterator<Item = Completion> {
        self.index().visible(cursor).map(|definition| Completion::of(definition, self.text(definition.span)))
    }

    fn variables(&self, cursor: Span, kind: Kind) -> Vec<Completion> {
        self.names(cursor).filter(|completion| completion.kind == kind).collect()
    }

    fn operands(&self, cursor: Span) -> Vec<Completion> {
        let importable = LIBRARY.iter().map(|(module, function)| {
            let (start, item) = library::import(self.text(cursor), module, &function.label);
            Completion { import: Some((Span { start, end: start, ..cursor }, item)), ..function.clone() }
        });
        self.names(cursor)
            .chain(["constant", "function", "operator"].into_iter().flat_map(terms))
            .chain(importable)
            .collect()
    }
}
