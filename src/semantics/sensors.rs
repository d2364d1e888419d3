//! `sensor` errors. The passes work on readings, so the plant and the regions are restated in those.
//!
//! The true state is a reading plus an error, and the next reading is the next true state plus another.

use std::sync::Arc;

use super::declarations::Round;
use super::evaluate::Reads;
use super::{Checker, all};
use crate::diagnostic::Span;
use crate::enclose::{Binary, Exact, Unary};
use crate::model::{Disturbance, Function, Graph, Id, Plant, Rates, Region, Sensing, Spec, State, Var};
use crate::syntax::ast::Item;

pub(super) struct Sensor {
    state: usize,
    error: Exact,
    saturating: bool,
    span: Span,
}

impl Checker<'_> {
    pub(super) fn sensors(&mut self) -> Option<Vec<Sensor>> {
        let items = self
            .items
            .iter()
            .filter_map(|item| if let Item::Sensor { state, error } = item { Some((state, error)) } else { None });
        self.check_distinct(items.clone().map(|(state, _)| state));
        let sensors = items.map(|(name, size)| {
            let (state, error) = (self.state_index(name), self.evaluate_number(size, Reads::Constants));
            let (error, State { lo, hi, .. }) =
                (self.exact(error?, Round::Up, size.span)?, self.states[state?].state.clone()?);
            if error < Exact::ZERO || error.scaled(2, 1) >= &hi - &lo {
                return self.fail(
                    size.span,
                    "this error is negative, or half of the range or more",
                    "give the largest error, as in `sensor x +- 0.01`",
                );
            }
            Some(Sensor { state: state?, error, saturating: self.states[state?].saturating, span: name.span })
        });
        let mut sensors = all(sensors)?;
        sensors.retain(|sensor| !sensor.error.is_zero());
        sensors.sort_by_key(|sensor| sensor.state);
        Some(sensors)
    }
}

/// `function` of the true state, as one of the reading. `error` makes each sensor's error.
fn of_reading(
    function: &Function,
    states: &[State],
    sensors: &[Sensor],
    graph: &mut Graph,
    error: impl Fn(&mut Graph, usize) -> Id,
) -> Vec<Id> {
    let mut point: Vec<_> = (0..states.len()).map(|state| graph.var(Var::State(state))).collect();
    for (index, sensor) in sensors.iter().enumerate() {
        let error = error(graph, index);
        point[sensor.state] = graph.add(point[sensor.state], error);
    }
    Rates::new(function, states).at(graph, &point)
}

fn plant_in_readings(plant: &Plant, sensors: &[Sensor]) -> Plant {
    let mut restated = plant.clone();
    // Two more disturbances for each sensor: its error now, and at the next sample.
    let first = plant.disturbances.len();
    let errors = sensors.iter().map(|sensor| Disturbance {
        lo: -&sensor.error,
        hi: sensor.error.clone(),
        is_sensor_error: true,
    });
    restated.disturbances.extend(errors.flat_map(|error| [error.clone(), error]));
    let restate = |function: &Function, is_step: bool| {
        let graph = &mut Graph::default();
        let mut outputs = of_reading(function, &plant.states, sensors, graph, |graph, index| {
            graph.var(Var::Disturbance(first + 2 * index))
        });
        for (index, sensor) in sensors.iter().enumerate().filter(|_| is_step) {
            let errors: Vec<_> = (0..2).map(|which| graph.var(Var::Disturbance(first + 2 * index + which))).collect();
            outputs[sensor.state] = graph.total(errors.into_iter().chain([outputs[sensor.state]]));
        }
        graph.extract(&outputs)
    };
    // By way of steps, since a periodic state's own value need not be wrapped.
    let graph = &mut Graph::default();
    let mut next = graph.call(&restate(&plant.next.plus_states(-1), true).plus_states(1), |_, _| None);
    for sensor in sensors.iter().filter(|sensor| sensor.saturating) {
        let state = &mut restated.states[sensor.state];
        let ends = [graph.number(state.lo.clone()), graph.number(state.hi.clone())];
        (next[sensor.state], state.overshoot) =
            (graph.clamp(next[sensor.state], ends[0], ends[1]), sensor.error.clone());
    }
    restated.next = graph.extract(&next);
    // Obstacles grow by the error, so the sweep of the reading is enough.
    restated.flow = plant.flow.as_ref().map(|flow| flow.map(restate));
    restated
}

/// A condition on the true state, as one on the reading that is undecided where the error decides it.
fn condition_on_reading(condition: &Function, states: &[State], sensors: &[Sensor]) -> Function {
    let graph = &mut Graph::default();
    let mut point = graph.states(states.len());
    for (index, sensor) in sensors.iter().enumerate() {
        let ends = [graph.number(-&sensor.error), graph.number(sensor.error.clone())];
        let any = graph.binary(Binary::Hull, ends[0], ends[1]);
        let error = graph.unary(Unary::Fence(index as u32), any);
        point[sensor.state] = graph.add(point[sensor.state], error);
    }
    let parts = condition
        .graph
        .flatten(Binary::And, condition.outputs[0])
        .into_iter()
        .map(|part| condition.graph.extract(&[part]));
    let parts: Vec<_> = parts.collect();
    let is_wrapped = |part: &Function, sensor: &Sensor| Rates::new(part, states).wraps(sensor.state);
    if !parts.iter().any(|part| sensors.iter().any(|sensor| is_wrapped(part, sensor))) {
        let outputs = graph.call(condition, |_, var| var.state().map(|state| point[state]));
        return graph.extract(&outputs);
    }
    let all = parts.iter().fold(graph.number(1), |all, part| {
        let wrapped: Vec<_> =
            sensors.iter().filter(|sensor| is_wrapped(part, sensor)).map(|sensor| sensor.state).collect();
        let own = across_seams(graph, part, states, &wrapped, point.clone());
        graph.binary(Binary::And, all, own)
    });
    graph.extract(&[all])
}

/// A condition at a point that may lie past the seam of each `wrapped` state. It is tested on each side apart,
/// since an interval around both sides would hold the whole range.
fn across_seams(graph: &mut Graph, condition: &Function, states: &[State], wrapped: &[usize], point: Vec<Id>) -> Id {
    /// Each state that is taken apart triples the work.
    const MAX_APART: usize = 3;
    let Some((&state, others)) = wrapped.split_first().filter(|_| wrapped.len() <= MAX_APART) else {
        return match wrapped {
            [] => graph.call(condition, |_, var| var.state().map(|state| point[state]))[0],
            _ => Rates::new(condition, states).at(graph, &point)[0],
        };
    };
    let State { lo, hi, .. } = &states[state];
    let [raised, inside, lowered] = [hi - lo, Exact::ZERO, lo - hi].map(|shift| {
        let mut point = point.clone();
        point[state] = graph.sum(shift, [(point[state], Exact::ONE)]);
        across_seams(graph, condition, states, others, point)
    });
    let [lo, hi] = [lo, hi].map(|end| graph.number(end.clone()));
    let (under, over) = (graph.below(point[state], lo), graph.at_most(hi, point[state]));
    let not_under = graph.select(over, lowered, inside);
    graph.select(under, raised, not_under)
}

/// Restates `spec` in readings. Those that fit a state outside the range become an obstacle.
pub(super) fn in_readings(mut spec: Spec, sensors: &[Sensor]) -> Spec {
    if sensors.is_empty() {
        return spec;
    }
    let states = &spec.plant.states;
    let mut errors = vec![Exact::ZERO; states.len()];
    sensors.iter().for_each(|sensor| errors[sensor.state] = sensor.error.clone());
    spec.sensing = Some(Sensing { plant: spec.plant.clone(), obstacles: spec.obstacles.clone(), errors });
    for region in spec.obstacles.iter_mut().chain(&mut spec.goals).chain(&mut spec.starts) {
        region.condition = Arc::new(condition_on_reading(&region.condition, states, sensors));
    }
    for Sensor { state, error, span, .. } in
        sensors.iter().filter(|sensor| !states[sensor.state].periodic && !sensor.saturating)
    {
        let (graph, State { name, lo, hi, .. }) = (&mut Graph::default(), &states[*state]);
        let (reading, least, most) =
            (graph.var(Var::State(*state)), graph.number(lo + error), graph.number(hi - error));
        let ends = [graph.below(reading, least), graph.below(most, reading)];
        let condition = graph.binary(Binary::Or, ends[0], ends[1]);
        spec.margins += 1;
        spec.obstacles.push(Region {
            name: format!("the ends of {name}, within its sensor's error"),
            span: *span,
            condition: Arc::new(graph.extract(&[condition])),
        });
    }
    spec.plant = Arc::new(plant_in_readings(&spec.plant, sensors));
    spec
}
