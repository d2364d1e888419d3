//! Moves every span of an item, when the text before it grows or shrinks.

use super::ast::{Block, Domain, EntryKind, Expr, ExprKind, FieldValue, Item, Name, Pattern};
use crate::diagnostic::Diagnostic;
use crate::span::Span;

/// By this many bytes.
#[derive(Clone, Copy)]
pub(super) struct Shift(pub isize);

impl Shift {
    pub fn span(self, span: &mut Span) {
        (span.start, span.end) = (span.start.wrapping_add_signed(self.0), span.end.wrapping_add_signed(self.0));
    }

    pub fn diagnostic(self, Diagnostic { span, related, fixes, .. }: &mut Diagnostic) {
        self.span(span);
        related.iter_mut().chain(fixes.iter_mut().flat_map(|fix| &mut fix.edits)).for_each(|(span, _)| self.span(span));
    }

    fn parts<'a>(self, names: impl IntoIterator<Item = &'a mut Name>, exprs: impl IntoIterator<Item = &'a mut Expr>) {
        names.into_iter().for_each(|name| self.span(&mut name.span));
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    fn expr(self, expr: &mut Expr) {
        self.span(&mut expr.span);
        match &mut expr.kind {
            ExprKind::Number(_) | ExprKind::Text(_) | ExprKind::Name(_) | ExprKind::Broken => {}
            ExprKind::Call(name, arguments) => self.parts([name], arguments),
            ExprKind::Tuple(parts) => self.parts([], parts),
            ExprKind::If(parts) => self.parts([], parts.iter_mut()),
            ExprKind::Index(inner, _) | ExprKind::Negate(inner) | ExprKind::Not(inner) => self.expr(inner),
            ExprKind::Chain(first, rest) => {
                self.parts([], rest.iter_mut().map(|link| &mut link.1).chain([&mut **first]))
            }
        }
    }

    fn definition(self, pattern: &mut Pattern, value: &mut Expr) {
        self.span(&mut pattern.span);
        self.parts(&mut pattern.names, [value]);
    }

    fn block(self, block: &mut Block) {
        self.span(&mut block.span);
        for entry in &mut block.entries {
            self.span(&mut entry.span);
            match &mut entry.kind {
                EntryKind::Binding { binder, pattern, value } => {
                    self.span(&mut binder.span);
                    self.definition(pattern, value);
                }
                EntryKind::Assignment { pattern, value } => self.definition(pattern, value),
                EntryKind::Field { key, value: FieldValue::Expr(value) | FieldValue::Cuts(value) } => {
                    self.parts(key, [value])
                }
                EntryKind::Field { key, value: FieldValue::Around { centres, radius } } => {
                    self.parts(key, [centres, radius])
                }
                EntryKind::Expr(expr) => self.expr(expr),
                EntryKind::Broken { .. } => {}
            }
        }
    }

    pub fn item(self, item: &mut Item) {
        match item {
            Item::Const { name, value }
            | Item::Sensor { state: name, error: value }
            | Item::Input { name, domain: Domain::Range(value) }
            | Item::Disturbance { name, range: value } => self.parts([name], [value]),
            Item::Fn { name, parameters, body } => self.parts(parameters.iter_mut().chain([name]), [body]),
            Item::UseFile { path } => self.parts([path], []),
            Item::UseLibrary { path } => self.parts(path, []),
            Item::State { name, range, wrapping } => self.parts(wrapping.iter_mut().chain([name]), [range]),
            Item::Network { name, path } => self.parts([name, path], []),
            Item::Input { name, domain: Domain::Values(block) } | Item::Block { keyword: name, block } => {
                self.parts([name], []);
                self.block(block);
            }
            Item::Dynamics { keyword, period, method, block } => {
                self.span(keyword);
                self.parts([], period.iter_mut().chain(method));
                self.block(block);
            }
            Item::Partition { keyword, kind, block } => {
                self.span(keyword);
                self.parts([kind], []);
                self.block(block);
            }
            Item::Obstacle { name, rows, block } => {
                rows.iter_mut().for_each(|(pattern, source)| self.definition(pattern, source));
                self.parts([name], []);
                self.block(block);
            }
            Item::Goal { name, within, block } => {
                self.parts([name], within);
                self.block(block);
            }
            Item::Claim { keyword, name, block } => {
                self.parts([keyword, name], []);
                self.block(block);
            }
            Item::Broken { .. } => {}
        }
    }
}
