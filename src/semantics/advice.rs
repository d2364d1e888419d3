//! Turns a mistake into one error, with a fix where that is clear.

use super::{Checker, builtins};
use crate::diagnostic::{Diagnostic, closest};
use crate::span::Span;
use crate::syntax::ast::{Block, Item, Name, Pattern};
use crate::syntax::library;
use crate::syntax::tokens::{bare_name, line_ending, tokens};

/// How many more places an error shows when it repeats.
const MAX_REPEATS: usize = 4;

/// How people name a state's next value or its rate: what is meant, and what stands before and after the state's name.
const DECORATIONS: [(&str, &str, &str); 9] = [
    ("next", "", "_next"),
    ("next", "", "next"),
    ("next", "next_", ""),
    ("next", "", "_new"),
    ("der", "", "_dot"),
    ("der", "", "dot"),
    ("der", "d", ""),
    ("der", "d", "dt"),
    ("der", "d", "_dt"),
];

pub(super) const BINDERS: &str =
    "`next` gives a map, in `dynamics { ... }`; `der` gives a rate, in `dynamics every 0.1 { ... }`";

/// What to write for a name from Python or MATLAB that has no counterpart here.
fn idiom(name: &str) -> Option<&'static str> {
    Some(match name {
        "pow" | "power" | "square" => "write a power as `x^2`",
        "radians" | "deg2rad" | "sind" | "cosd" | "tand" => "write degrees as `30 * deg`, as in `sin(30 * deg)`",
        "e" => "write `exp(1)`, or define it with `const`",
        "log10" | "log2" => "write `ln(x) / ln(10)`",
        "mod" | "fmod" | "wrapToPi" | "wrapTo2Pi" => "for an angle that wraps, declare the state `periodic`",
        "hypot" | "norm" => "write a length as `sqrt(x^2 + y^2)`",
        "inf" | "Inf" => "ranges are finite; in a condition, write one side alone, as in `x >= 3`",
        _ => return None,
    })
}

impl Checker<'_> {
    pub(super) fn written(&self, span: Span) -> &str {
        self.loader.sources.get(span.file).and_then(|source| source.text.get(span.range())).unwrap_or_default()
    }

    fn file_text(&self, span: Span) -> &str {
        &self.loader.sources[span.file].text
    }

    /// The text of each end, if `span` is a range in square brackets.
    pub(super) fn written_ends(&self, span: Span) -> Option<[&str; 2]> {
        let inside = self.written(span).strip_prefix('[')?.strip_suffix(']').filter(|text| !text.contains("//"))?;
        let mut depth = 0;
        let comma = tokens(inside).into_iter().find(|token| {
            depth += i32::from(token.opens()) - i32::from(token.closes());
            depth == 0 && token.text == ","
        })?;
        Some([inside[..comma.start].trim(), inside[comma.end()..].trim().trim_end_matches(',')])
    }

    /// Reports `error`, or adds its place and its fix to an earlier one of the same `cause`.
    pub(super) fn report_once<T>(&mut self, cause: &str, error: Diagnostic) -> Option<T> {
        self.reports += 1;
        let next = self.loader.diagnostics.len();
        let position = *self.causes.entry(cause.to_owned()).or_insert(next);
        let Some(first) = self.loader.diagnostics.get_mut(position) else { return self.report(error) };
        let is_new = first.span != error.span && first.related.iter().all(|(span, _)| *span != error.span);
        if is_new && first.related.len() < MAX_REPEATS {
            first.related.push((error.span, "also here".to_owned()));
        }
        for (fix, more) in first.fixes.iter_mut().zip(error.fixes).filter(|(fix, more)| fix.title == more.title) {
            for edit in more.edits {
                _ = fix.edits.binary_search(&edit).map_err(|place| fix.edits.insert(place, edit));
            }
        }
        None
    }

    pub(super) fn unknown<'l, T>(
        &mut self,
        name: &str,
        span: Span,
        locals: impl Iterator<Item = &'l str>,
    ) -> Option<T> {
        if self.may_be_unread(name) {
            return None;
        }
        let span = bare_name(self.file_text(span), name, span);
        let error = |hint: &str| Diagnostic::error(span, format!("unknown name `{name}`"), hint);
        let error = if let Some(hint) = idiom(name) {
            error(hint)
        } else if let Some(module) = library::module_with(name) {
            let (start, item) = library::import(self.file_text(span), module, name);
            let hint = format!("bring it in with `{}`", item.trim_end());
            error(&hint).with_fix(format!("Add `{}`", item.trim_end()), Span { start, end: start, ..span }, item)
        } else {
            // A name may be missing in hundreds of places, and there may be hundreds to compare it with.
            let global = self.similar_names.entry(name.to_owned()).or_insert_with(|| {
                closest(name, self.names.keys().copied().chain(builtins::names().map(|name| -> &str { name })))
                    .map(str::to_owned)
            });
            let known = locals.map(|local| -> &str { local }).chain(global.as_deref());
            let similar = builtins::counterpart(name).or_else(|| closest(name, known));
            error(&format!("define it, for example with `const {name} = 1`")).suggesting(span, similar)
        };
        self.report_once(name, error)
    }

    /// Reports `pattern = ...` in `dynamics`. Returns whether an equation is meant, and not a `let`.
    pub(super) fn report_missing_binder(&mut self, pattern: &Pattern, binder: &str) -> bool {
        let state_in = |name: &Name| {
            [(binder, "", "")].into_iter().chain(DECORATIONS).find_map(|(meant, before, after)| {
                let bare = name.text.strip_prefix(before)?.strip_suffix(after)?;
                self.states.iter().map(|own| own.name.text.as_str()).find(|own| *own == bare).map(|own| (meant, own))
            })
        };
        let states: Option<Vec<_>> = pattern.names.iter().map(state_in).collect();
        let (message, right) = match states.as_deref() {
            None | Some([]) => ("a new name needs `let`", format!("let {}", self.written(pattern.span))),
            // A fix would turn a rate into a next value, or the reverse.
            Some(states) if states.iter().any(|(meant, _)| *meant != binder) => {
                let error = Diagnostic::error(pattern.span, "this needs `next`, `der` or `let`", BINDERS);
                self.report_once::<()>(BINDERS, error);
                return true;
            }
            Some([(_, state)]) => ("this equation needs its keyword", format!("{binder} {state}")),
            Some(states) => {
                let names: Vec<_> = states.iter().map(|(_, state)| *state).collect();
                ("this equation needs its keyword", format!("{binder} ({})", names.join(", ")))
            }
        };
        let (error, word) =
            (Diagnostic::error(pattern.span, message, format!("write `{right} = ...`")), right.split(' ').next());
        let title = format!("Add `{}`", word.unwrap_or(binder));
        self.report_once::<()>(message, error.with_fix(title, pattern.span, &right));
        states.is_some()
    }

    /// Whether the declaration of some variable may be lost, so that counting them would only repeat an error.
    pub(super) fn may_lack_variables(&self) -> bool {
        !self.causes.is_empty() || self.items.iter().any(|item| matches!(item, Item::Broken { .. }))
    }

    pub(super) fn report_missing_equations(&mut self, states: &[&Name], keyword: Span, block: &Block, binder: &str) {
        let Some(first) = states.first() else { return };
        let unchanged =
            |state: &&Name| format!("{binder} {} = {}", state.text, if binder == "der" { "0" } else { &state.text });
        let names: Vec<_> = states.iter().map(|state| state.text.as_str()).collect();
        let message = format!("`{}` {} no equation", names.join("`, `"), if names.len() == 1 { "has" } else { "have" });
        let error = Diagnostic::error(
            keyword,
            message,
            format!("add one; a state that does not change has `{}`", unchanged(first)),
        );
        let error = states.iter().fold(error, |error, state| error.with(state.span, "declared here"));

        let (text, equations) = (self.file_text(keyword), states.iter().map(unchanged));
        let before_brace = text[..block.span.end - 1].trim_end_matches([' ', '\t']);
        let added = if before_brace.ends_with('\n') {
            equations.map(|equation| format!("    {equation}{}", line_ending(text))).collect()
        } else {
            let separator = if before_brace.ends_with(['{', ',']) { " " } else { ", " };
            separator.to_owned() + &equations.collect::<Vec<_>>().join(", ")
        };
        let end = Span { start: before_brace.len(), end: before_brace.len(), ..keyword };
        self.report::<()>(error.with_fix(format!("Add `{}`", unchanged(first)), end, added));
    }
}
