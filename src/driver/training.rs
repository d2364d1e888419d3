//! The queries from `train` to `prove`. Training sets are stored by tile, and networks by their own training set.

use std::sync::Arc;

use rayon::prelude::*;

use super::database::Db;
use super::keyed::Keyed;
use super::queries::{self, KeyedArena, Problem};
use super::store::Batch;
use crate::digest::Digest;
use crate::output::{Failure, Outcome};
use crate::passes::assign::{self, Action, Assignment, Chooser, Freedom};
use crate::passes::compose::{self, Composition, Dataset};
use crate::passes::learner::Learner;
use crate::passes::project::{LocalNetwork, Rounding};
use crate::passes::prove::{self, Claim, Proof, Start};
use crate::passes::targets::stencil;
use crate::passes::tiles::Tiling;
use crate::passes::train::{self, Demonstrator, Residual, TileTrainingSets, Trainer, TrainingSet, Widener};
use crate::passes::{Pass, reach};
use crate::search::Monitor;
use crate::spec::{Architecture, Guide};

#[salsa::tracked]
fn tiling(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Tiling>> {
    Ok(Keyed::by_content(Tiling::new(&queries::successors(db, problem).as_ref()?.reach)))
}

#[salsa::tracked]
fn demonstrator(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Demonstrator>> {
    let plant = problem.plant(db);
    let guide = problem.guide(db);
    let has_goal = queries::has_goal(db, problem);
    let mut looser = Vec::new();
    for plant in if has_goal || **guide != Guide::default() { train::loosened(plant) } else { Vec::new() } {
        let reach = db.store().stored(&plant, |plant, session| reach::reach(plant, session))?;
        looser.push((plant, reach));
    }
    let cells = (queries::successors(db, problem).as_ref()?, tiling(db, problem).as_ref()?);
    Keyed::try_derived((plant, cells, looser, guide, has_goal), |(plant, (own, tiling), looser, guide, has_goal)| {
        let cost_scale = (has_goal || guide.cost.is_some()).then(|| assign::cost_scale(plant, guide)).transpose()?;
        let mut degrees = vec![(&**plant, own.reach.clone())];
        degrees.extend(looser.iter().map(|(plant, reach)| (plant, reach.value.clone())));
        Ok(Demonstrator::new(&plant.value, tiling, Widener::new(&plant.value, degrees), guide, cost_scale))
    })
}

/// What a tile's training sets depend on, beside the demonstrator: its strategy, and those of the tiles around it.
#[derive(Hash)]
struct Tile<'s> {
    index: usize,
    own: &'s Keyed<Vec<Action>>,
    around: Vec<(usize, &'s Keyed<Vec<Action>>)>,
}

impl<'s> Tile<'s> {
    fn new(index: usize, strategies: &'s [Keyed<Vec<Action>>], tiling: &Tiling, demonstrator: &Demonstrator) -> Self {
        let own = &strategies[index];
        let looks_around = demonstrator.looks_around() && own.iter().any(|action| action.needs_network());
        let neighbours = if looks_around { tiling.neighbours(index) } else { Vec::new() };
        Self { index, own, around: neighbours.into_iter().map(|other| (other, &strategies[other])).collect() }
    }
}

/// The training sets of every tile, and the assignment that they are for.
struct Tiles {
    assignment: Arc<Assignment>,
    training_sets: Keyed<Vec<Arc<TileTrainingSets>>>,
}

/// A tile that the store does not hold copies the cells whose surroundings are as they were in the latest tiles.
#[salsa::tracked(no_eq)]
fn tiles(db: &dyn Db, problem: Problem) -> Outcome<Arc<Tiles>> {
    let tiling = tiling(db, problem).as_ref()?;
    let demonstrator = demonstrator(db, problem).as_ref()?;
    let assignment = &queries::assignment(db, problem).as_ref()?.value;
    let indices = || (0..tiling.tiles()).into_par_iter();
    let strategy = |index| {
        let strategy = tiling.strategy(index, assignment);
        Keyed { key: Digest::of_bytes(bytemuck::cast_slice(&strategy)), value: Arc::new(strategy) }
    };
    let strategies: Vec<_> = indices().map(strategy).collect();
    let tiles: Vec<_> = indices().map(|index| Tile::new(index, &strategies, tiling, demonstrator)).collect();
    let batch = db.store().look_up(demonstrator, tiles.par_iter().map(Digest::of).collect::<Vec<_>>());
    let missing = batch.missing();
    let session = db.session();
    session.expect(missing.len());
    Ok(db.store().after_latest(demonstrator, |earlier: Option<&Tiles>| {
        let earlier = earlier.map(|own| (&own.training_sets, tiling.affected(&own.assignment, assignment)));
        let compute = |Tile { index, own, around }: &Tile<'_>| {
            session.advance(1);
            let strategies = around.iter().map(|(other, strategy)| (*other, &strategy[..]));
            let window = || (!around.is_empty()).then(|| tiling.window(*index, strategies));
            let earlier = earlier.as_ref().map(|(training_sets, affected)| (&*training_sets[*index], affected));
            let (training_sets, computed) = demonstrator.training_sets(tiling, *index, own, window, earlier);
            session.count(Pass::Compose, computed);
            Arc::new(training_sets)
        };
        let fresh = missing.par_iter().with_max_len(2).map(|&index| compute(&tiles[index])).collect();
        Tiles { assignment: assignment.clone(), training_sets: db.store().complete(&batch, fresh) }
    }))
}

#[salsa::tracked]
pub(super) fn dataset(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Dataset>> {
    let input = (tiling(db, problem).as_ref()?, &tiles(db, problem).as_ref()?.training_sets);
    Ok(Keyed::derived(input, |(tiling, tiles)| Dataset::new(tiling, &Vec::from_iter(tiles.iter().map(Arc::as_ref)))))
}

#[salsa::tracked]
pub(super) fn learner(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Learner>> {
    let plant = problem.plant(db);
    let Architecture { hidden, precision } = problem.architecture(db);
    let shapes = train::candidate_topologies(plant, hidden.as_deref());
    let mut trainers: Vec<_> =
        shapes.into_iter().map(|shape| Trainer::new(shape, stencil(plant), *problem.seed(db))).collect();
    let last = trainers.len() - 1;
    let fitting =
        if last == 0 { 0 } else { train::smallest_fitting(&trainers, &dataset(db, problem).as_ref()?.training_sets) };
    Ok(Keyed::by_content(Learner {
        trainer: trainers.swap_remove(last.min(fitting + problem.growth(db))),
        rounding: Rounding::new(&plant.system, &plant.grid, &plant.read_states(), *precision),
    }))
}

/// The training sets whose networks the store does not hold, and how many cells they serve.
fn unlearnt<'d>(dataset: &'d Dataset, networks: &Batch<LocalNetwork>) -> (Vec<&'d TrainingSet>, usize) {
    let missing = networks.missing();
    let cells = missing.iter().map(|&index| dataset.cells[index]).sum();
    (missing.iter().map(|&index| &*dataset.training_sets[index]).collect(), cells)
}

/// The finished networks that the store holds, and a trained one for each of the other training sets.
#[salsa::tracked(no_eq)]
pub(super) fn trained(db: &dyn Db, problem: Problem) -> Outcome<(Batch<LocalNetwork>, Vec<Residual>)> {
    let dataset = dataset(db, problem).as_ref()?;
    let learner = learner(db, problem).as_ref()?;
    let networks = db.store().look_up(learner, dataset.training_sets.iter().map(|training_set| training_set.key));
    let (missing, cells) = unlearnt(dataset, &networks);
    db.session().count(Pass::Train, cells);
    Ok((networks, learner.train(&missing, db.session())))
}

/// The network of each training set.
#[salsa::tracked]
pub(super) fn projected(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Vec<Arc<LocalNetwork>>>> {
    let (networks, trained) = trained(db, problem).as_ref()?;
    let (missing, cells) = unlearnt(dataset(db, problem).as_ref()?, networks);
    let fresh = learner(db, problem).as_ref()?.project(&missing, trained, db.session()).map_err(Failure::TooNarrow)?;
    db.session().count(Pass::Project, cells);
    Ok(db.store().complete(networks, fresh))
}

#[salsa::tracked]
pub(super) fn composed(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Composition>> {
    let input = (learner(db, problem).as_ref()?, dataset(db, problem).as_ref()?, projected(db, problem).as_ref()?);
    Ok(Keyed::derived(input, |(learner, dataset, networks)| {
        compose::compose(&learner.trainer.topology, learner.rounding.precision, &dataset.of_cell, networks)
    }))
}

/// The input of `prove`.
#[derive(Hash)]
struct Obligation<'db> {
    arena: KeyedArena<'db>,
    tiling: &'db Keyed<Tiling>,
    assignment: &'db Keyed<Assignment>,
    start: &'db Keyed<Start>,
    horizon: u32,
    freedom: Freedom,
    composition: &'db Keyed<Composition>,
    /// These two make the networks for repairs.
    demonstrator: &'db Keyed<Demonstrator>,
    learner: &'db Keyed<Learner>,
}

impl Obligation<'_> {
    fn claim(&self) -> Claim<'_> {
        Claim {
            plant: self.arena.plant,
            layout: &self.tiling.layout,
            strategy: &self.assignment.strategy,
            horizon: self.horizon,
            start: self.start,
            max_repairs: if let Freedom::Unranked { max_repairs } = self.freedom { max_repairs } else { usize::MAX },
        }
    }
}

#[salsa::tracked]
pub(super) fn proof(db: &dyn Db, problem: Problem) -> Outcome<Arc<Proof>> {
    let obligation = Obligation {
        arena: KeyedArena::new(db, problem)?,
        tiling: tiling(db, problem).as_ref()?,
        assignment: queries::assignment(db, problem).as_ref()?,
        start: queries::start(db, problem).as_ref()?,
        horizon: *problem.horizon(db),
        freedom: *problem.freedom(db),
        composition: composed(db, problem).as_ref()?,
        demonstrator: demonstrator(db, problem).as_ref()?,
        learner: learner(db, problem).as_ref()?,
    };
    let open = if queries::has_goal(db, problem) { obligation.claim().open_cells() } else { Vec::new() };
    if open.is_empty() {
        return Ok(Arc::default());
    }
    let proof = db.store().stored((obligation, open), |(obligation, open), session| {
        let Obligation { tiling, assignment, composition, demonstrator, learner, .. } = obligation;
        let chooser = Chooser::new(obligation.arena.arena()?)?;
        let substitute = |cell: usize, tried: usize| {
            let partition = *chooser.ranked_partitions(cell, &assignment.strategy).get(tried)?;
            let training_set = demonstrator.central_training_set(&tiling.layout.coordinates(cell), partition);
            learner.projector().project(&[&training_set], &[learner.trainer.idle()]).pop()?.ok().map(Arc::new)
        };
        session.count(Pass::Prove, open.len());
        Outcome::Ok(prove::prove(obligation.claim(), &open, composition, &substitute, session))
    })?;
    Ok(proof.value)
}
