//! A plant seen from its equilibrium: each periodic state is cut open on the far side, so none wraps.

use std::sync::Arc;

use super::terms::{between, exact};
use crate::kernel::arithmetic::{Exact, Interval, Precision, Unary};
use crate::kernel::{Function, Graph, Rates, State, System, Var};

/// Apart from the numbers of a flow's and a sensor's fences.
const FENCE: Unary = Unary::Fence(u32::MAX / 2);

#[derive(Clone)]
pub struct Chart {
    pub system: System,
    pub obstacles: Vec<Function>,
    /// That of the exports.
    pub precision: Precision,
    /// The states as the spec has them.
    declared: Vec<State>,
}

impl Chart {
    /// `middle` is about the equilibrium, and lies in the states' ranges.
    pub fn new(system: &System, obstacles: &[Arc<Function>], middle: &[f64], precision: Precision) -> Self {
        let mut chart =
            Self { system: system.clone(), obstacles: Vec::new(), precision, declared: system.states.clone() };
        chart.obstacles = obstacles.iter().map(|obstacle| chart.unrolled(obstacle)).collect();
        if system.states.iter().all(|state| !state.periodic) {
            return chart;
        }
        let steps = system.next.plus_states(-1);
        chart.system.next = chart.unrolled(&steps).plus_states(1);
        chart.system.flow = system.flow.as_ref().map(|flow| flow.map(|function, _| chart.unrolled(function)));
        for (state, &middle) in chart.system.states.iter_mut().zip(middle).filter(|(state, _)| state.periodic) {
            let half = (&state.hi - &state.lo).scaled(1, 2);
            (state.lo, state.hi, state.periodic) = (&exact(middle) - &half, &exact(middle) + &half, false);
        }
        chart
    }

    /// A function of the spec's states, as one of the chart's.
    pub fn unrolled(&self, function: &Function) -> Function {
        self.unrolled_like(function, function)
    }

    /// The same for a function that repeats wherever `model` does.
    pub fn unrolled_like(&self, function: &Function, model: &Function) -> Function {
        let graph = &mut Graph::default();
        let states = graph.states(self.declared.len()).into_iter().zip(&self.declared);
        let point: Vec<_> =
            states.map(|(var, state)| if state.periodic { graph.unary(FENCE, var) } else { var }).collect();
        let outputs = Rates::new(model, &self.declared).of(function).at(graph, &point);
        graph.extract(&outputs)
    }

    /// The chart's states from the spec's. With `doubts`, a state is on either side where rounding may decide that.
    pub fn roll(&self, doubts: bool) -> Function {
        let graph = &mut Graph::default();
        let mut states = graph.states(self.declared.len());
        for (index, own) in states.iter_mut().enumerate().filter(|(index, _)| self.declared[*index].periodic) {
            let State { lo, hi, .. } = &self.system.states[index];
            let doubt = between(graph, if doubts { self.shift_error(index) } else { 0.0 }, 64 + index as u32);
            let ends = [lo, hi].map(|end| graph.sum(end.clone(), [(doubt, Exact::ONE)]));
            let (under, over) = (graph.below(*own, ends[0]), graph.below(ends[1], *own));
            let shifted = graph.sum(Exact::ZERO, [(*own, Exact::ONE), (under, hi - lo), (over, lo - hi)]);
            *own = graph.unary(FENCE, shifted);
        }
        graph.extract(&states)
    }

    /// How far a state may be from the spec's: a period, or nothing.
    pub fn periods(&self) -> Vec<f64> {
        self.declared.iter().map(|state| if state.periodic { state.range().width() } else { 0.0 }).collect()
    }

    /// How far an export's rounding may move a state, or the cut, in [`Self::roll`].
    pub fn shift_error(&self, state: usize) -> f64 {
        let size = self.declared[state].range().magnitude() + self.declared[state].range().width();
        if self.declared[state].periodic { 16.0 * size * self.precision.unit_roundoff() } else { 0.0 }
    }

    /// They reach as far past a cut as an export may take a state to be.
    pub fn ranges(&self) -> Vec<Interval> {
        let range = |(index, state): (usize, &State)| match self.shift_error(index) {
            0.0 => state.range(),
            error => state.range() + Interval::symmetric(error),
        };
        self.system.states.iter().enumerate().map(range).collect()
    }

    /// A variable other than a state, with each disturbance at the middle of its range.
    pub fn nominal(&self, var: Var) -> Interval {
        let Var::Disturbance(disturbance) = var else { return Interval::UNDEFINED };
        (&self.system.disturbances[disturbance].lo + &self.system.disturbances[disturbance].hi).scaled(1, 2).enclosure()
    }
}
