//! Checks a region of attraction: the obligations hold on every box that may meet its level set.

use super::{Checked, Output, Rejection};
use crate::emit::RegionOfAttraction;
use crate::enclose::{LANES, Precision};
use crate::mesh::{self, Piece};
use crate::model::basin::{Basin, Chart, Checks, Flaw, Obligations, Setting};
use crate::model::{Attraction, Named, Regulator, Spec};

/// In additions. A build spends less than half of this on any proof.
const MAX_WORK: usize = 120_000_000_000;
const BOXES_PER_ROUND: usize = 256 * LANES;

fn describe(flaw: Flaw) -> &'static str {
    match flaw {
        Flaw::NoEquilibrium => "no equilibrium is shown to lie",
        Flaw::Core | Flaw::Decrease => "v is not shown to fall",
        Flaw::Range => "a step may leave the ranges",
        Flaw::Obstacle => "the region may meet an obstacle",
        Flaw::Invariance => "a step may leave the region",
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
        for (piece, finding) in
            round.iter().zip(mesh::in_tasks(&round, 32 * LANES, || obligations.checks(), check).concat())
        {
            let Some(flaw) = finding.flaw.filter(|_| finding.value[0] <= level) else { continue };
            let is_hopeless = bounded > budget || (finding.rises && finding.value[1] <= level);
            let axis =
                piece.axis_to_split(|&axis| !is_hopeless && piece.halvings(axis) < Piece::MAX_HALVINGS, &finding.blame);
            open.extend(piece.halves(axis.ok_or_else(|| (flaw, piece.centre(&ranges)))?));
        }
    }
    Ok(bounded)
}

fn fits(basin: &Basin, setting: &Setting) -> bool {
    let (states, inputs) = (setting.plant.states.len(), setting.plant.inputs.len());
    let law_fits = match (&setting.attraction.regulator, &basin.law) {
        (Regulator::Lqr { .. }, Some(law)) => {
            [law.centre.len(), law.offsets.len(), law.gains.len()] == [states, inputs, inputs]
                && law.gains.iter().all(|row| row.len() == states)
        }
        (Regulator::Formula(_), law) => law.is_none(),
        _ => false,
    };
    let is_near = basin.rest.len() == states
        && basin.rest.iter().all(|side| side.is_defined())
        && setting.is_near(&basin.potential.centre);
    law_fits
        && basin.potential.fits(states)
        && is_near
        && basin.level >= 0.0
        && Precision::Float32.round(basin.level) == basin.level
}

impl Output {
    pub(super) fn attraction(&mut self, spec: &Spec, claim: &Named<Attraction>) -> Checked<RegionOfAttraction> {
        let (name, setting) = (&claim.name, Setting::new(spec, claim));
        let Some(basin) = self.certificate.lyapunov.get(name).filter(|basin| fits(basin, &setting)) else {
            return Err(Rejection::Unconfirmed(format!("the certificate has no region that fits `{name}`")));
        };
        let (chart, level) = (setting.chart(), basin.level);
        if level > 0.0 {
            let law = setting.law(&chart, basin.law.as_ref());
            let obligations = Obligations::new(&chart, &law, &basin.potential, Some(&basin.rest), setting.precision);
            let covered = obligations
                .map_err(|flaw| (flaw, basin.potential.centre.clone()))
                .and_then(|own| cover(&own, &chart, level));
            let boxes = covered.map_err(|(flaw, place)| {
                Rejection::Unconfirmed(format!(
                    "`{name}`, below level {level}: {} at {}",
                    describe(flaw),
                    spec.plant.describe(&place)
                ))
            })?;
            self.confirmed.push(format!("`{name}` is a region of attraction up to level {level}, on {boxes} boxes"));
        } else {
            self.gap.get_or_insert(format!("`{name}` has no region"));
        }
        if self.summary["lyapunov"][name]["level"].as_f64().is_none_or(|stated| stated > level) {
            return Err(Rejection::Unconfirmed(format!("summary.json does not give `{name}` the level {level}")));
        }
        let region = RegionOfAttraction::new(&spec.plant.states, &setting, basin);
        self.compare(&format!("{name}.onnx"), &region.to_onnx())?;
        Ok(region)
    }
}
