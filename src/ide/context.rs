//! What stands before a cursor. It goes by tokens, since the line being typed seldom parses.

use super::glossary;
use crate::syntax::tokens::{Token, TokenKind, tokens};

pub struct Context<'t> {
    /// The item's tokens before its block, if the cursor is in one.
    pub header: Vec<Token<'t>>,
    /// The tokens of the item or the entry so far, without a word that ends at the cursor.
    pub statement: Vec<Token<'t>>,
}

impl<'t> Context<'t> {
    /// Absent in a comment or a file's name.
    pub fn at(text: &'t str, cursor: usize) -> Option<Self> {
        let mut before = tokens(text.get(..cursor)?);
        let touching = before.last().filter(|token| token.end() == cursor).copied();
        before.pop_if(|_| touching.is_some_and(|token| token.kind == TokenKind::Word));
        let mut line = before.iter().rev().take_while(|token| token.kind != TokenKind::LineBreak);
        if line.any(|token| token.text == "\"" || token.kind == TokenKind::Comment) {
            return None;
        }
        let mut context = Self { header: Vec::new(), statement: Vec::new() };
        let mut depth = 0usize;
        for (position, token) in before.iter().enumerate() {
            let ends_line = token.kind == TokenKind::LineBreak;
            match token.text {
                "{" => (context.header, depth) = (std::mem::take(&mut context.statement), 0),
                "}" => (context.header, context.statement, depth) = (Vec::new(), Vec::new(), 0),
                // An unclosed bracket or block does not reach past the next item.
                _ if ends_line && starts_item(&before[position + 1..]) => {
                    (context.header, context.statement, depth) = (Vec::new(), Vec::new(), 0);
                }
                "," if depth == 0 => context.statement.clear(),
                _ if ends_line && depth == 0 && !context.wants_operand() => context.statement.clear(),
                _ if token.is_code() => {
                    depth = (depth + usize::from(token.opens())).saturating_sub(usize::from(token.closes()));
                    context.statement.push(*token);
                }
                _ => {}
            }
        }
        Some(context)
    }

    fn wants_operand(&self) -> bool {
        self.statement.last().is_some_and(|last| {
            (last.kind == TokenKind::Symbol && !last.closes())
                || glossary::at("operator").any(|term| term.word == last.text)
        })
    }

    /// The place of the block's entries, in the glossary's terms.
    pub fn block(&self) -> Option<String> {
        let words = match self.header.first()?.text {
            "partition" | "dynamics" => 2,
            _ => 1,
        };
        Some(self.header.iter().take(words).fold("in".to_owned(), |place, token| place + " " + token.text))
    }

    /// The open calls, innermost first: each one's name, and how many commas its arguments have so far.
    pub fn calls(&self) -> Vec<(&'t str, usize)> {
        let mut open: Vec<(Option<&str>, usize)> = Vec::new();
        for (position, token) in self.statement.iter().enumerate() {
            if token.opens() {
                let name =
                    self.statement[..position].last().filter(|name| name.kind == TokenKind::Word && token.text == "(");
                open.push((name.map(|name| name.text), 0));
            } else if token.closes() {
                open.pop();
            } else if let Some((_, commas)) = open.last_mut().filter(|_| token.text == ",") {
                *commas += 1;
            }
        }
        open.into_iter().rev().filter_map(|(name, commas)| Some((name?, commas))).collect()
    }
}

fn starts_item(line: &[Token]) -> bool {
    matches!(line, [keyword, next, ..] if (next.kind == TokenKind::Word && next.text != "in" || next.text == "{")
        && glossary::at("item").any(|term| term.word == keyword.text))
}
