//! Says why a given controller is refuted, or not proven.

use super::question::{Shortfall, Verification};
use crate::diagnostic::Diagnostic;
use crate::kernel::check::{Counterexample, Violation};
use crate::passes::prove::Obstruction;
use crate::spec::Spec;

const FINER: &str = "no trajectory was found that does so; a `partition state` that suits the regions, or narrower ranges, may prove it";

impl Counterexample {
    fn diagnostic(&self, spec: &Spec) -> Option<Diagnostic> {
        let (first, last) = (self.states.first()?, self.states.last()?);
        let [from, to] = [first, last]
            .map(|state| spec.plant.system.describe(&state.iter().map(|side| side.mid()).collect::<Vec<_>>()));
        let message = format!(
            "the policy is refuted: from {from}, after {} steps it {}, at {to}",
            self.states.len() - 1,
            self.violation.describe(&spec.plant.system, &spec.requirements.obstacles)
        );
        let hint = "summary.json lists the trajectory; for a proven copy of the policy, write `training { imitate: ... }` in its place";
        let error = Diagnostic::error(spec.places.policy, message, hint);
        Some(match self.violation {
            Violation::Obstacle(obstacle) => error.with(spec.requirements.obstacles[obstacle].span, "this obstacle"),
            Violation::Late => error.with(spec.places.horizon, "the horizon"),
            Violation::Range(_) => error,
        })
    }
}

impl Verification {
    pub fn failure(&self, spec: &Spec) -> Option<Diagnostic> {
        if let Some(counterexample) = &self.counterexample {
            return counterexample.diagnostic(spec);
        } else if self.covers_start
            || (spec.requirements.starts.is_empty()
                && self.strategy.iter().any(|action| action.rank == 0)
                && spec.requirements.is_all_goal(&spec.plant.system))
        {
            return spec.start_beyond_grid();
        }
        let Some(start) = spec.requirements.starts.first() else {
            let hint = "give a `start`, so that the proof can follow it and a violation can be shown";
            return Some(Diagnostic::error(
                spec.places.policy,
                "no state outside the goal is certified under this policy",
                hint,
            ));
        };
        let reason = match &self.shortfall {
            None => "following it takes too many pieces".to_owned(),
            Some(Shortfall::NoProgress) => "it stays safe, but may miss the goal or its horizon".to_owned(),
            Some(Shortfall::Blocked(cause, place)) => {
                let place = spec.plant.system.describe(place);
                match cause {
                    Obstruction::Obstacle => {
                        format!("on the finest pieces tried, it may meet an obstacle from {place}")
                    }
                    Obstruction::Edge => format!("on the finest pieces tried, it may leave the cells from {place}"),
                    Obstruction::Undefined => {
                        format!("it may get to {place}, where the policy or the dynamics may have no value")
                    }
                }
            }
        };
        Some(
            Diagnostic::error(start.span, format!("`start` is not certified: {reason}"), FINER)
                .with(spec.places.policy, "under this policy"),
        )
    }
}
