//! Obstacles, goals and `start`.

use std::sync::Arc;

use super::evaluate::{Reads, Scope, Value};
use super::{Checker, all};
use crate::diagnostic::{Diagnostic, Span};
use crate::enclose::{Binary, Exact, Interval};
use crate::model::{Interior, Region, Var, find_interior};
use crate::syntax::ast::{Block, EntryKind, Expr, ExprKind, Item, Name, Pattern};

const MAX_HORIZON: usize = 1_000_000_000;
/// An obstacle with no interior in the range is looked for this many ranges around it.
const SURROUNDINGS: f64 = 1000.0;

impl<'a> Checker<'a> {
    fn region(&mut self, name: String, span: Span, block: &'a Block, mut scope: Scope<'a>) -> Option<Region> {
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
        (!block.damaged).then(|| Region { name, span, condition: Arc::new(self.graph.extract(&[condition])) })
    }

    /// A goal or a part of `start`, in which a region of attraction is a condition.
    fn target(&mut self, name: &Name, block: &'a Block) -> Option<Region> {
        self.sees_regions = true;
        let region = self.region(name.text.clone(), name.span, block, Scope::new());
        self.sees_regions = false;
        region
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
        for item in self.items {
            let Item::Obstacle { name, rows, block } = item else { continue };
            names.push(name);
            let Some((pattern, source)) = rows else {
                obstacles.extend(self.obstacle(name.text.clone(), name.span, block, Scope::new()));
                continue;
            };
            self.check_distinct(&pattern.names);
            for (label, values) in self.rows(pattern, source).unwrap_or_default() {
                self.local_values.extend(pattern.names.iter().map(|name| name.span).zip(values.iter().cloned()));
                let scope =
                    pattern.names.iter().map(|name| name.text.as_str()).zip(values.into_iter().map(Some)).collect();
                let known = self.loader.diagnostics.len();
                let obstacle = self.obstacle(format!("{} ({label})", name.text), name.span, block, scope);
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

    fn obstacle(&mut self, name: String, span: Span, block: &'a Block, scope: Scope<'a>) -> Option<Region> {
        let (region, ranges) = (self.region(name, span, block, scope)?, self.ranges()?);
        if self.loader.memo.has_interior(&region.condition, &ranges) {
            return Some(region);
        }
        let around: Vec<_> =
            ranges.iter().map(|range| *range + Interval::symmetric(SURROUNDINGS * range.width())).collect();
        if !self.loader.memo.has_interior(&region.condition, &around) {
            let hint = "only the inside of an obstacle is forbidden; give a wall some thickness, and check that the conditions can all hold";
            return self.fail(span, format!("obstacle `{}` has no interior", region.name), hint);
        }
        let message = format!("obstacle `{}` lies outside the states' ranges", region.name);
        self.report::<()>(Diagnostic::warning(
            span,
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
            if self.ranges().is_some_and(|ranges| find_interior(&start.condition, &ranges) == Interior::Empty) {
                self.error(
                    *span,
                    "no state in the ranges meets these conditions",
                    "an empty `start` would claim nothing",
                );
            }
            starts.push(start);
        }
        starts
    }
}
