//! The two `partition` blocks, lowered to a grid and to boxes of laws.

use super::declarations::Round;
use super::values::Reads;
use super::{Checker, all};
use crate::diagnostic::Diagnostic;
use crate::kernel::arithmetic::{Exact, Precision};
use crate::kernel::{Axis, Grid, Input, State};
use crate::span::Span;
use crate::spec::{Frame, LawAxis, Laws};
use crate::syntax::ast::{Block, Entry, EntryKind, Expr, ExprKind, FieldValue, Item, Name, Operator};

const CONTROLLER_USAGE: &str = "write `offset u: 10`, `gain u.x: 2 in [-1, 1]` or `frame: world`";

type Slices = Vec<(Exact, Exact)>;

fn slices_between(cuts: &[Exact]) -> Slices {
    cuts.windows(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect()
}

/// An export must fit in an offset's slice: one float of each precision, or with gains, rounding errors.
fn with_room_for_export((lo, hi): (Exact, Exact), input: &Input, has_gains: bool) -> (Exact, Exact) {
    let margin = (-&input.lo).max(input.hi.clone()).scaled(1, 50_000);
    if has_gains && &hi - &lo < margin {
        return (&lo - &margin, &hi + &margin);
    }
    let (above, below) = (Precision::Float32.ceil(&lo), Precision::Float32.floor(&hi));
    match Exact::from_float(below).zip(Exact::from_float(above)) {
        Some(neighbours) if above > below => neighbours,
        _ => (lo, hi),
    }
}

impl<'a> Checker<'a> {
    fn partition_block(&mut self, wanted: &str) -> Option<(Span, &'a Block)> {
        self.only(&format!("partition {wanted}"), |item| match item {
            Item::Partition { keyword, kind, block } if kind.text == wanted => Some((keyword.to(kind.span), block)),
            _ => None,
        })
    }

    /// The fields of a block, without those that repeat a key.
    pub(super) fn fields(&mut self, block: &'a Block, usage: &str) -> Vec<(&'a [Name], &'a FieldValue, Span)> {
        let mut fields: Vec<(&[Name], _, Span)> = Vec::new();
        for Entry { kind, span } in &block.entries {
            match kind {
                EntryKind::Field { key, value } => {
                    let same =
                        |other: &[Name]| other.iter().map(|name| &name.text).eq(key.iter().map(|name| &name.text));
                    match fields.iter().find(|field| same(field.0)) {
                        Some(&(.., first)) => {
                            self.report::<()>(
                                Diagnostic::error(*span, "this is given twice", "remove one").with(first, "first here"),
                            );
                        }
                        None => fields.push((key, value, *span)),
                    }
                }
                EntryKind::Broken { .. } => {}
                // This may be a part of an entry that did not parse.
                EntryKind::Expr(_) if block.damaged => {}
                _ => self.error(*span, "expected a name, a colon and a value", usage),
            }
        }
        fields
    }

    pub(super) fn state_partition(&mut self) -> Option<Grid> {
        const USAGE: &str = "write `x: 10`, `x: 10 in [0, 5]` or `x: cuts [0, 1, 5]`";
        for item in self.items {
            if let Item::Partition { kind, .. } = item
                && !["state", "controller"].contains(&kind.text.as_str())
            {
                return self.fail(
                    kind.span,
                    "unknown kind of partition",
                    "write `partition state` or `partition controller`",
                );
            }
        }
        let written = self.partition_block("state");
        let keyword = written.map_or(self.places.dynamics, |(keyword, _)| keyword);
        self.places.partition = keyword;
        let mut axes = vec![None; self.states.len()];
        let mut failed = written.is_some_and(|(_, block)| block.damaged);
        for (key, value, span) in written.map_or_else(Vec::new, |(_, block)| self.fields(block, USAGE)) {
            let state = if let [name] = key {
                self.state_index(name)
            } else {
                self.fail(span, "expected a state's name", USAGE)
            };
            let axis = state.and_then(|i| Some((i, self.state_axis(&self.states[i].state.clone()?, value, span)?)));
            failed |= axis.is_none();
            axis.into_iter().for_each(|(i, axis)| axes[i] = Some(axis));
        }
        let states = self.declared_states().filter(|states| !failed && !states.is_empty())?;
        self.open.states = (0..axes.len()).filter(|&state| axes[state].is_none()).collect();
        let whole = |state: State| Axis::new(vec![state.lo, state.hi], state.periodic);
        let axes: Vec<_> =
            axes.into_iter().zip(states).map(|(axis, state)| axis.unwrap_or_else(|| whole(state))).collect();
        let cells: f64 = axes.iter().map(|axis| axis.cells() as f64).product();
        if cells > Grid::MAX_CELLS as f64 {
            let hint = format!("at most {} fit in memory; use fewer on some axes", Grid::MAX_CELLS);
            return self.fail(keyword, format!("this grid has {cells:.3e} cells"), hint);
        }
        Some(Grid { axes })
    }

    fn state_axis(&mut self, state: &State, value: &'a FieldValue, span: Span) -> Option<Axis> {
        let cuts = self.cuts(value, Some((&state.lo, &state.hi)), span)?;
        let (first, last) = (cuts.first()?, cuts.last()?);
        let range = format!("`{}` is in [{}, {}]", state.name, state.lo, state.hi);
        if *first < state.lo || *last > state.hi {
            return self.fail(span, "these cells reach outside the state's range", range);
        }
        if state.periodic && (*first != state.lo || *last != state.hi) {
            return self.fail(span, "the cells of a periodic state must cover its whole range", range);
        }
        let axis = Axis::new(cuts, state.periodic);
        if !axis.fits(Precision::Float64) {
            let hint = "use wider cells, or shift the state so that its range is nearer to zero";
            return self.fail(span, "these cells are too narrow for floats to tell apart", hint);
        }
        Some(axis)
    }

    /// The cuts of `N`, `N in [lo, hi]` or `cuts [...]`.
    fn cuts(&mut self, value: &'a FieldValue, whole: Option<(&Exact, &Exact)>, span: Span) -> Option<Vec<Exact>> {
        let expr = match value {
            FieldValue::Expr(expr) => expr,
            FieldValue::Cuts(list) => {
                let cuts = self.exact_list(list)?;
                if cuts.len() < 2 || !cuts.is_sorted_by(|a, b| a < b) {
                    return self.fail(
                        list.span,
                        "cuts must rise, and be at least two",
                        "list both ends too, as in `cuts [0, 1, 5]`",
                    );
                }
                return Some(cuts);
            }
            FieldValue::Around { .. } => {
                return self.fail(
                    span,
                    "`at` is only for controller axes",
                    "cells leave no gaps; write `cuts [0, 1, 5]`",
                );
            }
        };
        let (count, range) = match &expr.kind {
            ExprKind::Chain(count, rest) if matches!(rest[..], [(Operator::In, _)]) => (&**count, Some(&rest[0].1)),
            _ => (expr, None),
        };
        let count = self.whole(count, "the number of slices", 1, Axis::MAX_CELLS);
        let [lo, hi] = match (range, whole) {
            (Some(range), _) => self.range_ends(range).and_then(|ends| self.exact_ends(ends, range.span))?,
            (None, Some((lo, hi))) => [lo.clone(), hi.clone()],
            (None, None) => return self.fail(span, "a gain needs its range", "write it as `2 in [-1, 1]`"),
        };
        Some(Axis::even_cuts(&lo, &hi, count?).collect())
    }

    fn exact_list(&mut self, list: &'a Expr) -> Option<Vec<Exact>> {
        let numbers = self.constants(list)?;
        if numbers.is_empty() || numbers.len() > Axis::MAX_CELLS {
            return self.fail(
                list.span,
                "this list is empty or too long",
                format!("give from 1 to {} values", Axis::MAX_CELLS),
            );
        }
        let round = |index| if index == 0 { Round::Up } else { Round::Down };
        numbers.into_iter().enumerate().map(|(index, id)| self.exact(id, round(index), list.span)).collect()
    }

    fn slices(&mut self, value: &'a FieldValue, whole: Option<(&Exact, &Exact)>, span: Span) -> Option<Slices> {
        let FieldValue::Around { centres, radius } = value else {
            return Some(slices_between(&self.cuts(value, whole, span)?));
        };
        let list = self.exact_list(centres);
        let reach =
            self.evaluate_number(radius, Reads::Constants).and_then(|id| self.exact(id, Round::Up, radius.span))?;
        if reach < Exact::ZERO {
            return self.fail(radius.span, "this radius is negative", "write `at [-1, 0, 1] +- 0.1`");
        }
        let mut list = list?;
        list.sort();
        list.dedup();
        Some(list.iter().map(|centre| (centre - &reach, centre + &reach)).collect())
    }

    pub(super) fn controller_partition(&mut self) -> Option<Laws> {
        let written = self.partition_block("controller");
        self.places.controller = written.map_or(self.places.partition, |(keyword, _)| keyword);
        let discrete =
            |input: &Input| input.is_discrete().then(|| input.values.iter().map(|v| (v.clone(), v.clone())).collect());
        let mut offsets: Vec<Option<Slices>> = self.inputs.iter().map(|(_, input)| discrete(input.as_ref()?)).collect();
        let (mut gains, mut frame) = (Vec::new(), Frame::Cell);
        let fields = written.map_or_else(Vec::new, |(_, block)| self.fields(block, CONTROLLER_USAGE));
        all(fields.into_iter().map(|(key, value, span)| {
            match (key[0].text.as_str(), &key[1..]) {
                ("frame", []) => frame = [Frame::Cell, Frame::World][self.keyword(value, span, &["cell", "world"])?],
                ("offset", [input]) => {
                    let (index, input) = self.continuous_input(input)?;
                    offsets[index] = Some(self.slices(value, Some((&input.lo, &input.hi)), span)?);
                }
                ("gain", [input, state]) => {
                    let (input, state, slices) =
                        (self.continuous_input(input), self.state_index(state), self.slices(value, None, span));
                    gains.push(LawAxis { input: input?.0, state: Some(state?), slices: slices? });
                }
                _ => return self.fail(key[0].span, "unknown field", CONTROLLER_USAGE),
            }
            Some(())
        }))?;
        let inputs = self.declared_inputs().filter(|_| written.is_none_or(|(_, block)| !block.damaged))?;
        self.open.offsets = (0..offsets.len()).filter(|&input| offsets[input].is_none()).collect();
        for &input in &self.open.offsets {
            offsets[input] = Some(vec![(inputs[input].lo.clone(), inputs[input].hi.clone())]);
        }
        gains.retain(|gain| gain.slices.iter().any(|(lo, hi)| !lo.is_zero() || !hi.is_zero()));
        gains.sort_by_key(|gain| (gain.input, gain.state));
        let offsets = offsets.into_iter().flatten().enumerate().map(|(index, slices)| {
            let (input, has_gains) = (&inputs[index], gains.iter().any(|gain| gain.input == index));
            let fitted =
                |slice| if input.is_discrete() { slice } else { with_room_for_export(slice, input, has_gains) };
            LawAxis { input: index, state: None, slices: slices.into_iter().map(fitted).collect() }
        });
        let laws = Laws { axes: offsets.chain(gains.iter().cloned()).collect(), frame };
        let partitions: f64 = laws.axes.iter().map(|axis| axis.slices.len() as f64).product();
        if partitions > Laws::MAX_PARTITIONS as f64 {
            let hint = format!("at most {} are allowed; use fewer slices on some axes", Laws::MAX_PARTITIONS);
            return self.fail(
                self.places.controller,
                format!("there are {partitions:.3e} controller partitions"),
                hint,
            );
        }
        Some(laws)
    }

    fn continuous_input(&mut self, name: &Name) -> Option<(usize, Input)> {
        let index = self.input_index(name)?;
        let input = self.inputs[index].1.clone()?;
        if input.is_discrete() {
            return self.fail(
                name.span,
                format!("`{}` is discrete", name.text),
                "it takes each of its values; remove this entry",
            );
        }
        Some((index, input))
    }

    /// Which of `words` the field's value is.
    pub(super) fn keyword(&mut self, value: &FieldValue, span: Span, words: &[&str]) -> Option<usize> {
        let is =
            |word: &&str| matches!(value, FieldValue::Expr(Expr { kind: ExprKind::Name(name), .. }) if name == word);
        words
            .iter()
            .position(is)
            .or_else(|| self.fail(span, "unknown value", format!("write `{}`", words.join("` or `"))))
    }
}
