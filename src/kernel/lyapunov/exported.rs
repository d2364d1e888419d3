//! A proven region of attraction, as the exports and the other claims see it.

use super::terms::{between, exact};
use super::{RegionOfAttraction, RoundingBound, Setting};
use crate::kernel::arithmetic::{Binary, Precision, Unary};
use crate::kernel::program::{Domain, Op, Output, Program, Value};
use crate::kernel::{Function, Graph, Regulator, Status, System};

#[derive(Clone, Debug, PartialEq)]
pub struct ExportedRegion {
    pub domain: Domain,
    precision: Precision,
    /// The chart's states from the spec's, and v from the chart's.
    roll: Function,
    value: Function,
    pub level: f64,
    /// Up to this level of a reading's v, a controller gives status 3.
    pub handover_level: f64,
    law: Function,
    /// Whether the law reads the chart's states, and not the spec's.
    law_is_on_chart: bool,
    /// Conditions on a reading, undecided where rounding decides: that a state which fits it is in the region,
    /// and that the controller hands over to the law.
    pub holds_state: Function,
    pub hands_over: Function,
}

/// Its floats are numbers.
impl Eq for ExportedRegion {}

impl ExportedRegion {
    /// `plant` is the one that a controller sees.
    pub fn new(system: &System, setting: &Setting, attraction: &RegionOfAttraction) -> Self {
        let (chart, precision) = (setting.chart(), setting.precision);
        let features = attraction.lyapunov.features(&attraction.equilibrium);
        let (value, rounding_bound) = (features.sum_of_squares(), RoundingBound::new(&features, &chart));
        let at_most = |level: f64, errors: &[f64]| {
            let graph = &mut Graph::default();
            let states = graph.call(&chart.roll(true), |graph, var| {
                let (reading, state) = (graph.var(var), var.state()?);
                let error = between(graph, *errors.get(state)?, state as u32);
                Some(graph.add(reading, error))
            });
            let value = graph.call(&value, |_, var| var.state().map(|state| states[state]))[0];
            let ends = rounding_bound.around(level).map(|end| graph.number(exact(end)));
            let threshold = graph.binary(Binary::Hull, ends[0], ends[1]);
            let value = graph.unary(Unary::Fence(0), value);
            let holds = if level > 0.0 { graph.at_most(value, threshold) } else { graph.number(0) };
            graph.extract(&[holds])
        };
        Self {
            domain: Domain::of_ranges(system, precision),
            precision,
            roll: chart.roll(false),
            level: attraction.level,
            handover_level: attraction.handover_level(),
            law: setting.written_law(attraction.law.as_ref()),
            law_is_on_chart: matches!(setting.attraction.regulator, Regulator::Lqr { .. }),
            holds_state: at_most(attraction.level, &setting.sensor_errors()),
            hands_over: at_most(attraction.handover_level(), &[]),
            value,
        }
    }

    /// The chart's states, v, and whether that is at most `level`.
    fn test(&self, program: &mut Program, states: &[Value], level: f64) -> (Vec<Value>, Value, Value) {
        let on_chart = program.call(&self.roll, states);
        let value = program.call(&self.value, &on_chart)[0];
        if level <= 0.0 {
            return (on_chart, value, program.float(0.0));
        }
        let excess = program.push(Op::Sum(-level, vec![(value, 1.0)]));
        (on_chart, value, program.named("in_region", Op::Unary(Unary::NotPositive, excess)))
    }

    /// Whether the law takes over at `states`, and each input under it.
    pub fn handover(&self, program: &mut Program, states: &[Value]) -> (Value, Vec<Value>) {
        let (on_chart, _, holds) = self.test(program, states, self.handover_level);
        (holds, program.call(&self.law, if self.law_is_on_chart { &on_chart } else { states }))
    }

    /// v at `states`, and whether it is at most the level.
    pub fn membership(&self, program: &mut Program, states: &[Value]) -> [Value; 2] {
        let (_, value, holds) = self.test(program, states, self.level);
        [value, holds]
    }

    /// The program of `NAME.onnx`.
    pub fn program(&self, system: &System) -> Program {
        let mut program = Program::new(self.precision, system.state_names());
        let readings = program.readings();
        let states = program.reduce(&self.domain, &readings);
        let [value, holds] = self.membership(&mut program, &states);
        let [inside, outside] = [Status::Reaching, Status::Uncertified].map(|status| program.whole(status as u32));
        let status = program.push(Op::Select(holds, inside, outside));
        let status = program.within(&self.domain, &states, status);
        program.outputs = [("value", value), ("status", status)]
            .map(|(name, value)| Output { name, values: vec![value], columns: None })
            .into();
        program
    }

    /// [`Self::program`] with a third output: the inputs under the law.
    pub fn program_with_law(&self, system: &System) -> Program {
        let mut program = self.program(system);
        let readings = program.readings();
        let states = program.reduce(&self.domain, &readings);
        let law = self.handover(&mut program, &states).1;
        let values = system.inputs.iter().zip(law).map(|(input, wanted)| program.legalise(input, wanted)).collect();
        program.outputs.push(Output { name: "control", values, columns: None });
        program
    }
}
