//! Makes the choices that a spec leaves open, by building it in more than one way where that may help.

use super::build::{self, Build};
use super::database::Database;
use super::queries::{Outcome, Problem, Variant};
use crate::emit::Verdict;
use crate::model::Spec;
use crate::passes::Pass;
use crate::passes::assign::Freedom;

/// A free assignment is dropped if repair overrules more than this share of the cells that it frees.
const MAX_OVERRULED: usize = 10;

pub(super) struct Search<'a> {
    pub db: &'a mut Database,
    pub pool: &'a rayon::ThreadPool,
    /// One for each attempt. A rebuild makes the same attempts in the same order, so each finds its own.
    pub problems: &'a mut Vec<Problem>,
    pub attempts: usize,
}

impl Search<'_> {
    fn attempt(&mut self, spec: &Spec, variant: Variant, last: Pass) -> Outcome<Build> {
        let problem = Problem::update(self.problems.get(self.attempts).copied(), self.db, spec, variant);
        self.problems.extend((self.attempts == self.problems.len()).then_some(problem));
        self.attempts += 1;
        let db = self.db.clone();
        self.pool.install(move || build::run(&db, problem, spec, last))
    }

    pub fn build(&mut self, spec: &Spec, last: Pass) -> Outcome<Build> {
        let mut variant = Variant::default();
        let mut best = self.attempt(spec, variant, last)?;
        if last < Pass::Prove {
            return Ok(best);
        }
        if best.may_gain_from_larger_networks() {
            let larger = Variant { growth: 1, ..variant };
            let build = self.attempt(spec, larger, last)?;
            if build.summary.verdict == Verdict::Proven {
                (variant, best) = (larger, build);
            }
        }
        // Keeping a worst-case rank overruled the user's wishes, and the mesh may manage without one.
        if let Some(overruled) = best.overruled_cells() {
            let freedom = Freedom::Unranked { max_repairs: overruled / MAX_OVERRULED };
            let free = self.attempt(spec, Variant { freedom, ..variant }, last)?;
            if free.covers(&best) {
                best = free;
            }
        }
        Ok(best)
    }
}
