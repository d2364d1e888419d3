//! Builds items and their blocks from the parser's pairs.

use pest::Parser;

use super::ast::{Block, Domain, Entry, EntryKind, Expr, FieldValue, Item, Name, Pattern};
use super::{Builder, Grammar, Pair, Rule};
use crate::diagnostic::Diagnostic;
use crate::span::Span;

/// The children of a pair, taken by rule.
pub(super) struct Parts<'t>(Vec<Pair<'t>>);

impl<'t> Parts<'t> {
    pub(super) fn of(pair: Pair<'t>) -> Self {
        Self(pair.into_inner().collect())
    }

    pub(super) fn take(&mut self, rule: Rule) -> Option<Pair<'t>> {
        self.0.iter().position(|pair| pair.as_rule() == rule).map(|index| self.0.remove(index))
    }
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|c| !crate::syntax::errors::is_in_word(c));
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

impl Builder<'_> {
    fn take_name(&self, parts: &mut Parts<'_>, rule: Rule) -> Option<Name> {
        parts.take(rule).map(|pair| self.name(&pair))
    }

    fn take_path(&self, parts: &mut Parts<'_>) -> Option<Name> {
        self.take_name(parts, Rule::string).map(|name| Name { text: name.text.trim_matches('"').to_owned(), ..name })
    }

    fn take_expr(&mut self, parts: &mut Parts<'_>, rule: Rule) -> Option<Expr> {
        parts.take(rule).map(|pair| self.expr(pair))
    }

    /// The expression inside a clause such as `every 0.1`.
    fn take_clause(&mut self, parts: &mut Parts<'_>, rule: Rule) -> Option<Expr> {
        self.take_expr(&mut Parts::of(parts.take(rule)?), Rule::expr)
    }

    fn names_in(&self, pair: Pair<'_>) -> Vec<Name> {
        pair.into_inner().filter(|pair| pair.as_rule() == Rule::name).map(|pair| self.name(&pair)).collect()
    }

    fn take_pattern(&self, parts: &mut Parts<'_>) -> Option<Pattern> {
        if let Some(name) = self.take_name(parts, Rule::name) {
            return Some(Pattern { span: name.span, names: vec![name] });
        }
        parts.take(Rule::names).map(|pair| Pattern { span: self.span(&pair), names: self.names_in(pair) })
    }

    pub(super) fn item(&mut self, pair: Pair<'_>) -> Option<Item> {
        let (rule, span) = (pair.as_rule(), self.span(&pair));
        if rule == Rule::broken_item {
            self.report_broken(span, Rule::whole_item);
            // A formula or a field on its own has lost its head, which may have defined any name.
            let entry = Grammar::parse(Rule::whole_entry, pair.as_str()).ok().and_then(|tree| tree.flatten().nth(1));
            let is_orphan = entry.is_some_and(|entry| {
                matches!(entry.as_rule(), Rule::expr | Rule::field) && entry.into_inner().len() > 1
            });
            return Some(Item::Broken { words: if is_orphan { Vec::new() } else { words(pair.as_str()) } });
        }
        let parts = &mut Parts::of(pair);
        let has_period = parts.0.iter().any(|part| part.as_rule() == Rule::every);
        self.binder = (rule == Rule::dynamics_item).then_some(if has_period { "der" } else { "next" });
        let name = self.take_name(parts, Rule::name);
        let block = parts.take(Rule::block).map(|pair| self.block(pair));
        let (range, value) = (self.take_expr(parts, Rule::range), self.take_expr(parts, Rule::expr));
        Some(match rule {
            Rule::const_item => Item::Const { name: name?, value: value? },
            Rule::fn_item => {
                Item::Fn { name: name?, parameters: self.names_in(parts.take(Rule::names)?), body: value? }
            }
            Rule::use_item => match self.take_path(parts) {
                Some(path) => Item::UseFile { path },
                None => Item::UseLibrary { path: self.names_in(parts.take(Rule::path)?) },
            },
            Rule::state_item => {
                Item::State { name: name?, range: range?, wrapping: self.take_name(parts, Rule::wrapping) }
            }
            Rule::sensor_item => Item::Sensor { state: name?, error: value? },
            Rule::input_item => {
                Item::Input { name: name?, domain: range.map(Domain::Range).or(block.map(Domain::Values))? }
            }
            Rule::disturbance_item => Item::Disturbance { name: name?, range: range? },
            Rule::dynamics_item => Item::Dynamics {
                keyword: self.take_name(parts, Rule::dynamics)?.span,
                period: self.take_clause(parts, Rule::every),
                method: self.take_clause(parts, Rule::by),
                block: block?,
            },
            Rule::partition_item => {
                Item::Partition { keyword: self.take_name(parts, Rule::partition)?.span, kind: name?, block: block? }
            }
            Rule::obstacle_item => {
                let rows = parts.take(Rule::rows).map(Parts::of);
                let rows =
                    rows.and_then(|mut rows| self.take_pattern(&mut rows).zip(self.take_expr(&mut rows, Rule::expr)));
                Item::Obstacle { name: name?, rows, block: block? }
            }
            Rule::goal_item => Item::Goal { name: name?, within: self.take_clause(parts, Rule::within), block: block? },
            Rule::network_item => Item::Network { name: name?, path: self.take_path(parts)? },
            Rule::block_item => match self.take_name(parts, Rule::named_block) {
                Some(keyword) => Item::Claim { keyword, name: name?, block: block? },
                None => Item::Block { keyword: self.take_name(parts, Rule::plain_block)?, block: block? },
            },
            _ => return None,
        })
    }

    fn block(&mut self, pair: Pair<'_>) -> Block {
        let span = self.span(&pair);
        let unclosed = pair.clone().into_inner().any(|pair| pair.as_rule() == Rule::unclosed);
        let known = self.diagnostics.len();
        let mut entries: Vec<_> = pair.into_inner().filter_map(|pair| self.entry(pair)).collect();
        // A broken entry may have swallowed the brace, or be all that is typed so far.
        if unclosed && self.diagnostics.len() == known {
            let opening = Span { end: span.start + 1, ..span };
            self.diagnostics.push(Diagnostic::error(
                opening,
                "this block is never closed",
                "add `}` after its last entry",
            ));
            // An entry that the text stops in is only half there.
            if let Some(last) =
                entries.last_mut().filter(|last| self.text[last.span.end..].trim_matches(' ').is_empty())
            {
                last.kind = EntryKind::Broken { words: Vec::new() };
            }
        }
        let damaged = unclosed || entries.iter().any(|entry| matches!(entry.kind, EntryKind::Broken { .. }));
        Block { entries, damaged, span }
    }

    fn entry(&mut self, pair: Pair<'_>) -> Option<Entry> {
        let (rule, span) = (pair.as_rule(), self.span(&pair));
        let kind = match rule {
            Rule::expr => EntryKind::Expr(self.expr(pair)),
            Rule::broken_entry => {
                self.report_broken(span, Rule::whole_entry);
                EntryKind::Broken { words: words(pair.as_str().split('=').next()?) }
            }
            Rule::binding | Rule::assignment => {
                let parts = &mut Parts::of(pair);
                let (pattern, value) = (self.take_pattern(parts)?, self.take_expr(parts, Rule::expr)?);
                match self.take_name(parts, Rule::binder) {
                    Some(binder) => EntryKind::Binding { binder, pattern, value },
                    None => EntryKind::Assignment { pattern, value },
                }
            }
            Rule::field => {
                let parts = &mut Parts::of(pair);
                EntryKind::Field { key: self.names_in(parts.take(Rule::key)?), value: self.field_value(parts)? }
            }
            _ => return None,
        };
        Some(Entry { kind, span })
    }

    fn field_value(&mut self, parts: &mut Parts<'_>) -> Option<FieldValue> {
        if let Some(cuts) = parts.take(Rule::cuts) {
            return self.take_expr(&mut Parts::of(cuts), Rule::list).map(FieldValue::Cuts);
        }
        let Some(around) = parts.take(Rule::around) else {
            return self.take_expr(parts, Rule::expr).map(FieldValue::Expr);
        };
        let around = &mut Parts::of(around);
        Some(FieldValue::Around {
            centres: self.take_expr(around, Rule::list)?,
            radius: self.take_expr(around, Rule::expr)?,
        })
    }
}
