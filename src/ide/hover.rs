//! What is known of the word at a cursor.

use super::context::Context;
use super::{Analysis, Definition, glossary, markdown};
use crate::span::Span;
use crate::syntax::tokens::{TokenKind, tokens};

/// A longer declaration is cut short.
const MAX_LINES: usize = 8;

/// The text that defines a name.
pub(super) fn declaration(definition: &Definition, text: &str) -> String {
    let mut lines = text[definition.extent.range()].trim_end_matches(|c: char| c.is_whitespace() || c == '=').lines();
    let shown: Vec<_> = lines.by_ref().take(MAX_LINES).collect();
    shown.join("\n") + if lines.next().is_some() { "\n    ..." } else { "" }
}

/// The comment lines just above a definition, and the comment at its end.
pub(super) fn comment(definition: &Definition, text: &str) -> String {
    fn content(line: &str) -> Option<&str> {
        line.trim().strip_prefix("//").map(str::trim)
    }
    let Span { file, start, end } = definition.extent;
    let mut lines = text[..start].rsplit('\n').peekable();
    let starts_line = lines.next().is_some_and(|before| before.trim().is_empty());
    let mut parts: Vec<_> = std::iter::from_fn(|| content(lines.next_if(|line| content(line).is_some())?)).collect();
    // The comment that heads a spec is about the whole.
    if !starts_line || (file == 0 && lines.peek().is_none()) {
        parts.clear();
    }
    parts.reverse();
    parts.extend(text[end..].lines().next().and_then(content));
    parts.join(" ")
}

impl Analysis {
    /// The word's place, and Markdown about it.
    pub fn hover(&self, cursor: Span) -> Option<(Span, String)> {
        let (span, mut parts) = match self.index().mention_at(cursor) {
            Some((span, number)) => (span, self.about(&self.index().definitions[number])),
            None => self.about_term(cursor)?,
        };
        let notes = self.results.iter().flat_map(|results| &results.notes);
        parts.extend(notes.filter(|note| note.span.touches(span)).map(|note| markdown::plain(&note.text)));
        Some((span, markdown::paragraphs(parts)))
    }

    fn about(&self, definition: &Definition) -> Vec<String> {
        let text = self.text(definition.span);
        let facts = &self.checked.facts;
        let fact = facts.binary_search_by_key(&definition.span, |fact| fact.0).map(|found| facts[found].1.to_string());
        let value = fact.map_or(String::new(), |fact| format!("Value: `{fact}`"));
        vec![markdown::code(&declaration(definition, text)), value, markdown::plain(&comment(definition, text))]
    }

    fn about_term(&self, cursor: Span) -> Option<(Span, Vec<String>)> {
        let text = self.text(cursor);
        let mut words = tokens(text).into_iter().filter(|token| token.kind == TokenKind::Word);
        let word = words.find(|word| (word.start..=word.end()).contains(&cursor.start))?;
        let context = Context::at(text, word.start)?;
        let place = context.block().or_else(|| Some(format!("after {}", context.statement.first()?.text)));
        let meanings = || glossary::terms().filter(|term| term.word == word.text);
        let term = meanings().find(|term| Some(term.place) == place.as_deref()).or_else(|| meanings().next())?;
        let span = Span { start: word.start, end: word.end(), ..cursor };
        Some((span, vec![markdown::code(term.usage), term.meaning.to_owned()]))
    }
}
