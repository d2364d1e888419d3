//! A file's items. After an edit, only those near it are parsed again.

use std::sync::Arc;

use pest::Parser;

use super::ast::Item;
use super::shift::Shift;
use super::{Builder, Grammar, Rule, characters, errors};
use crate::diagnostic::Diagnostic;
use crate::digest::Digest;
use crate::span::Span;

/// The parse of an item without errors depends on at most this many such items after it.
const LOOK_AHEAD: usize = 2;

#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    /// Shared, so that a check need not copy it.
    pub item: Arc<Item>,
    /// The text that the item takes.
    pub extent: Span,
    pub(crate) digest: Digest,
    errors: Vec<Diagnostic>,
}

impl Piece {
    fn new(item: Item, text: &str, extent: Span, errors: Vec<Diagnostic>) -> Self {
        Self { item: Arc::new(item), extent, digest: Digest::of_bytes(text[extent.range()].as_bytes()), errors }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree {
    text: Arc<str>,
    file: usize,
    pub pieces: Vec<Piece>,
    /// The errors in comments, which belong to no piece, and in strings.
    disguises: Vec<Diagnostic>,
}

impl Tree {
    /// The tree of `text`, which is file number `file` of a spec.
    pub fn new(text: &str, file: usize) -> Self {
        Self::default().edited(text, file)
    }

    /// Gives the same as [`Self::new`], and sooner the more of `text` is unchanged.
    pub fn edited(self, text: &str, file: usize) -> Self {
        if let Some(start) = errors::too_deep(text) {
            return Self::refused(Span { file, start, end: start + 1 });
        }
        let (old, new) = (self.text.as_bytes(), text.as_bytes());
        let same_start = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let same_end = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
        let mut pieces = if file == self.file { self.pieces } else { Vec::new() };
        let settled =
            pieces.iter().take_while(|piece| piece.errors.is_empty() && piece.extent.end < same_start).count();
        // A parse never looks back, so one that starts in the unchanged end stays as it was.
        let mut later = pieces.split_off(settled.saturating_sub(LOOK_AHEAD));
        later.retain(|piece| old.len() - piece.extent.start <= same_end);
        while let Some(piece) = next_piece(text, file, pieces.last().map_or(0, |last| last.extent.end)) {
            let remaining = new.len() - piece.extent.start;
            if let Ok(first) = later.binary_search_by(|kept| remaining.cmp(&(old.len() - kept.extent.start))) {
                let shift = Shift(new.len() as isize - old.len() as isize);
                for kept in later[first..].iter_mut().filter(|_| shift.0 != 0) {
                    shift.item(Arc::make_mut(&mut kept.item));
                    shift.span(&mut kept.extent);
                    kept.errors.iter_mut().for_each(|error| shift.diagnostic(error));
                }
                pieces.extend(later.drain(first..));
                break;
            }
            pieces.push(piece);
        }
        Self { text: text.into(), file, pieces, disguises: characters::disguises(text, file) }
    }

    /// It has no text, so no later tree builds on it.
    fn refused(span: Span) -> Self {
        let (item, errors) = (Item::Broken { words: Vec::new() }, vec![errors::nesting(span)]);
        Self {
            text: "".into(),
            file: usize::MAX,
            pieces: vec![Piece::new(item, "", Span { end: 0, start: 0, ..span }, errors)],
            disguises: Vec::new(),
        }
    }

    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.pieces.iter().map(|piece| &*piece.item)
    }

    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.disguises.iter().chain(self.pieces.iter().flat_map(|piece| &piece.errors)).take(errors::MAX_ERRORS)
    }
}

/// The first item from `offset` on. Absent at the end of the text.
fn next_piece(text: &str, file: usize, offset: usize) -> Option<Piece> {
    let Ok(mut pairs) = Grammar::parse(Rule::next_piece, &text[offset..]) else {
        // The grammar takes any text, so the parser can only have run out of stack.
        let (extent, item) = (Span { file, start: offset, end: text.len() }, Item::Broken { words: Vec::new() });
        return Some(Piece::new(item, text, extent, vec![errors::nesting(Span { end: offset, ..extent })]));
    };
    let pair = pairs.next().filter(|pair| pair.as_rule() != Rule::EOI)?;
    let mut builder = Builder { text, file, offset, diagnostics: Vec::new(), binder: None };
    let extent = builder.span(&pair);
    let item = builder.item(pair).unwrap_or(Item::Broken { words: Vec::new() });
    Some(Piece::new(item, text, extent, builder.diagnostics))
}
