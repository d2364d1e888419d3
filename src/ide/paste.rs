//! Writes the axes that the compiler chose into the spec.

use super::{Analysis, Definition, Kind};
use crate::diagnostic::Fix;
use crate::span::Span;
use crate::syntax::ast::{Block, Item};
use crate::syntax::tokens::line_ending;
use crate::syntax::{Piece, Tree};

/// Each `partition` item of a file: its kind, its block and its extent.
fn partitions(text: &str, file: usize) -> impl Iterator<Item = (String, Block, Span)> + use<> {
    Tree::new(text, file).pieces.into_iter().filter_map(|Piece { item, extent, .. }| {
        match std::sync::Arc::unwrap_or_clone(item) {
            Item::Partition { kind, block, .. } => Some((kind.text, block, extent)),
            _ => None,
        }
    })
}

impl Analysis {
    /// Absent until a build of this very text has chosen some. It is offered on the items that bear on them.
    pub fn paste_partitions(&self, selection: Span) -> Option<Fix> {
        let bears = |own: &&Definition| matches!(own.kind, Kind::Block | Kind::Goal | Kind::State | Kind::Input);
        let (chosen, sources) = (self.results.as_ref()?.chosen_partitions.as_ref()?, &self.checked.sources);
        self.index().outline(selection.file).filter(bears).find(|own| own.extent.touches(selection))?;
        let written: Vec<_> = sources.iter().enumerate().flat_map(|(file, own)| partitions(&own.text, file)).collect();
        let (mut edits, mut appended) = (Vec::new(), String::new());
        for (kind, block, extent) in partitions(chosen, 0) {
            let Some((_, own, _)) = written.iter().find(|own| own.0 == kind) else {
                appended += &format!("\n{}\n", &chosen[extent.range()]);
                continue;
            };
            // The chosen axes go first, where no comment or comma of the author's is in the way.
            let is_tall = self.text(own.span)[own.span.range()].contains('\n');
            let (before, after) = if is_tall { ("\n    ", "") } else { (" ", ",") };
            let entries = block.entries.iter().map(|entry| format!("{before}{}{after}", &chosen[entry.span.range()]));
            let inside = own.span.start + 1;
            edits.push((Span { start: inside, end: inside, ..own.span }, entries.collect()));
        }
        if !appended.is_empty() {
            let text = &sources[0].text;
            let end = Span { file: 0, start: text.len(), end: text.len() };
            edits.push((end, if text.ends_with('\n') { appended } else { format!("\n{appended}") }));
        }
        edits.iter_mut().for_each(|(span, text)| *text = text.replace('\n', line_ending(self.text(*span))));
        Some(Fix { title: "Paste the partitions that the compiler chose".to_owned(), edits })
    }
}
