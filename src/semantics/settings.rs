//! The `architecture` and `training` blocks.

use std::sync::Arc;

use super::values::Reads;
use super::{Checker, all};
use crate::kernel::Grid;
use crate::kernel::arithmetic::Precision;
use crate::span::Span;
use crate::spec::{Architecture, Demonstration, Guide, Laws, Training};
use crate::syntax::ast::{Block, Expr, ExprKind, FieldValue};

const MAX_LAYERS: usize = 8;
const MAX_WIDTH: usize = 64;

/// A field's key, its value and its place.
type Setting<'a> = (&'static str, &'a FieldValue, Span);

impl<'a> Checker<'a> {
    /// The fields of a block, if all are among `keys`.
    pub(super) fn known_fields(
        &mut self,
        keyword: &str,
        block: &'a Block,
        keys: &[&'static str],
    ) -> Option<Vec<Setting<'a>>> {
        let usage = format!("`{keyword}` takes `{}`, as `name: value`", keys.join("`, `"));
        let fields = self.fields(block, &usage);
        let is_whole = fields.len() == block.entries.len();
        let known = all(fields.into_iter().map(|(key, value, span)| {
            match keys.iter().find(|known| key.len() == 1 && key[0].text == **known) {
                Some(known) => Some((*known, value, span)),
                None => self.fail(key[0].span, format!("unknown field `{}`", key[0].text), &usage),
            }
        }));
        known.filter(|_| is_whole)
    }

    fn settings(&mut self, keyword: &str, keys: &[&'static str]) -> Option<Vec<Setting<'a>>> {
        self.only_block(keyword).map_or(Some(Vec::new()), |(_, block)| self.known_fields(keyword, block, keys))
    }

    pub(super) fn seed(&mut self, expr: &'a Expr) -> Option<u64> {
        self.whole(expr, "the seed", 0, u32::MAX as usize).map(|seed| seed as u64)
    }

    pub(super) fn field_expr(&mut self, value: &'a FieldValue, span: Span) -> Option<&'a Expr> {
        let FieldValue::Expr(expr) = value else {
            return self.fail(span, "expected an expression", "`cuts` and `at` are only for partitions");
        };
        Some(expr)
    }

    pub(super) fn architecture(&mut self, grid: Option<&Grid>, laws: Option<&Laws>) -> Option<Architecture> {
        let mut architecture = Architecture::default();
        all(self.settings("architecture", &["hidden", "precision"])?.into_iter().map(|(key, value, span)| {
            if key == "hidden" {
                let expr = self.field_expr(value, span)?;
                architecture.hidden = Some(self.hidden_layers(expr, laws)?);
            } else if self.keyword(value, span, &["float32", "float64"])? == 0 {
                architecture.precision = Precision::Float32;
                let narrow_cells = grid?.axes.iter().any(|axis| !axis.fits(Precision::Float32));
                if narrow_cells || !self.declared_inputs()?.iter().all(|input| input.fits(Precision::Float32)) {
                    return self.fail(
                        span,
                        "float32 cannot tell some cells, or an input's ends or values, apart",
                        "use `float64`",
                    );
                }
            }
            Some(())
        }))?;
        Some(architecture)
    }

    fn hidden_layers(&mut self, expr: &'a Expr, laws: Option<&Laws>) -> Option<Vec<usize>> {
        let widths = self.constants(expr)?;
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
        all(self.settings("training", &["seed", "cost", "data", "imitate"])?.into_iter().map(|(key, value, span)| {
            let expr = self.field_expr(value, span)?;
            match key {
                "seed" => seed = self.seed(expr)?,
                "cost" => {
                    guide.cost = self.evaluate_number(expr, Reads::Inputs).map(|cost| self.graph.extract(&[cost]))
                }
                "imitate" if self.may_lack_variables() => return None,
                "data" if !self.loader.files.has_demonstrations() => {}
                "data" => guide.data = self.demonstrations(expr)?,
                _ => guide.imitate = Some(self.all_inputs(expr)?),
            }
            Some(())
        }))?;
        Some(Training { seed, guide: Arc::new(guide) })
    }

    fn demonstrations(&mut self, path: &Expr) -> Option<Vec<Demonstration>> {
        if let ExprKind::Text(name) = &path.kind {
            self.loader.demonstrations = Some(self.loader.resolve(name, path.span));
        }
        let names = self.states.iter().map(|declared| declared.name).chain(self.inputs.iter().map(|input| input.0));
        let columns: Vec<_> = names.map(|name| name.text.as_str()).collect();
        let rows = self.table(path, &columns, |digits| digits.parse::<f64>().ok().filter(|value| value.is_finite()))?;
        let split =
            |(_, mut state): (usize, Vec<f64>)| Demonstration { control: state.split_off(self.states.len()), state };
        Some(rows.into_iter().map(split).collect())
    }
}
