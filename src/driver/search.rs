//! Makes the choices that a spec leaves open, by building it in more than one way where that may help.

use super::build::Build;
use super::database::Database;
use super::queries::{self, Failure, Outcome, Problem, Variant};
use super::synthesis::{self, Synthesis};
use crate::emit::Verdict;
use crate::passes::Pass;
use crate::passes::assign::Freedom;
use crate::passes::candidate_grids::{CandidateGrid, Survey};
use crate::spec::{Laws, Open, Spec};

/// A free assignment is dropped if repair overrules more than one in this many of the cells that it frees.
const MAX_OVERRULED: usize = 10;

/// The most cells times partitions that are tried while `start` is not certified, and after that.
const NEEDED_PAIRS: usize = 200_000_000;
const OPTIONAL_PAIRS: usize = 5_000_000;
const MAX_CELLS: usize = 8_000_000;
/// A plant with little structure needs large tables. A candidate with more entries than this is not refined.
const MAX_ENTRIES: usize = 3_000_000;
const MAX_ROUNDS: usize = 24;
/// A refinement must certify this much more of the range to be taken.
const LEAST_GAIN: f64 = 0.01;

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
        self.query(spec, variant, |db, problem| synthesis::run(db, problem, spec, last))
    }

    /// None if the candidate has more pairs of a cell and a partition than `budget`, or passes another limit.
    fn survey(&mut self, spec: &Spec, candidate: CandidateGrid, budget: usize) -> Option<(Survey, CandidateGrid)> {
        let (cells, partitions) = (candidate.cells(spec), candidate.partitions(spec));
        let fits = cells <= MAX_CELLS && partitions <= Laws::MAX_PARTITIONS && cells * partitions <= budget;
        let applied = fits.then(|| candidate.applied(spec))??;
        let survey = self.query(&applied, Variant::default(), |db, problem| {
            db.session.run(Pass::SafeFixpoint, || queries::survey(db, problem).clone())
        });
        survey.ok().map(|survey| (survey, candidate))
    }

    /// Refines all axes until something is certified, and from then on the axis that gains most.
    fn choose_partitions(&mut self, spec: &Spec) -> CandidateGrid {
        let first = CandidateGrid::first(spec);
        let Some(mut best) = self.survey(spec, first.clone(), usize::MAX) else { return first };
        let mut current = best.clone();
        for _ in 0..MAX_ROUNDS {
            let (survey, candidate) = current;
            if survey.entries > MAX_ENTRIES {
                break;
            }
            let budget = if survey.certifies_start { OPTIONAL_PAIRS } else { NEEDED_PAIRS };
            let doubled = candidate
                .doubled()
                .filter(|_| survey.certified > LEAST_GAIN)
                .filter_map(|finer| self.survey(spec, finer, budget));
            let gains = |next: &(Survey, CandidateGrid)| {
                (next.0.certifies_start && !survey.certifies_start)
                    || (next.0 > survey && next.0.certified > survey.certified + LEAST_GAIN)
            };
            let next = doubled.reduce(|a, b| if b.0 > a.0 { b } else { a }).filter(gains).or_else(|| {
                let finer = self.survey(spec, candidate.finer()?.finer()?, budget);
                finer.filter(|finer| !survey.certifies_start || gains(finer))
            });
            let Some(next) = next else { break };
            if next.0.certifies_start || (next.0.start_is_safe, next.0) > (best.0.start_is_safe, best.0) {
                best = next.clone();
            }
            current = next;
        }
        best.1
    }

    /// The partitions that are tried have their own `candidates`, so that a longer search shifts no later attempt.
    pub fn build(&mut self, spec: &Spec, last: Pass, candidates: &mut Vec<Problem>) -> Outcome<Build> {
        if spec.open == Open::default() {
            return self.build_on_partitions(spec, last);
        }
        let candidate =
            Search { db: self.db, pool: self.pool, problems: candidates, attempts: 0 }.choose_partitions(spec);
        let partitions = candidate.partitions(spec);
        let chosen =
            (partitions <= Laws::MAX_PARTITIONS).then(|| candidate.applied(spec)).flatten().ok_or(Failure::NoChoice)?;
        let mut build = self.build_on_partitions(&chosen, last)?;
        build.summary.chosen_partitions = Some(candidate.text(spec));
        Ok(build)
    }

    fn build_on_partitions(&mut self, spec: &Spec, last: Pass) -> Outcome<Build> {
        let mut variant = Variant::default();
        let mut best = self.attempt(spec, variant, last)?;
        if last < Pass::Prove {
            return Ok(best);
        }
        if best.summary.verdict == Verdict::Unproven
            && best.synthesis().is_some_and(Synthesis::may_gain_from_larger_networks)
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
