//! Sensor errors. A controller sees readings, so the system and the regions are restated in those.
//!
//! The true state is a reading plus an error, and the next reading is the next true state plus another.

use std::sync::Arc;

use crate::kernel::arithmetic::{Binary, Exact, Unary};
use crate::kernel::{Disturbance, Function, Graph, Id, Rates, Region, State, System, Var};
use crate::span::Span;
use crate::spec::{Sensing, Spec};

pub struct Sensor {
    pub state: usize,
    pub error: Exact,
    pub saturating: bool,
    pub span: Span,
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

fn system_in_readings(system: &System, sensors: &[Sensor]) -> System {
    let mut restated = system.clone();
    // Two more disturbances for each sensor: its error now, and at the next sample.
    let first = system.disturbances.len();
    let errors = sensors.iter().map(|sensor| Disturbance {
        lo: -&sensor.error,
        hi: sensor.error.clone(),
        is_sensor_error: true,
    });
    restated.disturbances.extend(errors.flat_map(|error| [error.clone(), error]));
    let restate = |function: &Function, is_step: bool| {
        let graph = &mut Graph::default();
        let mut outputs = of_reading(function, &system.states, sensors, graph, |graph, index| {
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
    let mut next = graph.call(&restate(&system.next.plus_states(-1), true).plus_states(1), |_, _| None);
    for sensor in sensors.iter().filter(|sensor| sensor.saturating) {
        let state = &mut restated.states[sensor.state];
        let ends = [graph.number(state.lo.clone()), graph.number(state.hi.clone())];
        (next[sensor.state], state.overshoot) =
            (graph.clamp(next[sensor.state], ends[0], ends[1]), sensor.error.clone());
    }
    restated.next = graph.extract(&next);
    // Obstacles grow by the error, so the sweep of the reading is enough.
    restated.flow = system.flow.as_ref().map(|flow| flow.map(restate));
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
    let mut own = condition.graph.clone();
    let joined = |group: Vec<Id>| {
        let always = own.number(1);
        let all = group.into_iter().fold(always, |all, part| own.binary(Binary::And, all, part));
        own.extract(&[all])
    };
    let parts: Vec<_> = condition.graph.independent_conditions(condition.outputs[0]).into_iter().map(joined).collect();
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
pub fn in_readings(mut spec: Spec, sensors: &[Sensor]) -> Spec {
    if sensors.is_empty() {
        return spec;
    }
    let states = &spec.plant.system.states;
    let mut errors = vec![Exact::ZERO; states.len()];
    sensors.iter().for_each(|sensor| errors[sensor.state] = sensor.error.clone());
    spec.sensing =
        Some(Sensing { system: spec.plant.system.clone(), obstacles: spec.requirements.obstacles.clone(), errors });
    for region in
        spec.requirements.obstacles.iter_mut().chain(&mut spec.requirements.goals).chain(&mut spec.requirements.starts)
    {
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
        spec.requirements.margins += 1;
        spec.requirements.obstacles.push(Region {
            name: format!("the ends of {name}, within its sensor's error"),
            span: *span,
            condition: Arc::new(graph.extract(&[condition])),
        });
    }
    Arc::make_mut(&mut spec.plant).system = Arc::new(system_in_readings(&spec.plant.system, sensors));
    spec
}
