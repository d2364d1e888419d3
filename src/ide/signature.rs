//! The parameters of the call around a cursor.

use super::context::Context;
use super::hover::comment;
use super::{Analysis, Kind, glossary, markdown};
use crate::span::Span;

pub struct Signature {
    pub name: String,
    pub parameters: Vec<String>,
    /// The one at the cursor; past the last if there are too many arguments.
    pub active: usize,
    /// In Markdown.
    pub documentation: String,
}

impl Analysis {
    pub fn signature(&self, cursor: Span) -> Option<Signature> {
        Context::at(self.text(cursor), cursor.start)?.calls().into_iter().find_map(|(name, commas)| {
            let (parameters, documentation) = match self.index().visible(cursor).find(|own| own.name == name) {
                Some(own) if own.kind == Kind::Function => {
                    (own.parameters.clone(), markdown::plain(&comment(own, self.text(own.span))))
                }
                Some(_) => return None,
                None => {
                    let term = glossary::terms().find(|term| term.word == name)?;
                    (term.parameters()?, term.meaning.to_owned())
                }
            };
            let takes_any = parameters.last().is_some_and(|last| last == "...");
            let active = if takes_any { commas.min(parameters.len() - 1) } else { commas };
            Some(Signature { name: name.to_owned(), parameters, active, documentation })
        })
    }
}
