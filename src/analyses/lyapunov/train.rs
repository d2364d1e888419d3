//! Trains a candidate whose level set v <= 1 is as much of the simulated region as can be made to shrink.
//!
//! It first fits Zubov's function, a bounded form of the cost of converging. It then pulls converging states
//! below the level and pushes the others above it, while v must fall by a margin wherever it is below.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::budgets::{
    BAND, ESCAPE, FAULT_WEIGHT, FEATURES, FIT_RATE, FLOOR, GROWTH_RATE, HARD_STATES, HASTE, MARGIN, SHARD_STATES,
    SHARDS, STEPS_PER_SEARCH,
};
use super::linear::rows;
use super::network::{Network, Optimiser, Pass};
use super::simulate::{Finish, Points, World};
use crate::kernel::arithmetic::each;
use crate::kernel::lyapunov::LyapunovFunction;
use crate::parallel::in_tasks;
use crate::search::random::Random;

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    /// With Zubov's value.
    Converges(f32),
    Fails,
    /// Not simulated to its end.
    Unknown,
}

/// States in the network's coordinates.
#[derive(Default)]
struct Pool {
    states: Vec<f32>,
    /// NaN where the step collides.
    successors: [Vec<f32>; 2],
    fates: Vec<Fate>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Fit,
    /// With the weight of a fault.
    Grow(f32),
}

pub struct Trainer<'t> {
    world: &'t World<'t>,
    lyapunov: LyapunovFunction,
    network: Network,
    optimiser: Optimiser,
    random: Random,
    /// Converging states, in the chart's coordinates.
    inside: Points,
    /// Maps the network's coordinates to offsets in the chart's.
    unframe: DMatrix<f64>,
    pool: Pool,
    /// The states of the pool that were simulated, and those that a batch should dwell on.
    simulated: usize,
    hard: Vec<usize>,
    /// Steps too short for float32 are drawn out by this.
    stretch: f64,
    margin: f32,
    /// The share by which a quadratic v can fall in each step of the slowest mode.
    haste: f32,
    /// Small weights make a smooth v, which takes far fewer boxes to prove. That counts for more with each axis.
    decay: f32,
}

/// How a state's loss changes with v there, and with v at its successor.
#[derive(Default)]
struct Loss {
    before: f32,
    after: f32,
}

/// A state of the pool under the present network.
struct View {
    fate: Fate,
    before: f32,
    /// NaN if the step collides.
    after: f32,
    /// The step's length, as a share of the distance from the equilibrium.
    pace: f32,
    haste: f32,
}

impl View {
    /// By how much v falls too slowly, for each unit of pace.
    fn excess(&self, margin: f32) -> f32 {
        let inner = (1.0 - self.before).max(0.0);
        ((self.after - self.before) / self.before + self.haste * inner * inner) / self.pace + margin
    }

    fn must_rise(&self) -> bool {
        self.fate == Fate::Fails || self.after.is_nan()
    }

    fn loss(&self, phase: Phase, margin: f32, is_hard: bool) -> Loss {
        let (room, excess) = (1.0 + BAND - self.before, self.excess(margin));
        let descent = |weight: f32| {
            let after = weight / (self.before * self.pace);
            Loss { before: -after * self.after / self.before, after }
        };
        let Phase::Grow(weight) = phase else {
            return match self.fate {
                Fate::Converges(wanted) => {
                    let fit = (self.before.sqrt() - wanted.sqrt()) / (self.before.sqrt() * (wanted.sqrt() + 0.1));
                    let Loss { before, after } =
                        if excess > 0.0 && self.before < 0.8 { descent(0.05) } else { Loss::default() };
                    Loss { before: before + fit, after }
                }
                _ => Loss { before: if self.must_rise() { (self.before - 1.2).min(0.0) } else { 0.0 }, after: 0.0 },
            };
        };
        let mut loss = match () {
            () if room <= 0.0 => Loss::default(),
            () if self.must_rise() => Loss { before: -weight * (room / BAND).min(3.0), after: 0.0 },
            () if excess <= 0.0 => Loss::default(),
            // Of the two ways out of a fault, it takes the shorter.
            () if ESCAPE * room < excess => {
                Loss { before: -weight * ESCAPE * (ESCAPE * room / margin).min(2.0), after: 0.0 }
            }
            () => descent(weight * (excess / margin).min(2.0)),
        };
        if !is_hard && matches!(self.fate, Fate::Converges(_)) && self.before > 1.0 - BAND {
            loss.before += 1.0 / (self.before * self.before);
        }
        loss
    }
}

impl<'t> Trainer<'t> {
    /// `costs` are those of `survey`. None if too few states converge to learn from.
    pub fn new(
        world: &'t World<'t>,
        quadratic: &LyapunovFunction,
        finish: &Finish,
        (survey, costs): (&Points, &[f64]),
        hidden: &[usize],
        seed: u64,
    ) -> Option<Self> {
        let (axes, mut random) = (survey.axes, Random(seed));
        let converging = survey.iter().zip(costs).filter(|(_, cost)| cost.is_finite());
        let mut inside = Points { axes, values: converging.flat_map(|(point, _)| point).copied().collect() };
        // The quadratic's region converges, however small a part of the range it is.
        let unframe = DMatrix::from_fn(axes, axes, |row, column| quadratic.frame[row][column]).try_inverse()?;
        let reach = (finish.level / axes as f64).sqrt();
        for _ in inside.count()..256 {
            let z = DMatrix::from_fn(axes, 1, |_, _| random.between(-reach, reach));
            inside.values.extend(
                crate::analyses::lyapunov::linear::times(&unframe, &z)
                    .iter()
                    .zip(&quadratic.centre)
                    .map(|(offset, centre)| centre + offset),
            );
        }
        let sizes = [&[axes], hidden, &[FEATURES]].concat();
        let network = Network::new(&sizes, &mut random);
        let mut trainer = Self {
            world,
            lyapunov: LyapunovFunction { floor: (FLOOR / axes as f64).sqrt(), ..quadratic.clone() },
            optimiser: Optimiser::new(&network),
            network,
            random,
            inside,
            unframe,
            pool: Pool::default(),
            simulated: 0,
            hard: Vec::new(),
            stretch: 1.0,
            decay: if axes > 2 { 0.4 } else { 0.02 },
            haste: finish.slowest_decay as f32,
            margin: MARGIN * (axes as f32 / 2.0).max(1.0),
        };
        let (mut points, mut costs) = (survey.clone(), costs.to_vec());
        points.values.truncate(points.values.len() / 2);
        costs.truncate(points.count());
        // A region that is a small part of the range is felt out from within.
        for _ in 0..4 {
            trainer.whiten()?;
            let more = trainer.around_region(survey.count() / 8);
            let own = world.costs(&more, finish);
            trainer
                .inside
                .values
                .extend(more.iter().zip(&own).filter(|(_, cost)| cost.is_finite()).flat_map(|(point, _)| point));
            points.values.extend(more.values);
            costs.extend(own);
        }
        trainer.whiten()?;
        let mut finite: Vec<_> = costs.iter().copied().filter(|cost| cost.is_finite()).collect();
        finite.sort_by(f64::total_cmp);
        let typical = *finite.get(finite.len() / 2)?;
        let fate =
            |cost: &f64| if cost.is_finite() { Fate::Converges((cost / (cost + typical)) as f32) } else { Fate::Fails };
        trainer.add(&points, costs.iter().map(fate));
        trainer.simulated = points.count();
        Some(trainer)
    }

    /// Chooses coordinates in which the converging states are about a unit from the equilibrium on each axis.
    fn whiten(&mut self) -> Option<()> {
        let (axes, centre) = (self.inside.axes, &self.lyapunov.centre);
        let moment =
            |a: usize, b: usize| self.inside.iter().map(|x| (x[a] - centre[a]) * (x[b] - centre[b])).sum::<f64>();
        self.unframe = (DMatrix::from_fn(axes, axes, moment) / self.inside.count() as f64).cholesky()?.l();
        self.lyapunov.frame = rows(&self.unframe.clone().try_inverse()?);
        Some(())
    }

    /// `from`, drawn towards the equilibrium by `scale`, shaken by `rounding_bound` in the network's units, and held in range.
    fn push_near(&mut self, points: &mut Points, from: &[f64], scale: f64, rounding_bound: f64) {
        let noise: crate::kernel::Floats =
            from.iter().map(|_| self.random.between(-rounding_bound, rounding_bound)).collect();
        for (axis, (centre, range)) in self.lyapunov.centre.iter().zip(&self.world.ranges).enumerate() {
            let shake: f64 = self.unframe.row(axis).iter().zip(&noise).map(|(factor, noise)| factor * noise).sum();
            points.values.push((centre + scale * (from[axis] - centre) + shake).clamp(range.lo, range.hi));
        }
    }

    /// States in and just around the region, with a share at every scale down to the linear one.
    fn around_region(&mut self, count: usize) -> Points {
        let mut points = Points { axes: self.inside.axes, values: Vec::new() };
        for index in 0..count {
            let from = crate::kernel::Floats::from(self.inside.get(self.random.below(self.inside.count())));
            let share = self.random.share();
            let scale = if index % 4 == 0 { 0.02 + share * share } else { 0.9 + 0.4 * share };
            self.push_near(&mut points, &from, scale, 0.3 * scale);
        }
        points
    }

    fn add(&mut self, points: &Points, fates: impl Iterator<Item = Fate>) {
        let LyapunovFunction { frame, centre, .. } = &self.lyapunov;
        let framed = |offset: &dyn Fn(usize) -> f64, list: &mut Vec<f32>| {
            list.extend(
                frame
                    .iter()
                    .map(|row| row.iter().enumerate().map(|(axis, factor)| factor * offset(axis)).sum::<f64>() as f32),
            );
        };
        points.iter().for_each(|x| framed(&|axis| x[axis] - centre[axis], &mut self.pool.states));
        let nominal = self.world.successors(points, false);
        if self.pool.fates.is_empty() {
            let pace = |(x, next): (&[f64], &[f64])| {
                let [mut step, mut offset] = [Vec::new(), Vec::new()];
                framed(&|axis| next[axis] - x[axis], &mut step);
                framed(&|axis| x[axis] - centre[axis], &mut offset);
                f64::from(length(step.into_iter()) / length(offset.into_iter()))
            };
            let paces: Vec<_> =
                points.iter().zip(nominal.iter()).take(4096).map(pace).filter(|pace| pace.is_finite()).collect();
            self.stretch = (0.003 * paces.len() as f64 / paces.iter().sum::<f64>()).max(1.0);
            self.haste *= self.stretch as f32;
        }
        let disturbed = self.world.is_disturbed().then(|| self.world.successors(points, true));
        for (successors, list) in [Some(nominal), disturbed].iter().flatten().zip(&mut self.pool.successors) {
            for (x, next) in points.iter().zip(successors.iter()) {
                framed(&|axis| x[axis] - centre[axis] + self.stretch * (next[axis] - x[axis]), list);
            }
        }
        self.pool.fates.extend(fates);
    }

    /// Gives up some of the region for a cheaper proof.
    pub fn simplify(&mut self) {
        (self.decay, self.margin) = (2.0 * self.decay + 0.1, 1.5 * self.margin);
    }

    /// Adds states around one at which a proof failed.
    pub fn learn_from(&mut self, fault: &[f64]) {
        let mut points = Points { axes: fault.len(), values: Vec::new() };
        (0..64).for_each(|index| self.push_near(&mut points, fault, 1.0, 0.00002 * f64::from(index * index)));
        self.hard.extend(self.pool.fates.len()..self.pool.fates.len() + points.count());
        self.add(&points, std::iter::repeat_n(Fate::Unknown, points.count()));
    }

    /// The views of some states, and the features of each state and successor after those of the equilibrium.
    fn view<'p>(&self, states: &[usize], pass: &'p mut Pass) -> (Vec<View>, &'p [[f32; 16]]) {
        let (axes, pool, floor) = (self.inside.axes, &self.pool, (self.lyapunov.floor * self.lyapunov.floor) as f32);
        let pair = |&state: &usize| {
            // A disturbance must not push a state out, and may do as it likes deep inside.
            let is_outer = matches!(pool.fates[state], Fate::Converges(value) if value > 0.55) && state % 2 == 1;
            [&pool.states, &pool.successors[usize::from(is_outer && self.world.is_disturbed())]]
                .map(|list| &list[state * axes..][..axes])
        };
        let origin = &[0.0; 32][..axes];
        let points = states.iter().flat_map(pair).map(|point| if point[0].is_nan() { origin } else { point });
        let features = self.network.forward([origin].into_iter().chain(points), pass);
        let view = |(index, state): (usize, &usize)| {
            let [x, next] = pair(state);
            let value = |z: &[f32], row: usize| {
                let learned = (0..FEATURES).map(|unit| features[row][unit] - features[0][unit]);
                learned.map(|own| own * own).sum::<f32>() + floor * z.iter().map(|z| z * z).sum::<f32>() + 1e-12
            };
            let pace = length(x.iter().zip(next).map(|(x, next)| next - x)) / (length(x.iter().copied()) + 1e-6);
            View {
                fate: pool.fates[*state],
                before: value(x, 1 + 2 * index),
                after: value(next, 2 + 2 * index),
                pace: pace.max(self.haste),
                haste: HASTE * self.haste,
            }
        };
        (states.iter().enumerate().map(view).collect(), features)
    }

    /// Draws new states near the hard ones and anywhere, and keeps those that are at fault or close to it.
    fn search(&mut self, count: usize) {
        let mut points = self.around_region(count / 4);
        for index in 0..count / 4 {
            let anywhere: Vec<_> =
                self.world.ranges.iter().map(|range| self.random.favouring_ends(range.lo, range.hi)).collect();
            let Some(&hard) = self.hard.get(self.random.below(self.hard.len())).filter(|_| index % 2 == 0) else {
                points.values.extend(anywhere);
                continue;
            };
            let z = &self.pool.states[hard * points.axes..][..points.axes];
            let place = |(axis, centre): (usize, &f64)| {
                centre + self.unframe.row(axis).iter().zip(z).map(|(a, &z)| a * f64::from(z)).sum::<f64>()
            };
            let (from, rounding_bound): (Vec<_>, _) = (
                self.lyapunov.centre.iter().enumerate().map(place).collect(),
                0.05 * f64::from(length(z.iter().copied())),
            );
            if length(z.iter().copied()) > 0.02 {
                self.push_near(&mut points, &from, 1.0, rounding_bound);
            }
        }
        let known = self.pool.fates.len();
        self.add(&points, std::iter::repeat_n(Fate::Unknown, points.count()));
        let mut states: Vec<_> =
            (0..count / 2).map(|_| self.random.below(known)).chain(known..self.pool.fates.len()).collect();
        states.append(&mut self.hard);
        states.sort_unstable();
        states.dedup();
        let is_hard = |view: &View| {
            view.before < 1.0 + 2.0 * BAND && (view.must_rise() || view.excess(self.margin) > -0.2 * self.margin)
        };
        let hard = |pass: &mut Pass, states: &[usize]| {
            states
                .iter()
                .zip(self.view(states, pass).0)
                .filter(|(_, view)| is_hard(view))
                .map(|(state, _)| *state)
                .collect::<Vec<_>>()
        };
        self.hard = in_tasks(&states, SHARD_STATES, Pass::default, hard).concat();
    }

    fn step(&mut self, phase: Phase, rate: f32, passes: &mut [Pass; SHARDS]) {
        let hard = if phase == Phase::Fit { 0 } else { HARD_STATES.min(self.hard.len()) };
        let mut draw = |index: usize| {
            if index < hard { self.hard[self.random.below(self.hard.len())] } else { self.random.below(self.simulated) }
        };
        let batches = [(); SHARDS].map(|()| (0..SHARD_STATES).map(&mut draw).collect::<Vec<_>>());
        passes.par_iter_mut().zip(&batches).for_each(|(pass, states)| {
            let (views, features) = self.view(states, pass);
            let mut slopes = vec![[0.0; 16]; features.len()];
            for (index, view) in views.iter().enumerate() {
                let Loss { before, after } = view.loss(phase, self.margin, index < hard);
                for (row, slope) in [(1 + 2 * index, before), (2 + 2 * index, after)] {
                    slopes[row] = each(|unit| slope * (features[row][unit] - features[0][unit]));
                    slopes[0] = each(|unit| slopes[0][unit] - slopes[row][unit]);
                }
            }
            self.network.backward(&slopes, pass);
        });
        self.optimiser.step(&mut self.network, passes, rate, self.decay);
    }

    /// About the work of one step, in products.
    pub fn step_cost(&self) -> usize {
        6 * SHARDS * SHARD_STATES * (self.network.cost() + 2000)
    }

    pub fn fit(&mut self, steps: usize) {
        let mut passes = Default::default();
        for step in 0..steps {
            self.world.monitor.advance(1);
            self.step(Phase::Fit, FIT_RATE * (1.1 - step as f32 / steps as f32), &mut passes);
        }
    }

    /// Goes through the part of the schedule from `progress` on, in which the rate falls and faults weigh ever more.
    pub fn grow(&mut self, steps: usize, progress: f32) {
        let mut passes = Default::default();
        self.optimiser = Optimiser::new(&self.network);
        for step in 0..steps {
            self.world.monitor.advance(1);
            if step % STEPS_PER_SEARCH == 0 {
                self.search(STEPS_PER_SEARCH * SHARD_STATES / 2);
            }
            let done = progress + (1.0 - progress) * step as f32 / steps as f32;
            let rate = GROWTH_RATE * ((1.0 - done) * (1.0 - done) + 0.002) * (step as f32 / 100.0).min(1.0);
            self.step(Phase::Grow(FAULT_WEIGHT * (0.05 + done * done)), rate, &mut passes);
        }
    }

    pub fn lyapunov(&self) -> LyapunovFunction {
        LyapunovFunction { layers: self.network.export(), ..self.lyapunov.clone() }
    }
}

fn length(vector: impl Iterator<Item = f32>) -> f32 {
    vector.map(|x| x * x).sum::<f32>().sqrt()
}
