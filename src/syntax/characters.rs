//! The characters that make a text look other than it reads.

use super::errors::MAX_ERRORS;
use super::tokens::{Token, TokenKind, line_ending, tokens};
use crate::diagnostic::Diagnostic;
use crate::span::Span;

/// Whether Unicode ends a line here. Only the first two do so in a spec or a CSV file.
pub fn is_line_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{b}' | '\u{c}' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Whether this is one of Unicode's embeddings, overrides and isolates of the writing direction.
pub fn reorders_text(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The first character that can make a part of this one-line comment look as if it stood outside, and its place.
pub fn disguise_in(comment: &str) -> Option<(usize, char)> {
    comment.trim_end().char_indices().find(|&(_, c)| is_line_break(c) || reorders_text(c))
}

/// An error for each comment or string with such a character. Anywhere else, the grammar refuses it.
pub(super) fn disguises(text: &str, file: usize) -> Vec<Diagnostic> {
    if !text.contains(|c| !matches!(c, '\n' | '\r') && (is_line_break(c) || reorders_text(c))) {
        return Vec::new();
    }
    let error = |token: Token| {
        let (at, c) = disguise_in(token.text)?;
        let span = Span { file, start: token.start + at, end: token.start + at + c.len_utf8() };
        let code = format!("U+{:04X}", u32::from(c));
        Some(if is_line_break(c) {
            let message = format!("{code} may look like a line break, but the line goes on");
            let error = Diagnostic::error(span, message, "write an ordinary line break or a space in its place");
            error.with_fix("Break the line here", span, line_ending(text))
        } else {
            let message = format!("{code} changes the order in which this line is shown");
            Diagnostic::error(span, message, "remove it, since it can make a comment look like code").with_fix(
                "Remove it",
                span,
                "",
            )
        })
    };
    let free_text = tokens(text).into_iter().filter(|token| matches!(token.kind, TokenKind::Comment | TokenKind::Text));
    free_text.filter_map(error).take(MAX_ERRORS).collect()
}
