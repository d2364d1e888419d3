//! A plant seen from its equilibrium: each periodic state is cut open on the far side, so none wraps.

use std::sync::Arc;

use super::exact;
use crate::enclose::{Exact, Interval, Unary};
use crate::model::{Function, Graph, Plant, Rates, State, Var};

/// Apart from the numbers of a flow's and a sensor's fences.
const FENCE: Unary = Unary::Fence(u32::MAX / 2);

#[derive(Clone)]
pub struct Chart {
    pub plant: Plant,
    pub obstacles: Vec<Function>,
    /// The states as the spec has them.
    declared: Vec<State>,
}

impl Chart {
    /// `middle` is about the equilibrium, and lies in the states' ranges.
    pub fn new(plant: &Plant, obstacles: &[Arc<Function>], middle: &[f64]) -> Self {
        let mut chart = Self { plant: plant.clone(), obstacles: Vec::new(), declared: plant.states.clone() };
        chart.obstacles = obstacles.iter().map(|obstacle| chart.unrolled(obstacle)).collect();
        if plant.states.iter().all(|state| !state.periodic) {
            return chart;
        }
        let steps = plant.next.plus_states(-1);
        chart.plant.next = chart.unrolled(&steps).plus_states(1);
        chart.plant.flow = plant.flow.as_ref().map(|flow| flow.map(|function, _| chart.unrolled(function)));
        for (state, &middle) in chart.plant.states.iter_mut().zip(middle).filter(|(state, _)| state.periodic) {
            let half = (&state.hi - &state.lo).scaled(1, 2);
            (state.lo, state.hi, state.periodic) = (&exact(middle) - &half, &exact(middle) + &half, false);
        }
        chart
    }

    /// A function of the spec's states, as one of the chart's.
    pub fn unrolled(&self, function: &Function) -> Function {
        let graph = &mut Graph::default();
        let states = graph.states(self.declared.len()).into_iter().zip(&self.declared);
        let point: Vec<_> =
            states.map(|(var, state)| if state.periodic { graph.unary(FENCE, var) } else { var }).collect();
        let outputs = Rates::new(function, &self.declared).at(graph, &point);
        graph.extract(&outputs)
    }

    /// A function of the chart's states, as one of the spec's.
    pub fn rolled(&self, function: &Function) -> Function {
        let graph = &mut Graph::default();
        let outputs = graph.call(function, |graph, var| {
            let (index, own) = (var.state().filter(|&state| self.declared[state].periodic)?, graph.var(var));
            let State { lo, hi, .. } = &self.plant.states[index];
            let (period, ends) = (hi - lo, [graph.number(lo.clone()), graph.number(hi.clone())]);
            let (under, over) = (graph.below(own, ends[0]), graph.below(ends[1], own));
            let shifted = graph.sum(Exact::ZERO, [(own, Exact::ONE), (under, period.clone()), (over, -&period)]);
            Some(graph.unary(FENCE, shifted))
        });
        graph.extract(&outputs)
    }

    /// How far rounding may move a state in [`Self::rolled`], in roundings of 1.
    pub fn shift_error(&self, state: usize) -> f64 {
        let size = self.declared[state].range().magnitude() + self.declared[state].range().width();
        if self.declared[state].periodic { 16.0 * size } else { 0.0 }
    }

    pub fn ranges(&self) -> Vec<Interval> {
        self.plant.states.iter().map(State::range).collect()
    }

    /// A variable other than a state, with each disturbance at the middle of its range.
    pub fn calm(&self, var: Var) -> Interval {
        let Var::Disturbance(wind) = var else { return Interval::UNDEFINED };
        (&self.plant.disturbances[wind].lo + &self.plant.disturbances[wind].hi).scaled(1, 2).enclosure()
    }
}
