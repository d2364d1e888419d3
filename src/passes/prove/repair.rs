//! Proves the composed networks, and gives other networks to the cells that block the proof.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::budgets::{
    BROAD_SHARE, Budget, MAX_HALVINGS, MAX_PIECES, MESH_ROUNDS, NARROW_ROUNDS, SIMULATED_ROUNDS, TOLERATED_SHARE,
};
use super::claim::{Claim, Proof};
use super::networks::{Networks, Repairs, Template};
use super::refine::{self, Attempt, Refinement};
use super::rollouts;
use crate::passes::assign::Action;
use crate::passes::compose::Composition;
use crate::passes::project::LocalNetwork;
use crate::search::{Monitor, Stop};

/// Gives a cell's `n`th substitute network, while there is one. Each keeps the cell safe.
pub type Substitutes<'a> = dyn Fn(usize, usize) -> Option<Arc<LocalNetwork>> + Sync + 'a;

/// The cells that have been given a substitute.
#[derive(Clone, Default)]
struct Repaired {
    /// Which substitute each has.
    tries: FxHashMap<usize, usize>,
    networks: Repairs,
}

struct Prover<'p> {
    claim: Claim<'p>,
    open: &'p [usize],
    composition: &'p Composition,
    template: Template<'p>,
    substitutes: &'p Substitutes<'p>,
    budget: Budget,
    monitor: &'p dyn Monitor,
}

/// `open` are the claim's [`Claim::open_cells`].
pub fn prove(
    claim: Claim<'_>,
    open: &[usize],
    composition: &Composition,
    substitutes: &Substitutes<'_>,
    monitor: &dyn Monitor,
) -> Proof {
    let template = Template::new(claim.plant, composition);
    let prover = Prover { claim, open, composition, template, substitutes, budget: claim.budget(open.len()), monitor };
    let is_worth_trying = prover.can_afford(open.len(), 1) || claim.start_is_open();
    let Some(repaired) = is_worth_trying.then(|| prover.repair_traps()).flatten() else {
        return Proof { stop: Stop::OutOfWork, ..Proof::default() };
    };
    let best = prover.meet_horizon(prover.repair_cycles(repaired));
    Proof { start_was_open: claim.start_is_open(), ..best.proof }
}

impl Prover<'_> {
    fn law<'l>(&'l self, repairs: &'l Repairs) -> Networks<'l> {
        Networks { template: &self.template, composition: self.composition, repairs }
    }

    /// Whether `cells` can be halved `rounds` times on every axis before the first bound.
    fn can_afford(&self, cells: usize, rounds: usize) -> bool {
        let pieces = cells << (rounds * self.template.moving.len()).min(32);
        let work = || refine::work(&self.law(&Repairs::default()), pieces);
        rounds < MAX_HALVINGS && pieces <= MAX_PIECES && work() <= self.budget.before_start_is_certified
    }

    fn attempt(&self, cells: &[usize], repairs: &Repairs, rounds: usize, budget: Budget) -> Attempt {
        let refinement = Refinement::new(self.claim, cells, &self.template.moving, rounds);
        let mut attempt = refinement.run(&self.law(repairs), budget, self.monitor);
        attempt.proof.repairs.extend(repairs.iter().map(|(cell, network)| (*cell, network.clone())));
        attempt.proof.repairs.sort_by_key(|repair| repair.0);
        attempt
    }

    /// The repairs that leave the fewest simulated trajectories circling. None if it takes too many.
    fn repair_traps(&self) -> Option<Repaired> {
        let mut repaired = Repaired::default();
        let mut best = (f64::INFINITY, Repaired::default());
        for round in 0..SIMULATED_ROUNDS {
            let traps = rollouts::traps(self.claim, self.open, self.law(&repaired.networks), self.monitor);
            if traps.share < best.0 {
                best = (traps.share, repaired.clone());
            }
            if round == NARROW_ROUNDS && traps.share > BROAD_SHARE {
                self.repair(&mut repaired, self.open, true);
            } else if !self.repair(&mut repaired, &traps.cores, false) {
                break;
            }
            if repaired.networks.len() > self.claim.max_repairs {
                return None;
            }
        }
        Some(best.1)
    }

    /// The best of some attempts, between which the cycles that block the last one are repaired.
    fn repair_cycles(&self, mut repaired: Repaired) -> Attempt {
        let mut best = self.attempt(self.open, &repaired.networks, 0, self.budget);
        let mut blocking = best.on_cycles.clone();
        for round in 1..=MESH_ROUNDS {
            let left = best.unproven_share / self.claim.share(self.open);
            if left <= TOLERATED_SHARE && !self.start_needs_more_than(&best) {
                break;
            }
            let is_broad = left > BROAD_SHARE || round == MESH_ROUNDS;
            let moved = (is_broad && self.repair(&mut repaired, self.open, true))
                || (best.proof.late.is_none() && self.repair(&mut repaired, &blocking, false));
            if !moved || repaired.networks.len() > self.claim.max_repairs {
                break;
            }
            let attempt = self.attempt(self.open, &repaired.networks, 0, self.budget.for_retry());
            blocking.clone_from(&attempt.on_cycles);
            best = best.or_better(attempt);
        }
        best
    }

    /// Ranks of whole cells are pessimistic. If they alone miss the horizon, this ranks finer pieces throughout.
    fn meet_horizon(&self, mut best: Attempt) -> Attempt {
        let strategy = self.claim.strategy;
        let repairs: Repairs = best.proof.repairs.iter().cloned().collect();
        let steers = |&cell: &usize| strategy[cell].needs_network() && strategy[cell].value < Action::HOPELESS;
        let mut rounds = 0;
        while best.proof.late.is_some() && self.start_needs_more_than(&best) {
            let everything: Vec<_> = (0..strategy.len()).filter(steers).collect();
            if !self.can_afford(everything.len(), rounds) {
                break;
            }
            best = best.or_better(self.attempt(&everything, &repairs, rounds, self.budget));
            rounds += 1;
        }
        best
    }

    fn start_needs_more_than(&self, attempt: &Attempt) -> bool {
        !attempt.start_is_certified && self.claim.start_is_open()
    }

    /// Moves each of `cells` to its next substitute, or with `afresh` to its first. Returns whether any moved.
    fn repair(&self, repaired: &mut Repaired, cells: &[usize], afresh: bool) -> bool {
        // A ranked cell keeps its network, since its rank rests on its partition.
        let unranked = cells.par_iter().filter(|&&cell| self.claim.strategy[cell].rank == Action::UNRANKED);
        let next = |&cell: &usize| {
            let previous = repaired.tries.get(&cell).copied();
            let tried = previous.filter(|_| !afresh).map_or(0, |tried| tried + 1);
            (previous != Some(tried)).then(|| Some((cell, tried, (self.substitutes)(cell, tried)?)))?
        };
        let moved: Vec<_> = unranked.filter_map(next).collect();
        repaired.tries.extend(moved.iter().map(|(cell, tried, _)| (*cell, *tried)));
        repaired.networks.extend(moved.iter().map(|(cell, _, network)| (*cell, network.clone())));
        !moved.is_empty()
    }
}
