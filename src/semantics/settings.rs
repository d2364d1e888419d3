//! The `fallback`, `architecture` and `training` blocks.

use std::sync::Arc;

use super::dynamics::Equations;
use super::evaluate::{Reads, Scope};
use super::{Checker, all};
use crate::diagnostic::Span;
use crate::enclose::{Exact, Precision};
use crate::model::{Architecture, Demonstration, Function, Grid, Guide, Input, Laws, Training};
use crate::syntax::ast::{EntryKind, Expr, FieldValue};

const MAX_LAYERS: usize = 8;
const MAX_WIDTH: usize = 64;

fn nearest_to_zero(input: &Input) -> Exact {
    let nearest = input.values.iter().min_by_key(|&value| value.clone().max(-value));
    nearest.cloned().unwrap_or_else(|| Exact::ZERO.clamp(input.lo.clone(), input.hi.clone()))
}

impl<'a> Checker<'a> {
    pub(super) fn fallback(&mut self) -> Option<Function> {
        if self.inputs.is_empty() {
            self.missing::<()>("the spec has no input", "declare what the controller sets, as in `input u in [-1, 1]`");
        }
        let mut equations: Equations = vec![None; self.inputs.len()];
        let mut scope = Scope::new();
        for entry in self.only_block("fallback").iter().flat_map(|(_, block)| &block.entries) {
            match &entry.kind {
                EntryKind::Assignment { pattern, value } => {
                    self.equate(pattern, value, &scope, Reads::States, Self::input_index, &mut equations);
                }
                EntryKind::Binding { binder, pattern, value } if binder.text == "let" => {
                    self.bind(pattern, value, &mut scope, Reads::States);
                }
                EntryKind::Broken { .. } => {}
                _ => self.error(entry.span, "expected an input's value", "write `u = -x`"),
            }
        }
        let controls = equations.into_iter().zip(self.declared_inputs()?).map(|(equation, input)| match equation {
            Some((_, side)) => side,
            None => Some(self.graph.number(nearest_to_zero(&input))),
        });
        let controls = all(controls)?;
        Some(self.graph.extract(&controls))
    }

    /// The fields of the block `keyword`, each with its index in `keys`.
    fn settings(&mut self, keyword: &str, keys: &[&'static str]) -> Vec<(&'static str, &'a FieldValue, Span)> {
        let usage = format!("`{keyword}` takes `{}`, as `name: value`", keys.join("`, `"));
        let fields = self.only_block(keyword).map_or_else(Vec::new, |(_, block)| self.fields(block, &usage));
        let known = fields.into_iter().filter_map(|(key, value, span)| {
            match keys.iter().find(|known| key.len() == 1 && key[0].text == **known) {
                Some(known) => Some((*known, value, span)),
                None => self.fail(key[0].span, format!("unknown field `{}`", key[0].text), &usage),
            }
        });
        known.collect()
    }

    fn field_expr(&mut self, value: &'a FieldValue, span: Span) -> Option<&'a Expr> {
        let FieldValue::Expr(expr) = value else {
            return self.fail(span, "expected an expression", "`cuts` and `at` are only for partitions");
        };
        Some(expr)
    }

    pub(super) fn architecture(&mut self, grid: Option<&Grid>, laws: Option<&Laws>) -> Option<Architecture> {
        let mut architecture = Architecture::default();
        all(self.settings("architecture", &["hidden", "precision"]).into_iter().map(|(key, value, span)| {
            if key == "hidden" {
                let expr = self.field_expr(value, span)?;
                architecture.hidden = Some(self.hidden_layers(expr, laws)?);
            } else if self.keyword(value, span, &["float32", "float64"])? == 0 {
                architecture.precision = Precision::Float32;
                let narrow_cells = grid?.axes.iter().any(|axis| !axis.fits(Precision::Float32));
                if narrow_cells
                    || !self.declared_inputs()?.iter().all(|input| input.limits(Precision::Float32).is_defined())
                {
                    return self.fail(
                        span,
                        "float32 cannot tell some cells, or an input's ends, apart",
                        "use `float64`",
                    );
                }
            }
            Some(())
        }))?;
        Some(architecture)
    }

    fn hidden_layers(&mut self, expr: &'a Expr, laws: Option<&Laws>) -> Option<Vec<usize>> {
        let value = self.evaluate(expr, &Scope::new(), Reads::Constants)?;
        let widths = self.numbers(&value, expr.span)?;
        let widths =
            all(widths.into_iter().map(|id| self.whole_value(id, expr.span, "a layer's width", 1, MAX_WIDTH)))?;
        if widths.len() > MAX_LAYERS {
            return self.fail(expr.span, "too many hidden layers", format!("a local network has at most {MAX_LAYERS}"));
        }
        let needed = laws?.forced_states().len();
        if widths.iter().any(|&width| width < needed) {
            let hint = format!("to give every gain, each layer needs at least {needed} units");
            return self.fail(expr.span, "this network is too narrow for the controller partitions", hint);
        }
        Some(widths)
    }

    pub(super) fn training(&mut self) -> Option<Training> {
        let (mut seed, mut guide) = (0, Guide::default());
        all(self.settings("training", &["seed", "cost", "data", "imitate"]).into_iter().map(|(key, value, span)| {
            let expr = self.field_expr(value, span)?;
            match key {
                "seed" => seed = self.whole(expr, "the seed", 0, u32::MAX as usize)? as u64,
                "cost" => {
                    guide.cost = self.evaluate_number(expr, Reads::Inputs).map(|cost| self.graph.extract(&[cost]))
                }
                "data" => guide.data = self.demonstrations(expr)?,
                _ => guide.imitate = Some(self.imitated(expr)?),
            }
            Some(())
        }))?;
        Some(Training { seed, guide: Arc::new(guide) })
    }

    fn imitated(&mut self, expr: &'a Expr) -> Option<Function> {
        let value = self.evaluate(expr, &Scope::new(), Reads::States)?;
        let controls = self.numbers(&value, expr.span)?;
        if controls.len() != self.inputs.len() {
            let message =
                format!("expected a value for each of {} inputs, found {}", self.inputs.len(), value.describe());
            return self.fail(expr.span, message, "give a tuple in the order of the inputs");
        }
        Some(self.graph.extract(&controls))
    }

    fn demonstrations(&mut self, path: &Expr) -> Option<Vec<Demonstration>> {
        let names = self.states.iter().map(|declared| declared.name).chain(self.inputs.iter().map(|input| input.0));
        let columns: Vec<_> = names.map(|name| name.text.as_str()).collect();
        let rows = self.table(path, &columns, |digits| digits.parse::<f64>().ok().filter(|value| value.is_finite()))?;
        let split =
            |(_, mut state): (usize, Vec<f64>)| Demonstration { control: state.split_off(self.states.len()), state };
        Some(rows.into_iter().map(split).collect())
    }
}
