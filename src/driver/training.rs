//! The queries from `train` to `prove`. Training sets go by tile, and networks by their own training set.

use std::sync::Arc;

use rayon::prelude::*;

use super::database::{Database, Db};
use super::queries::{self, Failure, Keyed, Outcome, Problem};
use super::session::lock;
use crate::digest::Digest;
use crate::passes::Pass;
use crate::passes::assign::{self, Action, Assignment, Chooser, Freedom};
use crate::passes::cells::CellSet;
use crate::passes::compose::{self, Composition, Dataset};
use crate::passes::project::{LocalNetwork, Projector, Rounding};
use crate::passes::prove::{self, Claim, Proof};
use crate::passes::targets::stencil;
use crate::passes::tiles::Tiling;
use crate::passes::train::{self, Demonstrator, Residual, TileTrainingSets, Trainer, TrainingSet, Widener};
use crate::search::Monitor;

#[salsa::tracked]
fn tiling(db: &dyn Db, problem: Problem) -> Outcome<Tiling> {
    Ok(Tiling::new(queries::reach(db, problem).as_ref()?))
}

#[salsa::tracked]
fn demonstrator(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Demonstrator>> {
    let (plant, guide, has_goal) = (problem.plant(db), problem.guide(db), queries::has_goal(db, problem));
    let cost_scale = (has_goal || guide.cost.is_some()).then(|| assign::cost_scale(plant, guide)).transpose()?;
    let looser =
        if cost_scale.is_none() && **guide == Default::default() { Vec::new() } else { train::loosened(plant) };
    let looser: Vec<_> = looser.into_iter().map(|plant| Keyed::by_content(Arc::new(plant))).collect();
    let mut degrees = vec![(&**plant, queries::reach(db, problem).as_ref()?.value.clone())];
    for plant in &looser {
        degrees.push((plant, queries::reach_of(db, plant, || ())?.value));
    }
    let demonstrator = Demonstrator::new(
        &plant.value,
        tiling(db, problem).as_ref()?,
        Widener::new(&plant.value, degrees),
        guide,
        cost_scale,
    );
    Ok(Keyed::new(Digest::of(&("teacher", plant.key, guide.key, has_goal)), demonstrator))
}

#[salsa::tracked]
fn tile_strategy(db: &dyn Db, problem: Problem, tile: usize) -> Outcome<Keyed<Vec<Action>>> {
    let strategy = tiling(db, problem).as_ref()?.strategy(tile, queries::assignment(db, problem).as_ref()?);
    Ok(Keyed::new(Digest::of_bytes(bytemuck::cast_slice(&strategy)), strategy))
}

#[salsa::tracked]
fn tile_training_sets(db: &dyn Db, problem: Problem, tile: usize) -> Outcome<Keyed<TileTrainingSets>> {
    let (tiling, demonstrator, own) = (
        tiling(db, problem).as_ref()?,
        demonstrator(db, problem).as_ref()?,
        tile_strategy(db, problem, tile).as_ref()?,
    );
    let looks_around = demonstrator.looks_around() && own.iter().any(|action| action.needs_network());
    let neighbours = if looks_around { tiling.neighbours(tile) } else { Vec::new() };
    let around = neighbours
        .into_iter()
        .map(|other| Ok((other, tile_strategy(db, problem, other).as_ref()?)))
        .collect::<Outcome<Vec<_>>>()?;
    let key = Digest::of(&(
        demonstrator.key,
        tile,
        own.key,
        around.iter().map(|(_, strategy)| strategy.key).collect::<Vec<_>>(),
    ));
    let stored = lock(&db.session().training_sets).topic(demonstrator.key).get(key);
    let value = stored.unwrap_or_else(|| {
        let window = || {
            looks_around.then(|| tiling.window(tile, around.iter().map(|(other, strategy)| (*other, &strategy[..]))))
        };
        let draft = lock(&db.session().draft).clone();
        let earlier = draft.as_ref().map(|draft| (&*draft.earlier.tiles[tile], &draft.affected));
        let (training_sets, computed) = demonstrator.training_sets(tiling, tile, own, window, earlier);
        let training_sets = Arc::new(training_sets);
        db.session().count(Pass::Compose, computed);
        lock(&db.session().training_sets).topic(demonstrator.key).insert(key, training_sets.clone());
        training_sets
    });
    Ok(Keyed { key, value })
}

/// The training sets of every tile, and what they were made from.
pub(super) struct Taught {
    demonstrator: Digest,
    assignment: Arc<Assignment>,
    tiles: Vec<Arc<TileTrainingSets>>,
}

/// The last training sets, and the cells where they may no longer hold.
pub(super) struct Draft {
    earlier: Arc<Taught>,
    affected: CellSet,
}

/// Brings every tile up to date on all threads. It is no query, since a query stays on one.
pub(super) fn prepare_training_sets(db: &Database, problem: Problem) -> Outcome<()> {
    // These use the thread pool themselves, so they must be ready before a tile asks for them.
    let (tiling, session) = (tiling(db, problem).as_ref()?, db.session());
    let (demonstrator, assignment) =
        (demonstrator(db, problem).as_ref()?.key, queries::assignment(db, problem).as_ref()?.value.clone());
    let earlier = lock(&session.taught).clone().filter(|earlier| earlier.demonstrator == demonstrator);
    *lock(&session.draft) =
        earlier.map(|earlier| Arc::new(Draft { affected: tiling.affected(&earlier.assignment, &assignment), earlier }));
    session.expect(tiling.tiles());
    (0..tiling.tiles()).into_par_iter().for_each_with(db.clone(), |db, tile| _ = tile_strategy(db, problem, tile));
    let training_sets_of = |db: &mut Database, tile: usize| {
        session.advance(1);
        let training_sets = tile_training_sets(db, problem, tile).as_ref()?;
        // What salsa reuses is still in use.
        lock(&session.training_sets).topic(demonstrator).get(training_sets.key);
        Ok(training_sets.value.clone())
    };
    let tiles = (0..tiling.tiles())
        .into_par_iter()
        .with_max_len(2)
        .map_with(db.clone(), training_sets_of)
        .collect::<Outcome<_>>()?;
    *lock(&session.taught) = Some(Arc::new(Taught { demonstrator, assignment, tiles }));
    *lock(&session.draft) = None;
    Ok(())
}

#[salsa::tracked]
pub(super) fn dataset(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Dataset>> {
    let tiling = tiling(db, problem).as_ref()?;
    let tiles = (0..tiling.tiles())
        .map(|tile| Ok(tile_training_sets(db, problem, tile).as_ref()?))
        .collect::<Outcome<Vec<_>>>()?;
    let key = Digest::of(&tiles.iter().map(|tile| tile.key).collect::<Vec<_>>());
    Ok(Keyed::new(key, Dataset::new(tiling, &tiles.into_iter().map(|tile| &**tile).collect::<Vec<_>>())))
}

/// What makes a network of a training set. Its key and the training set's are all that the network depends on.
pub(super) struct Learner {
    pub trainer: Trainer,
    rounding: Rounding,
    /// Whether a larger shape is left to try.
    pub can_grow: bool,
}

impl Learner {
    fn projector(&self) -> Projector<'_> {
        Projector { trainer: &self.trainer, rounding: &self.rounding }
    }

    pub fn train(&self, training_sets: &[&TrainingSet], monitor: &dyn Monitor) -> Vec<Residual> {
        monitor.expect(training_sets.len());
        let train = |batch: &[&TrainingSet]| {
            monitor.advance(batch.len());
            self.trainer.train(batch)
        };
        training_sets.par_chunks(Trainer::BATCH).flat_map_iter(train).collect()
    }
}

#[salsa::tracked]
pub(super) fn learner(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Learner>> {
    let (plant, architecture, seed) = (problem.plant(db), problem.architecture(db), *problem.seed(db));
    let shapes = train::candidate_topologies(plant, architecture.hidden.as_deref());
    let mut trainers: Vec<_> = shapes.into_iter().map(|shape| Trainer::new(shape, stencil(plant), seed)).collect();
    let (last, growth) = (trainers.len() - 1, *problem.growth(db));
    let fitting =
        if last == 0 { 0 } else { train::smallest_fitting(&trainers, &dataset(db, problem).as_ref()?.training_sets) };
    let (trainer, rounding) = (
        trainers.swap_remove(last.min(fitting + growth)),
        Rounding::new(&plant.system, &plant.grid, &plant.read_states(), architecture.precision),
    );
    let key = Digest::of(&("networks", &trainer.topology, stencil(plant).len(), seed, &rounding));
    Ok(Keyed::new(key, Learner { trainer, rounding, can_grow: fitting + growth < last }))
}

/// For each training set, its finished network if one is known; and a trained one for each of the others.
pub(super) struct Trained {
    known: Vec<Option<Arc<LocalNetwork>>>,
    fresh: Vec<Residual>,
}

impl Trained {
    fn missing<'c>(&self, dataset: &'c Dataset) -> (Vec<&'c TrainingSet>, usize) {
        let missing = || (0..self.known.len()).filter(|&index| self.known[index].is_none());
        (
            missing().map(|index| &*dataset.training_sets[index]).collect(),
            missing().map(|index| dataset.cells[index]).sum(),
        )
    }
}

#[salsa::tracked]
pub(super) fn trained(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Trained>> {
    let (dataset, learner, session) = (dataset(db, problem).as_ref()?, learner(db, problem).as_ref()?, db.session());
    let mut shelf = lock(&session.networks);
    let topic = shelf.topic(learner.key);
    let mut trained = Trained {
        known: dataset.training_sets.iter().map(|training_set| topic.get(training_set.key)).collect(),
        fresh: Vec::new(),
    };
    drop(shelf);
    let (missing, cells) = trained.missing(dataset);
    trained.fresh = learner.train(&missing, session);
    session.count(Pass::Train, cells);
    Ok(Keyed::new(Digest::of(&(dataset.key, learner.key)), trained))
}

/// The network of each training set.
#[salsa::tracked]
pub(super) fn projected(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Vec<Arc<LocalNetwork>>>> {
    let (trained, learner, session) = (trained(db, problem).as_ref()?, learner(db, problem).as_ref()?, db.session());
    let (missing, cells) = trained.missing(dataset(db, problem).as_ref()?);
    session.expect(missing.len());
    let project = |(training_sets, residuals): (&[&TrainingSet], &[Residual])| {
        session.advance(training_sets.len());
        learner.projector().project(training_sets, residuals).into_iter().map(|network| network.map(Arc::new))
    };
    let batches = missing.par_chunks(Trainer::BATCH).zip(trained.fresh.par_chunks(Trainer::BATCH)).with_max_len(4);
    let fresh: Vec<_> = batches.flat_map_iter(project).collect();
    let fresh = fresh.into_iter().collect::<Result<Vec<_>, _>>().map_err(Failure::TooNarrow)?;
    session.count(Pass::Project, cells);

    let mut shelf = lock(&session.networks);
    let topic = shelf.topic(learner.key);
    missing.iter().zip(&fresh).for_each(|(training_set, network)| topic.insert(training_set.key, network.clone()));
    let mut fresh = fresh.into_iter();
    Ok(Keyed::new(
        trained.key,
        trained.known.iter().filter_map(|known| known.clone().or_else(|| fresh.next())).collect(),
    ))
}

#[salsa::tracked]
pub(super) fn composed(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Composition>> {
    let (networks, learner) = (projected(db, problem).as_ref()?, learner(db, problem).as_ref()?);
    let of_cell = &dataset(db, problem).as_ref()?.of_cell;
    Ok(Keyed::new(
        networks.key,
        compose::compose(&learner.trainer.topology, learner.rounding.precision, of_cell, networks),
    ))
}

#[salsa::tracked]
pub(super) fn proof(db: &dyn Db, problem: Problem) -> Outcome<Arc<Proof>> {
    let (plant, strategy, session) =
        (problem.plant(db), &queries::assignment(db, problem).as_ref()?.strategy, db.session());
    let (tiling, start, horizon) =
        (tiling(db, problem).as_ref()?, queries::start(db, problem).as_ref()?, *problem.horizon(db));
    let max_repairs =
        if let Freedom::Unranked { max_repairs } = *problem.freedom(db) { max_repairs } else { usize::MAX };
    let claim = Claim { plant, layout: &tiling.layout, strategy, horizon, start, max_repairs };
    let open = if queries::has_goal(db, problem) { claim.open_cells() } else { Vec::new() };
    if open.is_empty() {
        return Ok(Arc::default());
    }
    let (demonstrator, learner, composition) =
        (demonstrator(db, problem).as_ref()?, learner(db, problem).as_ref()?, composed(db, problem).as_ref()?);
    let key =
        Digest::of(&("prove", queries::assignment(db, problem).as_ref()?.key, composition.key, start.key, horizon));
    let proof = session.cached(key, || {
        let chooser = Chooser::new(queries::arena(db, problem)?)?;
        let substitute = |cell: usize, tried: usize| {
            let training_set = demonstrator.central_training_set(
                &tiling.layout.coordinates(cell),
                *chooser.ranked_partitions(cell, strategy).get(tried)?,
            );
            learner.projector().project(&[&training_set], &[learner.trainer.idle()]).pop()?.ok().map(Arc::new)
        };
        session.count(Pass::Prove, open.len());
        Outcome::Ok(prove::prove(claim, &open, composition, &substitute, session))
    })?;
    Ok(Arc::new(proof))
}
