//! Checks a region of attraction: the obligations hold on every box that may meet its level set.

use crate::kernel::arithmetic::{LANES, Precision};
use crate::kernel::lyapunov::{Chart, Checks, Flaw, Obligations, RegionOfAttraction, Setting};
use crate::kernel::{Piece, Regulator};
use crate::parallel::in_tasks;

/// In additions. A build spends less than half of this on any proof.
const MAX_WORK: usize = 120_000_000_000;
const BOXES_PER_ROUND: usize = 256 * LANES;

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
fn cover(obligations: &Obligations, chart: &Chart, level: f64) -> Result<usize, (Flaw, Vec<f64>)> {
    let (ranges, budget) = (chart.ranges(), MAX_WORK / (obligations.cost() + 500));
    let (mut open, mut bounded) = (vec![Piece::whole(ranges.len())], 0);
    while !open.is_empty() {
        let round = open.split_off(open.len().saturating_sub(BOXES_PER_ROUND));
        let check = |checks: &mut Checks<'_>, pieces: &[Piece]| {
            let sides: Vec<_> = pieces.iter().map(|piece| piece.sides(&ranges)).collect();
            sides.chunks(LANES).flat_map(|sides| checks.check(sides, level)).collect::<Vec<_>>()
        };
        bounded += round.len();
        for (piece, finding) in round.iter().zip(in_tasks(&round, 32 * LANES, || obligations.checks(), check).concat())
        {
            let Some(flaw) = finding.flaw.filter(|_| finding.value[0] <= level) else { continue };
            let is_hopeless = bounded > budget || (finding.rises && finding.value[1] <= level);
            let axis = piece.axis_to_split(
                |&axis| !is_hopeless && piece.halvings(axis) < Piece::MAX_HALVINGS,
                &finding.branching_scores,
            );
            open.extend(piece.halves(axis.ok_or_else(|| (flaw, piece.centre(&ranges)))?));
        }
    }
    Ok(bounded)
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
        obligations.and_then(|own| cover(&own, chart, level)).map_err(|(flaw, place)| Failure { level, flaw, place })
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
