//! Learns a Lyapunov function and proves its region of attraction, beside that of the quadratic one.

mod budgets;
mod level;
mod linear;
mod network;
mod simulate;
mod slices;
mod train;

use serde::{Deserialize, Serialize};

use crate::kernel::arithmetic::Interval;
use crate::kernel::lyapunov::{Chart, Flaw, Law, LyapunovFunction, Obligations, RegionOfAttraction, Setting};
use crate::kernel::{Candidate, Regulator};
use crate::search::{Monitor, Stop};
use budgets::{
    GOOD_LEVEL, MAX_RETRAININGS, MAX_SIMULATED_STEPS, MAX_TRAINING_STEPS_PER_STATE, PLANAR_PROOF_WORK, PROOF_WORK,
    SIMULATED_DECAYS, SURVEY_WORK, TRAINING_WORK,
};
use level::{Level, Prover};
use linear::Linearisation;
pub use linear::Misfit;
use simulate::{Finish, Points, World};
pub use slices::Slice;
use train::Trainer;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attracted {
    /// Its level is zero if no region is proven.
    pub attraction: RegionOfAttraction,
    /// These are shares of the range, counted on evenly spread states.
    pub share: f64,
    pub quadratic_share: f64,
    pub simulated_share: f64,
    pub bounded: usize,
    /// The chart's ranges, and planes through them.
    pub ranges: Vec<Interval>,
    pub slices: Vec<Slice>,
    /// What kept the level from being higher, and where.
    pub flaw: Option<(Flaw, Vec<f64>)>,
}

struct Search<'s> {
    world: World<'s>,
    law: &'s Law,
    survey: Points,
}

impl Search<'_> {
    /// Proves what it can up to `limit`, and gives the share of the range below that level.
    fn prove(&self, lyapunov: &LyapunovFunction, limit: f64) -> (Level, f64) {
        let World { chart, ranges, monitor, .. } = &self.world;
        let obligations = match Obligations::new(chart, self.law, lyapunov, None) {
            Ok(obligations) => obligations,
            Err(flaw) => return (Level { flaws: vec![(flaw, lyapunov.centre.clone())], ..Level::default() }, 0.0),
        };
        let work = if ranges.len() <= 2 || lyapunov.layers.is_empty() { PLANAR_PROOF_WORK } else { PROOF_WORK };
        let prover = Prover { obligations: &obligations, ranges, budget: work / obligations.cost(), monitor: *monitor };
        let fault = self.world.first_fault(lyapunov, &self.survey);
        let level = prover.prove(fault.min(limit));
        let below = self.survey.evaluate(&lyapunov.tape()).into_iter().filter(|&value| value <= level.level).count();
        let share = below as f64 / self.survey.count() as f64;
        (level, share)
    }

    fn learn(&self, mut trainer: Trainer<'_>) -> Option<(LyapunovFunction, Level, f64)> {
        let (axes, monitor) = (self.survey.axes, self.world.monitor);
        let steps = axes.min(4) * (TRAINING_WORK / trainer.step_cost()).min(MAX_TRAINING_STEPS_PER_STATE);
        monitor.expect(steps + steps / 6);
        trainer.fit(steps / 6);
        trainer.grow(steps, 0.0);
        let mut best: Option<(LyapunovFunction, Level, f64)> = None;
        for retraining in 0..=MAX_RETRAININGS {
            let lyapunov = trainer.lyapunov();
            let (level, share) = self.prove(&lyapunov, 1.5);
            let faults = level.flaws.iter().rev().take(64).map(|(_, place)| place);
            faults.chain(&level.close_calls).for_each(|place| trainer.learn_from(place));
            if level.stop == Stop::OutOfWork {
                trainer.simplify();
            }
            let is_done = level.level >= GOOD_LEVEL || retraining == MAX_RETRAININGS;
            best = best.filter(|best| best.2 >= share).or(Some((lyapunov, level, share)));
            if is_done {
                break;
            }
            monitor.expect(steps / 6);
            trainer.grow(steps / 6, 0.7);
        }
        best
    }
}

/// The greatest level of a reading's v that no step passes, and that puts every true state in the region.
fn handover_level(
    setting: &Setting,
    in_readings: &Setting,
    attraction: &RegionOfAttraction,
    monitor: &dyn Monitor,
) -> f64 {
    let chart: Chart = in_readings.chart();
    let Ok(obligations) = setting.handover_obligations(in_readings, &chart, attraction) else { return 0.0 };
    let budget = PLANAR_PROOF_WORK / obligations.cost();
    Prover { obligations: &obligations, ranges: &chart.ranges(), budget, monitor }.prove(attraction.level).level
}

pub fn attract(setting: &Setting, monitor: &dyn Monitor) -> Result<Attracted, Misfit> {
    let (chart, given) = (setting.chart(), setting.given());
    let linearisation = Linearisation::new(&chart, setting);
    let lqr = match &setting.attraction.regulator {
        Regulator::Lqr { state_weights, input_weights } => {
            Some(linearisation.lqr([state_weights, input_weights], &given)?)
        }
        Regulator::Formula(_) => None,
    };
    let law = setting.law(&chart, lqr.as_ref().map(|lqr| &lqr.0));
    let mut linear = linearisation.settle(&law.exact, lqr.as_ref().map_or(&given, |lqr| &lqr.0.centre))?;
    if let Some((_, cost)) = lqr.as_ref().filter(|lqr| lqr.1.clone().cholesky().is_some()) {
        linear.cost = cost.clone();
    }
    let (cost_to_go, slowest_decay) = linear.cost_to_go()?;
    let (quadratic, step_cost) =
        linear.quadratic(&cost_to_go).zip(linear.quadratic(&linear.cost)).ok_or(Misfit::NotSmooth)?;

    let (world, max_steps) = (
        World::new(&chart, &law.exact, setting.sensor_errors(), monitor),
        ((SIMULATED_DECAYS / slowest_decay) as usize).clamp(400, MAX_SIMULATED_STEPS),
    );
    let count = (8 * SURVEY_WORK / (world.step_cost() * max_steps)).clamp(1 << 13, 1 << (15 + given.len().min(4)));
    let search = Search { survey: Points::spread(&world.ranges, count), world, law: &law };
    let (level, quadratic_share) = search.prove(&quadratic, f64::MAX);
    let near =
        if level.level > 0.0 { level.level } else { 0.01 * search.world.first_fault(&quadratic, &search.survey) };
    let finish =
        Finish { step_cost: step_cost.tape(), cost_to_go: quadratic.tape(), level: near, max_steps, slowest_decay };
    let costs = search.world.costs(&search.survey, &finish);
    let simulated_share = costs.iter().filter(|cost| cost.is_finite()).count() as f64 / count as f64;

    let learned = match &setting.attraction.candidate {
        Candidate::Learned { hidden, seed } if quadratic_share < simulated_share || quadratic_share == 0.0 => {
            let hidden = hidden.clone().unwrap_or_else(|| vec![if given.len() > 3 { 16 } else { 32 }; 2]);
            let trainer = Trainer::new(&search.world, &quadratic, &finish, (&search.survey, &costs), &hidden, *seed);
            trainer.and_then(|trainer| search.learn(trainer))
        }
        _ => None,
    };
    let baseline = (quadratic.clone(), level.level);
    let is_better = |learned: &(LyapunovFunction, Level, f64)| {
        learned.2 > quadratic_share || (level.level == 0.0 && learned.1.level > 0.0)
    };
    let (lyapunov, Level { level, bounded, mut flaws, equilibrium, .. }, share) =
        learned.filter(is_better).unwrap_or((quadratic, level, quadratic_share));
    let equilibrium = if equilibrium.is_empty() {
        lyapunov.centre.iter().copied().map(Interval::point).collect()
    } else {
        equilibrium
    };
    let slices = slices::slices(&search.world, &finish, [(&lyapunov, level), (&baseline.0, baseline.1)]);
    let mut attraction =
        RegionOfAttraction { law: lqr.map(|lqr| lqr.0), lyapunov, equilibrium, level, handover_level: None };
    attraction.handover_level =
        setting.in_readings.as_ref().map(|readings| handover_level(setting, readings, &attraction, monitor));
    Ok(Attracted {
        attraction,
        share,
        quadratic_share,
        simulated_share,
        bounded,
        ranges: chart.ranges(),
        slices,
        flaw: flaws.pop(),
    })
}
