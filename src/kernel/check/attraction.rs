//! Checks a region of attraction: the obligations hold on every box that may meet its level set.

use super::budgets::{BOXES_PER_ROUND, BOXES_PER_TASK, MAX_REGION_WORK};
use crate::kernel::arithmetic::Precision;
use crate::kernel::cover::{Order, Outcome, cover};
use crate::kernel::lyapunov::{Chart, Checks, Finding, Flaw, Obligations, RegionOfAttraction, Setting};
use crate::kernel::{Piece, Regulator};
use crate::parallel::in_tasks;

pub fn describe(flaw: Flaw) -> &'static str {
    match flaw {
        Flaw::NoEquilibrium => "no equilibrium is shown to lie",
        Flaw::Core | Flaw::Decrease => "v is not shown to fall",
        Flaw::Range => "a step may leave the ranges",
        Flaw::Obstacle => "the region may meet an obstacle",
        Flaw::Invariance => "a step may leave the region",
        Flaw::Sensor => "a state that fits a reading of status 3 may lie outside the region",
    }
}

/// The number of boxes that it took, or else the fault and its place.
fn check_below(obligations: &Obligations, chart: &Chart, level: f64) -> Result<usize, (Flaw, Vec<f64>)> {
    let ranges = chart.ranges();
    let budget = MAX_REGION_WORK / obligations.cost();
    cover([Piece::whole(ranges.len())], Order::Newest(BOXES_PER_ROUND), |round, bounded| {
        let check = |checks: &mut Checks<'_>, pieces: &[Piece]| checks.check(pieces.iter(), &ranges, level);
        let outcome = |(piece, finding): (&Piece, Finding)| {
            let Some(flaw) = finding.flaw.filter(|_| finding.value[0] <= level) else { return Ok(Outcome::Settled) };
            let is_hopeless = bounded > budget || (finding.rises && finding.value[1] <= level);
            let halves = piece.split(&finding.branching_scores).filter(|_| !is_hopeless);
            halves.map(Outcome::Halved).ok_or_else(|| (flaw, piece.centre(&ranges)))
        };
        let findings = in_tasks(round, BOXES_PER_TASK, || obligations.checks(), check);
        round.iter().zip(findings.into_iter().flatten()).map(outcome).collect()
    })
}

/// Whether `attraction` has the form of a region for `setting`.
pub fn fits(attraction: &RegionOfAttraction, setting: &Setting) -> bool {
    let (states, inputs) = (setting.system.states.len(), setting.system.inputs.len());
    let law_fits = match (&setting.attraction.regulator, &attraction.law) {
        (Regulator::Lqr { .. }, Some(law)) => {
            [law.centre.len(), law.offsets.len(), law.gains.len()] == [states, inputs, inputs]
                && law.gains.iter().all(|row| row.len() == states)
        }
        (Regulator::Formula(_), law) => law.is_none(),
        _ => false,
    };
    let is_near = attraction.equilibrium.len() == states
        && attraction.equilibrium.iter().all(|side| side.is_defined())
        && setting.is_near(&attraction.lyapunov.centre);
    let is_level = |level: f64| level >= 0.0 && Precision::Float32.round(level) == level;
    law_fits
        && attraction.lyapunov.fits(states)
        && is_near
        && is_level(attraction.level)
        && is_level(attraction.handover_level())
        && attraction.handover_level() <= attraction.level
        && (attraction.handover_level.is_none() || setting.in_readings.is_some())
}

/// What is not shown below a level, and where.
pub struct Failure {
    pub level: f64,
    pub flaw: Flaw,
    pub place: Vec<f64>,
}

/// The number of boxes that it took. `attraction` must [fit](fits).
pub fn check(attraction: &RegionOfAttraction, setting: &Setting) -> Result<usize, Failure> {
    let up_to = |level: f64, obligations: Result<Obligations, Flaw>, chart: &Chart| {
        let obligations = obligations.map_err(|flaw| (flaw, attraction.lyapunov.centre.clone()));
        obligations.and_then(|own| check_below(&own, chart, level)).map_err(|(flaw, place)| Failure {
            level,
            flaw,
            place,
        })
    };
    if let Some(in_readings) = setting.in_readings.as_ref().filter(|_| attraction.handover_level() > 0.0) {
        let chart = in_readings.chart();
        up_to(attraction.handover_level(), setting.handover_obligations(in_readings, &chart, attraction), &chart)?;
    }
    if attraction.level == 0.0 {
        return Ok(0);
    }
    let chart = setting.chart();
    let law = setting.law(&chart, attraction.law.as_ref());
    up_to(attraction.level, Obligations::new(&chart, &law, &attraction.lyapunov, Some(&attraction.equilibrium)), &chart)
}
