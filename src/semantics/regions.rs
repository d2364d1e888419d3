//! Obstacles, goals and `start`.

use std::sync::Arc;

use super::values::{Reads, Scope, Value};
use super::{Checker, all};
use crate::diagnostic::Diagnostic;
use crate::digest::Digest;
use crate::kernel::arithmetic::{Binary, Exact, Interval};
use crate::kernel::{Function, Region, Var, is_empty, states_past_range};
use crate::syntax::ast::{Block, EntryKind, Expr, ExprKind, Item, Name, Pattern};

const MAX_HORIZON: usize = 1_000_000_000;
/// An obstacle with no interior in the range is looked for this many ranges around it.
const SURROUNDINGS: f64 = 1000.0;

impl<'a> Checker<'a> {
    fn conditions(&mut self, block: &'a Block, mut scope: Scope<'a>) -> Option<Arc<Function>> {
        const USAGE: &str = "list conditions, as in `{ x in [3, 4], y <= 5 }`";
        let always = self.graph.number(1);
        let conditions = all(block.entries.iter().map(|entry| match &entry.kind {
            EntryKind::Expr(expr) => {
                self.evaluate(expr, &scope, Reads::States).and_then(|value| self.condition(&value, expr.span))
            }
            EntryKind::Binding { binder, pattern, value } if binder.text == "let" => {
                self.bind(pattern, value, &mut scope, Reads::States);
                Some(always)
            }
            EntryKind::Broken { .. } => None,
            EntryKind::Assignment { .. } => {
                self.fail(entry.span, "expected a condition", "compare with `==`; `=` only defines")
            }
            _ => self.fail(entry.span, "expected a condition", USAGE),
        }));
        if block.entries.is_empty() && !block.damaged {
            return self.fail(block.span, "this block has no condition", USAGE);
        }
        let condition = conditions?.into_iter().fold(always, |a, b| self.graph.binary(Binary::And, a, b));
        (!block.damaged).then(|| Arc::new(self.graph.extract(&[condition])))
    }

    /// A goal or a part of `start`, in which a region of attraction is a condition.
    fn target(&mut self, name: &Name, block: &'a Block) -> Option<Region> {
        self.sees_regions = true;
        let condition = self.conditions(block, Scope::new());
        self.sees_regions = false;
        Some(Region { name: name.text.clone(), span: name.span, condition: condition? })
    }

    fn goal(&mut self, name: &Name, block: &'a Block) -> Option<Region> {
        let goal = self.target(name, block)?;
        let vars = goal.condition.graph.vars(&goal.condition.outputs);
        if goal.attraction().is_none() && vars.iter().any(|var| matches!(var, Var::Region(_))) {
            let hint = "the region's law takes over in all of it; give each region a goal with its name alone";
            return self.fail(block.span, "this goal combines a region of attraction with other conditions", hint);
        }
        Some(goal)
    }

    fn ranges(&self) -> Option<Vec<Interval>> {
        let ranges: Vec<_> = (0..self.states.len()).map(|i| self.range_of(Var::State(i))).collect();
        ranges.iter().all(|range| range.is_defined()).then_some(ranges)
    }

    pub(super) fn obstacles(&mut self) -> Vec<Region> {
        let (mut obstacles, mut names) = (Vec::new(), Vec::new());
        let ranges = self.ranges();
        for (position, item) in self.items.iter().enumerate() {
            let Item::Obstacle { name, rows, block } = item else { continue };
            names.push(name);
            let Some((pattern, source)) = rows else {
                let meaning = self.block_meaning(position, block);
                let condition = self.recall_or(meaning, |checker| checker.conditions(block, Scope::new()));
                let region = condition.map(|condition| Region { name: name.text.clone(), span: name.span, condition });
                obstacles.extend(region.and_then(|region| self.with_interior(region, meaning, ranges.as_ref()?)));
                continue;
            };
            self.check_distinct(&pattern.names);
            for (label, values) in self.rows(pattern, source).unwrap_or_default() {
                self.local_values.extend(pattern.names.iter().map(|name| name.span).zip(values.iter().cloned()));
                let scope =
                    pattern.names.iter().map(|name| name.text.as_str()).zip(values.into_iter().map(Some)).collect();
                let known = self.loader.diagnostics.len();
                let obstacle = self.conditions(block, scope).and_then(|condition| {
                    let region = Region { name: format!("{} ({label})", name.text), span: name.span, condition };
                    self.with_interior(region, None, ranges.as_ref()?)
                });
                for error in self.loader.diagnostics[known..].iter_mut().filter(|error| error.is_error()) {
                    error.related.push((source.span, format!("for {label}")));
                }
                let Some(obstacle) = obstacle else { break };
                obstacles.push(obstacle);
            }
        }
        self.check_distinct(names);
        obstacles
    }

    fn with_interior(&mut self, region: Region, meaning: Option<Digest>, ranges: &[Interval]) -> Option<Region> {
        if self.has_interior(&region.condition, meaning, ranges) {
            return Some(region);
        }
        let around: Vec<_> =
            ranges.iter().map(|range| *range + Interval::symmetric(SURROUNDINGS * range.width())).collect();
        if !self.has_interior(&region.condition, meaning, &around) {
            let hint = "only the inside of an obstacle is forbidden; give a wall some thickness, and check that the conditions can all hold";
            return self.fail(region.span, format!("obstacle `{}` has no interior", region.name), hint);
        }
        let message = format!("obstacle `{}` lies outside the states' ranges", region.name);
        self.report::<()>(Diagnostic::warning(
            region.span,
            message,
            "it forbids nothing; leaving a range is already a collision",
        ));
        Some(region)
    }

    /// The values of `pattern` for each row of a list or a CSV file, with the row's name.
    fn rows(&mut self, pattern: &'a Pattern, source: &'a Expr) -> Option<Vec<(String, Vec<Value>)>> {
        if let ExprKind::Call(Name { text, .. }, arguments) = &source.kind
            && let ("csv", [path]) = (text.as_str(), &arguments[..])
            && !self.names.contains_key("csv")
        {
            let columns: Vec<_> = pattern.names.iter().map(|name| name.text.as_str()).collect();
            let rows = self.table(path, &columns, Exact::from_signed)?;
            let row = |(line, cells): (usize, Vec<Exact>)| {
                (format!("row {line}"), cells.into_iter().map(|cell| Value::Number(self.graph.number(cell))).collect())
            };
            return Some(rows.into_iter().map(row).collect());
        }
        let list = self.evaluate(source, &Scope::new(), Reads::Constants)?;
        let row = |(row, value): (usize, &Value)| {
            Some((format!("row {row}"), self.destructure(pattern, value.clone(), source.span)?))
        };
        (1..).zip(list.parts()).map(row).collect()
    }

    pub(super) fn goals(&mut self) -> (Vec<Region>, Option<u32>) {
        let (mut goals, mut names, mut horizon) = (Vec::new(), Vec::new(), None);
        for item in self.items {
            let Item::Goal { name, within, block } = item else { continue };
            names.push(name);
            goals.extend(self.goal(name, block));
            let Some(within) = within else { continue };
            let Some(steps) = self.whole(within, "the number of steps", 0, MAX_HORIZON) else { continue };
            let (agreed, first) = *horizon.get_or_insert((steps as u32, within.span));
            self.places.horizon = first;
            if agreed != steps as u32 {
                let error =
                    Diagnostic::error(within.span, "goals disagree on `within`", "one horizon holds for all goals");
                self.report::<()>(error.with(first, format!("{agreed} steps here")));
            }
        }
        self.check_distinct(names);
        (goals, horizon.map(|(steps, _)| steps))
    }

    pub(super) fn starts(&mut self) -> Vec<Region> {
        let mut starts = Vec::new();
        for item in self.items {
            let Item::Block { keyword: keyword @ Name { text, span }, block } = item else { continue };
            let Some(start) = (text == "start").then(|| self.target(keyword, block)).flatten() else { continue };
            let Some(states) = self.declared_states() else { continue };
            if is_empty(&start.condition, &states) {
                self.error(
                    *span,
                    "no state in the ranges meets these conditions",
                    "an empty `start` would claim nothing",
                );
            } else if let Some(&state) = states_past_range(&start.condition, &states).first() {
                let message = format!("`start` reaches past the range of `{}`", states[state].name);
                let hint = "only its part inside the range is claimed; widen the range, or narrow `start`";
                let warning =
                    Diagnostic::warning(*span, message, hint).with(self.states[state].name.span, "declared here");
                self.report::<()>(warning);
            }
            starts.push(start);
        }
        starts
    }
}
