//! Finds and renames the mentions of a name, in all specs that share them.

use std::collections::BTreeSet;

use super::{Analysis, Index, Kind, Place, Workspace, glossary};
use crate::diagnostic::Source;
use crate::span::Span;
use crate::syntax::library;
use crate::syntax::tokens::{TokenKind, tokens};

impl Analysis {
    /// The name at the cursor, or why it cannot be renamed.
    pub fn renameable(&self, cursor: Span) -> Result<Span, String> {
        let (span, number) =
            self.index().mention_at(cursor).ok_or("only a name that the spec defines can be renamed")?;
        let definition = &self.index().definitions[number];
        if library::module_of(&self.checked.sources[definition.span.file].name).is_some() {
            return Err(format!("`{}` belongs to the standard library", definition.name));
        }
        if definition.kind == Kind::Column {
            return Err(format!("`{}` names a column of a CSV file; change it there too, by hand", definition.name));
        }
        if self.index().has_syntax_errors {
            let spec = self.path.display();
            return Err(format!("fix the syntax errors of {spec} first, since they may hide uses of this name"));
        }
        Ok(span)
    }

    /// Renames in a copy, and checks that every name still means what it did.
    fn can_rename(&self, definition: usize, new: &str) -> bool {
        let (index, mut sources) = (self.index(), self.checked.sources.clone());
        let mentions: BTreeSet<_> = index.mentions_of(definition).collect();
        for (file, Source { text, .. }) in sources.iter_mut().enumerate() {
            let mut edited = text.to_string();
            mentions
                .iter()
                .rev()
                .filter(|span| span.file == file)
                .for_each(|span| edited.replace_range(span.range(), new));
            *text = edited.into();
        }
        let (after, own) = (Index::new(&sources), &index.definitions[definition]);
        let is_rival = |other: &crate::ide::Definition| {
            other.span != own.span
                && other.name == new
                && other.scope == own.scope
                && other.kind.namespace() == own.kind.namespace()
                && library::module_of(&sources[other.span.file].name).is_none()
        };
        let meanings = |index: &Index| index.mentions.iter().map(|mention| mention.1).collect::<Vec<_>>();
        !after.has_syntax_errors && meanings(&after) == meanings(index) && !index.definitions.iter().any(is_rival)
    }
}

impl Workspace {
    /// The definitions that go with the name at the cursor: two specs may give the names of a shared file their own.
    fn linked<'w>(&'w self, spec: &'w Analysis, cursor: Span) -> Vec<(&'w Analysis, usize)> {
        let mut linked: Vec<_> =
            spec.index().mention_at(cursor).map(|(_, number)| (spec, number)).into_iter().collect();
        let mut next = 0;
        while let Some(&(spec, number)) = linked.get(next) {
            for span in spec.index().mentions_of(number) {
                for other in self.specs().iter().filter(|other| other.revision != spec.revision) {
                    let same = other.file(spec.place(span).path()).map(|file| Span { file, ..span });
                    let found = same.and_then(|span| other.index().mention_at(span)).map(|(_, number)| number);
                    let is_new =
                        |number: &usize| !linked.iter().any(|own| (own.0.revision, own.1) == (other.revision, *number));
                    linked.extend(found.filter(is_new).map(|number| (other, number)));
                }
            }
            next += 1;
        }
        linked
    }

    pub fn references<'w>(&'w self, spec: &'w Analysis, cursor: Span, with_definition: bool) -> Vec<Place<'w>> {
        let mut places = Vec::new();
        for (spec, number) in self.linked(spec, cursor) {
            let is_wanted = |span: &Span| with_definition || *span != spec.index().definitions[number].span;
            places.extend(spec.index().mentions_of(number).filter(is_wanted).map(|span| spec.place(span)));
        }
        places.sort_by_key(|place| (&place.source.name, place.range.start));
        places.dedup_by_key(|place| (&place.source.name, place.range.start));
        places
    }

    /// The places at which to write `new`, or why that would change the spec's meaning.
    pub fn rename<'w>(&'w self, spec: &'w Analysis, cursor: Span, new: &str) -> Result<Vec<Place<'w>>, String> {
        spec.renameable(cursor)?;
        if !matches!(tokens(new)[..], [word] if word.kind == TokenKind::Word && word.text == new) {
            return Err(format!("`{new}` is not a name; a name is a letter or `_`, then letters, digits and `_`"));
        }
        if glossary::at("operator").any(|term| term.word == new) {
            return Err(format!("`{new}` already has a meaning in every expression"));
        }
        for (spec, number) in self.linked(spec, cursor) {
            spec.renameable(spec.index().definitions[number].span)?;
            if !spec.can_rename(number, new) {
                return Err(format!("`{new}` already has a meaning in {}", spec.path.display()));
            }
        }
        Ok(self.references(spec, cursor, true))
    }
}
