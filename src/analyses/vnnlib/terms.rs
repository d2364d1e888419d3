//! The text of a property, as nested lists of words.

use pest::Parser;
use pest::iterators::Pair;

use crate::diagnostic::Diagnostic;
use crate::span::Span;

const MAX_NESTING: usize = 64;

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/vnnlib.pest"]
struct Tokens;

#[derive(Debug)]
pub enum Kind<'t> {
    /// With the numbers in square brackets after it, if there are brackets.
    Word(&'t str, Option<&'t str>),
    List(Vec<Term<'t>>),
}

#[derive(Debug)]
pub struct Term<'t> {
    pub kind: Kind<'t>,
    pub span: Span,
}

impl<'t> Term<'t> {
    pub fn word(&self) -> Option<&'t str> {
        if let Kind::Word(word, _) = self.kind { Some(word) } else { None }
    }

    /// A list's first word, and the rest of it.
    pub fn call(&self) -> Option<(&'t str, &[Self])> {
        let Kind::List(parts) = &self.kind else { return None };
        parts.split_first().and_then(|(head, rest)| Some((head.word()?, rest)))
    }
}

pub fn parse(text: &str) -> Result<Vec<Term<'_>>, Diagnostic> {
    let span = |pair: &Pair<'_, Rule>| Span { file: 0, start: pair.as_span().start(), end: pair.as_span().end() };
    let unreadable = |_| Diagnostic::error(Span::default(), "this file cannot be read", "save it as plain text");
    let (mut open, mut terms) = (Vec::new(), Vec::new());
    for token in Tokens::parse(Rule::file, text).map_err(unreadable)? {
        let (rule, span) = (token.as_rule(), span(&token));
        let refuse = |message: &str, hint: String| Err(Diagnostic::error(span, message, hint));
        match rule {
            Rule::open if open.len() == MAX_NESTING => {
                return refuse("this is nested too deeply", format!("a property nests at most {MAX_NESTING} deep"));
            }
            Rule::open => open.push((span, std::mem::take(&mut terms))),
            Rule::close => {
                let Some((start, outer)) = open.pop() else {
                    return refuse("this `)` closes nothing", "remove it".into());
                };
                let kind = Kind::List(std::mem::replace(&mut terms, outer));
                terms.push(Term { kind, span: start.to(span) });
            }
            Rule::word => {
                let (word, index) = token.as_str().split_once('[').unwrap_or((token.as_str(), ""));
                terms.push(Term { kind: Kind::Word(word.trim_end(), index.strip_suffix(']')), span });
            }
            Rule::stray => return refuse("this bracket has no partner", "write an index as `X[0]`".into()),
            _ => {}
        }
    }
    match open.first() {
        Some((start, _)) => Err(Diagnostic::error(*start, "this `(` is never closed", "the file may be cut short")),
        None => Ok(terms),
    }
}
