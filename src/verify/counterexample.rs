//! Checks the trajectory that a verdict of `violated` rests on.

use super::Rejection;
use super::output::Output;
use super::rejection::Checked;
use crate::format::summary::Refutation;
use crate::kernel::arithmetic::Interval;
use crate::kernel::check::Replay;
use crate::kernel::{Feedback, Region};
use crate::spec::Spec;

/// Whether each of `stated` is about the middle of its enclosure.
fn agree(stated: &[Vec<f64>], found: &[Vec<Interval>]) -> bool {
    let is_near =
        |(&x, side): (&f64, &Interval)| (x - side.mid()).abs() <= 2.0 * side.width() + 1e-9 * side.magnitude();
    let row = |(stated, found): (&Vec<f64>, &Vec<Interval>)| {
        stated.len() == found.len() && stated.iter().zip(found).all(is_near)
    };
    stated.len() == found.len() && stated.iter().zip(found).all(row)
}

pub fn check(output: &mut Output, spec: &mut Spec) -> Checked {
    if output.figures.0["verdict"] != "violated" {
        return Ok(());
    }
    let stated: Option<Refutation> = serde_json::from_value(output.figures.take(&["counterexample"])).ok();
    let is_confirmed = stated.zip(spec.policy()).is_some_and(|(stated, policy)| {
        let feedback = Feedback::exported(&spec.plant.system, policy);
        let conditions = |regions: &[Region]| regions.iter().map(|own| own.condition.clone()).collect::<Vec<_>>();
        let regions = [
            &spec.requirements.obstacles[..spec.requirements.obstacles.len() - spec.requirements.margins],
            &spec.requirements.goals,
            &spec.requirements.starts,
        ]
        .map(conditions);
        let horizon = spec.requirements.horizon.map_or(usize::MAX, |steps| steps as usize);
        let replay = Replay::new(&spec.plant.system, &feedback, regions.each_ref().map(Vec::as_slice), horizon);
        // Sensors read exactly, and their errors come last.
        let sensors = spec.plant.system.disturbances.iter().filter(|own| own.is_sensor_error).map(|_| 0.0);
        let disturbances: Vec<_> = stated.disturbances.iter().copied().chain(sensors).collect();
        let found = stated.states.first().and_then(|first| replay.run(first, &disturbances, stated.controls.len()));
        found.is_some_and(|found| {
            found.violation.describe(&spec.plant.system, &spec.requirements.obstacles) == stated.outcome
                && agree(&stated.states, &found.states)
                && agree(&stated.controls, &found.controls)
        })
    });
    if !is_confirmed {
        let reason = "summary.json says violated, but its counterexample is not shown to break the spec";
        return Err(Rejection::Unconfirmed(reason.to_owned()));
    }
    output.gap = Some("its counterexample refutes the policy".to_owned());
    Ok(())
}
