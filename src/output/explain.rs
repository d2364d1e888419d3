//! Why one state is or is not certified.

use super::result::{Build, CellMap};
use crate::error::Error;
use crate::kernel::arithmetic::Interval;
use crate::kernel::program::Controller;
use crate::kernel::{Piece, Sides, State, Status, rounded};
use crate::passes::prove::Proof;

/// How far a given policy is followed from an uncertified state.
const FOLLOWED_STEPS: usize = 2000;

/// What a build has to say about one state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    /// Whether it has all that the spec claims for any state: the best status, or else a region or a stable label.
    pub is_certified: bool,
    /// A topic and a sentence each.
    pub lines: Vec<(String, String)>,
}

impl Explanation {
    fn say(&mut self, topic: &str, text: impl Into<String>) {
        self.lines.push((topic.to_owned(), text.into()));
    }
}

impl Build {
    fn sides(&self, sides: impl Iterator<Item = Interval>) -> String {
        let side = |(state, side): (&State, Interval)| {
            format!("{} in [{}, {}]", state.name, rounded(side.lo), rounded(side.hi))
        };
        self.spec.plant.system.states.iter().zip(sides).map(side).collect::<Vec<_>>().join(", ")
    }

    /// The rank of the piece of `cell` that holds `state`.
    fn rank(&self, cell: usize, state: &[f64]) -> Option<u32> {
        let (strategy, proof) = self.results.ranks()?;
        let refined = |Proof { cells, splits, ranks, .. }: &Proof| {
            let path = |(axis, &x): (usize, &f64)| {
                let pieces = 1 << splits.halvings(axis);
                Some(splits.paths(axis)[self.spec.plant.grid.axes[axis].refined(pieces).locate(x)?.0 % pieces])
            };
            let piece: usize = state.iter().enumerate().filter_map(path).sum();
            Some(ranks[cells.binary_search(&cell).ok()? * splits.pieces_per_root() + piece])
        };
        Some(proof.and_then(refined).unwrap_or(strategy[cell].rank))
    }

    fn explain_shortfall(
        &self,
        cell: usize,
        state: &[f64],
        map: CellMap<'_>,
        explanation: &mut Explanation,
    ) -> Option<()> {
        let Some(own) = self.synthesis() else {
            let reason = if map.labelling.blocked.contains(map.layout, cell) {
                "its cell meets an obstacle"
            } else {
                "the proof does not cover it; a `start` there makes the proof follow it"
            };
            explanation.say("because", reason);
            let (steps, last) =
                self.simulation().ok()?.run(state, None).ok()?.take(FOLLOWED_STEPS).enumerate().last()?;
            let ending = last.ending.map_or("it is still going".to_owned(), |ending| ending.to_string());
            explanation.say("simulated", format!("after {steps} steps {ending}"));
            return Some(());
        };
        let cause = own.evidence(&self.spec, self.results.ranks()?.0, map.coverage)?.cause(cell);
        explanation.say("because", cause.reason);
        explanation.say("try", cause.hint);
        Some(())
    }

    fn explain_controller(
        &self,
        controller: &Controller,
        map: CellMap<'_>,
        state: &[f64],
        explanation: &mut Explanation,
    ) -> Option<()> {
        let (control, status) = controller.evaluate(state)?;
        let wanted = if map.labelling.has_goal { Status::Reaching } else { Status::Safe };
        let located = controller.locate(state);
        let steps = located
            .and_then(|cell| self.rank(cell, state))
            .map_or(self.summary.max_steps, |rank| rank.min(self.summary.max_steps));
        explanation.is_certified = status >= wanted;
        explanation.say(
            "status",
            match status {
                Status::Uncertified => "0, no guarantee".to_owned(),
                Status::Safe => "1, it stays safe".to_owned(),
                Status::Reaching => format!("2, it stays safe and reaches the goal within {steps} steps"),
                Status::InGoal if controller.hands_over(state) => "3, a region's law keeps it safe for ever".to_owned(),
                Status::InGoal => "3, it is in the goal".to_owned(),
            },
        );
        let inputs = map.plant.system.inputs.iter().zip(control);
        let inputs = inputs.map(|(input, value)| format!("{} = {}", input.name, rounded(value)));
        explanation.say("control", inputs.collect::<Vec<_>>().join(", "));
        let Some(cell) = located else {
            explanation.say("cell", "it lies outside the cells");
            return None;
        };
        let sides = map.plant.grid.axes.iter().zip(map.layout.coordinates(cell)).map(|(axis, index)| axis.cell(index));
        explanation.say("cell", self.sides(sides));
        (status < wanted).then(|| self.explain_shortfall(cell, state, map, explanation))?
    }

    /// Why `state` is or is not certified.
    pub fn explain(&self, state: &[f64]) -> Result<Explanation, Error> {
        self.spec.check_state(state)?;
        let mut explanation = Explanation { is_certified: false, lines: Vec::new() };
        let mut is_claimed = false;
        explanation.say("state", self.spec.plant.system.describe(state));
        if let Some((controller, map)) = self.controller().zip(self.cell_map()) {
            self.explain_controller(controller, map, state, &mut explanation);
        }
        for own in &self.claims.attractors {
            let program = own.export.program(&self.spec.plant.system);
            let level = rounded(own.result.attraction.level);
            let [value, status] = [0, 1].map(|output| program.outputs[output].values[0]);
            let (value, is_inside) = program.run(state, |results| (results.float(value), results.whole(status) > 0));
            is_claimed |= is_inside;
            explanation.say(
                &own.name,
                match rounded(value) {
                    value if is_inside => {
                        format!("in the region of attraction: v is {value}, and the level is {level}")
                    }
                    value if value > level => {
                        format!("outside the proven region: v is {value}, above the level {level}")
                    }
                    _ => "it lies outside the proven region, or the states' ranges".to_owned(),
                },
            );
        }
        let ranges: Vec<_> = self.spec.plant.system.states.iter().map(|state| state.range()).collect();
        for (name, stable) in &self.claims.stabilities {
            let sides = |piece: &[u32]| -> Sides {
                piece.iter().zip(&ranges).map(|(&code, &range)| Piece::side(code, range)).collect()
            };
            let found = stable
                .boxes()
                .find(|(piece, _)| sides(piece).iter().zip(state).all(|(side, &x)| side.contains(Interval::point(x))));
            is_claimed |= found.is_some();
            explanation.say(
                name,
                found.map_or("in no proven box: the label may change nearby".to_owned(), |(piece, label)| {
                    format!("the label is {label} on all of {}", self.sides(sides(piece).into_iter()))
                }),
            );
        }
        explanation.is_certified |= is_claimed && self.controller().is_none();
        Ok(explanation)
    }
}
