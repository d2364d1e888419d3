//! Makes the choices that a spec leaves open, by building it in more than one way where that may help.

use super::budgets::{LEAST_GAIN, MAX_CELLS, MAX_ENTRIES, MAX_OVERRULED, MAX_ROUNDS, NEEDED_PAIRS, OPTIONAL_PAIRS};
use super::database::{Database, Db};
use super::queries::{self, Problem, Variant};
use super::synthesis;
use crate::emit::Verdict;
use crate::output::{Build, Failure, Outcome, Synthesis};
use crate::passes::assign::Freedom;
use crate::passes::candidate_grids::{CandidateGrid, Survey};
use crate::passes::{Pass, train};
use crate::search::Stop;
use crate::spec::{Laws, Open, Spec};

type Surveyed = (Survey, CandidateGrid);

/// A larger network can only help where the mesh failed on trained ones.
fn may_gain_from_larger_networks(spec: &Spec, own: &Synthesis) -> bool {
    let largest = train::candidate_topologies(&spec.plant, spec.architecture.hidden.as_deref()).pop();
    let can_grow = own.training.as_ref().is_some_and(|(_, own)| Some(&own.trainer.topology) != largest.as_ref());
    can_grow && own.proof.as_ref().is_some_and(|proof| proof.start_was_open)
}

pub(super) struct Search<'a> {
    pub db: &'a mut Database,
    pub pool: &'a rayon::ThreadPool,
    /// One for each attempt. A rebuild makes the same attempts in the same order, so each finds its own.
    pub problems: &'a mut Vec<Problem>,
    pub attempts: usize,
}

impl Search<'_> {
    fn query<T: Send>(
        &mut self,
        spec: &Spec,
        variant: Variant,
        query: impl FnOnce(&Database, Problem) -> T + Send,
    ) -> T {
        let problem = Problem::update(self.problems.get(self.attempts).copied(), self.db, spec, variant);
        self.problems.extend((self.attempts == self.problems.len()).then_some(problem));
        self.attempts += 1;
        let db = self.db.clone();
        self.pool.install(move || query(&db, problem))
    }

    fn attempt(&mut self, spec: &Spec, variant: Variant, last: Pass) -> Outcome<Build> {
        self.query(spec, variant, |db, problem| Build::synthesised(spec, synthesis::run(db, problem, last)?, last))
    }

    /// Fails if the candidate has more pairs of a cell and a partition than `budget`, or passes another limit.
    fn survey(&mut self, spec: &Spec, candidate: CandidateGrid, budget: usize) -> Result<Surveyed, Stop> {
        let cells = candidate.cells(spec);
        let partitions = candidate.partitions(spec);
        if cells > MAX_CELLS || partitions > Laws::MAX_PARTITIONS {
            return Err(Stop::OutOfMemory);
        } else if cells * partitions > budget {
            return Err(Stop::OutOfWork);
        }
        let applied = candidate.applied(spec).ok_or(Stop::Stalled)?;
        let survey = self.query(&applied, Variant::default(), |db, problem| {
            db.session().run(Pass::SafeFixpoint, || queries::survey(db, problem).clone())
        });
        Ok((survey.map_err(|_| Stop::OutOfMemory)?, candidate))
    }

    /// Refines all axes until something is certified, and from then on the axis that gains most.
    fn refine(&mut self, spec: &Spec, (survey, candidate): Surveyed) -> Result<Surveyed, Stop> {
        if survey.entries > MAX_ENTRIES {
            return Err(Stop::OutOfMemory);
        }
        let budget = if survey.certifies_start { OPTIONAL_PAIRS } else { NEEDED_PAIRS };
        let doubled = candidate
            .doubled()
            .filter(|_| survey.certified > LEAST_GAIN)
            .filter_map(|finer| self.survey(spec, finer, budget).ok());
        let gains = |(next, _): &Surveyed| {
            (next.certifies_start && !survey.certifies_start)
                || (*next > survey && next.certified > survey.certified + LEAST_GAIN)
        };
        if let Some(next) = doubled.reduce(|a, b| if b.0 > a.0 { b } else { a }).filter(gains) {
            return Ok(next);
        }
        let finer =
            self.survey(spec, candidate.finer().and_then(|finer| finer.finer()).ok_or(Stop::Stalled)?, budget)?;
        if !survey.certifies_start || gains(&finer) { Ok(finer) } else { Err(Stop::Stalled) }
    }

    fn choose_partitions(&mut self, spec: &Spec) -> (CandidateGrid, Stop) {
        let first = CandidateGrid::first(spec);
        let mut best = match self.survey(spec, first.clone(), usize::MAX) {
            Ok(surveyed) => surveyed,
            Err(stop) => return (first, stop),
        };
        let mut current = best.clone();
        for _ in 0..MAX_ROUNDS {
            current = match self.refine(spec, current) {
                Ok(next) => next,
                Err(stop) => return (best.1, stop),
            };
            if current.0.certifies_start || (current.0.start_is_safe, current.0) > (best.0.start_is_safe, best.0) {
                best = current.clone();
            }
        }
        (best.1, Stop::OutOfWork)
    }

    /// The partitions that are tried have their own `candidates`, so that a longer search shifts no later attempt.
    pub fn build(&mut self, spec: &Spec, last: Pass, candidates: &mut Vec<Problem>) -> Outcome<Build> {
        if spec.open == Open::default() {
            return self.build_on_partitions(spec, last);
        }
        let (candidate, stop) =
            Search { db: self.db, pool: self.pool, problems: candidates, attempts: 0 }.choose_partitions(spec);
        let partitions = candidate.partitions(spec);
        let chosen =
            (partitions <= Laws::MAX_PARTITIONS).then(|| candidate.applied(spec)).flatten().ok_or(Failure::NoChoice)?;
        let mut build = self.build_on_partitions(&chosen, last)?;
        build.summary.chosen_partitions = Some(candidate.text(spec));
        build.partition_search = Some(stop);
        Ok(build)
    }

    fn build_on_partitions(&mut self, spec: &Spec, last: Pass) -> Outcome<Build> {
        let mut variant = Variant::default();
        let mut best = self.attempt(spec, variant, last)?;
        if last < Pass::Prove {
            return Ok(best);
        }
        if best.summary.verdict == Verdict::Unproven
            && best.synthesis().is_some_and(|own| may_gain_from_larger_networks(spec, own))
        {
            let larger = Variant { growth: 1, ..variant };
            let build = self.attempt(spec, larger, last)?;
            if build.summary.verdict == Verdict::Proven {
                (variant, best) = (larger, build);
            }
        }
        // Keeping a worst-case rank overruled the user's wishes, and the mesh may manage without one.
        if let Some(overruled) = best.synthesis().and_then(|own| own.assignment.as_ref()?.overruled) {
            let freedom = Freedom::Unranked { max_repairs: overruled / MAX_OVERRULED };
            let free = self.attempt(spec, Variant { freedom, ..variant }, last)?;
            if free.covers(&best) {
                best = free;
            }
        }
        Ok(best)
    }
}
