//! Says why a region of attraction or a stable label is not proven.

use super::lyapunov::{Attracted, Misfit};
use super::stability::Stable;
use crate::diagnostic::Diagnostic;
use crate::kernel::lyapunov::Flaw;
use crate::kernel::{Attraction, Stability, System, rounded};
use crate::search::Stop;
use crate::spec::Named;

/// An equilibrium that is found further than this share of a range from where it is written gets a warning.
const NOTABLE_SHIFT: f64 = 1e-3;

pub fn misfit(system: &System, claim: &Named<Attraction>, misfit: &Misfit) -> Diagnostic {
    let (message, hint) = match misfit {
        Misfit::NoEquilibrium { residual, nearest } => {
            let motion =
                if system.flow.is_some() { "the rates there are" } else { "one step from there changes the states by" };
            let hint = nearest
                .as_ref()
                .map_or("check the point, and that the law holds the system still there".to_owned(), |point| {
                    format!("there is one at {}", system.describe(point))
                });
            (format!("this is not an equilibrium: {motion} {}", system.describe(residual)), hint)
        }
        Misfit::Unstable { eigenvalue: [real, imaginary] } => {
            let imaginary_part =
                if *imaginary == 0.0 { String::new() } else { format!(" ± {}i", rounded(*imaginary)) };
            let size = rounded((real * real + imaginary * imaginary).sqrt());
            let message = format!(
                "this equilibrium is not exponentially stable: one step has the eigenvalue {}{imaginary_part}, of size {size}",
                rounded(*real)
            );
            (
                message,
                "each must be below 1 in size; check the law's signs and gains, or use `policy: lqr(1, 1)`".to_owned(),
            )
        }
        Misfit::NotSmooth => (
            "the closed loop jumps or has no slope at this equilibrium".to_owned(),
            "it must be continuous around it; look for a `sign`, an `if` or a root there".to_owned(),
        ),
        Misfit::NotStabilisable => (
            "no linear law stabilises this equilibrium".to_owned(),
            "the inputs must act on each unstable mode, and the state weights must see it".to_owned(),
        ),
        Misfit::TooWeak { input, needed } => (
            format!("holding this equilibrium takes {} = {}", system.inputs[*input].name, rounded(*needed)),
            "widen that input's range, or choose another equilibrium".to_owned(),
        ),
    };
    Diagnostic::error(claim.detail, message, hint)
}

pub fn attraction(system: &System, claim: &Named<Attraction>, given: &[f64], result: &Attracted) -> Option<Diagnostic> {
    let centre = &result.attraction.lyapunov.centre;
    if result.attraction.level > 0.0 && result.attraction.handover_level() == 0.0 {
        let message = format!("no reading is sure to stay among those that put the state in `{}`", claim.name);
        return Some(Diagnostic::error(claim.span, message, "use stronger gains, or more accurate sensors"));
    } else if result.attraction.level > 0.0 {
        let has_moved =
            |state: usize| (centre[state] - given[state]).abs() > NOTABLE_SHIFT * system.states[state].range().width();
        let message = format!("the equilibrium is at {}", system.describe(centre));
        return (0..centre.len())
            .any(has_moved)
            .then(|| Diagnostic::warning(claim.detail, message, "the region is that of this point"));
    }
    let (reason, hint) = match result.flaw.as_ref().map(|flaw| flaw.0) {
        Some(Flaw::NoEquilibrium | Flaw::Core) => (
            "the slopes vary too much around the equilibrium",
            "look for a kink or a jump there, such as a saturated input",
        ),
        Some(Flaw::Obstacle) => ("an obstacle is in the way", "the equilibrium needs room on all sides"),
        Some(Flaw::Range) => ("a step may leave the ranges", "widen them around the equilibrium"),
        Some(Flaw::Invariance | Flaw::Sensor) => (
            "a disturbance, a sensor or rounding may push a state out of every level set",
            "use stronger gains, or `precision: float64`",
        ),
        Some(Flaw::Decrease) | None => ("v is not shown to fall", "narrow the ranges, or use stronger gains"),
    };
    let place = result.flaw.as_ref().map_or(String::new(), |flaw| format!(", at {}", system.describe(&flaw.1)));
    Some(Diagnostic::error(
        claim.span,
        format!("no region of attraction is proven for `{}`: {reason}{place}", claim.name),
        hint,
    ))
}

pub fn stability(claim: &Named<Stability>, result: &Stable) -> Option<Diagnostic> {
    let wanted = claim.problem.coverage.as_ref();
    let (reason, hint) = match result.stop {
        _ if result.covers(wanted) => return None,
        Stop::OutOfWork => {
            (format!("the budget of {} boxes is used up", claim.problem.budget), "raise `budget`, or narrow the ranges")
        }
        _ => ("no box is left to halve".to_owned(), "lower `min_width`"),
    };
    let short = wanted.map_or(String::new(), |wanted| format!(", and not {}", rounded(wanted.approximate())));
    let message = format!(
        "the label of `{}` is proven stable on {} of the range{short}: {reason}",
        claim.name,
        rounded(result.share())
    );
    Some(Diagnostic::error(claim.detail, message, hint))
}
