//! What must hold on a box that may meet the region.

use super::core::Neighbourhood;
use super::terms::between;
use super::{Chart, Law, LyapunovFunction, RoundingBound};
use crate::kernel::arithmetic::{Exact, Interval, LANES, Precision, Truth, Unary};
use crate::kernel::relax::budgets::LYAPUNOV_SLOPE_WEIGHT;
use crate::kernel::relax::{Relaxation, Relaxed};
use crate::kernel::{Batch, Floats, Function, Graph, Piece, Sides, Tape, Var};

/// The outputs of a [`Step`], before each state's next value and each input.
const VALUE: usize = 0;
const CHANGE: usize = 1;
const NEXT: usize = 2;

/// What could not be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    NoEquilibrium,
    /// That v falls right around the equilibrium.
    Core,
    Decrease,
    Range,
    Obstacle,
    /// That a disturbance or an export's rounding cannot push a state over the level.
    Invariance,
    /// That every true state which fits a reading lies in the region.
    Sensor,
}

/// One step of the closed loop, with v before and after.
struct Step {
    relaxation: Relaxation,
    /// For a true flow, the inputs alone.
    inputs: Option<Relaxation>,
    /// For each disturbance.
    disturbances: Vec<Interval>,
}

pub struct Obligations {
    /// The terms whose squares v sums, in the chart's coordinates.
    pub features: Function,
    /// The equilibrium lies in it.
    pub equilibrium: Vec<Interval>,
    core: Vec<Interval>,
    /// Without disturbances, under the exact law.
    nominal: Step,
    /// With them, under the exported law. Absent if `nominal` covers that too.
    rough: Option<Step>,
    /// The terms of a true flow.
    flow: Option<Tape>,
    /// If the states are readings: v of any true state that fits one, and the most that this may be.
    true_value: Option<(Relaxation, f64)>,
    obstacles: Tape,
    obstacle_count: usize,
    /// Where each state's next value may lie.
    allowed: Vec<Interval>,
    pub rounding_bound: RoundingBound,
}

/// What the bounds show on one box.
#[derive(Clone, Debug, Default)]
pub struct Finding {
    /// Encloses v, both exact and as an export computes it. It starts at zero where there is no better bound.
    pub value: [f64; 2],
    pub flaw: Option<Flaw>,
    /// Whether v is known to rise at the box's centre.
    pub rises: bool,
    /// The box is in order only for levels of at least this.
    pub needs: f64,
    /// For each axis, how much halving it may help.
    pub branching_scores: Floats,
}

impl Step {
    /// A true flow's distance from the polynomial step is `Var::Local`.
    fn new(
        chart: &Chart,
        (law, read_errors): (&Function, &[f64]),
        features: &Function,
        disturbances: Vec<Interval>,
    ) -> Self {
        let (system, mut graph) = (&chart.system, Graph::default());
        let (present, (unclamped, limits)) = (graph.states(system.states.len()), system.unclamped());
        let mut sensed = present.clone();
        for (state, (reading, &error)) in sensed.iter_mut().zip(read_errors).enumerate() {
            let error = between(&mut graph, error, state as u32);
            *reading = graph.add(*reading, error);
        }
        let controls = graph.call_apart(&system.applied(law, chart.precision), &sensed);
        let inputs = system.flow.as_ref().map(|_| Relaxation::new(&graph.extract(&controls), present.len()));
        let mut next =
            graph.call(&unclamped, |_, var| if let Var::Input(input) = var { Some(controls[input]) } else { None });
        for (state, (next, limits)) in next.iter_mut().zip(limits).enumerate() {
            let slack = if system.flow.is_some() { graph.var(Var::Local(state)) } else { graph.number(0) };
            let moved = graph.add(*next, slack);
            *next = graph.held(moved, &limits);
        }
        let steps: Vec<_> = next.iter().zip(&present).map(|(&next, &present)| graph.sub(next, present)).collect();
        // Fenced, so that each step is worked out once and not in every unit.
        let steps: Vec<_> = steps.into_iter().map(|step| graph.unary(Unary::Fence(0), step)).collect();
        let (mut squares, mut changes) = (Vec::new(), Vec::new());
        for [feature, change] in features.with_changes(&mut graph, &steps) {
            let parts = [feature, change].map(|part| graph.unary(Unary::Fence(0), part));
            let total = graph.sum(Exact::ZERO, [(parts[0], 2.into()), (parts[1], Exact::ONE)]);
            changes.push(graph.mul(change, total));
            squares.push(graph.power(feature, 2));
        }
        let outputs = [&[graph.total(squares), graph.total(changes)][..], &next].concat();
        Self { relaxation: Relaxation::new(&Function { graph, outputs }, present.len()), inputs, disturbances }
    }
}

impl Obligations {
    /// Without `equilibrium`, it finds a box that holds the equilibrium.
    pub fn new(
        chart: &Chart,
        law: &Law,
        lyapunov: &LyapunovFunction,
        equilibrium: Option<&[Interval]>,
    ) -> Result<Self, Flaw> {
        let (system, neighbourhood) = (&chart.system, Neighbourhood::new(chart, &law.exact));
        let least = neighbourhood.equilibrium(&lyapunov.centre).ok_or(Flaw::NoEquilibrium)?;
        // With room to spare, so that a check with slightly other bounds agrees.
        let roomy = || least.iter().map(|&side| side + Interval::symmetric(16.0 * side.radius())).collect();
        let equilibrium: Vec<_> = equilibrium.map_or_else(roomy, <[_]>::to_vec);
        equilibrium
            .iter()
            .zip(&least)
            .all(|(equilibrium, &least)| equilibrium.contains(least))
            .then_some(())
            .ok_or(Flaw::NoEquilibrium)?;
        let shape = lyapunov.shape().ok_or(Flaw::Core)?;
        let core = neighbourhood.core(&lyapunov.raw_features(), &equilibrium, &shape).ok_or(Flaw::Core)?;
        let features = lyapunov.features(&equilibrium);
        let nominal =
            (0..system.disturbances.len()).map(|disturbance| chart.nominal(Var::Disturbance(disturbance))).collect();
        let disturbances = system.disturbances.iter().map(|disturbance| disturbance.range()).collect();
        let exported = (&law.exported, &law.read_errors[..]);
        let is_misread = law.read_errors.iter().enumerate().any(|(state, &error)| error > chart.shift_error(state));
        let is_rough = chart.precision != Precision::Float64 || !system.disturbances.is_empty() || is_misread;

        let mut graph = Graph::default();
        let obstacles: Vec<_> = chart.obstacles.iter().map(|obstacle| graph.call(obstacle, |_, _| None)[0]).collect();
        // Where a state is held at an end, it cannot pass that end.
        let allowed = |(index, (state, [lo, hi])): (usize, (&crate::kernel::State, [Option<Exact>; 2]))| {
            let doubt = chart.shift_error(index);
            Interval {
                lo: if lo.is_some_and(|lo| lo >= state.lo) { f64::MIN } else { state.lo.enclosure().hi + doubt },
                hi: if hi.is_some_and(|hi| hi <= state.hi) { f64::MAX } else { state.hi.enclosure().lo - doubt },
            }
        };
        Ok(Self {
            nominal: Step::new(chart, if is_rough { (&law.exact, &[]) } else { exported }, &features, nominal),
            rough: is_rough.then(|| Step::new(chart, exported, &features, disturbances)),
            flow: system.flow_terms().map(|terms| terms.tape()),
            true_value: None,
            obstacles: Tape::new(&graph, &obstacles),
            obstacle_count: obstacles.len(),
            allowed: system.states.iter().zip(system.unclamped().1).enumerate().map(allowed).collect(),
            rounding_bound: RoundingBound::new(&features, chart),
            features,
            equilibrium,
            core,
        })
    }

    /// Also demands that each true state within `errors` of a reading lies in the region up to `level`.
    pub fn with_true_states_below(mut self, level: f64, errors: &[f64]) -> Self {
        let mut graph = Graph::default();
        let outputs = graph.call(&self.features.sum_of_squares(), |graph, var| {
            let (reading, state) = (graph.var(var), var.state()?);
            let error = between(graph, errors[state], state as u32);
            let true_state = graph.add(reading, error);
            Some(graph.unary(Unary::Fence(0), true_state))
        });
        let value = Relaxation::new(&Function { graph, outputs }, errors.len());
        self.true_value = Some((value, self.rounding_bound.around(level)[0]));
        self
    }

    /// A rough measure of the work for one box, in additions.
    pub fn cost(&self) -> usize {
        /// Queueing a box, and judging its bounds.
        const OVERHEAD: usize = 500;
        let steps = self.nominal.relaxation.cost() * (1 + usize::from(self.rough.is_some()));
        let inputs = self.nominal.inputs.as_ref().map_or(0, Relaxation::cost);
        OVERHEAD + steps + inputs + self.obstacles.cost() + self.flow.as_ref().map_or(0, Tape::cost)
    }

    pub fn checks(&self) -> Checks<'_> {
        Checks {
            obligations: self,
            nominal: self.nominal.relaxation.batch(),
            rough: self.rough.as_ref().map(|rough| rough.relaxation.batch()),
            inputs: [Some(&self.nominal), self.rough.as_ref()].map(|step| Some(step?.inputs.as_ref()?.batch())),
            flow: self.flow.as_ref().map(Tape::batch),
            true_value: self.true_value.as_ref().map(|(value, most)| (value.batch(), *most)),
            obstacles: self.obstacles.batch(),
        }
    }
}

/// The memory for checking [`LANES`] boxes at once.
pub struct Checks<'c> {
    obligations: &'c Obligations,
    nominal: Relaxed<'c>,
    rough: Option<Relaxed<'c>>,
    /// Those of the nominal step and of the rough one.
    inputs: [Option<Relaxed<'c>>; 2],
    flow: Option<Batch<'c>>,
    true_value: Option<(Relaxed<'c>, f64)>,
    obstacles: Batch<'c>,
}

impl Checks<'_> {
    /// Runs the nominal step, or else the rough one.
    fn run(&mut self, is_nominal: bool, side: &impl Fn(usize, usize) -> Interval) {
        let (step, relaxed) = match (&self.obligations.rough, &mut self.rough) {
            (Some(step), Some(relaxed)) if !is_nominal => (step, relaxed),
            _ => (&self.obligations.nominal, &mut self.nominal),
        };
        let given = |lane: usize, var: Var| match var {
            Var::State(axis) => side(lane, axis),
            Var::Disturbance(disturbance) => step.disturbances[disturbance],
            _ => Interval::UNDEFINED,
        };
        if let Some((inputs, terms)) = self.inputs[usize::from(!is_nominal)].as_mut().zip(self.flow.as_mut()) {
            inputs.run(given);
            for (slot, &var) in self.obligations.flow.iter().flat_map(Tape::vars).enumerate() {
                match var {
                    Var::Input(input) => *terms.slot(slot) = inputs.affine(input).range,
                    _ => (0..LANES).for_each(|lane| terms.slot(slot).set(lane, given(lane, var))),
                }
            }
            terms.run();
        }
        relaxed.run(|lane, var| match (var, &self.flow) {
            (Var::Local(state), Some(terms)) => terms.output(state).get(lane),
            _ => given(lane, var),
        });
    }

    /// Checks pieces of `ranges`. Where v may rise under a disturbance, it must stay below `ceiling`.
    pub fn check<'p>(
        &mut self,
        pieces: impl Iterator<Item = &'p Piece>,
        ranges: &[Interval],
        ceiling: f64,
    ) -> Vec<Finding> {
        let boxes: Vec<_> = pieces.map(|piece| piece.sides(ranges)).collect();
        boxes.chunks(LANES).flat_map(|boxes| self.check_batch(boxes, ceiling)).collect()
    }

    fn check_batch(&mut self, boxes: &[Sides], ceiling: f64) -> Vec<Finding> {
        let Obligations { core, allowed, rounding_bound, obstacle_count, .. } = self.obligations;
        let axes = core.len();
        let side = |lane: usize, axis: usize| boxes[lane % boxes.len()][axis];
        let mut findings =
            vec![Finding { branching_scores: smallvec::smallvec![0.0; axes], ..Finding::default() }; boxes.len()];
        let fail = |finding: &mut Finding, flaw: Flaw, branching_scores: &dyn Fn(usize) -> f64| {
            if *finding.flaw.get_or_insert(flaw) == flaw {
                finding.branching_scores.iter_mut().enumerate().for_each(|(axis, own)| *own += branching_scores(axis));
            }
        };

        self.run(true, &side);
        let change = self.nominal.affine(CHANGE);
        for (lane, finding) in findings.iter_mut().enumerate() {
            if !(change.range.hi[lane] < 0.0 || (0..axes).all(|axis| core[axis].contains(side(lane, axis)))) {
                finding.rises = change.offset(lane).lo > 0.0;
                fail(finding, Flaw::Decrease, &|axis| change.branching_score(lane, axis, LYAPUNOV_SLOPE_WEIGHT));
            }
        }
        let mut change = change.range;
        if self.rough.is_some() {
            self.run(false, &side);
        }
        let (has_rough, relaxed) = (self.rough.is_some(), self.rough.as_mut().unwrap_or(&mut self.nominal));
        if has_rough {
            change = relaxed.affine(CHANGE).range;
        }
        for (state, allowed) in allowed.iter().enumerate() {
            if (0..boxes.len()).all(|lane| allowed.contains(relaxed.range(NEXT + state).get(lane))) {
                continue;
            }
            let next = relaxed.affine(NEXT + state);
            for (lane, finding) in
                findings.iter_mut().enumerate().filter(|(lane, _)| !allowed.contains(next.range.get(*lane)))
            {
                fail(finding, Flaw::Range, &|axis| next.branching_score(lane, axis, f64::from(axis != state)));
            }
        }
        if let Some((relaxed, most)) = &mut self.true_value {
            relaxed.run_on(boxes.len(), Interval::UNDEFINED, side);
            let value = relaxed.affine(0);
            for (lane, finding) in findings.iter_mut().enumerate() {
                if !(Interval { lo: f64::MIN, hi: *most }).contains(value.range.get(lane)) {
                    fail(finding, Flaw::Sensor, &|axis| value.branching_score(lane, axis, LYAPUNOV_SLOPE_WEIGHT));
                }
            }
        }
        let flowpipe = |lane: usize, axis: usize| match &self.flow {
            Some(terms) => side(lane, axis) + terms.output(axes + axis).get(lane),
            None => side(lane, axis),
        };
        (0..LANES).for_each(|lane| {
            self.obstacles.load(lane, |var| var.state().map_or(Interval::UNDEFINED, |axis| flowpipe(lane, axis)))
        });
        self.obstacles.run();
        // A state on an end of its range stays inside if it only moves away from there.
        let sweeps_out = |lane: usize, axis: usize| {
            let sweep = self.flow.as_ref().map_or(Interval::ZERO, |terms| terms.output(axes + axis).get(lane));
            let (flowpipe, allowed) = (flowpipe(lane, axis), allowed[axis]);
            !((sweep.lo >= 0.0 || flowpipe.lo >= allowed.lo) && (sweep.hi <= 0.0 || flowpipe.hi <= allowed.hi))
        };

        let value = relaxed.affine(VALUE);
        for (lane, finding) in findings.iter_mut().enumerate() {
            let (exact, change) = (value.range.get(lane), change.get(lane));
            let errors = [exact, exact + change].map(|value| Interval::symmetric(rounding_bound.at(value.hi)));
            let (before, after) = (exact + errors[0], exact + change + errors[1]);
            finding.value = if before.is_defined() { [before.lo.max(0.0), before.hi] } else { [0.0, f64::MAX] };
            if (0..*obstacle_count).any(|obstacle| self.obstacles.output(obstacle).get(lane).truth() != Truth::Never) {
                fail(finding, Flaw::Obstacle, &|_| 0.0);
            } else if (0..axes).any(|axis| sweeps_out(lane, axis)) {
                fail(finding, Flaw::Range, &|_| 0.0);
            }
            let keeps_level = (change + errors[0] + errors[1]).hi <= 0.0;
            if !keeps_level && after.hi <= ceiling {
                finding.needs = after.hi;
            } else if !keeps_level {
                fail(finding, Flaw::Invariance, &|_| 0.0);
            }
            // Where v may be over the level, a sharper v may be all that it takes.
            if finding.flaw != Some(Flaw::Decrease) || finding.value[1] > ceiling {
                let total = |of: &dyn Fn(usize) -> f64| (0..axes).map(of).sum::<f64>() + f64::MIN_POSITIVE;
                let sharpness = |axis: usize| value.branching_score(lane, axis, 1.0);
                let (own, other) = (total(&|axis| finding.branching_scores[axis]), total(&sharpness));
                finding
                    .branching_scores
                    .iter_mut()
                    .enumerate()
                    .for_each(|(axis, score)| *score = *score / own + sharpness(axis) / other);
            }
        }
        findings
    }
}
